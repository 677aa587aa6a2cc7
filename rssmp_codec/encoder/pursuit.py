"""The layered pursuit: each subdictionary is held for a whole layer of atoms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Doubles, Floats, Ints
from rssmp_codec.decoder.format2.bands import hop_of
from rssmp_codec.dictionary.mdct import SMALLEST_BLOCK
from rssmp_codec.encoder.basis import Basis
from rssmp_codec.encoder.block_costs import SHARPNESS, Grid, add_costs, new_costs
from rssmp_codec.encoder.borrowing import choose_lags
from rssmp_codec.encoder.group import Group, gain_between
from rssmp_codec.encoder.repeats import CHUNK, HALVINGS, find_repeats
from rssmp_codec.encoder.separation import shrink
from rssmp_codec.encoder.tiling import Weighing, best_tiling
from rssmp_codec.native.lanes import LANES
from rssmp_codec.syntax.layers import MOST_SOURCES, origin_of, overhang
from rssmp_codec.workers import Workers

LAST_THRESHOLD = 0.45
"""In steps."""
WORTH_BORROWING = 0.004
"""The share of a layer's cost that the past must save."""
EXCERPT_BLOCKS = 5
NO_LAGS = np.zeros((0, MOST_SOURCES), np.int32)


class Diligence(NamedTuple):
    """How hard a search tries."""

    starts: int
    """At how many places within its own length a block may start."""
    steep_slopes: bool
    """Whether they are measured, and not only estimated."""
    neglect: float
    """The share of the bits, at the top of the spectrum, that choosing blocks may overlook."""
    subdictionaries: int = 1
    lags: int = 0
    """How many each chunk offers to its blocks."""
    layerings: tuple[tuple[int, ...], ...] = ()
    """Sets of layers to try beside a single one, each by its place among the sizes."""
    sweeps: int = 0
    promise: float = 0
    """The share of an excerpt's bits that they must save, to be tried on the whole."""


class Part(NamedTuple):
    """A layer before rounding."""

    subdictionary: int
    basis: Basis
    weights: Floats
    lags: Ints = NO_LAGS
    spared: float = 0
    """The bits that those are thought to save."""


class Decomposition(NamedTuple):
    """A group split among layers. It can be rounded at any step near its own."""

    step: int
    parts: Sequence[Part]
    residual: Floats | None = None
    """What several layers leave. A lone layer is a basis, and leaves nothing."""

    @property
    def peak(self) -> float:
        return float(max(self.parts[0].weights.max(), -self.parts[0].weights.min()))


