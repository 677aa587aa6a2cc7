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
    ("bell", "quality", 5): (34941, 24.67, 18.00),
    ("bell", "snr", 20): (238, 20.16, 1.07),
    ("choir", "quality", 2): (3215, 19.58, 8.82),
    ("choir", "quality", 5): (8284, 27.01, 13.99),
    ("choir", "snr", 20): (895, 20.07, 1.18),
    ("guitar", "quality", 2): (6811, 21.80, 10.71),
    ("guitar", "quality", 5): (17553, 29.51, 16.01),
    ("guitar", "snr", 20): (1602, 20.12, -2.84),
    ("percussion", "quality", 2): (11704, 17.72, 6.33),
    ("percussion", "quality", 5): (31821, 25.77, 10.94),
    ("percussion", "snr", 20): (4339, 20.11, 0.57),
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
