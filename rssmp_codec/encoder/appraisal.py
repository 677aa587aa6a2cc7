"""What each level would cost, as a small network expects from the weights on all sides of it.

A level's own code is only part of its cost: it also changes the odds of those that follow. Odds
given both sides take in all of that, and need not wait for the levels below to be chosen.
"""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.masking import GUIDE_ZERO
from rssmp_codec.decoder.network import dense
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    greatest,
    interleave,
    least,
    load,
    ramp,
    splat,
    store,
    to_floats,
    to_ints,
    where,
)
from rssmp_codec.native.maths import clip, exp2, f32, rough_log2
from rssmp_codec.native.memory import Memory, empty, mark, release
from rssmp_codec.syntax.contexts import BENEATH, GUIDE, HISTORY, LAST, MARGIN, ONE, OWN, PARTNER
from rssmp_codec.syntax.levels import LARGEST_INDEX
from rssmp_codec.syntax.trace import APPRAISING, is_wanted, note

NEXT = BENEATH
"""The context's row that holds what is expected of the next block."""
DEAD = 0.45
"""A weight is expected to lose this much of its magnitude."""
FEATURES = 12
# The outputs after the bits of levels 0 to 4: those of the odd quantiser's zero, the log of what
# each further level adds, and how far the decoder's refining will move levels 1 to 3.
ODD_ZERO, SLOPE, MOVES, OUTPUTS = 5, 6, 7, 10
FURTHEST_GUESS = 0.6
"""Of a move, in steps."""
COST_UNIT, DEAREST = 128, 1023
"""Costs are integers: so many to a squared step, and at most so many."""


class Appraiser(NamedTuple):
    hidden: Annotated[Floats, "appraising_units appraising_inputs"]
    output: Annotated[Floats, "twelve appraising_sums"]
    trace: Ints
    """Empty but in training."""


class Rule(NamedTuple):
    """How to round."""

    price: float
    """The squared error, in steps, that one bit is worth."""
    surcharge: float
    """In bits, for any level but zero."""
    appraiser: Appraiser
    toll: float = 0.0
    """The squared error that may be added to spare one bin at a block's top, and so save time."""


class Offers(NamedTuple):
    levels: Ints
    """For each remainder modulo 4 and each weight, the best level. Zero stands in for a 3."""
    costs: Ints
    """By weight, turn and index's parity, in 16 bits: the error plus the price, less the least."""
    moves: Floats
    """For levels 1 to 3 and each weight, what refining is expected to add to the magnitude."""


@kernel
def new_offers(memory: Memory, count: int) -> Offers:
    # An odd number of cache lines keeps the rows from evicting each other.
    room = count + 2 * LANES & -LANES | LANES
    levels, costs = empty(memory, (4, room), np.int32), empty(memory, 2 * room, np.int32)
    return Offers(levels, costs, empty(memory, (OUTPUTS - MOVES, room), np.float32))


@inline
def as_refined(offers: Offers, k: int, levels: Lanes) -> Lanes:
    move = splat(f32(0))
    for n in range(OUTPUTS - MOVES):
        move = where(abs(levels) == n + 1, load(offers.moves[n], k), move)
    return to_floats(levels) + where(levels < 0, -move, move)


@kernel
def expect(weights: Floats, gain: float, dead: float, row: Ints) -> None:
    """The magnitudes that these weights times the gain will roughly get, in a row with margins."""
    for k in range(0, len(weights), LANES):
        kept = least(greatest(abs(load(weights, k)) * gain - dead, 0), 1 << 16)
        store(row, MARGIN + k, to_ints(kept * ONE))
    store(row, MARGIN + len(weights), splat(0))


@inline
def sides(row: Ints | Floats, at: int, first: int, last: int) -> Lanes:
    sums = load(row, at - first) + load(row, at + first)
    for away in range(first + 1, last + 1):
        sums += load(row, at - away) + load(row, at + away)
    return sums


@inline
def _around(row: Ints, at: int) -> Lanes:
    return 2 * load(row, at) + sides(row, at, 1, 1)


