"""A block's steps and guides, after "Steps and guides" in docs/format-2.md."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .notation import clamp, fine, zeros


class Steps(NamedTuple):
    used: int
    steps: np.ndarray
    """By channel, for the bins below `used`."""
    guides: np.ndarray
    """By axis, for all bins."""


def over(planes, power, span, hop):
    sign, end = (1 if power > 0 else -1), span.edge + span.size
    r, f = max(span.rise // 2, hop), max(span.fall // 2, hop)
    first, last = (span.edge - r // 2) // hop + 1, (end + f // 2 - 1) // hop
    slices = range(first, last + 1, max(span.size // (16 * hop), 1))
    v = np.array([sign * planes[clamp(t, 0, len(planes) - 1)] for t in slices])
    depths = [min(16 * (t * hop - span.edge) // r, 16 * (end - t * hop) // f) for t in slices]
    weights = np.clip(np.array(depths) + 8, 1, 16)
    under = (v.max(0) - v) * abs(power) // 32
    total = weights @ ((128 - under % 64) * 128 // 2 ** np.minimum(under // 64, 16))
    below = fine(total, 64) - fine(16384 * int(weights.sum()), 64)
    return sign * (v.max(0) + below * (2048 // abs(power)) // 64)


def interpolate(v, starts):
    values = zeros(starts[-1])
    for b, (low, high) in enumerate(pairwise(starts)):
        if low < high:
            slope = (v[b + 1] - v[b]) * 65536 // (high - low)
            values[low:high] = v[b] + np.arange(high - low) * slope // 65536
    return values


def turned(guides, angle, ratio):
    moved = (guides[1] - guides[0]) * (64 - abs(angle % 128 - 64)) // 64
    stronger = np.minimum(4 * ratio, 8)
    return np.clip([guides[0] + moved + stronger, guides[1] - moved + stronger - 8 * ratio], 0, 255)


def steps_of(group, span, timing):
    channels, hop = len(group.channels), timing.hop
    guides = zeros(channels, span.size)
    if group.envelope is None:
        return Steps(span.size, np.full(guides.shape, 2 ** ((3072 - group.step) / 128)), guides)
    starts = ((group.envelope.centres * span.size + hop // 2) // hop).tolist()
    used = starts[-1]
    steps = np.zeros((channels, used))
    for c in range(channels):
        logs = over(group.shapes[c], -group.settings.softness - 1, span, hop) + 3072 - group.step
        steps[c] = 2 ** (interpolate(logs, starts) / 128)
        above = over(group.envelope.powers[c], 32, span, hop) - logs
        guides[c, :used] = interpolate(np.clip(above // 8 + 96, 0, 255), starts)
    if channels == 2:
        zones = timing.zones(span.size)[:used]
        guides[:, :used] = turned(guides[:, :used], group.angles[zones], group.ratios[zones])
    return Steps(used, steps, guides)
