"""Text tags, pictures and a source's other chunks, and the packets that hold them."""

import zlib
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from rssmp_codec.container.fields import Fields, pack_numbers, pack_strings
from rssmp_codec.container.packets import (
    CHUNKS,
    DIMENSIONS,
    LARGEST_BODY,
    TAGS,
    Packet,
    pack_packet,
)
from rssmp_codec.errors import FormatError

MOST_FIELDS = 65_535
MOST_PICTURES = 255
MOST_CHUNKS = 65_535
MOST_ITEMS = {"tags": MOST_FIELDS, "pictures": MOST_PICTURES, "chunks": MOST_CHUNKS}
FRONT_COVER = 3
LAST_PICTURE_KIND = 255
LARGEST_WORD = 2**32 - 1

TAG_PACKETS = TAGS, DIMENSIONS, CHUNKS


def to_bytes(text: str) -> bytes:
    """UTF-8; bytes of a source that were not UTF-8 come back as they were."""
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


class Picture(NamedTuple):
    data: bytes
    mime: str
    kind: int = FRONT_COVER
    """The picture types of ID3 and FLAC."""
    description: str = ""
    dimensions: tuple[int, int, int, int] = (0, 0, 0, 0)
    """FLAC's width, height, bits a pixel and colours in the palette; 0 where not stated."""


class Chunk(NamedTuple):
    """Something of a source's that is carried without being understood."""

    kind: str
    """Of the file or tag that it is from, such as "wav", "flac" or "id3"."""
    name: str
    data: bytes


class Tags(NamedTuple):
    fields: tuple[tuple[str, str], ...] = ()
    """Keys and values in order. Keys may repeat, and their case does not count."""
    pictures: tuple[Picture, ...] = ()
    chunks: tuple[Chunk, ...] = ()

    def as_dict(self) -> dict[str, list[str]]:
        """Each key, as first spelled, with all its values."""
        spellings: dict[str, str] = {}
        values: dict[str, list[str]] = {}
        for key, value in self.fields:
            values.setdefault(spellings.setdefault(key.upper(), key), []).append(value)
        return values

    def text(self, key: str) -> str:
        """All of a key's values, for showing."""
        return ", ".join(value for name, value in self.fields if name.upper() == key.upper())

    def without(self, keys: Iterable[str]) -> Tags:
        unwanted = {key.upper() for key in keys}
        kept = tuple(field for field in self.fields if field[0].upper() not in unwanted)
        return self._replace(fields=kept)

    def updated(self, other: Tags) -> Tags:
        """With `other`'s values in place of those under the same keys, and likewise pictures.

        Chunks add up.
        """
        kinds = {picture.kind for picture in other.pictures}
        pictures = tuple(picture for picture in self.pictures if picture.kind not in kinds)
        fields = self.without(key for key, _ in other.fields).fields
        return Tags(fields + other.fields, pictures + other.pictures, self.chunks + other.chunks)

    def packets(self) -> bytes:
        """Nothing at all where there are no tags."""
        for (what, most), items in zip(MOST_ITEMS.items(), self, strict=True):
            if len(items) > most:
                raise FormatError(f"a file holds {most} {what}")
        bodies = dict.fromkeys(TAG_PACKETS, b"")
        if self.fields or self.pictures:
            parts = [pack_numbers(len(self.fields), len(self.pictures))]
            parts += [pack_strings(to_bytes(key), to_bytes(value)) for key, value in self.fields]
            bodies[TAGS] = b"".join([*parts, *map(_pack_picture, self.pictures)])
        bodies[DIMENSIONS] = b"".join(
            pack_numbers(zlib.crc32(picture.data), *picture.dimensions)
            for picture in self.pictures
            if any(picture.dimensions)
        )
        bodies[CHUNKS] = b"".join(
            pack_strings(to_bytes(kind), to_bytes(name), data) for kind, name, data in self.chunks
        )
        if max(map(len, bodies.values())) > LARGEST_BODY:
            raise FormatError(f"tags and pictures take more than {LARGEST_BODY >> 20} MiB")
        return b"".join(pack_packet(kind, body) for kind, body in bodies.items() if body)

    def with_packet(self, packet: Packet) -> Tags:
        """With what one of the `TAG_PACKETS` holds."""
        fields = Fields(packet.body)
        if packet.kind == TAGS:
            return Tags(*_unpack_tags(fields), self.chunks)
        if packet.kind == CHUNKS:
            return self._replace(chunks=_unpack_chunks(fields))
        stated = _unpack_dimensions(fields)
        pictures = tuple(
            picture._replace(dimensions=stated.get(zlib.crc32(picture.data), picture.dimensions))
            for picture in self.pictures
        )
        return self._replace(pictures=pictures)


def _pack_picture(picture: Picture) -> bytes:
    data, mime, kind, description, dimensions = picture
    if not 0 <= kind <= LAST_PICTURE_KIND:
        raise FormatError(f"a picture's type is 0 to {LAST_PICTURE_KIND}, not {kind}")
    if len(dimensions) != 4 or not all(0 <= number <= LARGEST_WORD for number in dimensions):
        raise FormatError(f"a picture's dimensions are four numbers from 0 to {LARGEST_WORD}")
    return pack_numbers(kind) + pack_strings(to_bytes(mime), to_bytes(description), data)


def _text(fields: Fields) -> str:
    return to_text(fields.string("tag"))


def _unpack_tags(fields: Fields) -> tuple[tuple[tuple[str, str], ...], tuple[Picture, ...]]:
    def picture() -> Picture:
        kind = fields.number("picture's type", LAST_PICTURE_KIND)
        mime, description = _text(fields), _text(fields)
        return Picture(fields.string("picture"), mime, kind, description)

    text_count = fields.number("number of tags", MOST_FIELDS)
    picture_count = fields.number("number of pictures", MOST_PICTURES)
    texts = tuple((_text(fields), _text(fields)) for _ in range(text_count))
    pictures = tuple(picture() for _ in range(picture_count))
    fields.finish()
    return texts, pictures


def _unpack_chunks(fields: Fields) -> tuple[Chunk, ...]:
    chunks: list[Chunk] = []
    while fields.left and len(chunks) < MOST_CHUNKS:
        chunks.append(Chunk(_text(fields), _text(fields), fields.string("chunk")))
    fields.finish()
    return tuple(chunks)


def _unpack_dimensions(fields: Fields) -> dict[int, tuple[int, int, int, int]]:
    """By the CRC of their picture."""
    word = partial(fields.number, "picture's dimension", LARGEST_WORD)
    stated = {word(): (word(), word(), word(), word()) for _ in range(MOST_PICTURES) if fields.left}
    fields.finish()
    return stated


NO_TAGS = Tags()
