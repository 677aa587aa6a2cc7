"""The listen encoder's settings, as straight lines over the log of the bitrate.

`tuning.json` holds each line at two rates. A payload carries those that its decoder needs.
"""

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles, Ints
from rssmp_codec.encoder.appraisal import Appraiser, Rule
from rssmp_codec.syntax import head
from rssmp_codec.syntax.model import in_fours
from rssmp_codec.syntax.trace import NO_TRACE

PATH = os.path.join(os.path.dirname(__file__), "tuning.json")
ANCHORS = (8, 48)
"""In kb/s a channel."""
_SETTINGS = (
    "growth", "narrowest", "slow_share", "fast_share", "overall_share", "upward", "downward",
    "forward", "knee", "blur", "softness", "side_step", "order_step", "envelope_steps", "offsets",
    "floors",
)  # fmt: skip

Lines = Mapping[str, Doubles]
Appraisers = Mapping[str, Appraiser]


class Tuning(NamedTuple):
    """Depths are in doublings of power below the loudness."""

    settings: Ints
    envelope_depths: Doubles
    """Of the envelope's floor, at even steps from the first band to the last."""
    bandwidth_depth: float
    steadiness: float
    """How much the envelope of narrow bands, which is mostly chance, is smoothed over time."""
    faintest: float
    """The log2 of the least power, in squared steps, that noise stands in for."""
    atoms_rule: Rule
    envelope_rule: Rule
    block_bits: float

    def coarser(self, codes: int) -> Tuning:
        settings = self.settings.copy()
        settings[head.ENVELOPE_STEPS : head.OFFSETS] += codes
        return self._replace(settings=np.minimum(settings, head.CODES - 1))


def lines_in(path: str | os.PathLike[str]) -> Lines:
    with open(path, encoding="utf-8") as file:
        return {name: np.array(ends, float) for name, ends in json.load(file).items()}


@cache
def stored_lines() -> Lines:
    return lines_in(PATH)


def appraisers_from(arrays: Mapping[str, Array]) -> Appraisers:
    def one(name: str) -> Appraiser:
        hidden, output = (arrays[f"{name}_appraiser_{layer}"] for layer in ("hidden", "output"))
        return Appraiser(in_fours(hidden), in_fours(output), NO_TRACE)

    return {name: one(name) for name in ("listen", "snr", "envelope")}


@cache
def stored_appraisers() -> Appraisers:
    with np.load(os.path.join(os.path.dirname(PATH), "appraisers.npz")) as arrays:
        return appraisers_from(arrays)


def position(kbps: float) -> float:
    """0 at the first anchor and 1 at the second."""
    return float(np.log(np.clip(kbps, 3, 80) / ANCHORS[0]) / np.log(ANCHORS[1] / ANCHORS[0]))


def tuning_at(kbps: float, lines: Lines, appraisers: Appraisers) -> Tuning:
    along = position(kbps)
    values: dict[str, Any] = {
        name: low + along * (high - low) for name, (low, high) in lines.items()
    }
    codes = np.hstack([values.pop(name) for name in _SETTINGS]).round().clip(0, head.CODES - 1)
    for rule, name in ("atoms_rule", "listen"), ("envelope_rule", "envelope"):
        price, surcharge = values[rule]
        values[rule] = Rule(max(price, 0.02), surcharge, appraisers[name])
    return Tuning(codes.astype(np.int32), **values)
