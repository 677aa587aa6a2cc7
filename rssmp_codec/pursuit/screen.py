"""Finds the best atom of a subdictionary without projecting on all of it.

Three sieves follow each other. Magnitudes in an oversampled spectrogram bound the atoms near them,
whatever the shift. Interpolating the complex entries then estimates the atoms that pass, at their
true shift. The few that come near the best estimate are projected exactly.
"""

import numpy as np

from rssmp_codec.arrays import Array, Complexes, Doubles, Floats, Longs
from rssmp_codec.jit import kernel
from rssmp_codec.pursuit.mclt import BASE, ORIGIN, PLANE, ROWS, SIZE, Spectrograms
from rssmp_codec.pursuit.residual import Atom, Residual

PHASES = 4

BOUND = 0.955
"""An atom is passed over if the magnitudes on both sides of it are below this share of the best."""

SHORTLIST = 0.965
"""An atom is projected if its estimate is above this share of the best estimate."""

TRUSTED = 0.5
"""The spectrograms' errors scale with their peak. Below this share of it, they are not used."""

_MOST_CANDIDATES = 256


class Screen:
    """`steady` suits shifts that seldom change: one plane at those very shifts is kept."""

    def __init__(self, residual: Residual, steady: bool) -> None:
        self._residual = residual
        self._steady = steady
        self._spectrograms = Spectrograms(residual, 1 if steady else PHASES)
        self._shifts = np.zeros_like(residual.scales)
        self._candidates = np.empty((_MOST_CANDIDATES, 4), np.int64)
        self._estimates = np.empty(_MOST_CANDIDATES)
        # Rebuilding pays once the searches that went without it have cost about as much.
        self._patience = self._spectrograms.phases * int(residual.strides.min()) // 2
        self._rebuild()

    def best(self, shifts: Longs, first_blocks: Longs) -> Atom:
        if self._steady and (shifts != self._shifts).any():
            self._shifts = shifts
            self._rebuild()
        elif self._misses > self._patience:
            self._rebuild()
        # Weights fall slowly, so a floor just under the last one spares most of the work.
        lowest = TRUSTED * self._peak
        for floor in (0.98 * self._last, 0.85 * self._last, 0):
            floor = max(floor, lowest)
            count = self._shortlist(shifts, first_blocks, floor)
            if count:
                atom = self._residual.best_of(self._candidates[:count])
                self._last = abs(atom.weight)
                return atom
            if floor == lowest:
                break
        self._misses += 1
        return self._residual.best_by_transform(shifts, first_blocks)

    def subtract(self, atom: Atom) -> None:
        self._spectrograms.subtract(atom)

    def _rebuild(self) -> None:
        self._last = self._peak = self._spectrograms.rebuild(self._shifts)
        self._misses = 0

    def _shortlist(self, shifts: Longs, first_blocks: Longs, floor: float) -> int:
        residual, spectrograms = self._residual, self._spectrograms
        return _shortlist(
            shifts - self._shifts,
            first_blocks,
            residual.strides,
            floor,
            residual.circle,
            spectrograms.lanes,
            spectrograms.phases,
            spectrograms.entries,
            *spectrograms.ceilings,
            self._candidates,
            self._estimates,
        )