def decimation(sample: Floats, smallest: int, neglect: float) -> int:
    """The factor that drops the upper octaves which hold `neglect` of these weights' bits."""
    rows = sample.reshape(-1, sample.shape[-1])
    rows = rows[:: 1 + len(rows) // 32]
    bits = np.cumsum(np.log1p(SHARPNESS * np.maximum(np.square(rows) - 0.2, 0)).sum(0))
    factor = 1
    while 16 * factor <= smallest and bits[len(bits) // factor // 2] >= (1 - neglect) * bits[-1]:
        factor *= 2
    return factor


class LayeredPursuit(NamedTuple):
    """The search for one group at one step."""

    group: Group
    step: int
    diligence: Diligence
    weighing: Weighing
    factor: int
    workers: Workers

    def tile(self, signals: Floats, subdictionary: int) -> tuple[Basis, float]:
        group, (starts, steep_slopes, *_) = self.group, self.diligence
        sizes, rate = group.sizes, group.place.sample_rate
        origin = origin_of(group.place, subdictionary, sizes[-1])
        span = group.place.frames + overhang(rate) + SMALLEST_BLOCK - origin
        grain = max(sizes[-1] // starts, sizes[0], hop_of(rate), LANES * self.factor)
        stretch = -(-span // (LANES * grain)) * grain
        grid = Grid(
            origin, stretch, np.array(sizes, np.int32), starts, 1 + 2 * steep_slopes, self.factor
        )
        costs, parts = new_costs(grid), min(self.workers.jobs, len(sizes))

        def measure(part: int) -> None:
            wanted = np.arange(part, len(sizes), parts, dtype=np.int32)
            add_costs(group.memory(), group.scale(self.step), grid, signals, wanted, costs)

        self.workers.share(measure, [(part,) for part in range(parts)])
        room = Basis(*np.empty((2, span // sizes[0] + 3), np.int64))
        first, cost = best_tiling(
            group.memory(), group.scale(self.step), grid, self.weighing, signals, costs, room
        )
        return Basis(room.edges[first:].copy(), room.slopes[first:].copy()), cost

    def single_layer(self) -> Decomposition:
        signals = self.group.signals
        found = [self.tile(signals, n) for n in range(self.diligence.subdictionaries)]
        best = int(np.argmin([cost for _, cost in found]))
        basis, cost = found[best]
        part = Part(best, basis, self.group.analyse(signals, basis, self.step))
        return Decomposition(self.step, [self._borrowing(part, cost)])

    def _borrowing(self, part: Part, cost: float) -> Part:
        group, chunk = self.group, CHUNK << HALVINGS
        if not self.diligence.lags or group.place.frames <= chunk:
            return part
        candidates = np.empty((-(-group.place.frames // chunk), self.diligence.lags), np.int32)
        mixed = (
            group.signals[0]
            if len(group.signals) == 1
            else group.signals[0] + 0.8 * group.signals[1]
        )
        find_repeats(group.memory(), mixed, group.lead, candidates)
        if not candidates.any():
            return part
        lags, scale = (
            np.empty((len(part.basis.edges) - 1, MOST_SOURCES), np.int32),
            group.scale(self.step),
        )
        saved = choose_lags(
            group.memory(), scale, part.basis, group.signals, part.weights, chunk, candidates, lags
        )
        return part._replace(lags=lags, spared=saved) if saved > WORTH_BORROWING * cost else part

    def excerpt(self, single: Decomposition) -> LayeredPursuit | None:
        """The search for the part that has the most atoms, unless that is much of the whole."""
        group, longest = self.group, self.group.sizes[-1]
        grain = max(longest, hop_of(group.place.sample_rate))
        count = group.place.frames // grain
        if count < 2 * EXCERPT_BLOCKS:
            return None
        weights = single.parts[0].weights[0, -single.parts[0].basis.edges[0] :][: count * grain]
        atoms = np.count_nonzero(
            np.abs(weights[::5])[: count * (grain // 5)].reshape(count, -1) > 1, 1
        )
        first = int(np.convolve(atoms, np.ones(EXCERPT_BLOCKS), "valid").argmax())
        part = group.excerpt(first * grain, EXCERPT_BLOCKS * grain)
        return self._replace(group=part, diligence=self.diligence._replace(lags=0))

    def several_layers(self, sizes: Sequence[int], single: Decomposition) -> Decomposition:
        """Separate the signal among uniform layers, fit each one's blocks to its share, go on."""
        group, residual, sweeps = self.group, self.group.signals.copy(), self.diligence.sweeps
        parts = [self._empty(n, group.uniform(size, n)) for n, size in enumerate(sizes)]
        loudest = single.peak * gain_between(single.step, self.step)
        self._sweep(parts, residual, np.geomspace(max(loudest / 4, 1), LAST_THRESHOLD, sweeps))
        for n, part in enumerate(parts):
            group.add(part.weights, part.basis, self.step, residual)
            parts[n] = self._empty(n, self.tile(residual, n)[0])
            self._sweep(parts[n : n + 1], residual, np.array([LAST_THRESHOLD]), stride=1)
        self._sweep(parts, residual, np.geomspace(2, 1, sweeps // 3) * LAST_THRESHOLD)
        return Decomposition(self.step, parts, residual)

    def _empty(self, subdictionary: int, basis: Basis) -> Part:
        return Part(
            subdictionary, basis, np.zeros((len(self.group.signals), basis.length), np.float32)
        )

    def _sweep(
        self, parts: Sequence[Part], residual: Floats, thresholds: Doubles, stride: float = 1.5
    ) -> None:
        group = self.group
        for threshold in thresholds:
            for _, basis, held, *_ in parts:
                found = group.analyse(residual, basis, self.step)
                shrink(group.memory(), basis, group.sizes[-1], threshold, stride, held, found)
                group.add(found, basis, self.step, residual)
