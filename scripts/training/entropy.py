"""Trains the entropy model on what the encoder really writes."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch

from rssmp_codec.arrays import Array, Ints
from rssmp_codec.bitstream import contexts, envelope, layers, levels
from rssmp_codec.bitstream.model import Model
from rssmp_codec.bitstream.network import (
    BATCH,
    LARGEST_ACTIVATION,
    SHAPES,
    SPREADS,
    UNITS,
    WEIGHT_BITS,
    predict,
)
from rssmp_codec.bitstream.range_coder import Reader
from rssmp_codec.profiles import listen_decoder, snr_decoder
from scripts.training import tables
from scripts.training.coding import Example

NETWORKS = ("snr", "listen", "envelope")
WEIGHT_ONE, ACTIVATION_ONE = 1 << WEIGHT_BITS, 48
LARGEST_FEATURE = 320
PRIOR_LEVELS = 1500
SAMPLES_A_CALL = 20000
ADVANCE_PARAMETERS = tuple(inspect.signature(contexts.advance).parameters)


class Recorder:
    """Listens in while payloads are parsed."""

    def __init__(self) -> None:
        self.features: dict[str, list[Array]] = defaultdict(list)
        self.classes: dict[str, list[Array]] = defaultdict(list)
        self.seen = {name: np.zeros(shape) for name, shape in tables.SIDE_TABLES.items()}
        self._rng = np.random.default_rng(0)

    def hear(self, example: Example) -> None:
        real_table, real_symbol, contexts_asked = Model.table, Reader.symbol, []

        def table(model: Model, *context: Any) -> Any:
            contexts_asked.append(context)
            return real_table(model, *context)

        def symbol(reader: Reader, *arguments: Any) -> int:
            value, (name, row, column) = real_symbol(reader, *arguments), contexts_asked.pop()
            self.seen[name][row, column, value] += 1
            return value

        with (
            mock.patch.object(Model, "table", table),
            mock.patch.object(Reader, "symbol", symbol),
            mock.patch.object(layers, "code_levels", self._code_levels),
            mock.patch.object(envelope, "code_levels", self._code_levels),
        ):
            decoder = listen_decoder if example.profile == "listen" else snr_decoder
            decoder.atoms(example.payload, example.place)

    def _code_levels(
        self, coder: Reader, empty: Ints, layout: levels.Layout, model: Model, network: str
    ) -> Ints:
        real_advance, described, classes = contexts.advance, [], []

        def advance(*arguments: Any) -> tuple[int, int]:
            given = dict(zip(ADVANCE_PARAMETERS, arguments, strict=True))
            classes.append(given["coded"].copy())
            last, end = real_advance(*arguments)
            described.append(given["features"][:end, : contexts.FEATURES].copy())
            return last, end

        with mock.patch.object(contexts, "advance", advance):
            coded = levels.code_levels(coder, empty, layout, model, network)
        if described:
            features, targets = np.concatenate(described), np.concatenate(classes)
            kept = self._rng.permutation(len(targets))[:SAMPLES_A_CALL]
            self.features[network].append(features[kept])
            self.classes[network].append(targets[kept])
        return coded


def _bits(outputs: torch.Tensor, classes: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
    """The cost under the table, interpolated so that it has a gradient."""
    places = outputs * torch.tensor([12.0, 2.0]) + torch.tensor([20.0, 3.0])
    held = torch.minimum(places.clamp(min=0), torch.tensor([SPREADS - 1.001, SHAPES - 1.001]))
    (spread, shape), (u, v) = held.long().T, held.frac().T
    at, width = (spread * SHAPES + shape) * levels.CLASSES + classes, levels.CLASSES
    low = torch.lerp(table[at], table[at + width], v)
    high = torch.lerp(table[at + SHAPES * width], table[at + (SHAPES + 1) * width], v)
    return (torch.lerp(low, high, u) + 1e-3 * (places - held).square().sum(1)).mean()


def train_network(features: Array, classes: Array, steps: int) -> Iterator[Array]:
    """Both layers, in the codec's fixed point."""
    table = torch.tensor(-np.log2(tables.class_probabilities()), dtype=torch.float32).ravel()
    order = np.random.default_rng(0).permutation(len(classes))
    inputs, targets = torch.from_numpy(features[order]), torch.from_numpy(classes[order]).long()
    sample = inputs[:100000].float()
    centre, scale = sample.mean(0), 1 / sample.std(0).clamp(min=24)
    scale[sample.std(0) == 0] = 0
    linear = torch.nn.Linear(contexts.FEATURES, UNITS), torch.nn.Linear(UNITS, 2)
    clip = torch.nn.Hardtanh(0, LARGEST_ACTIVATION / ACTIVATION_ONE)
    network = torch.nn.Sequential(linear[0], clip, linear[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 8e-3, total_steps=steps, pct_start=0.1
    )
    losses = []
    for first in np.random.default_rng(1).integers(max(len(targets) - 2048, 1), size=steps):
        batch = slice(first, first + 2048)
        loss = _bits(network((inputs[batch] - centre) * scale), targets[batch], table)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    print(f"{len(targets)} levels, {np.mean(losses[-steps // 10 :]):.4f} bits a class", flush=True)

    hidden, output = (torch.cat([each.weight.T, each.bias[None]]).detach() for each in linear)
    hidden[:-1] *= scale[:, None]
    hidden[-1] -= centre @ hidden[:-1]
    hidden *= ACTIVATION_ONE
    output[:-1] /= ACTIVATION_ONE
    output *= torch.tensor([12.0 * 8, 2.0 * 32])
    # The halves turn the codec's rounding down into rounding to nearest.
    output[-1] += torch.tensor([20.5 * 8, 3.5 * 32])
    hidden[-1] += 0.5
    for layer, largest in ((hidden, LARGEST_FEATURE), (output, LARGEST_ACTIVATION)):
        fixed = (layer * WEIGHT_ONE).round().int().numpy()
        largest_sum = (np.abs(fixed[:-1]).sum(0) * largest + np.abs(fixed[-1])).max()
        if np.abs(fixed[:-1]).max() >= 2**15 or largest_sum >= 2**31:
            raise OverflowError("this network would not fit 16-bit weights and 32-bit sums")
        yield np.ascontiguousarray(fixed.T if layer is output else fixed)


def refit_classes(recorder: Recorder, arrays: dict[str, Array]) -> Array:
    """Move each distribution towards the classes that really occur where the networks pick it."""
    seen = np.zeros((SPREADS * SHAPES, levels.CLASSES))
    numbers = np.arange(len(seen), dtype=np.float64)[:, None]
    for name, batches in recorder.features.items():
        weights = Model(arrays).network(name)
        for features, classes in zip(batches, recorder.classes[name], strict=True):
            padding = (0, BATCH), (0, 2 * len(weights.hidden) - contexts.FEATURES)
            picked = np.empty((len(classes), 1))
            predict(np.pad(features, padding), *weights, numbers, picked)
            np.add.at(seen, (picked[:, 0].astype(int), classes), 1)
    return tables.as_counts(seen + PRIOR_LEVELS * tables.class_probabilities())


def train(examples: list[Example], steps: int) -> dict[str, Array]:
    recorder = Recorder()
    for example in examples:
        recorder.hear(example)
    arrays = {name: tables.side_counts(seen) for name, seen in recorder.seen.items()}
    for name in recorder.features:
        features, classes = (
            np.concatenate(recorder.features[name]),
            np.concatenate(recorder.classes[name]),
        )
        trained = train_network(features, classes, steps // 2 if name == "envelope" else steps)
        arrays[f"{name}_hidden"], arrays[f"{name}_output"] = trained
    return arrays | {"classes": refit_classes(recorder, arrays)}


def untrained() -> dict[str, Array]:
    """A model that is poor but works, for the first encodings."""
    arrays = {
        name: tables.side_counts(np.zeros(shape)) for name, shape in tables.SIDE_TABLES.items()
    }
    hidden = np.zeros((contexts.FEATURES + 1, UNITS), np.int32)
    output = np.zeros((2, UNITS + 1), np.int32)
    # The spread follows the mean of the nearest levels alone.
    hidden[4, 0] = WEIGHT_ONE
    output[0, 0], output[:, -1] = 2 * WEIGHT_ONE, (0, 5 * 32 * WEIGHT_ONE)
    for name in NETWORKS:
        arrays |= {f"{name}_hidden": hidden, f"{name}_output": output}
    return arrays | {"classes": tables.as_counts(tables.class_probabilities())}
