"""Gathers a sound file's tags from wherever it keeps them. mutagen loads only when needed."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import get_args

from rssmp_codec.audio.chunks import Chunks
from rssmp_codec.audio.layouts import MASK_KEY
from rssmp_codec.audio.metadata.ape import read_ape
from rssmp_codec.audio.metadata.carried import ID3_CHUNKS, read_other_chunks
from rssmp_codec.audio.metadata.text_chunks import read_text_chunks
from rssmp_codec.audio.wrapping import Wrapper, WrapperKind
from rssmp_codec.container.packets import LARGEST_BODY
from rssmp_codec.container.tags import (
    MOST_CHUNKS,
    MOST_FIELDS,
    MOST_ITEMS,
    MOST_PICTURES,
    Chunk,
    Tags,
)
from rssmp_codec.errors import warn

TagReader = Callable[[], Tags]

_SPENT_KEYS = MASK_KEY, "iTunSMPB", "COMMENT:iTunSMPB"
"""They told how to read the source's samples, and are untrue of any others."""

_ROOM = LARGEST_BODY - (1 << 20)


def _id3(data: bytes) -> Tags:
    from rssmp_codec.audio.metadata.id3 import read_id3

    return read_id3(data)


def _wrapper(wrapper: Wrapper) -> Tags:
    data = wrapper.content.read_at(0, 2 * LARGEST_BODY)
    if wrapper.kind == "Lyrics3":
        return Tags(chunks=(Chunk("mp3", wrapper.kind, data),))
    return read_ape(data) if wrapper.kind == "APE" else _id3(data)


def wrapper_readers(wrappers: Iterable[Wrapper]) -> Iterator[TagReader]:
    for wrapper in sorted(wrappers, key=lambda each: get_args(WrapperKind).index(each.kind)):
        yield partial(_wrapper, wrapper)


def chunk_readers(chunks: Chunks) -> Iterator[TagReader]:
    yield partial(read_other_chunks, chunks)
    yield partial(read_text_chunks, chunks)
    yield from (partial(_id3, body) for body in chunks.bodies(*ID3_CHUNKS))


def _fitted(tags: Tags) -> Tags:
    """Without what an .rss file has no room for."""
    room = _ROOM

    def fits(what: str, *parts: str | bytes) -> bool:
        nonlocal room
        size = sum(len(part) * (4 if isinstance(part, str) else 1) + 8 for part in parts)
        if size > room:
            warn(f"its {what} is left out, as a file holds {LARGEST_BODY >> 20} MiB of tags")
            return False
        room -= size
        return True

    for (what, most), items in zip(MOST_ITEMS.items(), tags, strict=True):
        if len(items) > most:
            warn(f"only the first {most} of its {len(items)} {what} are kept")
    return Tags(
        tuple(each for each in tags.fields[:MOST_FIELDS] if fits(f"tag {each[0]}", *each)),
        tuple(
            each
            for each in tags.pictures[:MOST_PICTURES]
            if fits(f"picture of type {each.kind}", each.data, each.mime, each.description)
        ),
        tuple(each for each in tags.chunks[:MOST_CHUNKS] if fits(f"chunk {each.name}", *each)),
    )


def gather(readers: Iterable[TagReader]) -> Tags:
    """The readers go from the least trusted to the most."""
    tags = Tags()
    for read in readers:
        try:
            tags = tags.updated(read())
        except OSError, Warning:
            raise
        except Exception as error:  # mutagen raises many kinds, and the audio is still good.
            warn(f"some of its tags are damaged and were left out ({error})")
    return _fitted(tags.without(_SPENT_KEYS))
