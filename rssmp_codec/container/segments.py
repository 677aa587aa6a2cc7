"""The packets that hold audio, the end mark, and the order in which a stream is written."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rssmp_codec.container.fields import Fields, pack_numbers
from rssmp_codec.container.header import ID_BYTES, Header
from rssmp_codec.container.packets import (
    CHECKSUM_BYTES,
    END,
    HEADER,
    LARGEST_BODY,
    ONLY_SEGMENT,
    SEGMENT,
    Packet,
    checksum,
    pack_packet,
)
from rssmp_codec.errors import DamagedError, FormatError

GRID = 4096
"""Segments start at multiples of this many frames."""

MOST_SEGMENT_FRAMES = 1 << 20
MOST_SEGMENT_SAMPLES = 1 << 22
MOST_STREAM_FRAMES = 1 << 40
MOST_ATOMS = 1 << 32


class Segment(NamedTuple):
    number: int
    start: int
    frames: int
    """With the overlaps that it shares with its neighbours."""
    atoms: int
    payload: bytes
    """Empty for digital silence."""

    def pack(self, header: Header) -> bytes:
        place = pack_numbers(self.number, self.start // GRID) if header.stream_id else b""
        body = place + pack_numbers(self.frames, self.atoms) + self.payload
        if len(body) > LARGEST_BODY:
            raise FormatError(f"a segment takes more than {LARGEST_BODY >> 20} MiB")
        return pack_packet(SEGMENT if header.stream_id else ONLY_SEGMENT, body, header.key)

    @staticmethod
    def unpack(packet: Packet, header: Header) -> Segment:
        if (packet.kind == SEGMENT) != bool(header.stream_id):
            raise DamagedError("the segment's type does not suit its header")
        fields = Fields(packet.body)
        number = start = least = 0
        if packet.kind == SEGMENT:
            number = fields.number("segment's number", MOST_STREAM_FRAMES // GRID)
            latest = min(number * MOST_SEGMENT_FRAMES, MOST_STREAM_FRAMES)
            start = GRID * fields.number("segment's start", latest // GRID, number)
            least = 2 * header.format.overlap
        most = min(MOST_SEGMENT_FRAMES, MOST_SEGMENT_SAMPLES // header.format.channels)
        frames = fields.number("segment's length", most, least)
        atoms = fields.number("number of atoms", MOST_ATOMS)
        if fields.left and not frames:
            raise DamagedError("a segment without frames has a payload")
        return Segment(number, start, frames, atoms, fields.rest())


class EndMark(NamedTuple):
    frames: int
    digest: int
    """The CRC of all the stream's payloads in a row."""

    def pack(self, header: Header) -> bytes:
        body = pack_numbers(self.frames) + self.digest.to_bytes(CHECKSUM_BYTES, "little")
        return pack_packet(END, body, header.key)

    @staticmethod
    def unpack(body: bytes) -> EndMark:
        fields = Fields(body)
        frames = fields.number("stream's length", MOST_STREAM_FRAMES)
        digest = int.from_bytes(fields.take("digest", CHECKSUM_BYTES), "little")
        fields.finish()
        return EndMark(frames, digest)


def pack_stream(
    header: Header, tag_packets: bytes, segments: Iterable[Segment], several: bool
) -> Iterator[bytes]:
    """A whole stream, a segment at a time."""
    digest = 0
    for segment in segments:
        if segment.number == 0:
            if several:
                header = header._replace(stream_id=checksum(segment.payload)[:ID_BYTES])
            header_packet = pack_packet(HEADER, header.pack())
            yield header_packet + tag_packets
        yield (header_packet if several else b"") + segment.pack(header)
        digest = zlib.crc32(segment.payload, digest)
    if several:
        yield EndMark(segment.start + segment.frames, digest).pack(header)
