"""The encoder's side of weighting: the signal that the decoder's filter turns back into the input.

Dividing by the filter's gains is only a first guess, because neighbouring frames and bins overlap.
"""

import numpy as np

from rssmp_codec.arrays import Complexes, Floats
from rssmp_codec.perceptual.spectrogram import filtered, istft, stft

LAST_STRIDE = 0.85
"""The last correction is not checked, and a whole one tends to overshoot."""


class Whitening:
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
        return white if directions else white + np.float32(LAST_STRIDE) * error
