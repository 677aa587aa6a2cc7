"""Measures a group's envelope, and turns it into levels."""

from typing import Annotated

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import Bands, analyse, cosine, in_vectors, new_analyser
from rssmp_codec.decoder.format2.envelope import FINER, UNIT, lift, rebuild, step_of
from rssmp_codec.decoder.format2.masking import Masking, shape_noise
from rssmp_codec.dictionary.fft import new_split
from rssmp_codec.encoder.appraisal import DEAD, NEXT, Rule, appraise, expect, new_offers
from rssmp_codec.encoder.trellis import round_weights
from rssmp_codec.native.kernels import entry, kernel
from rssmp_codec.native.lanes import LANES, load, splat, store, to_floats, to_ints
from rssmp_codec.native.maths import f32
from rssmp_codec.native.memory import Memory, copy, empty, fill, mark, release, zeros
from rssmp_codec.syntax.contexts import OWN, close_context, new_contexts
from rssmp_codec.syntax.envelope import (
    BANDS,
    JOINT,
    MOST_BANDS,
    Envelope,
    first_frame,
    speed_count,
    step_exponent,
)

Powers = Annotated[Floats, "channels frames width"]
"""Each frame's bands go on to a vector, with zeros."""


@entry
def measure_powers(
    memory: Memory,
    bands: Bands,
    signals: Annotated[Floats, "channels samples"],
    first: int,
    stride: int,
    powers: Powers,
) -> None:
    """Of windows that begin at `first` and follow at intervals of `stride`."""
    analyser, values = new_analyser(memory, bands), new_split(memory, bands.hop + LANES)
    for channel in range(len(signals)):
        for frame in range(powers.shape[1]):
            analyse(
                analyser, signals[channel, first + frame * stride :], values, powers[channel, frame]
            )


@kernel
def _transform(memory: Memory, logs: Floats, count: int, course: Ints) -> None:
    width = course.shape[1]
    cosines = zeros(memory, (count, width), np.float32)
    for band in range(count):
        for order in range(count):
            cosines[band, order] = cosine(order, band, count) * (UNIT << FINER)
    for frame in range(len(course)):
        for k in range(0, width, LANES):
            sums = splat(f32(0))
            for band in range(count):
                sums += load(cosines[band], k) * logs[frame, band]
            store(course[frame], k, to_ints(sums))
    for speed in range(speed_count(len(course)) - 1):
        for stage in range(4):
            lift(course, width, 1 << speed, stage, 1)


@kernel
def _round_speed(
    memory: Memory, rule: Rule, course: Ints, steps: Floats, count: int, speed: int, levels: Ints
) -> int:
    """All its rows make one path. Returns their top."""
    first, gap, width = first_frame(speed, len(course)), 2 << speed, course.shape[1]
    rows, top = (len(course) - first + gap - 1) // gap, 0
    weights = empty(memory, (rows, width), np.float32)
    strong = zeros(memory, width, np.float32)
    for row in range(rows):
        for k in range(0, width, LANES):
            store(weights[row], k, to_floats(load(course[first + row * gap], k)) / load(steps, k))
        for k in range(count):
            strong[k] += max(weights[row, k] * weights[row, k] - f32(8 * rule.price), f32(0))
    for k in range(count):
        top = k + 1 if strong[k] > rule.price * rows / 32 else top
    flat, rounded = empty(memory, rows * top, np.float32), empty(memory, rows * top, np.int32)
    context, offers = new_contexts(memory, 1, width)[0], new_offers(memory, rows * top)
    for row in range(rows):
        expect(weights[row], 1.0, DEAD, context[OWN])
        expect(weights[min(row + 1, rows - 1)], 1.0, DEAD, context[NEXT])
        appraise(memory, rule, context, min(speed, 8) / 2, weights[row], (row * top, top), offers)
        close_context(context, width, row)
        copy(weights[row], flat[row * top : (row + 1) * top])
    round_weights(memory, offers, flat, rounded, rule.appraiser.trace)
    for row in range(rows):
        fill(levels[first + row * gap], 0)
        copy(rounded[row * top :], levels[first + row * gap, :top])
    return top


@entry
def round_envelope(
    memory: Memory,
    rule: Rule,
    settings: Ints,
    logs: Annotated[Floats, "channels envelope_frames bands"],
    envelope: Envelope,
) -> None:
    """From log powers about MIDDLE, a pair's already joined if its counts say so."""
    count, frames = envelope.counts[BANDS], logs.shape[1]
    course, steps = (
        empty(memory, (frames, in_vectors(count)), np.int32),
        empty(memory, MOST_BANDS, np.float32),
    )
    for channel in range(len(logs)):
        _transform(memory, logs[channel], count, course)
        for speed in range(speed_count(frames)):
            marked = mark(memory)
            for order in range(MOST_BANDS):
                steps[order] = step_of(
                    step_exponent(settings, speed, order, channel * envelope.counts[JOINT])
                )
            top = _round_speed(memory, rule, course, steps, count, speed, envelope.levels[channel])
            envelope.tops[channel, speed] = top
            release(memory, marked)


@entry
def outline(memory: Memory, envelope: Envelope, masking: Masking) -> None:
    """Fills the masking with what the decoder will work out."""
    rebuild(memory, envelope, masking.settings, masking.envelopes)
    shape_noise(memory, masking, envelope.loudness)