@kernel
def _shortlist(
    delays: Longs,
    first_blocks: Longs,
    strides: Longs,
    floor: float,
    circle: Array,
    lanes: Longs,
    phases: int,
    entries: Complexes,
    fine: Floats,
    middle: Floats,
    coarse: Floats,
    candidates: Longs,
    estimates: Doubles,
) -> int:
    """Fill `candidates` and count them; there are none unless an estimate is above `floor`."""
    best, count = floor, 0
    hits = np.empty(4096, np.int64)
    offsets, lags, taps = np.empty(4, np.int64), np.empty(4, np.int64), np.empty(4)
    for channel in range(lanes.shape[0]):
        for n in range(lanes.shape[1]):
            lane = lanes[channel, n]
            size, hop = lane[SIZE], lane[SIZE] // phases
            before, past = delays[n] // hop, delays[n] % hop
            # Cubic interpolation between the two frames before an atom and the two after.
            for tap in range(4):
                frame = phases + before + tap - 1
                offsets[tap] = lane[BASE] + frame % phases * lane[PLANE] + frame // phases * size
                lags[tap] = (past - (tap - 1) * hop) * (len(circle) // (4 * size))
                taps[tap] = 1
                for other in range(4):
                    if other != tap:
                        taps[tap] *= (past / hop + 1 - other) / (tap - other)
            for side in range(1, 3 if past else 2):
                first = offsets[side] >> 12
                for tile in range(first, (offsets[side] + (lane[ROWS] - 2) * size + 4095) >> 12):
                    bar = np.float32((BOUND * best) ** 2)
                    if coarse[tile] <= bar:
                        continue
                    for hit in range(
                        _above(tile, bar, phases, entries, fine, middle, coarse, hits)
                    ):
                        index = hits[hit] - offsets[side]
                        block, bin_ = index // size, index & size - 1
                        if not 0 <= block < lane[ROWS] - 2 or block % strides[n] != first_blocks[n]:
                            continue
                        if side == 2 and _power(entries[offsets[1] + index], phases) > bar:
                            continue
                        estimate = entries[hits[hit]].real if past == 0 else 0.0
                        for tap in range(4 if past else 0):
                            turn = circle[(2 * bin_ + 1) * lags[tap] & len(circle) - 1]
                            estimate += taps[tap] * (entries[offsets[tap] + index] * turn).real
                        estimate = abs(estimate)
                        if estimate <= SHORTLIST * best:
                            continue
                        best = max(best, estimate)
                        slot = count
                        if count == len(estimates):
                            slot = _weakest(estimates)
                            if estimates[slot] >= estimate:
                                continue
                        count, estimates[slot] = max(count, slot + 1), estimate
                        start = lane[ORIGIN] + (block + 1) * size + delays[n]
                        candidates[slot, 0], candidates[slot, 1] = channel, 2 * size
                        candidates[slot, 2], candidates[slot, 3] = start, bin_
    kept = 0
    for slot in range(count if best > floor else 0):
        if estimates[slot] > SHORTLIST * best:
            for column in range(4):
                candidates[kept, column] = candidates[slot, column]
            kept += 1
    return kept


@kernel
def _above(
    tile: int,
    bar: float,
    phases: int,
    entries: Complexes,
    fine: Floats,
    middle: Floats,
    coarse: Floats,
    hits: Longs,
) -> int:
    """List the entries of a coarse tile whose power is over `bar`, and lower its ceilings."""
    count, coarse_peak = 0, np.float32(0)
    for group in range(16 * tile, 16 * tile + 16):
        if middle[group] > bar:
            middle_peak = np.float32(0)
            for run in range(16 * group, 16 * group + 16):
                if fine[run] > bar:
                    fine_peak = np.float32(0)
                    for place in range(16 * run, 16 * run + 16):
                        power = _power(entries[np.uint64(place)], phases)
                        fine_peak = max(fine_peak, power)
                        hits[np.uint64(count)] = place
                        count += power > bar
                    fine[run] = fine_peak
                middle_peak = max(middle_peak, fine[run])
            middle[group] = middle_peak
        coarse_peak = max(coarse_peak, middle[group])
    coarse[tile] = coarse_peak
    return count


@kernel
def _power(entry: complex, phases: int) -> float:
    return entry.real * entry.real + (entry.imag * entry.imag if phases > 1 else np.float32(0))


@kernel
def _weakest(estimates: Doubles) -> int:
    weakest = 0
    for slot in range(len(estimates)):
        if estimates[slot] < estimates[weakest]:
            weakest = slot
    return weakest
