"""Sound files as sources for the encoder: libsndfile, with its silent shortfalls made good."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO

import soundfile

from rssmp_codec.arrays import Array
from rssmp_codec.audio.chunks import Chunks
from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.audio.layouts import EXTENSIBLE, MASK_KEY, Layout, read_layout
from rssmp_codec.audio.metadata import read_tags
from rssmp_codec.audio.sndfile import THROUGH_FFMPEG, Sound, cause_of, open_sound
from rssmp_codec.bitstream.header import AudioFormat, SampleFormat
from rssmp_codec.bitstream.tags import NO_TAGS
from rssmp_codec.codec.samples import DTYPES
from rssmp_codec.codec.source import Source
from rssmp_codec.errors import FormatError, warn

_BLOCK_SAMPLES = 1 << 18
_UNKNOWN_LENGTH = 1 << 62
_LONGEST_MPEG_FRAME = 2048

_SAMPLE_FORMATS: dict[str, SampleFormat] = {
    "PCM_24": "s24",
    "ALAC_20": "s24",
    "ALAC_24": "s24",
    "DWVW_24": "s24",
    "PCM_32": "s32",
    "ALAC_32": "s32",
    "FLOAT": "f32",
    "DOUBLE": "f64",
}
_WAV_SUBTYPES = {
    (1, 8): "PCM_U8",
    (1, 16): "PCM_16",
    (1, 24): "PCM_24",
    (1, 32): "PCM_32",
    (3, 32): "FLOAT",
    (3, 64): "DOUBLE",
    (6, 8): "ALAW",
    (7, 8): "ULAW",
}
"""By format code and bits."""

_SAMPLE_BYTES = {name: bits // 8 for (_, bits), name in _WAV_SUBTYPES.items()} | {"PCM_S8": 1}
_DECODED_AS_FLOATS = ("VORBIS", "OPUS", "MPEG")
_TRUNCATION_IN_LOG = re.compile(r"Data Size +: \d+ \(should be|end-of-stream|truncated", re.I)


def _plain_wav(chunks: Chunks) -> RawFormat | None:
    """The usual samples, found without libsndfile, which gives up at many a harmless fault."""
    body = next(chunks.bodies(b"fmt "), b"")
    if not (chunks.audio and chunks.byte_order == "little" and len(body) >= 16):
        return None
    code, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", body)
    code = int.from_bytes(body[24:26], "little") if code == EXTENSIBLE else code
    subtype = _WAV_SUBTYPES.get((code, bits))
    plain = 8 * frame_bytes == channels * bits
    return RawFormat(rate, channels, subtype, "LITTLE") if subtype and plain else None


def _is_truncated(sound: Sound, chunks: Chunks) -> bool:
    """For the kinds of file without chunks."""
    if sound.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", chunks.read_at(0, 1024))
        return bool(count and sound.frames < int(count[1]))
    return bool(_TRUNCATION_IN_LOG.search(sound.extra_info))


class _Reader:
    def __init__(
        self, file: BinaryIO, raw: RawFormat | None, tagged: bool, warn: Callable[[str], None]
    ) -> None:
        self._file = file
        self._warn = warn
        self._raw: RawFormat | None = None
        self._offset = 0
        self._frames: int | None = None
        self._exact = False
        """Whether `_frames` is more than a guess."""
        self._endless = False
        self._compressed_end = 0
        self._layout, tags = Layout(), NO_TAGS
        if raw:
            self._take_bare(raw, 0, file.seek(0, os.SEEK_END))
        else:
            chunks = Chunks(file)
            container, raw = self._examine(chunks)
            tags = read_tags(file, container, raw.subtype, chunks) if tagged else NO_TAGS
            self._layout = read_layout(container, raw.channels, chunks, tags)
        sample_format = _SAMPLE_FORMATS.get(raw.subtype, "s16")
        floats = raw.subtype.startswith(_DECODED_AS_FLOATS)
        self._dtype = DTYPES["f32" if floats else sample_format].__name__
        audio_format = AudioFormat(raw.samplerate, raw.channels, sample_format, self._layout.mask)
        audio_format.check()
        self.source = Source(audio_format, self._blocks, self._frames, tags.without([MASK_KEY]))

    def _examine(self, chunks: Chunks) -> tuple[str, RawFormat]:
        """libsndfile's name for the kind of file, and what its samples are."""
        container, raw = "WAV", _plain_wav(chunks)
        bare = bool(raw)
        if not raw:
            with open_sound(self._file) as sound:
                container, raw = sound.format, sound.as_raw()
                self._frames = sound.frames if sound.frames < _UNKNOWN_LENGTH else None
                if not chunks.audio and _is_truncated(sound, chunks):
                    self._warn("it is truncated")
        if audio := chunks.audio:
            end = audio.start + audio.size
            if chunks.open_ended and raw.subtype in _SAMPLE_BYTES:
                self._take_bare(raw, *chunks.open_span(audio))
            elif chunks.open_ended:
                if end < chunks.file_size:
                    raise FormatError(f"its header lacks the length; {THROUGH_FFMPEG}")
            else:
                if bare:
                    self._take_bare(raw, audio.start, min(end, chunks.file_size), quiet=True)
                if end > chunks.file_size:
                    missing = end - chunks.file_size
                    self._warn(
                        f"it is truncated: {missing} bytes are missing after frame {self._frames}"
                    )
                elif chunks.stray_bytes:
                    self._warn(
                        f"{chunks.stray_bytes} bytes after the end in its header are left out"
                    )
        if container in ("FLAC", "OGG", "MP3"):
            self._compressed_end = chunks.end_before_tags()
            self._exact = container == "FLAC" and self._frames is not None
            stated = re.search(b"Xing|Info", chunks.read_at(chunks.origin, 64))
            self._endless = container == "MP3" and not stated
        return container, raw

    def _take_bare(self, raw: RawFormat, start: int, end: int, quiet: bool = False) -> None:
        """Read these bytes as samples, whatever any header says."""
        AudioFormat(raw.samplerate, raw.channels, "s16").check()
        size, frame_bytes = max(end - start, 0), raw.channels * _SAMPLE_BYTES[raw.subtype]
        self._raw, self._offset, self._exact = raw, start, True
        self._frames, rest = divmod(size, frame_bytes)
        padding = start and rest == 1 and size % 2 == 0
        if rest and not (quiet or padding):
            self._warn(f"it ends {rest} of {frame_bytes} bytes into a frame, which is left out")

    def _blocks(self) -> Iterator[Array]:
        done, stop = 0, (self._frames or 0) if self._exact else _UNKNOWN_LENGTH
        try:
            with Sound(self._file, self._raw, self._offset, self._endless) as sound:
                step = _BLOCK_SAMPLES // sound.channels
                while len(block := sound.read(min(step, stop - done), self._dtype, True)):
                    done += len(block)
                    yield block[:, self._layout.order] if self._layout.order else block
        except soundfile.LibsndfileError as error:
            problem = f"it is damaged or truncated somewhere after frame {done} ({cause_of(error)})"
            raise FormatError(problem) from None
        self._check_end(done)

    def _check_end(self, frames: int) -> None:
        # libsndfile stops without a word at the end of the first of several joined streams.
        unread = self._compressed_end - self._file.tell()
        if unread > _LONGEST_MPEG_FRAME and self._file.read(min(unread, 1 << 16)).strip(b"\0"):
            problem = f"{unread} bytes follow frame {frames}, as if files were joined"
            raise FormatError(f"{problem}; {THROUGH_FFMPEG}")
        stated = self._exact or (self._compressed_end and not self._endless)
        if stated and frames < (self._frames or 0):
            problem = f"it is truncated: it has {frames} of its {self._frames} frames"
            if self._exact:
                raise FormatError(problem)
            self._warn(problem)


def open_source(
    file: BinaryIO,
    raw: RawFormat | None = None,
    tagged: bool = True,
    warn: Callable[[str], None] = warn,
) -> Source:
    """`file` is a regular file, unbuffered, and stays open while the source is in use."""
    return _Reader(file, raw, tagged, warn).source
