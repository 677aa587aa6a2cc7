"""Single MDCT atoms under the sine window, at any place in time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles, Longs
from rssmp_codec.dictionary.subdictionaries import Subdictionaries, window_starts
from rssmp_codec.jit import kernel

_RUN = 32


class AtomList(NamedTuple):
    """Atoms as columns, in the order of selection: row n is from subdictionary n."""

    channel: Longs
    scale: Longs
    block: Longs
    bin: Longs
    nudge: Longs
    """LoMP's own shift for the atom, in frames; 0 in the other pursuits."""
    weight: Doubles
    """In quantiser steps, where there is a quantiser."""

    def starts(self, sequence: Subdictionaries) -> Longs:
        """The frame at which each window begins."""
        shifts = sequence.shifts(np.arange(len(self.scale)), self.scale)
        return window_starts(self.scale, shifts + self.nudge, self.block)


@cache
def unit_circle(largest_scale: int) -> Array:
    """Roots of unity. Every phase of every atom up to this scale is one of them."""
    return np.asarray(np.exp(0.5j * np.pi / largest_scale * np.arange(4 * largest_scale)))


def synthesise(atoms: AtomList, sequence: Subdictionaries, channels: int) -> Doubles:
    """The weighted atoms' sum, of shape (channels, frames)."""
    signal = np.zeros((channels, sequence.frames))
    circle = unit_circle(max(sequence.scales))
    starts = atoms.starts(sequence)
    _add_atoms(atoms.channel, atoms.scale, starts, atoms.bin, atoms.weight, circle, signal)
    return signal


@kernel
def waveform(scale: int, bin_: int, circle: Array) -> Doubles:
    """An atom of unit norm.

    The window times the carrier is the difference of two sinusoids. Each is turned on from the
    start of a short run by the angle-sum rule, which vectorises and gathers no error.
    """
    mask, unit = len(circle) - 1, len(circle) // (2 * scale)
    carrier = (2 * bin_ + 1) * (len(circle) // 8)
    low, high, gain = bin_ * unit, (bin_ + 1) * unit, np.sqrt(1 / scale)
    turns = np.empty((4, _RUN))
    for n in range(_RUN):
        lower, upper = circle[2 * n * low & mask], circle[2 * n * high & mask]
        turns[0, n], turns[1, n] = lower.real, lower.imag
        turns[2, n], turns[3, n] = upper.real, upper.imag
    atom = np.empty(scale)
    for first in range(0, scale, _RUN):
        lower = gain * circle[(2 * first + 1) * low + carrier & mask]
        upper = gain * circle[(2 * first + 1) * high + carrier & mask]
        for n in range(_RUN):
            atom[np.uint64(first + n)] = (
                upper.imag * turns[2, n]
                + upper.real * turns[3, n]
                - lower.imag * turns[0, n]
                - lower.real * turns[1, n]
            )
    return atom


@kernel
def _add_atoms(
    channels: Longs,
    scales: Longs,
    starts: Longs,
    bins: Longs,
    weights: Doubles,
    circle: Array,
    signal: Doubles,
) -> None:
    for row in range(len(starts)):
        start, weight = starts[row], weights[row]
        first, last = max(start, 0), min(start + scales[row], signal.shape[1])
        if first < last:
            source = waveform(scales[row], bins[row], circle)[first - start :]
            target = signal[channels[row]][first:]
            for n in range(last - first):
                target[n] += weight * source[n]


@kernel
def strongest(signal: Doubles, candidates: Longs, circle: Array) -> tuple[int, float]:
    """The row (channel, scale, start, bin) with the largest projection, and that projection."""
    best_row, best = 0, 0.0
    for row in range(len(candidates)):
        atom = waveform(candidates[row, 1], candidates[row, 3], circle)
        span, projection = signal[candidates[row, 0]][candidates[row, 2] :], 0.0
        for n in range(len(atom)):
            projection += atom[n] * span[n]
        if abs(projection) > abs(best):
            best_row, best = row, projection
    return best_row, best
