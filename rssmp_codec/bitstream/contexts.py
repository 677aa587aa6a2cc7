"""What the network sees of each level's surroundings, all in integers.

Levels come in blocks. When a block opens, what is already known around it is laid out in *planes*
at the block's own resolution. Its bins are then coded in stripes, side by side, so that a call to
the range coder serves one bin of every stripe.
"""

import numpy as np

from rssmp_codec.arrays import Doubles, Ints, Longs, Shorts
from rssmp_codec.bitstream.network import predict
from rssmp_codec.jit import kernel

STRIPE = 32
MARGIN = 8
FEATURES = 33
TRAITS = 3
ONE = 256
"""A magnitude of 1, in the fixed point in which magnitudes are averaged."""
LARGEST_CONTEXT = 1 << 16
MEMORY = 8
"""The history is the mean of about this many blocks."""

# Columns of the table of blocks. PARTNER is a row of that table, or -1. AGE counts the rows just
# above that lead up to this one.
OFFSET, SIZE, TOP, AGE, PARTNER, ROUND, TRAIT = range(7)

# Planes of magnitudes, and planes that are ready for the network.
NEAR, HISTORY = range(2)
PLANES = 12
(OWN_TAP, LAST_TAP, HISTORY_TAP, PARTNER_TAP, OLDER_TAP, BENEATH_TAP, LAST_WIDE, HISTORY_WIDE,
 PARTNER_WIDE, BENEATH_WIDE, GUIDE, LAST_GUIDE) = range(PLANES)  # fmt: skip

# Columns of the table of stripes. The two sums decay along the stripe.
BLOCK, BIN, PLACE, OWN_SUM, HISTORY_SUM, BELOW, FURTHER_BELOW = range(7)
STRIPE_COLUMNS = 7


@kernel
def compand(value: int) -> int:
    """16 * log2(value), linear within each octave and rounded down: a float's leading bits."""
    return int(np.float32(np.int32(value)).view(np.int32) >> 19) - 127 * 16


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
    shift = abs(compand(size) - compand(len(source))) >> 4
    if shift == 0:
        for k in range(len(target)):
            target[k] = source[k]
    elif size > len(source):
        for k in range(len(target)):
            target[k] = source[np.uint64(k >> shift)]
    elif shift == 1:
        for k in range(len(target)):
            target[k] = source[2 * k] + source[2 * k + 1] >> 1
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
def _taps(row: Ints, plane: Shorts) -> None:
    for k in range(len(row)):
        plane[k] = tap(row[k])


@kernel
def _wide(row: Ints, plane: Shorts) -> None:
    for k in range(len(row) - 12):
        total = np.int32(0)
        for i in range(13):
            total = np.int32(total + row[k + i])
        plane[k + 6] = mean(int(total) >> 3)


@kernel
def _copy(row: Ints, plane: Shorts) -> None:
    for k in range(len(row)):
        plane[k] = row[k]


