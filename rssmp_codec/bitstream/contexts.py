"""What the network sees of each level's surroundings, all in integers.

Levels come in blocks. When a block opens, what is already known around it is laid out in *planes*
at the block's own resolution. Its bins are then coded in stripes, side by side, so that a call to
the range coder serves one bin of every stripe.
"""

import numpy as np

from rssmp_codec.arrays import Doubles, Floats, Ints, Longs
from rssmp_codec.bitstream.model import SHAPES, SPREADS
from rssmp_codec.bitstream.network import BATCH, UNITS, dense
from rssmp_codec.jit import kernel

STRIPE = 32
MARGIN = 8
FEATURES = 38
TRAITS = 5
ONE = 256
"""A magnitude of 1, in the fixed point in which magnitudes are averaged."""
LARGEST_CONTEXT = 1 << 16

# Columns of the table of blocks. The links are rows of that table, or -1.
OFFSET, SIZE, TOP, PREVIOUS, PARTNER, ROUND, TRAIT = range(7)

# Planes of plain magnitudes, then planes that are ready for the network.
OWN, NEAR, HISTORY = range(3)
(OWN_TAP, LAST_TAP, OLDER_TAP, HISTORY_TAP, LAST_WIDE, PARTNER_TAP, PARTNER_WIDE, PARTNER_HISTORY,
 BENEATH_TAP, BENEATH_WIDE, GUIDE, LAST_GUIDE) = range(3, 15)  # fmt: skip
PLANES = 15

# Columns of the table of stripes. The sums decay along the stripe.
BLOCK, BIN, PLACE, OWN_SUM, HISTORY_SUM = range(5)


@kernel
def compand(value: int) -> int:
    """16 * log2(value), linear within each octave and rounded down: a float's leading bits."""
    return np.int32(np.float32(np.int32(value)).view(np.int32) >> 19) - 127 * 16  # type: ignore


@kernel
def tap(magnitude: int) -> int:
    return compand((magnitude >> 4) + 8) - 48


@kernel
def mean(magnitude: int) -> int:
    """Like `tap`, but it tells small averages apart."""
    return compand(min(magnitude, 1 << 23) + 8) - 48


@kernel
def resample(source: Ints, size: int, target: Ints) -> None:
    """The first bins of a block of `size`: means of a longer source, or repeats of a shorter."""
    shift = 0
    while min(size, len(source)) << shift < max(size, len(source)):
        shift += 1
    if shift == 0:
        for k in range(len(target)):
            target[k] = source[k]
    elif size > len(source):
        for k in range(len(target)):
            target[k] = source[np.uint64(k >> shift)]
    else:
        for k in range(len(target)):
            total = 0
            for i in range(k << shift, k + 1 << shift):
                total += int(source[np.uint64(i)])
            target[k] = total >> shift


@kernel
def _fetch(values: Ints, blocks: Longs, block: int, size: int, row: Ints) -> None:
    """A block's values at another block's resolution, between margins of zeros."""
    row[:] = 0
    if block >= 0:
        source = values[blocks[block, OFFSET] : blocks[block, OFFSET] + blocks[block, SIZE]]
        resample(source, size, row[MARGIN : MARGIN + size])


@kernel
def _taps(row: Ints, plane: Ints) -> None:
    for k in range(len(row)):
        plane[k] = tap(row[k])


@kernel
def _taps_and_wide(row: Ints, taps: Ints, wide: Ints) -> None:
    _taps(row, taps)
    for k in range(len(row) - 12):
        total = 0
        for i in range(13):
            total += row[k + i]
        wide[k + 6] = mean(total >> 3)


@kernel
def open_round(
    blocks: Longs,
    opening: Longs,
    known: Ints,
    history: Ints,
    beneath: Ints,
    guide: Ints,
    planes: Ints,
    stripes: Longs,
) -> None:
    """Fill the planes and list the stripes of the blocks that are coded together."""
    start = stripe = 0
    for block in opening:
        offset, size, top = blocks[block, OFFSET], blocks[block, SIZE], blocks[block, TOP]
        previous, partner = blocks[block, PREVIOUS], blocks[block, PARTNER]
        last, row = np.empty(size + 2 * MARGIN, np.int32), np.empty(size + 2 * MARGIN, np.int32)
        _fetch(known, blocks, previous, size, last)
        _fetch(history, blocks, previous, size, row)
        past = history[offset : offset + size]
        for k in range(size):
            past[k] = 3 * row[MARGIN + k] + last[MARGIN + k] >> 2
        if top == 0:
            continue
        end = start + top + 2 * MARGIN
        last, row, near = last[: end - start], row[: end - start], planes[NEAR, start:end]
        planes[OWN, start:end] = 0
        planes[OWN_TAP, start:end] = 0
        _taps_and_wide(last, planes[LAST_TAP, start:end], planes[LAST_WIDE, start:end])
        _fetch(known, blocks, blocks[previous, PREVIOUS] if previous >= 0 else previous, size, row)
        _taps(row, planes[OLDER_TAP, start:end])
        for k in range(len(row) - 2):
            near[k + 1] = last[k] + 2 * last[k + 1] + last[k + 2] + row[k + 1]
        _fetch(history, blocks, block, size, planes[HISTORY, start:end])
        _taps(planes[HISTORY, start:end], planes[HISTORY_TAP, start:end])
        _fetch(known, blocks, partner, size, row)
        _taps_and_wide(row, planes[PARTNER_TAP, start:end], planes[PARTNER_WIDE, start:end])
        _fetch(history, blocks, partner, size, row)
        _taps(row, planes[PARTNER_HISTORY, start:end])
        _fetch(beneath, blocks, block, size, row)
        _taps_and_wide(row, planes[BENEATH_TAP, start:end], planes[BENEATH_WIDE, start:end])
        _fetch(guide, blocks, block, size, planes[GUIDE, start:end])
        _fetch(guide, blocks, previous, size, planes[LAST_GUIDE, start:end])
        for k in range(0, top, STRIPE):
            stripe += 1
            stripes[stripe, BLOCK], stripes[stripe, BIN] = block, k
            stripes[stripe, PLACE] = start + MARGIN + k
        start = end


