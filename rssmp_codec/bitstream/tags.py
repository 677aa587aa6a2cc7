"""Text tags and pictures, and the packet that holds them."""

from collections.abc import Iterable
from typing import NamedTuple

from rssmp_codec.bitstream.fields import Fields, pack_numbers, pack_strings
from rssmp_codec.bitstream.packets import LARGEST_BODY, TAGS, pack_packet
from rssmp_codec.errors import FormatError

MOST_FIELDS = 65_535
MOST_PICTURES = 255
FRONT_COVER = 3
LAST_PICTURE_KIND = 255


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


class Tags(NamedTuple):
    fields: tuple[tuple[str, str], ...] = ()
    """Keys and values in order. Keys may repeat, and their case does not count."""
    pictures: tuple[Picture, ...] = ()

    def as_dict(self) -> dict[str, list[str]]:
        """Each key, as first spelled, with all its values."""
        spellings: dict[str, str] = {}
        values: dict[str, list[str]] = {}
        for key, value in self.fields:
            values.setdefault(spellings.setdefault(key.upper(), key), []).append(value)
        return values

    def without(self, keys: Iterable[str]) -> "Tags":
        unwanted = {key.upper() for key in keys}
        kept = tuple(field for field in self.fields if field[0].upper() not in unwanted)
        return Tags(kept, self.pictures)

    def updated(self, other: "Tags") -> "Tags":
        """With `other`'s values in place of those under the same keys, and likewise pictures."""
        kinds = {picture.kind for picture in other.pictures}
        pictures = tuple(picture for picture in self.pictures if picture.kind not in kinds)
        fields = self.without(key for key, _ in other.fields).fields
        return Tags(fields + other.fields, pictures + other.pictures)

    def packet(self) -> bytes:
        """Nothing at all where there are no tags."""
        if not self.fields and not self.pictures:
            return b""
        if len(self.fields) > MOST_FIELDS or len(self.pictures) > MOST_PICTURES:
            raise FormatError(f"a file holds {MOST_FIELDS} tags and {MOST_PICTURES} pictures")
        parts = [pack_numbers(len(self.fields), len(self.pictures))]
        parts += [pack_strings(to_bytes(key), to_bytes(value)) for key, value in self.fields]
        for data, mime, kind, description in self.pictures:
            if not 0 <= kind <= LAST_PICTURE_KIND:
                raise FormatError(f"a picture's type is 0 to {LAST_PICTURE_KIND}, not {kind}")
            parts += [pack_numbers(kind), pack_strings(to_bytes(mime), to_bytes(description), data)]
        if sum(map(len, parts)) > LARGEST_BODY:
            raise FormatError(f"tags and pictures take more than {LARGEST_BODY >> 20} MiB")
        return pack_packet(TAGS, b"".join(parts))

    @staticmethod
    def unpack(body: bytes) -> "Tags":
        fields = Fields(body)

        def text() -> str:
            return to_text(fields.string("tag"))

        def picture() -> Picture:
            kind = fields.number("picture's type", LAST_PICTURE_KIND)
            mime, description = text(), text()
            return Picture(fields.string("picture"), mime, kind, description)

        texts = fields.number("number of tags", MOST_FIELDS)
        pictures = fields.number("number of pictures", MOST_PICTURES)
        tags = Tags(
            tuple((text(), text()) for _ in range(texts)), tuple(picture() for _ in range(pictures))
        )
        fields.finish()
        return tags


NO_TAGS = Tags()
