"""What the listen encoder makes of band powers: the loudness, and the envelope to code."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rssmp_codec.arrays import Doubles, Floats, Ints
from rssmp_codec.decoder.format2.envelope import MIDDLE, UNIT
from rssmp_codec.encoder.tuning import Tuning
from rssmp_codec.syntax.choices import ALPHABET
from rssmp_codec.syntax.head import LOUDNESS_FRAMES, LOUDNESSES

LOUDNESS_EXPONENT = 0.3
LONGEST_PAUSE = 11
"""In values of the loudness. The ear stays set to a sound's level through a shorter pause."""
HEADROOM, DEEPEST = 4, 16
"""In doublings: how far a passage may be under the loudness, and the loudness under the whole's."""
OVER_GRAIN = 8
"""The loudness stays this many doublings above the square of the output's own rounding step."""


def frame_loudness(powers: Floats) -> Floats:
    """The lowest band is all but inaudible, however strong."""
    return np.asarray((powers[..., 1:] ** np.float32(LOUDNESS_EXPONENT)).mean(-1))


def overall_loudness(frames: Floats) -> float:
    """The log2 of a typical band power, where both loud bands and loud frames count most."""
    typical = np.square(frames).sum(dtype=np.float64) / (frames.sum(dtype=np.float64) + 1e-30)
    return float(np.log2(typical + 1e-5)) / LOUDNESS_EXPONENT


def loudness_codes(frames: Floats, overall: float, grain: float) -> Ints:
    """For each channel: the whole's loudness, but through long passages that are far quieter."""
    knots, half = frames.shape[1] // LOUDNESS_FRAMES + 2, LOUDNESS_FRAMES // 2
    padded = np.pad(
        frames, ((0, 0), (half, knots * LOUDNESS_FRAMES - frames.shape[1] - half)), "edge"
    )
    peaks = np.log2(padded.reshape(len(frames), knots, -1).max(-1) + 1e-9) / LOUDNESS_EXPONENT
    beyond = np.pad(peaks, ((0, 0), (LONGEST_PAUSE - 1,) * 2), constant_values=overall)
    ahead = sliding_window_view(beyond, LONGEST_PAUSE, 1).max(-1)
    local = np.minimum(
        sliding_window_view(ahead, LONGEST_PAUSE, 1).min(-1), peaks.max(1, keepdims=True)
    )
    under = np.clip(
        2 * np.round((overall - local - HEADROOM) / 2), 0, min(DEEPEST, ALPHABET // 2 - 1)
    )
    lowest = 2 * np.log2(grain + 1e-30) + OVER_GRAIN
    codes = np.minimum(under + round(-overall), round(-lowest))
    return np.asarray(codes.clip(0, LOUDNESSES - 1), np.int32)


def loudness_course(codes: Ints, frames: int) -> Floats:
    knots = LOUDNESS_FRAMES * np.arange(codes.shape[1])
    return np.array([np.interp(np.arange(frames), knots, -row) for row in codes], np.float32)


def band_count(powers: Floats, loudness: Floats, tuning: Tuning) -> int:
    """Above the last, no band's mean power comes near the loudness."""
    means = (powers * np.exp2(-loudness)[..., None]).mean((0, 1))
    last = np.flatnonzero(means > 2**-tuning.bandwidth_depth).max(initial=0)
    return min(int(last) + 2, len(means))


def envelope_logs(
    powers: Floats, loudness: Floats, centres: Ints, count: int, tuning: Tuning
) -> Floats:
    """Of the first `count` bands, about the envelope's middle."""
    widths: Doubles = np.gradient(centres)[:count]
    share = np.minimum(max(tuning.steadiness, 0) / widths, 1).astype(np.float32)
    padded = np.pad(powers[..., :count], ((0, 0), (1, 1), (0, 0)), "edge")
    steady = padded[:, 1:-1] * (1 - share / 2) + (padded[:, :-2] + padded[:, 2:]) * (share / 4)
    depths = tuning.envelope_depths
    depths = np.interp(np.arange(count), np.linspace(0, len(centres) - 1, len(depths)), depths)
    steady += np.exp2(loudness)[..., None] * np.exp2(-depths, dtype=np.float32)
    return np.asarray(np.log2(steady) - np.float32(MIDDLE / UNIT))


def joined(logs: Floats) -> Floats | None:
    """A pair's mean and half difference, unless the channels' own courses look cheaper."""
    both = np.array([logs[0] + logs[1], logs[0] - logs[1]]) / 2
    apart, together = (
        np.log2(1 + gain * np.square(each[:, 2::4] - each[:, :-2:4])).sum()
        for each, gain in ((logs, 1), (both, 2))
    )
    return both if together <= 1.05 * apart else None
