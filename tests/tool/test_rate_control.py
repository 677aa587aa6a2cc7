import re

import numpy as np
import pytest

import rssmp_codec as rssmp
from rssmp_codec import OptionError, Options, TargetError
from rssmp_codec.container.header import PROFILES
from rssmp_codec.stream import bitrate_control
from rssmp_codec.stream.shares import shares, whole_parts

from .making import HOP, RATE, music, packets_of, snr

pytestmark = pytest.mark.usefixtures("short_segments")


def uneven(channels=2):
    """Loud, silent, quiet and loud again."""
    gains = np.repeat([1, 0, 0, 0.02, 0.02, 1], HOP)[:, None]
    return (music(6 * HOP, channels) * gains).astype(np.int16)


def kbps(samples, options):
    return len(rssmp.encode(samples, RATE, options)) / 125 / (len(samples) / RATE)


def reached(samples, options):
    return snr(samples, rssmp.decode(rssmp.encode(samples, RATE, options))[0])


def nearest(samples, options):
    with pytest.raises(TargetError) as caught:
        rssmp.encode(samples, RATE, options)
    return float(re.search(r"the nearest is --\w+ (\S+)", str(caught.value))[1])


def test_shares_lie_between_rungs_and_add_up():
    curves = [np.array([0.0, 10, 30]), np.array([0.0, 0, 20])]
    assert np.allclose(shares(curves, 30), [2 / 3, 1 / 3])
    assert np.allclose(shares(curves, 1000), [0.6, 0.4])
    assert sum(whole_parts(np.full(7, 1 / 7), 100)) == 100


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("target", [6, 24])
def test_bitrate_is_held(profile, target):
    assert 0.95 <= kbps(uneven(), Options(bitrate=target, profile=profile)) / target <= 1.02


@pytest.mark.parametrize("leeway", [0.04, 0.5])
@pytest.mark.parametrize("profile", ["listen", "snr"])
def test_misses_that_do_not_cancel_are_made_up_for(profile, leeway, monkeypatch):
    """Steady tones cost less than they are thought to, in every segment alike."""
    monkeypatch.setattr(bitrate_control, "_LEEWAY", leeway)
    tones = np.sin(np.outer(np.arange(8 * HOP), np.geomspace(0.05, 2.5, 40))).mean(1)
    for target in 7, 10, 14:
        assert 0.95 <= kbps(tones, Options(bitrate=target, profile=profile)) / target <= 1.02
        assert (
            0.96 <= len(rssmp.encode(tones, RATE, Options(size=600 * target))) / 600 / target <= 1
        )


@pytest.mark.parametrize("profile", PROFILES)
def test_bitrate_is_held_in_one_segment(profile):
    samples = music(HOP, 1)
    data = rssmp.encode(samples, HOP, Options(bitrate=4, profile=profile))
    assert 0.95 <= len(data) / 500 <= 1.02


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("frames", "size"), [(6 * HOP, 4000), (6 * HOP, 7001), (2000, 1500)])
def test_a_size_is_a_hard_limit_with_the_tags(profile, frames, size):
    options = Options(size=size, profile=profile)
    data = rssmp.encode(uneven()[:frames], RATE, options, tags={"COMMENT": "x" * 1000})
    assert 0.96 * size <= len(data) <= size


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("samples", [uneven(), music(300), np.zeros(3 * HOP), np.zeros(0)])
def test_a_size_too_small_names_one_that_works(profile, samples):
    least = nearest(samples, Options(size=10, profile=profile))
    assert len(rssmp.encode(samples, RATE, Options(size=least, profile=profile))) <= least


def test_tags_that_leave_no_room_are_named():
    with pytest.raises(TargetError, match=r"tags and pictures take 50\d\d"):
        rssmp.encode(uneven(), RATE, Options(size=4000), tags={"COMMENT": "x" * 5000})


def test_a_size_beyond_all_need_is_no_error():
    data = rssmp.encode(music(500), RATE, Options(size=10**15))
    assert len(data) < 10**4 and np.allclose(rssmp.decode(data)[0], music(500), atol=100)


