"""Blocks of levels, their contexts and the integer network, after docs/format-1.md."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..model import MODEL_1


@dataclass
class Block:
    size: int
    top: int
    age: int
    partner: Block | None
    round: int
    traits: list
    beneath: np.ndarray
    guide: np.ndarray

    def __post_init__(self):
        self.classes, self.own, self.history, self.levels = np.zeros((4, self.size), np.int64)
        self.own_sum, self.history_sum = defaultdict(int), defaultdict(int)


def clamp(value, least, most):
    return min(max(value, least), most)


def log2(value):
    return int(value).bit_length() - 1


def width(class_):
    return 2 ** (class_ // 2 - 2)


def least(class_):
    return (2 + class_ % 2) * width(class_)


def compand(value):
    return 16 * log2(value) + 16 * value // 2 ** log2(value) - 16


@cache
def tap(value):
    return compand(value // 16 + 8) - 48


@cache
def mean(value):
    return compand(min(value, 2**23) + 8) - 48


def wide(values, k):
    return mean(sum(values[j] for j in range(k - 6, k + 7)) // 8)


def resample(values, size):
    if len(values) < size:
        return np.repeat(values, size // len(values))
    return values.reshape(size, -1).sum(1) // (len(values) // size)


def open_block(blocks, index):
    """Work out the block's history, and give the lists that its features look at."""
    block = blocks[index]
    previous = blocks[index - 1] if block.age >= 1 else None
    older = blocks[index - 2] if block.age >= 2 else None

    def of(other, name):
        return resample(getattr(other, name) if other else np.zeros(1, np.int64), block.size)

    last, former = of(previous, "own"), of(previous, "history")
    block.history = former + (last - former) * (64 // clamp(block.age, 1, 8)) // 64
    lists = [block.own, last, of(older, "own"), of(block.partner, "own"), block.history]
    lists += [block.beneath, block.guide, of(previous, "guide")]
    # The zeros at the end also serve the negative indices.
    return [values.tolist() + [0] * 6 for values in lists]


def features(block, lists, k):
    own, last, older, mate, history, beneath, guide, last_guide = lists
    stripe, turn = divmod(k, 32)
    near = last[k - 1] + 2 * last[k] + last[k + 1] + older[k] + 2 * own[k - 1] + own[k - 2]
    sums = block.own_sum, block.history_sum
    return [
        *(tap(own[j]) for j in (k - 1, k - 2, k - 3, k + 1)),
        mean(near // 8),
        *(mean(each[stripe]) for each in sums),
        *(mean((each[stripe - 1] + each[stripe + 1]) // 2) for each in sums),
        *map(compand, (turn + 1, k + 1, block.top - k)),
        *(tap(values[j]) for values in (last, history, mate) for j in (k - 1, k, k + 1)),
        tap(older[k]),
        tap(beneath[k]),
        *(wide(values, k) for values in (last, history, mate, beneath)),
        guide[k],
        last_guide[k],
        *block.traits,
        16 * min(block.age, 6),
    ]


def counts(network, inputs, used):
    hidden, output = MODEL_1[f"{network}_hidden"], MODEL_1[f"{network}_output"]
    units = np.minimum(np.maximum((hidden[33] + inputs @ hidden[:33]) // 256, 0), 1023)
    first, second = (output[:, 32] + output[:, :32] @ units).tolist()
    row = MODEL_1["classes"][
        8 * clamp(first // 2048, 0, 143) + clamp(second // 8192, 0, 7)
    ].tolist()
    return [*row[: used - 1], sum(row[used - 1 :])]


def read_round(reader, opened, network, used):
    for turn in range(32):
        bins = [(block, lists, k) for block, lists in opened for k in range(turn, block.top, 32)]
        classes = [reader.symbol(counts(network, features(*each), used)) for each in bins]
        for (block, (own, *_), k), class_ in zip(bins, classes, strict=True):
            middle = class_ if class_ < 8 else min(least(class_) + width(class_) // 2, 65536)
            block.classes[k] = class_
            block.own[k] = own[k] = 256 * middle
            for sums, value in ((block.own_sum, own[k]), (block.history_sum, block.history[k])):
                sums[k // 32] += (int(value) - sums[k // 32]) // 8


def read_levels(reader, blocks, network):
    """Set each block's `levels`."""
    used = reader.uniform(48) + 1
    if used == 1:
        return
    for round_ in sorted({block.round for block in blocks}):
        opened = [(b, open_block(blocks, i)) for i, b in enumerate(blocks) if b.round == round_]
        read_round(reader, opened, network, used)
    bins = [(b, k, int(b.classes[k])) for b in blocks for k in np.flatnonzero(b.classes)]
    signs = [-1 if reader.uniform(2) else 1 for _ in bins]
    lows = [reader.uniform(min(width(n), 4096)) if n >= 8 else 0 for *_, n in bins]
    highs = [reader.uniform(max(width(n) // 4096, 1)) if n >= 8 else 0 for *_, n in bins]
    for (block, k, n), sign, low, high in zip(bins, signs, lows, highs, strict=True):
        block.levels[k] = sign * (n if n < 8 else least(n) + 4096 * high + low)
