"""Coded segments that rate control may still replace."""

from collections.abc import Iterable, Iterator
from typing import IO

from rssmp_codec.container.segments import Segment


class Draft:
    """The latest version of each segment. Payloads lie in a scratch file, to keep memory flat."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._entries: dict[int, tuple[Segment, int, int]] = {}

    def update(self, segments: Iterable[Segment]) -> Draft:
        for segment in segments:
            offset = self._scratch.seek(0, 2)
            size = self._scratch.write(segment.payload)
            self._entries[segment.number] = segment._replace(payload=b""), offset, size
        return self

    def size(self, number: int) -> int:
        return self._entries[number][2]

    def __iter__(self) -> Iterator[Segment]:
        for number in range(len(self._entries)):
            segment, offset, size = self._entries[number]
            self._scratch.seek(offset)
            yield segment._replace(payload=self._scratch.read(size))
