"""The integer network that says, for 16 levels at once, how large each is likely to be.

It cannot wait for the levels just below, so it gives weights for those. A level's expected
magnitude is a base, plus each of four weights times one of `levels.py`'s own means.
"""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints, Shorts
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    dot_pairs,
    from_bits,
    pair_at,
    splat,
    store,
    to_ints,
)
from rssmp_codec.native.maths import clip
from rssmp_codec.native.memory import Memory, empty, view
from rssmp_codec.syntax.contexts import PAIRS, describe
from rssmp_codec.syntax.model import Predictor

BASES, LAST_WEIGHT, SECOND_WEIGHT, QUICK_WEIGHT, SLOW_WEIGHT = 0, 2, 3, 4, 5
"""In 1024ths. There is a base for each turn of the level below."""
SHAPE, SHAPE_SLOPE, LARGEST_PAIR = 6, 7, 4
"""The shape changes with the sum of the two magnitudes below, up to LARGEST_PAIR."""
SHAPES = 8
WEIGHT_BITS, LARGEST_ACTIVATION, OUTPUT_BITS = 8, 2047, 16
LARGEST_DOUBLINGS = 30

Traits = tuple[int, int, int, int]
"""Features that are the same for a whole row."""


class Prediction(NamedTuple):
    biases: Ints
    features: Ints
    units: Ints
    outputs: Ints


@inline
def new_prediction(memory: Memory, net: Predictor, traits: Traits) -> Prediction:
    biases = empty(memory, len(net.biases), np.int32)
    for unit in range(len(biases)):
        weights, bias = net.hidden[unit, 2 * PAIRS :], np.int64(net.biases[unit])
        for n in range(len(traits)):
            bias += weights[n] * traits[n]
        biases[unit] = bias
    return Prediction(
        biases,
        empty(memory, PAIRS * LANES, np.int32),
        empty(memory, len(biases) // 2 * LANES, np.int32),
        empty(memory, (SHAPE + 1) * LANES, np.int32),
    )


@inline
def _weighed(weights: Shorts, inputs: Shorts, pair: int) -> Lanes:
    return dot_pairs(pair_at(weights, 2 * pair), inputs, 2 * pair * LANES)


@inline
def _four_sums(
    rows: Shorts, biases: Ints, first: int, inputs: Shorts, pairs: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    a, b = splat(biases[first]), splat(biases[first + 1])
    c, d = splat(biases[first + 2]), splat(biases[first + 3])
    for pair in range(pairs):
        a += _weighed(rows[first], inputs, pair)
        b += _weighed(rows[first + 1], inputs, pair)
        c += _weighed(rows[first + 2], inputs, pair)
        d += _weighed(rows[first + 3], inputs, pair)
    return a, b, c, d


@inline
def _activated(low: Lanes, high: Lanes) -> Lanes:
    low = clip(low >> WEIGHT_BITS, 0, LARGEST_ACTIVATION)
    return low | clip(high >> WEIGHT_BITS, 0, LARGEST_ACTIVATION) << 16


@inline
def _raised(logs: Lanes) -> Lanes:
    """Two to the power, linear in each octave and rounded down: a float's bits."""
    logs = clip(logs, 0, LARGEST_DOUBLINGS << OUTPUT_BITS) + (127 << OUTPUT_BITS)
    return to_ints(from_bits(logs << 23 - OUTPUT_BITS))


@inline
def _shapes(start: Lanes, slope: Lanes) -> Lanes:
    """In four bits each, for every sum."""
    shapes = splat(0)
    for pair in range(LARGEST_PAIR + 1):
        shape = (start >> 4) + pair * (slope >> 4) >> OUTPUT_BITS - 4
        shapes |= clip(shape, 0, SHAPES - 1) << 4 * pair
    return shapes


@kernel
def predict(net: Predictor, context: Ints, first: int, period: int, prediction: Prediction) -> None:
    biases, features, units, outputs = prediction
    describe(context, first, period, features)
    inputs = view(features, 2 * len(features), np.int16)
    for unit in range(0, len(biases), 4):
        a, b, c, d = _four_sums(net.hidden, biases, unit, inputs, PAIRS)
        store(units, unit // 2 * LANES, _activated(a, b))
        store(units, (unit // 2 + 1) * LANES, _activated(c, d))
    inputs = view(units, 2 * len(units), np.int16)
    first_four = _four_sums(net.output, net.offsets, 0, inputs, len(biases) // 2)
    quick, slow, shape, slope = _four_sums(net.output, net.offsets, 4, inputs, len(biases) // 2)
    for n, logs in enumerate(first_four):
        store(outputs, n * LANES, _raised(logs))
    store(outputs, QUICK_WEIGHT * LANES, _raised(quick))
    store(outputs, SLOW_WEIGHT * LANES, _raised(slow))
    store(outputs, SHAPE * LANES, _shapes(shape, slope))
