"""The section "The payload" of docs/format-2.md. All that is read is kept, for tests to look at."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from ..container import Place
from .envelope import read_envelope
from .layers import read_layer
from .notation import Timing
from .shapes import shape_of

SINGLE_SETTINGS = [
    *("growth", "narrowest", "slow_share", "fast_share", "overall_share", "upward", "downward"),
    *("forward", "knee", "blur", "softness", "side_step", "order_step"),
]
LISTED_SETTINGS = {"speed_steps": 7, "offsets": 9, "floors": 9}


class Payload(NamedTuple):
    profile: str
    place: Place
    exponent: int
    groups: list

    @property
    def levels(self):
        """Of each row in the order read, as the conformance files hold them."""
        levels = []
        for group in self.groups:
            if group.envelope:
                levels += [row.levels[: row.count] for row in group.envelope.rows]
            levels += [row.levels for block in blocks_of(group) for row in block.rows]
        return levels


def blocks_of(group):
    return [block for layer in group.layers for block in layer]


def read_settings(reader):
    settings = {name: reader.uniform(64) for name in SINGLE_SETTINGS}
    for name, count in LISTED_SETTINGS.items():
        settings[name] = [reader.uniform(64) for _ in range(count)]
    return SimpleNamespace(**settings)


def read_axes(reader):
    """The zones' angles, and their ratios."""
    angle, change, ratio, zones = 0, 0, 0, []
    for _ in range(16):
        coarse = reader.choose(282 + (change != 0), 32) - 16
        change = 4 * coarse + reader.choose(332 + (coarse != 0), 4) - 2
        angle += change
        ratio = reader.choose(284 + ratio, 16)
        zones.append((angle, ratio))
    return np.transpose(zones)


def read_group(reader, channels, settings, place):
    timing = Timing(place.sample_rate)
    group = SimpleNamespace(channels=channels, settings=settings, envelope=None, layers=[])
    if reader.profile == "listen":
        group.envelope = read_envelope(reader, settings, timing, len(channels), place.frames)
        group.shapes = [shape_of(settings, group.envelope, c) for c in range(len(channels))]
    pins = [reader.uniform(65536) - 32768 if reader.flag() else 0 for _ in 3 * channels]
    group.offsets, group.openings, group.closings = np.reshape(pins, (-1, 3)).T
    if len(channels) == 2:
        group.angles, group.ratios = read_axes(reader)
    gaps, bound = reader.uniform(255) + 1 if reader.flag() else 0, place.frames + 1
    group.gaps = [(reader.large(bound), reader.large(bound)) for _ in range(gaps)]
    group.step = reader.uniform(8192)
    layers = reader.uniform(3) + 1
    group.longest = 16 * 2 ** reader.uniform(13)
    group.borrows = reader.flag() if layers == 1 else 0
    for _ in range(layers):
        group.layers.append(read_layer(reader, group, place, timing))
    return group


def read_payload(reader, place):
    """Raises ValueError if it is damaged."""
    exponent = reader.uniform(280) - 150
    sounding = [reader.flag() for _ in range(place.channels)]
    settings = read_settings(reader) if reader.profile == "listen" else None
    left = ([channel for channel in group if sounding[channel]] for group in place.groups)
    groups = [read_group(reader, channels, settings, place) for channels in left if channels]
    return Payload(reader.profile, place, exponent, groups)
