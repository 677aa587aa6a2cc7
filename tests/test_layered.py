"""The layered pursuit and its bitstream, one segment at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rssmp_codec.bitstream import network
from rssmp_codec.bitstream.contexts import FEATURES
from rssmp_codec.bitstream.levels import LARGEST_LEVEL
from rssmp_codec.bitstream.model import FOLDER, load_model
from rssmp_codec.bitstream.payload import Preamble, step_size
from rssmp_codec.bitstream.range_coder import Reader, Writer
from rssmp_codec.dictionary.layer import Approximant, Layer, Source
from rssmp_codec.profiles import snr_decoder, snr_encoder
from rssmp_codec.profiles.fitting import Fitter, step_index
from rssmp_codec.profiles.segment import ByteBudget, ErrorBudget, Place, Search
from rssmp_codec.profiles.step_search import solve
from rssmp_codec.pursuit.quantiser import quantise
from rssmp_codec.pursuit.tiling import uniform_tiling
from tests.signals import RATE, clicks, noise, sample, snr, tone


def place_of(samples, seed=0):
    return Place(RATE, (tuple(range(len(samples))),), seed, 1, 0, 0, samples.shape[1])


def code(samples, goal, seed=0, **search):
    place = place_of(samples, seed)
    payload = snr_encoder.encode(samples, place, Search(**search), goal).payload
    content = snr_decoder.code_content(Reader(payload), None, place)
    return payload, content.approximants[0], snr_decoder.decode(payload, place)


def at_snr(samples, decibels):
    most = float(np.square(samples, dtype=float).sum()) / 10 ** (decibels / 10)
    return ErrorBudget(0.96 * most, most)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    frames=st.integers(1, 5000),
    scale=st.sampled_from([32, 128, 2048, 16384]),
    spread=st.sampled_from([0.1, 2, 300, 1e7]),
    seed=st.integers(0, 2**32),
)
def test_any_levels_come_back_exactly(frames, scale, spread, seed):
    place, source = Place(RATE, ((0,),), seed, 1, 0, 0, frames), Source(3, scale)
    basis = uniform_tiling(scale // 2, source.origin(seed, 0), frames)
    drawn = np.random.default_rng(seed).laplace(0, spread, (1, basis.offsets[-1]))
    levels = np.clip(drawn, -LARGEST_LEVEL, LARGEST_LEVEL).astype(np.int32)
    layers = [Layer(source, basis, levels), Layer(source, basis, levels // 2)]
    approximant = Approximant(layers, np.zeros(0, np.int64))
    writer = Writer()
    snr_decoder.code_content(
        writer, snr_decoder.Content(Preamble(0, (True,)), 9, [approximant]), place
    )
    (read,) = snr_decoder.code_content(Reader(writer.finish()), None, place).approximants
    for written, layer in zip(layers, read.layers, strict=True):
        np.testing.assert_array_equal(layer.basis.edges, basis.edges)
        np.testing.assert_array_equal(layer.levels, written.levels)


def test_the_decoder_gives_the_encoders_own_reconstruction():
    samples = sample("bell", 1)
    place = place_of(samples)

    def write(step, approximants):
        writer = Writer()
        content = snr_decoder.Content(Preamble(0, (True, True)), step, approximants)
        snr_decoder.code_content(writer, content, place)
        return writer.finish()

    fitter = Fitter([samples], place, Search(), snr_encoder.METHODS["normal"], write)
    step = fitter.decompose(step_index(0.02))
    own = fitter.round(step)[0][0].synthesise(step_size(step), place.frames)
    assert snr(samples, own) > 15
    np.testing.assert_array_equal(snr_decoder.decode(fitter.coded(step).payload, place), own)


@pytest.mark.parametrize("name", ["snr", "listen", "envelope"])
def test_the_compiled_network_is_exact_integer_arithmetic(name):
    model = load_model(1)
    features = np.random.default_rng(0).integers(0, 321, (512, FEATURES))
    features[256:] //= 8
    hidden, output = (model.arrays[f"{name}_{part}"].astype(int) for part in ("hidden", "output"))
    units = np.clip(features @ hidden[:-1] + hidden[-1] >> 8, 0, network.LARGEST_ACTIVATION)
    spread, shape = (units @ output[:, :-1].T + output[:, -1] >> 8).T
    expected = np.clip(spread >> 3, 0, 143) * 8 + np.clip(shape >> 5, 0, 7)
    rows, numbered = np.empty((512, 1)), np.arange(144 * 8.0)[:, None]
    padded = np.pad(features, ((0, 0), (0, 1))).astype(np.int16)
    network.predict(padded, *model.network(name), numbered, rows)
    np.testing.assert_array_equal(rows[:, 0], expected)


def test_the_model_is_small():
    assert (FOLDER / "1.npz").stat().st_size < 200_000


def test_the_quantiser_is_mid_tread_and_drops_only_lone_small_atoms():
    weights = np.zeros((1, 64), np.float32)
    weights[0, :6], weights[0, 40] = (5.2, -3.9, 0.8, 7.1, -0.3, 2.0), 0.8
    levels, _ = quantise(weights, np.array([0, 64]), 1, 0.15)
    assert levels[0].tolist() == [5, -4, 1, 7, 0, 2] + [0] * 58


def test_tones_get_long_blocks_and_clicks_short_ones():
    for samples, expected in ((tone(1), 8192), (clicks(1), 64)):
        _, approximant, _ = code(samples, at_snr(samples, 30), effort="fast")
        ((_, basis, levels),) = approximant.layers
        assert np.repeat(basis.sizes, basis.sizes)[np.abs(levels[0]).argmax()] == expected


def test_clicks_over_a_chord_take_two_layers_and_fewer_bytes():
    samples = sum(tone(2, hertz) for hertz in (311, 523, 1210, 2900)) / 8 + 3 * clicks(2)
    (one, _, _), (two, approximant, _) = (
        code(samples, at_snr(samples, 35), effort=effort) for effort in ("fast", "normal")
    )
    assert len(approximant.layers) == 2
    assert len(two) < 0.8 * len(one)


def test_the_seed_moves_the_blocks_but_not_the_quality():
    samples = sample("guitar", 1)
    results = [code(samples, at_snr(samples, 20), seed, effort="fast") for seed in (1, 2)]
    assert len({approximant.layers[0].basis.edges[0] for _, approximant, _ in results}) == 2
    assert all(20 <= snr(samples, decoded) < 20.2 for _, _, decoded in results)


def test_only_the_given_scales_are_used():
    samples = sample("percussion", 1)
    _, approximant, _ = code(samples, ByteBudget(2900, 3000), scales=(256, 4096))
    assert {int(size) for layer in approximant.layers for size in layer.basis.sizes} == {128, 2048}


def test_a_panned_source_costs_little_more_than_mono():
    mono = noise(1)
    panned = np.vstack([0.9 * mono, -0.4 * mono])
    sizes = [len(code(each, at_snr(each, 15), effort="fast")[0]) for each in (mono, panned)]
    assert sizes[1] < 1.05 * sizes[0]


def test_more_effort_gives_more_snr():
    samples = sample("bell", 1.5)
    results = [code(samples, ByteBudget(2980, 3000), effort=e) for e in ("fast", "normal", "best")]
    assert np.all(np.diff([snr(samples, decoded) for _, _, decoded in results]) > 0)


@pytest.mark.parametrize("start", [0, 500, 4000])
def test_solve_falls_back_to_the_safe_side_of_a_jump(start):
    assert solve(lambda at: 10 if at < 777 else 1000, start, 4000, 90, 100, 0.7) == 776
    assert solve(lambda at: 1000 if at < 777 else 10, start, 4000, 90, 100, -1.3) == 777
