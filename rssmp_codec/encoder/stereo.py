"""Chooses a pair's angles, and measures how much weaker they leave its second axis."""

from typing import Annotated

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.synthesis import rotate
from rssmp_codec.encoder.basis import Scale, Weights, transforms_of
from rssmp_codec.native.kernels import entry, kernel
from rssmp_codec.native.maths import clip, f32, log2, turn
from rssmp_codec.native.memory import Memory, copy, empty, fill, zeros
from rssmp_codec.syntax.head import ANGLE, ANGLES, LEAST_CHANGE, RATIO, RATIOS, ZONES, zone_start

CHANGE_BITS = 9.0
"""What it costs to give a zone another angle than the one below it."""


@kernel
def _add_moments(weights: Floats, gain: float, size: int, rate: int, moments: Floats) -> None:
    """Bits grow with the log of a weight, so a loud atom has hardly more say than a quiet one.

    Those under the step keep a little say, since the noise that stands in for them is turned too.
    """
    for offset in range(0, weights.shape[1], size):
        for zone in range(len(ZONES)):
            first, last = zone_start(zone, size, rate), zone_start(zone + 1, size, rate)
            left, right = weights[0, offset + first : offset + last], weights[1, offset + first :]
            whole = balance = cross = f32(0)
            for k in range(len(left)):
                a, b = left[k] * f32(gain), right[k] * f32(gain)
                say = f32(1) / (a * a + b * b + f32(2)) + f32(0.02) / (a * a + b * b + f32(0.001))
                whole, balance = whole + say * (a * a + b * b), balance + say * (a - b) * (a + b)
                cross += say * f32(2) * a * b
            moments[zone, 0] += whole
            moments[zone, 1] += balance
            moments[zone, 2] += cross


@kernel
def _cheapest_angles(memory: Memory, costs: Floats, angles: Ints) -> None:
    """From each zone's bits at each angle. Below the first zone, the angle is 0."""
    totals, sources = empty(memory, ANGLES, np.float64), empty(memory, costs.shape, np.int32)
    fill(totals, CHANGE_BITS)
    totals[0] = best = 0
    for zone in range(len(costs)):
        former, changed = best, totals[best] + CHANGE_BITS
        for angle in range(ANGLES):
            sources[zone, angle] = angle if totals[angle] <= changed else former
            totals[angle] = min(totals[angle], changed) + costs[zone, angle]
            best = angle if angle == 0 or totals[angle] < totals[best] else best
    for zone in range(len(costs) - 1, -1, -1):
        angles[zone], best = best, sources[zone, best]


@entry
def choose_pairing(
    memory: Memory,
    weights: Weights,
    gain: float,
    size: int,
    stride: int,
    sample_rate: int,
    pairing: Annotated[Ints, "two zones"],
) -> None:
    """From one in `stride` of a pair's blocks of `size`. The gain brings weights to steps."""
    moments = zeros(memory, (len(ZONES), 3), np.float32)
    _add_moments(weights, gain, size, sample_rate, moments)
    leads = empty(memory, (len(ZONES), ANGLES), np.float64)
    costs = empty(memory, (len(ZONES), ANGLES), np.float32)
    for angle in range(ANGLES):
        cos, sin = turn(angle / ANGLES)
        for zone in range(len(ZONES)):
            whole, balance, cross = moments[zone, 0], moments[zone, 1], moments[zone, 2]
            lead = clip((balance * cos + cross * sin) / (whole + 1e-9), -1.0, 1.0)
            # The last term puts the stronger axis first, where it helps to predict the other.
            bits = 0.5 * log2(f32(1.00003 - lead * lead)) - 0.1 * lead
            leads[zone, angle], costs[zone, angle] = lead, stride * whole * bits
    angles, below = pairing[ANGLE], 0
    _cheapest_angles(memory, costs, angles)
    for zone in range(len(ZONES)):
        lead = leads[zone, angles[zone]]
        ratio = log2(f32((1.00001 + lead) / (1.00001 - lead)))
        pairing[RATIO, zone] = int(clip(ratio + 0.5, 0.0, RATIOS - 1.0))
        below += (angles[zone] - below - LEAST_CHANGE) % ANGLES + LEAST_CHANGE
        angles[zone] = below


@entry
def turn_blocks(memory: Memory, scale: Scale, size: int, direction: int, weights: Weights) -> None:
    """A pair's blocks of one size, to its own axes, or with a direction of -1, back."""
    transforms, rows = transforms_of(memory, scale), empty(memory, (2, size), np.float32)
    for offset in range(0, weights.shape[1], size):
        for axis in range(2):
            copy(weights[axis, offset:], rows[axis])
        rotate(transforms, rows, size, size, direction)
        for axis in range(2):
            copy(rows[axis], weights[axis, offset : offset + size])


def relief(axes: Floats, channels: Floats) -> float:
    """By how many octaves a turned pair's step may grow, for the error of an unturned one.

    Both are the same blocks' weights, in steps. It is a half for dual mono.
    """
    size, powers = axes.shape[2], np.square([axes, channels])
    importance, octaves = 1 / (np.arange(size) + size / 16), (0, 0.25, 0.5)
    errors = [np.minimum(powers[0], 4**each).sum((0, 1)) @ importance for each in octaves]
    return float(np.interp(np.minimum(powers[1], 1).sum((0, 1)) @ importance, errors, octaves))
