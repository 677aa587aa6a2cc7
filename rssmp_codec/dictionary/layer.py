"""A layer: one shifted basis with a level for every atom, and the sum that layers make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints, Longs
from rssmp_codec.dictionary.mdct import SMALLEST_SCALE, Basis
from rssmp_codec.dictionary.rotation import rotate
from rssmp_codec.dictionary.shifts import shifts

NARROWEST_SLOPE = SMALLEST_SCALE // 2
SUBDICTIONARIES = 16


class Source(NamedTuple):
    """Which basis of which subdictionary a layer comes from. Its blocks may be split further."""

    subdictionary: int
    scale: int

    def origin(self, seed: int, segment: int) -> int:
        """The first block's start: early enough that its slope ends before the signal begins."""
        return -int(shifts(seed, segment, self.subdictionary, self.scale)[0]) - NARROWEST_SLOPE // 2


class Layer(NamedTuple):
    source: Source
    basis: Basis
    levels: Ints
    """A row for each channel of the group."""


class Approximant(NamedTuple):
    """One channel or one pair, in units of the quantiser step."""

    layers: Sequence[Layer]
    angles: Longs
    """A pair's rotation in each band; empty for one channel."""

    @property
    def atoms(self) -> int:
        return sum(int(np.count_nonzero(layer.levels)) for layer in self.layers)

    def synthesise(self, step: float, frames: int) -> Floats:
        signals = np.zeros((2 if len(self.angles) else 1, frames), np.float32)
        for layer in self.layers:
            weights = np.multiply(layer.levels, step, dtype=np.float32)
            add_weights(weights, layer.basis, self.angles, signals)
        return signals


def analyse(signals: Floats, basis: Basis, angles: Longs) -> Floats:
    weights = np.array([basis.analyse(signal) for signal in signals])
    rotate(weights, basis, angles)
    return weights


def add_weights(weights: Floats, basis: Basis, angles: Longs, signals: Floats) -> None:
    """The transpose of `analyse`, added to the signals. It uses up `weights`."""
    rotate(weights, basis, -angles)
    for row, signal in zip(weights, signals, strict=True):
        basis.add_atoms(row, signal)
