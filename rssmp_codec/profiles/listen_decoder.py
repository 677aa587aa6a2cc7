"""The listen profile's payload, and its way back to sound."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Complexes, Floats, Ints, Longs
from rssmp_codec.bitstream import envelope as envelope_syntax
from rssmp_codec.bitstream.envelope import Precision
from rssmp_codec.bitstream.layers import code_approximant
from rssmp_codec.bitstream.masking import Masking, code_masking
from rssmp_codec.bitstream.model import load_model
from rssmp_codec.bitstream.payload import STEPS, Preamble, code_preamble, log2_step, step_size
from rssmp_codec.bitstream.range_coder import Coder, Reader
from rssmp_codec.dictionary.layer import Approximant
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.perceptual import noise, restoring, weighting, width
from rssmp_codec.perceptual.envelope import OCTAVE, log_powers
from rssmp_codec.perceptual.spectrogram import (
    BANDWIDTHS,
    Bands,
    bands_of,
    filtered,
    frame_count,
    hop_of,
    istft,
    stft,
)
from rssmp_codec.profiles.layered import assemble, list_atoms, setting_of
from rssmp_codec.profiles.segment import Atoms, Place

MOST_GAPS = 255


class Side(NamedTuple):
    """What the payload says of a group, beside its atoms."""

    bandwidth: int
    levels: Sequence[Sequence[Ints]]
    """The envelope's."""
    likeness: Longs
    """How alike a pair's fills are in each band; empty for one channel, like `widths`."""
    widths: Longs
    gaps: Longs
    """The start and end of each stretch of digital silence."""


class Outline(NamedTuple):
    """What follows from a `Side`."""

    bands: Bands
    envelopes: Ints
    shapes: Ints


class Head(NamedTuple):
    """The part of the payload that does not depend on the step."""

    preamble: Preamble
    masking: Masking
    precision: Precision
    sides: Sequence[Side]


def with_margins(place: Place) -> tuple[Place, int]:
    """The payload covers a hop more at each end, so that no sound in it starts or stops dead."""
    margin = hop_of(place.sample_rate)
    return replace(place, frames=place.frames + 2 * margin), margin


def code_head(coder: Coder, given: Head | None, place: Place) -> tuple[Head, list[Outline]]:
    preamble = code_preamble(coder, given.preamble if given else None, place.channels)
    masking = code_masking(coder, given.masking if given else None)
    precision = envelope_syntax.code_precision(coder, given.precision if given else None)
    sides = [
        _code_side(coder, given.sides[index] if given else None, len(group), precision, place)
        for index, group in enumerate(preamble.groups(place.groups))
    ]
    outlines = []
    for side in sides:
        bands = bands_of(place.sample_rate, side.bandwidth)
        envelopes = log_powers(side.levels, precision, frame_count(place.frames, bands.hop))
        shapes = weighting.noise_shapes(envelopes, masking, bands)
        outlines.append(Outline(bands, envelopes, shapes))
    return Head(preamble, masking, precision, sides), outlines


def _code_side(
    coder: Coder, given: Side | None, channels: int, precision: Precision, place: Place
) -> Side:
    bandwidth = coder.uniform(given.bandwidth - 1 if given else 0, BANDWIDTHS) + 1
    bands = bands_of(place.sample_rate, bandwidth)
    empty = envelope_syntax.empty_levels(channels, len(bands), frame_count(place.frames, bands.hop))
    model = load_model(place.model)
    levels = envelope_syntax.code_envelope(
        coder, given.levels if given else empty, precision, model
    )
    unknown = np.zeros(len(bands) * (channels - 1), np.int64)
    likeness, widths = (
        coder.uniforms(values, np.full(len(values), count)).astype(np.int64)
        for values, count in (
            (given.likeness if given else unknown, noise.LIKENESSES),
            (given.widths if given else unknown, width.WIDTHS),
        )
    )
    count = coder.uniform(len(given.gaps) if given else 0, MOST_GAPS + 1)
    high, low = np.divmod(given.gaps.ravel() if given else np.zeros(2 * count, np.int64), 1024)
    high = coder.uniforms(high, np.full(2 * count, place.frames // 1024 + 1))
    low = coder.uniforms(low, np.full(2 * count, 1024))
    return Side(
        bandwidth, levels, likeness, widths, (1024 * high.astype(np.int64) + low).reshape(-1, 2)
    )


def code_body(
    coder: Coder,
    given: tuple[int, Sequence[Approximant]] | None,
    outlines: Sequence[Outline],
    place: Place,
) -> tuple[int, list[Approximant]]:
    """The step's index, and each group's approximant of the weighted signal."""
    step = coder.uniform(given[0] if given else 0, STEPS)
    setting = setting_of(place, "listen")
    return step, [
        code_approximant(
            coder,
            given[1][index] if given else None,
            len(outline.shapes),
            setting,
            partial(_guide, outline, step),
        )
        for index, outline in enumerate(outlines)
    ]


def _guide(outline: Outline, step: int, basis: Basis) -> Ints:
    headrooms = outline.envelopes - outline.shapes - int(2 * OCTAVE * log2_step(step))
    return np.array([weighting.guide(each, outline.bands, basis) for each in headrooms])


def unweighted(
    approximant: Approximant, outline: Outline, step: int, precision: Precision, frames: int
) -> Iterator[tuple[Complexes, restoring.Cells]]:
    """Each channel's spectra after the weighting filter, and what restoring sees in them."""
    bands, whites = outline.bands, approximant.synthesise(step_size(step), frames)
    for white, envelope, shape in zip(whites, outline.envelopes, outline.shapes, strict=True):
        spectra = filtered(stft(white, bands.hop), weighting.gains_of(shape, bands))
        log_noise = shape.astype(np.float32) / OCTAVE + 2 * log2_step(step)
        yield (
            spectra,
            restoring.describe(bands.power(spectra), envelope, log_noise, bands, precision),
        )


def decode(payload: bytes, place: Place) -> Floats:
    reader, (place, margin) = Reader(payload), with_margins(place)
    head, outlines = code_head(reader, None, place)
    step, approximants = code_body(reader, None, outlines, place)

    def restore(
        group: Sequence[int], side: Side, outline: Outline, approximant: Approximant
    ) -> list[Floats]:
        bands, restored, firsts = outline.bands, [], []
        channels = unweighted(approximant, outline, step, head.precision, place.frames)
        for channel, (spectra, cells) in zip(group, channels, strict=True):
            gain, log_fill = restoring.corrections(cells, load_model(place.model).arrays)
            restored.append(filtered(spectra, bands.spread(gain)))
            firsts.append(noise.first_frame(place.seed, channel, place.start // bands.hop))
            noise.fill(spectra, log_fill, bands, firsts, side.likeness)
        if side.widths.any():
            width.widen(restored[0], restored[1], bands, side.likeness, side.widths)
        signals = [istft(spectra, place.frames) for spectra in restored]
        for signal, (start, end) in product(signals, side.gaps):
            signal[start:end] = 0
        return signals

    groups = map(restore, head.preamble.groups(place.groups), head.sides, outlines, approximants)
    return np.ascontiguousarray(assemble(groups, head.preamble, place)[:, margin:-margin])


def atoms(payload: bytes, place: Place) -> Atoms:
    """The weights are those of the weighted signal."""
    reader, (place, margin) = Reader(payload), with_margins(place)
    head, outlines = code_head(reader, None, place)
    listed = list_atoms(head.preamble, *code_body(reader, None, outlines, place), place)
    return listed._replace(centre=listed.centre - margin)
