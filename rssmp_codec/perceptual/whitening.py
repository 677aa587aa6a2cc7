"""The encoder's side of weighting: the signal that the decoder's filter turns back into the input.

Dividing by the filter's gains is only a first guess, because neighbouring frames and bins overlap.
"""

import numpy as np

from rssmp_codec.arrays import Complexes, Floats
from rssmp_codec.perceptual.spectrogram import filtered, istft, stft

BLIND_STRIDE = np.float32(0.85)
"""For a correction that is not checked afterwards: a whole one tends to overshoot."""
LOW_PART = 4
"""The lowest quarter of the spectrum holds most of the error, and is cheap to correct alone."""


def _overlapped(spectra: Complexes) -> Complexes:
    """The spectra of the signal that these spectra add up to."""
    hop = spectra.shape[1] - 1
    return stft(istft(spectra, (len(spectra) - 1) * hop), hop)


def whiten_roughly(spectra: Complexes, gains: Floats, frames: int) -> Floats:
    """The first guess, with one correction of its lowest bins. It uses up `spectra`."""
    bins, inverse = (spectra.shape[1] - 1) // LOW_PART + 1, np.reciprocal(gains)
    error = spectra[:, :bins].copy()
    divided = filtered(spectra, inverse)
    error -= filtered(_overlapped(divided[:, :bins]), gains[:, :bins].copy())
    correction = filtered(_overlapped(error), inverse[:, :bins].copy())
    # The last bins would take the cut for an error.
    divided[:, : bins - 2] += BLIND_STRIDE * correction[:, :-2]
    return istft(divided, frames)


class Whitening:
    """A first guess, which can then be refined as far as the coding noise calls for."""

    def __init__(self, spectra: Complexes, gains: Floats, frames: int) -> None:
        """It uses up `spectra`."""
        self._gains, self._inverse, self._hop = gains, np.reciprocal(gains), spectra.shape[1] - 1
        self.guess = istft(filtered(spectra, self._inverse), frames)

    def _there_and_back(self, white: Floats) -> Floats:
        for gains in (self._gains, self._inverse):
            white = istft(filtered(stft(white, self._hop), gains), len(white))
        return white

    def refined(self, tolerance: float, most_rounds: int) -> Floats:
        """Conjugate residuals, down to a squared error of `tolerance`.

        Simply adding the error again and again would diverge where the gains are steep.
        """
        white, error = self.guess.copy(), self.guess - self._there_and_back(self.guess)
        directions: list[tuple[Floats, Floats]] = []
        while len(directions) < most_rounds and error @ error > tolerance:
            direction, effect = error.copy(), self._there_and_back(error)
            for former, former_effect in directions:
                shared = effect @ former_effect
                direction -= shared * former
                effect -= shared * former_effect
            size = np.linalg.norm(effect) + np.float32(1e-30)
            direction, effect = direction / size, effect / size
            directions.append((direction, effect))
            stride = error @ effect
            white += stride * direction
            error -= stride * effect
        return white if directions else white + BLIND_STRIDE * error