@kernel
def open_round(
    blocks: Longs,
    opening: Longs,
    known: Ints,
    history: Ints,
    beneath: Ints,
    guide: Ints,
    sums: Ints,
    planes: Shorts,
    stripes: Longs,
) -> None:
    """Fill the planes and list the stripes of the blocks that are coded together."""
    start = stripe = 0
    for block in opening:
        offset, size, top = blocks[block, OFFSET], blocks[block, SIZE], blocks[block, TOP]
        age, partner = blocks[block, AGE], blocks[block, PARTNER]
        previous = block - 1 if age else -1
        last, row = np.empty(size + 2 * MARGIN, np.int32), np.empty(size + 2 * MARGIN, np.int32)
        _fetch(known, blocks, previous, size, last)
        _fetch(history, blocks, previous, size, row)
        past, share = history[offset : offset + size], np.int32(64 // min(max(age, 1), MEMORY))
        for k in range(size):
            past[k] = row[MARGIN + k] + (
                np.int32((last[MARGIN + k] - row[MARGIN + k]) * share) >> 6
            )
        if top == 0:
            continue
        end = start + top + 2 * MARGIN
        last, row, near = last[: end - start], row[: end - start], sums[NEAR, start:end]
        planes[OWN_TAP, start:end] = 0
        _taps(last, planes[LAST_TAP, start:end])
        _wide(last, planes[LAST_WIDE, start:end])
        _fetch(known, blocks, block - 2 if age > 1 else -1, size, row)
        _taps(row, planes[OLDER_TAP, start:end])
        for k in range(len(row) - 2):
            near[k + 1] = last[k] + 2 * last[k + 1] + last[k + 2] + row[k + 1]
        _fetch(history, blocks, block, size, sums[HISTORY, start:end])
        _taps(sums[HISTORY, start:end], planes[HISTORY_TAP, start:end])
        _wide(sums[HISTORY, start:end], planes[HISTORY_WIDE, start:end])
        _fetch(known, blocks, partner, size, row)
        _taps(row, planes[PARTNER_TAP, start:end])
        _wide(row, planes[PARTNER_WIDE, start:end])
        _fetch(beneath, blocks, block, size, row)
        _taps(row, planes[BENEATH_TAP, start:end])
        _wide(row, planes[BENEATH_WIDE, start:end])
        _fetch(guide, blocks, block, size, row)
        _copy(row, planes[GUIDE, start:end])
        _fetch(guide, blocks, previous, size, row)
        _copy(row, planes[LAST_GUIDE, start:end])
        for k in range(0, top, STRIPE):
            stripe += 1
            stripes[stripe, BLOCK], stripes[stripe, BIN] = block, k
            stripes[stripe, PLACE] = start + MARGIN + k
        start = end


@kernel
def _describe(
    step: int,
    blocks: Longs,
    sums: Ints,
    planes: Shorts,
    stripes: Longs,
    features: Shorts,
    where: Longs,
) -> int:
    """A row of features for bin `step` of each stripe that has one. Returns how many.

    The three rows of `where` get each level's index, its stripe and its place in the planes.
    """
    count = 0
    for stripe in range(1, len(stripes) - 1):
        # Unsigned indices spare numba's checks for negative ones.
        block, one = np.uint64(stripes[stripe, BLOCK]), np.uint64(1)
        k, top = stripes[stripe, BIN] + step, blocks[block, TOP]
        if k >= top:
            continue
        at, row = np.uint64(stripes[stripe, PLACE] + step), np.uint64(count)
        below, above = at - one, at + one
        features[row, 0] = planes[OWN_TAP, below]
        features[row, 1] = planes[OWN_TAP, below - one]
        features[row, 2] = planes[OWN_TAP, below - one - one]
        features[row, 3] = planes[OWN_TAP, above]
        near = sums[NEAR, at] + 2 * stripes[stripe, BELOW] + stripes[stripe, FURTHER_BELOW]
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
        for i in range(3):
            features[row, 12 + 3 * i] = planes[LAST_TAP + i, below]
            features[row, 13 + 3 * i] = planes[LAST_TAP + i, at]
            features[row, 14 + 3 * i] = planes[LAST_TAP + i, above]
        for i in range(8):
            features[row, 21 + i] = planes[OLDER_TAP + i, at]
        for i in range(TRAITS):
            features[row, 29 + i] = blocks[block, TRAIT + i]
        features[row, 32] = 16 * min(blocks[block, AGE], 6)
        where[0, row], where[1, row], where[2, row] = blocks[block, OFFSET] + k, stripe, at
        count += 1
    return count


@kernel
def advance(
    blocks: Longs,
    stripes: Longs,
    sums: Ints,
    planes: Shorts,
    classes: Ints,
    known: Ints,
    magnitudes: Ints,
    features: Shorts,
    where: Longs,
    hidden: Shorts,
    vectors: Ints,
    distributions: Doubles,
    rows: Doubles,
    symbols: Ints,
    first_step: int,
    end_step: int,
    coded: Ints,
) -> tuple[int, int]:
    """Take in the last step's classes, and give a row and a symbol for each level of these steps.

    Several steps at once need the classes beforehand. Returns the range of the last step's rows.
    """
    start = end = 0
    for step in range(first_step, end_step):
        for row in range(len(coded)):
            index, stripe, at = (
                np.uint64(where[0, row]),
                np.uint64(where[1, row]),
                np.uint64(where[2, row]),
            )
            classes[index] = coded[row]
            known[index] = magnitude = magnitudes[np.uint64(coded[row])]
            planes[OWN_TAP, at] = tap(magnitude)
            stripes[stripe, FURTHER_BELOW], stripes[stripe, BELOW] = (
                stripes[stripe, BELOW],
                magnitude,
            )
            stripes[stripe, OWN_SUM] += magnitude - stripes[stripe, OWN_SUM] >> 3
            stripes[stripe, HISTORY_SUM] += sums[HISTORY, at] - stripes[stripe, HISTORY_SUM] >> 3
        start = end
        if step < STRIPE:
            end += _describe(step, blocks, sums, planes, stripes, features, where)
        predict(features, hidden, vectors, distributions, rows[start:end])
        coded = symbols[start:end]
        for row in range(end - start):
            coded[row] = classes[np.uint64(where[0, row])]
    return start, end
