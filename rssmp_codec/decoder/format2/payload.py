"""A payload from first field to last. Each block is turned into sound as soon as it is read."""

from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import Bands, frame_count, hop_of, in_vectors, new_bands
from rssmp_codec.decoder.format2.envelope import rebuild
from rssmp_codec.decoder.format2.finishing import finish, widened
from rssmp_codec.decoder.format2.masking import (
    Masking,
    bins_used,
    put_guides,
    put_steps,
    shape_noise,
    step_logs,
)
from rssmp_codec.decoder.format2.refining import refine
from rssmp_codec.decoder.format2.restoring import reach_of, restore
from rssmp_codec.decoder.format2.synthesis import Transforms, add_block, borrow, new_transforms
from rssmp_codec.decoder.output import put_samples
from rssmp_codec.dictionary.fft import new_plan
from rssmp_codec.dictionary.mdct import LARGEST_BLOCK, Block, kbd_slopes
from rssmp_codec.dictionary.seeded import stirred
from rssmp_codec.native.kernels import kernel
from rssmp_codec.native.maths import exp2, f32
from rssmp_codec.native.memory import Memory, copy, empty, fill, mark, release, view, zeros
from rssmp_codec.syntax import layers
from rssmp_codec.syntax.coder import Coder, uniform
from rssmp_codec.syntax.contexts import LEVEL, MARGIN
from rssmp_codec.syntax.envelope import BANDS, code_envelope, new_envelope
from rssmp_codec.syntax.head import (
    SETTINGS,
    STEPS,
    ZONES,
    Head,
    code_head,
    code_settings,
    new_head,
)
from rssmp_codec.syntax.layers import FILL, SOURCES, TOP, Layering, Sketch, Walk, bins_below
from rssmp_codec.syntax.model import Model
from rssmp_codec.syntax.place import Place, code_preamble, octave_of, sounding_channels
from rssmp_codec.syntax.trace import BLOCK, CELLS, LEVELS, WEIGHTS, is_wanted, note


class Heading(NamedTuple):
    """What is known of one channel or pair when its layers begin."""

    channels: Ints
    exponent: int
    step: int
    head: Head
    masking: Masking
    layering: Layering
    needed: tuple[int, int]
    """The frames that have a say in what was asked for."""


class Sound(NamedTuple):
    """A row for each channel: three signals, and room for a block."""

    atoms: Floats
    noise: Floats
    past: Floats
    """The atoms as the encoder knows them, unrefined."""
    weights: Floats
    fills: Floats


@kernel
def memory_needed(frames: int, sample_rate: int) -> int:
    length = frames + 4 * LARGEST_BLOCK + 32 * hop_of(sample_rate)
    return 48 * length + 3000 * frame_count(frames, hop_of(sample_rate)) + 256 * LARGEST_BLOCK


@kernel
def _note_block(
    memory: Memory, trace: Ints, group: Heading, walk: Walk, block: Block, steps: Floats
) -> None:
    marked, weights = mark(memory), empty(memory, block.size, np.float32)
    for axis in range(len(steps)):
        levels = walk.contexts[axis, LEVEL, MARGIN : MARGIN + block.size]
        for k in range(block.size):
            weights[k] = levels[k] * steps[axis, k] * exp2(f32(group.exponent))
        note(trace, LEVELS, group.channels[axis], block.start, levels)
        note(trace, WEIGHTS, group.channels[axis], block.start, weights)
    release(memory, marked)


