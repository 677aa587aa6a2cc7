"""One channel or pair on its way to layers: its signals, its masking, and its transforms."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from rssmp_codec.arrays import Floats, Ints
from rssmp_codec.decoder.format2.bands import Bands
from rssmp_codec.decoder.format2.masking import Masking
from rssmp_codec.decoder.format2.synthesis import lead_of
from rssmp_codec.encoder import basis as bases
from rssmp_codec.encoder.basis import Basis, Scale, uniform_basis
from rssmp_codec.encoder.signals import gaps_in, lay_out
from rssmp_codec.encoder.stereo import choose_pairing, relief, turn_blocks
from rssmp_codec.native.memory import Memory, scratch, store_for
from rssmp_codec.syntax.head import PIN_STEPS, STEPS_PER_OCTAVE, UNIT_STEP, ZONES, Head
from rssmp_codec.syntax.layers import origin_of, overhang
from rssmp_codec.syntax.place import Place

SAMPLED_BLOCKS = 64
"""About so many blocks of one size give a first idea of a group."""
FAINTEST_END, DULL_HERTZ = 8, 1500
_NOTHING = np.zeros(0, np.int32)


def gain_between(step: int, other: int) -> float:
    """What turns weights in one step into weights in the other."""
    return float(2 ** ((other - step) / STEPS_PER_OCTAVE))


class Group:
    def __init__(
        self, channels: Sequence[Floats], exponent: int, place: Place, sizes: Sequence[int]
    ) -> None:
        """Blocks will have these ascending sizes."""
        self.place, self.sizes, rate = place, sizes, place.sample_rate
        self.lead = lead_of(rate, sizes[-1])
        self.signals = np.empty((len(channels), place.frames + 2 * self.lead), np.float32)
        offsets = [
            lay_out(self.memory(), samples, exponent, self.lead, overhang(rate), signal)
            for samples, signal in zip(channels, self.signals, strict=True)
        ]
        pins = np.array([(offset, 0, 0) for offset in offsets], np.int32)
        pairing = np.zeros((2, len(ZONES)), np.int32)
        self.head = Head(pins, pairing, gaps_in(channels[0], channels[-1], rate))
        even = np.zeros((len(channels), 0, 0), np.int32)
        self.masking = Masking(Bands(rate, 0, _NOTHING), _NOTHING, even, even)
        self.envelope: Ints = np.zeros((0, 2), np.int32)
        """Its intervals. Like the masking, it stays empty outside the listen profile."""

    def pin_ends(self) -> None:
        """Have the decoder meet the first and last samples, where a step there would be heard.

        A bright sound hides the step, and its error would turn the bend into a thump.
        """
        rate, inner = self.place.sample_rate, self.signals[:, self.lead : -self.lead]
        ends = np.stack([inner[:, : overhang(rate)], inner[:, ::-1][:, : overhang(rate)]], 1)
        changes, powers = np.square(np.diff(ends)).sum(2), np.square(ends).sum(2)
        dull = changes < (2 * np.pi * DULL_HERTZ / rate) ** 2 * powers
        values, pins = np.round(ends[..., 0] * PIN_STEPS), self.head.pins
        codes = (values + pins[:, :1]).clip(-PIN_STEPS, PIN_STEPS - 1)
        pins[:, 1:] = codes * (dull & (np.abs(values) > FAINTEST_END))

    def memory(self) -> Memory:
        return scratch(64 * self.signals.shape[1] + 1024 * self.sizes[-1] + (1 << 21))

    def scale(self, step: int) -> Scale:
        longest = self.sizes[-1]
        tables = store_for(("transforms", longest), 64 * longest + (1 << 14))
        return Scale(self.place, longest, self.masking, self.head.pairing, step, tables)

    def excerpt(self, first: int, frames: int) -> Self:
        """Faded at both ends. It starts at one of the envelope's frames."""
        part, hop = copy(self), max(self.masking.bands.hop, 1)
        part.place, part.envelope = self.place._replace(frames=frames), self.envelope[:0]
        fade = np.minimum(np.hanning(frames) * 32, 1).astype(np.float32)
        inner = self.signals[:, self.lead + first :][:, :frames] * fade
        part.signals = np.pad(inner, ((0, 0), (self.lead, self.lead)))
        cells = np.s_[:, first // hop : (first + frames) // hop + 1]
        part.masking = self.masking._replace(
            envelopes=self.masking.envelopes[cells].copy(), shapes=self.masking.shapes[cells].copy()
        )
        return part

    def uniform(self, size: int, subdictionary: int) -> Basis:
        end = self.place.frames + overhang(self.place.sample_rate)
        return uniform_basis(size, origin_of(self.place, subdictionary, self.sizes[-1]), end)

    def analyse(self, signals: Floats, basis: Basis, step: int) -> Floats:
        weights = np.empty((len(signals), basis.length), np.float32)
        bases.analyse(self.memory(), self.scale(step), basis, 1, signals, weights)
        return weights

    def add(self, weights: Floats, basis: Basis, step: int, signals: Floats) -> None:
        bases.synthesise(self.memory(), self.scale(step), basis, weights, signals)

    def sample(self, wanted: int = SAMPLED_BLOCKS) -> tuple[Floats, int]:
        """Weights at the unit step, by channel, block and bin, of one block in so many."""
        size = self.sizes[len(self.sizes) * 5 // 8]
        basis = self.uniform(size, 0)
        stride = max(len(basis.edges) // wanted, 1)
        count = -(-(len(basis.edges) - 1) // stride)
        weights = np.empty((len(self.signals), count * size), np.float32)
        bases.analyse(self.memory(), self.scale(UNIT_STEP), basis, stride, self.signals, weights)
        return weights.reshape(len(weights), count, size), stride

    def turn(self, sample: Floats, stride: int, step: int) -> None:
        """Choose a pair's axes for about this step, and turn the sample to them."""
        if len(sample) == 2:
            about = gain_between(UNIT_STEP, step), sample.shape[2], stride, self.place.sample_rate
            choose_pairing(self.memory(), sample.reshape(2, -1), *about, self.head.pairing)
            self._rotate(sample, 1)

    def _rotate(self, blocks: Floats, direction: int) -> None:
        scale, size = self.scale(UNIT_STEP), blocks.shape[2]
        turn_blocks(self.memory(), scale, size, direction, blocks.reshape(2, -1))

    def turned_sample(self, step: int) -> tuple[Floats, int]:
        sample, stride = self.sample()
        self.turn(sample, stride, step)
        return sample, stride

    def relief(self, sample: Floats, step: int) -> float:
        if len(sample) == 1:
            return 0
        axes = sample[:, :: 1 + sample.shape[1] // 8] * np.float32(gain_between(UNIT_STEP, step))
        self._rotate(channels := axes.copy(), -1)
        return relief(axes, channels)
