"""The model's fixed tables: the distributions of classes, and those of side information."""

import numpy as np
from scipy import special

from rssmp_codec.arrays import Array, Doubles
from rssmp_codec.bitstream.layers import ALIGNMENTS, SCALES, TOPS
from rssmp_codec.bitstream.levels import CLASS_STARTS
from rssmp_codec.bitstream.network import SHAPES, SPREADS
from rssmp_codec.bitstream.range_coder import PRECISION
from rssmp_codec.dictionary.rotation import ANGLES

SIDE_TABLES = {
    "turns": (1, 2, ANGLES),
    "sizes": (SCALES, ALIGNMENTS, SCALES),
    "falls": (SCALES, ALIGNMENTS, SCALES),
    "tops": (len(TOPS),) * 3,
}


def as_counts(weights: Doubles) -> Array:
    """Counts that sum to 2 ** PRECISION, of few significant bits so that they compress."""
    mantissas, exponents = np.frexp(weights / weights.sum(-1, keepdims=True) * 2**PRECISION)
    counts = np.maximum(np.ldexp(np.round(mantissas * 64) / 64, exponents), 1).astype(np.int64)
    rows = counts.reshape(-1, counts.shape[-1])
    rows[np.arange(len(rows)), rows.argmax(1)] += 2**PRECISION - rows.sum(1)
    return counts.astype(np.int32)


def class_probabilities() -> Doubles:
    """Gaussians whose deviation is itself log-normal: the shape says how uncertain it is."""
    deviations = 2 ** (np.arange(SPREADS) / 6 - 4)[:, None, None, None]
    doubts = np.array([0.03, 0.15, 0.25, 0.35, 0.47, 0.62, 0.85, 1.2])[:, None, None]
    normal = np.linspace(-5, 5, 81)
    weights = np.exp(-(normal**2) / 2) / np.exp(-(normal**2) / 2).sum()
    thresholds = np.r_[0, 0.62, CLASS_STARTS[2:-1] - 0.45, np.inf][:, None]
    above = special.erfc(thresholds / (deviations * np.exp(doubts * normal) * 2**0.5)) @ weights
    return np.asarray(-np.diff(above) + 1e-9).reshape(SPREADS * SHAPES, -1)


def side_counts(seen: Doubles) -> Array:
    """Rare contexts lean on all that share their row or their column."""
    overall = seen.sum((0, 1), keepdims=True) + 5
    prior = 0.1 * overall / overall.sum()
    for axis, weight in ((0, 1), (1, 2)):
        pooled = seen.sum(axis, keepdims=True)
        prior = prior + weight * pooled / (pooled.sum(-1, keepdims=True) + 1)
    return as_counts(seen + 3 * prior + 0.02)
