"""Trains the restoring network to bring decoded audio near the original, as `hearing` judges."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rssmp_codec.arrays import Array
from rssmp_codec.bitstream.range_coder import Reader
from rssmp_codec.dictionary.windows import slope
from rssmp_codec.perceptual import analysis, noise, restoring
from rssmp_codec.profiles import listen_decoder
from scripts.training import hearing
from scripts.training.audio import RATE, SECONDS
from scripts.training.coding import Example

SIZES = (restoring.FEATURES, 24, 16, 2)
CROP = 160
"""Frames of each channel that one step sees."""
WAVEFORM_WEIGHT = 0.15
"""Keeps the network from adding noise that the distances would not notice."""


class Channel(NamedTuple):
    original: Tensor
    spectra: Tensor
    features: Tensor
    freedom: Tensor
    ceiling: Tensor
    triangles: Tensor
    kbps: float


def _channels(example: Example) -> Iterator[Channel]:
    reader, (place, margin) = Reader(example.payload), listen_decoder.with_margins(example.place)
    head, (outline,) = listen_decoder.code_head(reader, None, place)
    step, (approximant,) = listen_decoder.code_body(reader, None, [outline], place)
    decoded = listen_decoder.unweighted(approximant, outline, step, head.precision, place.frames)
    kbps = len(example.payload) / 125 / SECONDS / len(example.clip)
    originals = analysis.continued(example.clip, margin)
    exponent = head.preamble.exponent
    for original, (spectra, cells) in zip(originals, decoded, strict=False):
        scaled = spectra[:, : outline.bands.centres[-1] + 1] * 2.0**exponent
        arrays = original, scaled, *cells[:2], cells.ceiling + exponent, outline.bands.triangles
        yield Channel(*map(torch.from_numpy, arrays), kbps)


def _loss(network: torch.nn.Module, channel: Channel, loop: Tensor, first: int) -> Tensor:
    """The decoder's last stages again, with gradients."""
    crop, hop = slice(first, first + CROP), loop.shape[1] - 1
    trim, fill = network(channel.features[:-1, crop].permute(1, 2, 0)).tanh().unbind(-1)
    gain = (1 + channel.freedom[crop] * trim) @ channel.triangles
    amplitude = ((channel.ceiling[crop] - 3 + 3 * fill) @ channel.triangles).exp2()
    spectra = channel.spectra[crop] * gain + loop[crop, : gain.shape[1]] * amplitude
    rise, frames = torch.from_numpy(slope("sine", hop)), torch.fft.irfft(spectra, 2 * hop)
    decoded = (frames[:-1, hop:] * rise.flip(0) + frames[1:, :hop] * rise).reshape(1, -1)
    original = channel.original[None, first * hop :][:, : decoded.shape[1]]
    distances = hearing.quick_distance(original, decoded), hearing.slow_distance(original, decoded)
    error = (original - decoded).square().mean()
    return hearing.badness(*distances, channel.kbps) + WAVEFORM_WEIGHT * (error + 1e-12).log()


def train(examples: list[Example], steps: int, start: dict[str, Array]) -> dict[str, Array]:
    channels = [channel for example in examples for channel in _channels(example)]
    linear = [torch.nn.Linear(*sizes) for sizes in pairwise(SIZES)]
    for name, layer in zip(restoring.LAYERS, linear, strict=True):
        if start[name].any():
            layer.weight.data, layer.bias.data = (
                torch.tensor(start[name][:, :-1]),
                torch.tensor(start[name][:, -1]),
            )
    network = torch.nn.Sequential(linear[0], torch.nn.ReLU(), linear[1], torch.nn.ReLU(), linear[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, total_steps=steps, pct_start=0.1
    )
    rng, loop = np.random.default_rng(0), torch.from_numpy(noise.noise_loop(RATE))
    for _ in range(steps):
        channel = channels[rng.integers(len(channels))]
        optimiser.zero_grad()
        _loss(network, channel, loop, int(rng.integers(len(channel.spectra) - CROP - 1))).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
    return {
        name: torch.cat([layer.weight, layer.bias[:, None]], 1).detach().numpy()
        for name, layer in zip(restoring.LAYERS, linear, strict=True)
    }


def untrained() -> dict[str, Array]:
    shapes = ((outputs, inputs + 1) for inputs, outputs in pairwise(SIZES))
    return {
        name: np.zeros(shape, np.float32)
        for name, shape in zip(restoring.LAYERS, shapes, strict=True)
    }
