"""Trains the entropy model on what the encoder really writes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy import signal
from torch import Tensor
from torch.nn import functional

from rssmp_codec.arrays import Array
from rssmp_codec.native.lanes import LANES
from rssmp_codec.syntax import trace
from rssmp_codec.syntax.choices import ALPHABET, CONTEXTS
from rssmp_codec.syntax.coder import FEWEST_COUNTS, WHOLE
from rssmp_codec.syntax.contexts import LARGEST_CONTEXT, PAIRS
from rssmp_codec.syntax.levels import ESCAPE, LARGEST_SPREAD, SPREAD_OF_ONE, SPREADS
from rssmp_codec.syntax.prediction import (
    LARGEST_ACTIVATION,
    LARGEST_DOUBLINGS,
    LARGEST_PAIR,
    LAST_WEIGHT,
    OUTPUT_BITS,
    SECOND_WEIGHT,
    SHAPE,
    SHAPE_SLOPE,
    SHAPES,
    WEIGHT_BITS,
)
from scripts.training.coding import Example
from scripts.training.networks import fitted

FEATURES, UNITS = 2 * PAIRS + 4, 32
ACTIVATION_ONE = 96
"""What the codec's integer is for a value of 1 in training."""
OUTPUT_GAINS, OUTPUT_MIDDLES = (1.5,) * 6 + (2, 0.7), (8.5, 8.5, 7, 7, 7, 7, 4, 0)
LARGEST_FEATURE = 400
PRIOR_LEVELS = 4000
LEVELS_AN_EXAMPLE = 24000
BATCH = 4096


class Levels(NamedTuple):
    features: Array
    below: Array
    """What the network's outputs weigh: 1 for the turn below, and four magnitudes in levels."""
    indices: Array
    turns: Array


