import numpy as np
import pytest

from rssmp_codec.dictionary.atoms import AtomList, synthesise, unit_circle, waveform
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.dictionary.subdictionaries import Subdictionaries
from rssmp_codec.errors import OptionError, TargetError
from rssmp_codec.pursuit.atomwise import AtomPursuit, pursue_to_srr
from rssmp_codec.pursuit.mclt import Spectrograms
from rssmp_codec.pursuit.residual import Atom, Residual
from tests.paper.making import energy, music

SCALES, FRAMES, MARGIN = (32, 128, 1024), 3000, 4096

SIGNALS = {
    "music": music(FRAMES, channels=2),
    "noise": np.random.default_rng(1).standard_normal((1, FRAMES)),
    "constant": np.ones((1, FRAMES)),
    "chirp": np.sin(np.arange(FRAMES) ** 2 / 1900)[None],
    "clicks": 1.0 * (np.arange(FRAMES) % 173 == 5)[None],
}


def best_by_brute_force(residual, sequence, turn):
    best = 0
    for scale in np.array(sequence.scales):
        size, turns = scale // 2, np.array([turn])
        first_edge = MARGIN + sequence.shifts(turns, scale)[0] - 2 * size
        edges = first_edge + size * np.arange(sequence.blocks(scale) + 1)
        basis = Basis(edges, np.full(len(edges), size), "sine")
        offered = slice(sequence.first_blocks(turns, scale)[0], None, sequence.strides(scale))
        for row in residual.astype(np.float32):
            best = max(best, np.abs(basis.analyse(row).reshape(-1, size)[offered]).max())
    return best


@pytest.mark.parametrize(
    ("signal", "choices"),
    [
        *((name, {}) for name in SIGNALS),
        ("music", {"pursuit": "coarse"}),
        ("music", {"pursuit": "step"}),
        ("music", {"pursuit": "jump"}),
        ("music", {"hold": 7}),
        ("music", {"hold": 40}),
        ("music", {"subsample": 6}),
    ],
)
def test_each_atom_is_within_a_hundredth_of_the_best_in_its_subdictionary(signal, choices):
    samples, sequence = SIGNALS[signal], Subdictionaries(FRAMES, SCALES, seed=5, **choices)
    pursuit = AtomPursuit(samples, sequence)
    for _ in range(300):
        pursuit.advance()
    atoms = pursuit.atoms()
    residual = np.pad(samples.astype(np.float64), ((0, 0), (MARGIN, MARGIN)))
    for turn, start in enumerate(MARGIN + atoms.starts(sequence)):
        best = best_by_brute_force(residual, sequence, turn)
        shape = waveform(atoms.scale[turn], atoms.bin[turn], unit_circle(1024))
        span = residual[atoms.channel[turn], start : start + len(shape)]
        assert span @ shape == pytest.approx(atoms.weight[turn], abs=1e-9)
        assert 0.99 * best <= abs(atoms.weight[turn]) <= 1.0001 * best
        span -= atoms.weight[turn] * shape


@pytest.mark.parametrize(("scale", "bin_"), [(32, 0), (32, 15), (128, 8), (1024, 1), (1024, 300)])
def test_updated_spectrograms_match_fresh_ones(scale, bin_):
    residual = Residual(np.zeros((1, FRAMES)), Subdictionaries(FRAMES, SCALES))
    updated, fresh = Spectrograms(residual, 4, 1.0), Spectrograms(residual, 4, 1.0)
    shifts, atom = np.zeros(3, np.int64), Atom(0, scale, residual.margin + 701, bin_, 1.0)
    updated.rebuild(shifts)
    updated.subtract(atom)
    residual.subtract(atom)
    assert fresh.rebuild(shifts) > 0.95
    assert np.abs(updated.entries - fresh.entries).max() < 0.005


@pytest.mark.parametrize("screened", [True, False])
def test_pursuit_stops_at_the_first_atom_that_reaches_the_srr(screened):
    samples, sequence = SIGNALS["music"], Subdictionaries(FRAMES, SCALES)
    atoms = pursue_to_srr(samples, sequence, 6, screened=screened)

    def srr(count):
        approximant = synthesise(AtomList(*(column[:count] for column in atoms)), sequence, 2)
        return 10 * np.log10(energy(approximant) / energy(samples - approximant))

    assert srr(-1) < 6 <= srr(None)


def test_lomp_recovers_an_atom_off_the_grid():
    samples = np.zeros((1, FRAMES))
    samples[0, 1003:1131] = 3 * waveform(128, 20, unit_circle(128))
    sequence = Subdictionaries(FRAMES, SCALES, "lomp")
    atoms = pursue_to_srr(samples, sequence, 100)
    assert atoms.starts(sequence).tolist() == [1003]
    assert atoms.weight[0] == pytest.approx(3)


@pytest.mark.parametrize(
    ("pursuit", "hold", "expected"),
    [("step", 1, [0, 1, 2, 3]), ("jump", 1, [0, 31, 62, 29]), ("step", 2, [0, 0, 1, 1])],
)
def test_deterministic_sequences(pursuit, hold, expected):
    sequence = Subdictionaries(FRAMES, SCALES, pursuit, hold)
    assert sequence.shifts(np.arange(4), np.array(128)).tolist() == expected


def test_silence_and_refusals():
    sequence = Subdictionaries(FRAMES, SCALES)
    assert len(pursue_to_srr(np.zeros((1, FRAMES)), sequence, 10).weight) == 0
    with pytest.raises(TargetError):
        pursue_to_srr(SIGNALS["noise"], sequence, 10, most_atoms=5)
    for samples in np.zeros(FRAMES), np.full((1, FRAMES), np.nan):
        with pytest.raises(OptionError):
            pursue_to_srr(samples, sequence, 10)


@pytest.mark.parametrize(
    "choices",
    [{"scales": (100,)}, {"scales": (16,)}, {"scales": ()}, {"hold": 0}, {"pursuit": "best"}],
)
def test_impossible_sequences_are_refused(choices):
    with pytest.raises(OptionError):
        Subdictionaries(FRAMES, **choices)
