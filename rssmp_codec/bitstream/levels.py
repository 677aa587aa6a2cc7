"""The syntax of a set of blocks of signed levels: atoms and envelope alike.

The network's distribution codes each magnitude's *class*. Signs, and the place of a magnitude
within its class, follow as uniform symbols.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Doubles, Ints, Longs
from rssmp_codec.bitstream import contexts
from rssmp_codec.bitstream.contexts import MARGIN, ROUND, STRIPE, TOP
from rssmp_codec.bitstream.model import Model, Network
from rssmp_codec.bitstream.network import BATCH
from rssmp_codec.bitstream.range_coder import Coder
from rssmp_codec.jit import kernel

# Magnitudes under 8 have a class each; from there, each octave has two.
CLASS_STARTS = np.array(
    [*range(8), *(base << up for up in range(2, 22) for base in (2, 3)), 1 << 23]
)
CLASSES = len(CLASS_STARTS) - 1
CLASS_WIDTHS = np.diff(CLASS_STARTS)
LARGEST_LEVEL = int(CLASS_STARTS[-1]) - 1
LOW_BITS = 12
WRITER_STRIDE = 8
"""A writer knows every class beforehand, so it need not stop at each step."""

_MIDDLES = np.minimum(CLASS_STARTS[:-1] + CLASS_WIDTHS // 2, contexts.LARGEST_CONTEXT)
CLASS_MAGNITUDES = (contexts.ONE * _MIDDLES).astype(np.int32)


class Layout(NamedTuple):
    """The blocks, and what is known at each of their levels before any is coded."""

    blocks: Longs
    """The table of `contexts`. A block's links lead to earlier rounds."""
    beneath: Ints
    """Magnitudes that earlier layers have at the same place."""
    guide: Ints
    """What the envelope leads one to expect, 0 to 255."""


def table_of_blocks(count: int) -> Longs:
    return np.zeros((count, contexts.TRAIT + contexts.TRAITS), np.int64)


def code_levels(coder: Coder, levels: Ints, layout: Layout, model: Model, network: str) -> Ints:
    """Levels at and above their block's top are zero."""
    classes = np.zeros(len(levels), np.int32) if coder.reading else classify(levels)
    used = coder.uniform(int(classes.max()), CLASSES) + 1
    if used == 1:
        return np.zeros_like(levels)
    _code_classes(coder, classes, layout, model.network(network), model.rows(used))
    return _code_details(coder, levels, classes)


def _code_classes(
    coder: Coder, classes: Ints, layout: Layout, network: Network, distributions: Doubles
) -> None:
    """Round by round; within a round, one bin of every stripe at each step."""
    blocks = layout.blocks
    order = np.argsort(blocks[:, ROUND], kind="stable")
    firsts = np.flatnonzero(np.diff(blocks[order, ROUND], prepend=-1))
    tops = blocks[order, TOP]
    stripe_counts = np.add.reduceat(-(-tops // STRIPE), firsts)
    stride = 1 if coder.reading else WRITER_STRIDE

    # An odd number of cache lines keeps the planes from evicting each other.
    width = int(np.add.reduceat(tops + 2 * MARGIN, firsts).max()) // 64 * 64 + 96
    sums, planes = np.zeros((2, width), np.int32), np.zeros((contexts.PLANES, width), np.int16)
    known, history = np.zeros((2, len(classes)), np.int32)
    features = np.zeros((stripe_counts.max() + BATCH, 2 * len(network.hidden)), np.int16)
    where = np.zeros((3, len(features)), np.int64)
    symbols = np.zeros(stride * len(features), np.int32)
    rows = np.empty((len(symbols), distributions.shape[1]))
    memory = sums, planes, classes, known, CLASS_MAGNITUDES, features, where
    state = (*memory, *network, distributions, rows, symbols)

    for opening, count in zip(np.split(order, firsts[1:]), stripe_counts, strict=True):
        stripes = np.zeros((count + 2, contexts.STRIPE_COLUMNS), np.int64)
        contexts.open_round(
            blocks, opening, known, history, layout.beneath, layout.guide, sums, planes, stripes
        )
        coded, advance = symbols[:0], partial(contexts.advance, blocks, stripes, *state)
        for step in range(0, STRIPE + 1, stride):
            last, end = advance(step, step + stride, coded)
            if not end:
                break
            coded = coder.symbols(symbols[:end], rows[:end])[last:]


def _code_details(coder: Coder, levels: Ints, classes: Ints) -> Ints:
    live = np.flatnonzero(classes > 0)
    values, classes = levels[live], classes[live]
    negative = coder.flags(values < 0)
    wide = np.flatnonzero(classes >= 8)
    starts, widths = CLASS_STARTS[classes[wide]], CLASS_WIDTHS[classes[wide]]
    high, low = np.divmod(np.abs(values[wide]) - starts, 1 << LOW_BITS)
    low = coder.uniforms(low, np.minimum(widths, 1 << LOW_BITS))
    high = coder.uniforms(high, widths >> LOW_BITS)
    if coder.reading:
        classes[wide] = starts + (high << LOW_BITS) + low
        levels[live] = classes * (1 - 2 * negative)
    return levels


@kernel
def classify(levels: Ints) -> Ints:
    classes = np.empty(len(levels), np.int32)
    for i in range(len(levels)):
        magnitude = abs(levels[i])
        classes[i] = magnitude if magnitude < 8 else (contexts.compand(magnitude) >> 3) + 2
    return classes
