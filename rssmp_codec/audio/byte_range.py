"""A part of a file, as a file of its own."""

import io
import os
from typing import IO, Any, cast


class ByteRange(io.RawIOBase):
    """It keeps its own position, and has no name from which a library could guess or wander."""

    def __init__(self, file: IO[bytes], start: int = 0, stop: int | None = None) -> None:
        self.file, self.start = file, start
        self.size = max((file.seek(0, os.SEEK_END) if stop is None else stop) - start, 0)
        self._position = 0

    def part(self, start: int, stop: int | None = None) -> ByteRange:
        stop = self.size if stop is None else min(stop, self.size)
        return ByteRange(self.file, self.start + start, self.start + stop)

    def behind(self, opening: bytes) -> ByteRange:
        return ByteRange(cast(IO[bytes], _Prefixed(opening, self)))

    def read_at(self, position: int, size: int) -> bytes:
        if not 0 <= position < self.size or size <= 0:
            return b""
        self.file.seek(self.start + position)
        return self.file.read(min(size, self.size - position))

    def read(self, size: int = -1) -> bytes:
        data = self.read_at(self._position, self.size if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size)[whence], 0)
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class _Prefixed(ByteRange):
    def __init__(self, opening: bytes, rest: ByteRange) -> None:
        super().__init__(rest.file, 0, len(opening) + rest.size)
        self._opening, self._rest = opening, rest

    def read_at(self, position: int, size: int) -> bytes:
        head = self._opening[position : position + size]
        return head + self._rest.read_at(max(position - len(self._opening), 0), size - len(head))
