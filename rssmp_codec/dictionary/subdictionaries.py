"""The paper's sequences of subdictionaries: which MDCT blocks each atom may be chosen from."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rssmp_codec.arrays import Longs
from rssmp_codec.dictionary.mdct import LARGEST_SCALE, SMALLEST_SCALE
from rssmp_codec.dictionary.shifts import random_words, shifts
from rssmp_codec.errors import OptionError

Pursuit = Literal["rss", "coarse", "lomp", "step", "jump"]

ALL_SCALES = tuple(
    SMALLEST_SCALE << n for n in range((LARGEST_SCALE // SMALLEST_SCALE).bit_length())
)
PAPER_SCALES = tuple(1 << power for power in range(7, 15))


def window_starts(scale: Longs | int, shift: Longs | int, block: Longs | int) -> Longs:
    """The frame at which a block's window begins. Block 2 has its left edge at `shift`."""
    return np.asarray(shift - scale // 4 + (block - 2) * (scale // 2))


@dataclass(frozen=True)
class Subdictionaries:
    """One subdictionary for each turn of a pursuit over `frames`: a shifted MDCT of each scale.

    Methods take arrays of turns and scales, which broadcast.
    """

    frames: int
    scales: tuple[int, ...] = PAPER_SCALES
    pursuit: Pursuit = "rss"
    hold: int = 1
    """Shifts change once in this many turns (section 5.3.2)."""
    subsample: int = 1
    """One block in this many is offered at each turn (section 5.3.3)."""
    seed: int = 0
    segment: int = 0

    def __post_init__(self) -> None:
        if not self.scales or list(self.scales) != [s for s in ALL_SCALES if s in self.scales]:
            raise OptionError(
                f"scales are ascending powers of two from {SMALLEST_SCALE} to {LARGEST_SCALE}"
            )
        if self.pursuit not in get_args(Pursuit):
            raise OptionError(f"the pursuit is one of {', '.join(get_args(Pursuit))}")
        if min(self.frames, self.hold, self.subsample) < 1:
            raise OptionError("frames, hold and subsample are at least 1")

    def shifts(self, turn: Longs, scale: Longs) -> Longs:
        """Each below half its scale. Sections 4.1 and 5.1."""
        number = turn // self.hold
        if self.pursuit == "rss":
            return shifts(self.seed, self.segment, number, scale)
        advance = scale // 4 - 1 if self.pursuit == "jump" else int(self.pursuit == "step")
        return np.asarray(number * advance % (scale // 2))

    def blocks(self, scale: Longs) -> Longs:
        """Enough blocks to span the signal at any shift."""
        return -(-self.frames // (scale // 2)) + 3

    def strides(self, scale: Longs) -> Longs:
        """The distance between offered blocks."""
        return np.minimum(self.subsample, self.blocks(scale))

    def first_blocks(self, turn: Longs, scale: Longs) -> Longs:
        """The first offered block, drawn anew at each turn so that no stretch is left out."""
        words = random_words(self.seed, self.segment, turn, scale, 1)
        return (words % self.strides(scale).astype(np.uint64)).astype(np.int64)
