"""The codec's own random numbers, and the seeded shifts drawn from them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rssmp_codec.arrays import Longs


def random_words(*keys: ArrayLike) -> NDArray[np.uint64]:
    """64 random bits for each tuple of keys, which broadcast; at least one-dimensional.

    Each key is stirred in by one round of SplitMix64. numpy's generators would not do: their
    streams may change between releases.
    """
    word = np.zeros(1, np.uint64)
    for key in keys:
        word = word + np.asarray(key, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        word ^= word >> np.uint64(31)
    return word


def shifts(seed: int, segment: int, subdictionary: ArrayLike, scale: ArrayLike) -> Longs:
    """The time shift of each scale in each subdictionary: uniform over half a window."""
    hop = np.asarray(scale, np.uint64) // np.uint64(2)
    return (random_words(seed, segment, subdictionary, scale) % hop).astype(np.int64)
