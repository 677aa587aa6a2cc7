"""What the layered encoders share: running the pursuits and finding the step that meets a goal."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.dictionary.mdct import LARGEST_BLOCK, SMALLEST_BLOCK
from rssmp_codec.encoder import estimates
from rssmp_codec.encoder.appraisal import Rule
from rssmp_codec.encoder.approximant import Approximant, rounded
from rssmp_codec.encoder.estimates import Survey
from rssmp_codec.encoder.goals import ByteBudget, CodedSegment, Search
from rssmp_codec.encoder.group import Group, gain_between
from rssmp_codec.encoder.intervals import byte_count, listed, payload_of
from rssmp_codec.encoder.pursuit import Decomposition, Diligence, LayeredPursuit, decimation
from rssmp_codec.encoder.step_search import solve
from rssmp_codec.encoder.tiling import Weighing
from rssmp_codec.encoder.writing import write_opening
from rssmp_codec.syntax.head import STEPS, STEPS_PER_OCTAVE, UNIT_STEP
from rssmp_codec.syntax.model import Model
from rssmp_codec.syntax.place import NO_CHANNEL, Place, octave_of
from rssmp_codec.workers import ONE_THREAD, Workers

FINEST_OCTAVES = 21
"""How far below the largest weight the step may go: float32 holds no more."""
BYTES_SLOPE = 0.9
"""About by how many octaves a size grows when the step is halved."""


class Method(NamedTuple):
    model: Model
    diligence: Diligence
    weighing: Weighing
    rule: Rule
    faintest: float = 1e30


class LaidOut(NamedTuple):
    """Its samples, laid out in groups over 2 ** exponent."""

    exponent: int
    sounding: Ints
    groups: Sequence[Group]
    workers: Workers


def block_sizes(search: Search, sample_rate: int) -> list[int]:
    if search.scales:
        return [scale // 2 for scale in search.scales]
    usual = (1 << power + 5 + octave_of(sample_rate) >> 5 for power in range(6, 14))
    return sorted({min(max(size, SMALLEST_BLOCK), LARGEST_BLOCK) for size in usual})


def laid_out(samples: Floats, place: Place, search: Search) -> LaidOut:
    """The peak comes to between 1/2 and 1, so that no gain overflows a power."""
    peaks, sizes = (
        np.maximum(samples.max(1), -samples.min(1)),
        block_sizes(search, place.sample_rate),
    )
    exponent = math.frexp(peaks.max())[1]
    kept = ([samples[c] for c in group if c != NO_CHANNEL and peaks[c]] for group in place.groups)
    groups = [Group(channels, exponent, place, sizes) for channels in kept if channels]
    return LaidOut(exponent, (peaks > 0).astype(np.int32), groups, search.workers)


def step_number(log2_step: float) -> int:
    return min(max(round(UNIT_STEP - log2_step * STEPS_PER_OCTAVE), 0), STEPS - 1)


def surveyed(samples: Sequence[tuple[Floats, int]], exponent: int = 0) -> Survey:
    """Of weights times 2 ** exponent, each with the number of blocks that one stands for."""
    counts = [stride * estimates.histogram(each, exponent) for each, stride in samples]
    return estimates.curves(np.sum(counts, 0))


class Fitter:
    """The pursuits of all of a segment's groups, which share one step."""

    def __init__(self, segment: LaidOut, method: Method) -> None:
        self._groups, self._method, self._workers = segment.groups, method, segment.workers
        first, about = segment.groups[0], (segment.exponent, segment.sounding)
        self._opening = listed(write_opening, first.memory, 256, *about, first.masking.settings)
        self._samples = [group.sample() for group in segment.groups]
        self._decompositions: list[Decomposition] = []
        self._rounded: list[Approximant] = []
        self.finest = STEPS - 1

    def estimates(self) -> Survey:
        return surveyed(self._samples)

    def aim(self, step: int) -> None:
        """Choose the pairs' axes for about this step."""
        for group, sample in zip(self._groups, self._samples, strict=True):
            group.turn(*sample, step)

    def relieved(self, step: int) -> int:
        """The step that leaves turned pairs with the error that this one gives lone channels."""
        pairs = zip(self._groups, self._samples, strict=True)
        octaves = min(group.relief(sample, step) for group, (sample, _) in pairs)
        return max(step - round(octaves * STEPS_PER_OCTAVE), 0)

    def decompose(self, step: int, refine: Callable[[int], int] = lambda step: step) -> int:
        """Choose the layers for about this step; `refine` corrects it after a first choice."""
        _, diligence, weighing, *_ = self._method
        pursuits, gain = [], np.float32(gain_between(UNIT_STEP, step))
        # Several groups are a task each. A lone one's search shares out its own work.
        workers = self._workers if len(self._groups) == 1 else ONE_THREAD
        for group, (sample, _) in zip(self._groups, self._samples, strict=True):
            factor = decimation(sample * gain, group.sizes[0], diligence.neglect)
            pursuits.append(LayeredPursuit(group, step, diligence, weighing, factor, workers))
        self._decompositions = self._workers.share(LayeredPursuit.single_layer, [*zip(pursuits)])
        room = FINEST_OCTAVES - math.log2(max(*(each.peak for each in self._decompositions), 1e-20))
        self.finest = min(max(step + round(room * STEPS_PER_OCTAVE), 0), STEPS - 1)
        better = min(refine(step), self.finest)
        for n, pursuit in enumerate(pursuits if diligence.layerings else ()):
            single, pursuit = self._decompositions[n], pursuit._replace(step=better)
            trial = pursuit.excerpt(single)
            if not trial or self._layered(trial, trial.single_layer())[1] > diligence.promise:
                layered, saved = self._layered(pursuit, single)
                if saved > 0:
                    self._decompositions[n], self._rounded = layered, []
        return better

    def _layered(
        self, pursuit: LayeredPursuit, single: Decomposition
    ) -> tuple[Decomposition, float]:
        """The best set of several layers, and the share of a single one's bits that it saves."""
        sizes, (bits, plain) = pursuit.group.sizes, self._cost(pursuit, single)
        best, least = single, math.inf
        for places in pursuit.diligence.layerings:
            chosen = sorted({sizes[max(at, -len(sizes))] for at in places}, reverse=True)
            if len(chosen) > 1:
                layered = pursuit.several_layers(chosen, single)
                if (cost := self._cost(pursuit, layered)[1]) < least:
                    best, least = layered, cost
        return best, (plain - least) / bits

    def _round(self, group: Group, decomposition: Decomposition, step: int) -> Approximant:
        return rounded(group, decomposition, step, self._method.rule, self._method.faintest)

    def _cost(self, pursuit: LayeredPursuit, decomposition: Decomposition) -> tuple[float, float]:
        """Bits from the real model, without and with the error at its price."""
        approximant = self._round(pursuit.group, decomposition, pursuit.step)
        bits = 8 * byte_count(approximant.intervals(self._method.model))
        return bits, bits + approximant.error / self._method.rule.price

    def round(self, step: int) -> list[Approximant]:
        if not self._rounded or self._rounded[0].step != step:
            self._rounded = []
            pairs = zip(self._groups, self._decompositions, strict=True)
            self._rounded = self._workers.share(self._round, [(*pair, step) for pair in pairs])
        return self._rounded

    def intervals(self, step: int) -> list[Ints]:
        tasks = [(each, self._method.model) for each in self.round(step)]
        return [self._opening, *chain(*self._workers.share(Approximant.intervals, tasks))]

    def coded(self, step: int) -> CodedSegment:
        return CodedSegment(
            payload_of(self.intervals(step)), sum(each.atoms for each in self.round(step))
        )

    def fit_bytes(self, budget: ByteBudget) -> CodedSegment:
        fixed = round(byte_count([self._opening, *(group.envelope for group in self._groups)]))
        least, most = (max(bound - fixed, 0) for bound in budget.widened[:2])
        middle = max((least + most) / 2, 1)

        def by_estimate(step: int) -> int:
            parts = [each.parts[0] for each in self._decompositions]
            rows = sum(len(part.basis.edges) * len(part.weights) for part in parts)
            survey = surveyed([(part.weights, 1) for part in parts])
            spared = sum(part.spared for part in parts)
            found = estimates.log2_step_for(middle, survey, rows, spared, self._method.rule.price)
            return max(step + step_number(found) - UNIT_STEP, 0)

        guess = step_number(estimates.log2_step_for(middle, self.estimates()))
        self.aim(guess)
        tried: dict[int, CodedSegment] = {}

        def size(step: int) -> float:
            tried[step] = self.coded(step)
            return max(len(tried[step].payload) - fixed, 0)

        return tried[
            solve(size, self.decompose(guess, by_estimate), self.finest, least, most, BYTES_SLOPE)
        ]
