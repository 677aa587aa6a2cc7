"""The orthonormal DCT-IV, by a complex FFT of half the length.

scipy has one, no faster, but importing it would add a tenth of a second to every run.
"""

from functools import cache

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.jit import kernel


@cache
def _twiddles(size: int) -> tuple[Floats, Floats]:
    angles = np.pi * (8 * np.arange(size // 2) + 1) / (8 * size)
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def dct4(rows: Floats) -> Floats:
    """Transform each row, in place. It is its own inverse."""
    turned = np.empty_like(rows)
    _pair_ends(rows, *_twiddles(rows.shape[1]), turned)
    np.fft.fft(turned.view(np.complex64), norm="ortho", out=turned.view(np.complex64))
    _part_ends(turned, *_twiddles(rows.shape[1]), rows)
    return rows


@kernel
def _pair_ends(rows: Floats, cos: Floats, sin: Floats, turned: Floats) -> None:
    last = rows.shape[1] - 1
    for row in range(len(rows)):
        for n in range(len(cos)):
            real, imaginary = rows[row, 2 * n], rows[row, np.uint64(last - 2 * n)]
            turned[row, 2 * n] = real * cos[n] + imaginary * sin[n]
            turned[row, 2 * n + 1] = imaginary * cos[n] - real * sin[n]


@kernel
def _part_ends(turned: Floats, cos: Floats, sin: Floats, rows: Floats) -> None:
    last = len(cos) - 1
    for row in range(len(rows)):
        for k in range(len(cos)):
            mirror, twice = np.uint64(last - k), np.uint64(2 * (last - k))
            rows[row, 2 * k] = turned[row, 2 * k] * cos[k] + turned[row, 2 * k + 1] * sin[k]
            odd = turned[row, twice] * sin[mirror] - turned[row, twice + np.uint64(1)] * cos[mirror]
            rows[row, 2 * k + 1] = odd
