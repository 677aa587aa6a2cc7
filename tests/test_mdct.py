import numpy as np
import pytest

from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.dictionary.shifts import random_words, shifts
from rssmp_codec.dictionary.windows import slope


def noise(frames):
    return np.random.default_rng(0).standard_normal(frames).astype(np.float32)


def round_trip(basis, signal):
    rebuilt = np.zeros_like(signal)
    basis.add_atoms(basis.analyse(signal), rebuilt)
    return rebuilt


@pytest.mark.parametrize("window", ["sine", "kbd"])
def test_weights_match_the_textbook_mdct(window):
    signal, size = noise(400), 32
    basis = Basis.uniform(2 * size, 5, len(signal), window)
    taper = np.r_[slope(window, size), slope(window, size)[::-1]]
    phases = np.outer(np.arange(size) + 0.5, np.arange(2 * size) + 0.5 + size / 2)
    atoms = np.sqrt(2 / size) * taper * np.cos(np.pi / size * phases)
    padded = np.pad(signal, 100)
    expected = [atoms @ padded[edge + 100 - size // 2 :][: 2 * size] for edge in basis.edges[:-1]]
    np.testing.assert_allclose(basis.analyse(signal), np.ravel(expected), atol=1e-5)


@pytest.mark.parametrize("frames", [1, 63, 500])
def test_every_shift_reconstructs_perfectly(frames):
    signal = noise(frames)
    for shift in range(64):
        rebuilt = round_trip(Basis.uniform(128, shift, frames), signal)
        np.testing.assert_allclose(rebuilt, signal, atol=1e-5)


def test_blocks_of_mixed_sizes_are_orthonormal():
    signal = noise(600)
    edges = np.cumsum([-40, 64, 16, 16, 256, 128, 32, 256])
    basis = Basis(edges, np.array([64, 16, 8, 16, 64, 32, 4, 128]))
    np.testing.assert_allclose(round_trip(basis, signal), signal, atol=1e-5)
    assert np.sum(basis.analyse(signal) ** 2) == pytest.approx(np.sum(signal**2), rel=1e-5)


def test_generator_is_splitmix64():
    assert random_words(0)[0] == 0xE220A8397B1DCDAF


def test_shifts_are_uniform_and_independent_between_scales():
    short, long = (shifts(7, 0, np.arange(20000), scale) for scale in (128, 256))
    assert np.ptp(np.bincount(short)) < 130
    assert set(long) == set(range(128))
    assert abs(np.corrcoef(short, long % 64)[0, 1]) < 0.03
