"""A pipe or a device, read by a thread of its own."""

import io
import math
import threading
import time
from typing import IO, Any

from rssmp_codec.workers import POLL_SECONDS

_PIECE_BYTES = 1 << 16
_MOST_HELD = 8 << 20
"""Some 40 s of stereo, so that a recorder never overruns while a segment is being coded."""

_GRACE_SECONDS = 0.5
_GRACE_BYTES = 1 << 20
"""What the pipe holds, and what a writer that had the same signal still sends, has arrived too."""


class Inflow(io.RawIOBase):
    """Unlike the pipe itself, it can be ended or closed while someone waits to read from it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.name = getattr(file, "name", None)
        self._held = bytearray()
        self._changed = threading.Condition()
        self._deadline = math.inf
        self._over = False
        self._error: Exception | None = None
        read: Any = getattr(file, "read1", file.read)
        if isinstance(file, io.BufferedReader):
            # A thread that waits inside the buffer holds its lock, which close() and exit need.
            self._held += file.read1()
            read = file.raw.read
        self._thread = threading.Thread(target=self._pump, args=[read], daemon=True)

    @property
    def ended_early(self) -> bool:
        return self._deadline < math.inf

    def end(self) -> None:
        """Let the input end with what has arrived. A signal handler may call this."""
        self._deadline = min(self._deadline, time.monotonic() + _GRACE_SECONDS)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """What is there, as soon as anything is."""
        if size < 0:
            return self.readall()
        with self._changed:
            # No sooner, so that whoever would call `end` is ready before the pipe is drained.
            if not self._thread.ident:
                self._thread.start()
            while not (self._held or self._over):
                if self.closed:
                    raise ValueError("the input is closed")
                self._changed.wait(POLL_SECONDS)
                self._over |= time.monotonic() > self._deadline
            if self._error and not self._held:
                raise self._error
            piece = bytes(self._held[:size])
            del self._held[:size]
            self._changed.notify_all()
            return piece

    def _pump(self, read: Any) -> None:
        try:
            while self._wait_for_room() and (piece := read(_PIECE_BYTES)) != b"":
                if piece is None:  # The pipe is in non-blocking mode, and empty.
                    time.sleep(POLL_SECONDS / 10)
                    continue
                with self._changed:
                    self._held += b"" if self._over else piece
                    self._changed.notify_all()
        except Exception as error:
            self._error = error
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def _wait_for_room(self) -> bool:
        with self._changed:
            while not self.closed and time.monotonic() < self._deadline:
                if len(self._held) < _MOST_HELD + _GRACE_BYTES * self.ended_early:
                    return True
                self._changed.wait(POLL_SECONDS)
        return False