@kernel
def _sound_block(
    memory: Memory,
    model: Model,
    group: Heading,
    walk: Walk,
    transforms: Transforms,
    block: Block,
    sound: Sound,
    trace: Ints,
) -> None:
    """The weights hold what was borrowed and the levels."""
    place, counts, used, noisy = (
        walk.place,
        walk.counts,
        bins_used(group.masking, block.size),
        False,
    )
    key = stirred(stirred(stirred(0, place.seed), place.start + block.start), block.size)
    for axis in range(len(group.channels)):
        top, filled = bins_below(counts[TOP + axis], used), bins_below(counts[FILL + axis], used)
        ends, noisy = (top, used if counts[SOURCES] else top, filled), noisy or filled > 0
        duration = block.size << 5 >> 5 + octave_of(place.sample_rate)
        fill(sound.fills[axis, : block.size], 0)
        note(
            trace,
            BLOCK,
            block.start,
            block.rise >> 4 << 16 | block.fall >> 4,
            transforms.steps[axis, : block.size],
        )
        refine(
            memory, model.refiner, walk.contexts[axis], duration, axis, ends,
            exp2(f32((layers.UNDAMPED - counts[layers.DAMPING + axis]) / 2)),
            stirred(key, group.channels[axis]), sound.weights[axis], sound.fills[axis], trace,
        )  # fmt: skip
    add_block(transforms, sound.weights, block, used, sound.atoms)
    if noisy:
        add_block(transforms, sound.fills, block, used, sound.noise)


@kernel
def _read_layer(
    memory: Memory,
    coder: Coder,
    model: Model,
    place: Place,
    group: Heading,
    transforms: Transforms,
    sketches: tuple[Sketch, Sketch],
    until: int,
    sound: Sound,
) -> None:
    marked, count, masking = mark(memory), len(group.channels), group.masking
    walk = layers.begin_layer(memory, coder, place, count, group.layering.longest, 0)
    while (
        layers.has_more(walk) and walk.counts[layers.START] - walk.counts[layers.RISE] // 2 < until
    ):
        block = layers.code_shape(coder, model.choices, walk, 0, 0)
        used = bins_used(masking, block.size)
        if group.layering.borrows:
            layers.code_past(coder, model.choices, walk, 0, walk.lags, walk.gains)
        within, logs = mark(memory), step_logs(memory, masking, block, group.step)
        put_guides(memory, masking, group.head.pairing, block, logs, walk.contexts)
        if sketches[0].edges[1]:
            layers.look_beneath(memory, walk, block, sketches[0])
        for axis in range(count):
            if masking.shapes.shape[1]:
                layers.code_noise(coder, model.choices, walk, axis, 0, 0)
            layers.code_atoms(memory, coder, model.choices, model.atoms, walk, axis, used, 0, 0)
        needed = block.start + block.size + block.fall // 2 > group.needed[0]
        if needed or group.layering.borrows or is_wanted(coder.trace, LEVELS):
            put_steps(memory, masking, block.size, logs, transforms.steps)
            borrow(transforms, walk, sound.past, block, used, sound.fills, sound.weights)
            for axis in range(count):
                weights, levels = sound.weights[axis], walk.contexts[axis, LEVEL, MARGIN:]
                for k in range(used):
                    weights[k] += f32(np.int32(levels[k]))
        if group.layering.borrows:
            for axis in range(count):
                copy(sound.weights[axis], sound.fills[axis, :used])
            add_block(transforms, sound.fills, block, used, sound.past)
        if is_wanted(coder.trace, LEVELS):
            _note_block(memory, coder.trace, group, walk, block, transforms.steps)
        if needed and block.start - block.rise // 2 < group.needed[1]:
            _sound_block(memory, model, group, walk, transforms, block, sound, coder.trace)
        layers.end_block(walk, block, sketches[1])
        release(memory, within)
    release(memory, marked)


@kernel
def _read_masking(
    memory: Memory, coder: Coder, model: Model, place: Place, settings: Ints, channels: int
) -> tuple[Masking, Ints]:
    """With the loudness. In the snr profile, which has no settings, both are empty."""
    if not len(settings):
        nothing = empty(memory, (channels, 0, 0), np.int32)
        return Masking(Bands(place.sample_rate, 0, settings), settings, nothing, nothing), nothing[
            0
        ]
    bands = new_bands(memory, place.sample_rate, settings)
    frames = frame_count(place.frames, bands.hop)
    envelope = new_envelope(memory, channels, frames)
    code_envelope(
        memory, coder, model.choices, model.envelope, settings, len(bands.centres), envelope
    )
    bands = Bands(bands.sample_rate, bands.hop, bands.centres[: envelope.counts[BANDS]])
    planes = empty(memory, (2, channels, frames, in_vectors(len(bands.centres))), np.int32)
    masking = Masking(bands, settings, planes[0], planes[1])
    rebuild(memory, envelope, settings, masking.envelopes)
    shape_noise(memory, masking, envelope.loudness)
    return masking, envelope.loudness


