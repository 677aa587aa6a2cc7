"""Changes the channels and the rate of blocks as they pass."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from rssmp_codec.arrays import Array, Floats
from rssmp_codec.audio.metadata.converted import for_format, is_ambisonic
from rssmp_codec.container.header import AudioFormat, rescaled
from rssmp_codec.container.tags import Tags
from rssmp_codec.stream.decoder import EVERYTHING, Span
from rssmp_codec.stream.downmix import mixing_gains
from rssmp_codec.stream.samples import to_block, to_planes
from rssmp_codec.stream.source import Source, checked_blocks

_PIECE_FRAMES = 1 << 15
_FILTER_REACH = 512
"""More frames than the resampler looks to either side, at the lower of the two rates."""


def _mixed(planes: Floats, gains: Floats) -> Floats:
    """Without BLAS, whose result depends on its number of threads."""
    return np.asarray(np.einsum("oi,if->of", gains, planes))


class Conversion:
    def __init__(self, source: AudioFormat, target: AudioFormat, tags: Tags) -> None:
        self._from, self._to = source.sample_rate, target.sample_rate
        self._channels = min(source.channels, target.channels)
        """Those that are resampled: a downmix comes before that, and mono is doubled after."""
        self._down = self._up = None
        if source.channels != target.channels:
            gains = mixing_gains(source, target.channels, is_ambisonic(tags))
            self._down, self._up = (
                (gains, None) if target.channels < source.channels else (None, gains)
            )

    def frames(self, source_frames: int) -> int:
        return rescaled(source_frames, self._from, self._to)

    def needed(self, span: Span) -> Span:
        """The source's frames that `span` is made from. It starts where both rates have a frame."""
        if self._from == self._to:
            return span
        reach = _FILTER_REACH * math.ceil(self._from / self._to)
        period = self._from // math.gcd(self._from, self._to)
        start = max(span.start * self._from // self._to - reach, 0) // period * period
        return Span(start, span.stop and span.stop * self._from // self._to + reach)

    def planes(self, blocks: Iterable[Array], span: Span = EVERYTHING) -> Iterator[Floats]:
        """The frames of `span`, from blocks of those that are `needed` for it."""
        step = max(_PIECE_FRAMES // math.ceil(self._to / self._from), 1)
        pieces: Iterator[Floats] = (
            to_planes(block[at : at + step])
            for block in blocks
            for at in range(0, len(block), step)
        )
        if (down := self._down) is not None:
            pieces = (_mixed(piece, down) for piece in pieces)
        if self._from != self._to:
            pieces = self._resampled(pieces)
        position = self.frames(self.needed(span).start)
        for piece in pieces:
            if wanted := span.cut(position, position + piece.shape[1]):
                kept = piece[:, wanted.start - position : wanted.stop - position]
                yield kept if self._up is None else _mixed(kept, self._up)
            position += piece.shape[1]

    def _resampled(self, pieces: Iterable[Floats]) -> Iterator[Floats]:
        import soxr

        # Only this quality works in doubles, which keeps a part within a last bit of the whole.
        stream = soxr.ResampleStream(self._from, self._to, self._channels, "float32", "VHQ")
        taken = given = 0
        for piece in pieces:
            result = stream.resample_chunk(np.ascontiguousarray(piece.T))
            taken, given = taken + piece.shape[1], given + len(result)
            yield result.T
        # With a little silence after the end, the length does not rest on how soxr rounds.
        silence = np.zeros((math.ceil(self._from / self._to), self._channels), np.float32)
        yield stream.resample_chunk(silence, last=True)[: self.frames(taken) - given].T


def converted_source(source: Source, target: AudioFormat, rounded: bool) -> Source:
    """Its blocks are floats, which keep the resampler's overshoot, unless they are `rounded`."""
    conversion = Conversion(source.format, target, source.tags)

    def blocks() -> Iterator[Array]:
        for planes in conversion.planes(checked_blocks(source)):
            yield to_block(planes, target.sample_format)[0] if rounded else planes.T

    frames = source.frames and conversion.frames(source.frames)
    return Source(target, blocks, frames, for_format(source.tags, source.format, target))