def test_bits_go_where_they_are_needed():
    data = rssmp.encode(uneven(), RATE, Options(bitrate=16, profile="snr"))
    sizes = [len(body) for kind, body in packets_of(data)[0] if kind == b"A"]
    assert sizes[1] < 10 and sizes[0] > 5 * sizes[3]


def test_others_make_up_for_a_segment_that_needs_less():
    samples = music(4 * HOP, 1)
    samples[: 2 * HOP + 100] = 0
    samples[[1000, 5000]] = 30000
    options = Options(bitrate=20, profile="paper", scales=(32,))
    assert 19 <= kbps(samples, options) <= 20.4


@pytest.mark.parametrize("profile", PROFILES)
def test_a_bitrate_too_low_names_one_that_works(profile):
    lowest = nearest(uneven(), Options(bitrate=0.01, profile=profile))
    assert kbps(uneven(), Options(bitrate=lowest, profile=profile)) <= 1.02 * lowest
    assert profile != "listen" or lowest == 6


@pytest.mark.parametrize("profile", ["snr", "paper"])
@pytest.mark.parametrize("target", [3, 20])
@pytest.mark.parametrize("frames", [HOP, 6 * HOP])
def test_snr_is_reached_and_barely_passed(profile, target, frames):
    margin = 0.2 if target > 3 else 0.6  # At 3 dB, one atom is worth more than 0.2 dB.
    assert 0 <= reached(uneven()[:frames], Options(snr=target, profile=profile)) - target <= margin


@pytest.mark.parametrize("target", [13, 30])
def test_snr_is_reached_in_the_listening_profile(target):
    # In segments this short, one step of its quantiser or envelope is worth up to 1 dB.
    assert 0 <= reached(uneven(), Options(snr=target, profile="listen")) - target <= 1


@pytest.mark.parametrize("target", [12, 16, 22])
def test_snr_holds_after_rounding(target):
    faint = (music(3 * HOP, 1) // 2000).astype(np.int16)
    assert 0 <= reached(faint, Options(snr=target)) - target <= 0.2


@pytest.mark.filterwarnings("ignore:.*were clipped")
def test_snr_holds_after_saturation():
    square = np.where(music(3 * HOP, 1) > 0, 32767, -32768).astype(np.int16)
    assert 0 <= reached(square, Options(snr=15)) - 15 <= 0.2


def test_an_snr_too_high_names_one_that_works():
    noise = np.random.default_rng(1).normal(0, 0.1, (500, 1))
    highest = nearest(noise, Options(snr=250))
    assert 90 < highest <= reached(noise, Options(snr=highest))


@pytest.mark.parametrize("options", [Options(), Options(snr=200), Options(bitrate=0.001)])
def test_silence_meets_any_target(options):
    data = rssmp.encode(np.zeros((3 * HOP, 2)), RATE, options)
    assert len(data) < 150 and not rssmp.decode(data)[0].any()


def test_quality_stands_for_an_snr_outside_listen():
    assert 0 <= reached(uneven(), Options(quality=2, profile="snr")) - 16 <= 0.2


@pytest.mark.parametrize("options", [Options(), Options(bitrate=12), Options(snr=18)])
def test_jobs_change_no_byte(options):
    data = rssmp.encode(uneven(), RATE, options)
    assert rssmp.encode(uneven(), RATE, options, jobs=3) == data
    assert np.array_equal(rssmp.decode(data, jobs=3)[0], rssmp.decode(data)[0])


@pytest.mark.parametrize(
    "given",
    [
        {"quality": 5, "snr": 20},
        {"quality": 10.5},
        {"quality": float("nan")},
        {"bitrate": 0},
        {"bitrate": float("inf")},
        {"snr": -1},
        {"seed": -1},
        {"seed": 1.5},
        {"scales": (100,)},
        {"scales": ()},
        {"profile": "mp3"},
        {"hold": 4},
        {"profile": "paper", "subsample": 0},
    ],
)
def test_wrong_options_are_refused(given):
    with pytest.raises(OptionError):
        Options(**given)
