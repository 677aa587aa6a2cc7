"""Finds the best atom of a subdictionary without projecting on all of it.

Three sieves follow each other. Magnitudes in an oversampled spectrogram bound the atoms near them,
whatever the shift. Interpolating the complex entries then estimates the atoms that pass, at their
true shift. The few that come near the best estimate are projected exactly.
"""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Complexes, Doubles, Longs
from rssmp_codec.jit import kernel
from rssmp_codec.pursuit.mclt import BASE, ORIGIN, PLANE, ROWS, SIZE, Ceilings, Spectrograms
from rssmp_codec.pursuit.residual import Atom, Residual


class Mesh(NamedTuple):
    """How finely a screen sieves."""

    phases: int
    """Spectrogram frames in each block. With one, they lie at the subdictionary's own shifts."""
    quadrature: float
    """1 to rank entries by magnitude, 0 by real part."""
    bound: float
    """An atom is passed over if the entries on both sides are below this share of the best."""
    shortlist: float
    """An atom is projected if its estimate is above this share of the best estimate."""


SLIDING = Mesh(4, 1.0, 0.955, 0.965)
"""For shifts that keep changing."""

STEADY = Mesh(1, 0.0, 0.99, 0.99)
"""For shifts that seldom change."""

PHASE_BLIND = Mesh(1, 1.0, 1.0, 1.0)
"""For LoMP, whose own shift can give an atom any phase, so that only magnitudes matter."""

TRUSTED = 0.5
"""The spectrograms' errors scale with their peak. Below this share of it, they are not used."""

_MOST_CANDIDATES = 256


class Screen:
    def __init__(self, residual: Residual, mesh: Mesh) -> None:
        self._residual, self._mesh = residual, mesh
        self._spectrograms = Spectrograms(residual, mesh.phases, mesh.quadrature)
        self._shifts = np.zeros_like(residual.scales)
        self._candidates = np.empty((_MOST_CANDIDATES, 4), np.int64)
        self._estimates = np.empty(_MOST_CANDIDATES)
        # Rebuilding pays once the searches that went without it have cost about as much.
        self._patience = mesh.phases * int(residual.strides.min()) // 2
        self._last = self._peak = 0.0
        self._misses = 0
        self._rebuild()

    def best(self, shifts: Longs, first_blocks: Longs) -> Atom:
        if self._mesh.phases == 1 and (shifts != self._shifts).any():
            self._shifts = shifts
            self._rebuild()
        atom = self._sieve(shifts, first_blocks)
        if atom is None and self._misses >= self._patience:
            self._rebuild()
            atom = self._sieve(shifts, first_blocks)
        self._misses += atom is None
        return atom or self._residual.best_by_transform(shifts, first_blocks)

    def subtract(self, atom: Atom) -> None:
        self._spectrograms.subtract(atom)

    def _rebuild(self) -> None:
        self._last = self._peak = self._spectrograms.rebuild(self._shifts)
        self._misses = 0

    def _sieve(self, shifts: Longs, first_blocks: Longs) -> Atom | None:
        residual, spectrograms = self._residual, self._spectrograms
        lowest = TRUSTED * self._peak
        # Weights fall slowly, so a floor just under the last one spares most of the work.
        for share in (0.98, 0.85, 0):
            floor = max(share * self._last, lowest)
            count, best = _shortlist(
                shifts - self._shifts,
                first_blocks,
                residual.strides,
                floor,
                self._mesh[:],
                residual.circle,
                spectrograms.lanes,
                spectrograms.entries,
                spectrograms.ceilings,
                self._candidates,
                self._estimates,
            )
            if best > floor:
                self._last = best
                close = self._estimates[:count] >= self._mesh.shortlist * best
                return residual.best_of(self._candidates[:count][close])
            if floor == lowest:
                break
        return None


