"""Matching pursuit over a sequence of MDCT subdictionaries, one atom at a time (section 4)."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from rssmp_codec.arrays import Array, Longs
from rssmp_codec.dictionary.atoms import AtomList
from rssmp_codec.dictionary.subdictionaries import Subdictionaries
from rssmp_codec.errors import OptionError, TargetError
from rssmp_codec.pursuit.residual import Residual
from rssmp_codec.pursuit.screen import PHASE_BLIND, SLIDING, STEADY, Screen

STEADY_HOLD = 32
"""From this hold on, transforming at each change of shifts is cheaper than interpolating."""


class AtomPursuit:
    """Decomposes samples of shape (channels, frames), in which all channels compete for atoms.

    With a `step`, weights are rounded to multiples of it before they are subtracted. Without
    `screened`, every turn projects on the whole subdictionary, as the paper does (and LoMP
    starts from the largest projection, not the largest magnitude).
    """

    def __init__(
        self,
        samples: Array,
        sequence: Subdictionaries,
        step: float | None = None,
        screened: bool = True,
    ) -> None:
        if samples.ndim != 2 or samples.shape[1] != sequence.frames or not samples.size:
            raise OptionError(f"samples must have the shape (channels, {sequence.frames})")
        if not np.isfinite(samples).all():
            raise OptionError("samples must be finite")
        self._sequence = sequence
        self._quantised = step is not None
        # Working in this unit keeps float32 squares in range at any gain.
        self._unit = step or float(np.abs(samples).max()) or 1.0
        self._residual = Residual(np.ascontiguousarray(samples, np.float64) / self._unit, sequence)
        steady = sequence.pursuit == "coarse" or sequence.hold >= STEADY_HOLD
        mesh = PHASE_BLIND if sequence.pursuit == "lomp" else STEADY if steady else SLIDING
        self._screen = Screen(self._residual, mesh) if screened else None
        self._offers = self._offer()
        self._rows: list[tuple[int, int, int, int, int, float]] = []

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def error(self) -> float:
        """The residual's energy."""
        return self._residual.error * self._unit**2

    @property
    def approximant_energy(self) -> float:
        return self._residual.approximant_energy * self._unit**2

    def advance(self) -> float:
        """Choose and subtract one atom. Returns its weight, as `atoms` gives it."""
        residual, screen = self._residual, self._screen
        shifts, first_blocks = next(self._offers)
        atom = (screen.best if screen else residual.best_by_transform)(shifts, first_blocks)
        which, start = self._sequence.scales.index(atom.scale), atom.start
        block = (start - int(residual.origins[which])) // (atom.scale // 2)
        if self._sequence.pursuit == "lomp":
            atom = residual.best_nearby(atom)
        if self._quantised:
            atom = atom._replace(weight=float(round(atom.weight)))
        if atom.weight:
            residual.subtract(atom)
            if screen:
                screen.subtract(atom)
        weight = atom.weight if self._quantised else atom.weight * self._unit
        self._rows.append((atom.channel, atom.scale, block, atom.bin, atom.start - start, weight))
        return weight

    def atoms(self) -> AtomList:
        columns = np.array(self._rows, np.float64).reshape(-1, 6).T
        channel, scale, block, bin_, nudge = np.ascontiguousarray(columns[:5], np.int64)
        return AtomList(channel, scale, block, bin_, nudge, columns[5].copy())

    def _offer(self) -> Iterator[tuple[Longs, Longs]]:
        """Each turn's shifts and first blocks, worked out many turns at once."""
        sequence, scales = self._sequence, self._residual.scales
        for first in count(0, 512):
            turns = np.arange(first, first + 512)[:, None]
            shifts, blocks = sequence.shifts(turns, scales), sequence.first_blocks(turns, scales)
            yield from zip(shifts, blocks, strict=True)


def pursue_to_srr(
    samples: Array,
    sequence: Subdictionaries,
    decibels: float,
    most_atoms: int = 1 << 18,
    screened: bool = True,
) -> AtomList:
    """Unquantised atoms, up to the first that reaches this signal-to-residual ratio (equation 6).

    Silence needs none. Raises TargetError if `most_atoms` do not suffice.
    """
    pursuit = AtomPursuit(samples, sequence, screened=screened)
    while pursuit.approximant_energy < 10 ** (decibels / 10) * pursuit.error:
        if len(pursuit) == most_atoms:
            raise TargetError(f"{most_atoms} atoms do not reach an SRR of {decibels:g} dB")
        pursuit.advance()
    return pursuit.atoms()
