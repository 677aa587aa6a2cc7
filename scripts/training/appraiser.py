"""Trains the encoder's guesses of what levels cost, on the levels that it really chooses.

Those follow from the guesses in turn, so this and the entropy model are trained by turns.
"""

import numpy as np
import torch
from torch import Tensor

from rssmp_codec.arrays import Array
from rssmp_codec.encoder.appraisal import FEATURES, FURTHEST_GUESS, MOVES, ODD_ZERO, OUTPUTS, SLOPE
from rssmp_codec.native.lanes import LANES
from rssmp_codec.syntax import trace
from scripts.training.networks import arrays_of, fitted, network_from

LAYERS = {"hidden": (FEATURES, 16), "output": (16, OUTPUTS)}
LEVELS_AN_EXAMPLE = 12000
BATCH = 4096
MISS_WEIGHT = 2


def samples_in(records: list[trace.Record], rng: np.random.Generator) -> Array:
    """Rows of the features, the weight's magnitude, and twice the level plus its turn."""
    vectors, outcomes, waiting = [], [], []
    for record in records:
        if record.kind == trace.APPRAISING:
            waiting.append(record)
            continue
        for _, at, count, features in waiting:
            if rng.random() * len(records) * LANES < LEVELS_AN_EXAMPLE:
                outcomes.append(record.values[at : at + min(count, LANES)])
                vectors.append(features.view(np.float32).reshape(-1, LANES).T[: len(outcomes[-1])])
        waiting = []
    if not vectors:
        return np.zeros((0, FEATURES + 2), np.float32)
    return np.column_stack([np.vstack(vectors), np.hstack(outcomes)]).astype(np.float32)


def _loss(bits: Tensor, outcomes: Tensor) -> Tensor:
    """The level's bits, and a charge that is least where each quantiser's odds sum to one."""
    level, turn = outcomes.long() >> 1, outcomes.long() & 1
    slope, first = bits[:, SLOPE].clamp(max=3).exp2(), 4 - turn
    own = torch.where(level > 2, first, torch.where(level < turn, ODD_ZERO, level))
    paid = bits.gather(1, own[:, None])[:, 0] + slope * (level - first).clamp(min=0)
    odds, tail = (-bits).exp2(), -2 / torch.expm1(-2 * np.log(2) * slope)
    even = odds[:, 0] + 2 * odds[:, 2] + tail * odds[:, 4]
    odd = odds[:, ODD_ZERO] + 2 * odds[:, 1] + tail * odds[:, 3]
    sums = torch.stack([even, odd], 1).log2()
    paid = paid + sums.gather(1, turn[:, None])[:, 0]
    return (
        torch.where(paid > 30, 30 * (1 + (paid / 30).log()), paid) + sums.square().sum(1)
    ).mean()


def _misses(moves: Tensor, aims: Tensor, outcomes: Tensor) -> Tensor:
    """Least where each small level is moved to the mean of the weights that it stands for."""
    levels = torch.arange(1, moves.shape[1] + 1)
    wanted = (aims[:, None] - levels).clamp(-3 * FURTHEST_GUESS, 3 * FURTHEST_GUESS)
    chosen = outcomes.long()[:, None] >> 1 == levels
    return ((moves - wanted).square() * chosen + 1e-3 * moves.square()).sum(1).mean()


def train(name: str, samples: Array, steps: int, arrays: dict[str, Array]) -> dict[str, Array]:
    rng, network = np.random.default_rng(0), network_from(f"{name}_appraiser", LAYERS, arrays)
    rows = torch.from_numpy(rng.permutation(samples))

    def loss() -> Tensor:
        batch = rows[rng.integers(max(len(rows) - BATCH, 1)) :][:BATCH]
        outputs, (aims, outcomes) = network(batch[:, :-2]), batch[:, -2:].T
        return _loss(outputs, outcomes) + MISS_WEIGHT * _misses(outputs[:, MOVES:], aims, outcomes)

    fitted(f"{name}'s appraiser", list(network.parameters()), loss, steps, 1e-2)
    if name == "envelope":  # Its levels are not refined.
        for parameter in network[-1].parameters():
            parameter.data[MOVES:] = 0
    return arrays_of(f"{name}_appraiser", LAYERS, network)


def untrained() -> dict[str, Array]:
    """Each level costs a little more than the one below."""
    hidden, output = (
        np.zeros((units, inputs + 1), np.float16) for inputs, units in LAYERS.values()
    )
    output[:MOVES, -1] = 1, 1.8, 2.2, 2.4, 2.5, 1.5, -8
    return {
        f"{name}_appraiser_{layer}": weights
        for name in ("listen", "snr", "envelope")
        for layer, weights in zip(LAYERS, (hidden, output), strict=True)
    }
