"""Arrays and sound files to .rss."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, cast

import numpy as np
from numpy.typing import ArrayLike

from rssmp_codec.api import files
from rssmp_codec.api.files import Input, Output
from rssmp_codec.api.inflow import Inflow
from rssmp_codec.api.inspection import is_sound_file
from rssmp_codec.arguments import TagsLike, as_tags, check_integers, check_numbers, wrong_type
from rssmp_codec.arrays import Array
from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.audio.piped import OPENING_BYTES, open_piped
from rssmp_codec.audio.reader import open_source
from rssmp_codec.container.header import MOST_CHANNELS, SAMPLE_FORMATS, AudioFormat, SampleFormat
from rssmp_codec.container.packets import MAGIC
from rssmp_codec.container.tags import NO_TAGS, Tags
from rssmp_codec.errors import FileError, FormatError, OptionError
from rssmp_codec.stream.encoder import Encoded, write_stream
from rssmp_codec.stream.options import DEFAULTS, Options, check_encoding
from rssmp_codec.stream.progress import Progress, no_progress
from rssmp_codec.stream.source import Source
from rssmp_codec.workers import Jobs, Workers

_ARRAY_FORMATS: dict[str, SampleFormat] = {"i2": "s16", "i4": "s32", "f4": "f32", "f8": "f64"}
_BLOCK_FRAMES = 1 << 16


def _array_source(
    samples: ArrayLike, sample_rate: int, sample_format: SampleFormat | None, mask: int
) -> Source:
    check_numbers(sample_rate=sample_rate)
    check_integers(channel_mask=mask)
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise FormatError(f"the samples do not make an array: {error}") from None
    if not array.ndim and array.dtype.kind in "OSU":
        raise wrong_type("samples", samples, "an array (encode_file takes files)")
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not 1 <= array.shape[1] <= MOST_CHANNELS:
        raise FormatError(
            f"samples have the shape (frames,) or (frames, channels) with 1 to {MOST_CHANNELS} "
            f"channels, not {array.shape}"
        )
    if (own_format := _ARRAY_FORMATS.get(array.dtype.str[1:])) is None:
        raise FormatError(f"samples are int16, int32, float32 or float64, not {array.dtype}")
    if sample_format not in (None, *SAMPLE_FORMATS):
        raise OptionError(f"the sample format is one of {', '.join(SAMPLE_FORMATS)}")
    if sample_rate % 1:
        raise FormatError(f"the sample rate is a whole number, not {sample_rate}")

    def blocks() -> Iterator[Array]:
        return (array[at : at + _BLOCK_FRAMES] for at in range(0, len(array), _BLOCK_FRAMES))

    audio_format = AudioFormat(
        int(sample_rate), array.shape[1], sample_format or own_format, int(mask)
    )
    return Source(audio_format, blocks, len(array))


def prepared(sound: Source, options: Options, tags: Tags, pictures: bool = True) -> Source:
    """As it is to be coded. `tags` describe the result, so their positions are not converted."""
    sound.format.check()
    if (target := sound.format.converted(options.channels, options.rate)) != sound.format:
        from rssmp_codec.api.conversion import converted_source

        # An SNR is promised of the decoded integers, which could not reach one against floats.
        sound = converted_source(sound, target, rounded=options.aims_at_snr)
    own = sound.tags if pictures else sound.tags._replace(pictures=())
    return sound._replace(tags=own.updated(tags))


def encode(
    samples: ArrayLike,
    sample_rate: int,
    options: Options = DEFAULTS,
    *,
    tags: TagsLike = NO_TAGS,
    sample_format: SampleFormat | None = None,
    channel_mask: int = 0,
    jobs: Jobs = 1,
) -> bytes:
    """An .rss file's bytes, from samples of shape (frames,) or (frames, channels).

    Floats have full scale at 1, and int16 and int32 fill their type. The file decodes to the
    array's own type unless `sample_format` names another.
    """
    check_encoding(options, jobs)
    source = _array_source(samples, sample_rate, sample_format, channel_mask)
    source = prepared(source, options, as_tags(tags))
    file = io.BytesIO()
    with files.naming(file), Workers(jobs) as workers:
        write_stream(source, file, options, workers, no_progress, verify=False)
    return file.getvalue()


def _opened(file: IO[bytes], raw: RawFormat | None, cut_short: bool = False) -> Source:
    if not raw and file.read(len(MAGIC)) == MAGIC:
        raise FormatError("it is an .rss file already")
    return open_source(file, raw, cut_short=cut_short)


@contextmanager
def sound_source(
    source: Input, raw: RawFormat | None = None, once: bool = False
) -> Iterator[Source]:
    """With `once`, it will be read only once, and so a pipe need not be copied."""
    with ExitStack() as stack:
        if not files.is_flowing(source):
            yield _opened(stack.enter_context(files.reading_regular(source)), raw)
            return
        file = stack.enter_context(files.reading(source))
        inflow = file if isinstance(file, Inflow) else stack.enter_context(Inflow(file))
        pipe, opening = cast(IO[bytes], inflow), bytearray()
        while len(opening) < OPENING_BYTES and (piece := pipe.read(OPENING_BYTES - len(opening))):
            opening += piece
        goes_on = once and len(opening) == OPENING_BYTES
        if not (sound := open_piped(bytes(opening), pipe, raw) if goes_on else None):
            copy = stack.enter_context(files.copied(pipe, bytes(opening)))
            sound = _opened(copy, raw, inflow.ended_early)
        yield sound


def check_encoding_target(target: Output, force: bool, source: Input) -> None:
    files.check_target(target, True, [source])
    path = files.path_of(target)
    if path and os.path.isfile(path) and os.path.getsize(path) and is_sound_file(path):
        with files.naming(path):
            raise FileError("it is a sound file, which encode never replaces; try --output-dir")
    files.check_target(target, force, [])


def encode_file(
    source: Input,
    target: Output,
    options: Options = DEFAULTS,
    *,
    tags: TagsLike = NO_TAGS,
    pictures: bool = True,
    raw: str | None = None,
    verify: bool = False,
    force: bool = False,
    jobs: Jobs = 1,
    progress: Progress = no_progress,
) -> Encoded:
    """Encode a sound file with its tags; `tags` replace those of the same keys.

    `raw` describes bare samples, as in "48000,2,s16". Without `pictures`, the source's are
    left out. Even with `force`, a sound file is never written over.
    """
    check_encoding(options, jobs, progress)
    tags = as_tags(tags)
    raw_format = None if raw is None else RawFormat.parse(raw)
    check_encoding_target(target, force, source)
    once = options.takes_one_pass and not verify
    with (
        sound_source(source, raw_format, once) as sound,
        files.writing(target, force) as file,
        Workers(jobs, piped=once and files.is_flowing(source)) as workers,
    ):
        sound = prepared(sound, options, tags, pictures)
        return write_stream(sound, file, options, workers, progress, verify)
