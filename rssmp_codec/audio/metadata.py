"""Gathers a sound file's tags from wherever it keeps them. mutagen loads only when needed."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from rssmp_codec.audio.chunks import ID3V1_BYTES, Chunks
from rssmp_codec.audio.text_chunks import read_text_chunks
from rssmp_codec.bitstream.tags import Tags
from rssmp_codec.errors import warn

_DROPPED = {
    b"bext": "broadcast",
    b"iXML": "broadcast",
    b"axml": "broadcast",
    b"cart": "broadcast",
    b"cue ": "cue",
    b"MARK": "cue",
    b"mark": "cue",
    b"smpl": "loop",
    b"acid": "loop",
    b"INST": "loop",
    b"inst": "loop",
}


def _id3(data: bytes) -> Tags:
    from rssmp_codec.audio.id3 import read_id3

    return read_id3(io.BytesIO(data))


def _readers(
    file: BinaryIO, container: str, subtype: str, chunks: Chunks
) -> Iterator[Callable[[], Tags]]:
    """From the least trusted to the most."""
    last = chunks.read_at(max(chunks.file_size - ID3V1_BYTES, 0), ID3V1_BYTES)
    audio_end = chunks.audio.start + chunks.audio.size if chunks.audio else 0
    if last.startswith(b"TAG") and chunks.file_size - ID3V1_BYTES >= audio_end:
        yield partial(_id3, last)
    yield partial(read_text_chunks, chunks)
    if chunks.origin:
        yield partial(_id3, chunks.read_at(0, chunks.origin))
    yield from (partial(_id3, body) for body in chunks.bodies(b"id3 ", b"ID3 "))
    if container in ("FLAC", "OGG"):
        from rssmp_codec.audio.vorbis_comments import read_flac_tags, read_ogg_tags

        file.seek(0)
        if container == "FLAC":
            yield partial(read_flac_tags, file)
        else:
            yield partial(read_ogg_tags, file, opus=subtype == "OPUS")


def read_tags(file: BinaryIO, container: str, subtype: str, chunks: Chunks) -> Tags:
    """`container` and `subtype` are libsndfile's names."""
    for name in dict.fromkeys(chunk.name for chunk in chunks.found if chunk.name in _DROPPED):
        warn(f"its {_DROPPED[name]} chunk ({name.decode().strip()}) is not kept")
    tags = Tags()
    for read in _readers(file, container, subtype, chunks):
        try:
            tags = tags.updated(read())
        except Exception as error:  # mutagen raises many kinds, and the audio is still good.
            warn(f"some of its tags are damaged and were left out ({error})")
    return tags
