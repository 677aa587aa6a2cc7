"""The chunks of WAV, Wave64, AIFF and CAF files, for what libsndfile does not tell."""

import os
from collections.abc import Iterator
from itertools import takewhile
from typing import BinaryIO, Literal, NamedTuple

ByteOrder = Literal["little", "big"]

ID3V1_BYTES = 128

_MOST_CHUNKS = 4096
_LARGEST_READ = 1 << 27

_PLACEHOLDERS = (0x7F000000, 0x7FFF0000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF)
"""The sizes that sox, GStreamer, arecord and ffmpeg write to a pipe, give or take a frame."""

_TRAILERS = (b"TAG", b"ID3", b"APETAGEX", b"LYRICSBEGIN")


class Dialect(NamedTuple):
    first_chunk: int
    name_bytes: int
    size_bytes: int
    byte_order: ByteOrder
    alignment: int
    audio: bytes
    audio_prefix: int = 0
    """The audio chunk's bytes before the samples."""
    counts_header: bool = False


_RIFF = Dialect(12, 4, 4, "little", 2, b"data")
_DIALECTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"RIFX": _RIFF._replace(byte_order="big"),
    b"riff": Dialect(40, 16, 8, "little", 8, b"data", counts_header=True),
    b"FORM": Dialect(12, 4, 4, "big", 2, b"SSND", 8),
    b"caff": Dialect(8, 4, 8, "big", 1, b"data", 4),
}


class Chunk(NamedTuple):
    name: bytes
    start: int
    size: int


def id3_size(opening: bytes) -> int:
    """Of the ID3v2 tag that begins with these ten bytes; 0 if it is none."""
    if len(opening) < 10 or not opening.startswith(b"ID3"):
        return 0
    size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(opening[9:5:-1]))
    return 10 + size + 10 * bool(opening[5] & 0x10)


class Chunks:
    """Empty for a file of any other kind."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.file_size = file.seek(0, os.SEEK_END)
        self.origin = 0
        """Where the sound file starts, after any ID3 tags."""
        while size := id3_size(self.read_at(self.origin, 10)):
            self.origin += size
        self.found: list[Chunk] = []
        self.audio: Chunk | None = None
        """The samples, with the size that the header gives them."""
        self.open_ended = False
        """The header was written before the length was known, so the samples run to the end."""
        self.stray_bytes = 0
        """After the samples, and neither chunks nor tags."""
        self.byte_order: ByteOrder = "little"
        if dialect := _DIALECTS.get(self.read_at(self.origin, 4)):
            self.byte_order = dialect.byte_order
            self._read_chunks(dialect)

    def read_at(self, position: int, size: int) -> bytes:
        self._file.seek(min(position, self.file_size))
        return self._file.read(max(min(size, _LARGEST_READ, self.file_size - position), 0))

    def bodies(self, *names: bytes) -> Iterator[bytes]:
        return (self.read_at(start, size) for name, start, size in self.found if name in names)

    def open_span(self, audio: Chunk) -> tuple[int, int]:
        """The samples of an open-ended file. On a pipe, sox writes some headers three times."""
        start, end = audio.start, self.end_before_tags()
        opening, length = self.read_at(self.origin, 4), start - self.origin
        start += length * (self.read_at(start, 4) == opening)
        end -= length * (end - length >= start and self.read_at(end - length, 4) == opening)
        return start, end

    def end_before_tags(self) -> int:
        """The file's size, less the ID3v1 and APE tags at its end."""
        end = self.file_size
        if end >= ID3V1_BYTES and self.read_at(end - ID3V1_BYTES, 3) == b"TAG":
            end -= ID3V1_BYTES
        footer = self.read_at(max(end - 32, 0), 32)
        if footer.startswith(b"APETAGEX") and len(footer) == 32:
            has_header = footer[23] >> 7
            end -= int.from_bytes(footer[12:16], "little") + 32 * has_header
        return max(end, 0)

    def _chunk_at(self, dialect: Dialect, position: int) -> Chunk | None:
        length = dialect.name_bytes + dialect.size_bytes
        header = self.read_at(position, length)
        printable = dialect.name_bytes > 4 or all(32 <= byte < 127 for byte in header[:4])
        if len(header) < length or not printable:
            return None
        size = int.from_bytes(header[dialect.name_bytes :], dialect.byte_order)
        return Chunk(header[:4], position + length, max(size - length * dialect.counts_header, 0))

    def _walk(self, dialect: Dialect, position: int) -> Iterator[Chunk]:
        """From the end of a chunk, which not every writer pads."""
        for _ in range(_MOST_CHUNKS):
            padded = position + (self.origin - position) % dialect.alignment
            for chunk in self._chunk_at(dialect, padded), self._chunk_at(dialect, position):
                if chunk and (chunk.name == dialect.audio or self._fits(chunk)):
                    break
            else:
                return
            yield chunk
            position = chunk.start + chunk.size

    def _fits(self, chunk: Chunk) -> bool:
        return chunk.start + chunk.size <= self.file_size

    def _is_extra(self, chunk: Chunk) -> bool:
        """A second file, or second samples, must not be passed over as a chunk."""
        return self._fits(chunk) and chunk.name not in (*_DIALECTS, b"data", b"SSND")

    def _read_chunks(self, dialect: Dialect) -> None:
        for chunk in self._walk(dialect, self.origin + dialect.first_chunk):
            if chunk.name == dialect.audio:
                break
            self.found.append(chunk)
        else:
            return
        size = chunk.size
        for sizes in self.bodies(b"ds64"):
            size = int.from_bytes(sizes[8:16], "little")
        prefix = dialect.audio_prefix
        if dialect.audio == b"SSND":
            prefix += int.from_bytes(self.read_at(chunk.start, 4), "big")
        self.audio = Chunk(chunk.name, chunk.start + prefix, max(size - prefix, 0))
        end = self.audio.start + self.audio.size
        after = list(takewhile(self._is_extra, self._walk(dialect, end)))
        rest_start = after[-1].start + after[-1].size if after else end
        rest = self.read_at(rest_start, 1 << 16).lstrip(b"\0")
        accounted = end <= self.file_size and (
            rest.startswith(_TRAILERS) or (not rest and self.file_size - rest_start < 1 << 16)
        )
        placeholder = size >= 1 << 62 or (
            dialect.size_bytes == 4
            and size == chunk.size
            and any(abs(size - usual) <= 1024 for usual in _PLACEHOLDERS)
        )
        if placeholder or not self.audio.size:
            # Only tags show that the size is true: digital silence would pass for padding.
            self.open_ended = not (accounted and (after or rest))
        else:
            # A writer that knows nothing of RF64 lets the size wrap at 4 GiB.
            self.open_ended = not after and self.file_size - end >= 1 << 32
        if not self.open_ended:
            self.found += after
            self.stray_bytes = 0 if accounted else max(self.file_size - rest_start, 0)
