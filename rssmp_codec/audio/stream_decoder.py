"""One compressed stream's samples, and the damage that FFmpeg would pass over in silence."""

from collections.abc import Iterator

import av
import numpy as np
from av.container import InputContainer

from rssmp_codec.arrays import Array
from rssmp_codec.audio.demuxing import kind_of, sound_of
from rssmp_codec.audio.links import Link
from rssmp_codec.errors import FormatError, warn

_BLOCK_FRAMES = 1 << 16
_MOST_PADDING = 4096
"""The frames that a lossy encoder may add at the end."""

_CHECKSUMMED = "flac", "wavpack", "tta", "ape", "tak", "ac3", "eac3"
_EXACT_LENGTH = "flac", "wv", "tta", "ape", "tak", "mp3"
_JOINED_ANYWHERE = "mp3", "aac", "ac3", "eac3", "dts", "loas", "mpeg", "mpegts"
"""Broadcast formats, whose recordings start in the middle of a frame."""
_MAY_PAUSE = "matroska", "mov", "flv", "avi", "nut", "mpeg", "mpegts", "wtv"

_LEAST_GAP_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 60
_LEAST_SHORTFALL_SECONDS = 0.25
_MATROSKA_FRAMING_BYTES = 256
_USABLE_FORMATS = "s16", "s32", "flt", "dbl"


def _planes(frame: av.AudioFrame) -> Array:
    if frame.format.packed.name not in _USABLE_FORMATS:
        (frame,) = av.AudioResampler("fltp").resample(frame)
    planes = frame.to_ndarray()
    return planes if frame.format.is_planar else planes.reshape(frame.samples, -1).T


