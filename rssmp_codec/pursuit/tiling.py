"""Which blocks, with which slopes, code a signal most cheaply: a shortest path through time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles, Floats, Longs
from rssmp_codec.dictionary.layer import NARROWEST_SLOPE
from rssmp_codec.dictionary.mdct import Basis, project
from rssmp_codec.jit import kernel

BLOCK_BITS = 6.0
"""What a block's size, slope and top cost."""
SHARPNESS = 20.0
NEIGHBOUR_SHARE = 0.1
STEEPER = 0.012
"""The share by which a block's cost is taken to grow with each halving of a slope not measured."""
HALVINGS = 13
_CHUNK = 1 << 15


class Thoroughness(NamedTuple):
    halvings: tuple[int, ...]
    """The slopes to measure, in halvings of the block's size, from 0 up."""
    starts: int
    """At how many places within its own length a block may start."""


class Decimated(NamedTuple):
    """The lowest 1 / `factor` of a group's spectrum, in steps."""

    signals: Floats
    factor: int
    frames: int


def decimate(
    spectra: Floats, basis: Basis, frames: int, smallest: int, neglect: float
) -> Decimated:
    """Drop the upper octaves of a uniform basis's weights that hold `neglect` of the bits."""
    size = int(basis.sizes[0])
    rows = spectra.reshape(-1, size)
    sample = rows[:: 1 + len(rows) // 64]
    bits = np.cumsum(np.log1p(SHARPNESS * np.maximum(np.square(sample) - 0.1, 0)).sum(0))
    factor = 1
    while (
        8 * factor <= min(smallest, size) and bits[size // factor // 2] >= (1 - neglect) * bits[-1]
    ):
        factor *= 2
    small = Basis(basis.edges // factor, basis.slopes // factor)
    signals = np.zeros((len(spectra), frames // factor + 1), np.float32)
    for row, signal in zip(spectra, signals, strict=True):
        small.add_atoms(row.reshape(-1, size)[:, : size // factor].ravel(), signal)
    return Decimated(signals, factor, frames)


def uniform_tiling(size: int, origin: int, frames: int) -> Basis:
    edges = np.arange(origin, frames + size // 2 + size, size)
    return Basis(edges, np.where(edges == origin, NARROWEST_SLOPE, size))


def best_tiling(
    view: Decimated, origin: int, sizes: Sequence[int], thoroughness: Thoroughness
) -> tuple[Basis, float]:
    """The cheapest basis with blocks of these ascending sizes, and its cost in bits."""
    span = view.frames - origin
    strides = [max(size // thoroughness.starts, sizes[0]) for size in sizes]
    tables = [
        _block_costs(
            view, size, np.arange(origin, view.frames + sizes[-1], stride), thoroughness.halvings
        )
        for size, stride in zip(sizes, strides, strict=True)
    ]
    firsts = np.cumsum([0, *map(len, tables)])
    # Each slope's cost is interpolated between the two measured ones around it.
    places = np.interp(range(HALVINGS), thoroughness.halvings, range(len(thoroughness.halvings)))
    surcharges: Array = STEEPER * np.clip(np.arange(HALVINGS) - thoroughness.halvings[-1], 0, 4)
    path, cost = _shortest_path(
        np.concatenate(tables), firsts, np.array(sizes), np.array(strides), places, surcharges, span
    )
    return Basis(origin + path[::-1, 0], path[::-1, 1].copy()), cost


def _block_costs(view: Decimated, size: int, starts: Longs, halvings: Sequence[int]) -> Floats:
    """The bits of each block with each pair of slopes; the last slope is repeated."""
    count, size, starts = len(halvings), size // view.factor, starts // view.factor
    costs = np.zeros((len(starts), count + 1, count + 1), np.float32)
    widths = np.maximum(size >> np.array(halvings), 2)
    # The transform is linear in each slope, so changing one at a time gives every pair.
    rises, falls = np.r_[widths, [size] * (count - 1)], np.r_[[size] * count, widths[1:]]
    rows = max(_CHUNK // size, 4)
    rises, falls = (np.tile(slopes.astype(np.int64), rows) for slopes in (rises, falls))
    starts = starts.repeat(2 * count - 1)
    for first in range(0, len(costs), rows):
        chunk = starts[first * (2 * count - 1) :][: len(rises)]
        for signal in view.signals:
            weights = project(signal, chunk, size, rises, falls, "kbd")
            _add_costs(
                weights,
                np.float32(SHARPNESS),
                np.float32(NEIGHBOUR_SHARE),
                costs[first : first + rows],
            )
    return costs


@kernel
def _add_costs(weights: Floats, sharpness: np.float32, share: np.float32, costs: Floats) -> None:
    """Half the log of each atom's power over the noise's: its bits and its error in one figure."""
    count, size = costs.shape[1] - 1, weights.shape[1]
    power = np.zeros(size + 2, np.float32)
    own, beside = sharpness * (np.float32(1) - share - share), sharpness * share
    for block in range(len(costs)):
        first = block * (2 * count - 1)
        for rise in range(count):
            for fall in range(count):
                plain, risen = weights[first], weights[first + rise]
                fallen = weights[first + count - 1 + fall if fall else first]
                for k in range(size):
                    weight = risen[k] + fallen[k] - plain[k]
                    power[k + 1] = weight * weight
                total = np.float32(0)
                for k in range(size):
                    ratio = np.float32(1) + own * power[k + 1] + beside * (power[k] + power[k + 2])
                    total += np.float32(np.int32(np.float32(ratio).view(np.int32) - (127 << 23)))
                costs[block, rise, fall] += total * 2.0**-24


@kernel
def _shortest_path(
    costs: Floats,
    firsts: Longs,
    sizes: Longs,
    strides: Longs,
    places: Doubles,
    surcharges: Doubles,
    span: int,
) -> tuple[Longs, float]:
    """Edges and slopes from last to first. A state is an edge and its slope's doublings."""
    unit = sizes[0]
    nodes = (span + 2 * sizes[-1]) // unit + 2
    totals = np.full((nodes, HALVINGS), np.inf)
    came_from = np.zeros((nodes, HALVINGS), np.int64)
    totals[0, 0], best, state = 0.0, np.inf, 0
    for node in range(nodes):
        for slope in range(HALVINGS):
            if totals[node, slope] == np.inf:
                continue
            if node * unit - (NARROWEST_SLOPE << slope) // 2 >= span:
                if totals[node, slope] < best:
                    best, state = totals[node, slope], node * HALVINGS + slope
                continue
            for index in range(len(sizes)):
                if node * unit & strides[index] - 1:
                    break
                widest = 0
                while NARROWEST_SLOPE << widest < sizes[index]:
                    widest += 1
                if widest < slope:
                    continue
                block, end = (
                    firsts[index] + node * unit // strides[index],
                    node + sizes[index] // unit,
                )
                i, u = int(places[widest - slope]), places[widest - slope] % 1
                for fall in range(widest + 1):
                    j, v = int(places[widest - fall]), places[widest - fall] % 1
                    cost = (1 - u) * ((1 - v) * costs[block, i, j] + v * costs[block, i, j + 1])
                    cost += u * ((1 - v) * costs[block, i + 1, j] + v * costs[block, i + 1, j + 1])
                    surcharge = surcharges[widest - slope] + surcharges[widest - fall]
                    total = totals[node, slope] + cost * (1 + surcharge) + BLOCK_BITS
                    # Among equals, the widest slope has the shortest code.
                    total += 0.5 * min(widest - fall, 4)
                    if total < totals[end, fall]:
                        totals[end, fall], came_from[end, fall] = total, node * HALVINGS + slope
    path, count = np.empty((nodes, 2), np.int64), 0
    while True:
        node, slope = state // HALVINGS, state % HALVINGS
        path[count, 0], path[count, 1] = node * unit, NARROWEST_SLOPE << slope
        count += 1
        if node == 0:
            return path[:count], best
        state = came_from[node, slope]
