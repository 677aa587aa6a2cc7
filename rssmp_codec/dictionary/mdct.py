"""Orthonormal MDCT bases whose blocks may differ in size.

Atom k of the block of M samples that starts at sample s is

    w(n) * sqrt(2 / M) * cos(pi / M * (n - s + M + 1/2) * (k + 1/2))

where w rises over a slope centred on the block's start and falls over one centred on its end.
With slopes as wide as the block, this is the usual MDCT with a window, or *scale*, of 2M.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rssmp_codec.arrays import Floats, Longs
from rssmp_codec.dictionary.dct import dct4
from rssmp_codec.dictionary.windows import Window, slope_table
from rssmp_codec.jit import kernel

SMALLEST_SCALE, LARGEST_SCALE = 32, 131072


@dataclass(frozen=True)
class Basis:
    """Blocks that tile a stretch of time. The signal is silent wherever it has no samples.

    Block i spans `edges[i]` to `edges[i + 1]`, and its weights lie at the same place, less
    `edges[0]`, in a flat array. Sizes and slope widths are powers of two, and no slope is wider
    than a block that it touches.
    """

    edges: Longs
    slopes: Longs
    window: Window = "kbd"

    @classmethod
    def uniform(cls, scale: int, shift: int, frames: int, window: Window = "kbd") -> "Basis":
        """The fewest equal blocks with an edge at `shift` that span every signal of `frames`."""
        size = scale // 2
        first = -(size // 2) - (-(size // 2) - shift) % size
        edges = np.arange(first, frames + size // 2 + size, size)
        return cls(edges, np.full(len(edges), size), window)

    @cached_property
    def sizes(self) -> Longs:
        return np.diff(self.edges)

    @cached_property
    def offsets(self) -> Longs:
        """Where each block's weights start, and last where they all end."""
        return np.asarray(self.edges - self.edges[0])

    @cached_property
    def _batches(self) -> list[tuple[int, Longs]]:
        return [(int(size), np.flatnonzero(self.sizes == size)) for size in np.unique(self.sizes)]

    def analyse(self, signal: Floats) -> Floats:
        """The projections of one channel on every atom."""
        weights = np.empty(self.offsets[-1], np.float32)
        for size, blocks in self._batches:
            slopes = self.slopes[blocks], self.slopes[blocks + 1]
            rows = project(signal, self.edges[blocks], size, *slopes, self.window)
            _scatter(rows, self.offsets[blocks], weights)
        return weights

    def add_atoms(self, weights: Floats, signal: Floats) -> None:
        """Add the weighted atoms to one channel. Empty blocks cost next to nothing."""
        for size, blocks in self._batches:
            rows = np.empty((len(blocks), size), np.float32)
            live = blocks[_gather_live(weights, self.offsets[blocks], rows)]
            rows = dct4(rows[: len(live)])
            slopes = self.slopes[live], self.slopes[live + 1]
            _unfold(rows, self.edges[live], *slopes, slope_table(self.window, size), signal)


def project(
    signal: Floats, starts: Longs, size: int, rises: Longs, falls: Longs, window: Window
) -> Floats:
    """A row of weights for each block of `size`, given the widths of its two slopes."""
    rows = np.empty((len(starts), size), np.float32)
    _fold(signal, starts, rises, falls, slope_table(window, size), rows)
    return dct4(rows)


@kernel
def _fold(
    signal: Floats, starts: Longs, rises: Longs, falls: Longs, table: Floats, rows: Floats
) -> None:
    """Alias each block's slopes into it, backwards and negated, as the DCT-IV expects."""
    size = rows.shape[1]
    half = size // 2
    padded = np.empty(2 * size, np.float32)
    for block in range(len(starts)):
        first, row = starts[block] - half, rows[block]
        if first >= 0 and first + 2 * size <= len(signal):
            span = signal[first : first + 2 * size]
        else:
            span = padded
            for n in range(2 * size):
                span[n] = signal[first + n] if 0 <= first + n < len(signal) else 0
        rise, fall = rises[block] // 2, falls[block] // 2
        source, target = span[half + rise :], row[fall:]
        flat = size - rise - fall
        for n in range(flat):
            target[n] = -source[np.uint64(flat - 1 - n)]
        before, after, target = span[half - rise :], span[half:], row[size - rise :]
        low, high = table[2 * rise :], table[3 * rise :]
        for n in range(rise):
            mirror = np.uint64(rise - 1 - n)
            target[n] = low[n] * before[n] - high[mirror] * after[mirror]
        before, after = span[half + size - fall :], span[half + size :]
        low, high = table[2 * fall :], table[3 * fall :]
        for n in range(fall):
            mirror = np.uint64(fall - 1 - n)
            row[n] = -high[n] * before[mirror] - low[mirror] * after[n]


@kernel
def _unfold(
    rows: Floats, starts: Longs, rises: Longs, falls: Longs, table: Floats, signal: Floats
) -> None:
    """The transpose of `_fold`, added to the signal."""
    size = rows.shape[1]
    half = size // 2
    span = np.empty(2 * size, np.float32)
    for block in range(len(starts)):
        row = rows[block]
        rise, fall = rises[block] // 2, falls[block] // 2
        source, target = row[fall:], span[half + rise :]
        flat = size - rise - fall
        for n in range(flat):
            target[n] = -source[np.uint64(flat - 1 - n)]
        before, after, source = span[half - rise :], span[half:], row[size - rise :]
        low, high = table[2 * rise :], table[3 * rise :]
        for n in range(rise):
            before[n] = low[n] * source[n]
        for n in range(rise):
            after[n] = -high[n] * source[np.uint64(rise - 1 - n)]
        before, after = span[half + size - fall :], span[half + size :]
        low, high = table[2 * fall :], table[3 * fall :]
        for n in range(fall):
            mirror = np.uint64(fall - 1 - n)
            before[n] = -high[mirror] * row[mirror]
        for n in range(fall):
            after[n] = -low[np.uint64(fall - 1 - n)] * row[n]
        start = starts[block]
        first, last = max(start - rise, 0), min(start + size + fall, len(signal))
        source, target = span[first - start + half :], signal[first:]
        for n in range(last - first):
            target[n] += source[n]


@kernel
def _scatter(rows: Floats, offsets: Longs, weights: Floats) -> None:
    for block in range(len(offsets)):
        source, target = rows[block], weights[offsets[block] :]
        for k in range(len(source)):
            target[k] = source[k]


@kernel
def _gather_live(weights: Floats, offsets: Longs, rows: Floats) -> Longs:
    """Copy the blocks that hold a weight to the first rows, and say which they are."""
    live, count = np.empty(len(offsets), np.int64), 0
    for block in range(len(offsets)):
        source, target, used = weights[offsets[block] :], rows[count], False
        for k in range(len(target)):
            target[k] = source[k]
            used |= source[k] != 0
        live[count] = block
        count += used
    return live[:count]