class StreamDecoder:
    """For a stream that follows others, `start` counts their frames and `first` is their first."""

    def __init__(
        self,
        container: InputContainer,
        link: Link,
        start: int = 0,
        first: av.AudioFrame | None = None,
    ) -> None:
        self.first = first
        self._container, self._link, self._start = container, link, start
        self._kind = kind_of(container)
        self._track = sound_of(container)
        self.codec = self._track.codec_context
        self.codec.thread_count = 1
        # FFmpeg's decoder takes two frames off WMA, and its encoder adds only one.
        own_wma = container.metadata.get("encoder", "").startswith("Lavf")
        own_wma &= self.codec.name in ("wmav1", "wmav2")
        self._lead = int(own_wma or link.frames is not None)
        """The frames of delay to drop, where the trimming is not left to FFmpeg."""
        # ALAC's last packet is as short as it should be, and CAF's padding would come off it too.
        if self._lead or (self._kind, self.codec.name) == ("caf", "alac"):
            self.codec.options["flags2"] = "+skip_manual"
        if self.codec.name in _CHECKSUMMED:
            self.codec.options["err_detect"] = "crccheck+explode"
        self.done = 0
        self._begun = False
        self._lost = False
        """Something could not be read. Only a later frame shows that it was not just the end."""
        self._skipped_bytes = False
        self._last_position = self._reached_byte = self._largest_packet = 0
        self._reached_seconds = 0.0

    @property
    def stated_frames(self) -> int | None:
        """None where the file gives no length, or FFmpeg only guesses it."""
        if self._container.duration_estimation_method != "stream" or not self._track.duration:
            return None
        # A FLAC that was cut without decoding still counts from the whole one's start.
        ticks = self._track.duration - (self._kind == "flac") * (self._track.start_time or 0)
        return round(ticks * self._track.time_base * self.codec.sample_rate)

    def frames(self) -> Iterator[av.AudioFrame]:
        # Without an index, only the other tracks show whether bytes or time are missing.
        packets = self._container.demux(*([self._track] if self._kind == "mov" else []))
        lead = self._lead
        try:
            for packet in packets:
                own = packet.stream_index == self._track.index
                frames = self._decoded(packet) if own else []
                if packet.size and (frames or not own):
                    self._note_place(packet)
                yield from frames[lead:]
                lead *= not frames
        except av.FFmpegError:
            self._lost = True

    def blocks(self) -> Iterator[Array]:
        held: list[Array] = []
        handed_on = 0
        for planes in self._planes_and_pauses():
            held.append(planes)
            self.done += planes.shape[1]
            if self.done - handed_on > _BLOCK_FRAMES:
                joined = np.concatenate(held, 1)
                yield joined[:, :-_MOST_PADDING].T
                held, handed_on = [joined[:, -_MOST_PADDING:]], self.done - _MOST_PADDING
        for length in self._lengths():
            if 0 <= self.done - length <= _MOST_PADDING:
                self.done = length
                break
        if held:
            yield np.concatenate(held, 1)[:, : self.done - handed_on].T

    def shortfall(self) -> str | None:
        """After the last block: in words, what is missing at the end. Damage raises instead."""
        stated, frames = self.stated_frames or 0, self._start + self.done
        size = self._link.content.size
        unread = size - self._reached_byte - self._largest_packet
        joined = self._kind == "flac" and 0 < stated < self.done
        joined |= self._kind in ("wv", "tta") and stated == self.done and unread > size / 8
        if joined:
            raise FormatError(f"more follows its {stated} frames, as if files were joined")
        if exact := bool(stated) and self._kind in _EXACT_LENGTH:
            seconds, missing = (n / self.codec.sample_rate for n in (stated, stated - self.done))
        else:
            seconds = self._stated_end()
            missing = seconds - self._reached_seconds
        if missing > (0 if exact else _LEAST_SHORTFALL_SECONDS):
            # If the bytes for half of what is missing are there, the file was not cut short.
            if unread > size * missing / seconds / 2 and self.done:
                raise self._damage()
            return f"it is truncated: it has {frames} frames, and {missing:.2f} s are missing"
        if self._link.truncated or (self._lost and not exact):
            return f"it is truncated or damaged after frame {frames}"
        return None

    def _stated_end(self) -> float:
        """In seconds; 0 where it is not known. Ogg's pages have been checked instead."""
        if self._kind == "ogg" or self._container.duration_estimation_method != "stream":
            return 0
        if self._kind == "mov":
            ticks = (self._track.start_time or 0) + (self._track.duration or 0)
            return ticks * float(self._track.time_base)
        return (self._container.duration or 0) / av.time_base

    def _damage(self) -> FormatError:
        return FormatError(f"it is damaged after frame {self._start + self.done}")

    def _lengths(self) -> Iterator[int]:
        """What the file says of its length without the encoder's padding."""
        if self._link.frames is not None:
            yield self._link.frames
        if self._kind == "mov":
            gapless = self._container.metadata.get("iTunSMPB", "").split()[3:4]
            if gapless and not gapless[0].strip("0123456789abcdefABCDEF"):
                yield int(gapless[0], 16)
            if self.codec.codec.lossy and self.stated_frames:
                yield self.stated_frames

    def _decoded(self, packet: av.Packet[av.stream.Stream]) -> list[av.AudioFrame]:
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self._lost = self._begun or self._kind not in _JOINED_ANYWHERE
            return []
        self._begun |= bool(frames)
        return frames if packet.size or not self._lost else []

    def _note_place(self, packet: av.Packet[av.stream.Stream]) -> None:
        position = self._last_position if packet.pos is None else packet.pos
        if position != self._last_position:  # The packets of one Matroska block share a place.
            skipped = position - self._reached_byte if self._reached_byte else 0
            self._lost |= self._kind == "flac" and skipped > 0
            self._skipped_bytes |= self._kind == "matroska" and skipped > _MATROSKA_FRAMING_BYTES
            self._last_position = self._reached_byte = position
        self._reached_byte += packet.size
        self._largest_packet = max(self._largest_packet, packet.size)
        stop = (packet.pts or 0) + (packet.duration or 1)
        self._reached_seconds = max(self._reached_seconds, stop * float(packet.time_base))

    def _planes_and_pauses(self) -> Iterator[Array]:
        due = None
        for frame in self.frames():
            self.first = self.first or frame
            _check_same(self.first, frame, self._start + self.done)
            if self._lost:
                raise self._damage()
            planes, time = _planes(frame), frame.time
            if due is not None and time is not None and self._kind != "ogg":
                yield from self._pause(time - due, frame.sample_rate, planes)
            due = None if time is None else time + frame.samples / frame.sample_rate
            self._skipped_bytes = False
            yield planes

    def _pause(self, seconds: float, rate: int, like: Array) -> Iterator[Array]:
        """The silence for a jump in the time stamps. Vorbis's are out by up to a block."""
        if seconds < _LEAST_GAP_SECONDS or (self.codec.name == "vorbis" and seconds * rate < 4096):
            return
        if self._skipped_bytes or self._kind not in _MAY_PAUSE:
            raise self._damage()
        if seconds > _LONGEST_PAUSE_SECONDS:
            warn(f"its time stamps jump by over {_LONGEST_PAUSE_SECONDS} s; that gap is closed up")
            return
        warn("there are gaps in its time stamps, which were filled with silence")
        for left in range(round(seconds * rate), 0, -_BLOCK_FRAMES):
            yield np.zeros((len(like), min(left, _BLOCK_FRAMES)), like.dtype)


def _check_same(first: av.AudioFrame, frame: av.AudioFrame, position: int) -> None:
    """An .rss file has one rate and one layout."""
    if frame.sample_rate != first.sample_rate:
        change = f"sample rate changes from {first.sample_rate} to {frame.sample_rate} Hz"
    elif frame.layout != first.layout:
        change = f"channels change from {first.layout.name} to {frame.layout.name}"
    elif frame.format.name != first.format.name:
        change = f"samples change from {first.format.name} to {frame.format.name}"
    else:
        return
    raise FormatError(f"its {change} at frame {position}; split it there")
