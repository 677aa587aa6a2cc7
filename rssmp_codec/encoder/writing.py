"""Runs the syntax in the writing direction. Each call lists intervals, and says how many numbers
that took. If they did not all find room, it is to be made again with more.
"""

from typing import Annotated, NamedTuple

from rssmp_codec.arrays import Doubles, Ints
from rssmp_codec.decoder.format2.masking import bins_used
from rssmp_codec.encoder.basis import Basis, Scale, block_of, set_guides
from rssmp_codec.encoder.rounding import BlockFields
from rssmp_codec.native.kernels import entry
from rssmp_codec.native.lanes import LANES, to_floats
from rssmp_codec.native.maths import f32, log2
from rssmp_codec.native.memory import Memory, copy
from rssmp_codec.syntax import layers
from rssmp_codec.syntax.coder import POSITION, PRECISION, WHOLE, new_writer, uniform
from rssmp_codec.syntax.contexts import LEVEL, MARGIN
from rssmp_codec.syntax.envelope import Envelope, code_envelope
from rssmp_codec.syntax.head import STEPS, Head, code_head, code_settings
from rssmp_codec.syntax.layers import Layering, Sketch
from rssmp_codec.syntax.model import Model
from rssmp_codec.syntax.place import code_preamble


class Sketches(NamedTuple):
    earlier: Sketch
    own: Sketch


@entry
def write_opening(
    memory: Memory, intervals: Ints, exponent: int, sounding: Ints, settings: Ints
) -> int:
    coder = new_writer(memory, intervals)
    code_preamble(coder, exponent, sounding)
    if len(settings):
        code_settings(coder, settings)
    return int(coder.state[POSITION])


@entry
def write_envelope(
    memory: Memory,
    intervals: Ints,
    model: Model,
    settings: Ints,
    most_bands: int,
    envelope: Envelope,
) -> int:
    coder = new_writer(memory, intervals)
    code_envelope(memory, coder, model.choices, model.envelope, settings, most_bands, envelope)
    return int(coder.state[POSITION])


@entry
def write_head(
    memory: Memory,
    intervals: Ints,
    model: Model,
    head: Head,
    frames: int,
    step: int,
    layering: Layering,
) -> int:
    coder = new_writer(memory, intervals)
    code_head(coder, model.choices, head, frames)
    uniform(coder, step, STEPS)
    layers.code_layering(coder, layering)
    return int(coder.state[POSITION])


@entry
def write_layer(
    memory: Memory,
    intervals: Ints,
    model: Model,
    scale: Scale,
    borrows: bool,
    subdictionary: int,
    basis: Basis,
    fields: BlockFields,
    sketches: Sketches,
) -> int:
    coder, channels, masking = new_writer(memory, intervals), len(fields.levels), scale.masking
    walk = layers.begin_layer(memory, coder, scale.place, channels, scale.longest, subdictionary)
    for index in range(len(fields.tops)):
        block = block_of(basis, index)
        layers.code_shape(coder, model.choices, walk, block.size, block.fall)
        if borrows:
            lags = fields.lags[index]
            layers.code_past(
                coder, model.choices, walk, (lags[0] > 0) + (lags[1] > 0), lags, fields.gains[index]
            )
        set_guides(memory, scale, block, walk.contexts)
        if sketches.earlier.edges[1]:
            layers.look_beneath(memory, walk, block, sketches.earlier)
        for axis in range(channels):
            copy(
                fields.levels[axis, block.start - walk.origin :],
                walk.contexts[axis, LEVEL, MARGIN : MARGIN + block.size],
            )
            if masking.shapes.shape[1]:
                top, damping = fields.fills[index, axis, 0], fields.fills[index, axis, 1]
                layers.code_noise(coder, model.choices, walk, axis, top, damping)
            used, top = bins_used(masking, block.size), fields.tops[index, axis]
            about = walk, axis, used, top, fields.periods[index, axis]
            layers.code_atoms(memory, coder, model.choices, model.atoms, *about)
        layers.end_block(walk, block, sketches.own)
    return int(coder.state[POSITION])


@entry
def count_bits(intervals: Annotated[Ints, "symbols two"]) -> float:
    bits = 0.0
    for first in range(0, len(intervals), 16 * LANES):
        part, sums = intervals[first : first + 16 * LANES], f32(0)
        for n in range(len(part)):
            sums += f32(PRECISION) - log2(to_floats(part[n, 1]))
        bits += float(sums)
    return bits


@entry
def as_rows(
    intervals: Annotated[Ints, "symbols two"],
    places: Annotated[Ints, "symbols"],
    rows: Annotated[Doubles, "symbols three"],
) -> None:
    """Each interval as one of three, in the form in which constriction takes counts exactly."""
    for n in range(len(intervals)):
        below, count = intervals[n, 0], intervals[n, 1]
        # Without branches, which would be mispredicted.
        is_first, is_last = int(below == 0), int(below + count == WHOLE)
        first = below + is_first * count + is_last * (1 - below)
        second = count + is_first * (1 - count) + is_last * (below - 1 - count)
        places[n], rows[n, 0], rows[n, 1] = 1 - is_first + is_last, first - 1, second - 1
        rows[n, 2] = WHOLE - first - second - 1
