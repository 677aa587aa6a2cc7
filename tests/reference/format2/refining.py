"""The section "Refining" of docs/format-2.md."""

import numpy as np

from ..basics import random_word
from ..model import MODEL_2
from .context import wide
from .notation import at, lg
from .rows import weighted


def run_network(name, hidden_layers, inputs):
    """Each input is broadcast to the others' shape. Gives each output in that shape."""
    values = np.stack(np.broadcast_arrays(*inputs), -1)
    for layer in hidden_layers:
        values = np.maximum(weighted(MODEL_2[f"{name}_{layer}"], values), 0)
    return np.moveaxis(weighted(MODEL_2[f"{name}_output"], values), -1, 0)


def rough(x):
    whole = np.floor(np.log2(x))
    return whole + x / 2**whole - 1


def squash(x):
    return x / (abs(x) + 1)


def refiner_inputs(w, row, c, octave):
    m, k, context = abs(w), np.arange(len(w)), row.context

    def around(*distances):
        return rough(0.25 + np.mean([at(m, side * d) for d in distances for side in (-1, 1)], 0))

    return [
        rough(m + 1),
        around(1),
        around(2, 3),
        around(4, 5, 6, 7, 8),
        rough((at(context.last, -1) + 2 * context.last + at(context.last, 1)) / 256 + 0.25),
        rough(context.history / 64 + 0.125),
        wide(context.history, -5) / 16 - 4,
        rough(context.partner / 64 + 0.5),
        (context.guide - 96) / 24,
        row.turns,
        context.gain / 64,
        row.levels != 0,
        k >= row.count,
        rough(k + 1) / 4 - 2,
        np.minimum(row.spreads, 80) / 16 - 2,
        (lg(len(w)) - octave - 10) / 2,
        c,
    ]


def signs(place, span, channel):
    keys = place.seed, (place.start + span.edge) % 2**64, span.size, channel
    words = [random_word(*keys, k) for k in range(0, span.size, 16)]
    return np.array([-1 if word >> (32 + bit) & 1 else 1 for word in words for bit in range(16)])


def refine(w, block, c, channel, payload, octave):
    """One axis's refined weights, and its noise."""
    row, (bins, damping) = block.rows[c], block.noises[c]
    o = run_network(f"{payload.profile}_refiner", ["hidden"], refiner_inputs(w, row, c, octave))
    p = 2 ** ((row.context.guide - 96) / 8)
    noise = np.sqrt(p / (p + 1)) * 2 ** ((1 - damping) / 2) * (1 + squash(o[1]))
    noise *= (np.arange(len(w)) < bins) & (row.levels == 0)
    refined = w + 0.75 * squash(4 * w) * squash(o[0])
    return refined, noise * signs(payload.place, block.span, channel)
