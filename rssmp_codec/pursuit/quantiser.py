"""The mid-tread quantiser, and the neighbourhoods by which atoms are judged.

Weights are in units of the step. An atom among others is cheap to code and a lone one is dear, so
rounding weighs each atom's error against an estimate of its bits.
"""

import numpy as np

from rssmp_codec.arrays import Floats, Ints, Longs
from rssmp_codec.bitstream.levels import LARGEST_LEVEL
from rssmp_codec.jit import kernel

_SAME, _BESIDE = np.float32(0.125), np.float32(0.055)
_OWN_SHARE = np.float32(0.15)


def quantise(weights: Floats, offsets: Longs, gain: float, price: float) -> tuple[Ints, float]:
    """The levels of `weights * gain`, a row for each channel, and an estimate of their bits.

    `price` is the squared error, in steps, that one bit is worth.
    """
    levels, bits = np.empty(weights.shape, np.int32), 0.0
    magnitudes, around = np.empty((2, weights.shape[1]), np.float32)
    for row, result in zip(weights, levels, strict=True):
        _round_plainly(row, np.float32(gain), magnitudes)
        for _ in range(2):
            neighbourhoods(magnitudes, offsets, around)
            cost = _round(row, np.float32(gain), np.float32(price), around, magnitudes, result)
        bits += cost
    return levels, bits


def shrink(
    weights: Floats, former: Floats, offsets: Longs, threshold: float, stride: float
) -> Floats:
    """Keep the atoms whose neighbourhood passes the threshold; a stride over 1 overshoots."""
    kept = np.empty_like(weights)
    for row, before, result in zip(weights, former, kept, strict=True):
        neighbourhoods(row, offsets, result)
        _shrink(row, before, np.float32(threshold), np.float32(stride), result)
    return kept


@kernel
def rough_log2(value: np.float32) -> np.float32:
    """Exact at powers of two and linear between them."""
    return np.float32(np.float32(value).view(np.int32)) * np.float32(2.0**-23) - np.float32(127)


@kernel
def neighbourhoods(values: Floats, offsets: Longs, around: Floats) -> None:
    """The mean magnitude around each atom, itself left out."""
    longest = 0
    for block in range(len(offsets) - 1):
        longest = max(longest, offsets[block + 1] - offsets[block])
    padded, smooth = np.zeros(longest + 8, np.float32), np.empty((2, longest), np.float32)
    for block in range(len(offsets) - 1):
        start, size = offsets[block], offsets[block + 1] - offsets[block]
        source, target, current = values[start:], around[start : start + size], smooth[block % 2]
        for k in range(size):
            padded[k + 4] = abs(source[k])
        padded[size + 4 : size + 8] = 0
        for k in range(size):
            sides = (
                padded[k + 3] + padded[k + 5] + np.float32(0.6) * (padded[k + 2] + padded[k + 6])
            )
            sides += np.float32(0.3) * (padded[k] + padded[k + 1] + padded[k + 7] + padded[k + 8])
            target[k] = _SAME * sides
            current[k] = _BESIDE * (np.float32(0.5) * sides + np.float32(2) * padded[k + 4])
        if block:
            former = around[offsets[block - 1] : start]
            _add_resampled(smooth[1 - block % 2, : len(former)], target)
            _add_resampled(current[:size], former)


@kernel
def _add_resampled(source: Floats, target: Floats) -> None:
    if len(source) == len(target):
        for k in range(len(target)):
            target[k] += source[k]
    elif len(source) < len(target):
        shift = int(rough_log2(np.float32(len(target) // len(source))))
        for k in range(len(target)):
            target[k] += source[np.uint64(k >> shift)]
    else:
        # The source is smooth, so two of its bins stand well enough for all that a bin covers.
        ratio = len(source) // len(target)
        for k in range(len(target)):
            at = k * ratio + ratio // 4
            target[k] += np.float32(0.5) * (
                source[np.uint64(at)] + source[np.uint64(at + ratio // 2)]
            )


@kernel
def _round_plainly(weights: Floats, gain: np.float32, magnitudes: Floats) -> None:
    for i in range(len(weights)):
        magnitudes[i] = np.floor(abs(weights[i]) * gain + np.float32(0.4))


@kernel
def _round(
    weights: Floats,
    gain: np.float32,
    price: np.float32,
    around: Floats,
    magnitudes: Floats,
    levels: Ints,
) -> float:
    half, one, bits = np.float32(0.5), np.float32(1), np.float32(0)
    for i in range(len(weights)):
        size, mean = abs(weights[i]) * gain, around[i] + np.float32(0.004)
        first_bits = rough_log2(one + one / mean) + np.float32(0.7) / (one + mean)
        further_bits = np.float32(5) / (size + np.float32(2.5) * mean + half)
        level = max(np.floor(size + half - half * price * further_bits), one)
        level = (
            min(level, np.float32(LARGEST_LEVEL))
            if size > half + half * price * first_bits
            else one - one
        )
        magnitudes[i] = level
        levels[i] = np.int32(-level if weights[i] < 0 else level)
        # A fit to what the trained model spends, good to about 1%.
        cost = np.float32(1.65) * first_bits + np.float32(1.1) * rough_log2(level + mean)
        cost += np.float32(1.66) * rough_log2(min(level + mean, np.float32(4))) - np.float32(2.95)
        bits += cost if level else np.float32(2.7) * rough_log2(one + around[i])
    return float(bits)


@kernel
def _shrink(
    weights: Floats, former: Floats, threshold: np.float32, stride: np.float32, around: Floats
) -> None:
    one = np.float32(1)
    for i in range(len(weights)):
        local = (one - _OWN_SHARE) * around[i] + _OWN_SHARE * abs(weights[i])
        kept = weights[i] * (
            one - threshold * threshold / max(local * local, threshold * threshold)
        )
        around[i] = former[i] + stride * (kept - former[i]) if local > threshold else one - one
