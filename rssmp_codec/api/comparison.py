"""How far a file is from its original."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from rssmp_codec.api import files
from rssmp_codec.api.decoding import MeasuringReader
from rssmp_codec.api.files import Input, Output
from rssmp_codec.arguments import check_jobs
from rssmp_codec.arrays import Array
from rssmp_codec.audio.reader import open_source
from rssmp_codec.container.header import AudioFormat
from rssmp_codec.container.packets import MAGIC
from rssmp_codec.container.stream_reader import StreamReader
from rssmp_codec.errors import FormatError, collecting_warnings, warn
from rssmp_codec.stream.info import kilobits_a_second, read_info
from rssmp_codec.stream.samples import Difference
from rssmp_codec.stream.source import BlockReader, checked_blocks
from rssmp_codec.workers import Jobs

_STEP_SAMPLES = 1 << 19


class Comparison(NamedTuple):
    frames: int
    seconds: float
    snr: float
    """In dB, over all channels; infinite where the two are the same."""
    peak_error: float
    """With full scale at 1."""
    kbps: float
    """Of the other file; without its tags if it is an .rss file."""


class _Audio(NamedTuple):
    format: AudioFormat
    blocks: BlockReader
    size: int


@contextmanager
def _opened(source: Input, jobs: Jobs, role: str = "") -> Iterator[_Audio]:
    @contextmanager
    def attributed() -> Iterator[None]:
        with files.naming(source), collecting_warnings() as problems:
            yield
        for problem in problems:
            warn(role + problem)

    def named(blocks: Iterator[Array]) -> Iterator[Array]:
        while True:
            with attributed():
                block = next(blocks, None)
            if block is None:
                return
            yield block

    with files.reading_regular(source) as file, ExitStack() as stack:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        coded = file.read(len(MAGIC)) == MAGIC
        blocks: Iterable[Array]
        if coded:
            file.seek(0)
            size -= read_info(StreamReader(file)).tag_bytes
            file.seek(0)
            blocks = reader = stack.enter_context(MeasuringReader(file, jobs=jobs))
            audio_format = reader.format
        else:
            with attributed():
                sound = open_source(file, tagged=False)
            audio_format, blocks = sound.format, checked_blocks(sound)
        yield _Audio(audio_format, BlockReader(named(iter(blocks)), audio_format.channels), size)


def compare(
    original: Input,
    other: Input,
    *,
    plot: Output | None = None,
    force: bool = False,
    jobs: Jobs = 1,
) -> Comparison:
    """Each is a sound file or an .rss file. `plot` gets spectrograms of both and of the error."""
    check_jobs(jobs)
    spectrograms = None
    if plot is not None:
        from rssmp_codec.api.plots import Panels, check_plot

        check_plot(plot, force, [original, other])
        spectrograms = Panels()
    difference, frames = Difference(), 0
    with _opened(original, jobs, "as for the original, ") as first, _opened(other, jobs) as second:
        rate, channels, _, _ = first.format
        if second.format[:2] != (rate, channels):
            raise FormatError(f"it is {second.format}, and the original is {first.format}")
        step = _STEP_SAMPLES // channels
        while True:
            wanted, got = first.blocks.read(step), second.blocks.read(step)
            if len(wanted) != len(got):
                own = frames + len(got) + sum(map(len, second.blocks.rest()))
                theirs = frames + len(wanted) + sum(map(len, first.blocks.rest()))
                raise FormatError(f"it has {own} frames, and the original has {theirs}")
            if not len(wanted):
                break
            difference.add(wanted, got)
            frames += len(wanted)
            if spectrograms:
                spectrograms.add(wanted, got)
    seconds = frames / rate
    kbps = kilobits_a_second(second.size, seconds)
    if spectrograms and plot is not None:
        title = f"SNR {difference.snr:.1f} dB at {kbps:.1f} kb/s"
        spectrograms.save(plot, force, rate, seconds, title)
    return Comparison(frames, seconds, difference.snr, difference.peak, kbps)
