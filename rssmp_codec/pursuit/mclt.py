"""Complex spectrograms of the residual, kept current atom by atom without any transform.

An entry is a coefficient of the modulated complex lapped transform (MCLT): its real part is the
projection on an MDCT atom, and its magnitude changes only slowly as the atom moves in time.

Each channel and scale has a *lane* of `phases` *planes*. A plane holds a row of bins for each
block, and each plane lies `1 / phases` of a block later than the one before. Three tiers of
ceilings, over runs of 16, 256 and 4096 entries, let a search skip what is weak. Changes here only
raise ceilings; the search lowers those that it finds too high.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rssmp_codec.arrays import Array, Complexes, Floats, Longs
from rssmp_codec.jit import kernel
from rssmp_codec.pursuit.residual import Atom, Residual

# The columns of `Spectrograms.lanes`.
SIZE, ORIGIN, ROWS, BASE, PLANE = range(5)

LEAK = 0.003
"""An atom's effect on an entry is left out where it is below this share of the atom's weight."""

Ceilings = tuple[Floats, Floats, Floats]

_CARRIER = (np.exp(-0.25j * np.pi * (2 * np.arange(4) + 1)) / 2j).astype(np.complex64)


class Spectrograms:
    """Ceilings are on the real part squared plus `quadrature` times the imaginary part squared."""

    def __init__(self, residual: Residual, phases: int, quadrature: float) -> None:
        self._residual, self._phases, self._quadrature = residual, phases, quadrature
        sizes, rows = residual.scales // 2, residual.blocks + 2
        self.lanes = np.zeros((len(residual.padded), len(sizes), 5), np.int64)
        self.lanes[..., SIZE], self.lanes[..., ROWS] = sizes, rows
        self.lanes[..., PLANE] = -(-sizes * rows // 4096) * 4096
        lengths = phases * self.lanes[..., PLANE]
        self.lanes[..., BASE] = np.cumsum(lengths).reshape(lengths.shape) - lengths
        self.entries = np.zeros(lengths.sum(), np.complex64)
        fine, middle, coarse = (np.zeros(len(self.entries) >> n, np.float32) for n in (4, 8, 12))
        self.ceilings: Ceilings = fine, middle, coarse

    def rebuild(self, shifts: Longs) -> float:
        """Transform afresh, with row 1 of plane 0 at block 0. Returns the highest ceiling."""
        residual = self._residual
        self.lanes[..., ORIGIN] = residual.origins + shifts - residual.scales // 2
        for array in (self.entries, *self.ceilings):
            array.fill(0)
        for samples, lanes in zip(residual.single, self.lanes, strict=True):
            for size, origin, rows, base, plane in lanes.tolist():
                turn = np.exp(-0.5j * np.pi / size * np.arange(size + 1)) * np.sqrt(2 / size)
                for phase in range(self._phases):
                    spans = sliding_window_view(samples, 2 * size)
                    sums = fft.rfft(spans[origin + phase * size // self._phases :: size][:rows])
                    sums *= turn.astype(np.complex64)
                    places = base + phase * plane + size * np.arange(rows)
                    _add_rows(sums, places, 0, self._quadrature, self.entries, self.ceilings)
        return float(np.sqrt(self.ceilings[-1].max()))

    def subtract(self, atom: Atom) -> None:
        lanes, circle = self.lanes[atom.channel], self._residual.circle
        _subtract(
            *atom[1:], lanes, circle, self._phases, self._quadrature, self.entries, self.ceilings
        )


@kernel
def _add_rows(
    sums: Complexes,
    places: Longs,
    first_bin: int,
    quadrature: float,
    entries: Complexes,
    ceilings: Ceilings,
) -> None:
    """Add rows of unwindowed Fourier sums. The sine window is the difference of two neighbours."""
    fine, middle, coarse = ceilings
    share, bins = np.float32(quadrature), sums.shape[1] - 1
    for row in range(len(places)):
        n = 0
        while n < bins:
            place = places[row] + first_bin + n
            run, peak = min(16 - (place & 15), bins - n), np.float32(0)
            for step in range(run):
                here, there = np.uint64(n + step), np.uint64(place + step)
                change = sums[row, here] - sums[row, here + np.uint64(1)]
                entry = entries[there] + _CARRIER[there & np.uint64(3)] * change
                entries[there] = entry
                peak = max(peak, entry.real * entry.real + share * entry.imag * entry.imag)
            fine[place >> 4] = max(fine[place >> 4], peak)
            middle[place >> 8] = max(middle[place >> 8], peak)
            coarse[place >> 12] = max(coarse[place >> 12], peak)
            n += run


@kernel
def _subtract(
    scale: int,
    start: int,
    bin_: int,
    weight: float,
    lanes: Longs,
    circle: Array,
    phases: int,
    quadrature: float,
    entries: Complexes,
    ceilings: Ceilings,
) -> None:
    """Take an atom out of the entries near it, in every lane of its channel.

    The atom is two sinusoids, so its Fourier sum over any stretch is a geometric series: a term at
    the stretch's end less one at its start. Each term is a phase, which depends on the time, by a
    pole, which depends on the bin.
    """
    mask, unit = len(circle) - 1, len(circle) // scale
    carrier = (2 * bin_ + 1) * (len(circle) // 8)
    # Detuning the sinusoids by a hair keeps the series finite where one falls exactly on a bin.
    detune = 1e-5 / scale
    for lane in range(len(lanes)):
        size, origin = lanes[lane, SIZE], lanes[lane, ORIGIN]
        hop, bin_unit = size // phases, len(circle) // (2 * size)
        # Leakage falls as the square of the distance, counted in bins of the shorter window.
        ratio, centre = 2 * size / scale, (bin_ + 0.5) * 2 * size / scale
        reach = max(ratio, 1.0) * np.sqrt(np.sqrt(min(ratio, 1 / ratio)) / (np.pi * LEAK))
        first_bin = max(int(centre - reach + 0.5), 0)
        count = min(int(centre + reach + 0.5), size) - first_bin + 1
        gain = weight * np.sqrt(2 / (size * scale)) / 4

        poles = np.empty((4, count))
        for side in range(2):
            signed = gain if side else -gain
            for n in range(count):
                own, other = (bin_ + side) * unit // 2, (first_bin + n) * bin_unit // 2
                below, above = circle[own - other & mask], circle[own + other & mask]
                direct = signed / (below.imag + detune / 2 * below.real)
                image = signed / (above.imag + detune / 2 * above.real)
                poles[side, n], poles[2 + side, n] = direct + image, direct - image

        first_frame = max((start - 2 * size - origin) // hop + 1, 0)
        end_frame = min((start + scale - origin + hop - 1) // hop, phases * lanes[lane, ROWS])
        places = np.empty(max(end_frame - first_frame, 0), np.int64)
        sums = np.empty((len(places), count), np.complex64)
        block, phase = first_frame // phases, first_frame % phases
        for row in range(len(places)):
            places[row] = lanes[lane, BASE] + phase * lanes[lane, PLANE] + block * size
            window = origin + block * size + phase * hop - start
            block, phase = (block + 1, 0) if phase + 1 == phases else (block, phase + 1)
            first, last = max(window, 0), min(window + 2 * size, scale)
            early, late = complex(1, detune * first), complex(1, detune * last)
            low_first = early * circle[bin_ * unit * first + carrier & mask]
            high_first = early * circle[(bin_ + 1) * unit * first + carrier & mask]
            low_last = late * circle[bin_ * unit * last + carrier & mask]
            high_last = late * circle[(bin_ + 1) * unit * last + carrier & mask]
            if last - first == 2 * size:
                # The window lies inside the atom, and each bin turns whole circles over it.
                low, high = low_last - low_first, high_last - high_first
                for n in range(count):
                    sums[row, n] = _term(low, high, poles, n)
            else:
                for n in range(count):
                    pace = (first_bin + n) * bin_unit
                    at_last = _term(low_last, high_last, poles, n)
                    at_first = _term(low_first, high_first, poles, n)
                    at_last *= circle[pace * (window - last) & mask]
                    at_first *= circle[pace * (window - first) & mask]
                    sums[row, n] = at_last - at_first
        _add_rows(sums, places, first_bin, quadrature, entries, ceilings)


@kernel
def _term(low: complex, high: complex, poles: Array, n: int) -> complex:
    return complex(
        low.real * poles[0, n] + high.real * poles[1, n],
        low.imag * poles[2, n] + high.imag * poles[3, n],
    )
