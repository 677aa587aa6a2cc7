"""The formats' fixed numbers must be such that every decoder gets the same integers from them."""

import numpy as np
import pytest

from tests.reference.format1 import envelope as envelope_1
from tests.reference.format2 import envelope as envelope_2
from tests.reference.model import MODEL_1, MODEL_2

each_network = pytest.mark.parametrize("network", ["snr", "listen", "envelope"])


@pytest.mark.parametrize("name", ["turns", "sizes", "falls", "tops", "classes"])
def test_counts_of_model_1_are_positive_and_complete(name):
    assert MODEL_1[name].min() > 0 and (MODEL_1[name].sum(-1) == 2**24).all()


@each_network
def test_network_of_model_1_fits_its_integers(network):
    """Hidden weights fit 16 bits, and sums 32, whatever the payload: no feature is over 320."""
    hidden, output = (np.abs(MODEL_1[f"{network}_{part}"]) for part in ("hidden", "output"))
    assert hidden[:-1].max() < 2**15
    assert (320 * hidden[:-1].sum(0) + hidden[-1]).max() < 2**31
    assert (1023 * output[:, :-1].sum(1) + output[:, -1]).max() < 2**31


@pytest.mark.parametrize("profile", ["snr", "listen"])
def test_choices_of_model_2_are_positive_and_complete(profile):
    choices = MODEL_2[f"{profile}_choices"]
    assert choices.shape == (334, 32)
    assert choices.min() > 0 and (choices.sum(-1) == 2**24).all()


@each_network
def test_counts_of_model_2_can_be_bundled(network):
    """Half of 512 still has a place in a bundle of the least width, which is 65536."""
    counts = MODEL_2[f"{network}_counts"]
    assert counts.shape == (80, 8, 2, 16)
    assert counts.min() >= 512 and not (counts % 2).any() and (counts.sum(-1) == 2**24).all()


@each_network
def test_network_of_model_2_fits_its_integers(network):
    """Weights fit 16 bits, and sums 32, whatever the payload: no input is over 400."""
    hidden, output = (np.abs(MODEL_2[f"{network}_{part}"]) for part in ("hidden", "output"))
    assert hidden.shape[1] == 32 + 1 and output.shape == (8, len(hidden) + 1)
    for layer, largest_input in (hidden, 400), (output, 2047):
        assert layer[:, :-1].max() < 2**15
        assert (largest_input * layer[:, :-1].sum(1) + layer[:, -1]).max() < 2**31


@pytest.mark.parametrize(("envelope", "most_bands"), [(envelope_1, 127), (envelope_2, 64)])
def test_envelope_cosines_round_alike_everywhere(envelope, most_bands):
    for bands in range(2, most_bands + 1):
        assert np.abs(envelope.real_cosines(bands) % 1 - 0.5).min() > 1e-6
