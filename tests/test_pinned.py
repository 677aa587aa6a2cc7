"""What the sample clips cost, and how well they come back. Any real change must show here."""

import numpy as np
import pytest
from scipy.signal import resample_poly

import rssmp_codec as rssmp
from scripts.bench import ear
from tests.signals import RATE, sample, snr

# Clip and option: bytes, SNR in dB, and the mask over the noise in dB.
PINNED = {
    ("bell", "quality", 2): (8015, 19.41, 12.72),
    ("bell", "quality", 5): (34937, 24.66, 18.00),
    ("bell", "snr", 20): (235, 20.12, 1.07),
    ("choir", "quality", 2): (3215, 19.57, 8.80),
    ("choir", "quality", 5): (8283, 27.00, 13.99),
    ("choir", "snr", 20): (895, 20.06, 1.16),
    ("guitar", "quality", 2): (6811, 21.80, 10.71),
    ("guitar", "quality", 5): (17549, 29.50, 16.01),
    ("guitar", "snr", 20): (1619, 20.17, -2.79),
    ("percussion", "quality", 2): (11696, 17.70, 6.30),
    ("percussion", "quality", 5): (31809, 25.77, 10.92),
    ("percussion", "snr", 20): (4287, 20.08, 0.57),
}


def measure(name, option, value):
    clip = resample_poly(sample(name, 5), ear.RATE, RATE, axis=1).astype(np.float32)
    data = rssmp.encode(clip.T, ear.RATE, rssmp.Options(**{option: value}))
    decoded = rssmp.decode(data)[0].T
    return len(data), snr(clip, decoded), ear.scores(clip, decoded).mask_over_noise


@pytest.mark.parametrize("case", PINNED, ids=str)
def test_size_and_quality_are_as_pinned(case):
    size, *decibels = measure(*case)
    assert size == pytest.approx(PINNED[case][0], rel=0.01)
    assert decibels == pytest.approx(PINNED[case][1:], abs=0.2)
