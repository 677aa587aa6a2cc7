"""From a file's segments to blocks of samples: seams, seeking and salvage."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Floats
from rssmp_codec.container.header import AudioFormat, SampleFormat
from rssmp_codec.container.stream_reader import Damage, Ended, Event, Found
from rssmp_codec.decoder.payloads import Atoms
from rssmp_codec.errors import DamagedError, warn
from rssmp_codec.stream.formats import atoms_in, samples_of
from rssmp_codec.stream.samples import DTYPES, to_block
from rssmp_codec.workers import Workers

_SILENCE_SAMPLES = 1 << 20


def _failure(found: Found, cause: object) -> str:
    seconds = found.start / found.header.format.sample_rate
    return f"damaged in segment {found.segment.number} ({seconds:.2f} s): {cause}"


def atoms_of(found: Found) -> Atoms:
    """Their centres are frames of the file."""
    try:
        atoms = atoms_in(found.header, found.segment)
    except DamagedError as error:
        raise DamagedError(_failure(found, error)) from error
    return atoms._replace(centre=found.start + atoms.centre)


class _Decoded(NamedTuple):
    """The ends stay floats until the neighbours' have been added to them."""

    head: Floats
    skipped: int
    """The frames between the head and the part of the middle that is wanted."""
    middle: Array
    tail: Floats
    clipped: int


def _decode(found: Found, wanted: range, sample_format: SampleFormat) -> _Decoded | Damage:
    """Frames of the ends that are not wanted are left as zeros."""
    header, segment, _ = found
    first, stop = wanted.start - found.start, wanted.stop - found.start
    try:
        planes = samples_of(header, segment, range(first, stop))
    except DamagedError as error:
        return Damage(_failure(found, error))

    def part(start: int, end: int) -> Floats:
        return planes[:, max(start - first, 0) : max(end - first, 0)]

    def padded(start: int, end: int) -> Floats:
        result, known = np.zeros((len(planes), end - start), np.float32), part(start, end)
        result[:, max(first - start, 0) :][:, : known.shape[1]] = known
        return result

    head = header.format.overlap if segment.number else 0
    tail = segment.frames - (header.format.overlap if header.stream_id else 0)
    middle, clipped = to_block(part(head, tail), sample_format)
    return _Decoded(
        padded(0, head), max(first - head, 0), middle, padded(tail, segment.frames), clipped
    )


def _crossfaded(tail: Floats, head: Floats, version: int) -> Floats:
    """In format 1 the encoder has applied the fades."""
    if version == 1:
        return tail + head
    rising = np.sin(np.pi / 2 * (np.arange(head.shape[1]) + 0.5) / head.shape[1]) ** 2
    return np.asarray(tail * (1 - rising) + head * rising, np.float32)


class Span(NamedTuple):
    """The frames that are wanted; a `stop` of None is the end."""

    start: int = 0
    stop: int | None = None

    def cut(self, start: int, stop: int) -> range:
        return range(max(start, self.start), stop if self.stop is None else min(stop, self.stop))


EVERYTHING = Span()


def select(
    events: Iterable[Event], span: Span, salvage: bool, quiet: bool = False
) -> Iterator[Event]:
    """The events up to the span's end. Damage passes only in salvage, or if it spares the span."""
    first_damage: Damage | None = None
    covered = complete = 0  # The frames that have all their segments lag by an overlap.
    for event in events:
        if isinstance(event, Damage):
            first_damage = first_damage or event
            if salvage:
                yield event
            elif not event.confined or span == EVERYTHING:
                raise DamagedError(first_damage.message)
            continue
        if isinstance(event, Ended):
            lost = event.frame > covered and span.cut(complete, event.frame)
            covered = complete = event.frame
        else:
            overlap = event.header.format.overlap if event.header.stream_id else 0
            lost = event.start > complete and span.cut(complete, event.start + overlap)
            covered, complete = event.stop, event.stop - overlap
        if lost and first_damage and not salvage:
            raise DamagedError(first_damage.message)
        yield event
        if span.stop is not None and complete >= span.stop:
            break
    if first_damage and not (salvage or quiet):
        warn(f"{first_damage.message}; the part that was asked for is sound")


class Decoder:
    """Iterates once over the blocks of a span. `losses` and `clipped` are complete after that."""

    def __init__(
        self,
        events: Iterable[Event],
        audio_format: AudioFormat,
        workers: Workers,
        span: Span = EVERYTHING,
        salvage: bool = False,
    ) -> None:
        """`events` have been through `select`, and `audio_format` is that of the blocks."""
        self._events = events
        self._format = audio_format
        self._workers = workers
        self._span = span
        self._salvage = salvage
        self._position = 0
        self._tail: Floats | None = None
        self.losses: list[str] = []
        self.clipped = 0
        self.reached = 0
        """The frame up to which the file has been read."""

    def __iter__(self) -> Iterator[Array]:
        for event, decoded in self._workers.map(self._with_samples, zip(self._events)):
            if isinstance(event, Damage):
                self.losses.append(event.message)
            elif isinstance(event, Ended):
                self.reached = event.frame
                yield from self._advance(event.frame)
            else:
                self.reached = event.stop
                if isinstance(decoded, Damage):
                    if not self._salvage:
                        raise DamagedError(decoded.message)
                    self.losses.append(decoded.message)
                elif decoded:
                    yield from self._join(event, decoded)
        if self._span.stop is not None and self.reached > self._position:
            yield from self._advance(min(self._span.stop, self.reached))

    def _with_samples(self, event: Event) -> tuple[Event, _Decoded | Damage | None]:
        if isinstance(event, Found) and (wanted := self._span.cut(event.start, event.stop)):
            return event, _decode(event, wanted, self._format.sample_format)
        return event, None

    def _join(self, found: Found, decoded: _Decoded) -> Iterator[Array]:
        head = decoded.head
        if self._tail is not None and found.start == self._position:
            head, self._tail = _crossfaded(self._tail, head, found.header.version), None
        yield from self._advance(found.start)
        yield from self._emit_floats(head)
        self.clipped += decoded.clipped
        self._position += decoded.skipped
        yield from self._emit(decoded.middle)
        self._position = found.stop - decoded.tail.shape[1]
        self._tail = decoded.tail if decoded.tail.size else None

    def _advance(self, frame: int) -> Iterator[Array]:
        """Up to `frame`: what is left of the last segment, then silence."""
        if self._tail is not None:
            tail, self._tail = self._tail, None
            yield from self._emit_floats(tail)
        rate, channels, sample_format, _ = self._format
        if gap := self._span.cut(self._position, frame):
            self.losses.append(f"lost {gap.start / rate:.2f} s to {gap.stop / rate:.2f} s")
            step = _SILENCE_SAMPLES // channels
            for first in gap[::step]:
                yield np.zeros((min(step, gap.stop - first), channels), DTYPES[sample_format])
        self._position = max(frame, self._position)

    def _emit_floats(self, planes: Floats) -> Iterator[Array]:
        block, clipped = to_block(planes, self._format.sample_format)
        self.clipped += clipped
        return self._emit(block)

    def _emit(self, block: Array) -> Iterator[Array]:
        first = self._position
        self._position += len(block)
        if wanted := self._span.cut(first, self._position):
            yield block[wanted.start - first : wanted.stop - first]
