"""A row of levels: atoms and envelope alike.

Two mid-tread quantisers take turns. One has the even levels, and the other has zero and the odd
ones. A machine of 256 states, driven by the parity of each level's *index* in its own quantiser,
says whose turn it is. A small integer network picks each index's distribution.
"""

from rssmp_codec.arrays import Ints
from rssmp_codec.errors import DamagedError
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import LANES, bit_length, count_ones, load, mask_of, store
from rssmp_codec.native.maths import clip
from rssmp_codec.native.memory import Memory, fill, mark, release
from rssmp_codec.syntax.coder import (
    WHOLE,
    Bundle,
    Coder,
    bundle_point,
    bundled,
    close_bundle,
    large_uniform,
    open_bundle,
    uniform,
)
from rssmp_codec.syntax.contexts import LEVEL, MARGIN, ONE, OWN, QUANTISER, SPREAD, magnitude_of
from rssmp_codec.syntax.model import Predictor
from rssmp_codec.syntax.prediction import (
    BASES,
    LARGEST_PAIR,
    LAST_WEIGHT,
    QUICK_WEIGHT,
    SECOND_WEIGHT,
    SHAPE,
    SHAPES,
    SLOW_WEIGHT,
    Prediction,
    Traits,
    new_prediction,
    predict,
)
from rssmp_codec.syntax.trace import CONTEXT, FEATURES, is_wanted, note

STATE_BITS, TURN_CHECK, INDEX_CHECK = 8, 0o515, 0o362
"""The parity checks of Ungerboeck's code for 256 states."""
LARGEST_INDEX = (1 << 23) - 1

SPREADS, SPREAD_OF_ONE = 80, 46
"""Spreads are in eighths of a doubling. The last eight serve all larger ones, with a shift."""
LARGEST_SPREAD = SPREADS - 1 + 8 * 19
ESCAPE = LANES - 1


@inline
def next_state(state: int, index: int) -> int:
    return state >> 1 ^ (state & 1) * (TURN_CHECK >> 1) ^ (index & 1) * (INDEX_CHECK >> 1)


@inline
def _spread(
    outputs: Ints, lane: int, turn: int, last: int, second: int, quick: int, slow: int
) -> int:
    """The log of the expected magnitude. The newest level comes last, since all waits for it."""
    expected = ONE * outputs[(BASES + turn) * LANES + lane]
    expected += outputs[SLOW_WEIGHT * LANES + lane] * slow
    expected += (
        outputs[QUICK_WEIGHT * LANES + lane] * quick
        + outputs[SECOND_WEIGHT * LANES + lane] * second
    )
    expected += outputs[LAST_WEIGHT * LANES + lane] * last
    beyond = bit_length(expected) - 4
    return int(clip(8 * (beyond - 14) + (expected >> beyond) + SPREAD_OF_ONE, 0, LARGEST_SPREAD))


@kernel
def _code_large(
    coder: Coder, symbol: int, shift: int, index: int, negative: int
) -> tuple[int, int]:
    """The rest of an index that its symbol does not settle, and its sign."""
    if symbol == ESCAPE:
        beyond = (index >> shift) - ESCAPE + 1
        bits = 0
        while bits < 23 and uniform(coder, int(bits + 1 < bit_length(beyond)), 2):
            bits += 1
        symbol += (1 << bits) + large_uniform(coder, beyond - (1 << bits), 1 << bits) - 1
    index = (symbol << shift) + large_uniform(coder, index & (1 << shift) - 1, 1 << shift)
    if index > LARGEST_INDEX:
        raise DamagedError("a level is out of range")
    return index, uniform(coder, negative, 2) if index else 0


@inline
def _code_index(
    coder: Coder, bundle: Bundle, bounds: Ints, at: int, shift: int, index: int, negative: int
) -> tuple[Bundle, int, int]:
    """A small index and its sign are one symbol: the sign takes half of the index's interval."""
    symbol, found = min(index >> shift, ESCAPE), 0
    if coder.reading:
        found = bundle_point(bundle)
        symbol = count_ones(mask_of(load(bounds, at) <= found)) - 1
    below = bounds[at + symbol]
    count = bounds[at + symbol + 1] - below & WHOLE - 1
    if shift or symbol == ESCAPE:
        close_bundle(coder, bundled(coder, bundle, below, count))
        index, negative = _code_large(coder, symbol, shift, index, negative)
        return open_bundle(coder), index, negative
    count >>= symbol > 0
    if coder.reading:
        negative = int(found - below >= count)
    return bundled(coder, bundle, below + negative * count, count), symbol, negative


@inline
def _code_row(
    coder: Coder,
    net: Predictor,
    context: Ints,
    top: int,
    period: int,
    prediction: Prediction,
    state: int,
) -> int:
    levels, turns, bundle = context[LEVEL, MARGIN:], context[QUANTISER, MARGIN:], open_bundle(coder)
    outputs, bounds, spreads = prediction.outputs, net.distributions, context[SPREAD, MARGIN:]
    turn = last = second = quick = slow = 0
    for start in range(0, top, LANES):
        predict(net, context, start, period, prediction)
        for k in range(start, min(start + LANES, top)):
            lane, level, shift = k - start, levels[k], 0
            spread = row = _spread(outputs, lane, turn, last, second, quick, slow >> 2)
            if row >= SPREADS - 8:
                row, shift = SPREADS - 8 + (row & 7), row - (SPREADS - 16) >> 3
            turn, pair = state & 1, min(last + second, LARGEST_PAIR * ONE) // ONE
            shape = outputs[SHAPE * LANES + lane] >> 4 * pair & SHAPES - 1
            at = ((row * SHAPES + shape) * 2 + turn) * LANES
            bundle, index, negative = _code_index(
                coder, bundle, bounds, at, shift, abs(level) + turn >> 1, int(level < 0)
            )
            state = next_state(state, index)
            if coder.reading:
                level = max(2 * index - turn, 0)
                levels[k], turns[k], spreads[k] = (level ^ -negative) + negative, turn, spread
            # The running means lag by a bin, so that the next bin need not wait for them.
            quick, slow = quick + (last - quick >> 2), slow + (4 * last - slow >> 5)
            last, second = magnitude_of(level), last
        store(context[OWN], MARGIN + start, magnitude_of(load(levels, start)))
        if is_wanted(coder.trace, CONTEXT):
            note(coder.trace, FEATURES, 0, 0, prediction.features)
    close_bundle(coder, bundle)
    return state


@kernel
def code_levels(
    memory: Memory,
    coder: Coder,
    net: Predictor,
    context: Ints,
    size: int,
    top: int,
    period: int,
    traits: Traits,
    state: int,
) -> int:
    """Those in the context's row LEVEL, which are zero from `top` on. Returns the next state."""
    marked, prediction = mark(memory), new_prediction(memory, net, traits)
    for row in OWN, LEVEL, QUANTISER, SPREAD:
        fill(context[row, MARGIN + top : MARGIN + size], 0)
    # Twice, so that each direction is compiled without the other's branches.
    if coder.reading:
        reader = Coder(True, coder.state, coder.payload, coder.intervals, coder.trace)
        state = _code_row(reader, net, context, top, period, prediction, state)
    else:
        writer = Coder(False, coder.state, coder.payload, coder.intervals, coder.trace)
        state = _code_row(writer, net, context, top, period, prediction, state)
    for row, first in (LEVEL, 0), (QUANTISER, 2):
        note(coder.trace, CONTEXT, traits[first], traits[first + 1], context[row, MARGIN:][:top])
    release(memory, marked)
    return state
