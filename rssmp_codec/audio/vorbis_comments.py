"""Tags as Vorbis comments and picture blocks, which FLAC and Ogg files carry."""

# mutagen is only partly typed.
# mypy: disable-error-code="no-untyped-call"

import base64
import struct
from typing import Any, BinaryIO

from mutagen import flac, oggopus, oggvorbis

from rssmp_codec.bitstream.tags import Picture, Tags, to_bytes
from rssmp_codec.errors import FormatError, warn

_COMMENT_BLOCK, _PICTURE_BLOCK = 4, 6
_LARGEST_BLOCK = (1 << 24) - 1
_OGG_PICTURE_KEY = "METADATA_BLOCK_PICTURE"


class _ExactComments(flac.VCFLACDict):
    def load(self, data: Any, errors: str = "surrogateescape", framing: bool = False) -> None:
        super().load(data, errors, framing)


class _ExactFlac(flac.FLAC):
    """mutagen would replace the bytes of a comment that are not UTF-8."""

    METADATA_BLOCKS = [  # noqa: RUF012
        _ExactComments if block is flac.VCFLACDict else block for block in flac.FLAC.METADATA_BLOCKS
    ]


def _picture(block: Any) -> Picture:
    return Picture(block.data, block.mime, block.type & 0xFF, block.desc)


def read_flac_tags(file: BinaryIO) -> Tags:
    parsed: Any = _ExactFlac(file)
    if parsed.cuesheet:
        warn("its cue sheet is not kept")
    return Tags(tuple(parsed.tags or ()), tuple(map(_picture, parsed.pictures)))


def read_ogg_tags(file: BinaryIO, opus: bool) -> Tags:
    comments: Any = (oggopus.OggOpus if opus else oggvorbis.OggVorbis)(file).tags
    blocks = (flac.Picture(base64.b64decode(text)) for text in comments.get(_OGG_PICTURE_KEY, ()))
    return Tags(tuple(comments), tuple(map(_picture, blocks))).without([_OGG_PICTURE_KEY])


def _counted(order: str, data: bytes) -> bytes:
    return struct.pack(f"{order}I", len(data)) + data


def pack_flac_blocks(tags: Tags) -> bytes:
    """The metadata blocks that follow STREAMINFO, the last of them marked as such."""
    comments = []
    for key, value in tags.fields:
        if key and all(" " <= letter <= "}" and letter != "=" for letter in key):
            comments.append(_counted("<", to_bytes(f"{key}={value}")))
        else:
            warn(f"FLAC's keys are ASCII, so the tag {key} became a comment")
            comments.append(_counted("<", to_bytes(f"COMMENT={key}={value}")))
    opening = _counted("<", b"rssmp") + struct.pack("<I", len(comments))
    blocks = [(_COMMENT_BLOCK, opening + b"".join(comments))]
    for data, mime, kind, description in tags.pictures:
        texts = _counted(">", to_bytes(mime)) + _counted(">", to_bytes(description))
        unknown_dimensions = bytes(16)
        body = struct.pack(">I", kind) + texts + unknown_dimensions + _counted(">", data)
        blocks.append((_PICTURE_BLOCK, body))
    if any(len(body) > _LARGEST_BLOCK for _, body in blocks):
        raise FormatError("FLAC cannot hold a picture or tags of 16 MiB; name a .wav output")
    return b"".join(
        bytes([code | 0x80 * (count == len(blocks))]) + len(body).to_bytes(3, "big") + body
        for count, (code, body) in enumerate(blocks, 1)
    )
