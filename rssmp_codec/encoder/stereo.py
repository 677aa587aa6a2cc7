"""Chooses a pair's angles, and measures how much weaker they leave its second axis."""

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.encoder.basis import Weights
from rssmp_codec.native.kernels import entry
from rssmp_codec.native.maths import f32
from rssmp_codec.syntax.head import ANGLE, ANGLES, LEAST_CHANGE, RATIO, RATIOS, ZONES, zone_start

CHANGE_BITS = 9.0
"""What it costs to give a zone another angle than the one below it."""


@entry
def _add_moments(
    weights: Weights, gain: float, size: int, sample_rate: int, moments: Floats
) -> None:
    """Bits grow with the log of a weight, so a loud atom has hardly more say than a quiet one.

    Those under the step keep a little say, since the noise that stands in for them is turned too.
    """
    for offset in range(0, weights.shape[1], size):
        for zone in range(len(ZONES)):
            first, last = (
                zone_start(zone, size, sample_rate),
                zone_start(zone + 1, size, sample_rate),
            )
            left, right = weights[0, offset + first : offset + last], weights[1, offset + first :]
            whole = balance = cross = f32(0)
            for k in range(len(left)):
                a, b = left[k] * f32(gain), right[k] * f32(gain)
                say = f32(1) / (a * a + b * b + f32(2)) + f32(0.02) / (a * a + b * b + f32(0.001))
                whole, balance = whole + say * (a * a + b * b), balance + say * (a - b) * (a + b)
                cross += say * f32(2) * a * b
            moments[3 * zone] += whole
            moments[3 * zone + 1] += balance
            moments[3 * zone + 2] += cross


def turned(weights: Floats, pairing: Ints, sample_rate: int, direction: int) -> Floats:
    """Blocks of one size, to the pair's own axes, or with a direction of -1, back."""
    starts = [zone_start(zone, weights.shape[2], sample_rate) for zone in range(len(ZONES) + 1)]
    angles = np.repeat(pairing[ANGLE] * (direction * np.pi / ANGLES), np.diff(starts))
    cos, sin, (left, right) = (
        np.cos(angles, dtype=np.float32),
        np.sin(angles, dtype=np.float32),
        weights,
    )
    return np.array([cos * left + sin * right, cos * right - sin * left])


def relief(weights: Floats, gain: float, pairing: Ints, sample_rate: int) -> float:
    """By how many octaves a turned pair's step may grow, for the error of an unturned one.

    It is a half for dual mono.
    """
    size, axes = weights.shape[2], weights[:, :: 1 + weights.shape[1] // 8] * np.float32(gain)
    powers = np.square([axes, turned(axes, pairing, sample_rate, -1)])
    importance, octaves = 1 / (np.arange(size) + size / 16), (0, 0.25, 0.5)
    errors = [np.minimum(powers[0], 4**each).sum((0, 1)) @ importance for each in octaves]
    return float(np.interp(np.minimum(powers[1], 1).sum((0, 1)) @ importance, errors, octaves))


def pairing_of(weights: Floats, gain: float, size: int, stride: int, sample_rate: int) -> Ints:
    """From one in `stride` of a pair's blocks of `size`. The gain brings weights to steps."""
    moments = np.zeros(3 * len(ZONES), np.float32)
    _add_moments(weights, gain, size, sample_rate, moments)
    whole, balance, cross = stride * moments.reshape(-1, 3).T[..., None]
    double = 2 * np.pi / ANGLES * np.arange(ANGLES)
    share = np.clip((balance * np.cos(double) + cross * np.sin(double)) / (whole + 1e-9), -1, 1)
    # The last term puts the stronger axis first, where it helps to predict the other.
    costs = whole * (0.5 * np.log2(1.00003 - share**2) - 0.1 * share)

    totals, choices = np.where(np.arange(ANGLES) == 0, 0, CHANGE_BITS), []
    for zone_costs in costs:
        changed = totals.min() + CHANGE_BITS
        choices.append(np.where(totals <= changed, np.arange(ANGLES), totals.argmin()))
        totals = np.minimum(totals, changed) + zone_costs
    path = [totals.argmin()]
    for choice in choices[:0:-1]:
        path.insert(0, choice[path[0]])
    pairing = np.zeros((2, len(ZONES)), np.int32)
    pairing[ANGLE] = np.cumsum((np.diff(path, prepend=0) - LEAST_CHANGE) % ANGLES + LEAST_CHANGE)
    chosen = share[np.arange(len(ZONES)), path]
    pairing[RATIO] = np.log2((1.00001 + chosen) / (1.00001 - chosen)).round().clip(0, RATIOS - 1)
    return pairing
