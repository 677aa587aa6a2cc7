"""The section "Envelope" of docs/format-2.md."""

from typing import NamedTuple

import numpy as np

from ..container import require
from .context import Context, magnitude
from .notation import lg, zeros
from .rows import read_row

ORDERS = np.arange(64)
LIFTS = (0, 114), (1, 226), (0, -14), (1, -406)


class Envelope(NamedTuple):
    centres: np.ndarray
    hertz: np.ndarray
    joint: int
    loudness: np.ndarray
    """By channel and slice."""
    powers: np.ndarray
    """Log powers by channel, slice and band."""
    rows: list


def band_centres(settings, timing):
    top = min(2 * timing.hop * 22000 // timing.rate, timing.hop)
    centres, place = [0], 0
    while centres[-1] < top and len(centres) < 64:
        place += max(place * (settings.growth + 8) // 512 + 16 * settings.narrowest, 256)
        centre = (place + 128) // 256
        centres.append(top if 2 * (top - centre) < centre - centres[-1] else centre)
    return np.array(centres)


def read_loudness(reader, slices):
    codes, change = [reader.uniform(64)], 0
    while len(codes) < slices // 16 + 2:
        change = reader.choose(300 + (change != 0), 32) - 16
        codes.append(codes[-1] + change)
        require(0 <= codes[-1] < 64, "a loudness is out of range")
    t, codes = np.arange(slices), np.array(codes)
    return -4 * (codes[t // 16] * (16 - t % 16) + codes[t // 16 + 1] * (t % 16))


def speeds(slices):
    """Each speed and its slices, from the slowest."""
    slowest = lg(slices - 1) + 1
    yield slowest, [0]
    for s in reversed(range(slowest)):
        yield s, range(2**s, slices, 2 ** (s + 1))


def log_steps(settings, s, side):
    """The page's `e` for every order, where `side` is its `c * joint`."""
    e = 2 * settings.speed_steps[min(s, 6)] + 32 - 3 * s + side * (settings.side_step - 32)
    return np.maximum(e + (settings.order_step - 32) * ORDERS // 32, 0)


def read_speeds(reader, settings, bands, levels, c, joint):
    """Fill in `levels[c]`, and give the rows."""
    slices, context, rows = levels.shape[1], Context.empty(64), []
    for s, members in speeds(slices):
        count, state = reader.uniform(bands + 1), 0
        for t in members if count else ():
            n = t // 2 ** (s + 1)
            parent = t - t % 2 ** (s + 2) + 2 ** (s + 1)
            context = context.for_row(
                guide=log_steps(settings, s, c * joint),
                partner=magnitude(levels[c, parent]) if parent < slices else zeros(64),
                beneath=magnitude(levels[0, t]) if c else zeros(64),
                gain=zeros(64),
                alike=zeros(64),
            )
            traits = 16 * min(s, 12), 64 * (t == 0), 32 * c * (1 + joint), 16 * min(n, 6)
            rows.append(read_row(reader, "envelope", context, traits, count, state=state))
            levels[c, t], state = rows[-1].levels, rows[-1].state
            context = context.carried_on(levels[c, t], n + 2)
    return rows


def limit(values):
    return np.clip(values, 1 - 2**21, 2**21 - 1)


def courses(settings, levels, side):
    """One channel's, by slice and order."""
    slices, x = len(levels), np.zeros_like(levels)
    for s, members in speeds(slices):
        e, g = log_steps(settings, s, side), 2**s
        unit = np.minimum((16 + e % 16) * 2 ** (e // 16) // 4, 8192)
        for t in members:
            x[t] = limit(np.clip(levels[t], -(2**17), 2**17) * unit)
        for odd, lift in LIFTS if g < slices else ():
            for t in range(odd * g, slices, 2 * g):
                after = t + g if t + g < slices else t - g
                x[t] = limit(x[t] - ((x[abs(t - g)] + x[after]) * lift + 128) // 256)
    return x


def real_cosines(bands):
    order, b = np.ogrid[:bands, :bands]
    scale = 2048 * np.sqrt(np.where(order, 2, 1) / bands)
    return scale * np.cos(np.pi * order * (b + 0.5) / bands)


def log_powers(settings, levels, bands, joint):
    x = np.array([courses(settings, each, c * joint) for c, each in enumerate(levels)])
    cosines = np.rint(real_cosines(bands)).astype(np.int64)
    v = (1024 + np.clip((x[..., :bands] + 2) // 4, -32767, 32767) @ cosines) // 2048
    if joint:
        v = np.array([v[0] + v[1], v[0] - v[1]])
    return np.clip(v - 1280, -4608, 1024)


def read_envelope(reader, settings, timing, channels, frames):
    slices = (frames + timing.hop - 1) // timing.hop + 1
    centres = band_centres(settings, timing)
    bands = reader.uniform(len(centres) - 1) + 2
    joint = reader.uniform(channels)
    levels, loudness, rows = zeros(channels, slices, 64), zeros(channels, slices), []
    for c in range(channels):
        loudness[c] = read_loudness(reader, slices)
        rows += read_speeds(reader, settings, bands, levels, c, joint)
    hertz = centres[:bands] * timing.rate // (2 * timing.hop)
    powers = log_powers(settings, levels, bands, joint)
    return Envelope(centres[:bands], hertz, joint, loudness, powers, rows)
