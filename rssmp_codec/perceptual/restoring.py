"""Restoring: a small trained network trims each band's gain and fills it with noise.

Both corrections are bounded by the coding noise, so they fade away as the step gets finer.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Floats, Ints
from rssmp_codec.bitstream.envelope import Precision
from rssmp_codec.perceptual.envelope import OCTAVE
from rssmp_codec.perceptual.spectrogram import Bands

FEATURES = 23
LAYERS = ("restorer_first", "restorer_second", "restorer_output")
_REACH = 2
_CHUNK = 1024


class Cells(NamedTuple):
    """What the network works from, for each frame and band of one channel."""

    features: Floats
    """A plane for each, and last a plane of ones."""
    freedom: Floats
    """The most by which the gain may differ from 1."""
    ceiling: Floats
    """The log2 of the loudest fill's amplitude."""


def describe(
    power: Floats, envelope: Ints, log_noise: Floats, bands: Bands, precision: Precision
) -> Cells:
    want = envelope.astype(np.float32) / OCTAVE
    wanted = np.exp2(want)
    have = np.log2(power + wanted / 256)
    frames, count = want.shape
    features = np.empty((FEATURES + 1, frames, count), np.float32)
    planes = iter(features)
    excess, around = (np.pad(plane, _REACH, "edge") for plane in (np.minimum(have - want, 4), want))
    np.minimum(have - want, 4, out=next(planes))
    for later, higher in ((-2, 0), (-1, 0), (1, 0), (2, 0), (0, -1), (0, 1)):
        at = np.s_[_REACH + later :, _REACH + higher :]
        next(planes)[:] = excess[at][:frames, :count]
        np.clip(around[at][:frames, :count] - want, -6, 6, out=next(planes))
    for reach in (2, 8):
        slow_power, slow_wanted = _mean_over_time(power, reach), _mean_over_time(wanted, reach)
        np.minimum(np.log2(slow_power / slow_wanted + 1 / 256), 4, out=next(planes))
        np.minimum(np.log2(slow_wanted) - want, 6, out=next(planes))
    np.clip(want - log_noise, -12, 10, out=next(planes))
    np.clip(have - log_noise, -12, 10, out=next(planes))
    next(planes)[:] = np.log2(np.minimum(bands.hertz, 24000) + 100) - 11
    next(planes)[:] = np.arange(count) == count - 1
    next(planes)[:] = precision.steps[2] / 4 - 10
    next(planes)[:] = precision.steps[-2] / 4 - 10
    next(planes)[:] = 1
    freedom = np.exp2(np.minimum(log_noise - 1 - have, 0) / 2)
    ceiling: Array = np.minimum(want + 2, log_noise - 1) / 2
    return Cells(features, freedom, ceiling)


def _mean_over_time(values: Floats, reach: int) -> Floats:
    """Over the 2 * reach + 1 frames around each, for a reach that is a power of two."""
    padded = np.pad(values, ((reach, reach), (0, 0)), "edge")
    sums = padded
    for doubling in range(reach.bit_length()):
        sums = sums[1 << doubling :] + sums[: -(1 << doubling)]
    return (sums[:-1] + padded[2 * reach :]) / np.float32(2 * reach + 1)


def corrections(cells: Cells, weights: Mapping[str, Array]) -> tuple[Floats, Floats]:
    """Each cell's gain, and the log2 of its fill's amplitude."""
    inputs = cells.features.reshape(FEATURES + 1, -1)
    outputs = np.empty((2, inputs.shape[1]), np.float32)
    *hidden, last = (weights[name] for name in LAYERS)
    # A last row of ones carries each layer's bias through its product.
    buffers = [np.ones((len(layer) + 1, _CHUNK), np.float32) for layer in hidden]
    zeros = np.zeros((max(map(len, buffers)), _CHUNK), np.float32)
    for first in range(0, inputs.shape[1], _CHUNK):
        values = inputs[:, first : first + _CHUNK]
        for layer, buffer in zip(hidden, buffers, strict=True):
            units = buffer[:, : values.shape[1]]
            np.matmul(layer, values, out=units[:-1])
            values = np.maximum(units, zeros[: len(units), : units.shape[1]], out=units)
        np.matmul(last, values, out=outputs[:, first : first + _CHUNK])
    trim, fill = outputs.reshape(2, *cells.freedom.shape)
    return 1 + cells.freedom * np.tanh(trim), cells.ceiling - 3 + 3 * np.tanh(fill)
