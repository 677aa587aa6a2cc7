"""What is known around a row of levels before it is coded, and the features made of it.

A *context* has a row of integers for each of the things below, at the resolution of the block at
hand and between margins of zeros. Magnitudes are in 64ths of a level.
"""

import numpy as np

from rssmp_codec.arrays import Ints
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    deinterleave,
    float_bits,
    interleave,
    least,
    load,
    ramp,
    splat,
    store,
    to_floats,
    total,
    where,
)
from rssmp_codec.native.memory import Memory, zeros

ROWS = 13
LAST, HISTORY, LAST_GUIDE, PAST_GUIDE, BENEATH, OWN, PARTNER, GUIDE, GAIN, ALIKE = range(10)
"""The first four are carried from block to block. ALIKE is a mean of the blocks of this size."""
LEVEL, QUANTISER, SPREAD = range(10, ROWS)
"""The row's own result."""
MARGIN = 2 * LANES
ONE = 64
LARGEST_CONTEXT = 1 << 17
MEMORY = 8
"""The history and the past guide are means of about this many blocks."""
PAIRS = 14
"""Of the features that `describe` gives."""
SHORTEST_PERIOD = LANES + 1
"""A shorter one would reach levels that are predicted at the same time."""


@kernel
def new_contexts(memory: Memory, channels: int, longest: int) -> Ints:
    # An odd number of cache lines keeps the rows from evicting each other.
    return zeros(memory, (channels, ROWS, longest + 2 * MARGIN + LANES), np.int32)


@kernel
def resample(row: Ints, size: int, wanted: int) -> None:
    """In place, and without its first margin: each bin twice, or the mean of two, until it fits."""
    while size < wanted:
        for k in range(size - LANES, -1, -LANES):
            low, high = interleave(load(row, k), load(row, k))
            store(row, 2 * k, low)
            store(row, 2 * k + LANES, high)
        size *= 2
    while size > wanted:
        size >>= 1
        for k in range(0, size, LANES):
            even, odd = deinterleave(load(row, 2 * k), load(row, 2 * k + LANES))
            store(row, k, even + odd >> 1)
    for k in range(wanted, wanted + MARGIN, LANES):
        store(row, k, splat(0))


@kernel
def open_context(context: Ints, former: int, size: int) -> None:
    """Bring what is carried over to this block's size."""
    for row in range(ROWS):
        resample(context[row, MARGIN:], former if row < BENEATH else size, size)


@inline
def follow(mean: Ints, own: Ints, size: int, share: int) -> None:
    """Move a running mean by so many 64ths of the way."""
    for k in range(0, size, LANES):
        store(mean, k, load(mean, k) + ((load(own, k) - load(mean, k)) * share >> 6))


@kernel
def close_context(context: Ints, size: int, age: int) -> None:
    """`age` counts the blocks before this one."""
    share = 64 // min(age + 1, MEMORY)
    follow(context[HISTORY, MARGIN:], context[OWN, MARGIN:], size, share)
    for k in range(MARGIN, MARGIN + size, LANES):
        store(context[LAST], k, load(context[OWN], k))
        guide, past = load(context[GUIDE], k), load(context[PAST_GUIDE], k)
        store(context[PAST_GUIDE], k, past + ((guide - past) * share + 32 >> 6))
        store(context[LAST_GUIDE], k, guide)


@inline
def magnitude_of(levels: Lanes) -> Lanes:
    return least(abs(levels), LARGEST_CONTEXT - 1) * ONE


@inline
def compand(values: Lanes) -> Lanes:
    """16 * log2 of up to 2 ** 24, linear in each octave and rounded down: a float's first bits."""
    return (float_bits(to_floats(values)) >> 19) - 127 * 16


@inline
def tap(magnitudes: Lanes) -> Lanes:
    return compand(magnitudes + 64) - 96


@inline
def mean(magnitudes: Lanes) -> Lanes:
    """Like `tap`, but it tells small averages apart."""
    return compand(magnitudes + 4) - 32


@inline
def wide(row: Ints, first: int) -> Lanes:
    """Of the twelve bins from `first` on."""
    sums = load(row, first)
    for n in range(1, 12):
        sums += load(row, first + n)
    return mean(sums >> 3)


@inline
def _put(features: Ints, pair: int, low: Lanes, high: Lanes) -> None:
    store(features, pair * LANES, low | high << 16)


@inline
def _tap_at(row: Ints, at: int) -> Lanes:
    return tap(load(row, at))


@inline
def _mean_at(row: Ints, at: int) -> Lanes:
    return mean(load(row, at))


@inline
def _below(row: Ints, at: int) -> Lanes:
    """Of the 32 bins below, in every lane."""
    return mean(splat(total(load(row, at - 2 * LANES) + load(row, at - LANES)) >> 5))


@inline
def _echo(row: Ints, at: int) -> Lanes:
    at = max(at, 1)
    return tap(load(row, at - 1) + 2 * load(row, at) + load(row, at + 1) >> 1)


@inline
def describe(context: Ints, first: int, period: int, features: Ints) -> None:
    """A vector for each pair of features, of the 16 bins from `first`. None is negative."""
    at, last, history = MARGIN + first, context[LAST], context[HISTORY]
    own, partner, beneath, alike = context[OWN], context[PARTNER], context[BENEATH], context[ALIKE]
    away = period if period else at
    _put(features, 0, _tap_at(last, at - 1), _tap_at(last, at))
    _put(features, 1, _tap_at(last, at + 1), tap(load(last, at - 2) + load(last, at + 2) >> 1))
    _put(features, 2, wide(last, at - 5), _mean_at(history, at - 1))
    _put(features, 3, _mean_at(history, at), _mean_at(history, at + 1))
    _put(features, 4, wide(history, at - 12), wide(history, at))
    _put(features, 5, _mean_at(alike, at), wide(alike, at - 5))
    _put(features, 6, _tap_at(partner, at), tap(load(partner, at - 1) + load(partner, at + 1) >> 1))
    _put(features, 7, wide(partner, at - 5), _tap_at(beneath, at))
    _put(features, 8, wide(beneath, at - 5), load(context[GUIDE], at))
    _put(features, 9, load(context[LAST_GUIDE], at), load(context[PAST_GUIDE], at))
    _put(features, 10, load(context[GAIN], at), compand(ramp() + (first + 1)))
    _put(features, 11, _below(own, at), _below(last, at))
    _put(features, 12, _echo(own, at - away), _echo(own, at - 2 * away))
    _put(features, 13, where(ramp() + first < away, 0, 64), 4 * ramp())
