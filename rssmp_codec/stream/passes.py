"""One pass over a source: each segment given to a profile, on the workers."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from rssmp_codec.arrays import Floats
from rssmp_codec.container.header import Header, Profile
from rssmp_codec.container.segments import Segment
from rssmp_codec.container.stream_reader import Event
from rssmp_codec.encoder.estimates import Survey
from rssmp_codec.encoder.goals import ErrorBudget, Goal, Search
from rssmp_codec.errors import DamagedError, FileError
from rssmp_codec.stream.places import place_of
from rssmp_codec.stream.progress import Progress
from rssmp_codec.stream.samples import Difference, energy_of, to_planes
from rssmp_codec.stream.source import BlockReader, Cut, Source, cuts
from rssmp_codec.workers import ONE_THREAD, Workers

_WORTH_SHARING = 1 << 17
"""The samples that a lone segment must have, to repay the start of more threads."""


class Outline(NamedTuple):
    """What a first look tells of a segment."""

    start: int
    frames: int
    silent: bool
    energy: float
    """0 unless it was asked for."""
    survey: Survey | None
    """None for silence, and for an only segment, which has nothing to be weighed against."""


def _is_silent(planes: Floats) -> bool:
    return not (planes[:, ::1024].any() or planes.any())


def _coder(profile: Profile, job: str) -> Any:
    """Loaded only when it is needed. The paper's coder shares the snr profile's survey."""
    homes = {"listen": "encoder.listen", "snr": "encoder.snr", "paper": "paper.encoder"}
    home = homes["snr" if (profile, job) == ("paper", "survey") else profile]
    return getattr(importlib.import_module(f"rssmp_codec.{home}"), job)


def _outline(cut: Cut, header: Header, search: Search, with_energy: bool) -> Outline:
    planes, place = to_planes(cut.block), place_of(header, cut.number, cut.start, len(cut.block))
    silent, alone = _is_silent(planes), cut.last and not cut.number
    energy = energy_of(planes) if with_energy else 0.0
    survey = None if silent or alone else _coder(header.profile, "survey")(planes, place, search)
    return Outline(cut.start, place.frames, silent, energy, survey)


def _code(cut: Cut, header: Header, search: Search, goal: Goal) -> Segment:
    planes, place = to_planes(cut.block), place_of(header, cut.number, cut.start, len(cut.block))
    payload, atoms = b"", 0
    needless = isinstance(goal, ErrorBudget) and goal.most >= energy_of(planes) * (1 - 1e-9)
    if not (needless or _is_silent(planes)):
        payload, atoms = _coder(header.profile, "encode")(planes, place, search, goal)
    return Segment(cut.number, cut.start, place.frames, int(atoms), payload)


class Passes:
    """The passes that rate control is made of. Their results do not depend on the workers."""

    def __init__(
        self, source: Source, header: Header, search: Search, workers: Workers, progress: Progress
    ) -> None:
        self.header = header
        self._source = source
        self._progress = progress
        rest = cuts(source)
        first = next(rest)
        self.several = not first.last
        self._workers = workers if self.several else ONE_THREAD
        shared = not self.several and first.block.size >= _WORTH_SHARING
        self._search = search._replace(workers=workers) if shared else search
        self._only = None if self.several else first
        self._begun: Iterator[Cut] | None = chain([first], rest)
        self._frames: int | None = None

    def outlines(self, with_energy: bool) -> list[Outline]:
        tasks = ((cut, self.header, self._search, with_energy) for cut in self._cuts())
        return list(self._reported("analysing", self._workers.map(_outline, tasks)))

    def code(self, goal_of: Callable[[int], Goal | None]) -> Iterator[Segment]:
        """The segments whose numbers have a goal."""
        wanted = ((cut, goal_of(cut.number)) for cut in self._cuts())
        tasks = ((cut, self.header, self._search, goal) for cut, goal in wanted if goal)
        return self._reported("encoding", self._workers.map(_code, tasks))

    def measure(self, events: Iterable[Event]) -> Difference:
        """Decode as a listener would, and compare with the source."""
        from rssmp_codec.stream.decoder import Decoder

        original = BlockReader(self._source.blocks(), self.header.format.channels)
        difference = Difference()
        done = 0
        for block in Decoder(events, self.header.format, self._workers):
            self._progress("checking", done, self._frames)
            if original.available(len(block)) < len(block):
                raise DamagedError("it decodes to more frames than the source has")
            difference.add(original.read(len(block)), block)
            done += len(block)
        if original.available(1):
            raise DamagedError("it decodes to fewer frames than the source has")
        return difference

    def _reported[R: (Outline, Segment)](self, stage: str, results: Iterable[R]) -> Iterator[R]:
        """Progress is told in the caller's thread, never in a worker's."""
        self._progress(stage, 0, self._frames or self._source.frames)
        for result in results:
            self._progress(stage, result.start + result.frames, self._frames or self._source.frames)
            yield result

    def _cuts(self) -> Iterator[Cut]:
        begun, self._begun = self._begun, None
        for cut in [self._only] if self._only else begun or cuts(self._source):
            stop = cut.start + len(cut.block)
            if self._frames is not None and (
                stop > self._frames or cut.last != (stop == self._frames)
            ):
                raise FileError("the file changed while it was being read")
            self._frames = stop if cut.last else self._frames
            yield cut
