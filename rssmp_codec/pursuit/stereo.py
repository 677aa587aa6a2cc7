"""Choosing a pair's angles."""

import numpy as np

from rssmp_codec.arrays import Floats, Longs
from rssmp_codec.dictionary.rotation import ANGLES, BAND_STARTS, bands_of_bins

CHANGE_BITS = 9.0
"""What it costs to give a band another angle than the one below it."""


def choose_angles(spectra: Floats, size: int) -> Longs:
    """The angles that save most bits, for a pair's weights, in steps, in blocks of `size`."""
    left, right = spectra.reshape(2, -1, size)
    power = left * left + right * right
    # Bits grow with the log of a weight, so a loud atom has hardly more say than a quiet one.
    say = 1 / (power + 1)
    total, balance, cross = (
        np.bincount(bands_of_bins(size), np.einsum("ij,ij->j", part, say), len(BAND_STARTS))[
            :, None
        ]
        for part in (power, (left - right) * (left + right), 2 * left * right)
    )
    double = 2 * np.pi / ANGLES * np.arange(ANGLES)
    share = (balance * np.cos(double) + cross * np.sin(double)) / (total + 1e-9)
    # The last term puts the stronger axis first, where it helps to predict the other.
    costs = total * (0.5 * np.log2(1.002 - share**2) - 0.1 * share)

    totals, choices = np.where(np.arange(ANGLES) == 0, 0, CHANGE_BITS), []
    for band_costs in costs:
        changed = totals.min() + CHANGE_BITS
        choices.append(np.where(totals <= changed, np.arange(ANGLES), totals.argmin()))
        totals = np.minimum(totals, changed) + band_costs
    path = [totals.argmin()]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    turns = (np.diff(path[::-1], prepend=0) + ANGLES // 2) % ANGLES - ANGLES // 2
    return np.cumsum(turns, dtype=np.int64)
