"""A layer's fields: its source, and for each block its shape, its past and its levels."""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints, Longs
from rssmp_codec.dictionary.mdct import SMALLEST_BLOCK, Block
from rssmp_codec.dictionary.seeded import shift
from rssmp_codec.errors import DamagedError
from rssmp_codec.native.kernels import entry, inline, kernel
from rssmp_codec.native.lanes import LANES, load, store
from rssmp_codec.native.maths import clip, doublings
from rssmp_codec.native.memory import Memory, copy, empty, fill, mark, release, zeros
from rssmp_codec.syntax import choices as tables
from rssmp_codec.syntax.choices import choose
from rssmp_codec.syntax.coder import Coder, large_uniform, uniform
from rssmp_codec.syntax.contexts import (
    ALIKE,
    BENEATH,
    GAIN,
    MARGIN,
    OWN,
    PARTNER,
    SHORTEST_PERIOD,
    close_context,
    follow,
    new_contexts,
    open_context,
    resample,
)
from rssmp_codec.syntax.head import ZONES, zone_start
from rssmp_codec.syntax.levels import code_levels
from rssmp_codec.syntax.model import Predictor
from rssmp_codec.syntax.place import Place, octave_of

MOST_LAYERS, SUBDICTIONARIES, SCALES, ALIGNMENTS = 3, 16, 13, 6
TOPS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 44, 56, 70, 86, 104, 124, 146, 168, 190, 212, 234,
        256)  # fmt: skip
"""Parts of a block, in 256ths of its bins that are in use."""

DAMPINGS, UNDAMPED = 12, 1
"""Each halves the power of a block's noise."""

MOST_SOURCES, GAINS = 2, 5
"""Stretches of the past that a block may borrow from. Each zone has a gain, in quarters."""
FRACTIONS, TAPS = 8, 12
"""Lags are in eighths of a frame, and a filter of TAPS gives what lies between frames."""
RECENT = 6

PERIODS = 256
"""A row may say at what distance, in bins, its magnitudes repeat."""
NO_PERIOD, FORMER_PERIOD, NEW_PERIOD = range(3)
ALIKE_MEMORY = 12

# Items of `Walk.counts`. The last three are for each channel. A top and a fill index TOPS.
START, RISE, SIZE, FORMER, AGE, SOURCES, UNDER, PERIOD, PERIOD_KIND = range(9)
TOP, _, FILL, _, DAMPING, _ = range(9, 15)


class Layering(NamedTuple):
    """What a group's layers have in common."""

    layers: int
    longest: int
    """No block is longer."""
    borrows: bool
    """Whether blocks may borrow from the past."""


class Sketch(NamedTuple):
    """A layer's magnitudes, for the next layer to see."""

    edges: Ints
    """From the layer's origin."""
    origin: Longs
    magnitudes: Annotated[Ints, "channels sketched"]


class Walk(NamedTuple):
    """A layer, as far as it has been coded. A writer puts each block's fields here beforehand."""

    place: Place
    origin: int
    longest: int
    counts: Longs
    lags: Longs
    """The most recent first."""
    gains: Ints
    """By source and zone."""
    contexts: Ints
    alike: Ints
    """By channel. From each size on lie its blocks' mean magnitudes, and below 16 their numbers."""


@entry
def overhang(sample_rate: int) -> int:
    """The frames that layers cover beyond each end, so that no sound in them stops dead."""
    return max(8 << 5 + octave_of(sample_rate), 8)


@entry
def origin_of(place: Place, subdictionary: int, longest: int) -> int:
    """The first block's start."""
    moved = shift(place.seed, place.number, subdictionary, 2 * longest)
    return -moved - overhang(place.sample_rate) - SMALLEST_BLOCK // 2


