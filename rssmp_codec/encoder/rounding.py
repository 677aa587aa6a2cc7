"""Rounds a layer block by block, and settles each block's other fields."""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.masking import bins_used
from rssmp_codec.decoder.format2.synthesis import Transforms, add_block, add_shares, recall
from rssmp_codec.dictionary.mdct import Block
from rssmp_codec.encoder.appraisal import DEAD, NEXT, Rule, appraise, as_refined, expect, new_offers
from rssmp_codec.encoder.basis import (
    Basis,
    Scale,
    Signals,
    Weights,
    block_of,
    set_guides,
    set_steps,
    transforms_of,
)
from rssmp_codec.encoder.borrowing import SOURCE_BITS, choose_gains
from rssmp_codec.encoder.filling import choose_fill
from rssmp_codec.encoder.harmonics import choose_period
from rssmp_codec.encoder.trellis import round_weights
from rssmp_codec.native.kernels import entry, kernel
from rssmp_codec.native.lanes import (
    LANES,
    greatest,
    load,
    mask_of,
    splat,
    store,
    to_floats,
    total,
)
from rssmp_codec.native.maths import doublings, f32
from rssmp_codec.native.memory import Memory, copy, empty, fill, mark, release
from rssmp_codec.syntax.contexts import (
    GUIDE,
    LAST,
    MARGIN,
    OWN,
    PARTNER,
    close_context,
    magnitude_of,
    new_contexts,
    open_context,
    resample,
)
from rssmp_codec.syntax.layers import MOST_SOURCES, bins_below
from rssmp_codec.syntax.place import octave_of

LEAST_WEIGHT = 0.7
"""With twice the price: what a weight must pass for the top to take it in."""
SPARE_BINS = 48
"""So many zeros cost about as much as a change of top."""


class BlockFields(NamedTuple):
    """All that a layer's syntax says of its blocks, but for their shapes."""

    tops: Annotated[Ints, "blocks channels"]
    periods: Annotated[Ints, "blocks channels"]
    fills: Annotated[Ints, "blocks channels two"]
    """The noise's top, and its damping."""
    lags: Annotated[Ints, "blocks sources"]
    """Zero where there is no source."""
    gains: Annotated[Ints, "blocks sources zones"]
    levels: Annotated[Ints, "channels atoms"]


@kernel
def _reach(weights: Floats, threshold: float, toll: float) -> int:
    """How many bins to take in. Weights pay the toll with their power over the threshold."""
    end, surplus = 0, 0.0
    for k in range(0, len(weights), LANES):
        over = load(weights, k) * load(weights, k) - threshold * threshold
        surplus += total(greatest(over, 0)) - toll * LANES
        if surplus > 0:
            end, surplus = k + LANES, 0.0
    if not end:
        return 0
    return end - LANES + doublings(mask_of(abs(load(weights, end - LANES)) > threshold) | 1) + 1


@kernel
def _top_for(bins: int, used: int, former: int) -> int:
    top = 0
    while bins_below(top, used) < bins:
        top += 1
    return former if 0 < bins_below(former, used) - bins_below(top, used) <= SPARE_BINS else top


@kernel
def _take_past(
    transforms: Transforms,
    past: Floats,
    block: Block,
    used: int,
    offered: Ints,
    lags: Ints,
    gains: Ints,
    rows: Floats,
    targets: Floats,
) -> None:
    count = 0
    for source in range(MOST_SOURCES):
        if offered[source]:
            recall(transforms, past, block, offered[source], used, rows)
            if (
                choose_gains(
                    transforms.sample_rate, targets, rows, block.size, used, 0.0, gains[count]
                )
                > SOURCE_BITS
            ):
                add_shares(transforms.sample_rate, rows, gains[count], block.size, -1, targets)
                lags[count] = offered[source]
                count += 1


