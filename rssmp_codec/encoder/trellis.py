"""Rounding: the path through the quantisers' states with the least error plus a price on bits.

The search sees the machine of `syntax/levels.py` as a shift register of free choices, whose two
parities are each level's turn and the parity of its index. Costs are 16-bit numbers, two to a lane.
"""

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.encoder.appraisal import DEAREST, Offers
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    count_ones,
    deinterleave_halves,
    halves_below,
    least_halves,
    load,
    lowest,
    permute_halves,
    ramp,
    splat,
    to_floats,
    where,
)
from rssmp_codec.native.maths import doublings
from rssmp_codec.native.memory import Memory, empty, mark, release
from rssmp_codec.syntax.levels import INDEX_CHECK, STATE_BITS, TURN_CHECK
from rssmp_codec.syntax.trace import ROUNDED, note

# The newest choice is the register's highest bit.
_TURN_TAPS, _PARITY_TAPS = (
    int(f"{check:0{STATE_BITS + 1}b}"[::-1], 2) for check in (INDEX_CHECK, TURN_CHECK)
)
_BOTH_HALVES = 0x10001
_NEVER = (STATE_BITS + 1) * DEAREST
_VECTORS = (1 << STATE_BITS) // (2 * LANES)


@inline
def _is_odd(bits: Lanes) -> Lanes:
    for distance in 8, 4, 2, 1:
        bits ^= bits >> distance
    return bits & 1


@inline
def _offer_for(register: Lanes) -> Lanes:
    return 2 * _is_odd(register & _TURN_TAPS) + _is_odd(register & _PARITY_TAPS)


@inline
def _advance(
    first: Lanes, second: Lanes, costs: Lanes, vector: int, oldest: Ints
) -> tuple[Lanes, Lanes]:
    """From 64 states in a row to the 32 that a choice of 0 leads to, and those of a 1.

    It notes the oldest choice of the best way to each.
    """
    register = 4 * (ramp() + vector * LANES)
    places = _offer_for(register) | _offer_for(register + 2) << 16
    same, other = permute_halves(costs, places), permute_halves(costs, places ^ _BOTH_HALVES)
    even, odd = deinterleave_halves(first, second)
    oldest[vector] = halves_below(odd + other, even + same)
    oldest[vector + _VECTORS // 2] = halves_below(odd + same, even + other)
    return least_halves(odd + other, even + same), least_halves(odd + same, even + other)


@inline
def _least(totals: tuple[Lanes, ...]) -> Lanes:
    """In every half."""
    best = totals[0]
    for each in totals:
        best = least_halves(best, each)
    return splat(int(lowest(to_floats(least_halves(best, best >> 16)))) * _BOTH_HALVES)


@kernel
def _search(costs: Ints, oldest: Ints) -> int:
    """From state 0. Returns the best last state."""
    b = c = d = e = f = g = h = splat(_NEVER * _BOTH_HALVES)
    a = where(ramp() == 0, _NEVER << 16, b)
    for first in range(0, len(oldest), LANES):
        for k in range(first, min(first + LANES, len(oldest))):
            offered, row = load(costs, 2 * k), oldest[k]
            (a, e), (b, f), (c, g), (d, h) = (
                _advance(a, b, offered, 0, row),
                _advance(c, d, offered, 1, row),
                _advance(e, f, offered, 2, row),
                _advance(g, h, offered, 3, row),
            )
        best = _least((a, b, c, d, e, f, g, h))
        a, b, c, d = a - best, b - best, c - best, d - best
        e, f, g, h = e - best, f - best, g - best, h - best
    state = 0
    for vector, totals in enumerate((a, b, c, d, e, f, g, h)):
        found = halves_below(totals, splat(_BOTH_HALVES))
        state = 2 * LANES * vector + doublings(found) if found else state
    return state


@inline
def _word(oldest: Ints, k: int, register: int, ahead: int) -> int:
    """That which will be needed so many levels further back. The state's top bits pick it."""
    return int(oldest[max(k - ahead, 0), register >> 5 - ahead & _VECTORS - 1])


@kernel
def _trace_back(oldest: Ints, register: int, registers: Ints) -> None:
    """From the last state. Words are fetched early, so that no step waits for memory."""
    last = len(oldest) - 1
    word, second = _word(oldest, last, register, 0), _word(oldest, last, register, 1)
    for k in range(last, -1, -1):
        third = _word(oldest, k, register, 2)
        registers[k] = register = register << 1 | word >> (register & 31) & 1
        word, second = second, third


@kernel
def round_weights(
    memory: Memory, offers: Offers, weights: Floats, levels: Ints, trace: Ints
) -> None:
    marked, count = mark(memory), len(weights)
    oldest, turns = empty(memory, (count, _VECTORS), np.int32), empty(memory, count, np.int32)
    if count:
        _trace_back(oldest, _search(offers.costs, oldest), turns)
    for k in range(count):
        turn, parity = (
            count_ones(turns[k] & _TURN_TAPS) & 1,
            count_ones(turns[k] & _PARITY_TAPS) & 1,
        )
        level = offers.levels[2 * (parity ^ turn) + turn, k]
        levels[k], turns[k] = -level if weights[k] < 0 else level, level << 1 | turn
    note(trace, ROUNDED, 0, 0, turns)
    release(memory, marked)
