"""Keeping a narrow pair's width.

Where a pair's difference is weaker than the coding noise, little of it is coded. The payload says
how strong it was at least, and the decoder turns it back up.
"""

import numpy as np

from rssmp_codec.arrays import Complexes, Doubles, Floats, Longs
from rssmp_codec.jit import kernel
from rssmp_codec.perceptual.noise import LIKENESSES
from rssmp_codec.perceptual.spectrogram import Bands

WIDTHS = 32
"""Code c > 0 promises a ratio of powers of 2 ** (-2 - c / 3). Code 0 promises nothing."""
LARGEST_GAIN = 3


def _polarities(likeness: Longs) -> Longs:
    """In a pair that is mostly opposite, the sum is the weak part."""
    return np.where(2 * likeness < LIKENESSES, 1, -1)


def _ratios(left: Complexes, right: Complexes, bands: Bands, likeness: Longs) -> Doubles:
    """The weak part's power over the strong part's, in each band."""
    sums = np.zeros((2, 2 * bands.triangles.shape[1]), np.float32)
    _add_powers(left.view(np.float32), right.view(np.float32), sums[0], sums[1])
    mid, side = (sums[:, ::2] + sums[:, 1::2]).astype(np.float64) @ bands.triangles.T + 1e-30
    return np.asarray((side / mid) ** _polarities(likeness))


def measure(left: Complexes, right: Complexes, bands: Bands, likeness: Longs) -> Longs:
    # One code short, since the bands that come out too wide are left so.
    codes = np.ceil(-3 * (np.log2(_ratios(left, right, bands, likeness)) + 2)) + 1
    return np.where((codes > 1) & (codes < WIDTHS), codes, 0).astype(np.int64)


def widen(left: Complexes, right: Complexes, bands: Bands, likeness: Longs, codes: Longs) -> None:
    promised = (codes > 0) * 2 ** (-2 - codes / 3)
    gains = np.clip(np.sqrt(promised / _ratios(left, right, bands, likeness)), 1, LARGEST_GAIN)
    own = (gains - 1) / 2
    shares = bands.spread(np.array([1 + own, -own * _polarities(likeness)], np.float32)).repeat(
        2, 1
    )
    _mix(left.view(np.float32), right.view(np.float32), shares[0], shares[1])


@kernel
def _add_powers(left: Floats, right: Floats, mid: Floats, side: Floats) -> None:
    for frame in range(len(left)):
        a, b = left[frame], right[frame]
        for k in range(len(mid)):
            mid[k] += (a[k] + b[k]) * (a[k] + b[k])
            side[k] += (a[k] - b[k]) * (a[k] - b[k])


@kernel
def _mix(left: Floats, right: Floats, own: Floats, other: Floats) -> None:
    for frame in range(len(left)):
        a, b = left[frame], right[frame]
        for k in range(len(own)):
            a[k], b[k] = own[k] * a[k] + other[k] * b[k], own[k] * b[k] + other[k] * a[k]
