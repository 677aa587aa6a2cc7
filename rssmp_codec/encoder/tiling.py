"""Which blocks, with which slopes, code a signal most cheaply: a shortest path through time."""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Doubles, Floats
from rssmp_codec.decoder.format2.synthesis import lead_of
from rssmp_codec.dictionary.mdct import SMALLEST_BLOCK
from rssmp_codec.encoder.basis import Basis, Scale, Signals
from rssmp_codec.encoder.block_costs import (
    FULL,
    STEEP_FALL,
    STEEP_HALVINGS,
    STEEP_RISE,
    Costs,
    Grid,
    stride_of,
)
from rssmp_codec.native.kernels import entry, kernel
from rssmp_codec.native.lanes import (
    LANES,
    least,
    load,
    lowest,
    mask_of,
    ramp,
    splat,
    store,
    to_floats,
    total,
    where,
)
from rssmp_codec.native.maths import clip, doublings, f32, rough_log2
from rssmp_codec.native.memory import Memory, empty, fill, zeros
from rssmp_codec.syntax.layers import overhang

STEEPER = 0.012
"""The share by which a block's cost is taken to grow with each halving of a slope not measured."""
HUSH_CELL = 32
HUSH_AHEAD, HUSH_SHARE, HUSH_FADE, PREMASKING = 16, 1 / 64, 0.85, 0.1
"""A cell is hushed if it has under this share of the power that comes within so many cells.
Before it is compared, each cell's power fades slowly into those after, and quickly backwards."""
_NEVER = 1e30


class Weighing(NamedTuple):
    block_bits: float
    """What a block's size, slope and tops cost."""
    hush: float
    """How much more an error counts just before an onset, at most. 0 for plain squared error."""


@kernel
def _hushes(
    memory: Memory, signals: Floats, first: int, cell: int, count: int, most: float
) -> Doubles:
    """Sums, up to each cell, of how much more errors count there than the envelope can tell."""
    powers, sums = (
        zeros(memory, count + HUSH_AHEAD, np.float32),
        zeros(memory, count + 1, np.float64),
    )
    for channel in range(len(signals) * (most > 0)):
        signal = signals[channel, first:]
        for n in range(min(len(powers), (len(signal) - 1) // cell)):
            squares = splat(f32(0))
            for at in range(n * cell, (n + 1) * cell, LANES):
                change = load(signal, at + 1) - load(signal, at)
                squares += change * change
            powers[n] += total(squares)
    for n in range(1, len(powers)):
        powers[n] = max(powers[n], f32(HUSH_FADE) * powers[n - 1] + f32(1e-30))
    for n in range(len(powers) - 2, -1, -1):
        powers[n] = max(powers[n], f32(PREMASKING) * powers[n + 1])
    for n in range(count):
        coming = total(load(powers, n + 1)) * (HUSH_SHARE / HUSH_AHEAD)
        sums[n + 1] = sums[n] + clip(coming / (powers[n] + 1e-30) - 1, 0, most)
    return sums


@kernel
def _shortest_path(
    memory: Memory,
    grid: Grid,
    weighing: Weighing,
    costs: Costs,
    hushes: Doubles,
    cell: int,
    span: int,
    basis: Basis,
) -> tuple[int, float]:
    """A state is an edge and, in a lane, its slope's doublings. It fills the basis from its end."""
    unit, longest = grid.sizes[0], grid.sizes[len(grid.sizes) - 1]
    nodes = (span + longest) // unit + 1
    totals, links = (
        empty(memory, (nodes, LANES), np.float32),
        empty(memory, (nodes, LANES), np.int32),
    )
    fill(totals, _NEVER)
    totals[0, 0], outside = 0, zeros(memory, LANES, np.float32)
    measured = STEEP_HALVINGS * (grid.variants > 1)
    for node in range(-(-span // unit)):
        start, here = node * unit, load(totals[node], 0)
        at = start // cell
        hushed = hushes[at] - hushes[max(at - longest // (2 * cell), 0)] > 0
        for slope in range(LANES):
            outside[slope] = hushes[at] - hushes[max(at - (8 << slope) // cell, 0)] if hushed else 0
        for index in range(len(grid.sizes)):
            size, stride = grid.sizes[index], stride_of(grid, grid.sizes[index])
            if start & stride - 1:
                break
            block, end = costs.firsts[index] + (start >> doublings(stride)), node + size // unit
            full, halvings = costs.bits[FULL, block], doublings(size // SMALLEST_BLOCK) - ramp()
            share = to_floats(least(halvings, measured)) * (1 / STEEP_HALVINGS)
            beyond = to_floats(clip(halvings - measured, 0, 4)) * (STEEPER * full)
            beyond = where(halvings < 0, f32(_NEVER), beyond)
            rises = here + beyond + share * (costs.bits[STEEP_RISE, block] - full)
            inside = hushes[(start + size) // cell] - hushes[at]
            if hushed or inside > 0:
                rises += rough_log2((load(outside, 0) * 0.2 + inside) * (cell / size) + 1) * (
                    full / 4
                )
            best = lowest(rises)
            # Among equals, the widest slope has the shortest code.
            falls = (
                beyond
                + to_floats(least(halvings, 4)) * 0.5
                + share * (costs.bits[STEEP_FALL, block] - full)
            )
            falls += best + full + weighing.block_bits
            link, former = (
                node * LANES + doublings(mask_of(rises <= best) | 1),
                load(totals[end], 0),
            )
            store(links[end], 0, where(falls < former, link, load(links[end], 0)))
            store(totals[end], 0, least(falls, former))
    node = -(-span // unit)
    for other in range(node, nodes):
        node = other if totals[other, 0] < totals[node, 0] else node
    cost, state, count = totals[node, 0], node * LANES, len(basis.edges)
    while True:
        count -= 1
        basis.edges[count], basis.slopes[count] = (
            grid.origin + state // LANES * unit,
            SMALLEST_BLOCK << state % LANES,
        )
        if state < LANES:
            return count, cost
        state = links[state // LANES, state % LANES]


@entry
def best_tiling(
    memory: Memory,
    scale: Scale,
    grid: Grid,
    weighing: Weighing,
    signals: Signals,
    costs: Costs,
    basis: Basis,
) -> tuple[int, float]:
    """Returns where in the basis's arrays the blocks begin, and their cost in bits."""
    rate = scale.place.sample_rate
    span = scale.place.frames + overhang(rate) + SMALLEST_BLOCK // 2 - grid.origin
    cell = max(HUSH_CELL * overhang(rate) >> 8, LANES)
    count = (span + scale.longest) // cell + 1
    hushes = _hushes(
        memory, signals, lead_of(rate, scale.longest) + grid.origin, cell, count, weighing.hush
    )
    return _shortest_path(memory, grid, weighing, costs, hushes, cell, span, basis)
