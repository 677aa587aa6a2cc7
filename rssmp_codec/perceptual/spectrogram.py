"""Short-time spectra, and the auditory bands in which the envelope lives."""

from functools import cache

import numpy as np

from rssmp_codec.arrays import Array, Complexes, Floats, Longs
from rssmp_codec.bitstream.payload import octave_of
from rssmp_codec.dictionary.windows import slope
from rssmp_codec.jit import kernel

BANDWIDTHS = 64
"""A bandwidth is a count of 64ths of the spectrum."""
BAND_GROWTH = 20
"""Each band is this many 256ths of its frequency, counted from -229 Hz, above the last: 0.7 ERB."""
HOP = 256


def hop_of(sample_rate: int) -> int:
    """4 to 8 ms, but for the lowest rates."""
    return max(HOP << 5 + octave_of(sample_rate) >> 5, 16)


class Bands:
    """Triangles that reach from each centre to its neighbours, and end at the bandwidth."""

    def __init__(self, sample_rate: int, bandwidth: int) -> None:
        self.sample_rate, self.hop = sample_rate, hop_of(sample_rate)
        top = -(-self.hop * bandwidth // BANDWIDTHS)
        centres = [0]
        while centres[-1] < top:
            place = centres[-1] * sample_rate + 229 * 2 * self.hop
            gap = max((place * BAND_GROWTH // sample_rate + 128) // 256, 1)
            centres.append(top if 2 * (top - centres[-1]) < 3 * gap else centres[-1] + gap)
        self.centres: Longs = np.array(centres)
        self.hertz: Longs = self.centres * sample_rate // (2 * self.hop)
        bins = np.arange(top + 1)
        self.triangles = np.array(
            [np.interp(bins, centres, one) for one in np.eye(len(centres))], np.float32
        )
        self.widths: Floats = self.triangles.sum(1)
        self.means = np.ascontiguousarray(self.triangles.T / self.widths / self.hop)

    def __len__(self) -> int:
        return len(self.centres)

    def cross_power(self, first: Complexes, second: Complexes) -> Floats:
        """In each frame and band, on the scale at which white noise's power is its variance."""
        products = np.empty((len(first), len(self.means)), np.float32)
        _real_products(first.view(np.float32), second.view(np.float32), products)
        return np.asarray(products @ self.means)

    def power(self, spectra: Complexes) -> Floats:
        return self.cross_power(spectra, spectra)

    def spread(self, values: Floats) -> Floats:
        """A value for each bin up to the bandwidth, from one for each band."""
        # Most bins lie in a few wide bands, so two small products beat one large one.
        band = len(self) * 2 // 3
        edge = self.centres[band]
        spread = np.empty((*values.shape[:-1], self.triangles.shape[1]), np.float32)
        np.matmul(values[..., : band + 1], self.triangles[: band + 1, :edge], spread[..., :edge])
        np.matmul(values[..., band:], self.triangles[band:, edge:], spread[..., edge:])
        return spread


@cache
def bands_of(sample_rate: int, bandwidth: int) -> Bands:
    return Bands(sample_rate, bandwidth)


def frame_count(frames: int, hop: int) -> int:
    return -(-frames // hop) + 1


def stft(signal: Floats, hop: int) -> Complexes:
    """Sine windows of two hops; the first is centred on the signal's start."""
    rows = np.empty((frame_count(len(signal), hop), 2 * hop), np.float32)
    # Unless it is asked to scale, numpy works in double precision; so scale, and undo it here.
    rise = np.multiply(slope("sine", hop), 2 * hop, dtype=np.float32)
    _cut(signal, rise, rise[::-1].copy(), rows)
    spectra: Array = np.fft.rfft(rows, norm="forward")
    return spectra


def istft(spectra: Complexes, frames: int) -> Floats:
    hop = spectra.shape[1] - 1
    signal = np.empty((len(spectra) - 1, hop), np.float32)
    rows: Array = np.fft.irfft(spectra)
    _join(rows, slope("sine", hop), slope("sine", hop)[::-1].copy(), signal)
    return signal.ravel()[:frames]


def filtered(spectra: Complexes, gains: Floats) -> Complexes:
    """Scale the bins in place. Those above the last gain become zero."""
    _scale(spectra.view(np.float32), gains)
    return spectra


@kernel
def _cut(signal: Floats, rise: Floats, fall: Floats, rows: Floats) -> None:
    hop = len(rise)
    rows[0] = 0
    rows[-2:, hop:] = 0
    rows[-1] = 0
    for frame in range(len(rows) - 1):
        source, late, early = (
            signal[frame * hop : (frame + 1) * hop],
            rows[frame, hop:],
            rows[frame + 1],
        )
        for n in range(len(source)):
            late[n] = source[n] * fall[n]
        for n in range(len(source)):
            early[n] = source[n] * rise[n]


@kernel
def _join(rows: Floats, rise: Floats, fall: Floats, signal: Floats) -> None:
    hop = len(rise)
    for frame in range(len(signal)):
        late, early, target = rows[frame, hop:], rows[frame + 1], signal[frame]
        for n in range(hop):
            target[n] = late[n] * fall[n] + early[n] * rise[n]


@kernel
def _real_products(first: Floats, second: Floats, products: Floats) -> None:
    for frame in range(len(products)):
        a, b, target = first[frame], second[frame], products[frame]
        for k in range(len(target)):
            target[k] = a[2 * k] * b[2 * k] + a[2 * k + 1] * b[2 * k + 1]


@kernel
def _scale(spectra: Floats, gains: Floats) -> None:
    for frame in range(len(gains)):
        row, gain = spectra[frame], gains[frame]
        for k in range(len(gain)):
            row[2 * k] *= gain[k]
            row[2 * k + 1] *= gain[k]
        row[2 * len(gain) :] = 0
