"""What the payloads of the two layered profiles have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from rssmp_codec.bitstream.range_coder import Coder

LOWEST_EXPONENT, EXPONENTS = -150, 280
STEPS, STEPS_PER_OCTAVE, COARSEST_OCTAVE = 8192, 128, 24


class Preamble(NamedTuple):
    exponent: int
    """The payload describes the samples divided by 2 ** exponent."""
    sounding: tuple[bool, ...]
    """For each channel. The others are digital silence."""

    def groups(self, groups: Sequence[Sequence[int]]) -> list[list[int]]:
        """The stream's groups without their silent channels."""
        kept = ([channel for channel in group if self.sounding[channel]] for group in groups)
        return [group for group in kept if group]


def code_preamble(coder: Coder, given: Preamble | None, channels: int) -> Preamble:
    exponent, sounding = given or (0, (False,) * channels)
    exponent = coder.uniform(exponent - LOWEST_EXPONENT, EXPONENTS) + LOWEST_EXPONENT
    return Preamble(exponent, tuple(coder.flag(flag) for flag in sounding))


def log2_step(index: int) -> float:
    """Steps get finer as the index, which is under STEPS, grows."""
    return COARSEST_OCTAVE - index / STEPS_PER_OCTAVE


def step_size(index: int) -> float:
    return float(2 ** log2_step(index))


def octave_of(sample_rate: int) -> int:
    """Doublings from the rates of 32 to 64 kHz. Sizes follow it, so that durations stay."""
    return (sample_rate // 1000).bit_length() - 6
