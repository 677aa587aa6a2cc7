"""What the sample clips cost, and how well they come back. Any real change must show here."""

import numpy as np
import pytest
from scipy.signal import resample_poly

import rssmp_codec as rssmp
from scripts.bench import ear
from tests.signals import RATE, sample, snr

# Clip and option: bytes, SNR in dB, and the mask over the noise in dB.
PINNED = {
    ("bell", "quality", 2): (7379, 18.40, 12.45),
    ("bell", "quality", 5): (31969, 24.31, 17.29),
    ("bell", "snr", 20): (230, 20.06, 1.09),
    ("choir", "quality", 2): (3359, 20.22, 8.70),
    ("choir", "quality", 5): (8144, 26.98, 13.86),
    ("choir", "snr", 20): (899, 20.08, 1.16),
    ("guitar", "quality", 2): (7151, 22.64, 10.78),
    ("guitar", "quality", 5): (16961, 29.74, 15.66),
    ("guitar", "snr", 20): (1614, 20.17, -2.85),
    ("percussion", "quality", 2): (11804, 18.25, 6.28),
    ("percussion", "quality", 5): (31664, 25.84, 10.84),
    ("percussion", "snr", 20): (4319, 20.08, 0.58),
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