@kernel
def code_layering(coder: Coder, given: Layering) -> Layering:
    count = uniform(coder, given.layers - 1, MOST_LAYERS) + 1
    longest = SMALLEST_BLOCK << uniform(coder, doublings(given.longest // SMALLEST_BLOCK), SCALES)
    return Layering(count, longest, uniform(coder, int(given.borrows), 2 if count == 1 else 1) > 0)


@kernel
def begin_layer(
    memory: Memory, coder: Coder, place: Place, channels: int, longest: int, subdictionary: int
) -> Walk:
    origin = origin_of(place, uniform(coder, subdictionary, SUBDICTIONARIES), longest)
    counts, lags = zeros(memory, DAMPING + 2, np.int64), zeros(memory, RECENT, np.int64)
    counts[START], counts[RISE], counts[SIZE] = origin, SMALLEST_BLOCK, SMALLEST_BLOCK
    counts[DAMPING] = counts[DAMPING + 1] = UNDAMPED
    gains = zeros(memory, (MOST_SOURCES, len(ZONES)), np.int32)
    alike = zeros(memory, (channels, 2 * longest + LANES), np.int32)
    contexts = new_contexts(memory, channels, longest)
    return Walk(place, origin, longest, counts, lags, gains, contexts, alike)


@inline
def has_more(walk: Walk) -> bool:
    reached = walk.counts[START] - walk.counts[RISE] // 2
    return bool(reached < walk.place.frames + overhang(walk.place.sample_rate))


@kernel
def code_shape(coder: Coder, choices: Ints, walk: Walk, size: int, fall: int) -> Block:
    """The size in doublings of the rising slope, then the fall in halvings of the size."""
    counts, octave = walk.counts, octave_of(walk.place.sample_rate)
    rise, at = counts[RISE], counts[START] - walk.origin | walk.longest
    alignment = clip(doublings(at & -at) - doublings(rise) + 1, 0, ALIGNMENTS - 1)
    context = clip(doublings(rise) - 4 - octave, 0, SCALES - 1) * ALIGNMENTS + alignment
    most = doublings(walk.longest // rise)
    growth = choose(coder, choices, tables.SIZES + context, doublings(size // rise), most + 1)
    size = rise << growth
    context = clip(doublings(size) - 4 - octave, 0, SCALES - 1) * ALIGNMENTS
    context += tables.FALLS + min(growth, ALIGNMENTS - 1)
    most = doublings(size // SMALLEST_BLOCK)
    fall = size >> choose(coder, choices, context, doublings(size // max(fall, 1)), most + 1)
    counts[FORMER], counts[SIZE] = counts[SIZE], size
    for channel in range(len(walk.contexts)):
        open_context(walk.contexts[channel], counts[FORMER], size)
    return Block(counts[START], size, rise, fall)


@inline
def longest_lag(walk: Walk) -> int:
    return int(FRACTIONS * (walk.counts[START] - walk.origin))


@kernel
def _code_lag(coder: Coder, choices: Ints, walk: Walk, source: int, lag: int) -> None:
    """It moves to its source's place among the recent ones."""
    lags, found = walk.lags, source
    while found < RECENT and lags[found] != lag:
        found += 1
    found = source + choose(
        coder, choices, tables.LAGS + source, found - source, RECENT + 1 - source
    )
    lag = lags[found] if found < RECENT else large_uniform(coder, lag, longest_lag(walk) + 1)
    if lag < FRACTIONS * TAPS:
        raise DamagedError("a lag is out of range")
    for n in range(min(found, RECENT - 1), source, -1):
        lags[n] = lags[n - 1]
    lags[source] = lag


@kernel
def code_past(
    coder: Coder, choices: Ints, walk: Walk, count: int, lags: Longs, gains: Ints
) -> None:
    size, rate = walk.counts[SIZE], walk.place.sample_rate
    count = choose(coder, choices, tables.SOURCES + walk.counts[SOURCES], count, MOST_SOURCES + 1)
    walk.counts[SOURCES], borrowed = count, walk.contexts[0, GAIN, MARGIN : MARGIN + size]
    fill(borrowed, 0)
    for source in range(count):
        _code_lag(coder, choices, walk, source, lags[source])
        gain = 0
        for zone in range(len(ZONES)):
            row = borrowed[zone_start(zone, size, rate) : zone_start(zone + 1, size, rate)]
            if len(row):
                context = tables.GAINS + GAINS * gain + walk.gains[source, zone]
                walk.gains[source, zone] = gain = choose(
                    coder, choices, context, gains[source, zone], GAINS
                )
                for k in range(len(row)):
                    row[k] += 16 * gain
    for channel in range(1, len(walk.contexts)):
        copy(borrowed, walk.contexts[channel, GAIN, MARGIN : MARGIN + size])


@entry
def sketch_length(place: Place, layering: Layering) -> int:
    """Nothing is sketched where there is only one layer."""
    length = place.frames + 2 * overhang(place.sample_rate) + 3 * layering.longest + SMALLEST_BLOCK
    return length * (layering.layers > 1)


@kernel
def new_sketch(memory: Memory, place: Place, channels: int, layering: Layering) -> Sketch:
    length = sketch_length(place, layering)
    edges = zeros(memory, length // SMALLEST_BLOCK + 2, np.int32)
    return Sketch(edges, zeros(memory, 1, np.int64), empty(memory, (channels, length), np.int32))


@kernel
def look_beneath(memory: Memory, walk: Walk, block: Block, sketch: Sketch) -> None:
    """The earlier layer's blocks, each by the share of this one's time that it covers."""
    marked, row = mark(memory), empty(memory, walk.longest + MARGIN, np.int32)
    start, edges = block.start - sketch.origin[0], sketch.edges
    while 0 < edges[walk.counts[UNDER] + 1] <= start:
        walk.counts[UNDER] += 1
    for channel in range(len(walk.contexts)):
        target, other = walk.contexts[channel, BENEATH, MARGIN:], walk.counts[UNDER]
        fill(target[: block.size], 0)
        while edges[other + 1] and edges[other] < start + block.size:
            first, last = edges[other], edges[other + 1]
            share = min(last, start + block.size) - max(first, start) << 8 >> doublings(block.size)
            copy(sketch.magnitudes[channel, first:], row[: last - first])
            resample(row, last - first, block.size)
            for k in range(0, block.size, LANES):
                store(target, k, load(target, k) + (load(row, k) * share >> 8))
            other += 1
    release(memory, marked)


@inline
def bins_below(top: int, used: int) -> int:
    return TOPS[top] * used + 255 >> 8


@kernel
def code_noise(
    coder: Coder, choices: Ints, walk: Walk, channel: int, top: int, damping: int
) -> None:
    """How far it fills one channel, and how strongly."""
    counts = walk.counts
    table = tables.FILLS + counts[FILL + channel]
    counts[FILL + channel] = top = choose(coder, choices, table, top, len(TOPS))
    if top:
        table = tables.DAMPINGS + channel * DAMPINGS + counts[DAMPING + channel]
        counts[DAMPING + channel] = choose(coder, choices, table, damping, DAMPINGS)


@kernel
def _code_period(coder: Coder, choices: Ints, counts: Longs, channel: int, period: int) -> int:
    kind = NO_PERIOD if not period else FORMER_PERIOD if period == counts[PERIOD] else NEW_PERIOD
    table = tables.PERIODS + 3 * channel + counts[PERIOD_KIND]
    counts[PERIOD_KIND] = kind = choose(coder, choices, table, kind, NEW_PERIOD + 1)
    if kind == NEW_PERIOD:
        counts[PERIOD] = SHORTEST_PERIOD + uniform(coder, period - SHORTEST_PERIOD, PERIODS)
    return int(counts[PERIOD]) if kind else 0


@kernel
def code_atoms(
    memory: Memory,
    coder: Coder,
    choices: Ints,
    net: Predictor,
    walk: Walk,
    channel: int,
    used: int,
    top: int,
    period: int,
) -> None:
    """One channel's top, period and levels."""
    counts, context = walk.counts, walk.contexts[channel]
    size, change = counts[SIZE], doublings(counts[SIZE]) - doublings(counts[FORMER])
    table = tables.TOPS + 3 * counts[TOP + channel] + clip(change + 1, 0, 2)
    counts[TOP + channel] = top = choose(coder, choices, table, top, len(TOPS))
    if channel:
        copy(walk.contexts[0, OWN, MARGIN:], context[PARTNER, MARGIN : MARGIN + size])
    duration = clip(doublings(size) - octave_of(walk.place.sample_rate), 3, 15)
    traits = 16 * duration, 16 * clip(change + 4, 0, 8), 64 * channel, 16 * min(counts[AGE], 6)
    count, alike, scale = bins_below(top, used), walk.alike[channel], doublings(size // LANES)
    if count > 2 * SHORTEST_PERIOD:
        period = _code_period(coder, choices, counts, channel, period)
    copy(alike[size:], context[ALIKE, MARGIN : MARGIN + size])
    code_levels(memory, coder, net, context, size, count, period, traits, 0)
    alike[scale] = min(alike[scale] + 1, ALIKE_MEMORY)
    follow(alike[size:], context[OWN, MARGIN:], size, 64 // alike[scale])


@kernel
def end_block(walk: Walk, block: Block, sketch: Sketch) -> None:
    counts, offset = walk.counts, block.start - walk.origin
    for channel in range(len(walk.contexts)):
        close_context(walk.contexts[channel], block.size, counts[AGE])
        copy(
            walk.contexts[channel, OWN, MARGIN:],
            sketch.magnitudes[channel, offset : offset + block.size],
        )
    counts[START], counts[RISE], counts[AGE] = block.start + block.size, block.fall, counts[AGE] + 1
    if sketch.magnitudes.shape[1]:
        sketch.origin[0], sketch.edges[counts[AGE]] = walk.origin, offset + block.size
        sketch.edges[counts[AGE] + 1] = 0
