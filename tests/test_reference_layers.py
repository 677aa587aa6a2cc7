"""The plain decoder of docs/format-layers.md against the package, on payloads made afresh."""

from dataclasses import astuple

import numpy as np
import pytest

import rssmp_codec as rssmp
from rssmp_codec.bitstream.envelope import Precision, empty_levels
from rssmp_codec.bitstream.masking import Masking
from rssmp_codec.bitstream.payload import Preamble
from rssmp_codec.bitstream.range_coder import Writer
from rssmp_codec.dictionary.layer import Approximant, Layer, Source
from rssmp_codec.dictionary.mdct import Basis
from rssmp_codec.dictionary.rotation import BAND_STARTS
from rssmp_codec.perceptual.spectrogram import bands_of, frame_count
from rssmp_codec.profiles import listen_decoder, snr_decoder
from rssmp_codec.profiles.segment import Place
from scripts.conformance import music
from tests.package_levels import flatten, levels_of, parse_listen, parse_snr
from tests.reference import container, layers, listen, whole
from tests.reference.basics import RangeReader


@pytest.mark.parametrize("rate, channels, effort", [(3000, 3, "fast"), (22050, 2, "best")])
@pytest.mark.parametrize("target", [{"quality": 7}, {"snr": 30}])
def test_fresh_encodings(rate, channels, effort, target):
    data = rssmp.encode(music(3001, channels), rate, rssmp.Options(effort=effort, **target))
    audio, levels = whole.decode(data)
    assert np.array_equal(levels, levels_of(data))
    assert np.abs(audio.samples - rssmp.decode(data)[0]).max() < 2**-16


def wild_levels(rng, shape, bits):
    magnitudes = (2 ** rng.uniform(-bits, bits, shape)).astype(np.int32)
    return magnitudes * rng.choice(np.array([-1, 1], np.int32), shape)


def wild_approximant(rng, channels, place, bits):
    """Four layers of any blocks and slopes, which no encoder would choose."""
    made = []
    for _ in range(4):
        source = Source(int(rng.integers(16)), 32 << int(rng.integers(7)))
        edges, slopes = [source.origin(place.seed, place.index)], [16]
        while edges[-1] - slopes[-1] // 2 < place.frames:
            size = min(slopes[-1] << int(rng.integers(4)), source.scale // 2)
            edges.append(edges[-1] + size)
            slopes.append(max(size >> int(rng.integers(4)), 16))
        levels = wild_levels(rng, (channels, edges[-1] - edges[0]), bits)
        made.append(Layer(source, Basis(np.array(edges), np.array(slopes)), levels))
    return Approximant(made, rng.integers(-32, 32, len(BAND_STARTS) * (channels - 1)).cumsum())


def wild_side(rng, channels, place, bits):
    bandwidth = int(rng.integers(1, 65))
    bands = bands_of(place.sample_rate, bandwidth)
    empty = empty_levels(channels, len(bands), frame_count(place.frames, bands.hop))
    levels = [[wild_levels(rng, part.shape, bits) for part in parts] for parts in empty]
    likeness, widths = (rng.integers(0, end, len(bands) * (channels - 1)) for end in (9, 32))
    gaps = np.array([[90, 130], [120, 140], [200, 150], [place.frames - 99, 1023]])
    return listen_decoder.Side(bandwidth, levels, likeness, widths, gaps)


def wild_place(seed):
    return Place((1000, 8000, 5000)[seed % 3], ((0, 1), (2,)), 2**64 - 1 - seed, 1, 9, 40960, 333)


def assert_alike(payload, place, plain_decoder, parse, decoder):
    samples, levels = plain_decoder.decode(RangeReader(payload), container.Place(*astuple(place)))
    assert np.array_equal(flatten(levels), flatten(parse(payload, place).levels))
    assert np.abs(decoder.decode(payload, place) - samples).max() < 2**-15 * np.abs(samples).max()


@pytest.mark.parametrize("seed, bits, exponent", [(0, 23, -50), (1, 4, 129)])
def test_wild_snr_payloads(seed, bits, exponent):
    rng, place, writer = np.random.default_rng(seed), wild_place(seed), Writer()
    approximants = [wild_approximant(rng, channels, place, bits) for channels in (2, 1)]
    content = snr_decoder.Content(Preamble(exponent, (True,) * 3), 3600, approximants)
    snr_decoder.code_content(writer, content, place)
    assert_alike(writer.finish(), place, layers, parse_snr, snr_decoder)


@pytest.mark.parametrize("seed, bits", [(0, 2), (1, 22), (2, 5)])
def test_wild_listen_payloads(seed, bits):
    rng, writer = np.random.default_rng(seed), Writer()
    place, _ = listen_decoder.with_margins(wild_place(seed))
    masking = Masking(*rng.integers(0, 64, 5).tolist(), *rng.integers(0, 64, (2, 9)).tolist())
    precision = Precision(tuple(rng.integers(0, 80, 7).tolist()), *rng.integers(0, 32, 2).tolist())
    sides = [wild_side(rng, channels, place, bits) for channels in (2, 1)]
    head = listen_decoder.Head(Preamble(0, (True,) * 3), masking, precision, sides)
    _, outlines = listen_decoder.code_head(writer, head, place)
    approximants = [wild_approximant(rng, channels, place, bits) for channels in (2, 1)]
    listen_decoder.code_body(writer, (3400 + 128 * bits, approximants), outlines, place)
    assert_alike(writer.finish(), wild_place(seed), listen, parse_listen, listen_decoder)
