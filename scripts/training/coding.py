"""Runs the encoder over training clips, at the rates that people use."""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.profiles import listen_encoder, snr_encoder
from rssmp_codec.profiles.segment import ByteBudget, Place, Search
from scripts.training.audio import RATE

MODEL = 1


class Example(NamedTuple):
    profile: str
    clip: Floats
    place: Place
    payload: bytes


def place_of(clip: Floats, seed: int = 0) -> Place:
    return Place(RATE, (tuple(range(len(clip))),), seed, MODEL, 0, 0, clip.shape[1])


def budget(clip: Floats, kbps: float, slack: float) -> ByteBudget:
    """For `kbps` a channel."""
    size = kbps * 125 * clip.size / RATE
    return ByteBudget(int(size * (1 - slack)), int(size * (1 + slack)))


def _recoloured(clip: Floats, rng: np.random.Generator) -> Floats:
    """Plain squared error would otherwise only ever meet the lowest octaves of music."""
    for _ in range(rng.integers(1, 3)):
        clip = np.diff(clip, prepend=np.float32(0))
    return clip


def examples(clips: list[Floats], profile: str, seed: int) -> list[Example]:
    rng, made = np.random.default_rng(seed), []
    encoder, lowest, highest = (
        (listen_encoder, 5, 80) if profile == "listen" else (snr_encoder, 3, 70)
    )
    for clip in clips:
        if profile == "snr" and rng.random() < 0.4:
            clip = _recoloured(clip, rng)
        kbps = (
            lowest * (highest / lowest) ** rng.random()
            if rng.random() < 0.93
            else rng.uniform(80, 450)
        )
        layered = rng.random() < (0.1 if profile == "listen" else 0.6)
        effort = (
            ("best" if layered else "normal")
            if profile == "listen"
            else ("normal" if layered else "fast")
        )
        place = place_of(clip, int(rng.integers(1000)))
        coded = encoder.encode(clip, place, Search(effort), budget(clip, kbps, 0.3))
        made.append(Example(profile, clip, place, coded.payload))
    return made