def _levels(records: list[trace.Record], rng: np.random.Generator) -> Levels:
    """A row has a record of features for each 16 levels, then its levels, then its turns."""
    vectors = np.array([each.values for each in records if each.kind == trace.FEATURES])
    features = vectors.reshape(-1, PAIRS, LANES).transpose(0, 2, 1)
    rows = [each for each in records if each.kind == trace.CONTEXT and len(each.values)]
    share, first, parts = LEVELS_AN_EXAMPLE / (LANES * len(vectors)), 0, []
    for levels, turns in zip(rows[::2], rows[1::2], strict=True):
        sizes = np.abs(levels.values)
        kept = np.flatnonzero(rng.random(len(sizes)) < share)
        own = features[first + kept // LANES, kept % LANES].copy().view(np.int16)
        traits = np.tile(np.int16([*levels[1:3], *turns[1:3]]), (len(kept), 1))
        late = np.r_[0, 0, np.minimum(sizes, LARGEST_CONTEXT - 1)]
        means = (signal.lfilter([rate], [1, rate - 1], late)[kept] for rate in (1 / 4, 1 / 32))
        odd = np.r_[0, turns.values][kept]
        below = np.float32([1 - odd, odd, late[kept + 1], late[kept], *means]).T
        turn = turns.values[kept]
        parts.append((np.hstack([own, traits]), below, sizes[kept] + turn >> 1, np.int8(turn)))
        first += -(-len(sizes) // LANES)
    return Levels(*map(np.concatenate, zip(*parts, strict=True)))


def _raised(logs: Tensor) -> Tensor:
    """Two to the power, linear in each octave."""
    return logs.floor().exp2() * (1 + logs - logs.floor())


def _places(outputs: Tensor, below: Tensor) -> tuple[Tensor, Tensor]:
    """The spread and the shape, before they are rounded down."""
    expected = (_raised(outputs[:, :SHAPE].clamp(0, LARGEST_DOUBLINGS) - 10) * below).sum(1)
    whole = expected.detach().log2().floor()
    pair = (below[:, LAST_WEIGHT] + below[:, SECOND_WEIGHT]).clamp(max=LARGEST_PAIR)
    shape = outputs[:, SHAPE] + pair * outputs[:, SHAPE_SLOPE]
    return 8 * (whole + expected / whole.exp2() - 1) + SPREAD_OF_ONE, shape


def _survival(bounds: Tensor, spread: Tensor, shape: Tensor) -> Tensor:
    """The log of the chance that a magnitude passes each bound: Weibull's, from heavy to light."""
    return -(((bounds + 1e-9) / _raised((spread - SPREAD_OF_ONE) / 8)) ** (0.55 + shape / 6))


def _bounds(indices: Tensor, turns: Tensor) -> Tensor:
    """The least magnitude that is rounded to each index."""
    first = torch.where(turns > 0, 0.5, 1.1)
    return torch.where(indices > 1, 2 * indices - 1 - turns, first * indices)


def _bits(spread: Tensor, shape: Tensor, indices: Tensor, turns: Tensor) -> Tensor:
    low, high = (
        _survival(_bounds(indices + n, turns), spread, shape).clamp(min=-1e4) for n in (0, 1)
    )
    return -(low.clamp(min=-40) + torch.log(1e-12 - torch.expm1(high - low))) / np.log(2)


class Distributions(torch.nn.Module):
    """Weibull's family, and smooth corrections to it that are learned with the network."""

    def __init__(self) -> None:
        super().__init__()
        sizes = SPREADS, SHAPES, 2, LANES
        spread, shape, turn, symbol = torch.meshgrid(
            *(torch.arange(n, dtype=torch.float64) for n in sizes), indexing="ij"
        )
        shifted = spread >= SPREADS - 8
        passed = _survival(_bounds(symbol * (1 + shifted), turn), spread, shape).exp()
        self._logs = (passed - functional.pad(passed[..., 1:], (0, 1)) + 1e-7).log().float()
        self.corrections = torch.nn.Parameter(torch.zeros(1, 2 * LANES, 12, 3))

    def table(self) -> Tensor:
        """The log of each probability, by spread, shape, quantiser and symbol."""
        size = SPREADS - 8, SHAPES
        smooth = functional.interpolate(self.corrections, size, mode="bilinear", align_corners=True)
        smooth = functional.pad(smooth[0].permute(1, 2, 0), (0, 0, 0, 0, 0, 8))
        return (self._logs + smooth.view_as(self._logs)).log_softmax(-1)

    def forward(self, spread: Tensor, shape: Tensor, indices: Tensor, turns: Tensor) -> Tensor:
        """In bits."""
        row, column = spread.clamp(max=SPREADS - 9.001), shape.clamp(max=SHAPES - 1.001)
        at = ((row.long() * SHAPES + column.long()) * 2 + turns) * LANES + indices.clamp(max=ESCAPE)
        corners = torch.tensor([[0, 1], [SHAPES, SHAPES + 1]])[..., None] * (2 * LANES)
        logs = self.table().view(-1).gather(0, (at + corners).view(-1)).view(2, 2, -1)
        tabled = -torch.lerp(*torch.lerp(*logs, row.frac()), column.frac()) / np.log(2)
        tabled = tabled + (indices >= ESCAPE) * (1 + 2 * (indices - ESCAPE + 1).clamp(min=1).log2())
        large = torch.nonzero(spread > SPREADS - 9)[:, 0]
        plain = _bits(spread[large], shape[large], indices[large].float(), turns[large].float())
        return tabled.index_put((large,), plain)


def as_counts(weights: Array) -> Array:
    """Even counts of few digits, which pack well. The likeliest takes what they leave of WHOLE."""
    counts = np.maximum(weights / weights.sum(-1, keepdims=True) * WHOLE, 2 * FEWEST_COUNTS)
    grain = 2.0 ** np.maximum(np.floor(np.log2(counts)) - 5, 1)
    counts = (np.round(counts / grain) * grain).astype(np.int32)
    likeliest = np.arange(counts.shape[-1]) == counts.argmax(-1, keepdims=True)
    return (counts + likeliest * (WHOLE - counts.sum(-1, keepdims=True))).astype(np.int32)


def train_network(name: str, levels: Levels, steps: int) -> tuple[Array, Array, Array]:
    """Both layers, in the codec's fixed point, and the distributions."""
    order = np.random.default_rng(0).permutation(len(levels.indices))
    inputs, below, indices, turns = (torch.from_numpy(each[order]) for each in levels)
    sample = inputs[:100000].float()
    centre, scale = sample.mean(0), (sample.std(0) > 0) / sample.std(0).clamp(min=12)
    linear = torch.nn.Linear(FEATURES, UNITS), torch.nn.Linear(UNITS, SHAPE_SLOPE + 1)
    network = torch.nn.Sequential(
        linear[0], torch.nn.Hardtanh(0, LARGEST_ACTIVATION / ACTIVATION_ONE), linear[1]
    )
    gains, middles = torch.tensor(OUTPUT_GAINS), torch.tensor(OUTPUT_MIDDLES)
    distributions, rng = Distributions(), np.random.default_rng(1)

    def loss() -> Tensor:
        batch = slice(first := rng.integers(max(len(indices) - BATCH, 1)), first + BATCH)
        outputs = network((inputs[batch] - centre) * scale) * gains + middles
        spread, shape = (each - 0.5 for each in _places(outputs, below[batch]))
        held = spread.clamp(0, LARGEST_SPREAD), shape.clamp(0, SHAPES - 1)
        bits = distributions(*held, indices[batch].long(), turns[batch].long()).mean()
        negative = outputs[:, :SHAPE].clamp(max=0)
        return bits + 1e-4 * ((shape - held[1]).square() + negative.square().sum(1)).mean()

    fitted(f"{name}'s bits", [*network.parameters(), distributions.corrections], loss, steps, 1e-2)
    hidden, output = (torch.cat([each.weight.T, each.bias[None]]).detach() for each in linear)
    hidden[:-1] *= scale[:, None]
    hidden[-1] -= centre @ hidden[:-1]
    output *= gains
    output[:-1] /= ACTIVATION_ONE
    output[-1] += middles
    # The half turns the codec's rounding down into rounding to nearest.
    hidden = hidden * ACTIVATION_ONE + 0.5 * (torch.arange(FEATURES + 1) == FEATURES)[:, None]
    layers = hidden * (1 << WEIGHT_BITS), output * (1 << OUTPUT_BITS)
    fixed = [layer.round().int().numpy() for layer in layers]
    for layer, largest in zip(fixed, (LARGEST_FEATURE, LARGEST_ACTIVATION), strict=True):
        sums = np.abs(layer[:-1]).sum(0) * largest + np.abs(layer[-1])
        if np.abs(layer[:-1]).max() >= 2**15 or sums.max() >= 2**31:
            raise OverflowError("this network would not fit 16-bit weights and 32-bit sums")
    return fixed[0].T.copy(), fixed[1].T.copy(), distributions.table().detach().exp().numpy()


def fit_counts(levels: Levels, hidden: Array, output: Array, prior: Array) -> Array:
    """Move each distribution towards the symbols that really occur where the network picks it."""
    seen = np.zeros((SPREADS, SHAPES, 2, LANES))
    for first in range(0, len(levels.indices), 1 << 16):
        features, below, indices, turns = (each[first : first + (1 << 16)] for each in levels)
        sums = features @ hidden[:, :-1].T.astype(float) + hidden[:, -1]
        units = (sums // (1 << WEIGHT_BITS)).clip(0, LARGEST_ACTIVATION)
        outputs = (units @ output[:, :-1].T + output[:, -1]) / (1 << OUTPUT_BITS)
        spread, shape = (
            each.int().numpy() for each in _places(*map(torch.tensor, (outputs, below)))
        )
        spread, shape = spread.clip(0, LARGEST_SPREAD), shape.clip(0, SHAPES - 1)
        shift = np.maximum(spread - (SPREADS - 16) >> 3, 0)
        row = np.where(shift > 0, SPREADS - 8 + spread % 8, spread)
        np.add.at(seen, (row, shape, turns, np.minimum(indices >> shift, ESCAPE)), 1)
    return as_counts(seen + PRIOR_LEVELS * prior)


def listen_in(examples: Iterable[Example]) -> tuple[dict[str, Levels], dict[str, Array]]:
    """By network, a sample of its levels; and by profile, how often each choice was made."""
    rng, samples = np.random.default_rng(0), defaultdict(list)
    seen: dict[str, Array] = defaultdict(lambda: np.zeros((CONTEXTS, ALPHABET)))
    for example in examples:
        records = example.records(trace.CONTEXT, trace.FEATURES, trace.CHOICE, trace.CELLS)
        for kind, context, value, _ in records:
            if kind == trace.CHOICE:
                seen[example.profile][context, value] += 1
        atoms = [record.kind for record in records].index(trace.CELLS)
        for name, part in ("envelope", records[:atoms]), (example.profile, records[atoms:]):
            if any(record.kind == trace.FEATURES for record in part):
                samples[name].append(_levels(part, rng))
    levels = {
        name: Levels(*map(np.concatenate, zip(*parts, strict=True)))
        for name, parts in samples.items()
    }
    return levels, seen


def train(examples: Iterable[Example], steps: int) -> dict[str, Array]:
    levels, seen = listen_in(examples)
    arrays = {f"{profile}_choices": as_counts(counts + 0.1) for profile, counts in seen.items()}
    for name, own in levels.items():
        hidden, output, prior = train_network(name, own, steps)
        counts = fit_counts(own, hidden, output, prior)
        arrays |= {f"{name}_hidden": hidden, f"{name}_output": output, f"{name}_counts": counts}
    return arrays


def untrained() -> dict[str, Array]:
    """A model that is poor but works: the spread follows the levels below alone."""
    hidden = np.zeros((UNITS, FEATURES + 1), np.int32)
    output = np.zeros((SHAPE_SLOPE + 1, UNITS + 1), np.int32)
    output[:, -1] = np.array([6, 6, 7, 7, 9, 8, 3, 0]) << OUTPUT_BITS
    arrays = {
        f"{name}_choices": as_counts(np.ones((CONTEXTS, ALPHABET))) for name in ("listen", "snr")
    }
    for name in "listen", "snr", "envelope":
        arrays |= {
            f"{name}_hidden": hidden,
            f"{name}_output": output,
            f"{name}_counts": as_counts(Distributions().table().detach().exp().double().numpy()),
        }
    return arrays
