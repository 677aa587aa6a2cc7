"""The fields that come before a group's layers, but for the envelope."""

from typing import Annotated, NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints
from rssmp_codec.errors import DamagedError
from rssmp_codec.native.kernels import kernel
from rssmp_codec.native.memory import Memory, zeros
from rssmp_codec.syntax import choices as tables
from rssmp_codec.syntax.choices import ALPHABET, choose
from rssmp_codec.syntax.coder import Coder, large_uniform, uniform
from rssmp_codec.syntax.place import octave_of

STEPS, STEPS_PER_OCTAVE, COARSEST_OCTAVE = 8192, 128, 24
"""Step number n is 2 ** (COARSEST_OCTAVE - n / STEPS_PER_OCTAVE)."""
UNIT_STEP = COARSEST_OCTAVE * STEPS_PER_OCTAVE
"""The number of the step that is 1. Less another's number, it is the log of that one's square."""

KNOTS = (0, 200, 500, 1100, 2300, 4700, 9000, 15000, 24000)
"""In Hz: the corners of the curves of offsets and of floors."""
SPEEDS = 7
"""The envelope's wavelet bands that have a step of their own. The slower ones share the last."""
CODES = 64
# The listen profile's settings, each below CODES.
(GROWTH, NARROWEST, SLOW_SHARE, FAST_SHARE, OVERALL_SHARE, UPWARD, DOWNWARD, FORWARD, KNEE, BLUR,
 SOFTNESS, SIDE_STEP, ORDER_STEP, ENVELOPE_STEPS) = range(14)  # fmt: skip
OFFSETS = ENVELOPE_STEPS + SPEEDS
FLOORS = OFFSETS + len(KNOTS)
SETTINGS = FLOORS + len(KNOTS)

OFFSET, FIRST, LAST = range(3)
PIN_STEPS = 1 << 15
MOST_GAPS = 255
LOUDNESS_FRAMES = 16
"""The envelope's frames from one value of the loudness to the next."""
LOUDNESSES = 64
"""Code n is a power of 2 ** -n."""

ZONES = (0, 32, 64, 112, 176, 256, 368, 512, 720, 1008, 1408, 1952, 2720, 3776, 5248, 7296)
"""Where the zones of the spectrum start, in 8192ths of it at 32 to 64 kHz."""
ANGLE, RATIO = range(2)
"""A pair's rows: the turn of its axes, and how much weaker the second is."""
ANGLES, RATIOS = 128, 16
"""The angles are those of half a turn."""
FINE_ANGLES = ANGLES // ALPHABET
LEAST_CHANGE = -(ANGLES + FINE_ANGLES) // 2


class Head(NamedTuple):
    pins: Annotated[Ints, "channels three"]
    """In steps of 1 / PIN_STEPS: each channel's offset, and its first and last sample, or zeros."""
    pairing: Annotated[Ints, "two zones"]
    gaps: Ints
    """Their number, and then the start and end of each stretch of digital silence."""


@kernel
def new_head(memory: Memory, channels: int) -> Head:
    pins, pairing = zeros(memory, (channels, 3), np.int32), zeros(memory, (2, len(ZONES)), np.int32)
    return Head(pins, pairing, zeros(memory, 2 * MOST_GAPS + 1, np.int32))


@kernel
def zone_start(zone: int, size: int, sample_rate: int) -> int:
    """Its first bin in a block. Zones keep their frequencies at higher rates."""
    if zone == len(ZONES):
        return size
    return min(ZONES[zone] * size << 5 >> 18 + octave_of(sample_rate), size)


@kernel
def code_settings(coder: Coder, settings: Ints) -> None:
    for n in range(SETTINGS):
        settings[n] = uniform(coder, settings[n], CODES)


@kernel
def _code_pairing(coder: Coder, choices: Ints, pairing: Ints) -> None:
    """Each angle is within about a quarter turn of the last: half a turn only flips both signs."""
    angle = moved = ratio = 0
    for zone in range(len(ZONES)):
        given = pairing[ANGLE, zone] - angle - LEAST_CHANGE
        coarse = choose(coder, choices, tables.TURNS + moved, given // FINE_ANGLES, ALPHABET)
        table = tables.FINE_TURNS + int(coarse != ALPHABET // 2)
        change = choose(coder, choices, table, given % FINE_ANGLES, FINE_ANGLES)
        change += coarse * FINE_ANGLES + LEAST_CHANGE
        angle, moved = angle + change, int(change != 0)
        ratio = choose(coder, choices, tables.RATIOS + ratio, pairing[RATIO, zone], RATIOS)
        pairing[ANGLE, zone], pairing[RATIO, zone] = angle, ratio


@kernel
def code_head(coder: Coder, choices: Ints, head: Head, frames: int) -> None:
    for channel in range(len(head.pins)):
        pins = head.pins[channel]
        for n in range(len(pins)):
            if uniform(coder, int(pins[n] != 0), 2):
                pins[n] = uniform(coder, pins[n] + PIN_STEPS, 2 * PIN_STEPS) - PIN_STEPS
    if len(head.pins) == 2:
        _code_pairing(coder, choices, head.pairing)
    if uniform(coder, int(head.gaps[0] > 0), 2):
        head.gaps[0] = uniform(coder, head.gaps[0] - 1, MOST_GAPS) + 1
    for n in range(1, 2 * head.gaps[0] + 1):
        head.gaps[n] = large_uniform(coder, head.gaps[n], frames + 1)


@kernel
def code_loudness(coder: Coder, choices: Ints, codes: Ints) -> None:
    """One channel's course, as changes."""
    codes[0], moved = uniform(coder, codes[0], LOUDNESSES), 0
    for n in range(1, len(codes)):
        change = codes[n] - codes[n - 1] + ALPHABET // 2
        change = choose(coder, choices, tables.LOUDNESS + moved, change, ALPHABET) - ALPHABET // 2
        codes[n], moved = codes[n - 1] + change, int(change != 0)
        if not 0 <= codes[n] < LOUDNESSES:
            raise DamagedError("the loudness is out of range")
