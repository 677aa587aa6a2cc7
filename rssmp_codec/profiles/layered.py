"""What the two layered profiles share in both directions."""

from collections.abc import Iterable, Sequence

import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.bitstream.layers import Setting
from rssmp_codec.bitstream.model import load_model
from rssmp_codec.bitstream.payload import Preamble, octave_of, step_size
from rssmp_codec.dictionary.layer import Approximant
from rssmp_codec.profiles.segment import Atoms, Place

_LARGEST = float(np.finfo(np.float32).max)


def setting_of(place: Place, network: str) -> Setting:
    model, octave = load_model(place.model), octave_of(place.sample_rate)
    return Setting(model, network, place.seed, place.index, place.frames, octave)


def doubled(samples: Floats, times: int) -> Floats:
    """ldexp is slower than a product, but float32 cannot hold the most extreme factors."""
    return samples * np.float32(2.0**times) if abs(times) < 120 else np.ldexp(samples, times)


def assemble(groups: Iterable[Iterable[Floats]], preamble: Preamble, place: Place) -> Floats:
    """Put each group's signals in their channels, at their true gain. `groups` may be lazy."""
    samples = np.zeros((place.channels, place.frames), np.float32)
    # Only a damaged payload overflows here, and the stream refuses what is not finite.
    with np.errstate(all="ignore"):
        for channels, signals in zip(preamble.groups(place.groups), groups, strict=True):
            for channel, signal in zip(channels, signals, strict=True):
                samples[channel] = doubled(signal, preamble.exponent)
    return np.clip(samples, -_LARGEST, _LARGEST, out=samples)


def list_atoms(
    preamble: Preamble, step: int, approximants: Sequence[Approximant], place: Place
) -> Atoms:
    columns = [[np.zeros(0, kind) for kind in (np.int64,) * 3 + (np.float64, np.float32)]]
    for channels, approximant in zip(preamble.groups(place.groups), approximants, strict=True):
        for _, basis, levels in approximant.layers:
            row, at = np.nonzero(levels)
            block = np.searchsorted(basis.offsets, at, side="right") - 1
            size = basis.sizes[block]
            frequency = (at - basis.offsets[block] + 0.5) / (2 * size)
            weight = np.clip(
                levels[row, at] * step_size(step) * 2.0**preamble.exponent, -_LARGEST, _LARGEST
            )
            centre = basis.edges[block] + size // 2
            columns.append(
                [np.array(channels)[row], 2 * size, centre, frequency, weight.astype(np.float32)]
            )
    return Atoms(*map(np.concatenate, zip(*columns, strict=True)))
