"""Other channels and other rates, on the way in and on the way out."""

import io
import struct
import subprocess
import tracemalloc
import uuid
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rssmp_codec as rssmp
from rssmp_codec import AudioFormat, Chunk, Options, RssmpWarning, Tags
from rssmp_codec.api.conversion import converted_source
from rssmp_codec.audio.metadata.converted import for_format
from rssmp_codec.stream.source import Source

from .making import HOP, RATE, Pipe, chunk, chunks_of, music, snr, wav

pytestmark = [pytest.mark.usefixtures("short_segments"), pytest.mark.filterwarnings("error")]
HALF = 0.5**0.5


def converted(samples, channels=None, rate=None, mask=0, tags=None):
    own = AudioFormat(RATE, samples.shape[1], "f32", mask)
    source = Source(own, lambda: np.array_split(samples, 3), len(samples), tags or Tags())
    result = converted_source(source, own.converted(channels, rate), rounded=False)
    return np.concatenate([np.zeros((0, result.format.channels)), *result.blocks()])


def tone(rate, hertz=440):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)[:, None] / 2


@pytest.mark.parametrize(
    ("mask", "left", "right"),
    [
        (0x3F, [1, 0, HALF, 0, HALF, 0], [0, 1, HALF, 0, 0, HALF]),
        (0x63F, [1, 0, HALF, 0, HALF, 0, HALF, 0], [0, 1, HALF, 0, 0, HALF, 0, HALF]),
        (0x107, [1, 0, HALF, 0.5], [0, 1, HALF, 0.5]),
        (0x33, [1, 0, HALF, 0], [0, 1, 0, HALF]),
        (0xB, [1, 0, 0], [0, 1, 0]),
    ],
)
def test_a_downmix_follows_the_layout_and_cannot_clip(mask, left, right):
    each_alone, gains = np.eye(len(left)), np.array([left, right]).T / sum(left)
    assert np.allclose(converted(each_alone, 2, mask=mask), gains)
    assert np.allclose(converted(each_alone, 1, mask=mask)[:, 0], gains.mean(1))


def test_stereo_is_averaged_and_mono_doubled():
    assert converted(np.eye(2), 1).tolist() == [[0.5], [0.5]]
    assert converted(np.ones((1, 1)), 2).tolist() == [[1, 1]]


def test_channels_without_speakers_are_mixed_with_a_warning():
    with pytest.warns(RssmpWarning, match="usual layout"):
        assert np.array_equal(converted(np.eye(6), 2), converted(np.eye(6), 2, mask=0x3F))
    with pytest.warns(RssmpWarning, match="evenly"):
        assert np.allclose(converted(np.eye(10), 1), 0.1)


def test_an_ambisonic_file_gives_its_first_channel_and_is_one_no_longer():
    guid = uuid.UUID("00000001-0721-11d3-8644-c8c1ca000000")
    tags = Tags(chunks=(Chunk("wav", "subformat", guid.bytes_le[2:]),))
    assert converted(np.eye(4), 1, tags=tags)[:, 0].tolist() == [1, 0, 0, 0]
    assert not for_format(tags, AudioFormat(RATE, 4, "s16"), AudioFormat(RATE, 1, "s16")).chunks


def test_the_loudness_of_surround_is_not_claimed_for_its_downmix():
    tags = Tags((("REPLAYGAIN_TRACK_GAIN", "-6 dB"), ("TITLE", "A")))
    with pytest.warns(RssmpWarning, match="REPLAYGAIN_TRACK_GAIN"):
        kept = for_format(tags, AudioFormat(RATE, 6, "s16"), AudioFormat(RATE, 2, "s16"))
    assert kept.as_dict() == {"TITLE": ["A"]}


