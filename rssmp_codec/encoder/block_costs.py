"""What every candidate block would cost. Sixteen stretches of the segment are tried side by side.

A block's cost is half the log of each atom's power over the noise's: its bits and its error in one
figure. The signal is first decimated, where little of the cost lies in its upper octaves.
"""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.envelope import UNIT
from rssmp_codec.decoder.format2.synthesis import lead_of
from rssmp_codec.dictionary.fft import (
    Plan,
    Split,
    down_columns,
    load_both,
    new_split,
    store_both,
    times,
)
from rssmp_codec.encoder.basis import Scale, Signals, tables_of
from rssmp_codec.native.kernels import entry, inline, kernel
from rssmp_codec.native.lanes import (
    LANES,
    Lanes,
    deinterleave,
    gather,
    load,
    ramp,
    splat,
    store,
    to_floats,
    transpose,
)
from rssmp_codec.native.maths import clip, doublings, exp2, f32, rough_log2
from rssmp_codec.native.memory import Memory, copy, empty, fill, mark, release, view
from rssmp_codec.syntax.head import UNIT_STEP

FULL, STEEP_RISE, STEEP_FALL = range(3)
STEEP_HALVINGS = 2
SHARPNESS = 10.0
NEIGHBOUR_SHARE = 0.1
OUTSIDE_SHARE = 1 / 16
"""Of a window's energy, that beyond either edge of its block."""
_HALF_BAND = (0.3056, -0.0723, 0.0167)


class Grid(NamedTuple):
    """Where blocks may lie."""

    origin: int
    stretch: int
    """The frames that each lane covers."""
    sizes: Ints
    starts: int
    """At how many places within its own length a block may start."""
    variants: int
    """1 to measure only full slopes, 3 to measure a steep one at each end too."""
    factor: int
    """Of the decimation."""


class Costs(NamedTuple):
    firsts: Ints
    """Where each size's blocks begin. They follow in the order of time."""
    bits: Annotated[Floats, "three candidates"]
    """By variant and block."""


class _Room(NamedTuple):
    plan: Plan
    slopes: Floats
    row: Floats
    values: Split


