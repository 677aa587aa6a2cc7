"""Trains the refining and restoring networks together, through the decoder's last stages."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rssmp_codec.arrays import Array
from rssmp_codec.decoder.format2 import refining, restoring
from rssmp_codec.decoder.format2.bands import hop_of, in_vectors
from rssmp_codec.decoder.format2.envelope import UNIT
from rssmp_codec.decoder.format2.masking import loudness_at
from rssmp_codec.encoder.basis import Basis
from rssmp_codec.encoder.group import Group
from rssmp_codec.native.lanes import LANES
from rssmp_codec.syntax import head, trace
from rssmp_codec.syntax.head import UNIT_STEP
from scripts.training import hearing
from scripts.training.coding import Example, place_of
from scripts.training.networks import arrays_of, fitted, network_from
from scripts.training.synthesis import RATE

REFINER = {"hidden": (refining.FEATURES, 32), "output": (32, 2)}
RESTORER = {"first": (restoring.FEATURES, 32), "second": (32, 16), "output": (16, 2)}
HOP = hop_of(RATE)
CROP, EDGE = 192, restoring.REACH + 1
"""The frames that one step judges, and those on each side that only have a say."""


class Crop(NamedTuple):
    """A stretch of an example, as the decoder has it before refining."""

    group: Group
    """Only its transforms are used."""
    basis: Basis
    rows: Tensor
    """For each vector of bins that is refined: the features, the weights and the signed noise."""
    places: Tensor
    """Of those bins, among all the channels' atoms."""
    steps: Tensor
    turns: Tensor
    cells: list[trace.Record]
    first: int
    """In frames of the envelope."""


@cache
def _zones(size: int) -> Array:
    starts = [head.zone_start(zone, size, RATE) for zone in range(len(head.ZONES) + 1)]
    return np.repeat(np.arange(len(head.ZONES)), np.diff(starts))


def crop_of(example: Example, first: int) -> Crop:
    """Of an example with a single layer."""
    start, frames, channels = (
        (first - EDGE - 1) * HOP,
        (CROP + 2 * EDGE + 1) * HOP,
        len(example.clip),
    )
    records = example.records(trace.BLOCK, trace.REFINING, trace.CELLS, first=start, frames=frames)
    cells = [record for record in records if record.kind == trace.CELLS]
    blocks = [record for record in records if record.kind == trace.BLOCK]
    edges = np.array(
        [*(block.first for block in blocks[::channels]), blocks[-1].first + len(blocks[-1].values)]
    )
    slopes = 16 * np.array(
        [blocks[0].second >> 16, *(block.second & 0xFFFF for block in blocks[::channels])]
    )
    basis, rows, places = Basis(edges - start, slopes), [], []
    for kind, which, at, values in records:
        if kind == trace.BLOCK:
            offset = which - edges[0]
        elif kind == trace.REFINING:
            rows.append(values), places.append(which * basis.length + offset + at)
    steps = np.array(
        [np.concatenate([b.values for b in blocks[c::channels]]) for c in range(channels)]
    )
    angles = cells[5].values[np.concatenate([_zones(size) for size in np.diff(edges)])] * (
        np.pi / head.ANGLES
    )
    silence = np.zeros((channels, frames), np.float32)
    return Crop(
        Group(list(silence), 0, place_of(silence), [16384]),
        basis,
        torch.from_numpy(
            np.array(rows, np.int32).view(np.float32).reshape(-1, refining.FEATURES + 2, LANES)
        ),
        torch.from_numpy(np.array(places, int)[:, None] + np.arange(LANES)).ravel(),
        torch.from_numpy(steps.view(np.float32)),
        torch.tensor(np.array([np.cos(angles), np.sin(angles)]), dtype=torch.float32),
        cells,
        first,
    )


class _Synthesis(torch.autograd.Function):
    """The basis is orthonormal, so the gradient is an analysis."""

    @staticmethod
    def forward(context: Any, weights: Tensor, crop: Crop) -> Tensor:
        context.crop, group = crop, crop.group
        signals = np.zeros_like(group.signals)
        group.add(weights.detach().contiguous().numpy(), crop.basis, UNIT_STEP, signals)
        return torch.from_numpy(signals[:, group.lead : -group.lead])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        group, basis = context.crop[:2]
        signals = functional.pad(gradient, (group.lead, group.lead)).contiguous().numpy()
        return torch.from_numpy(group.analyse(signals, basis, UNIT_STEP)), None


