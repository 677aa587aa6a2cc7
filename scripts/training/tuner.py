"""Tunes the encoder's perceptual settings by trying random changes both ways on training clips."""

import json

import numpy as np
import torch
import zimtohrli

from rssmp_codec.arrays import Doubles, Floats
from rssmp_codec.perceptual import tuning
from rssmp_codec.profiles import listen_decoder, listen_encoder
from rssmp_codec.profiles.segment import Search
from scripts.training import coding, hearing
from scripts.training.audio import RATE

# How far each setting is moved in a trial.
NUDGES = {
    "slow_share": 3, "fast_share": 5, "overall_share": 3, "side_share": 6,
    "band_blur": 10, "offsets": 1.0, "floor_depths": 1.0, "envelope_steps": 1.3,
    "envelope_side": 2, "envelope_tilt": 1.5, "envelope_price": 0.03, "envelope_depth": 1,
    "bandwidth_depth": 1.5, "steadiness": 0.8, "price": 0.02,
}  # fmt: skip
SECONDS = 3
LEARNING_RATE = 0.07
SNR_WEIGHT = 0.003
"""What a dB of plain SNR is worth, as a share of the bits: a guard against fooling the scores."""


def _badness(clip: Floats, kbps: float, settings: dict[str, Doubles]) -> float:
    place, goal = coding.place_of(clip), coding.budget(clip, kbps, 0.08)
    chosen = tuning.Tuning(**settings, kbps=kbps)
    payload = listen_encoder.encode_tuned(clip, place, Search("fast"), goal, chosen).payload
    decoded = listen_decoder.decode(payload, place)
    quick = np.mean(
        [zimtohrli.Pyohrli().distance(*pair) for pair in zip(clip, decoded, strict=True)]
    )
    slow = hearing.slow_distance(torch.from_numpy(clip), torch.from_numpy(decoded))
    error_db = 10 * np.log10(np.square(clip - decoded).sum())
    badness = hearing.badness(torch.tensor(quick), slow, kbps).item()
    return float(badness + np.log(len(payload)) + SNR_WEIGHT * error_db)


def _nudge(name: str, like: Doubles, rng: np.random.Generator) -> Doubles:
    """Neighbours along a curve move partly together."""
    draws = rng.normal(size=like.size + 2)
    draws = np.convolve(draws, [0.55, 0.8, 0.55], "valid") if like.ndim else draws[0]
    return np.asarray(NUDGES[name] * draws)


def tune(clips: list[Floats], trials: int, seed: int = 0) -> None:
    """Rewrites the package's tuning file, starting from what it holds."""
    rng, lines, typical = np.random.default_rng(seed), tuning.lines(), 0.03
    for trial in range(trials):
        clip = clips[rng.integers(len(clips))]
        clip = clip[:, rng.integers(clip.shape[1] - SECONDS * RATE) :][:, : SECONDS * RATE].copy()
        kbps = 7 * 10 ** rng.random()
        along = tuning.position(kbps)
        centre = tuning.tuning_at(kbps)._asdict()
        nudges = {name: _nudge(name, ends[0], rng) for name, ends in lines.items()}
        up, down = (
            _badness(clip, kbps, {name: centre[name] + sign * nudges[name] for name in lines})
            for sign in (1, -1)
        )
        typical += 0.02 * (abs(up - down) - typical)
        pull = np.clip((down - up) / typical, -2.5, 2.5) * LEARNING_RATE * (1 - trial / trials)
        for name, ends in lines.items():
            ends += pull * np.multiply.outer([1 - 0.8 * along, 0.2 + 0.8 * along], nudges[name])
    rows = (f'  "{name}": {json.dumps(ends.round(3).tolist())}' for name, ends in lines.items())
    tuning.PATH.write_text("{\n" + ",\n".join(rows) + "\n}\n")
