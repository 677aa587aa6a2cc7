"""Signals of shape (frames, channels) that draw each tool of the format from the encoder."""

import numpy as np

from tests.signals import sample


def music(frames, channels=1):
    """Decaying tones and clicks, each with its own place among the channels, over faint noise."""
    rng = np.random.default_rng(channels)
    samples = 0.004 * rng.standard_normal((frames, channels))
    for _ in range(8):
        times = np.arange(frames - rng.integers(frames))
        note = np.sin(rng.uniform(0.2, 1.5) ** 2 * times) * np.exp(-times / rng.uniform(50, 1500))
        note[0] = rng.uniform(-3, 3)
        samples[-len(times) :] += np.outer(note, rng.uniform(-0.2, 0.2, channels))
    return samples


def bell(frames, channels):
    """Partials that ring on while the clapper strikes again and again: no one basis suits both."""
    rng = np.random.default_rng(0)
    partials = np.sin(np.outer(np.arange(frames), rng.uniform(0.05, 2.5, 40)) + np.arange(40))
    samples = partials @ rng.uniform(0.005, 0.015, (40, channels))
    for strike in range(150, frames - 6, 1000):
        samples[strike : strike + 6] += 0.3 * rng.standard_normal((6, channels))
    return samples


def noise(frames):
    return 0.1 * np.random.default_rng(0).standard_normal((frames, 1))


def panned(frames):
    return music(frames) * [0.9, -0.4] + 0.1 * music(frames, 2)


def hum():
    return 0.2 * np.sin(0.01 * np.arange(6000)) * np.hanning(6000)


def loop():
    """A burst of low noise that comes back every 5000.25 frames."""
    spectrum = np.exp(2j * np.pi * np.random.default_rng(0).random(500))
    burst = np.fft.irfft(spectrum, 20001) * np.exp(-np.arange(20001) / 4000)
    return 0.5 * burst[4 * np.arange(24000) % 20001] / np.abs(burst).max()


def glide():
    """Harmonics whose pitch wavers, so that no block foretells the next."""
    phases = np.cumsum(0.08 + 0.01 * np.sin(np.arange(3000) / 400))
    return 0.02 * np.sin(np.outer(phases, np.arange(1, 30)) + np.arange(1, 30) ** 2).sum(1)


def swelling():
    return noise(6000) * (1.1 + np.sin(np.arange(6000) / 200))[:, None]


def unrelated_pair():
    """One channel swells and fades, and the other stays as it is."""
    return np.column_stack([swelling(), 0.1 * np.sin(0.3 * np.arange(6000))])


def fading():
    return noise(8000) * np.geomspace(2, 0.002, 8000)[:, None]


def interrupted():
    return music(4000) * (np.arange(4000) % 1500 < 700)[:, None]


def over_a_seam():
    """With 64 channels, the second segment starts at frame 32768."""
    samples = np.zeros((42000, 64))
    samples[32000:33500, 61:62] = 2 * bell(1500, 1)
    return samples


def clip(name):
    return sample(name, 0.15).T


def recording():
    """Two segments of 2 ** 19 frames, and their overlap."""
    clips = [sample(name, 10) for name in ("guitar", "percussion", "choir", "bell")]
    return np.hstack(clips).T[: 2**20 + 441]
