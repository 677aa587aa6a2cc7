"""The syntax of an approximant: its angles, and each layer's source, blocks, tops and levels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rssmp_codec.arrays import Ints, Longs
from rssmp_codec.bitstream import contexts
from rssmp_codec.bitstream.contexts import AGE, OFFSET, PARTNER, ROUND, SIZE, TOP, TRAIT
from rssmp_codec.bitstream.levels import Layout, code_levels, table_of_blocks
from rssmp_codec.bitstream.model import Model
from rssmp_codec.bitstream.range_coder import Coder
from rssmp_codec.dictionary.layer import (
    NARROWEST_SLOPE,
    SUBDICTIONARIES,
    Approximant,
    Layer,
    Source,
)
from rssmp_codec.dictionary.mdct import LARGEST_SCALE, SMALLEST_SCALE, Basis
from rssmp_codec.dictionary.rotation import ANGLES, BAND_STARTS
from rssmp_codec.errors import DamagedError
from rssmp_codec.jit import kernel

MOST_LAYERS = 4
SCALES = (LARGEST_SCALE // SMALLEST_SCALE).bit_length()
RUN = 64
"""The most blocks that are coded one after another. Runs are coded side by side."""
TOPS = np.array([0, 2, 4, 6, 9, 13, 18, 25, 34, 46, 62, 80, 100, 124, 150, 180, 216, 256])
"""The part of a block that may hold atoms, in 256ths."""
ALIGNMENTS = 6

Guide = Callable[[Basis], Ints]
"""Gives `Layout.guide` for a basis, with a row for each channel."""


class Setting(NamedTuple):
    """What the syntax needs to know of the segment."""

    model: Model
    network: str
    seed: int
    segment: int
    frames: int
    octave: int
    """How many times the sample rate is double that of 48 kHz audio, rounded."""


def code_approximant(
    coder: Coder, given: Approximant | None, channels: int, setting: Setting, guide: Guide | None
) -> Approximant:
    angles = given.angles if given else np.zeros(len(BAND_STARTS) * (channels - 1), np.int64)
    angles = _code_angles(coder, angles, setting.model)
    layers: list[Layer] = []
    for index in range(coder.uniform(len(given.layers) if given else 0, MOST_LAYERS + 1)):
        layer = given.layers[index] if given else None
        source = _code_source(coder, layer.source if layer else Source(0, SMALLEST_SCALE))
        basis = _code_basis(coder, layer.basis if layer else None, source, setting)
        levels = layer.levels if layer else np.zeros((channels, basis.offsets[-1]), np.int32)
        tops = np.array([_code_tops(coder, row, basis, setting.model) for row in levels])
        guides = guide(basis) if guide else np.zeros_like(levels)
        layout = _layout(basis, tops, layers, guides, setting.octave)
        coded = code_levels(coder, levels.ravel(), layout, setting.model, setting.network)
        layers.append(Layer(source, basis, coded.reshape(levels.shape)))
    return Approximant(layers, angles)


def _code_angles(coder: Coder, angles: Longs, model: Model) -> Longs:
    turns, moved = [], 0
    for turn in np.diff(angles, prepend=0).tolist():
        turns.append(coder.symbol(turn + ANGLES // 2, model.table("turns", 0, moved)) - ANGLES // 2)
        moved = int(turns[-1] != 0)
    return np.cumsum(turns, dtype=np.int64)


def _code_source(coder: Coder, source: Source) -> Source:
    subdictionary = coder.uniform(source.subdictionary, SUBDICTIONARIES)
    doublings = coder.uniform(_log2(source.scale // SMALLEST_SCALE), SCALES)
    return Source(subdictionary, SMALLEST_SCALE << doublings)


def _code_basis(coder: Coder, given: Basis | None, source: Source, setting: Setting) -> Basis:
    """Each block's size in doublings of its rising slope, then its fall in halvings of its size."""
    origin, table = source.origin(setting.seed, setting.segment), setting.model.table
    edges, slopes = [origin], [NARROWEST_SLOPE]
    sizes, falls = (given.sizes.tolist(), given.slopes[1:].tolist()) if given else ([], [])

    def duration(width: int) -> int:
        return min(max(_log2(width) - 4 - setting.octave, 0), SCALES - 1)

    while edges[-1] - slopes[-1] // 2 < setting.frames:
        rise, place = slopes[-1], edges[-1] - origin | source.scale // 2
        size, fall = (sizes[len(edges) - 1], falls[len(edges) - 1]) if given else (rise, rise)
        alignment = min(max(_log2(place & -place) - _log2(rise) + 1, 0), ALIGNMENTS - 1)
        doublings = coder.symbol(_log2(size // rise), table("sizes", duration(rise), alignment))
        context = table("falls", duration(rise << doublings), min(doublings, ALIGNMENTS - 1))
        halvings = coder.symbol(_log2(size // fall), context)
        edges.append(edges[-1] + (rise << doublings))
        slopes.append(rise << doublings >> halvings)
        if rise << doublings > source.scale // 2 or slopes[-1] < NARROWEST_SLOPE:
            raise DamagedError("a block's size is out of range")
    return given or Basis(np.array(edges), np.array(slopes))


def _code_tops(coder: Coder, levels: Ints, basis: Basis, model: Model) -> Longs:
    needed = np.searchsorted(
        TOPS, (_reaches(levels, basis.offsets) - 1) * 256 / basis.sizes, "right"
    )
    tops = [0, 0]
    for top in needed.tolist():
        tops.append(coder.symbol(top, model.table("tops", tops[-1], tops[-2])))
    return np.asarray(-(-TOPS[tops[2:]] * basis.sizes // 256))


def _layout(
    basis: Basis, tops: Longs, earlier: Sequence[Layer], guide: Ints, octave: int
) -> Layout:
    channels, count = tops.shape
    channel, block = np.divmod(np.arange(tops.size), count)
    in_run = block % -(-count // -(-count // RUN))
    log_sizes = np.frexp(basis.sizes)[1] - 1
    blocks = table_of_blocks(tops.size)
    blocks[:, OFFSET] = channel * basis.offsets[-1] + basis.offsets[block]
    blocks[:, SIZE], blocks[:, TOP] = basis.sizes[block], tops.ravel()
    blocks[:, AGE] = in_run
    blocks[:, PARTNER] = np.where(channel > 0, block, -1)
    blocks[:, ROUND] = in_run + channel
    traits = (
        np.clip(log_sizes[block] - octave, 3, 15),
        np.where(in_run > 0, 6 + np.clip(log_sizes[block] - log_sizes[block - 1], -3, 3), 0),
        4 * channel,
    )
    blocks[:, TRAIT:] = 16 * np.transpose(traits)
    beneath = np.zeros((channels, basis.offsets[-1]), np.int32)
    for layer in earlier:
        magnitudes = contexts.ONE * np.minimum(np.abs(layer.levels), contexts.LARGEST_CONTEXT // 4)
        for source, target in zip(magnitudes, beneath, strict=True):
            _add_overlaps(source, layer.basis.edges, target, basis.edges)
    return Layout(blocks, beneath.ravel(), guide.ravel())


def _log2(power: int) -> int:
    return power.bit_length() - 1


@kernel
def _reaches(levels: Ints, offsets: Longs) -> Longs:
    """How many bins of each block it takes to hold its atoms."""
    reaches = np.zeros(len(offsets) - 1, np.int64)
    for block in range(len(reaches)):
        row, reach = levels[offsets[block] : offsets[block + 1]], 0
        for k in range(len(row)):
            reach = max(reach, k + 1 if row[k] else 0)
        reaches[block] = reach
    return reaches


@kernel
def _add_overlaps(source: Ints, source_edges: Longs, target: Ints, edges: Longs) -> None:
    """Add to each block those of the source, by the share of its time that each one covers."""
    other = 0
    for block in range(len(edges) - 1):
        start, end = edges[block], edges[block + 1]
        size = end - start
        row, total = np.empty(size, np.int32), np.zeros(size, np.int64)
        while other < len(source_edges) - 1 and source_edges[other] < end:
            first, last = source_edges[other], source_edges[other + 1]
            contexts.resample(source[first - source_edges[0] : last - source_edges[0]], size, row)
            shared = max(min(end, last) - max(start, first), 0)
            for k in range(size):
                total[k] += row[k] * shared
            if last > end:
                break
            other += 1
        shift = contexts.compand(size) >> 4
        for k in range(size):
            target[np.uint64(start - edges[0] + k)] += total[k] >> shift
