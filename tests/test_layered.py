"""The layered pursuit and its bitstream, one segment at a time."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rssmp_codec.decoder.payloads import decode_payload
from rssmp_codec.encoder import snr as snr_encoder
from rssmp_codec.encoder.fitting import Fitter, laid_out, step_number
from rssmp_codec.encoder.goals import ByteBudget, ErrorBudget, Search
from rssmp_codec.encoder.step_search import solve
from rssmp_codec.encoder.tuning import stored_appraisers
from rssmp_codec.native.library import PACKAGE
from rssmp_codec.syntax.model import snr_model
from tests.package_levels import flatten, parse_layered
from tests.signals import clicks, noise, place_of, sample, snr, tone


def code(samples, goal, seed=0, **search):
    place = place_of(samples, seed)
    payload = snr_encoder.encode(samples, place, Search(**search), goal).payload
    return (
        payload,
        parse_layered(2, "snr", payload, place),
        decode_payload(2, "snr", payload, place),
    )


def fitter_of(samples, seed=0, **search):
    search = Search(**search)
    segment = laid_out(samples, place_of(samples, seed), search)
    return Fitter(segment, snr_encoder.method_for(search, snr_model(), stored_appraisers()))


def at_snr(samples, decibels):
    most = float(np.square(samples, dtype=float).sum()) / 10 ** (decibels / 10)
    return ErrorBudget(0.96 * most, most)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    frames=st.integers(1, 5000),
    scale=st.sampled_from([32, 128, 2048, 16384]),
    octaves=st.sampled_from([-1, 3, 8, 19]),
    seed=st.integers(0, 2**32),
)
def test_any_levels_come_back_exactly(frames, scale, octaves, seed):
    """constriction writes them, and the codec's own range decoder reads them."""
    samples = np.random.default_rng(seed).laplace(0, 0.1, (1, frames)).astype(np.float32)
    fitter = fitter_of(samples, seed, scales=(scale,))
    step = fitter.decompose(step_number(-3 - octaves))
    read = parse_layered(2, "snr", fitter.coded(step).payload, place_of(samples, seed))
    (approximant,) = fitter.round(step)
    written = flatten(layer.fields.levels for layer in approximant.layers)
    np.testing.assert_array_equal(flatten(read.levels), written)


def test_the_decoder_is_no_worse_than_the_encoder_expects():
    samples = 2 * sample("bell", 1) / np.abs(sample("bell", 1)).max() / 3
    fitter = fitter_of(samples)
    step = fitter.decompose(step_number(-7))
    expected = fitter.round(step)[0].error * 4.0**-7
    missed = decode_payload(2, "snr", fitter.coded(step).payload, place_of(samples)) - samples
    assert 0.85 * expected < np.square(missed).sum() < 1.01 * expected


@pytest.mark.parametrize("number", [1, 2])
def test_the_model_is_small(number):
    assert Path(PACKAGE, "models", f"{number}.npz").stat().st_size < 200_000


def test_tones_get_long_blocks_and_clicks_short_ones():
    for samples, expected in ((tone(1), 8192), (clicks(1), 64)):
        blocks = code(samples, at_snr(samples, 30), effort="fast")[1].blocks
        assert len(max(blocks, key=lambda block: np.abs(block.values).max()).values) == expected


def test_clicks_over_a_chord_take_two_layers_and_fewer_bytes():
    samples = sum(tone(2, hertz) for hertz in (311, 523, 1210, 2900)) / 8 + 3 * clicks(2)
    (one, _, _), (two, parsed, _) = (
        code(samples, at_snr(samples, 35), effort=effort) for effort in ("fast", "normal")
    )
    assert parsed.layers == 2
    assert len(two) < 0.8 * len(one)


def test_the_seed_moves_the_blocks_but_hardly_the_size():
    samples = sample("guitar", 3)
    results = [code(samples, at_snr(samples, 20), seed, effort="fast") for seed in (1, 2)]
    assert len({parsed.blocks[0].second for _, parsed, _ in results}) == 2
    assert len(results[0][0]) == pytest.approx(len(results[1][0]), rel=0.05)


def test_only_the_given_scales_are_used():
    samples = sample("percussion", 1)
    blocks = code(samples, ByteBudget(2900, 3000), scales=(256, 4096))[1].blocks
    assert {len(block.values) for block in blocks} == {128, 2048}


@pytest.mark.parametrize("degrees", [-24, 3, 42, 64, 88])
def test_a_panned_source_costs_little_more_than_mono(degrees):
    mono, angle = noise(1), np.radians(degrees)
    panned = np.vstack([np.cos(angle) * mono, np.sin(angle) * mono], dtype=np.float32)
    sizes = [len(code(each, at_snr(each, 30), effort="fast")[0]) for each in (mono, panned)]
    assert sizes[1] < 1.05 * sizes[0]


def test_more_effort_gives_more_snr():
    """On the whole: the tiling's costs are estimates, so one short clip may go either way."""
    clips = [sample(name, 3) for name in ("bell", "choir", "guitar", "percussion")]
    fast, normal, best = (
        np.mean([snr(clip, code(clip, ByteBudget(5980, 6000), effort=effort)[2]) for clip in clips])
        for effort in ("fast", "normal", "best")
    )
    assert min(normal, best) > fast + 0.1 and best > normal - 0.03


@pytest.mark.parametrize("start", [0, 500, 4000])
def test_solve_falls_back_to_the_safe_side_of_a_jump(start):
    assert solve(lambda at: 10 if at < 777 else 1000, start, 4000, 90, 100, 0.7) == 776
    assert solve(lambda at: 1000 if at < 777 else 10, start, 4000, 90, 100, -1.3) == 777
