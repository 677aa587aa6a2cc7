"""The one estimate of what weights would cost, from a histogram of their magnitudes.

A weight costs the log of its neighbourhood's mean magnitude over a floor, as a Gaussian's would.
On training audio that is mostly within 3%, and further off at low rates.
"""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Doubles, Floats
from rssmp_codec.native.kernels import entry
from rssmp_codec.native.lanes import float_bits
from rssmp_codec.native.maths import clip, f32

LOG2_STEPS = np.arange(140, -200, -0.5)
"""Steps over float32's whole range, 3 dB apart, from coarse to fine."""
FLOOR, BITS_A_DOUBLING, NEIGHBOURS = 0.323, 1.028, 8
USUAL_PRICE, PRICE_POWER = 0.25, 0.274
"""The floor is for this price of a bit, and grows with this power of it."""
BLOCK_BYTES = 0.97
"""What a block's other fields take, for each channel."""
BYTES_A_SPARED_BIT = 0.27
"""The choice of lags counts their savings cautiously."""
LARGEST_ERROR = 0.246
"""In squared steps."""
SAMPLED = 1 << 13
"""About so many neighbourhoods are looked at."""

_LEVELS = 2.0 ** (np.arange(1 - len(LOG2_STEPS), len(LOG2_STEPS)) / 2)
_BITS = BITS_A_DOUBLING * np.log2(np.maximum(_LEVELS / FLOOR, 1))
_ERRORS = np.minimum(1.63 * _LEVELS**2, LARGEST_ERROR)
_RUNG_OF_ZERO = int(2 * (LOG2_STEPS[0] + 127))


class Survey(NamedTuple):
    """A quick estimate of what a segment would cost, at each rung of a ladder from coarse to fine.

    All of a profile's segments share one ladder, and equal rungs mean even quality, so curves add.
    """

    payload_bytes: Doubles
    """Never falls; starts at 0."""
    squared_error: Doubles
    """Never rises; starts at the segment's energy. Only profiles that take an ErrorBudget."""


@entry
def _count(weights: Floats, stride: int, rung_of_zero: int, counts: Doubles) -> None:
    for first in range(stride // 2 * NEIGHBOURS, len(weights), stride * NEIGHBOURS):
        sums = f32(0)
        for k in range(NEIGHBOURS):
            sums += abs(weights[first + k])
        # From a float's bits. Zeros are left out.
        half_octaves = float_bits(sums * f32(1 / NEIGHBOURS)) + (1 << 21) >> 22
        if half_octaves:
            counts[clip(rung_of_zero - half_octaves, 0, len(counts) - 1)] += stride * NEIGHBOURS


def histogram(weights: Floats, exponent: int = 0) -> Doubles:
    """About how many weights, times 2 ** exponent, lie at each of LOG2_STEPS."""
    stride, counts = 1 + weights.size // (2 * NEIGHBOURS * SAMPLED) * 2, np.zeros(len(LOG2_STEPS))
    _count(weights.reshape(-1), stride, _RUNG_OF_ZERO - 2 * exponent, counts)
    return counts


def curves(counts: Doubles) -> Survey:
    """Bytes and squared error at each of LOG2_STEPS, for weights with this histogram."""
    used = np.flatnonzero(counts)
    first, last = used.min(initial=len(counts) - 1), used.max(initial=0) + 1
    inner = counts[min(first, last - 1) : last]
    bits, errors = (
        np.convolve(table[len(counts) - last :][: len(counts) + len(inner) - 1], inner, "valid")
        for table in (_BITS, _ERRORS)
    )
    return Survey(bits / 8, errors * 4.0**LOG2_STEPS)


def log2_step_for(
    size: float, survey: Survey, rows: int = 0, spared: float = 0, price: float = USUAL_PRICE
) -> float:
    """Where so many bytes hold the weights and their rows' fields, less the bits spared by lags."""
    left = max(size - BLOCK_BYTES * rows, size / 2) + BYTES_A_SPARED_BIT * spared
    usual = np.interp(np.log(left + 1), np.log(survey.payload_bytes + 1), LOG2_STEPS)
    return float(usual - PRICE_POWER * np.log2(price / USUAL_PRICE))
