"""Sound files as sources for the encoder: libsndfile, with its silent shortfalls made good."""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

import soundfile

from rssmp_codec.arrays import Array
from rssmp_codec.audio.chunks import Chunks
from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.audio.layouts import MASK_KEY, Layout, read_layout
from rssmp_codec.audio.metadata import read_tags
from rssmp_codec.bitstream.header import AudioFormat, SampleFormat
from rssmp_codec.bitstream.tags import NO_TAGS
from rssmp_codec.codec.samples import DTYPES
from rssmp_codec.codec.source import Source
from rssmp_codec.errors import FormatError, warn

_BLOCK_SAMPLES = 1 << 18
_UNKNOWN_LENGTH = 1 << 62
_UNRECOGNISED = 1

# libsndfile's commands, for which soundfile has no calls.
_SET_RAW_START_OFFSET = 0x1090
_RAW_DATA_NEEDS_ENDSWAP = 0x1110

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
_SAMPLE_BYTES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "ULAW", "ALAW"), 1),
    **{"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
}
_DECODED_AS_FLOATS = ("VORBIS", "OPUS", "MPEG")
_TRUNCATION_IN_LOG = re.compile(r"Data Size +: \d+ \(should be|end-of-stream|truncated", re.I)


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    """Read from the start, and without the seeks with which soundfile surrounds each read."""

    def __init__(self, file: BinaryIO, raw: RawFormat | None = None, offset: int = 0) -> None:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        settings = {"format": "RAW", **raw._asdict()} if raw else {}
        # libsndfile closes the descriptor when it fails, whatever it is told.
        super().__init__(os.dup(file.fileno()), **settings)
        if offset:
            self.command(_SET_RAW_START_OFFSET, offset)
            self.seek(0)

    def seekable(self) -> bool:
        return False

    def command(self, code: int, value: int = 0) -> int:
        data = soundfile._ffi.new("int64_t *", value)
        return int(soundfile._snd.sf_command(self._file, code, data, 8))


def is_audio(file: BinaryIO) -> bool:
    """Whether libsndfile knows the kind of file, sound or not."""
    try:
        _Sound(file).close()
    except soundfile.LibsndfileError as error:
        return bool(error.code != _UNRECOGNISED)
    return True


def _cause(error: Any) -> str:
    return str(error.error_string).removeprefix("Error : ").rstrip(". ")


def _open(file: BinaryIO, raw: RawFormat | None) -> _Sound:
    try:
        return _Sound(file, raw)
    except soundfile.LibsndfileError as error:
        if not os.fstat(file.fileno()).st_size:
            raise FormatError("the file is empty") from None
        if error.code == _UNRECOGNISED:
            raise FormatError(
                "not a kind of sound file that rssmp reads; give --raw for bare samples, or pipe "
                "other formats through ffmpeg"
            ) from None
        raise FormatError(f"the sound file is damaged or unsupported ({_cause(error)})") from None


class _Reader:
    def __init__(self, file: BinaryIO, raw: RawFormat | None) -> None:
        self._file, self._raw, self._offset = file, raw, 0
        self._promised: int | None = None
        with _open(file, raw) as sound:
            container, subtype, channels = sound.format, sound.subtype, sound.channels
            sample_format = _SAMPLE_FORMATS.get(subtype, "s16")
            audio_format = AudioFormat(sound.samplerate, channels, sample_format)
            audio_format.check()
            self._frames = sound.frames if sound.frames < _UNKNOWN_LENGTH else None
            self._frame_bytes = channels * _SAMPLE_BYTES.get(subtype, 0)
            self._layout, tags = Layout(), NO_TAGS
            if raw:
                self._read_to_end(0)
            else:
                chunks = Chunks(file)
                self._check_length(sound, chunks)
                tags = read_tags(file, container, subtype, chunks)
                self._layout = read_layout(container, channels, chunks, tags)
        floats = subtype.startswith(_DECODED_AS_FLOATS)
        self._dtype = DTYPES["f32" if floats else sample_format].__name__
        audio_format = audio_format._replace(channel_mask=self._layout.mask)
        self.source = Source(audio_format, self._blocks, self._frames, tags.without([MASK_KEY]))

    def _read_to_end(self, offset: int) -> None:
        size = max(os.fstat(self._file.fileno()).st_size - offset, 0)
        self._offset = offset
        self._frames, rest = divmod(size, self._frame_bytes)
        self._promised = self._frames
        if rest and not (offset and rest == 1 and size % 2 == 0):  # One byte may be padding.
            warn(f"it ends {rest} of {self._frame_bytes} bytes into a frame, which is left out")

    def _check_length(self, sound: _Sound, chunks: Chunks) -> None:
        audio = chunks.audio
        if audio and chunks.open_ended:
            if self._frame_bytes:
                endian = "CPU"
                if sound.command(_RAW_DATA_NEEDS_ENDSWAP):
                    endian = "BIG" if sys.byteorder == "little" else "LITTLE"
                self._raw = RawFormat(sound.samplerate, sound.channels, sound.subtype, endian)
                self._read_to_end(audio.start)
            elif audio.size < chunks.file_size - audio.start:
                raise FormatError(f"its header lacks the length, which {sound.subtype} needs")
        elif audio and (missing := audio.start + audio.size - chunks.file_size) > 0:
            warn(
                f"it is truncated: {missing} bytes of audio are missing after frame {sound.frames}"
            )
        elif chunks.stray_bytes:
            warn(f"{chunks.stray_bytes} bytes after the end that its header gives are left out")
        elif not audio and _TRUNCATION_IN_LOG.search(sound.extra_info):
            warn("it is truncated")
        if sound.format == "FLAC":
            self._promised = self._frames

    def _blocks(self) -> Iterator[Array]:
        done = 0
        try:
            with _Sound(self._file, self._raw, self._offset) as sound:
                step = _BLOCK_SAMPLES // sound.channels
                while len(block := sound.read(self._wanted(step, done), self._dtype, True)):
                    done += len(block)
                    yield block[:, self._layout.order] if self._layout.order else block
        except soundfile.LibsndfileError as error:
            message = f"the sound file is damaged or truncated after frame {done} ({_cause(error)})"
            raise FormatError(message) from None
        if self._promised is not None and done < self._promised:
            raise FormatError(f"it is truncated: it has {done} of its {self._promised} frames")

    def _wanted(self, step: int, done: int) -> int:
        return step if self._promised is None else min(step, self._promised - done)


def open_source(file: BinaryIO, raw: RawFormat | None = None) -> Source:
    """`file` is a regular file, unbuffered, and stays open while the source is in use."""
    return _Reader(file, raw).source
