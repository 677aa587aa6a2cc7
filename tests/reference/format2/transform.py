"""A block's atoms, after "Blocks" in docs/format-2.md."""

from functools import cache

import numpy as np


@cache
def rising(width):
    j = np.arange(width + 1)
    sums = np.cumsum(np.i0(5 * np.pi * np.sqrt(j * (width - j)) / width))
    return np.sqrt(sums[:-1] / sums[-1])


class Transform:
    """Between a block's weights and its frames, of which there are `frames` from `first` on.

    With m = n - edge + size, an atom's cosine is the real part of the product of `by_frame`,
    `by_bin` and exp(2 pi i m k / (2 size)), so a DFT of 2 size points does the sums.
    """

    def __init__(self, block, group, timing):
        edge, size, rise, fall = block.span
        level = np.ones(size - rise // 2 - fall // 2)
        window = np.concatenate([rising(rise), level, rising(fall)[::-1]])
        self.first, self.frames = edge - rise // 2, len(window)
        self.size, self.used, self.steps = size, block.used, block.steps
        m = self.first + np.arange(self.frames) - edge + size
        self.points = m % (2 * size)
        self.by_frame = window * np.sqrt(2 / size) * np.exp(0.5j * np.pi * (m + 0.5) / size)
        self.by_bin = np.exp(0.5j * np.pi * np.arange(self.used) / size)
        if len(group.channels) == 2:
            self.angles = np.pi * group.angles[timing.zones(size)[: self.used]] / 128

    def turn(self, weights, direction):
        if len(weights) == 1:
            return weights
        left, right = weights
        cos, sin = np.cos(self.angles), direction * np.sin(self.angles)
        return np.array([left * cos + right * sin, right * cos - left * sin])

    def analyse(self, samples):
        points = np.zeros((len(samples), 2 * self.size), complex)
        points[:, self.points] = samples * self.by_frame
        products = (np.fft.ifft(points, norm="forward")[:, : self.used] * self.by_bin).real
        return np.pad(self.turn(products / self.steps, 1), ((0, 0), (0, self.size - self.used)))

    def synthesise(self, weights):
        scaled = self.turn(weights[:, : self.used], -1) * self.steps
        points = np.fft.ifft(scaled * self.by_bin, 2 * self.size, norm="forward")
        return (points[:, self.points] * self.by_frame).real