@kernel
def _round_row(
    memory: Memory,
    rule: Rule,
    context: Ints,
    duration: int,
    target: Floats,
    used: int,
    former: int,
    levels: Ints,
) -> tuple[int, float]:
    """Returns the top and the squared error. The misses replace the target."""
    reach = _reach(target, LEAST_WEIGHT + 2 * rule.price, rule.toll)
    top = _top_for(min(reach, used), used, former)
    marked, count = mark(memory), bins_below(top, used)
    offers = new_offers(memory, len(target))
    appraise(memory, rule, context, duration - 10, target, (0, count), offers)
    round_weights(memory, offers, target[:count], levels, rule.appraiser.trace)
    fill(levels[count:], 0)
    squares = splat(f32(0))
    for k in range(0, len(target), LANES):
        miss = as_refined(offers, k, load(levels, k)) - load(target, k)
        squares += miss * miss
        store(target, k, miss)
        store(context[OWN], MARGIN + k, magnitude_of(load(levels, k)))
    release(memory, marked)
    while count and not levels[count - 1]:
        count -= 1
    return min(_top_for(count, used, former), top), total(squares)


@entry
def round_layer(
    memory: Memory,
    scale: Scale,
    basis: Basis,
    rule: Rule,
    faintest: float,
    weights: Weights,
    gain: float,
    offered: Annotated[Ints, "borrowers sources"],
    past: Signals,
    fields: BlockFields,
    misses: Annotated[Floats, "channels missed"],
) -> float:
    """Rounds the weights times the gain, and returns the squared error.

    Noise is to fill wherever their power is over `faintest`. If lags are offered, the past starts
    as silence and ends as the decoder's. The misses may be empty.
    """
    channels, longest, borrows = len(weights), scale.longest, len(offered) > 0
    transforms, error, former = transforms_of(memory, scale), 0.0, LANES
    targets = empty(memory, (channels, longest), np.float32)
    rows = empty(memory, (channels, longest), np.float32)
    contexts = new_contexts(memory, channels, longest)
    period = 0
    fill(fields.lags, 0)
    fill(fields.fills, 0)
    fill(fields.tops, 0)
    for index in range(len(fields.tops)):
        block, last = block_of(basis, index), max(index - 1, 0)
        size, offset = block.size, block.start - basis.edges[0]
        used, lags = bins_used(scale.masking, size), fields.lags[index]
        for axis in range(channels):
            open_context(contexts[axis], former, size)
            for k in range(0, size, LANES):
                store(targets[axis], k, load(weights[axis], offset + k) * gain)
        set_guides(memory, scale, block, contexts)
        for axis in range(channels * (scale.masking.shapes.shape[1] > 0)):
            guides, before = contexts[axis, GUIDE, MARGIN:], fields.fills[last, axis]
            choose_fill(
                targets[axis], guides, used, faintest, axis, before, fields.fills[index, axis]
            )
        if borrows:
            set_steps(memory, scale, block, transforms.steps)
            gains = fields.gains[index]
            _take_past(transforms, past, block, used, offered[index], lags, gains, rows, targets)
        for axis in range(channels):
            for k in range(0, size * borrows, LANES):
                borrowed = load(weights[axis], offset + k) * gain - load(targets[axis], k)
                store(rows[axis], k, borrowed)
            expect(targets[axis, :size], 1.0, DEAD, contexts[axis, OWN])
        for axis in range(channels):
            context, levels = contexts[axis], fields.levels[axis, offset : offset + size]
            if lags[0] or index + 1 == len(fields.tops):
                copy(context[LAST], context[NEXT, : size + 2 * MARGIN])
            else:
                following = weights[axis, offset + size :][: block_of(basis, index + 1).size]
                expect(following, gain, DEAD, context[NEXT])
                resample(context[NEXT, MARGIN:], len(following), size)
            if channels == 2:
                copy(contexts[1 - axis, OWN], context[PARTNER, : size + 2 * MARGIN])
            duration = doublings(size) - octave_of(scale.place.sample_rate)
            target, before = targets[axis, :size], fields.tops[last, axis]
            # A pair's second axis pays no toll, which would narrow the image.
            own = Rule(rule.price, rule.surcharge, rule.appraiser, rule.toll * (axis == 0))
            top, missed = _round_row(memory, own, context, duration, target, used, before, levels)
            fields.tops[index, axis], error = top, error + missed
            found = choose_period(memory, context[OWN], bins_below(top, used), period)
            fields.periods[index, axis], period = found, found if found else period
            close_context(context, size, index)
            for k in range(0, size * borrows, LANES):
                store(rows[axis], k, load(rows[axis], k) + to_floats(load(levels, k)))
            copy(target, misses[axis, offset : offset + size])
        if borrows:
            add_block(transforms, rows, block, used, past)
        former = size
    return error
