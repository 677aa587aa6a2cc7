"""Scores of a decoded clip. The perceptual ones are predictions, not listening tests."""

from collections.abc import Callable

import numpy as np
import visqol
import zimtohrli

from rssmp_codec.arrays import Floats
from scripts.bench import ear

RATE = ear.RATE
TWO_F, TWO_F_CEILING = "2f-model", 96
"""Above that, the score no longer tells codecs apart."""
KBPS = "kb/s"

Trip = Callable[[Floats], tuple[int, Floats]]
"""From a clip to its coded size and its decoded samples."""


def snr(original: Floats, decoded: Floats) -> float:
    return float(10 * np.log10(np.sum(original**2) / np.sum((original - decoded) ** 2)))


def zimtohrli_mos(original: Floats, decoded: Floats) -> float:
    pairs = zip(original.T.copy(), decoded.T.copy(), strict=True)
    return float(np.mean([zimtohrli.mos_from_signals(*pair) for pair in pairs]))


def visqol_mos(original: Floats, decoded: Floats) -> float:
    meter = visqol.VisqolApi()
    meter.create(mode="audio")
    pairs = zip(original.T.astype(float), decoded.T.astype(float), strict=True)
    return float(np.mean([meter.measure_from_arrays(*pair, RATE).moslqo for pair in pairs]))


def scores_of(original: Floats, decoded: Floats, with_visqol: bool = False) -> dict[str, float]:
    heard = ear.scores(original.T, decoded.T)
    return {
        "Zimtohrli MOS": zimtohrli_mos(original, decoded),
        **({"ViSQOL MOS": visqol_mos(original, decoded)} if with_visqol else {}),
        TWO_F: heard.two_f,
        "Mask over noise (dB)": heard.mask_over_noise,
        "SNR (dB)": snr(original, decoded),
    }


def measure(trip: Trip, with_visqol: bool, clip: Floats) -> dict[str, float]:
    size, decoded = trip(clip)
    return {KBPS: size * 8e-3 * RATE / len(clip), **scores_of(clip, decoded, with_visqol)}
