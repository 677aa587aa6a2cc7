""".rss to blocks, arrays and sound files."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Self, cast, get_args

from rssmp_codec.api import files
from rssmp_codec.api.files import Input, Output
from rssmp_codec.api.inflow import Inflow
from rssmp_codec.arguments import check_integers, check_jobs, check_numbers, check_progress
from rssmp_codec.arrays import Array
from rssmp_codec.audio.kinds import FileType, file_type_of
from rssmp_codec.audio.writers import write_sound
from rssmp_codec.container.header import SAMPLE_FORMATS, AudioFormat, SampleFormat, rescaled
from rssmp_codec.container.index import SegmentIndex
from rssmp_codec.container.segments import MOST_STREAM_FRAMES
from rssmp_codec.container.stream_reader import Damage, Event, StreamReader
from rssmp_codec.container.tags import NO_TAGS, Tags
from rssmp_codec.errors import DamagedError, FileError, FormatError, OptionError, warn
from rssmp_codec.stream.decoder import Decoder, Span, select
from rssmp_codec.stream.options import check_conversion
from rssmp_codec.stream.progress import Progress, no_progress
from rssmp_codec.stream.samples import DTYPES, is_float, to_block
from rssmp_codec.stream.source import BlockReader
from rssmp_codec.workers import ONE_THREAD, Jobs, Workers, count_of

if TYPE_CHECKING:
    from rssmp_codec.api.conversion import Conversion

_MOST_LEADING_DAMAGE = 1000
_NEAR_FRAMES = 1 << 17
"""So short a way ahead is most often decoded already."""
_LATEST = 1e12
_SLIGHT_CLIPPING = 1e-3
"""As a share of the samples. Any lossy codec overshoots here and there on a loud recording."""


class Decoded(NamedTuple):
    format: AudioFormat
    frames: int
    losses: tuple[str, ...] = ()
    """What salvage found wrong, in words."""


def check_times(start: float, duration: float | None) -> None:
    check_numbers(start=start, duration=0 if duration is None else duration)
    if not (0 <= start < _LATEST and 0 <= (duration or 0) < _LATEST):
        raise OptionError("--start and --duration are in seconds, from 0 up")


def _opened(file: BinaryIO, salvage: bool) -> tuple[StreamReader, AudioFormat, Iterator[Event]]:
    """Reads up to the first segment, by which time the format and the tags are known."""
    reader = StreamReader(file)
    events = reader.events()
    early: list[Damage] = []
    for event in events:
        if reader.header and not isinstance(event, Damage):
            return reader, reader.header.format, chain(early, [event], events)
        if isinstance(event, Damage) and len(early) < _MOST_LEADING_DAMAGE:
            early.append(event)
        if isinstance(event, Damage) and not salvage and not event.confined:
            raise DamagedError(early[0].message)
    raise DamagedError(f"{early[0].message}; nothing can be salvaged")


class Reader:
    """Decodes as it is read: `read` gives any number of frames, and iterating gives all in blocks.

    Blocks have the shape (frames, channels) and the type of `format.sample_format`. With
    `salvage`, damage becomes silence and an entry in `losses`; without, a DamagedError.
    """

    _warns_of_clipping = True

    def __init__(
        self,
        source: Input,
        *,
        start: float = 0,
        duration: float | None = None,
        sample_format: SampleFormat | None = None,
        channels: int | None = None,
        rate: int | None = None,
        salvage: bool = False,
        jobs: Jobs = 1,
    ) -> None:
        check_times(start, duration)
        check_conversion(channels, rate)
        check_jobs(jobs)
        if sample_format not in (None, *SAMPLE_FORMATS):
            raise OptionError(f"--sample-format is one of {', '.join(SAMPLE_FORMATS)}")
        self._source, self._salvage = source, salvage
        self._earlier_losses: list[str] = []
        with ExitStack() as stack:
            file = stack.enter_context(files.reading(source))
            origin = file.tell() if getattr(file, "seekable", bool)() else None
            if count_of(jobs) > 1 and origin is None:
                file = cast(BinaryIO, stack.enter_context(Inflow(file)))
            stream, self._stored, events = _opened(file, salvage)
            several = stream.header and stream.header.stream_id
            self._workers = Workers(jobs, piped=origin is None) if several else ONE_THREAD
            self._stored_tags = stream.tags
            converted = self._stored.converted(channels, rate)
            self.format = converted._replace(sample_format=sample_format or converted.sample_format)
            self._conversion: Conversion | None = None
            if converted != self._stored:
                from rssmp_codec.api import conversion

                self._conversion = conversion.Conversion(self._stored, converted, stream.tags)
            first = round(start * converted.sample_rate)
            stop = None if duration is None else first + round(duration * converted.sample_rate)
            self._span = Span(first, stop)
            self._index: SegmentIndex | None = None
            self.frames: int | None = None
            """How many there are in all; None for a pipe."""
            if origin is not None:
                # Checksums cost next to nothing, and this finds damage before any work is done.
                events = select(events, self._needed(self._span), salvage, quiet=True)
                self._index = SegmentIndex(file, origin, stream, events)
                self.frames = len(self._span.cut(0, self._at_own_rate(self._index.frames)))
            self._run = stack.enter_context(ExitStack())
            self._position, self._has_jumped = 0, False
            self._begin(self._span, events)
            self._stack = stack.pop_all()

    def _needed(self, span: Span) -> Span:
        return self._conversion.needed(span) if self._conversion else span

    def _at_own_rate(self, stored_frames: int) -> int:
        return rescaled(stored_frames, self._stored.sample_rate, self.format.sample_rate)

    def _begin(self, span: Span, piped: Iterable[Event] = ()) -> None:
        needed = self._needed(span)
        events = self._index.events_from(needed.start) if self._index else piped
        self._decoder = Decoder(
            select(events, needed, self._salvage),
            self._stored._replace(sample_format="f32") if self._conversion else self.format,
            self._run.enter_context(self._workers),
            needed,
            self._salvage,
        )
        blocks = self._run.enter_context(closing(self._decoded(span)))
        self._blocks = BlockReader(blocks, self.format.channels)
        self._under_way = False

    def _restart(self, frames: int | None = None) -> None:
        """Decode from the present position, for that many frames or to the end."""
        self._run.close()  # Its threads must be out of the file before that is moved.
        self._earlier_losses, self._has_jumped = list(self.losses), False
        start = self._span.start + self._position
        self._begin(Span(start, self._span.stop if frames is None else start + frames))

    def _decoded(self, span: Span) -> Generator[Array]:
        clipped = 0
        self._under_way = True
        try:
            with files.naming(self._source):
                if not self._conversion:
                    yield from self._decoder
                else:
                    for planes in self._conversion.planes(self._decoder, span):
                        block, count = to_block(planes, self.format.sample_format)
                        clipped += count
                        yield block
                if span.start > (reached := self._at_own_rate(self._decoder.reached)):
                    seconds = reached / self.format.sample_rate
                    raise FormatError(f"--start is past the end, which is at {seconds:.3f} s")
        finally:
            self._under_way = False
        clipped += self._decoder.clipped
        slight = _SLIGHT_CLIPPING * len(span.cut(0, reached)) * self.format.channels
        if self._warns_of_clipping and clipped > (
            0 if is_float(self._stored.sample_format) else slight
        ):
            warn(f"{clipped} samples over full scale were clipped; --sample-format f32 keeps them")

    @cached_property
    def tags(self) -> Tags:
        """Of the whole file, with positions at the reader's rate."""
        if not self._conversion:
            return self._stored_tags
        from rssmp_codec.audio.metadata.converted import for_format

        return for_format(self._stored_tags, self._stored, self.format)

    def _tags_of_span(self) -> Tags:
        start, stop = self._span
        ends_first = stop is None or (self.frames is not None and start + self.frames < stop)
        if not any(self.tags) or (ends_first and not start):
            return self.tags
        from rssmp_codec.audio.metadata.excerpts import for_excerpt

        stop = start + self.frames if self.frames is not None else stop
        span = range(start, MOST_STREAM_FRAMES if stop is None else stop)
        return for_excerpt(self.tags, span, self.format.sample_rate)

    @property
    def losses(self) -> tuple[str, ...]:
        earlier = self._earlier_losses
        return (*earlier, *(loss for loss in self._decoder.losses if loss not in earlier))

    def read(self, frames: int | None = None) -> Array:
        """The next frames, or all that are left; fewer only at the end."""
        frames = sys.maxsize if frames is None else frames
        check_integers(frames=frames)
        if frames < 0:
            raise OptionError(f"cannot read {frames} frames")
        # After a jump another is likely, so the rest of the segment is left undecoded.
        is_crop = self._has_jumped and self._position + frames < (self.frames or 0)
        if is_crop:
            self._restart(int(frames))
        self._has_jumped = False
        try:
            block = self._blocks.read(frames)
            self._position += len(block)
        finally:
            if is_crop:
                self._restart()
        return block.astype(DTYPES[self.format.sample_format], copy=False)

    def __iter__(self) -> Iterator[Array]:
        while (block := next(self._blocks.rest(), None)) is not None:
            self._position, self._has_jumped = self._position + len(block), False
            yield block

    def tell(self) -> int:
        """The frame that comes next, counted from `start`."""
        return self._position

    def seek(self, frame: int) -> int:
        """Go to a frame, counted from `start`, and return it. A pipe goes only forwards."""
        check_integers(frame=frame)
        frame = int(frame)
        if frame < 0 or (self.frames is not None and frame > self.frames):
            extent = "" if self.frames is None else f" of {self.frames}"
            raise OptionError(f"cannot seek to frame {frame}{extent}")
        ahead = frame - self._position
        is_near = 0 <= ahead <= _NEAR_FRAMES
        if self._index and not (self._under_way and is_near):
            self._position = frame
            self._restart()
            self._has_jumped = not is_near
        elif ahead < 0:
            with files.naming(self._source):
                raise FileError("cannot seek backwards in a pipe")
        while self._position < frame:
            if not len(self.read(min(frame - self._position, _NEAR_FRAMES))):
                raise OptionError(f"cannot seek to frame {frame} of {self._position}")
        return frame

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class MeasuringReader(Reader):
    """For samples that nobody keeps, so that their clipping is no loss."""

    _warns_of_clipping = False


