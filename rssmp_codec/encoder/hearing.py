"""What the listen encoder makes of band powers: the loudness, and the envelope to code."""

from typing import Annotated

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.envelope import MIDDLE, UNIT
from rssmp_codec.decoder.format2.masking import loudness_at
from rssmp_codec.encoder.envelope import Powers
from rssmp_codec.encoder.tuning import Tuning
from rssmp_codec.native.kernels import entry, inline
from rssmp_codec.native.lanes import LANES, load, ramp, splat, store, total, where
from rssmp_codec.native.maths import clip, exp2, f32, log2
from rssmp_codec.native.memory import Memory, copy, empty, fill, zeros
from rssmp_codec.syntax.choices import ALPHABET
from rssmp_codec.syntax.head import LOUDNESS_FRAMES, LOUDNESSES

LOUDNESS_EXPONENT = 0.3
LONGEST_PAUSE = 11
"""In values of the loudness. The ear stays set to a sound's level through a shorter pause."""
HEADROOM, DEEPEST = 4, 16
"""In doublings: how far a passage may be under the loudness, and the loudness under the whole's."""
OVER_GRAIN = 8
"""The loudness stays this many doublings above the square of the output's own rounding step."""

Loudness = Annotated[Ints, "channels knots"]


@entry
def measure_loudness(
    powers: Powers, bands: int, frames: Annotated[Floats, "channels frames"]
) -> None:
    """The lowest band is left out: it is all but inaudible, however strong."""
    for channel in range(len(powers)):
        for frame in range(frames.shape[1]):
            sums = splat(f32(0))
            for k in range(0, bands, LANES):
                felt = exp2(log2(load(powers[channel, frame], k)) * LOUDNESS_EXPONENT)
                sums += where(ramp() + k > 0, felt, f32(0))
            frames[channel, frame] = total(sums) / (bands - 1)


def overall_loudness(frames: Floats) -> float:
    """The log2 of a typical band power, where both loud bands and loud frames count most."""
    typical = np.square(frames).sum(dtype=np.float64) / (frames.sum(dtype=np.float64) + 1e-30)
    return float(np.log2(typical + 1e-5)) / LOUDNESS_EXPONENT


@inline
def _greatest(values: Floats) -> float:
    most = values[0]
    for n in range(1, len(values)):
        most = max(most, values[n])
    return float(most)


@entry
def _follow_loudness(memory: Memory, frames: Floats, overall: float, under: Ints) -> None:
    """One channel's, in doublings under the whole's."""
    beyond, half = LONGEST_PAUSE - 1, LOUDNESS_FRAMES // 2
    peaks = empty(memory, len(under) + 2 * beyond, np.float32)
    fill(peaks, f32(overall))
    for knot in range(len(under)):
        first = clip(knot * LOUDNESS_FRAMES - half, 0, len(frames) - 1)
        loudest = _greatest(frames[first : knot * LOUDNESS_FRAMES + half])
        peaks[beyond + knot] = log2(f32(loudest + 1e-9)) / LOUDNESS_EXPONENT
    for knot in range(len(under)):
        local = _greatest(peaks[beyond : beyond + len(under)])
        for start in range(knot, knot + LONGEST_PAUSE):
            local = min(local, _greatest(peaks[start : start + LONGEST_PAUSE]))
        depth = clip(overall - local - HEADROOM, 0.0, 1.0 * DEEPEST)
        under[knot] = min(2 * int(depth / 2 + 0.5), ALPHABET // 2 - 1)


def loudness_codes(memory: Memory, frames: Floats, overall: float, grain: float) -> Ints:
    """For each channel: the whole's loudness, but through long passages that are far quieter."""
    under = np.empty((len(frames), frames.shape[1] // LOUDNESS_FRAMES + 2), np.int32)
    for course, depths in zip(frames, under, strict=True):
        _follow_loudness(memory, course, overall, depths)
    lowest = 2 * np.log2(grain + 1e-30) + OVER_GRAIN
    codes = np.minimum(under + round(-overall), round(-lowest))
    return np.asarray(codes.clip(0, LOUDNESSES - 1), np.int32)


@entry
def band_count(memory: Memory, powers: Powers, loudness: Loudness, bands: int, depth: float) -> int:
    """Above the last, no band's mean power comes within so many doublings of the loudness."""
    (channels, frames, width), last = powers.shape, 0
    sums = zeros(memory, width, np.float32)
    for channel in range(channels):
        for frame in range(frames):
            gain = exp2(f32(depth - loudness_at(loudness[channel], frame) / UNIT))
            for k in range(0, width, LANES):
                store(sums, k, load(sums, k) + load(powers[channel, frame], k) * gain)
    for band in range(bands):
        last = band if sums[band] > channels * frames else last
    return min(last + 2, bands)


@entry
def _take_logs(
    memory: Memory,
    powers: Powers,
    loudness: Loudness,
    shares: Annotated[Floats, "width"],
    floors: Annotated[Floats, "width"],
    logs: Annotated[Floats, "channels frames bands"],
) -> None:
    """Each band takes a share of its power from the frames on both sides."""
    channels, frames, width = powers.shape
    row = empty(memory, width, np.float32)
    for channel in range(channels):
        for frame in range(frames):
            level = exp2(f32(loudness_at(loudness[channel], frame) / UNIT))
            before, after = max(frame - 1, 0), min(frame + 1, frames - 1)
            for k in range(0, width, LANES):
                own, share = load(powers[channel, frame], k), load(shares, k)
                around = load(powers[channel, before], k) + load(powers[channel, after], k)
                steady = own * (1 - share * 0.5) + around * (share * 0.25)
                store(row, k, log2(steady + load(floors, k) * level) - MIDDLE / UNIT)
            copy(row, logs[channel, frame])


def envelope_logs(
    memory: Memory, powers: Floats, loudness: Ints, centres: Ints, count: int, tuning: Tuning
) -> Floats:
    """Of the first `count` bands, about the envelope's middle."""
    shares, floors = np.zeros((2, powers.shape[2]), np.float32)
    shares[:count] = np.minimum(max(tuning.steadiness, 0) / np.gradient(centres)[:count], 1)
    knots = np.linspace(0, len(centres) - 1, len(tuning.envelope_depths))
    floors[:count] = np.exp2(-np.interp(np.arange(count), knots, tuning.envelope_depths))
    logs = np.empty((*powers.shape[:2], count), np.float32)
    _take_logs(memory, powers, loudness, shares, floors, logs)
    return logs


def joined(logs: Floats) -> Floats | None:
    """A pair's mean and half difference, unless the channels' own courses look cheaper."""
    both = np.array([logs[0] + logs[1], logs[0] - logs[1]]) / 2
    apart, together = (
        np.log2(1 + gain * np.square(each[:, 2::4] - each[:, :-2:4])).sum()
        for each, gain in ((logs, 1), (both, 2))
    )
    return both if together <= 1.05 * apart else None
