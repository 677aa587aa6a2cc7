"""What the encoder measures of a group before the pursuit."""

from collections.abc import Sequence

import numpy as np

from rssmp_codec.arrays import Complexes, Floats, Ints, Longs
from rssmp_codec.bitstream.envelope import Precision
from rssmp_codec.dictionary.windows import slope
from rssmp_codec.jit import kernel
from rssmp_codec.perceptual import envelope, noise
from rssmp_codec.perceptual.envelope import OCTAVE
from rssmp_codec.perceptual.spectrogram import BANDWIDTHS, Bands
from rssmp_codec.perceptual.tuning import Tuning
from rssmp_codec.pursuit.quantiser import quantise

LOUDNESS_EXPONENT = 0.3
DEAD_CHANNEL = 3e-6
"""Beside the loudest channel's power: 55 dB down, where there is only an input's hiss."""
SHORTEST_GAP = 0.02
"""In seconds."""


def continued(samples: Floats, margin: int) -> Floats:
    """Each end goes on as its own reflection, and fades. A cut would be coded as a click."""
    mirrored = min(margin, samples.shape[1] - 1)
    longer = np.pad(samples, ((0, 0), (mirrored, mirrored)), "reflect", reflect_type="odd")
    if mirrored < margin:
        longer = np.pad(longer, ((0, 0), (margin - mirrored, margin - mirrored)), "edge")
    fade = np.square(slope("sine", margin))
    longer[:, :margin] *= fade
    longer[:, -margin:] *= fade[::-1]
    return longer


def loudness(powers: Floats) -> float:
    """The log2 of a typical band power, where both loud bands and loud frames count most."""
    frames = np.mean(powers**LOUDNESS_EXPONENT, axis=-1, dtype=np.float64)
    return float(np.log2(np.sum(frames**2) / (np.sum(frames) + 1e-30) + 1e-5)) / LOUDNESS_EXPONENT


def imbalance(samples: Floats) -> float:
    """Doublings from the quietest channel's power to the loudest's, but for dead channels."""
    powers = np.array([channel @ channel for channel in samples], np.float64)
    return float(np.log2(powers.max() / powers[powers > powers.max() * DEAD_CHANNEL].min()))


def bandwidth(spectra: Sequence[Complexes], floor: float) -> int:
    """Above it, no bin's mean power reaches the floor."""
    sums = sum(
        np.einsum("ij,ij->j", each.view(np.float32), each.view(np.float32)) for each in spectra
    )
    frames, hop = len(spectra[0]), spectra[0].shape[1] - 1
    last = np.flatnonzero(sums > floor * frames * hop * len(spectra) / 2).max(initial=0) // 2
    return int(min((last + 1) * BANDWIDTHS // hop + 1, BANDWIDTHS))


def envelope_levels(
    powers: Sequence[Floats], bands: Bands, floor: float, precision: Precision, tuning: Tuning
) -> list[list[Ints]]:
    share = np.minimum(max(tuning.steadiness, 0) / bands.widths, 1).astype(np.float32)
    targets = []
    for power in powers:
        padded = np.pad(power, ((2, 2), (0, 0)), "edge")
        steady = (padded[:-4] + padded[4:] + 4 * (padded[1:-3] + padded[3:-1]) + 6 * power) / 16
        targets.append(np.log2(power + share * (steady - power) + np.float32(floor)))
    if len(targets) == 2:
        targets = [(targets[0] + targets[1]) / 2, (targets[0] - targets[1]) / 2]
    channels = []
    for index, target in enumerate(targets):
        steps = envelope.steps(precision, index, target.shape[1])
        slowest, *parts = envelope.transform(target * OCTAVE, steps)
        levels = [np.round(slowest).astype(np.int32)]
        for part in parts:
            flat, offsets = (
                part.astype(np.float32).reshape(1, -1),
                np.arange(len(part) + 1) * part.shape[1],
            )
            levels.append(
                quantise(flat, offsets, 1, max(tuning.envelope_price, 0))[0].reshape(part.shape)
            )
        channels.append(levels)
    return channels


def likeness(spectra: Sequence[Complexes], powers: Sequence[Floats], bands: Bands) -> Longs:
    scale = np.sqrt(powers[0]) * np.sqrt(powers[1])
    # Every frame has about the same say, but for the nearly silent ones.
    say = 1 / (scale + scale.mean(0) / 1000 + 1e-30)
    correlation = (bands.cross_power(*spectra) * say).sum(0) / ((scale * say).sum(0) + 1e-30)
    angles = np.arccos(np.clip(correlation, -1, 1))
    return np.asarray(np.round(angles / np.pi * (noise.LIKENESSES - 1)), np.int64)


def noise_relief(likeness: Longs) -> float:
    """In doublings. Where a pair is one signal, its two channels share one channel's noise."""
    correlation = np.cos(np.pi / (noise.LIKENESSES - 1) * likeness)
    return float(np.mean(correlation**8)) if len(likeness) else 0


def gaps(signals: Floats, sample_rate: int, most: int) -> Longs:
    """The longest stretches in which the whole group is digitally silent."""
    found = _silences(signals[0], signals[-1], max(int(SHORTEST_GAP * sample_rate), 64))
    return found[np.argsort(found[:, 0] - found[:, 1], kind="stable")[:most]]


@kernel
def _silences(left: Floats, right: Floats, shortest: int) -> Longs:
    found, count, start = np.empty((len(left) // shortest + 1, 2), np.int64), 0, 0
    for n in range(len(left) + 1):
        if n == len(left) or left[n] != 0 or right[n] != 0:
            if n - start >= shortest:
                found[count, 0], found[count, 1] = start, n
                count += 1
            start = n + 1
    return found[:count]
