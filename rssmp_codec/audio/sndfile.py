"""libsndfile, opened in the ways that make it read all of a file."""

import os
import sys
from typing import Any, BinaryIO

import soundfile

from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.errors import FormatError

THROUGH_FFMPEG = "try: ffmpeg -i IN -f wav - | rssmp encode - OUT"

# libsndfile's commands, for which soundfile has no calls.
UPDATE_HEADER_NOW = 0x1060
_SET_RAW_START_OFFSET = 0x1090
_RAW_DATA_NEEDS_ENDSWAP = 0x1110

_UNRECOGNISED = 1
_SEEMING_SIZE = 1 << 40
_MPEG_HEADER_BYTES = 4


def command(sound: Any, code: int, value: int = 0) -> int:
    data = soundfile._ffi.new("int64_t *", value)
    return int(soundfile._snd.sf_command(sound._file, code, data, 8))


def cause_of(error: Any) -> str:
    return str(error.error_string).removeprefix("Error : ").rstrip(". ")


class _Endless:
    """A file that seems far longer than it is.

    libsndfile guesses the length of an MP3 that does not state it, and stops at its guess.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def seek(self, offset: int, whence: int) -> int:
        if whence == os.SEEK_END:
            offset, whence = _SEEMING_SIZE + offset, os.SEEK_SET
        return os.lseek(self._descriptor, offset, whence)

    def tell(self) -> int:
        return self.seek(0, os.SEEK_CUR)

    def read(self, size: int) -> bytes:
        """Only the search for another frame meets the end; a frame that was cut is filled up."""
        data = os.read(self._descriptor, size)
        return data.ljust(size, b"\0") if size > _MPEG_HEADER_BYTES else data


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """Read from the start, and without the seeks with which soundfile surrounds each read."""

    def __init__(
        self, file: BinaryIO, raw: RawFormat | None = None, offset: int = 0, endless: bool = False
    ) -> None:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        settings = {"format": "RAW", **raw._asdict()} if raw else {}
        # libsndfile closes the descriptor when it fails, whatever it is told.
        super().__init__(_Endless(file.fileno()) if endless else os.dup(file.fileno()), **settings)
        if offset:
            command(self, _SET_RAW_START_OFFSET, offset)
            self.seek(0)

    def seekable(self) -> bool:
        return False

    def as_raw(self) -> RawFormat:
        """How to read the same samples without their header."""
        big = bool(command(self, _RAW_DATA_NEEDS_ENDSWAP)) == (sys.byteorder == "little")
        return RawFormat(self.samplerate, self.channels, self.subtype, "BIG" if big else "LITTLE")


def is_audio(file: BinaryIO) -> bool:
    """Whether libsndfile knows the kind of file, sound or not."""
    try:
        Sound(file).close()
    except soundfile.LibsndfileError as error:
        return bool(error.code != _UNRECOGNISED)
    return True


def open_sound(file: BinaryIO) -> Sound:
    try:
        return Sound(file)
    except soundfile.LibsndfileError as error:
        if not os.fstat(file.fileno()).st_size:
            problem = "the file is empty"
        elif error.code == _UNRECOGNISED:
            problem = f"not a known kind of sound file; give --raw for samples, or {THROUGH_FFMPEG}"
        else:
            problem = f"the sound file is damaged or unsupported ({cause_of(error)})"
        raise FormatError(problem) from None
