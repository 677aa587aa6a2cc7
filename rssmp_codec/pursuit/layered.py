"""The layered pursuit: each subdictionary is held for a whole layer of atoms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Doubles, Floats, Longs
from rssmp_codec.dictionary.layer import Approximant, Layer, Source, add_weights, analyse
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.dictionary.rotation import rotate
from rssmp_codec.pursuit import quantiser, stereo, tiling
from rssmp_codec.pursuit.tiling import Thoroughness

LAST_THRESHOLD = 0.3
"""In steps."""
ROUNDING_SWEEPS = 3


class Diligence(NamedTuple):
    """How hard a search tries."""

    tiling: Thoroughness
    neglect: float
    """The share of the bits, at the top of the spectrum, that choosing blocks may overlook."""
    subdictionaries: int
    sweeps: int
    tiled_channels: int = 2
    """How many of a pair's axes, stronger first, have a say in the blocks."""


class Part(NamedTuple):
    """A layer before rounding."""

    source: Source
    basis: Basis
    weights: Floats


class Rounded(NamedTuple):
    approximant: Approximant
    bits: float
    """An estimate."""


class Decomposition(NamedTuple):
    """A group split among layers. It can be rounded at any step near the one it was made for."""

    parts: Sequence[Part]
    angles: Longs
    residual: Floats | None
    """What several layers leave. A lone layer is a basis, and leaves nothing."""

    def round(self, step: float, price: float) -> Rounded:
        """Each layer's rounding error returns to the residual, where the other layers see it."""
        residual = None if self.residual is None else self.residual.copy()
        held = [part.weights for part in self.parts]
        for _ in range(1 if residual is None else ROUNDING_SWEEPS):
            layers, bits = [], 0.0
            for index, (source, basis, _) in enumerate(self.parts):
                weights = held[index]
                if residual is not None:
                    weights = weights + analyse(residual, basis, self.angles)
                levels, cost = quantiser.quantise(weights, basis.offsets, 1 / step, price)
                if residual is not None:
                    rounded = np.multiply(levels, step, dtype=np.float32)
                    add_weights(held[index] - rounded, basis, self.angles, residual)
                    held[index] = rounded
                if levels.any():
                    layers.append(Layer(source, basis, levels))
                    bits += cost
        return Rounded(Approximant(layers, self.angles), bits)


class LayeredPursuit:
    """The search for one channel or one pair, with blocks of the given ascending sizes."""

    def __init__(self, signals: Floats, sizes: Sequence[int], seed: int, segment: int) -> None:
        self.signals, self.sizes = signals, sizes
        self._seed, self._segment = seed, segment
        self._frames = signals.shape[1]
        self._plain = Basis.uniform(2 * sizes[len(sizes) * 2 // 3], 0, self._frames)
        self.angles = np.zeros(0, np.int64)
        self.spectra = analyse(signals, self._plain, self.angles)

    def aim(self, step: float) -> None:
        """Choose a pair's angles. Comes once, before any decomposition."""
        if len(self.signals) == 2:
            self.angles = stereo.choose_angles(self.spectra / step, int(self._plain.sizes[0]))
            rotate(self.spectra, self._plain, self.angles)

    def single_layer(self, step: float, diligence: Diligence) -> Decomposition:
        source, basis = self._tile(self.spectra, range(diligence.subdictionaries), step, diligence)
        part = Part(source, basis, analyse(self.signals, basis, self.angles))
        return Decomposition([part], self.angles, None)

    def several_layers(
        self, sizes: Sequence[int], step: float, diligence: Diligence
    ) -> Decomposition:
        """Separate the signal among uniform layers, fit each one's blocks to its share, go on."""
        parts = []
        for subdictionary, size in enumerate(sizes):
            source = Source(subdictionary, 2 * size)
            basis = tiling.uniform_tiling(size, self._origin(source), self._frames)
            parts.append(
                Part(source, basis, np.zeros((len(self.signals), basis.offsets[-1]), np.float32))
            )
        residual = self.signals.copy()
        loudest = max(float(np.abs(self.spectra).max()) / 4, step)
        self._sweep(parts, residual, np.geomspace(loudest, LAST_THRESHOLD * step, diligence.sweeps))
        for index, part in enumerate(parts):
            add_weights(part.weights.copy(), part.basis, self.angles, residual)
            spectra = analyse(residual, self._plain, self.angles)
            source, basis = self._tile(spectra, [index], step, diligence)
            weights = analyse(residual, basis, self.angles)
            weights = quantiser.shrink(weights, weights, basis.offsets, LAST_THRESHOLD * step, 1)
            add_weights(-weights, basis, self.angles, residual)
            parts[index] = Part(source, basis, weights)
        self._sweep(
            parts, residual, np.geomspace(2, 1, diligence.sweeps // 3) * LAST_THRESHOLD * step
        )
        return Decomposition(parts, self.angles, residual)

    def _sweep(self, parts: list[Part], residual: Floats, thresholds: Doubles) -> None:
        for threshold in thresholds:
            for index, (source, basis, held) in enumerate(parts):
                weights = analyse(residual, basis, self.angles) + held
                kept = quantiser.shrink(weights, held, basis.offsets, threshold, 1.5)
                add_weights(held - kept, basis, self.angles, residual)
                parts[index] = Part(source, basis, kept)

    def _origin(self, source: Source) -> int:
        return source.origin(self._seed, self._segment)

    def _tile(
        self,
        spectra: Floats,
        subdictionaries: Sequence[int],
        step: float,
        diligence: Diligence,
    ) -> tuple[Source, Basis]:
        sizes = self.sizes
        view = tiling.decimate(
            spectra[: diligence.tiled_channels] / step,
            self._plain,
            self._frames,
            sizes[0],
            diligence.neglect,
        )
        sources = [Source(subdictionary, 2 * sizes[-1]) for subdictionary in subdictionaries]
        found = [
            tiling.best_tiling(view, self._origin(s), sizes, diligence.tiling) for s in sources
        ]
        best = int(np.argmin([cost for _, cost in found]))
        return sources[best], found[best][0]
