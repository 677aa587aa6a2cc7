"""The syntax of a group's envelope levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints
from rssmp_codec.bitstream.contexts import AGE, OFFSET, PARTNER, ROUND, SIZE, TOP, TRAIT
from rssmp_codec.bitstream.levels import LARGEST_LEVEL, Layout, code_levels, table_of_blocks
from rssmp_codec.bitstream.model import Model
from rssmp_codec.bitstream.range_coder import Coder

DEPTH = 6
"""The wavelet's halvings."""
STEP_CODES, OFFSET_CODES = 80, 32


class Precision(NamedTuple):
    steps: tuple[int, ...]
    """For each wavelet band, slowest first, in eighths of a doubling."""
    side: int
    """How much coarser a pair's difference is, likewise, from -16."""
    tilt: int
    """How much coarser each DCT coefficient is than the last, in 256ths of a doubling, from -16."""


def code_precision(coder: Coder, given: Precision | None) -> Precision:
    values = [*given.steps, given.side, given.tilt] if given else [0] * (DEPTH + 3)
    sizes = [STEP_CODES] * (DEPTH + 1) + [OFFSET_CODES] * 2
    *steps, side, tilt = coder.uniforms(np.array(values), np.array(sizes)).tolist()
    return Precision(tuple(steps), side, tilt)


def empty_levels(channels: int, bands: int, frames: int) -> list[list[Ints]]:
    lengths = [-(-frames >> DEPTH) << max(part - 1, 0) for part in range(DEPTH + 1)]
    return [[np.zeros((bands, length), np.int32) for length in lengths] for _ in range(channels)]


def code_envelope(
    coder: Coder, levels: Sequence[Sequence[Ints]], precision: Precision, model: Model
) -> list[list[Ints]]:
    """Levels by channel and wavelet band. A block is one DCT coefficient's course in one band."""
    parts = [
        part
        for channel in levels
        for part in (np.diff(channel[0], prepend=np.int32(0)), *channel[1:])
    ]
    bands = len(parts[0])
    needed = [np.flatnonzero(part.any(1)).max(initial=-1) + 1 for part in parts]
    live = coder.uniforms(np.array(needed), np.full(len(parts), bands + 1))

    blocks = table_of_blocks(len(parts) * bands)
    index = np.arange(len(blocks))
    part, coefficient = np.divmod(index, bands)
    channel, speed = np.divmod(part, DEPTH + 1)
    blocks[:, SIZE] = np.repeat([each.shape[1] for each in parts], bands)
    blocks[:, OFFSET] = np.cumsum(blocks[:, SIZE]) - blocks[:, SIZE]
    blocks[:, TOP] = blocks[:, SIZE] * (coefficient < live[part])
    blocks[:, AGE] = coefficient
    blocks[:, PARTNER] = np.where(speed > 0, index - bands, index - (DEPTH + 1) * bands).clip(-1)
    blocks[:, ROUND] = coefficient + speed + channel
    order = np.minimum(24 * coefficient, 96 + 2 * np.minimum(coefficient, 64))
    blocks[:, TRAIT:] = np.transpose([32 * speed, order, 64 * channel])
    step = np.array(precision.steps)[speed]
    guide = np.repeat(2 * (step + channel * precision.side), blocks[:, SIZE]).astype(np.int32)

    flat = np.concatenate([each.ravel() for each in parts])
    flat = code_levels(coder, flat, Layout(blocks, np.zeros_like(flat), guide), model, "envelope")
    coded = [each.reshape(bands, -1) for each in np.split(flat, blocks[bands::bands, OFFSET])]
    return [
        [
            np.cumsum(coded[first], 1, np.int64)
            .clip(-LARGEST_LEVEL, LARGEST_LEVEL)
            .astype(np.int32),
            *coded[first + 1 : first + DEPTH + 1],
        ]
        for first in range(0, len(coded), DEPTH + 1)
    ]
