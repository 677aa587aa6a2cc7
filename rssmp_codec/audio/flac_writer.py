"""FLAC out: libsndfile's audio behind our own tags."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from typing import BinaryIO

import soundfile

from rssmp_codec.arrays import Array
from rssmp_codec.audio.layouts import MASK_KEY, flac_mask
from rssmp_codec.audio.sndfile import UPDATE_HEADER_NOW, command
from rssmp_codec.audio.vorbis_comments import pack_flac_blocks
from rssmp_codec.bitstream.header import AudioFormat
from rssmp_codec.bitstream.tags import Tags
from rssmp_codec.errors import FileError, FormatError

_SUBTYPES = {"s16": "PCM_16", "s24": "PCM_24"}
_MOST_CHANNELS = 8
_STREAMINFO_END = 42


def _check(audio_format: AudioFormat) -> None:
    rate, channels, sample_format, _ = audio_format
    if sample_format not in _SUBTYPES:
        raise FormatError(f"FLAC cannot hold {sample_format} samples; give --sample-format s24")
    if channels > _MOST_CHANNELS:
        raise FormatError(f"FLAC cannot hold {channels} channels; name a .wav output")
    if rate > 655_350 or (rate > 65_535 and rate % 10):
        raise FormatError(f"FLAC cannot hold a sample rate of {rate} Hz; name a .wav output")


def write_flac(
    file: BinaryIO, audio_format: AudioFormat, tags: Tags, blocks: Iterable[Array]
) -> int:
    """By way of a scratch file, since libsndfile goes back to finish its header."""
    _check(audio_format)
    rate, channels, sample_format, mask = audio_format
    tags = tags.without([MASK_KEY])
    if mask != flac_mask(channels):
        tags = tags.updated(Tags(((MASK_KEY, f"0x{mask:04X}"),)))
    metadata = pack_flac_blocks(tags)
    written = 0
    with tempfile.TemporaryFile(buffering=0) as scratch:
        descriptor, subtype = os.dup(scratch.fileno()), _SUBTYPES[sample_format]
        try:
            with soundfile.SoundFile(
                descriptor, "w", rate, channels, subtype, format="FLAC"
            ) as out:
                # Without this, a file of no frames would get no header.
                command(out, UPDATE_HEADER_NOW)
                for block in blocks:
                    out.write(block)
                    written += len(block)
        except (soundfile.LibsndfileError, AssertionError) as error:
            raise FileError(f"cannot write to {tempfile.gettempdir()}; is it full?") from error
        # libsndfile is silent if the disk fills at its last frame; one more write is not.
        size = scratch.seek(0, os.SEEK_END)
        scratch.write(b"\0")
        scratch.truncate(size)
        scratch.seek(0)
        file.write(scratch.read(_STREAMINFO_END) + metadata)
        last = False
        while not last:
            header = scratch.read(4)
            last = header[0] >= 0x80
            scratch.seek(int.from_bytes(header[1:], "big"), os.SEEK_CUR)
        shutil.copyfileobj(scratch, file)
    return written
