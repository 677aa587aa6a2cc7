"""The section "Layers" of docs/format-2.md."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..basics import shift
from ..container import require
from .context import Context, magnitude, resample
from .notation import clamp, lg, zeros
from .rows import read_row
from .steps import steps_of

TOPS = [0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 44, 56, 70, 86, 104, 124, 146, 168, 190, 212, 234]
TOPS += [256]


class Span(NamedTuple):
    edge: int
    size: int
    rise: int
    fall: int


class Source(NamedTuple):
    lag: int
    gains: np.ndarray
    """By bin."""


class Noise(NamedTuple):
    bins: int
    damping: int


class Block(NamedTuple):
    span: Span
    used: int
    steps: np.ndarray
    sources: list
    rows: list
    noises: list
    """Like `rows`, one for each axis."""


@dataclass
class Axis:
    context: Context = field(default_factory=lambda: Context.empty(16))
    top: int = 0
    fill: int = 0
    damping: int = 1
    by_size: dict = field(default_factory=dict)
    """Each size's `alike` and `seen`."""


class Periods:
    def __init__(self):
        self.kind = self.distance = 0

    def read(self, reader, c, count):
        if count <= 34:
            return 0
        self.kind = reader.choose(326 + 3 * c + self.kind, 3)
        if self.kind == 2:
            self.distance = reader.uniform(256) + 17
        return self.distance if self.kind > 0 else 0


class Past:
    """What a layer remembers of the sources of its blocks."""

    def __init__(self):
        self.sources, self.recent, self.gains = 0, [0] * 6, zeros(2, 16)

    def read(self, reader, elapsed, zones):
        self.sources = reader.choose(252 + self.sources, 3)
        return [self.read_source(reader, j, elapsed, zones) for j in range(self.sources)]

    def read_source(self, reader, j, elapsed, zones):
        place = j + reader.choose(255 + j, 7 - j)
        lag = self.recent[place] if place < 6 else reader.large(8 * elapsed + 1)
        require(lag >= 96, "a lag is too short")
        del self.recent[min(place, 5)]
        self.recent.insert(j, lag)
        g = 0
        for z in np.unique(zones):
            g = self.gains[j, z] = reader.choose(257 + 5 * g + self.gains[j, z], 5)
        return Source(lag, self.gains[j, zones])


def bins(n, used):
    return (TOPS[n] * used + 255) // 256


def read_span(reader, edge, rise, origin, longest, octave):
    def duration(n):
        return clamp(lg(n) - 4 - octave, 0, 12)

    aligned = clamp(lg(math.gcd(edge - origin, longest)) - lg(rise) + 1, 0, 5)
    grown = reader.choose(6 * duration(rise) + aligned, lg(longest // rise) + 1)
    size = rise * 2**grown
    halvings = reader.choose(78 + 6 * duration(size) + min(grown, 5), lg(size // 16) + 1)
    return Span(edge, size, rise, size // 2**halvings)


def beneath(layer, span, c):
    total = zeros(span.size)
    for block in layer:
        end = min(block.span.edge + block.span.size, span.edge + span.size)
        common = end - max(block.span.edge, span.edge)
        if common > 0:
            m = resample(magnitude(block.rows[c].levels), span.size)
            total += m * (256 * common // span.size) // 256
    return total


def read_layer(reader, group, place, timing):
    """The blocks of the layer that follows `group.layers`."""
    subdictionary = reader.uniform(16)
    origin = -shift(place.seed, place.index, subdictionary, 2 * group.longest) - timing.overhang - 8
    edge, rise, former = origin, 16, 16
    axes, past, periods, blocks = [Axis() for _ in group.channels], Past(), Periods(), []
    before = group.layers[-1] if group.layers else []
    while edge - rise // 2 < place.frames + timing.overhang:
        span = read_span(reader, edge, rise, origin, group.longest, timing.octave)
        size, change, age = span.size, lg(span.size) - lg(former), len(blocks)
        sources = past.read(reader, edge - origin, timing.zones(size)) if group.borrows else []
        gain = 16 * sum((source.gains for source in sources), zeros(size))
        used, steps, guides = steps_of(group, span, timing)
        rows, noises = [], []
        for c, axis in enumerate(axes):
            if reader.profile == "listen":
                axis.fill = reader.choose(228 + axis.fill, 24)
                if axis.fill:
                    axis.damping = reader.choose(302 + 12 * c + axis.damping, 12)
            axis.top = reader.choose(156 + 3 * axis.top + clamp(change + 1, 0, 2), 24)
            partner = magnitude(rows[0].levels) if c else zeros(size)
            period = periods.read(reader, c, count := bins(axis.top, used))
            alike, seen = axis.by_size.get(size, (zeros(size), 0))
            lower = beneath(before, span, c)
            context = axis.context.for_row(guides[c], partner, lower, gain, alike)
            traits = (
                16 * clamp(lg(size) - timing.octave, 3, 15),
                16 * clamp(change + 4, 0, 8),
                64 * c,
                16 * min(age, 6),
            )
            rows.append(read_row(reader, reader.profile, context, traits, count, period))
            seen, own = min(seen + 1, 12), magnitude(rows[c].levels)
            axis.by_size[size] = alike + (own - alike) * (64 // seen) // 64, seen
            noises.append(Noise(bins(axis.fill, used), axis.damping))
            axis.context = context.carried_on(rows[c].levels, age)
        blocks.append(Block(span, used, steps, sources, rows, noises))
        edge, rise, former = edge + size, span.fall, size
    return blocks
