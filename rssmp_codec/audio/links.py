"""Finds the streams that follow one another in a file, to be given to FFmpeg one by one.

It would play through, but it trims only the first stream's start and the last one's end, and
passes over a bad Ogg page without a word.
"""

# mutagen is only partly typed.
# mypy: disable-error-code="no-untyped-call"

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import av

from rssmp_codec.audio.byte_range import ByteRange
from rssmp_codec.audio.demuxing import open_container
from rssmp_codec.audio.metadata.vorbis_comments import flac_blocks
from rssmp_codec.audio.wrapping import TAG_OPENINGS, Wrapper, unpadded, unwrap_start
from rssmp_codec.errors import FormatError

_OGG_CODECS = b"\x01vorbis", b"OpusHead", b"\x7fFLAC", b"Speex   "
_STREAMINFO_END = 42
_SEARCH_BYTES = 1 << 20
_XING_FRAME = re.compile(rb"\xff.{5}\0{7,32}(Xing|Info)", re.S)
"""The silent frame with which an encoder opens an MP3."""


@dataclass
class Link:
    content: ByteRange
    truncated: bool = False
    headers: list[bytes] = field(default_factory=list)
    """Of Ogg: the sound's packets before its first samples."""
    frames: int | None = None
    """Its length, where FFmpeg would get that wrong."""


def flac_link(content: ByteRange) -> Link:
    """With no block but STREAMINFO, as FFmpeg refuses a file for a bad picture or cue sheet."""
    frames_start = len(b"fLaC") + sum(4 + body.size for _, body in flac_blocks(content))
    opening = b"fLaC\x80" + content.read_at(5, _STREAMINFO_END - 5)
    return Link(content.part(frames_start).behind(opening))


def refuse_joined_movies(content: ByteRange) -> None:
    """Of MP4 files in a row, FFmpeg would read the first and not tell."""
    position, names = 0, list[bytes]()
    while len(header := content.read_at(position, 16)) == 16 and names[-1:] != [b"moof"]:
        size, name, long_size = struct.unpack(">I4sQ", header)
        names.append(name)
        if (size := long_size if size == 1 else size) < 8:
            break
        position += size
    if names.count(b"ftyp") > 1 and names.count(b"moov") > 1:
        raise FormatError("it has several indexes, as if files were joined")


def _page_at(content: ByteRange, position: int) -> Any:
    """None unless a whole page with a sound checksum is there."""
    from mutagen import ogg

    content.seek(position)
    try:
        page = ogg.OggPage(content)
    except ogg.error, EOFError:
        return None
    return page if page.write() == content.read_at(position, page.size) else None


def _pages(content: ByteRange) -> Iterator[Any]:
    position = 0
    while position < content.size:
        if page := _page_at(content, position):
            yield page
            position += page.size
        else:
            found = content.read_at(position + 1, _SEARCH_BYTES + 3).find(b"OggS")
            position += 1 + (found if found >= 0 else _SEARCH_BYTES)


class _OggLink:
    """Follows the pages of one link. Streams that play together, as in a video, are one link."""

    def __init__(self, start: int) -> None:
        self.start = self.stop = start
        self.begun = False
        self._last: Any = None
        self._header_pages: list[Any] = []
        self._sound_pages = 0

    def add(self, page: Any) -> None:
        last, follows = self._last, page.offset == self.stop
        self.begun |= not page.first
        if not last and page.first and b"".join(page.packets).startswith(_OGG_CODECS):
            last = self._last = page
        if last and page.serial == last.serial:
            # A recorded broadcast has the headers, and then the pages from where it tuned in.
            follows &= page.sequence == last.sequence + 1 or not self._sound_pages
            self._last = page
            self._sound_pages += page.position > 0
            if not self._sound_pages:
                self._header_pages.append(page)
        if not follows:
            raise FormatError(f"it is damaged at byte {self.stop}: a page is missing or wrong")
        self.stop = page.offset + page.size

    @property
    def unfinished(self) -> bool:
        return bool(self._last) and not self._last.last

    def as_link(self, content: ByteRange) -> Link:
        headers: list[bytes] = []
        for page in self._header_pages:
            packets = list(page.packets)
            if page.continued and headers and packets:
                headers[-1] += packets.pop(0)
            headers += packets
        # FFmpeg takes a short block too many off the end of a Vorbis stream of one page.
        lone = self._sound_pages == 1 and headers[0].startswith(_OGG_CODECS[0])
        frames = self._last.position if lone else None
        return Link(content.part(self.start, self.stop), self.unfinished, headers, frames)


def ogg_links(content: ByteRange) -> list[Link]:
    links: list[_OggLink] = []
    for page in _pages(content):
        if not links or (page.first and links[-1].begun):
            if links and links[-1].unfinished and page.offset > links[-1].stop:
                raise FormatError(f"it is damaged at byte {links[-1].stop}: a page is wrong")
            links.append(_OggLink(page.offset))
        links[-1].add(page)
    return [link.as_link(content) for link in links]


def _next_mpeg_stream(content: ByteRange) -> int:
    """Where zeros, a tag or another encoder's opening frame stand in place of a frame."""
    with open_container(content, "mp3") as container:
        try:
            for count, packet in enumerate(container.demux(audio=0)):
                # FFmpeg passes over junk at the start, and the opening frame with it.
                skipped = b"" if count else content.read_at(0, packet.pos or 0)
                if (frame := _XING_FRAME.search(skipped)) and frame.start():
                    return frame.start()
                opening = bytes(packet).lstrip(b"\0")
                foreign = opening.startswith(TAG_OPENINGS) or _XING_FRAME.match(opening)
                if packet.pos and (foreign or not opening):
                    return packet.pos
        except av.FFmpegError:
            pass  # Decoding will meet it too, and say where.
    return content.size


def mpeg_links(content: ByteRange) -> tuple[list[Link], list[list[Wrapper]]]:
    """The streams, and the tags that follow each."""
    links, wrappers = [], []
    while (content := unpadded(content)).size:
        stop = _next_mpeg_stream(content)
        links.append(Link(content.part(0, stop)))
        content, following = unwrap_start(unpadded(content.part(stop)))
        wrappers.append(following)
    return links, wrappers
