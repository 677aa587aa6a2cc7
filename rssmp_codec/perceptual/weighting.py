"""The shape of the coding noise, and the filter that gives it that shape.

The shape is worked out in integers from the envelope, since it guides the atoms' model.
"""

import numpy as np

from rssmp_codec.arrays import Floats, Ints, Longs
from rssmp_codec.bitstream.masking import KNOTS, Masking
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.jit import kernel
from rssmp_codec.perceptual.envelope import OCTAVE
from rssmp_codec.perceptual.spectrogram import Bands

KNEE = 4 * OCTAVE
FAST_REACH, SLOW_REACH = 1, 6
LARGEST_SHAPE = 40 * OCTAVE


def _along_bands(knots: Longs, hertz: Longs) -> Ints:
    hertz = np.minimum(hertz, KNOTS[-1] - 1)
    low = np.searchsorted(KNOTS, hertz, side="right") - 1
    rise = (knots[low + 1] - knots[low]) * (hertz - KNOTS[low]) // (KNOTS[low + 1] - KNOTS[low])
    return np.asarray(knots[low] + rise, np.int32)


@kernel
def blur(values: Ints, reach: int) -> Ints:
    """The mean over time under a triangle of weights 1 to reach + 1 to 1. The ends repeat."""
    result, sums = np.empty_like(values), np.empty(values.shape[1], np.int32)
    share = 65536 // (reach + 1) ** 2
    for frame in range(len(values)):
        sums[:] = 0
        for away in range(-reach, reach + 1):
            row, weight = (
                values[min(max(frame + away, 0), len(values) - 1)],
                np.int32(reach + 1 - abs(away)),
            )
            for band in range(len(sums)):
                sums[band] += weight * row[band]
        for band in range(len(sums)):
            result[frame, band] = sums[band] * share >> 16
    return result


def noise_shapes(envelopes: Ints, masking: Masking, bands: Bands) -> Ints:
    """The log power of each channel's noise at a step of 1."""
    floor = _along_bands(-OCTAVE * np.array(masking.floors), bands.hertz)
    nearness = np.maximum(KNEE - np.abs(envelopes - floor), 0)
    heard = np.maximum(envelopes, floor) + nearness * nearness // (4 * KNEE)
    mean = heard[0] + heard[-1] >> 1
    for _ in range(2):
        beside = np.hstack([mean[:, :1], mean, mean[:, -1:]])
        mean += (beside[:, :-2] + beside[:, 2:] - 2 * mean) * masking.band_blur // 192
    slow = blur(mean, SLOW_REACH)
    shape = masking.slow_share * slow + masking.fast_share * (blur(mean, FAST_REACH) - slow)
    shape += (masking.overall_share - 32) * (slow.sum(1, np.int32, keepdims=True) // len(bands))
    shape = (shape >> 6) + _along_bands(OCTAVE * np.array(masking.offsets) // 3, bands.hertz)
    shapes = shape[None]
    if len(envelopes) == 2:
        side = masking.side_share * blur(heard[0] - heard[1] >> 1, SLOW_REACH) >> 6
        shapes = np.array([shape + side, shape - side])
    return np.asarray(np.clip(shapes, -LARGEST_SHAPE, LARGEST_SHAPE))


def gains_of(shape: Ints, bands: Bands) -> Floats:
    """The decoder's filter: an amplitude for each frame and bin."""
    log_gains = bands.spread(np.divide(shape, 2 * OCTAVE, dtype=np.float32))
    return np.exp2(log_gains, out=log_gains)


def guide(headroom: Ints, bands: Bands, basis: Basis) -> Ints:
    """At each atom, the log of the envelope's power over the noise's: 8 to a doubling, from -12."""
    sums = np.zeros((len(headroom) + 1, len(bands)), np.int64)
    np.cumsum(np.clip(headroom // (OCTAVE // 8) + 96, 0, 255), axis=0, out=sums[1:])
    first = np.clip((basis.edges[:-1] + bands.hop // 2) // bands.hop, 0, len(headroom) - 1)
    last = np.clip((basis.edges[1:] + bands.hop // 2) // bands.hop, first + 1, len(headroom))
    means = (sums[last] - sums[first]) // (last - first)[:, None]
    values = np.zeros(basis.offsets[-1], np.int32)
    _interpolate(means, bands.centres, bands.hop, basis.offsets, values)
    return values


@kernel
def _interpolate(means: Longs, centres: Longs, hop: int, offsets: Longs, values: Ints) -> None:
    for block in range(len(means)):
        size = offsets[block + 1] - offsets[block]
        for band in range(len(centres) - 1):
            first, last = centres[band] * size // hop, centres[band + 1] * size // hop
            target = values[offsets[block] + first : offsets[block] + last]
            low = np.int32(means[block, band])
            slope = np.int32((means[block, band + 1] - low << 16) // max(last - first, 1))
            for k in range(len(target)):
                target[k] = low + (np.int32(slope * k) >> 16)