@inline
def _log(sums: Lanes, count: int) -> Lanes:
    return rough_log2(to_floats(sums + ONE // 2) * (1 / (ONE * count)))


@inline
def _describe(context: Ints, k: int, features: Floats) -> None:
    """All but the last."""
    at, own, history = MARGIN + k, context[OWN], context[HISTORY]
    for n, values in enumerate(
        (
            _log(sides(own, at, 1, 1), 2),
            _log(sides(own, at, 2, 3), 4),
            _log(sides(own, at, 4, 9), 12),
            _log(_around(context[LAST], at), 4),
            _log(_around(context[NEXT], at), 4),
            _log(sides(context[LAST], at, 2, 3) + sides(context[NEXT], at, 2, 3), 8),
            _log(8 * load(history, at), 8),
            _log(4 * sides(history, at, 1, 2), 16),
            _log(_around(context[PARTNER], at), 4),
            to_floats(load(context[GUIDE], at) - GUIDE_ZERO) * (1 / 16),
            rough_log2(to_floats(ramp() + (k + 1))) * 0.5 - 4,
        )
    ):
        store(features, n * LANES, values)


@inline
def _offer(
    rule: Rule, outputs: Floats, aim: Lanes, remainder: int, offers: Offers, at: int
) -> Lanes:
    """Stores the level and its move, and returns its cost."""
    level = (to_ints(aim * 0.25 + (0.5 - remainder / 4)) << 2) + remainder
    first, miss = 4 - remainder % 2, to_floats(level) - aim
    slope = exp2(least(load(outputs, SLOPE * LANES), 3))
    far = load(outputs, first * LANES) + slope * to_floats(level - first)
    bits = where(level < 3, load(outputs, remainder * LANES), far)
    if remainder:
        guess = load(outputs, (MOVES + remainder - 1) * LANES)
        move = clip(guess, -FURTHEST_GUESS, FURTHEST_GUESS)
        store(offers.moves[remainder - 1], at, move)
        miss += where(level < 4, move, f32(0))
    cost = miss * miss + (bits + where(level > 0, f32(rule.surcharge), f32(0))) * rule.price
    if remainder == 3:
        none = aim * aim + load(outputs, ODD_ZERO * LANES) * rule.price
        level, cost = where(none < cost, 0, level), least(none, cost)
    store(offers.levels[remainder], at, level)
    return cost


@inline
def _paired(even: Lanes, odd: Lanes, best: Lanes) -> Lanes:
    low = to_ints(least((even - best) * COST_UNIT + 0.5, DEAREST))
    return low | to_ints(least((odd - best) * COST_UNIT + 0.5, DEAREST)) << 16


@kernel
def appraise(
    memory: Memory,
    rule: Rule,
    context: Ints,
    kind: float,
    weights: Floats,
    span: tuple[int, int],
    offers: Offers,
) -> None:
    """The span has the place of the first offer, and their number. It goes on to a vector."""
    marked, net, (at, count) = mark(memory), rule.appraiser, span
    features = empty(memory, (FEATURES + 1) * LANES, np.float32)
    units = empty(memory, len(net.hidden) * LANES, np.float32)
    outputs = empty(memory, len(net.output) * LANES, np.float32)
    store(features, (FEATURES - 1) * LANES, splat(f32(kind)))
    for k in range(0, count, LANES):
        _describe(context, k, features)
        dense(net.hidden, features, 0.0, units)
        dense(net.output, units, -64.0, outputs)
        aim = least(abs(load(weights, k)), 2 * LARGEST_INDEX - 8)
        if is_wanted(net.trace, APPRAISING):
            store(features, FEATURES * LANES, aim)
            note(net.trace, APPRAISING, at + k, count - k, features)
        zero = _offer(rule, outputs, aim, 0, offers, at + k)
        one = _offer(rule, outputs, aim, 1, offers, at + k)
        two = _offer(rule, outputs, aim, 2, offers, at + k)
        three = _offer(rule, outputs, aim, 3, offers, at + k)
        best = least(least(zero, one), least(two, three))
        low, high = interleave(_paired(zero, two, best), _paired(three, one, best))
        store(offers.costs, 2 * (at + k), low)
        store(offers.costs, 2 * (at + k) + LANES, high)
    release(memory, marked)