@kernel
def _shortlist(
    delays: Longs,
    first_blocks: Longs,
    strides: Longs,
    best: float,
    mesh: tuple[int, float, float, float],
    circle: Array,
    lanes: Longs,
    entries: Complexes,
    ceilings: Ceilings,
    candidates: Longs,
    estimates: Doubles,
) -> tuple[int, float]:
    """List the atoms that may beat `best`. Returns their count and the best estimate."""
    phases, quadrature, bound, shortlist = mesh
    count, hits = 0, np.empty(4096, np.int64)
    offsets, lags, taps = np.empty(4, np.int64), np.empty(4, np.int64), np.empty(4)
    for row in range(lanes.shape[0] * lanes.shape[1]):
        channel, n = divmod(row, lanes.shape[1])
        lane = lanes[channel, n]
        size, blocks = lane[SIZE], lane[ROWS] - 2
        _plan_interpolation(lane, phases, delays[n], len(circle), offsets, lags, taps)
        for side in range(1, 3 if lags[1] else 2):
            for tile in range(offsets[side] >> 12, offsets[side] + blocks * size + 4095 >> 12):
                bar = (bound * best) ** 2
                if ceilings[2][tile] <= bar:
                    continue
                for hit in range(_above(tile, bar, quadrature, entries, ceilings, hits)):
                    index = hits[hit] - offsets[side]
                    block, bin_ = index // size, index & size - 1
                    if not 0 <= block < blocks or block % strides[n] != first_blocks[n]:
                        continue
                    if side == 2 and _power(entries[offsets[1] + index], quadrature) > bar:
                        continue  # It was met from the other side.
                    if phases == 1:
                        estimate = np.sqrt(_power(entries[hits[hit]], quadrature))
                    else:
                        estimate = 0.0
                        for tap in range(4):
                            turn = circle[(2 * bin_ + 1) * lags[tap] & len(circle) - 1]
                            estimate += taps[tap] * (entries[offsets[tap] + index] * turn).real
                        estimate = abs(estimate)
                    if estimate <= shortlist * best:
                        continue
                    slot = count if count < len(estimates) else _weakest(estimates)
                    if slot == count or estimate > estimates[slot]:
                        best, count = max(best, estimate), max(count, slot + 1)
                        estimates[slot] = estimate
                        start = lane[ORIGIN] + (block + 1) * size + delays[n]
                        candidates[slot, 0], candidates[slot, 1] = channel, 2 * size
                        candidates[slot, 2], candidates[slot, 3] = start, bin_
    return count, best


@kernel
def _plan_interpolation(
    lane: Longs, phases: int, delay: int, turn: int, offsets: Longs, lags: Longs, taps: Doubles
) -> None:
    """For the two frames before block 0 and the two after: place, lag in phase, cubic weight."""
    size, hop = lane[SIZE], lane[SIZE] // phases
    before, past = delay // hop, delay % hop
    for tap in range(4):
        frame = phases + before + tap - 1
        offsets[tap] = lane[BASE] + frame % phases * lane[PLANE] + frame // phases * size
        lags[tap] = (past - (tap - 1) * hop) * (turn // (4 * size))
        taps[tap] = 1
        for other in range(4):
            if other != tap:
                taps[tap] *= (past / hop + 1 - other) / (tap - other)


@kernel
def _above(
    tile: int, bar: float, quadrature: float, entries: Complexes, ceilings: Ceilings, hits: Longs
) -> int:
    """List the entries of a coarse tile whose power is over `bar`, and lower its ceilings."""
    fine, middle, coarse = ceilings
    count, coarse_peak = 0, 0.0
    for group in range(16 * tile, 16 * tile + 16):
        if middle[group] > bar:
            middle_peak = 0.0
            for run in range(16 * group, 16 * group + 16):
                if fine[run] > bar:
                    fine_peak = 0.0
                    for place in range(16 * run, 16 * run + 16):
                        power = _power(entries[np.uint64(place)], quadrature)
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
def _power(entry: complex, quadrature: float) -> float:
    return entry.real * entry.real + quadrature * entry.imag * entry.imag


@kernel
def _weakest(estimates: Doubles) -> int:
    weakest = 0
    for slot in range(len(estimates)):
        if estimates[slot] < estimates[weakest]:
            weakest = slot
    return weakest
