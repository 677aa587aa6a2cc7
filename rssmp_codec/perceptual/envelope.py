"""The envelope: log power in each frame and band, as a DCT across bands and a wavelet along time.

The way back from levels is all in integers, because the envelope guides the atoms' model.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rssmp_codec.arrays import Doubles, Floats, Ints, Longs
from rssmp_codec.bitstream.envelope import DEPTH, Precision
from rssmp_codec.jit import kernel

OCTAVE = 256
"""Log powers are counted in 256ths of a doubling."""
LOWEST, HIGHEST = -64 * OCTAVE, 16 * OCTAVE
_SHIFT = 12
_LIMIT = 1 << 24
_LIFTS = (-6497, -217, 3616, 1817)
"""The lifting steps of the CDF 9/7 wavelet, in 4096ths."""


@cache
def _cosines(bands: int) -> Longs:
    """The orthonormal DCT-II in 4096ths, a row for each coefficient."""
    rows = np.cos(np.pi / bands * np.outer(np.arange(bands), np.arange(bands) + 0.5))
    rows[0] /= np.sqrt(2)
    return np.asarray(np.floor(rows * np.sqrt(2 / bands) * 2**_SHIFT + 0.5), np.int64)


@kernel
def _lift(even: Longs, odd: Longs, stage: int, direction: int) -> None:
    """Change the odd frames by their even neighbours, or the reverse. The ends are mirrored."""
    target, source = (even, odd) if stage % 2 else (odd, even)
    factor = _LIFTS[stage]
    for frame in range(len(target)):
        beside = max(frame - 1, 0) if stage % 2 else min(frame + 1, len(source) - 1)
        row, one, other = target[frame], source[frame], source[beside]
        for k in range(len(row)):
            row[k] += direction * ((one[k] + other[k]) * factor + (1 << _SHIFT - 1) >> _SHIFT)


def steps(precision: Precision, channel: int, bands: int) -> Longs:
    """The step for each wavelet band and DCT coefficient: 16 exponents to the doubling."""
    exponents = 2 * np.array(precision.steps)[:, None] + 2 * channel * (precision.side - 16)
    exponents = np.maximum(exponents + (precision.tilt - 16) * np.arange(bands) // 16, 0)
    return np.asarray(16 + exponents % 16 << exponents // 16 + 1)


def transform(log_power: Floats, step_sizes: Longs) -> list[Doubles]:
    """The wavelet bands, slowest first, in steps, each with a row for each DCT coefficient."""
    padded = np.pad(log_power, ((0, -len(log_power) % (1 << DEPTH)), (0, 0)), mode="edge")
    slow = (padded @ (_cosines(padded.shape[1]).T / 2**_SHIFT)).astype(np.int64)
    parts: list[Longs] = []
    for _ in range(DEPTH):
        slow, fast = slow[::2].copy(), slow[1::2].copy()
        for stage in range(len(_LIFTS)):
            _lift(slow, fast, stage, 1)
        parts.insert(0, fast)
    return [(part / step).T for part, step in zip([slow, *parts], step_sizes, strict=True)]


def rebuild(levels: Sequence[Ints], step_sizes: Longs, frames: int) -> Longs:
    slow, *parts = (
        np.clip(np.multiply(part.T, step, order="C"), -_LIMIT, _LIMIT)
        for part, step in zip(levels, step_sizes, strict=True)
    )
    for fast in parts:
        for stage in reversed(range(len(_LIFTS))):
            _lift(slow, fast, stage, -1)
        slow = np.stack([slow, fast], 1).reshape(2 * len(slow), -1).clip(-_LIMIT, _LIMIT)
    # Doubles hold these sums exactly, and multiply much faster than integers.
    sums = slow[:frames].astype(np.float64) @ _cosines(slow.shape[1]).astype(np.float64)
    return np.asarray(sums.astype(np.int64) >> _SHIFT)


def log_powers(levels: Sequence[Sequence[Ints]], precision: Precision, frames: int) -> Ints:
    """Each channel's envelope. A pair's levels are those of its mean and half its difference."""
    parts = [
        rebuild(channel, steps(precision, index, len(channel[0])), frames)
        for index, channel in enumerate(levels)
    ]
    if len(parts) == 2:
        parts = [parts[0] + parts[1], parts[0] - parts[1]]
    return np.clip(parts, LOWEST, HIGHEST).astype(np.int32)
