"""The noise that fills what the atoms leave empty."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rssmp_codec.arrays import Complexes, Floats, Longs
from rssmp_codec.dictionary.shifts import random_words
from rssmp_codec.jit import kernel
from rssmp_codec.perceptual.spectrogram import BANDWIDTHS, Bands, bands_of, filtered, istft, stft

LOOP = 1021
"""Frames before the noise repeats."""
FLATTENINGS = 3
LIKENESSES = 9
"""Steps of the angle between two fills, from alike to opposite."""
_OVERRUN = 8


@cache
def noise_loop(sample_rate: int) -> Complexes:
    """Spectra of a noise of power 1 that hardly varies within a band.

    Plain noise would add its own random swings to those of the envelope.
    """
    bands = bands_of(sample_rate, BANDWIDTHS)
    bits = np.unpackbits(
        random_words(np.arange(LOOP * bands.hop // 64 + 1)).astype(">u8").view(np.uint8)
    )
    signs = 1 - 2 * bits[: LOOP * bands.hop].astype(np.float32)
    signal = np.pad(signs, _OVERRUN * bands.hop, mode="wrap")
    for _ in range(FLATTENINGS):
        spectra = stft(signal, bands.hop)
        gains = bands.spread((bands.power(spectra) + 0.05) ** -0.5)
        signal = istft(filtered(spectra, gains), len(signal))
    return stft(signal, bands.hop)[_OVERRUN : _OVERRUN + LOOP]


def first_frame(seed: int, channel: int, start: int) -> int:
    """Where a channel enters the loop. It follows the stream's time, so seams do not show."""
    return (int(random_words(seed)[0]) + 389 * channel + start) % LOOP


def fill(
    spectra: Complexes, log_fill: Floats, bands: Bands, firsts: Sequence[int], likeness: Longs
) -> None:
    """Add noise. A pair's second channel mixes the first's noise with its own, by `likeness`."""
    loop = noise_loop(bands.sample_rate).view(np.float32)
    amplitudes = np.exp2(bands.spread(log_fill))
    angles = np.pi / (LIKENESSES - 1) * (likeness if len(firsts) == 2 else np.zeros(len(bands)))
    angles = bands.spread(angles.astype(np.float32))
    for first, shares in zip(firsts, (np.cos(angles), np.sin(angles)), strict=False):
        _add_noise(spectra.view(np.float32), amplitudes, shares, loop, first)


@kernel
def _add_noise(
    spectra: Floats, amplitudes: Floats, shares: Floats, loop: Floats, first: int
) -> None:
    for frame in range(len(amplitudes)):
        row, amplitude, noise = spectra[frame], amplitudes[frame], loop[(first + frame) % LOOP]
        for k in range(len(amplitude)):
            row[2 * k] += amplitude[k] * shares[k] * noise[2 * k]
            row[2 * k + 1] += amplitude[k] * shares[k] * noise[2 * k + 1]
