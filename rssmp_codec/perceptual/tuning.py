"""The encoder's perceptual settings, as straight lines over the log of the bitrate.

`tuning.json` holds each line at two rates. The decoder needs none of it.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles
from rssmp_codec.bitstream.envelope import OFFSET_CODES, STEP_CODES, Precision
from rssmp_codec.bitstream.masking import CODES, Masking

PATH = Path(__file__).with_suffix(".json")
ANCHORS = (8, 48)
"""In kb/s a channel."""
USUAL_IMBALANCE = 3
"""Between channels, in doublings of power."""
QUALITY_KBPS = (0, 5, 10), (6, 30, 120)
"""What each quality typically takes for a channel."""
QUALITY_NOISE = (0, 5, 10), (3.3, -1.2, -7)
"""In doublings, beside the loudness."""


class Tuning(NamedTuple):
    """Depths are in doublings of power below the segment's loudness."""

    slow_share: float
    fast_share: float
    overall_share: float
    side_share: float
    band_blur: float
    offsets: Doubles
    floor_depths: Doubles
    envelope_steps: Doubles
    envelope_side: float
    envelope_tilt: float
    envelope_price: float
    envelope_depth: float
    bandwidth_depth: float
    steadiness: float
    """How much the envelope of narrow bands, which is mostly chance, is smoothed over time."""
    price: float
    kbps: float
    """The rate for a channel that these settings are meant for."""

    def masking(self, loudness: float) -> Masking:
        fields = (*self[:5], self.offsets, self.floor_depths - loudness)
        return Masking._make(_codes(field, CODES).tolist() for field in fields)

    def for_imbalance(self, doublings: float) -> "Tuning":
        """A quiet channel may be heard by itself, so the loud ones must not set its threshold."""
        excess = max(doublings - USUAL_IMBALANCE, 0)
        if not excess:
            return self
        deeper, followed = 0.7 * excess, self.slow_share + self.overall_share - 32
        return self._replace(
            side_share=self.side_share + min(excess / 4, 1) * (followed - self.side_share),
            floor_depths=self.floor_depths + deeper,
            envelope_depth=self.envelope_depth + deeper,
            bandwidth_depth=self.bandwidth_depth + deeper,
        )

    def log_noise(self, loudness: float, quality: float) -> float:
        """The log2 of the squared step that gives a quality, at any gain."""
        masking = self.masking(loudness)
        followed = (masking.slow_share + masking.overall_share - 32) / 64
        offset = float(np.mean(masking.offsets[1:7])) / 3
        return (1 - followed) * loudness - offset + float(np.interp(quality, *QUALITY_NOISE))

    def precision(self, coarser: float) -> Precision:
        side, tilt = _codes(
            np.array([self.envelope_side, self.envelope_tilt]), OFFSET_CODES
        ).tolist()
        return Precision(
            tuple(_codes(self.envelope_steps + coarser, STEP_CODES).tolist()), side, tilt
        )


def _codes(values: float | Doubles, count: int) -> Array:
    return np.asarray(np.clip(np.round(values), 0, count - 1), np.int64)


@cache
def lines() -> dict[str, Doubles]:
    return {name: np.array(ends, float) for name, ends in json.loads(PATH.read_text()).items()}


def position(kbps: float) -> float:
    """0 at the first anchor and 1 at the second."""
    return float(np.log(np.clip(kbps, 3, 100) / ANCHORS[0]) / np.log(ANCHORS[1] / ANCHORS[0]))


def tuning_at(kbps: float) -> Tuning:
    along = position(kbps)
    settings = {name: low + along * (high - low) for name, (low, high) in lines().items()}
    return Tuning(**settings, kbps=kbps)


def tuning_for(quality: float) -> Tuning:
    return tuning_at(float(np.exp(np.interp(quality, QUALITY_KBPS[0], np.log(QUALITY_KBPS[1])))))
