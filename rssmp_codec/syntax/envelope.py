"""The envelope's fields: a DCT across the bands and a wavelet along time, in rows of levels.

The wavelet is in place. Frame t holds its speed number z, where z counts the zeros that end t in
binary, so the odd frames are the fastest. Frame 0 is the slowest.
"""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints
from rssmp_codec.native.kernels import inline, kernel
from rssmp_codec.native.lanes import LANES, bit_length, load, splat, store
from rssmp_codec.native.memory import Memory, copy, fill, mark, release, zeros
from rssmp_codec.syntax import head
from rssmp_codec.syntax.coder import Coder, uniform
from rssmp_codec.syntax.contexts import (
    BENEATH,
    GUIDE,
    LEVEL,
    MARGIN,
    PARTNER,
    close_context,
    magnitude_of,
    new_contexts,
)
from rssmp_codec.syntax.head import LOUDNESS_FRAMES, code_loudness
from rssmp_codec.syntax.levels import code_levels
from rssmp_codec.syntax.model import Predictor
from rssmp_codec.syntax.place import NO_CHANNEL
from rssmp_codec.syntax.trace import LEVELS, note

MOST_BANDS = 64
BANDS, JOINT = range(2)


class Envelope(NamedTuple):
    """A group's, as it is coded."""

    counts: Ints
    """How many bands it has, and whether a pair's levels are its mean's and half difference's."""
    loudness: Annotated[Ints, "channels knots"]
    tops: Annotated[Ints, "channels speeds"]
    """From this order of the DCT on, the levels of a speed are zero."""
    levels: Annotated[Ints, "channels envelope_frames most_bands"]


@inline
def speed_count(frames: int) -> int:
    return bit_length(frames - 1) + 1


@inline
def first_frame(speed: int, frames: int) -> int:
    """The speed's others follow at intervals of `2 << speed`."""
    return 0 if speed == speed_count(frames) - 1 else 1 << speed


@kernel
def new_envelope(memory: Memory, channels: int, frames: int) -> Envelope:
    return Envelope(
        zeros(memory, 2, np.int32),
        zeros(memory, (channels, frames // LOUDNESS_FRAMES + 2), np.int32),
        zeros(memory, (channels, speed_count(frames)), np.int32),
        zeros(memory, (channels, frames, MOST_BANDS), np.int32),
    )


@inline
def step_exponent(settings: Ints, speed: int, order: int, is_side: int) -> int:
    """The log2 of a step, in 16ths. Each halving of the speed adds to the wavelet's gain."""
    exponent = 2 * settings[head.ENVELOPE_STEPS + min(speed, head.SPEEDS - 1)] + 32 - 3 * speed
    exponent += is_side * (settings[head.SIDE_STEP] - 32)
    return int(max(exponent + ((settings[head.ORDER_STEP] - 32) * order >> 5), 0))


@kernel
def _put_magnitudes(levels: Ints, row: Ints) -> None:
    for k in range(0, MOST_BANDS, LANES):
        store(row, MARGIN + k, magnitude_of(load(levels, k)) if len(levels) else splat(0))


@kernel
def _code_speed(
    memory: Memory,
    coder: Coder,
    net: Predictor,
    settings: Ints,
    envelope: Envelope,
    context: Ints,
    channel: int,
    speed: int,
) -> None:
    levels, joint = envelope.levels[channel], envelope.counts[JOINT]
    top = uniform(coder, envelope.tops[channel, speed], envelope.counts[BANDS] + 1)
    envelope.tops[channel, speed] = top
    for order in range(MOST_BANDS):
        context[GUIDE, MARGIN + order] = step_exponent(settings, speed, order, channel * joint)
    state = 0
    for frame in range(first_frame(speed, len(levels)), len(levels) if top else 0, 2 << speed):
        age, parent = frame >> speed + 1, frame & -(4 << speed) | 2 << speed
        _put_magnitudes(levels[parent] if parent < len(levels) else levels[0, :0], context[PARTNER])
        _put_magnitudes(envelope.levels[0, frame, : channel * MOST_BANDS], context[BENEATH])
        row = context[LEVEL, MARGIN : MARGIN + MOST_BANDS]
        copy(levels[frame], row)
        traits = (
            16 * min(speed, 12),
            64 * (frame == 0),
            32 * channel * (1 + joint),
            16 * min(age, 6),
        )
        state = code_levels(memory, coder, net, context, MOST_BANDS, top, 0, traits, state)
        copy(row, levels[frame])
        close_context(context, MOST_BANDS, age + 2)
        note(coder.trace, LEVELS, NO_CHANNEL, frame, row[:top])


@kernel
def code_envelope(
    memory: Memory,
    coder: Coder,
    choices: Ints,
    net: Predictor,
    settings: Ints,
    most_bands: int,
    envelope: Envelope,
) -> None:
    marked, channels, counts = mark(memory), len(envelope.levels), envelope.counts
    counts[BANDS] = uniform(coder, counts[BANDS] - 2, most_bands - 1) + 2
    counts[JOINT] = uniform(coder, counts[JOINT], channels)
    context = new_contexts(memory, 1, MOST_BANDS)[0]
    for channel in range(channels):
        code_loudness(coder, choices, envelope.loudness[channel])
        fill(context, 0)
        for speed in range(envelope.tops.shape[1] - 1, -1, -1):
            _code_speed(memory, coder, net, settings, envelope, context, channel, speed)
    release(memory, marked)
