from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from rssmp_codec.errors import OptionError
from rssmp_codec.pursuit import order_statistics
from rssmp_codec.pursuit.gabor import gabor_atom, gabor_pursuit, sparse_signal
from rssmp_codec.pursuit.general import (
    fixed_subdictionary,
    matching_pursuit,
    random_subdictionaries,
)

DICTIONARY = np.random.default_rng(0).standard_normal((32, 64)) * np.linspace(0.1, 9, 64)
SIGNAL = np.random.default_rng(1).standard_normal(32)
LAWS = [stats.uniform(), stats.halfnorm(), stats.expon()]


@pytest.mark.parametrize("orthogonal", [False, True])
@pytest.mark.parametrize("sequence", [fixed_subdictionary, random_subdictionaries])
def test_general_pursuits_follow_their_definition(orthogonal, sequence):
    offers = list(islice(sequence(64, 16, seed=2), 12))
    found = matching_pursuit(SIGNAL, DICTIONARY, 12, offers, orthogonal)
    atoms, residual = DICTIONARY / np.linalg.norm(DICTIONARY, axis=0), SIGNAL
    for n, offer in enumerate(offers):
        assert found.chosen[n] == offer[np.argmax(np.abs(residual @ atoms[:, offer]))]
        span = atoms[:, found.chosen[0 if orthogonal else n : n + 1]]
        residual = residual - span @ np.linalg.lstsq(span, residual)[0]
        assert found.errors[n + 1] == pytest.approx(residual @ residual)
    np.testing.assert_allclose(SIGNAL - DICTIONARY @ found.weights, residual, atol=1e-10)


def test_omp_recovers_a_sparse_signal_and_may_run_past_the_dimension():
    weights = np.zeros(64)
    weights[[5, 20, 41]] = 3, -1, 0.5
    found = matching_pursuit(DICTIONARY @ weights, DICTIONARY, 50, orthogonal=True)
    np.testing.assert_allclose(found.weights, weights, atol=1e-9)


def test_a_fixed_subdictionary_saturates_where_a_sequence_does_not():
    fixed, random = (
        matching_pursuit(SIGNAL, DICTIONARY, 40, sequence(64, 16), orthogonal=True).errors[-1]
        for sequence in (fixed_subdictionary, random_subdictionaries)
    )
    assert fixed > 1
    assert random < 1e-20


@pytest.mark.parametrize("signal", [SIGNAL[:-1], SIGNAL * 1j, SIGNAL * np.inf])
def test_unusable_signals_are_refused(signal):
    with pytest.raises(OptionError):
        matching_pursuit(signal, DICTIONARY, 3)


@pytest.mark.parametrize("bin_", [0, 1, 9, 16])
def test_full_mp_takes_out_any_gabor_atom_at_once(bin_):
    signal = np.pad(2 * gabor_atom(32, bin_, 0.7), (37, 50))
    assert gabor_pursuit(signal, 1, "full", (32, 64)) == pytest.approx([4, 0], abs=1e-12)


def test_rss_lies_between_coarse_and_full_mp():
    signal = sparse_signal(2000, 60, np.random.default_rng(0), (16, 64))
    full, rss, coarse = (
        gabor_pursuit(signal, 30, strategy, (16, 64))[-1] for strategy in ("full", "rss", "coarse")
    )
    assert full < rss < coarse


def test_order_statistics_match_closed_forms():
    assert order_statistics.moment(stats.uniform(), 3, 9, 2) == pytest.approx(12 / 110, rel=1e-4)
    harmonic = np.sum(1 / np.arange(1, 101))
    assert order_statistics.moment(stats.expon(), 100, 100, 1) == pytest.approx(harmonic, rel=1e-4)
    values = np.linspace(0, 1, 9)
    density = order_statistics.density(stats.uniform(), 5, 5, values)
    np.testing.assert_allclose(density, 5 * values**4)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("redrawn", [False, True])
def test_decay_models_match_monte_carlo_runs(law, redrawn):
    decay = order_statistics.redrawn_decay if redrawn else order_statistics.fixed_decay
    model = decay(law, 60, 10)
    runs = order_statistics.simulate(law, 60, 10, redrawn, 20000, np.random.default_rng(0))
    np.testing.assert_allclose(model.mean, runs.mean, atol=0.005)
    np.testing.assert_allclose(model.variance, runs.variance, rtol=0.08, atol=1e-12)


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs/paper.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert np.sum((names["signal"] - names["approximant"]) ** 2) < 0.11 * names["errors"][0]
    assert names["redrawn"].mean[-1] < names["fixed"].mean[-1]