def _squashed(values: Tensor) -> Tensor:
    return values / (values.abs() + 1)


def refined(refiner: torch.nn.Module, crop: Crop) -> list[Tensor]:
    """The atoms' signals and the noise's."""
    move, fill = _squashed(refiner(crop.rows[:, :-2].transpose(1, 2))).unbind(-1)
    values, signed, signals = crop.rows[:, -2], crop.rows[:, -1], []
    for part in values + refining.LARGEST_MOVE * _squashed(4 * values) * move, signed * (fill + 1):
        weights = (
            torch.zeros(crop.steps.numel())
            .index_put((crop.places,), part.ravel())
            .view_as(crop.steps)
        )
        if len(weights) == 2:
            (cos, sin), (first, second) = crop.turns, weights
            weights = torch.stack([cos * first - sin * second, cos * second + sin * first])
        signals.append(_Synthesis.apply(weights * crop.steps, crop))
    return signals


@cache
def _triangles(centres: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """From bands to bins, and from bins' powers to bands'."""
    bins = np.arange(HOP + 1)
    rows = np.array([np.interp(bins, centres, one, right=0) for one in np.eye(len(centres))])
    spread, means = rows * (bins < centres[-1]), rows.T / rows.sum(1) / HOP
    return torch.tensor(spread, dtype=torch.float32), torch.tensor(means, dtype=torch.float32)


def _features(
    atoms: Tensor, noise: Tensor, want: Tensor, shape: Tensor, loudness: Tensor, fixed: Tensor
) -> Tensor:
    """As `restoring` has them, for all frames but REACH at each end."""
    reach, wanted = restoring.REACH, want.exp2()
    excess, fill = ((power / wanted + 1 / 256).log2().clamp(max=8) for power in (atoms, noise))
    frames, bands = want.shape[1] - 2 * reach, want.shape[2]
    wide = [functional.pad(plane, (2, 2), "replicate") for plane in (excess, want)]
    sums = [plane.unfold(1, 2 * reach + 1, 1).sum(-1) for plane in (atoms, noise, wanted)]
    atoms, excess, fill, want, wanted = (
        each[:, reach:-reach] for each in (atoms, excess, fill, want, wanted)
    )
    planes = []
    for later, higher in restoring.NEIGHBOURS:
        other = [plane[:, reach + later :, 2 + higher :][:, :frames, :bands] for plane in wide]
        planes += [other[0].clamp(max=4) / 2, (other[1] - want).clamp(-6, 6) / 2]
    planes += [
        excess.clamp(max=4) / 2,
        (atoms / wanted).clamp(max=3),
        fill.clamp(max=4) / 4,
        (sums[0] / sums[2] + 1 / 256).log2().clamp(max=4) / 2,
        (sums[1] / sums[2] + 1 / 256).log2().clamp(max=4) / 4,
        ((sums[2] / (2 * reach + 1)).log2() - want).clamp(max=6) / 2,
        (want - shape).clamp(-12, 10) / 4,
        (want + excess - shape).clamp(-12, 10) / 4,
        (want + fill - shape).clamp(-12, 4) / 4,
        (want - loudness[..., None]).clamp(-30, 12) / 8,
        *(row.expand_as(want) for row in fixed),
    ]
    return torch.stack(planes, -1), excess, fill


def restored(restorer: torch.nn.Module, crop: Crop, atoms: Tensor, noise: Tensor) -> Tensor:
    """The CROP frames that are judged, as they were before they were normalised."""
    settings, centres, envelopes, shapes, loudness, _, pins = (
        record.values for record in crop.cells
    )
    _, exponent, step, _ = crop.cells[0]
    channels, count, reach = len(atoms), len(centres), restoring.REACH
    inner = slice(crop.first - 1, crop.first + CROP + 1)
    outer = slice(inner.start - reach, inner.stop + reach)
    want, shape = (
        torch.from_numpy(
            each.reshape(channels, -1, in_vectors(count))[:, part, :count].astype(np.float32)
        )
        / UNIT
        for each, part in ((envelopes, outer), (shapes + (UNIT_STEP - step), inner))
    )
    courses, frames = loudness.reshape(channels, -1), range(inner.start, inner.stop)
    level = torch.tensor([[loudness_at(codes, at) / UNIT for at in frames] for codes in courses])
    widths = np.r_[centres[1:], centres[-1]] - np.r_[0, centres[:-1]]
    fixed = [np.log2(centres * RATE // (2 * HOP) + 100) / 2 - 5.5, np.log2(widths) / 2 - 2]
    fixed += [np.full(count, settings[head.ENVELOPE_STEPS + speed] / 8 - 4) for speed in (1, 4)]
    window = torch.sin(
        np.pi / 2 * torch.sin(np.pi * (torch.arange(2 * HOP) + 0.5) / (2 * HOP)) ** 2
    )
    spread, collect = _triangles(tuple(centres))
    spectra = [
        torch.view_as_real(torch.fft.rfft(each.unfold(-1, 2 * HOP, HOP) * window))
        for each in (atoms, noise)
    ]
    powers = [each.square().sum(-1) @ collect for each in spectra]
    features, excess, fill = _features(
        *powers, want, shape, level, torch.tensor(np.array(fixed)).float()
    )
    trim, aim = restorer(features).tanh().unbind(-1)
    headroom = shape - want[:, reach:-reach]
    trim = trim * ((headroom - excess).clamp(max=0) / 2).exp2()
    gain = (
        (((headroom + 1).clamp(max=2) - 7 + 7 * aim - fill) / 2)
        .exp2()
        .clamp(max=restoring.LARGEST_NOISE_GAIN)
    )
    change = sum(
        each[:, reach:-reach] * (gains @ spread)[..., None]
        for each, gains in zip(spectra, (trim, gain), strict=True)
    )
    pieces = torch.fft.irfft(torch.view_as_complex(change)) * window
    correction = (pieces[:, 1:-1, HOP:] + pieces[:, 2:, :HOP]).flatten(1)
    offsets = torch.from_numpy(pins[::3].astype(np.float32))[:, None] / head.PIN_STEPS
    return (atoms[:, (EDGE + 1) * HOP :][:, : CROP * HOP] + correction + offsets) * 2.0**exponent


def train(
    examples: Sequence[Example], steps: int, arrays: Mapping[str, Array], rate: float = 4e-3
) -> dict[str, Array]:
    """The examples are all of one profile. In snr only the refiner is used, for squared error."""
    profile, rng = examples[0].profile, np.random.default_rng(0)
    refiner = network_from(f"{profile}_refiner", REFINER, arrays)
    restorer = network_from("restorer", RESTORER, arrays)

    def loss() -> Tensor:
        example = examples[rng.integers(len(examples))]
        first = int(rng.integers(EDGE + 1, example.clip.shape[1] // HOP - CROP - EDGE))
        if not len((crop := crop_of(example, first)).rows):
            return loss()
        original = torch.from_numpy(example.clip[:, first * HOP :][:, : CROP * HOP])
        atoms, noise = refined(refiner, crop)
        if profile == "listen":
            return hearing.badness(original, restored(restorer, crop, atoms, noise), example.kbps)
        decoded = atoms[:, (EDGE + 1) * HOP :][:, : CROP * HOP] * 2.0 ** crop.cells[0].first
        return torch.log((decoded - original).var(1).sum() + 1e-14)

    fitted(
        f"{profile}'s refiner", [*refiner.parameters(), *restorer.parameters()], loss, steps, rate
    )
    trained = arrays_of(f"{profile}_refiner", REFINER, refiner)
    return trained | arrays_of("restorer", RESTORER, restorer) if profile == "listen" else trained


def untrained() -> dict[str, Array]:
    """They leave the atoms as they are."""
    named = {"listen_refiner": REFINER, "snr_refiner": REFINER, "restorer": RESTORER}
    return {
        f"{name}_{layer}": np.zeros((outputs, inputs + 1), np.float16)
        for name, shapes in named.items()
        for layer, (inputs, outputs) in shapes.items()
    }