@inline
def stride_of(grid: Grid, size: int) -> int:
    return int(max(size // grid.starts, grid.sizes[0]))


def new_costs(grid: Grid) -> Costs:
    counts = [LANES * grid.stretch // stride_of(grid, size) for size in grid.sizes]
    return Costs(np.cumsum([0, *counts], dtype=np.int32), np.zeros((3, sum(counts)), np.float32))


@kernel
def halve(signal: Floats, count: int, odd: Floats) -> None:
    """In place, keeping its energy. It is delayed by nothing."""
    for n in range(0, count, LANES):
        evens, odds = deinterleave(load(signal, 2 * n), load(signal, 2 * n + LANES))
        store(signal, n, evens)
        store(odd, LANES + n, odds)
    store(odd, LANES + count, splat(f32(0)))
    for n in range(0, count, LANES):
        sums = load(signal, n) * 0.5
        for tap in range(len(_HALF_BAND)):
            sums += (load(odd, LANES + n + tap) + load(odd, LANES + n - 1 - tap)) * _HALF_BAND[tap]
        store(signal, n, sums * 1.41421)


@kernel
def _in_lanes(memory: Memory, signal: Floats, first: int, grid: Grid, margin: int) -> Floats:
    """A vector for each decimated frame of a stretch and its margins."""
    rows = (grid.stretch + 4 * margin) // grid.factor + LANES - 1 & -LANES
    result = empty(memory, rows * LANES, np.float32)
    marked, count = mark(memory), LANES * (grid.stretch + grid.factor) + 4 * margin
    count += -count % (LANES * grid.factor)
    flat, odd = empty(memory, count, np.float32), empty(memory, count // 2 + 2 * LANES, np.float32)
    available = min(count, len(signal) - first + margin)
    copy(signal[first - margin :], flat[:available])
    fill(flat[available:], 0)
    fill(odd[:LANES], 0)
    for _ in range(doublings(grid.factor)):
        count >>= 1
        halve(flat, count, odd)
    for row in range(0, rows, LANES):
        transpose(flat[row:], grid.stretch // grid.factor, result[row * LANES :], LANES)
    release(memory, marked)
    return result


@kernel
def _importances(
    memory: Memory, scale: Scale, channel: int, grid: Grid, cell: int, margin: int
) -> Floats:
    """By cell of time, a vector for each band: one over the squared step."""
    shapes, bands = scale.masking.shapes[channel], max(len(scale.masking.bands.centres), 1)
    result = empty(memory, ((grid.stretch + 2 * margin) // cell, bands * LANES), np.float32)
    log_step, hop = UNIT_STEP - scale.step, max(scale.masking.bands.hop, 1)
    flat = view(shapes, len(shapes) * shapes.shape[1], np.int32)
    for row in range(len(result)):
        times_ = ramp() * grid.stretch + (grid.origin - margin + row * cell + (cell + hop) // 2)
        places = clip(times_ >> doublings(hop), 0, len(shapes) - 1) * shapes.shape[1]
        for band in range(bands):
            logs = gather(flat, places + band) if len(shapes) else splat(0)
            store(
                result[row],
                band * LANES,
                exp2(to_floats(logs + log_step) * (-1 / UNIT)) * SHARPNESS,
            )
    return result


@kernel
def _powers(room: _Room, signal: Floats, size: int, rise: int, fall: int) -> None:
    """`mdct.project` in each lane, squared. The signal starts half a block early."""
    row, start, points, plan = room.row, size >> 1, size >> 1, room.plan
    end, rise, fall = start + size, rise >> 1, fall >> 1
    for n in range(fall, size - rise):
        store(row, n * LANES, -load(signal, (end - 1 - n) * LANES))
    for n in range(rise):
        before, after = (
            load(signal, (start - rise + n) * LANES),
            load(signal, (start + rise - 1 - n) * LANES),
        )
        store(
            row,
            (size - rise + n) * LANES,
            before * room.slopes[2 * rise + n] - after * room.slopes[4 * rise - 1 - n],
        )
    for n in range(fall):
        before, after = load(signal, (end - 1 - n) * LANES), load(signal, (end + n) * LANES)
        store(
            row,
            n * LANES,
            -before * room.slopes[3 * fall + n] - after * room.slopes[3 * fall - 1 - n],
        )
    cos, sin = plan.ends.real[points:], plan.ends.imaginary[points:]
    for n in range(points):
        real, imaginary = times(
            load(row, 2 * n * LANES), load(row, (size - 1 - 2 * n) * LANES), cos[n], sin[n]
        )
        store_both(room.values, n * LANES, real, imaginary)
    down_columns(room.values, points, plan.circle)
    for k in range(points):
        real, imaginary = load_both(room.values, plan.order[points + k] * LANES)
        real, imaginary = times(real, imaginary, cos[k], sin[k])
        store(row, 2 * k * LANES, real * real)
        store(row, (size - 1 - 2 * k) * LANES, imaginary * imaginary)
    store(row, size * LANES, splat(f32(0)))


@kernel
def _cost(powers: Floats, ends: Ints, inside: Floats, before: Floats, after: Floats) -> Lanes:
    """`ends` has the bin at which each band gives way to the next."""
    sums = below = splat(f32(0))
    first = 0
    for band in range(len(ends)):
        if ends[band] > first:
            at = band * LANES
            importance = (
                load(inside, at) * (1 - 2 * OUTSIDE_SHARE)
                + (load(before, at) + load(after, at)) * OUTSIDE_SHARE
            )
            for k in range(first, ends[band]):
                own = load(powers, k * LANES)
                smooth = (
                    own * (1 - 2 * NEIGHBOUR_SHARE)
                    + (below + load(powers, (k + 1) * LANES)) * NEIGHBOUR_SHARE
                )
                sums, below = sums + rough_log2(smooth * importance + 1), own
            first = ends[band]
    return sums * 0.5


@kernel
def _band_ends(scale: Scale, size: int, factor: int, ends: Ints) -> None:
    centres, hop = scale.masking.bands.centres, scale.masking.bands.hop
    fill(ends, size // factor)
    for band in range(len(centres)):
        middle = centres[band] + centres[min(band + 1, len(centres) - 1)]
        ends[band] = min((middle * size + hop) // (2 * hop), size // factor)


@kernel
def _mean_of(cells: Floats, mean: Floats) -> None:
    for k in range(0, len(mean), LANES):
        sums = load(cells[0], k)
        for row in range(1, len(cells)):
            sums += load(cells[row], k)
        store(mean, k, sums * (1 / len(cells)))


@kernel
def _add_costs(
    memory: Memory,
    scale: Scale,
    grid: Grid,
    channel: int,
    signal: Floats,
    wanted: Ints,
    costs: Costs,
) -> None:
    marked, longest = mark(memory), grid.sizes[len(grid.sizes) - 1]
    cell = scale.masking.bands.hop or longest
    margin, first = (
        max(longest, cell),
        lead_of(scale.place.sample_rate, scale.longest) + grid.origin,
    )
    lanes = _in_lanes(memory, signal, first, grid, longest >> 1)
    cells = _importances(memory, scale, channel, grid, cell, margin)
    most = longest // grid.factor
    row, values = (
        empty(memory, (most + 1) * LANES, np.float32),
        new_split(memory, most * LANES // 2),
    )
    plan, slopes = tables_of(scale)
    room = _Room(plan, slopes, row, values)
    ends, inside = (
        empty(memory, cells.shape[1] // LANES, np.int32),
        empty(memory, cells.shape[1], np.float32),
    )
    for place in range(len(wanted)):
        index = wanted[place]
        size, stride = grid.sizes[index], stride_of(grid, grid.sizes[index])
        while 8 * cell <= size:
            for n in range(len(cells) // 2):
                _mean_of(cells[2 * n : 2 * n + 2], cells[n])
            cells, cell = cells[: len(cells) // 2], 2 * cell
        _band_ends(scale, size, grid.factor, ends)
        small, count = size // grid.factor, grid.stretch // stride
        for n in range(count):
            low = (margin + n * stride) // cell
            high = low + max(size // cell, 1)
            _mean_of(cells[low:high], inside)
            before = cells[low - 1] if size >= cell else inside
            after = cells[min(high, len(cells) - 1)] if size >= cell else inside
            stretch = lanes[(n * stride + (longest - size >> 1)) // grid.factor * LANES :]
            for variant in range(grid.variants):
                rise = small >> STEEP_HALVINGS * (variant == STEEP_RISE)
                fall = small >> STEEP_HALVINGS * (variant == STEEP_FALL)
                _powers(room, stretch, small, rise, fall)
                found = _cost(
                    row,
                    ends,
                    inside,
                    before if rise == small else inside,
                    after if fall == small else inside,
                )
                for lane in range(LANES):
                    costs.bits[variant, costs.firsts[index] + lane * count + n] += found[lane]
    release(memory, marked)


@entry
def add_costs(
    memory: Memory, scale: Scale, grid: Grid, signals: Signals, wanted: Ints, costs: Costs
) -> None:
    """Of the sizes that have these ascending places in the grid."""
    for channel in range(len(signals)):
        _add_costs(memory, scale, grid, channel, signals[channel], wanted, costs)
