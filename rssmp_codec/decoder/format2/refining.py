"""Refining: a small network sees each atom's neighbours on all sides, and guesses what was lost.

It moves each weight within its step. Where a level is zero, it says how much noise belongs there,
so the fill follows harmonics and leaves the valleys between them.
"""

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.masking import GUIDE_ZERO
from rssmp_codec.decoder.network import dense, four_sums
from rssmp_codec.dictionary.seeded import stirred
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    least,
    load,
    ramp,
    root,
    splat,
    store,
    to_floats,
    where,
)
from rssmp_codec.native.maths import doublings, exp2, f32, rough_log2
from rssmp_codec.native.memory import Memory, empty, mark, release
from rssmp_codec.syntax.contexts import (
    GAIN,
    GUIDE,
    HISTORY,
    LAST,
    LEVEL,
    MARGIN,
    ONE,
    PARTNER,
    QUANTISER,
    SPREAD,
    wide,
)
from rssmp_codec.syntax.model import Refiner
from rssmp_codec.syntax.trace import REFINING, is_wanted, note

FEATURES = 17
REACH = 8
LARGEST_MOVE = 0.75
"""In steps."""


@inline
def _squashed(values: Lanes) -> Lanes:
    return values / (abs(values) + 1)


@inline
def _log_of(row: Ints, at: int) -> Lanes:
    return rough_log2(to_floats(load(row, at)) * (1 / ONE) + 0.5)


@inline
def _both_sides(magnitudes: Floats, at: int, first: int, last: int) -> Lanes:
    sums = splat(f32(0))
    for away in range(first, last + 1):
        sums += load(magnitudes, at - away) + load(magnitudes, at + away)
    return rough_log2(sums * (0.5 / (last - first + 1)) + 0.25)


@inline
def _describe(context: Ints, magnitudes: Floats, k: int, top: int, features: Floats) -> None:
    """All but the last two."""
    at, last = MARGIN + k, context[LAST]
    before = to_floats(load(last, at - 1) + 2 * load(last, at) + load(last, at + 1))
    for n, values in enumerate(
        (
            rough_log2(load(magnitudes, at) + 1),
            _both_sides(magnitudes, at, 1, 1),
            _both_sides(magnitudes, at, 2, 3),
            _both_sides(magnitudes, at, 4, REACH),
            rough_log2(before * (0.25 / ONE) + 0.25),
            rough_log2(to_floats(load(context[HISTORY], at)) * (1 / ONE) + 0.125),
            to_floats(wide(context[HISTORY], at - 5)) * (1 / 16) - 4,
            _log_of(context[PARTNER], at),
            to_floats(load(context[GUIDE], at) - GUIDE_ZERO) * (1 / 24),
            to_floats(load(context[QUANTISER], at)),
            to_floats(load(context[GAIN], at)) * (1 / 64),
            where(load(context[LEVEL], at) == 0, f32(0), f32(1)),
            where(ramp() + k < top, f32(0), f32(1)),
            rough_log2(to_floats(ramp() + (k + 1))) * 0.25 - 2,
            to_floats(least(load(context[SPREAD], at), 80)) * (1 / 16) - 2,
        )
    ):
        store(features, n * LANES, values)


@kernel
def refine(
    memory: Memory,
    refiner: Refiner,
    context: Ints,
    duration: int,
    channel: int,
    ends: tuple[int, int, int],
    loudness: float,
    key: int,
    weights: Floats,
    noise: Floats,
    trace: Ints,
) -> None:
    """One axis of a block, in steps. `ends` are those of its levels, its weights and its fill."""
    top, reach, filled = ends
    marked, end = mark(memory), max(reach, filled)
    magnitudes = empty(memory, end + 2 * MARGIN, np.float32)
    store(magnitudes, MARGIN - LANES, splat(f32(0)))
    for k in range(0, end + LANES, LANES):
        store(magnitudes, MARGIN + k, abs(load(weights, k)) if k < end else splat(f32(0)))
    features = empty(memory, (FEATURES + 2) * LANES, np.float32)
    units = empty(memory, len(refiner.hidden) * LANES, np.float32)
    store(features, (FEATURES - 2) * LANES, splat((doublings(duration) - 10) / 2))
    store(features, (FEATURES - 1) * LANES, splat(f32(channel)))
    for k in range(0, end, LANES):
        _describe(context, magnitudes, k, top, features)
        dense(refiner.hidden, features, 0.0, units)
        pull, boost, _, _ = four_sums(refiner.output, units, 0)
        values = load(weights, k)
        move = LARGEST_MOVE * _squashed(values * 4) * _squashed(pull)
        store(weights, k, values + move)
        expected = exp2(to_floats(load(context[GUIDE], MARGIN + k) - GUIDE_ZERO) * (1 / 8))
        empty_bins = (load(context[LEVEL], MARGIN + k) == 0) & (ramp() + k < filled)
        amplitudes = where(empty_bins, root(expected / (expected + 1)) * loudness, f32(0))
        signed = where(splat(stirred(key, k) >> 32) >> ramp() & 1 == 0, amplitudes, -amplitudes)
        store(noise, k, signed * (_squashed(boost) + 1))
        if is_wanted(trace, REFINING):
            store(features, FEATURES * LANES, values)
            store(features, (FEATURES + 1) * LANES, signed)
            note(trace, REFINING, channel, k, features)
    release(memory, marked)
