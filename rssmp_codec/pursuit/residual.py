"""The residual of an atom-by-atom pursuit, and the plain ways to search it."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from rssmp_codec.arrays import Doubles, Longs
from rssmp_codec.dictionary.atoms import strongest, unit_circle, waveform
from rssmp_codec.dictionary.mdct import project
from rssmp_codec.dictionary.subdictionaries import Subdictionaries, window_starts
from rssmp_codec.jit import kernel


class Atom(NamedTuple):
    channel: int
    scale: int
    start: int
    """Where the window begins in `Residual.padded`."""
    bin: int
    weight: float


class Residual:
    """What is left of a signal, with room on both sides for atoms that overhang it.

    `error` and `approximant_energy` count only the signal's own frames.
    """

    def __init__(self, signal: Doubles, sequence: Subdictionaries) -> None:
        self.scales = np.array(sequence.scales)
        self.blocks = sequence.blocks(self.scales)
        self.strides = sequence.strides(self.scales)
        self.circle = unit_circle(max(sequence.scales))
        self.margin = 5 * max(sequence.scales) // 2
        self.origins = self.margin + window_starts(self.scales, 0, 0)
        """Where block 0 of each scale begins when it is not shifted."""
        self.padded = np.pad(signal, ((0, 0), (self.margin, self.margin)))
        self.single = self.padded.astype(np.float32)
        """A copy for the transforms, which are quicker in single precision."""
        self.error = float(np.sum(signal**2))
        self.approximant_energy = 0.0
        self._signal = signal

    def subtract(self, atom: Atom) -> None:
        shape = waveform(atom.scale, atom.bin, self.circle)
        rows = self.padded[atom.channel], self._signal[atom.channel]
        error, energy = _subtract(shape, atom.weight, atom.start, self.margin, *rows)
        changed = np.s_[atom.channel, atom.start : atom.start + atom.scale]
        self.single[changed] = self.padded[changed]
        self.error += error
        self.approximant_energy += energy

    def best_of(self, candidates: Longs) -> Atom:
        """Project exactly on rows of (channel, scale, start, bin)."""
        row, weight = strongest(self.padded, candidates, self.circle)
        channel, scale, start, bin_ = candidates[row].tolist()
        return Atom(channel, scale, start, bin_, weight)

    def best_by_transform(self, shifts: Longs, first_blocks: Longs) -> Atom:
        """The best atom of a subdictionary, found as the paper does: by projecting on all."""
        candidates = []
        for channel, samples in enumerate(self.single):
            for n, scale in enumerate(self.scales.tolist()):
                size = scale // 2
                blocks = np.arange(first_blocks[n], self.blocks[n], self.strides[n])
                starts = self.origins[n] + shifts[n] + size * blocks
                slopes = np.full(len(blocks), size)
                rows = project(samples, starts + size // 2, size, slopes, slopes, "sine")
                row, bin_ = divmod(int(np.argmax(np.abs(rows, out=rows))), size)
                candidates.append((channel, scale, starts[row], bin_))
        return self.best_of(np.array(candidates))

    def best_nearby(self, atom: Atom) -> Atom:
        """LoMP's step: the same waveform, moved by up to a quarter of its length to fit best."""
        reach = atom.scale // 4
        span = self.padded[atom.channel, atom.start - reach : atom.start + atom.scale + reach]
        shape = fft.rfft(waveform(atom.scale, atom.bin, self.circle), len(span))
        projections = fft.irfft(fft.rfft(span) * shape.conj())[: 2 * reach]
        best = int(np.argmax(np.abs(projections)))
        return atom._replace(start=atom.start - reach + best, weight=float(projections[best]))


@kernel
def _subtract(
    shape: Doubles, weight: float, start: int, margin: int, padded: Doubles, signal: Doubles
) -> tuple[float, float]:
    """Returns the changes in the energies of the residual and of the approximant."""
    first, last = max(start, margin), min(start + len(shape), margin + len(signal))
    inside, residual, original = shape[first - start :], padded[first:], signal[first - margin :]
    error = energy = 0.0
    for n in range(last - first):
        part = weight * inside[n]
        error += part * (part - 2 * residual[n])
        energy += part * (part + 2 * (original[n] - residual[n]))
    residual = padded[start:]
    for n in range(len(shape)):
        residual[n] -= weight * shape[n]
    return error, energy
