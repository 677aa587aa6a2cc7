"""A row's context, and the inputs that it gives the network, after docs/format-2.md."""

from dataclasses import dataclass, replace

import numpy as np

from .notation import at, fine, zeros

CARRIED = "last", "history", "last_guide", "past_guide"


def magnitude(levels):
    return 64 * np.minimum(abs(levels), 131071)


def tap(m):
    return fine(m + 64, 16) - 96


def mean(m):
    return fine(m + 4, 16) - 32


def wide(values, offset):
    """Item k is the page's `wide(values, k + offset)`."""
    return mean(sum(at(values, offset + j) for j in range(12)) // 8)


def under(values, k):
    return mean(values[max(k - k % 16 - 32, 0) : k - k % 16].sum() // 32)


def echo(own, k):
    first, middle, last = (own[np.maximum(j, 0)] * (j >= 0) for j in (k - 1, k, k + 1))
    return tap((first + 2 * middle + last) // 2)


def resample(values, size):
    while len(values) < size:
        values = np.repeat(values, 2)
    while len(values) > size:
        values = (values[0::2] + values[1::2]) // 2
    return values


@dataclass(frozen=True)
class Context:
    last: np.ndarray
    history: np.ndarray
    last_guide: np.ndarray
    past_guide: np.ndarray
    guide: np.ndarray
    partner: np.ndarray
    beneath: np.ndarray
    gain: np.ndarray
    alike: np.ndarray

    @classmethod
    def empty(cls, size):
        return cls(*zeros(9, size))

    def for_row(self, guide, partner, beneath, gain, alike):
        carried = {name: resample(getattr(self, name), len(guide)) for name in CARRIED}
        given = {"partner": partner, "beneath": beneath, "gain": gain, "alike": alike}
        return Context(**carried, guide=guide, **given)

    def carried_on(self, levels, age):
        own, share = magnitude(levels), 64 // min(age + 1, 8)
        return replace(
            self,
            history=self.history + (own - self.history) * share // 64,
            past_guide=self.past_guide + ((self.guide - self.past_guide) * share + 32) // 64,
            last=own,
            last_guide=self.guide,
        )

    def early_inputs(self):
        """Inputs 0 to 21 of each level, which need none of the row's own."""
        return np.column_stack(
            [
                *(tap(at(self.last, j)) for j in range(-1, 2)),
                tap((at(self.last, -2) + at(self.last, 2)) // 2),
                wide(self.last, -5),
                *(mean(at(self.history, j)) for j in range(-1, 2)),
                wide(self.history, -12),
                wide(self.history, 0),
                mean(self.alike),
                wide(self.alike, -5),
                tap(self.partner),
                tap((at(self.partner, -1) + at(self.partner, 1)) // 2),
                wide(self.partner, -5),
                tap(self.beneath),
                wide(self.beneath, -5),
                self.guide,
                self.last_guide,
                self.past_guide,
                self.gain,
                fine(np.arange(len(self.guide)) + 1, 16),
            ]
        )

    def late_inputs(self, own, period, first, end):
        """Inputs 22 to 27 of the levels from a multiple of 16 up to the next."""
        k = np.arange(first, end)
        echoes = [echo(own, k - n * period) if period else 0 for n in (1, 2)]
        inputs = under(own, first), under(self.last, first), *echoes
        return np.broadcast_arrays(*inputs, 64 * (period > 0) * (period <= k), 4 * (k % 16))
