"""Scores of a decoded clip. Both of the perceptual ones are predictions, not listening tests."""

import numpy as np
import visqol
import zimtohrli

from rssmp_codec.arrays import Floats

RATE = 48000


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


SCORES = {"Zimtohrli MOS": zimtohrli_mos, "ViSQOL MOS": visqol_mos, "SNR (dB)": snr}