@kernel
def describe(
    step: int, blocks: Longs, planes: Ints, stripes: Longs, features: Floats, where: Longs
) -> int:
    """A row of features for bin `step` of each stripe that has one. Returns how many.

    The three rows of `where` get each level's index, its stripe and its place in the planes.
    """
    count = 0
    for stripe in range(1, len(stripes) - 1):
        block = np.uint64(stripes[stripe, BLOCK])
        k, top = stripes[stripe, BIN] + step, blocks[block, TOP]
        if k >= top:
            continue
        # Unsigned indices spare numba's checks for negative ones.
        at, row, one = np.uint64(stripes[stripe, PLACE] + step), np.uint64(count), np.uint64(1)
        below, above = at - one, at + one
        features[row, 0] = planes[OWN_TAP, below]
        features[row, 1] = planes[OWN_TAP, below - one]
        features[row, 2] = planes[OWN_TAP, below - one - one]
        features[row, 3] = planes[OWN_TAP, above]
        near = planes[NEAR, at] + 2 * planes[OWN, below] + planes[OWN, below - one]
        features[row, 4] = mean(near >> 3)
        lower, upper = np.uint64(stripe - 1), np.uint64(stripe + 1)
        has_lower, has_upper = k >= STRIPE, k - step + STRIPE < top
        for i in range(2):
            features[row, 5 + i] = mean(stripes[stripe, OWN_SUM + i])
            beside = (
                has_lower * stripes[lower, OWN_SUM + i] + has_upper * stripes[upper, OWN_SUM + i]
            )
            features[row, 7 + i] = mean(beside >> 1)
        features[row, 9] = compand(step + 1)
        features[row, 10] = compand(k + 1)
        features[row, 11] = compand(top - k)
        features[row, 12] = planes[LAST_TAP, below - one]
        features[row, 13] = planes[LAST_TAP, above + one]
        for i, plane in enumerate((LAST_TAP, OLDER_TAP, HISTORY_TAP, PARTNER_TAP)):
            features[row, 14 + 3 * i] = planes[plane, below]
            features[row, 15 + 3 * i] = planes[plane, at]
            features[row, 16 + 3 * i] = planes[plane, above]
        features[row, 26] = planes[LAST_WIDE, at]
        for i in range(6):
            features[row, 27 + i] = planes[PARTNER_WIDE + i, at]
        for i in range(TRAITS):
            features[row, 33 + i] = blocks[block, TRAIT + i]
        where[0, row], where[1, row], where[2, row] = blocks[block, OFFSET] + k, stripe, at
        count += 1
    return count


@kernel
def predict(
    features: Floats,
    first: Floats,
    second: Floats,
    output: Floats,
    distributions: Doubles,
    rows: Doubles,
) -> None:
    """Run the network, and copy the distribution that it picks for each of `rows`."""
    hidden = np.empty((2, len(rows) + BATCH, UNITS), np.float32)
    early, late = hidden[0], hidden[1]
    for row in range(0, len(rows), BATCH):
        dense(features, row, first, early)
    for row in range(0, len(rows), BATCH):
        dense(early, row, second, late)
    for row in range(len(rows)):
        spread, shape = output[0, UNITS], output[1, UNITS]
        for unit in range(UNITS):
            spread += late[row, unit] * output[0, unit]
            shape += late[row, unit] * output[1, unit]
        choice = min(max(int(spread) >> 3, 0), SPREADS - 1) * SHAPES
        choice += min(max(int(shape) >> 5, 0), SHAPES - 1)
        for symbol in range(rows.shape[1]):
            rows[row, symbol] = distributions[np.uint64(choice), symbol]


@kernel
def absorb(
    where: Longs, symbols: Ints, magnitudes: Ints, planes: Ints, stripes: Longs, known: Ints
) -> None:
    """Take in the classes just coded, each as the magnitude that stands for it."""
    for row in range(len(symbols)):
        stripe, at = np.uint64(where[1, row]), np.uint64(where[2, row])
        magnitude = magnitudes[np.uint64(symbols[row])]
        known[np.uint64(where[0, row])] = planes[OWN, at] = magnitude
        planes[OWN_TAP, at] = tap(magnitude)
        stripes[stripe, OWN_SUM] += magnitude - stripes[stripe, OWN_SUM] >> 3
        stripes[stripe, HISTORY_SUM] += planes[HISTORY, at] - stripes[stripe, HISTORY_SUM] >> 3