@kernel
def _note_cells(trace: Ints, group: Heading, loudness: Ints) -> None:
    masking = group.masking
    size = len(masking.shapes) * masking.shapes.shape[1] * masking.shapes.shape[2]
    for values in (
        masking.settings,
        masking.bands.centres,
        view(masking.envelopes, size, np.int32),
        view(masking.shapes, size, np.int32),
        view(loudness, len(loudness) * loudness.shape[1], np.int32),
        view(group.head.pairing, 2 * len(ZONES), np.int32),
        view(group.head.pins, 3 * len(group.channels), np.int32),
    ):
        note(trace, CELLS, group.exponent, group.step, values)


@kernel
def _read_group(
    memory: Memory,
    coder: Coder,
    model: Model,
    place: Place,
    settings: Ints,
    channels: Ints,
    exponent: int,
    wanted: int,
    is_last: bool,
    samples: Floats,
) -> None:
    span = widened(place, wanted, wanted + samples.shape[1])
    count, head = len(channels), new_head(memory, len(channels))
    masking, loudness = _read_masking(memory, coder, model, place, settings, count)
    code_head(coder, model.choices, head, place.frames)
    step, layering = uniform(coder, 0, STEPS), layers.code_layering(coder, Layering(0, 0, False))
    reach = reach_of(masking.bands.hop) if len(settings) else 0
    group = Heading(
        channels, exponent, step, head, masking, layering, (span[0] - reach, span[1] + reach)
    )
    _note_cells(coder.trace, group, loudness)
    plan, slopes = new_plan(memory, layering.longest), kbd_slopes(memory, layering.longest)
    transforms = new_transforms(memory, place.sample_rate, count, plan, slopes, head.pairing)
    lead = transforms.lead
    signals = empty(memory, (3, count, place.frames + 2 * lead), np.float32)
    rows = empty(memory, (2, count, layering.longest), np.float32)
    first, last = max(lead + group.needed[0], 0), lead + group.needed[1]
    for channel in range(count):
        fill(signals[0, channel, first:last], 0)
        fill(signals[1, channel, first : last * (len(settings) > 0)], 0)
        fill(signals[2, channel, : signals.shape[2] * layering.borrows], 0)
    sound = Sound(signals[0], signals[1], signals[2], rows[0], rows[1])
    sketches = (
        layers.new_sketch(memory, place, count, layering),
        layers.new_sketch(memory, place, count, layering),
    )
    for layer in range(layering.layers):
        stops = is_last and layer == layering.layers - 1 and span[1] < place.frames
        until = group.needed[1] if stops else 1 << 30
        _read_layer(memory, coder, model, place, group, transforms, sketches, until, sound)
        sketches = sketches[1], sketches[0]
    if len(settings) and span[1] > span[0]:
        restore(
            memory, model.restorer, masking, loudness, step, lead, span, sound.atoms, sound.noise
        )
    for channel in range(count):
        signal = sound.atoms[channel, lead:]
        finish(head, channel, place, span, signal)
        put_samples(signal[wanted:], exponent, samples[channels[channel]])


@kernel
def decode(
    memory: Memory,
    coder: Coder,
    model: Model,
    listening: bool,
    place: Place,
    first: int,
    samples: Floats,
) -> None:
    """As many frames as the samples have room for, from `first` on."""
    sounding, settings = (
        zeros(memory, len(samples), np.int32),
        zeros(memory, SETTINGS * listening, np.int32),
    )
    exponent, left = code_preamble(coder, 0, sounding), 0
    if listening:
        code_settings(coder, settings)
    for channel in range(len(samples)):
        left += sounding[channel]
        if not sounding[channel]:
            fill(samples[channel], 0)
    for group in range(len(place.groups)):
        marked, channels = mark(memory), sounding_channels(memory, place.groups[group], sounding)
        left -= len(channels)
        if len(channels):
            _read_group(
                memory, coder, model, place, settings, channels, exponent, first, left == 0, samples
            )
        release(memory, marked)