def decode(
    source: Input,
    *,
    start: float = 0,
    duration: float | None = None,
    sample_format: SampleFormat | None = None,
    channels: int | None = None,
    rate: int | None = None,
    jobs: Jobs = 1,
) -> tuple[Array, int]:
    """The samples as (frames, channels), and their rate. Times are in seconds.

    They have the source's type unless `sample_format` names another; "f32" gives floats.
    """
    with Reader(
        source,
        start=start,
        duration=duration,
        sample_format=sample_format,
        channels=channels,
        rate=rate,
        jobs=jobs,
    ) as reader:
        return reader.read(), reader.format.sample_rate


def _reported(reader: Reader, stage: str, progress: Progress) -> Iterator[Array]:
    done = 0
    for block in reader:
        yield block
        done += len(block)
        progress(stage, done, reader.frames)


def decode_file(
    source: Input,
    target: Output,
    *,
    file_type: FileType | None = None,
    start: float = 0,
    duration: float | None = None,
    sample_format: SampleFormat | None = None,
    channels: int | None = None,
    rate: int | None = None,
    salvage: bool = False,
    force: bool = False,
    jobs: Jobs = 1,
    progress: Progress = no_progress,
) -> Decoded:
    """Write a sound file of `file_type`: by default what a path's extension says, or else WAV."""
    check_progress(progress)
    with files.naming(target):
        file_type = file_type or file_type_of(files.path_of(target) or "")
    if file_type not in get_args(FileType):
        raise OptionError(f"the file type is one of {', '.join(get_args(FileType))}")
    files.check_target(target, force, [source])
    with (
        Reader(
            source,
            start=start,
            duration=duration,
            sample_format=sample_format,
            channels=channels,
            rate=rate,
            salvage=salvage,
            jobs=jobs,
        ) as reader,
        files.writing(target, force) as file,
        files.naming(target),
    ):
        blocks = _reported(reader, "decoding", progress)
        rewindable = files.is_rewindable(file)
        tags = NO_TAGS if file_type == "raw" else reader._tags_of_span()
        frames = write_sound(
            file, file_type, reader.format, tags, blocks, reader.frames, rewindable
        )
        return Decoded(reader.format, frames, reader.losses)


def verify(source: Input, *, jobs: Jobs = 1, progress: Progress = no_progress) -> Decoded:
    """Check every checksum and decode to nowhere; DamagedError says what is wrong."""
    check_progress(progress)
    with MeasuringReader(source, jobs=jobs) as reader:
        frames = sum(map(len, _reported(reader, "verifying", progress)))
        return Decoded(reader.format, frames)
