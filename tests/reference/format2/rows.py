"""The section "Rows of levels" of docs/format-2.md."""

from typing import NamedTuple

import numpy as np

from ..model import MODEL_2
from .bundles import Bundles
from .context import Context, magnitude
from .notation import clamp, fine, zeros


class Row(NamedTuple):
    levels: np.ndarray
    turns: np.ndarray
    spreads: np.ndarray
    count: int
    period: int
    context: Context
    """As it was when the row was read."""
    state: int
    """After the last level."""
    escapes: int
    most_extra: int


def weighted(matrix, inputs):
    """Each unit's weighted sum plus its bias."""
    return inputs @ matrix[:, :-1].T + matrix[:, -1]


def predict(network, inputs):
    units = np.clip(weighted(MODEL_2[f"{network}_hidden"], inputs) // 256, 0, 2047)
    return weighted(MODEL_2[f"{network}_output"], units)


def raised(x):
    y = clamp(x, 0, 30 * 65536)
    return (65536 + y % 65536) * 2 ** (y // 65536) // 65536


def read_row(reader, network, context, traits, count, period=0, state=0):
    levels, turns, spreads, own = zeros(4, len(context.guide))
    early, counts = context.early_inputs() if count else None, MODEL_2[f"{network}_counts"]
    turn = first = second = quick = slow = most_extra = 0
    bundles = Bundles(reader)
    for k in range(count):
        if k % 16 == 0:
            late = context.late_inputs(own, period, k, k + 16)
            inputs = np.column_stack([early[k : k + 16], *late, np.tile(traits, (16, 1))])
            outputs = predict(network, inputs).tolist()
        o = outputs[k % 16]
        expected = 64 * raised(o[turn]) + raised(o[2]) * first + raised(o[3]) * second
        expected += raised(o[4]) * quick + raised(o[5]) * (slow // 4)
        spreads[k] = spread = clamp(fine(expected, 8) - 82, 0, 231)
        shape = clamp((o[6] // 16 + min((first + second) // 64, 4) * (o[7] // 16)) // 4096, 0, 7)
        extra, row = (0, spread) if spread < 72 else ((spread - 64) // 8, 72 + spread % 8)
        turns[k] = turn = state % 2
        index, negative = bundles.read_index(counts[row, shape, turn].tolist(), extra)
        levels[k] = max(2 * index - turn, 0) * (-1 if negative else 1)
        state = (state // 2) ^ (166 * turn) ^ (121 * (index % 2))
        quick += (first - quick) // 4
        slow += (4 * first - slow) // 32
        second, first = first, int(magnitude(levels[k]))
        own[k], most_extra = first, max(most_extra, extra)
    bundles.close()
    return Row(levels, turns, spreads, count, period, context, state, bundles.escapes, most_extra)
