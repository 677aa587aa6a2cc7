"""The sound card, as two speakers."""

import threading
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

import miniaudio

from rssmp_codec.arrays import Floats
from rssmp_codec.errors import DeviceError

_PERIOD_MILLISECONDS, _PERIODS = 40, 3
_SECONDS_TO_DRAIN = 0.25
"""Stopping drops what the device holds, so this much silence pushes the sound out first."""
_LONGEST_DRAIN_SECONDS = 3
# The library's null backend would play to nobody, and say nothing of it.
_BACKENDS = [each for each in miniaudio.Backend if each.name not in ("NULL", "CUSTOM")]


class Piece[T](NamedTuple):
    track: T
    frame: int
    samples: Floats
    """By frame and side."""


class Loudspeakers[T]:
    """Plays pieces end to end. The device takes them on a thread of its own."""

    def __init__(self, sample_rate: int, begun: deque[T]) -> None:
        """Each track is added to `begun` as the device comes to it."""
        self.sample_rate = sample_rate
        self._begun = begun
        self._latest: T | None = None
        self._pieces = deque[Piece[T]]()
        self._changed = threading.Condition()
        self._more_to_come = True
        self._silence_due: float | None = None
        self._started = False
        try:
            self._device = miniaudio.PlaybackDevice(
                miniaudio.SampleFormat.FLOAT32,
                nchannels=2,
                sample_rate=sample_rate,
                buffersize_msec=_PERIOD_MILLISECONDS,
                callback_periods=_PERIODS,
                backends=_BACKENDS,
                app_name="rssmp",
            )
        except miniaudio.MiniaudioError as error:
            raise DeviceError("there is no sound device to play on") from error

    @property
    def playing(self) -> Piece[T] | None:
        """What is left of the piece that the device is taking."""
        with self._changed:
            return self._pieces[0] if self._pieces else None

    @property
    def frames_waiting(self) -> int:
        with self._changed:
            return sum(len(piece.samples) for piece in self._pieces)

    def add(self, piece: Piece[T] | None, alone: bool = False) -> None:
        """None says that no more will come. With `alone`, what was waiting goes."""
        with self._changed:
            if alone:
                self._pieces.clear()
            self._pieces.extend([piece] if piece else [])
            self._more_to_come = piece is not None
            self._changed.notify_all()

    def run(self) -> None:
        if self._started and not self._device.running:
            raise DeviceError("the sound device has gone")
        if not self._started:
            self._silence_due = None
            next(supply := self._supply())
            try:
                self._device.start(supply)
            except miniaudio.MiniaudioError as error:
                raise DeviceError("the sound device does not start") from error
            self._started = True

    def halt(self) -> None:
        """Nothing is lost: `run` goes on from the next sample."""
        if self._started:
            with self._changed:
                self._silence_due = _SECONDS_TO_DRAIN * self.sample_rate
                self._changed.notify_all()
                self._changed.wait_for(lambda: not self._silence_due, _LONGEST_DRAIN_SECONDS)
            self._started = False
            with suppress(miniaudio.MiniaudioError):
                self._device.stop()

    def close(self) -> None:
        self.halt()
        self._device.close()

    def _supply(self) -> Generator[bytes, int]:
        wanted = yield b""
        while True:
            with self._changed:
                taken = self._take(wanted)
            wanted = yield taken

    def _take(self, wanted: int) -> bytes:
        """The device makes up a shortfall with silence, so a late piece is waited for."""
        parts: list[bytes] = []
        while wanted and self._silence_due is None:
            if not self._pieces:
                if parts and not self._more_to_come:
                    break
                self._changed.wait()
                continue
            track, frame, samples = self._pieces.popleft()
            if track is not self._latest:
                self._begun.append(track)
                self._latest = track
            if len(samples) > wanted:
                self._pieces.appendleft(Piece(track, frame + wanted, samples[wanted:]))
            parts.append(samples[:wanted].tobytes())
            wanted -= min(wanted, len(samples))
        if self._silence_due is not None:
            self._silence_due = max(self._silence_due - wanted, 0)
            self._changed.notify_all()
        return b"".join(parts)