@pytest.mark.parametrize("rate", [1000, 6000, 8001, 44100, 768000])
def test_resampling_keeps_time_and_length(rate):
    inner = slice(rate // 4, -rate // 4)
    assert snr(tone(rate, 300)[inner], converted(tone(RATE, 300), rate=rate)[inner]) > 90
    for frames in 0, 1, 2, 4, 1002:
        assert len(converted(np.ones((frames, 2)), rate=rate)) == int(frames * rate / RATE + 0.5)


def test_what_the_new_rate_cannot_hold_is_filtered_out():
    assert abs(converted(tone(RATE, 3000), rate=4000)[500:-500]).max() < 1e-5


def test_a_bad_sample_is_named_by_the_sources_frame():
    samples = np.zeros((RATE, 2))
    samples[5000] = np.nan
    with pytest.raises(rssmp.FormatError, match="frame 5000 is NaN"):
        rssmp.encode(samples, RATE, Options(rate=4000))


def test_an_snr_is_that_of_the_converted_sound():
    faint = music(RATE) // 1000
    options = Options(snr=30, channels=1, rate=6000)
    encoded = rssmp.encode_file(wav(faint), io.BytesIO(), options, verify=True)
    assert encoded.snr >= 30 and encoded.info.format == (6000, 1, "s16", 0)


def test_asking_for_what_the_source_has_changes_nothing():
    same = Options(channels=2, rate=RATE)
    assert rssmp.encode(music(500), RATE, same) == rssmp.encode(music(500), RATE)


def test_a_pipe_is_converted_as_a_file_is():
    data, piped, whole = wav(music(1 << 17) * 0 + 99), io.BytesIO(), io.BytesIO()
    rssmp.encode_file(Pipe(data), piped, Options(channels=1, rate=1000))
    rssmp.encode_file(data, whole, Options(channels=1, rate=1000))
    assert piped.getvalue() == whole.getvalue()


@pytest.mark.parametrize(("channels", "rate"), [(1, None), (None, 6000), (1, 44100), (2, 1000)])
def test_a_converted_part_is_that_part_of_the_whole(channels, rate):
    data = rssmp.encode(music(3 * RATE), RATE)
    whole, own = rssmp.decode(data, channels=channels, rate=rate)
    plain = rssmp.decode(data, sample_format="f32")[0]
    assert whole.dtype == np.int16 and whole.shape == (3 * own, channels or 2)
    assert abs(whole - converted(plain, channels, rate) * 32768).max() < 0.51
    for start, duration in (0, 0.5), (1.237, 0.6), (2.9, 5), (3, 1), (1, 0), (0, 0):
        wanted = whole[round(start * own) :][: round(duration * own)]
        for source in data, Pipe(data):
            part = rssmp.decode(
                source, start=start, duration=duration, channels=channels, rate=rate
            )
            # soxr keeps its place in time only nearly, which can tip a sample's rounding.
            assert part[0].shape == wanted.shape
            assert abs(part[0] - wanted).sum() <= (2 if rate else 0)
    with pytest.raises(rssmp.FormatError, match=r"past the end, which is at 3\.000"):
        rssmp.decode(data, start=3.01, channels=channels, rate=rate)


def test_memory_does_not_grow_with_length():
    def peak(segments):
        silence = np.broadcast_to(np.int16(0), (segments * HOP * 16, 2))
        tracemalloc.start()
        data = rssmp.encode(silence, RATE, Options(channels=1, rate=6000))
        with rssmp.Reader(data, channels=2, rate=RATE) as reader:
            assert sum(map(len, reader)) == len(silence)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(20) < 1.5 * peak(2)


@pytest.mark.parametrize("on_encode", [True, False])
def test_positions_stay_at_their_times(rssmp, on_encode):
    def marks(scale, period):
        frame, last = 2000 * scale, RATE * scale - 1
        region = chunk(b"ltxt", struct.pack("<II", 1, 500 * scale) + bytes(12))
        return {
            b"cue ": struct.pack("<7I", 1, 1, frame, 0, 0, 0, frame),
            b"smpl": struct.pack("<15I", 0, 0, period, 60, 0, 0, 0, 1, 0, 1, 0, frame, last, 0, 0),
            b"bext": bytes(338) + struct.pack("<Q", 10**9 * scale) + bytes(256),
            b"LIST": b"adtl" + region,
        }

    before = b"".join(chunk(*each) for each in (marks(1, 125000) | {b"iXML": b"<a/>"}).items())
    Path("a.wav").write_bytes(wav(music(RATE), before))
    change = "--rate", 2 * RATE
    said = rssmp("encode", "a.wav", *change * on_encode).err
    said += rssmp("decode", "a.rss", "b.wav", *change * (not on_encode)).err
    assert "left out: iXML" in said and soundfile.info("b.wav").frames == 2 * RATE
    assert chunks_of("b.wav").items() >= marks(2, 62500).items()
    rssmp("decode", "a.rss", "c.wav", *change, "--start", "0:00.125")
    assert struct.unpack("<7I", chunks_of("c.wav")[b"cue "])[-1] == 2000


def test_tags_that_count_frames_are_recounted_and_those_that_count_time_stay():
    def tags(start):
        mark = struct.pack(">HHI4sHI2s", 2, 1, start, b"\2ab\0", 2, 2 * start, b"\1c")
        fields = ("LOOPSTART", str(start)), ("CHAPTER001", "00:00:01.500"), ("TLEN", "9000")
        return Tags(fields, (), (Chunk("aiff", "MARK", mark), Chunk("id3", "SYLT", b"x")))

    old = AudioFormat(48000, 2, "s16")
    assert for_format(tags(3000), old, old.converted(1, 16000)) == tags(1000)


def test_a_flac_cue_sheet_is_recounted(rssmp):
    soundfile.write("a.flac", np.zeros((2 * 44100, 2), np.int16), 44100)
    tracks = "TRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nINDEX 01 00:01:00\n"
    Path("a.cue").write_text(f'FILE "a.wav" WAVE\n{tracks}')
    try:
        subprocess.run(["metaflac", "--import-cuesheet-from=a.cue", "a.flac"], check=True)
    except FileNotFoundError:
        pytest.skip("metaflac is not installed")
    rssmp("encode", "a.flac", "--rate", 16000)
    rssmp("decode", "a.rss", "b.flac")
    sheet = subprocess.check_output(["metaflac", "--export-cuesheet-to=-", "b.flac"], text=True)
    assert "INDEX 01 16000" in sheet and "lead-out 255 32000" in sheet
