"""The kinds of sound file, as their names and options give them."""

import os
import re
from typing import Literal, NamedTuple

from rssmp_codec.arguments import check_type
from rssmp_codec.container.header import AudioFormat
from rssmp_codec.errors import FormatError, OptionError

FileType = Literal["wav", "flac", "aiff", "raw"]

_FILE_TYPES: dict[str, FileType] = {
    "": "wav",
    ".wav": "wav",
    ".amb": "wav",
    ".bwf": "wav",
    ".flac": "flac",
    ".aif": "aiff",
    ".aifc": "aiff",
    ".aiff": "aiff",
    ".pcm": "raw",
    ".raw": "raw",
}
_SOUND_SUFFIXES = re.compile(
    r"\.(aac|ac3|aif[cf]?|am[br]|ape|au|bwf|caf|dff|dsf|dts|flac|m4[ab]|mka|mp[23c]|og[ag]|opus"
    r"|pcm|raw|rf64|snd|spx|tta|voc|w64|wave?|wma|wv)"
)
_RAW_SUBTYPES = {
    "u8": "PCM_U8",
    "s8": "PCM_S8",
    "s16": "PCM_16",
    "s24": "PCM_24",
    "s32": "PCM_32",
    "f32": "FLOAT",
    "f64": "DOUBLE",
}


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def has_sound_suffix(name: str) -> bool:
    return bool(_SOUND_SUFFIXES.fullmatch(suffix_of(name)))


def has_raw_suffix(name: str) -> bool:
    return _FILE_TYPES.get(suffix_of(name)) == "raw"


def file_type_of(name: str) -> FileType:
    """What to write under this name."""
    if (suffix := suffix_of(name)) not in _FILE_TYPES:
        raise OptionError(f"cannot write {suffix} files; use .wav, .flac, .aiff or .raw")
    return _FILE_TYPES[suffix]


class RawFormat(NamedTuple):
    """Samples without a header, in libsndfile's terms."""

    samplerate: int
    channels: int
    subtype: str
    endian: str

    @staticmethod
    def parse(text: str) -> RawFormat:
        check_type("raw", text, str, 'text such as "48000,2,s16"')
        match = re.fullmatch(r"(\d{1,9}),(\d{1,9}),([suf]\d+)(le|be)?", text.lower())
        if not match or match[3] not in _RAW_SUBTYPES:
            raise OptionError(
                "--raw takes RATE,CHANNELS,FORMAT, such as 48000,2,s16; the formats are "
                f"{', '.join(_RAW_SUBTYPES)}, with 'be' after them for big-endian"
            )
        rate, channels = int(match[1]), int(match[2])
        try:
            AudioFormat(rate, channels, "s16").check()
        except FormatError as error:
            raise OptionError(f"--raw: {error}") from None
        endian = "BIG" if match[4] == "be" else "LITTLE"
        return RawFormat(rate, channels, _RAW_SUBTYPES[match[3]], endian)
