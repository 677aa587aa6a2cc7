"""Compressed files and containers: their length, start, channels and depth, and their damage."""

import io
import random
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from mutagen import id3, mp4
from mutagen.ogg import OggPage

from rssmp_codec import FormatError, RssmpWarning
from rssmp_codec.errors import collecting_warnings
from rssmp_codec.stream.samples import to_doubles

from .making import ID3V1, Pipe, id3_tag, music, read, snr

pytestmark = pytest.mark.filterwarnings("error::rssmp_codec.RssmpWarning")

RATE = 48000
LONG = 3 * RATE + 48
VIDEO = "-f lavfi -i testsrc=s=64x64:d=3 -c:v mpeg4"


@pytest.fixture(autouse=True)
def _no_library_speaks(capfd):
    yield
    assert capfd.readouterr().err == ""


@pytest.fixture
def make(ffmpeg):
    """A file's bytes, and the sound in it."""

    def run(output, frames=LONG, channels=2, subtype="PCM_16"):
        sound = music(frames, channels) / 32768 * 0.999
        soundfile.write("in.wav", sound, RATE, subtype)
        return ffmpeg(f"-i in.wav {output}"), soundfile.read("in.wav", always_2d=True)[0]

    return run


def heard(data):
    return to_doubles(read(data)[0])


def assert_close(sound, other):
    assert other.shape == sound.shape
    assert min(map(snr, sound.T, other.T, strict=True)) > 10


@pytest.mark.parametrize(
    "output",
    ["a.m4a", "a.mp3", "a.ogg", "a.opus", "a.webm", "-c:a libopus a.mp4", f"{VIDEO} a.mp4"],
)
@pytest.mark.parametrize("frames", [4800, LONG])
def test_lossy_files_start_and_end_where_their_source_did(make, output, frames):
    data, sound = make(output, frames)
    assert_close(sound, heard(data))
    assert read(Pipe(data))[1].format == (RATE, 2, "s16", 0)


@pytest.mark.parametrize("output", ["-b:a 192k a.wma", f"{VIDEO} -c:a libvorbis a.mkv"])
def test_files_that_do_not_state_their_padding_lose_nothing(make, output):
    data, sound = make(output)
    assert_close(sound, heard(data)[:LONG])


def test_the_length_that_itunes_states_is_kept_to(make):
    _, sound = make("-use_editlist 0 a.m4a")
    file = mp4.MP4("a.m4a")
    file["----:com.apple.iTunes:iTunSMPB"] = [b" 00000000 00000400 00000100 %016X" % (LONG - 500)]
    file.save()
    assert_close(sound[:-500], heard("a.m4a"))
    assert "iTunSMPB" not in read("a.m4a")[1].tags.as_dict()


@pytest.mark.parametrize(
    "output",
    ["a.flac", "a.oga", "-c:a flac a.mka", "-c:a alac a.m4a", "-c:a alac a.caf", "a.tta"],
)
@pytest.mark.parametrize("bits", [16, 24])
def test_lossless_files_give_their_samples_and_depth(make, output, bits):
    data, sound = make(output, 9001, subtype=f"PCM_{bits}")
    assert np.array_equal(heard(data), sound) and read(data)[1].format.sample_format == f"s{bits}"


@pytest.mark.parametrize(
    ("output", "subtype", "expected"),
    [
        ("a.wv", "PCM_U8", "s16"),
        ("a.wv", "PCM_16", "s16"),
        ("a.wv", "PCM_32", "s32"),
        ("a.wv", "FLOAT", "f32"),
        ("-c:a pcm_s24be a.mov", "PCM_24", "s24"),
        ("-c:a pcm_f64le a.mka", "DOUBLE", "f64"),
        ("-seekable 0 a.caf", "PCM_16", "s16"),
    ],
)
def test_other_depths(make, output, subtype, expected):
    data, sound = make(output, 9001, subtype=subtype)
    assert np.array_equal(heard(data), sound) and read(data)[1].format.sample_format == expected


def crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = (value << 1 ^ polynomial * (value >> bits - 1)) % (1 << bits)
    return value.to_bytes(bits // 8, "big")


@pytest.mark.parametrize(
    ("bits", "code", "expected"), [(8, 1, "s16"), (12, 2, "s16"), (20, 5, "s24"), (32, 7, "s32")]
)
def test_flac_of_any_depth(bits, code, expected):
    levels = np.random.default_rng(0).integers(-(1 << bits - 1), 1 << bits - 1, 192).tolist()
    about = (RATE << 44 | bits - 1 << 36 | len(levels)).to_bytes(8, "big")
    header = bytes([0xFF, 0xF8, 0x1A, code << 1, 0])
    verbatim = int("".join(f"{level % (1 << bits):0{bits}b}" for level in levels), 2)
    frame = header + crc(header, 0x07, 8) + b"\2" + verbatim.to_bytes(24 * bits, "big")
    opening = b"fLaC\x80\0\0\x22" + struct.pack(">HH6x", 192, 192) + about + bytes(16)
    samples, source = read(opening + frame + crc(frame, 0x8005, 16))
    assert source.format.sample_format == expected
    assert list(to_doubles(samples)[:, 0] * 2 ** (bits - 1)) == levels


@pytest.mark.parametrize(
    ("output", "channels", "mask"),
    [
        ("a.ogg", 6, 0x3F),
        ("a.opus", 6, 0x3F),
        ("a.opus", 8, 0x63F),
        ("-mapping_family 255 a.opus", 6, 0),
        ("-mapping_family 255 a.opus", 3, 0),
        ("a.m4a", 6, 0x3F),
        ("-c:a alac a.m4a", 6, 0x3F),
        ("a.wv", 6, 0x3F),
        ("a.oga", 6, 0x60F),
    ],
)
def test_channels_come_in_wav_order(ffmpeg, output, channels, mask):
    # The fourth is low, since a codec may take it for the subwoofer's.
    hertz = [400, 500, 600, 60, 700, 800, 900, 1000][:channels]
    sound = np.sin(2 * np.pi * np.outer(np.arange(RATE // 2), hertz) / RATE) / 4
    soundfile.write("in.wav", sound, RATE)
    samples, source = read(ffmpeg(f"-i in.wav {output}"))
    assert source.format.channel_mask == mask
    assert_close(sound, to_doubles(samples))


def pages_of(data):
    file, pages = io.BytesIO(data), []
    while file.tell() < len(data):
        pages.append(OggPage(file))
    return pages


def joined(pages):
    return b"".join(page.write() for page in pages)


def test_ambisonic_opus_keeps_its_order_and_gets_no_speakers(make):
    data, sound = make("-mapping_family 255 -b:a 400k a.opus", 9600, 4)
    pages = pages_of(data)
    pages[0].packets[0] = pages[0].packets[0][:18] + b"\2" + pages[0].packets[0][19:]
    with pytest.warns(RssmpWarning, match="no WAV equivalent"):
        samples, source = read(joined(pages))
    assert source.format.channel_mask == 0
    assert_close(sound, to_doubles(samples))


def test_opus_copied_out_of_webm_starts_on_time(make, ffmpeg):
    _, sound = make("a.webm")
    assert_close(sound, heard(ffmpeg("-i a.webm -c copy a.opus"))[:LONG])


@pytest.mark.parametrize("output", ["a.ogg", "a.opus", "a.oga", "a.mp3"])
@pytest.mark.parametrize("between", [b"", ID3V1], ids=["bare", "tagged"])
def test_streams_in_a_row_are_all_read_and_each_is_trimmed(make, output, between):
    files, sounds = zip(*(make(output, frames) for frames in (4801, LONG, 9000)), strict=True)
    assert_close(np.concatenate(sounds), heard(between.join(files)))


def test_mp3_files_without_tags_are_told_apart_too(make):
    data, sound = make("-id3v2_version 0 a.mp3")
    assert_close(np.concatenate([sound, sound]), heard(2 * data))


@pytest.mark.parametrize("name", ["a.flac", "a.m4a", "a.wv", "a.tta"])
def test_other_joined_files_are_not_cut_to_the_first(make, name):
    with pytest.raises(FormatError, match=r"joined|damaged"):
        read(2 * make(name)[0])


def test_a_stub_of_a_stream_at_either_end_costs_nothing(make):
    data, sound = make("a.ogg")
    with pytest.warns(RssmpWarning, match="at its end"):
        assert_close(sound, heard(data + data[:300]))
    data, sound = make("-id3v2_version 0 a.mp3")
    with pytest.warns(RssmpWarning, match="5000 bytes at its start"):
        assert_close(sound, heard(b"junk " * 1000 + data))


def test_an_mp3_of_a_few_frames(make):
    assert len(heard(make("a.mp3", 100)[0])) == 100


def test_a_flac_whose_start_was_cut_off_without_decoding(make, ffmpeg):
    _, sound = make("a.flac")
    rest = heard(ffmpeg("-ss 1 -i a.flac -c copy b.flac"))
    assert 2 * RATE <= len(rest) < LONG and np.array_equal(rest, sound[-len(rest) :])


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3", "a.aac"])
@pytest.mark.parametrize(
    ("change", "cause"), [("-ar 32000", "rate changes from 48000 to 32000"), ("-ac 1", "to mono")]
)
def test_a_change_of_format_is_refused(make, name, change, cause):
    with pytest.raises(FormatError, match=cause):
        read(make(name)[0] + make(f"{change} {name}")[0])


def test_a_flac_whose_rate_changes_is_refused(make):
    first, second = (make(f"-ar {rate} -seekable 0 a.flac")[0] for rate in (32000, 16000))
    with av.open("a.flac") as container:
        frames = second[next(container.demux()).pos :]
    with pytest.raises(FormatError, match="rate changes from 32000 to 16000"):
        read(first + frames)


NOISE = random.Random(0).randbytes(40_000)
LYRICS = b"LYRICSBEGININD0000210LYR03000" + b"la " * 1000 + b"003029LYRICS200"


@pytest.mark.parametrize("output", ["a.mp3", "a.flac", "-seekable 0 a.flac", "a.ogg"])
@pytest.mark.parametrize(
    "trailer",
    [ID3V1, LYRICS + ID3V1, id3_tag("T", id3.APIC(0, "image/png", 3, "", NOISE)), bytes(3000)],
    ids=["ID3v1", "Lyrics3", "ID3v2", "zeros"],
)
def test_what_follows_the_sound_is_neither_sound_nor_damage(make, output, trailer):
    data, sound = make(output, 24000)
    assert_close(sound, heard(data + trailer))


@pytest.mark.parametrize("before", [b"", id3_tag("T")], ids=["bare", "tagged"])
def test_zeros_before_an_mp3_change_nothing(make, before):
    data, sound = make("-id3v2_version 0 a.mp3")
    assert_close(sound, heard(before + bytes(1000) + data))


@pytest.mark.parametrize("output", ["-write_xing 0 a.mp3", "a.aac", "a.ac3"])
def test_a_recorded_broadcast_may_start_within_a_frame(make, output):
    data, _ = make(output)
    whole, late = heard(data), heard(data[1111:])
    assert len(whole) - len(late) < 8000
    assert_close(whole[-RATE:], late[-RATE:])


def test_an_ogg_broadcast_may_go_from_its_headers_to_any_page(make):
    data, sound = make("a.ogg")
    pages = pages_of(data)
    late = heard(joined(pages[:2] + pages[3:]))
    assert_close(sound[-RATE:], late[-RATE:])
    with pytest.raises(FormatError, match="page is missing"):
        read(joined(pages[:3] + pages[4:]))


@pytest.mark.parametrize(
    "output",
    [
        *(f"a.{kind}" for kind in ("flac", "mp3", "ogg", "opus", "m4a", "aac", "wv", "wma", "tta")),
        *("-seekable 0 a.flac", "a.webm", "-cluster_time_limit 500 a.webm", "-c:a flac a.mka"),
    ],
)
def test_damage_in_the_middle_is_an_error(make, output):
    data, _ = make(output)
    middle = len(data) // 2
    with pytest.raises(FormatError, match="damaged"):
        read(data[:middle] + NOISE[:3500] + data[middle + 3500 :])


@pytest.mark.parametrize(
    "output",
    ["a.mp3", "a.opus", "a.wv", "a.webm", "-movflags faststart a.m4a", "-seekable 0 a.flac"],
)
def test_a_truncated_file_is_read_as_far_as_it_goes(make, output):
    data, sound = make(output)
    with pytest.warns(RssmpWarning, match="truncated"):
        start = heard(data[: len(data) * 3 // 4])
    assert RATE < len(start) < LONG
    assert_close(sound[:RATE], start[:RATE])


def test_a_pause_in_a_container_stays_a_pause(make):
    data, sound = make("-af \"asetpts='PTS+gte(T,1)*2/TB'\" -c:a pcm_s16le a.mka")
    with pytest.warns(RssmpWarning, match="filled with silence"):
        paused = heard(data)
    assert abs(len(paused) - LONG - 2 * RATE) < 100 and not paused[60_000:140_000].any()
    assert np.array_equal(paused[-RATE:], sound[-RATE:])


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mkv", "-c:v wmv2 a.wmv", "-c:v flv -c:a aac a.flv", "a.avi", "a.ts"]
)
def test_a_video_may_go_on_after_its_sound(make, name):
    assert 0 <= len(heard(make(f"{VIDEO} {name}", RATE)[0])) - RATE < 4096


def test_of_several_tracks_the_default_one_is_taken(make):
    tracks = "-f lavfi -i anullsrc=d=1 -map 1 -map 0 -disposition:0 0 -disposition:1 default"
    data, sound = make(f"{tracks} -c:a flac a.mka")
    with pytest.warns(RssmpWarning, match="2 sound tracks"):
        assert np.array_equal(heard(data), sound)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ffconcat", "ffconcat version 1.0\nfile a.mp3\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:3,\na.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_list_of_other_files_is_not_followed(make, name, text):
    make("a.mp3")
    Path(name).write_text(text)
    with av.open(name) as followed:
        assert followed.streams.audio
    with pytest.raises(FormatError, match="not a known kind"):
        read(name)


@pytest.mark.parametrize(
    "kind", ["flac", "mp3", "ogg", "opus", "m4a", "wv", "wma", "mka", "caf", "w64"]
)
def test_mutated_files_are_read_or_refused(make, kind):
    data, _ = make(f"-metadata title=T -fflags +bitexact a.{kind}", 9000)
    rng, refused = random.Random(kind), 0
    for _ in range(60):
        mutated = bytearray(data[: rng.choice([None, None, rng.randrange(len(data))])])
        for _ in range(rng.choice([1, 4])):
            at = int(len(mutated) * rng.random() ** 4) * rng.choice([1, -1])
            mutated[at : at + 1] = rng.randbytes(1)
        try:
            with collecting_warnings():
                assert read(bytes(mutated))[0].ndim == 2
        except FormatError:
            refused += 1
    assert refused
