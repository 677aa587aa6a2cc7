"""Stereo: each band of a pair's weights is turned to its own pair of axes."""

from functools import cache

import numpy as np

from rssmp_codec.arrays import Floats, Longs
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.jit import kernel

ANGLES = 64
"""Steps in half a turn. Each band's angle is within a quarter turn of the one below it: half a
turn would only flip both signs, and aliasing cancels badly across a flip."""
NYQUIST = 8192


def _band_starts() -> Longs:
    starts = [0]
    while starts[-1] < NYQUIST:
        starts.append(starts[-1] + max(8, starts[-1] // 10))
    return np.array(starts[:-1])


BAND_STARTS = _band_starts()


@cache
def bands_of_bins(size: int) -> Longs:
    centres = (2 * np.arange(size) + 1) * NYQUIST // (2 * size)
    return np.searchsorted(BAND_STARTS, centres, side="right") - 1


def rotate(weights: Floats, basis: Basis, angles: Longs) -> None:
    """In place. One channel has no angles and is left as it is."""
    if not len(angles):
        return
    radians = angles * (np.pi / ANGLES)
    cos, sin = np.cos(radians).astype(np.float32), np.sin(radians).astype(np.float32)
    for size in np.unique(basis.sizes):
        bands = bands_of_bins(int(size))
        _turn(
            weights[0], weights[1], basis.offsets[:-1][basis.sizes == size], cos[bands], sin[bands]
        )


@kernel
def _turn(first: Floats, second: Floats, offsets: Longs, cos: Floats, sin: Floats) -> None:
    for offset in offsets:
        left, right = first[offset:], second[offset:]
        for k in range(len(cos)):
            a, b = left[k], right[k]
            left[k], right[k] = cos[k] * a + sin[k] * b, cos[k] * b - sin[k] * a
