import io
import struct
import warnings
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile
from mutagen import id3

import rssmp_codec as rssmp
from rssmp_codec import AudioFormat, FormatError, Options, Picture, RssmpWarning, Tags
from rssmp_codec.api.encoding import sound_source
from rssmp_codec.audio import writers
from rssmp_codec.audio.kinds import RawFormat
from rssmp_codec.codec.samples import to_block, to_doubles

from .making import PNG, RATE, Pipe, chunk, info_list, music, snr, wav

pytestmark = pytest.mark.filterwarnings("error::rssmp_codec.RssmpWarning")

SAMPLES = music(3000)
CLOSE = Options(snr=40)
ID3V1 = b"TAG" + b"Old title".ljust(124, b"\0") + b"\xff"


def read(data, raw=None):
    with sound_source(data, raw and RawFormat.parse(raw)) as source:
        blocks = [np.zeros((0, source.format.channels), np.int16), *source.blocks()]
        return np.concatenate(blocks), source


def saved(container, subtype=None, samples=SAMPLES, **settings):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=container, **settings)
    return file.getvalue()


def id3_tag(title):
    tag, file = id3.ID3(), io.BytesIO()
    tag.add(id3.TIT2(encoding=1, text=[title]))
    tag.save(file)
    return file.getvalue()


def aiff_without_sizes():
    data = bytearray(saved("AIFF"))
    for name in b"FORM", b"SSND":
        struct.pack_into(">I", data, data.index(name) + 4, 0)
    return bytes(data)


@pytest.mark.parametrize(
    "data",
    [
        *(saved(container) for container in ("WAV", "RF64", "W64", "AIFF", "CAF", "AU", "FLAC")),
        *(wav(SAMPLES, size=size) for size in (0, 0xFFFFFFFF, 0x7FFFF000, 0x80000000)),
        saved("WAV", endian="BIG"),
        aiff_without_sizes(),
        wav(SAMPLES, before=chunk(b"odd ", b"123") + chunk(b"JUNK", bytes(40_000))),
        wav(SAMPLES, before=chunk(b"odd ", b"123")[:-1]),
        wav(SAMPLES) + ID3V1,
        wav(SAMPLES) + bytes(500),
        wav(SAMPLES, size=0) + ID3V1,
        id3_tag("x") + wav(SAMPLES),
        id3_tag("x") + wav(SAMPLES, size=0),
        id3_tag("x") + saved("FLAC") + ID3V1,
    ],
    ids=lambda data: f"{data[:3].decode()}{len(data)}",
)
def test_files_are_read_by_content_from_a_path_or_a_pipe(data):
    Path("misnamed.raw").write_bytes(data)
    for source in "misnamed.raw", Pipe(data):
        assert np.array_equal(read(source)[0], SAMPLES)


def test_an_empty_wav_is_told_from_one_without_sizes():
    assert len(read(wav(SAMPLES[:0], after=info_list(INAM=b"title")))[0]) == 0
    assert len(read(wav(SAMPLES[:0]))[0]) == 0
    assert len(read(wav(0 * SAMPLES, size=0))[0]) == len(SAMPLES)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF, 1000])
def test_streamed_and_wrapped_sizes_are_read_past_4_gib(size):
    with open("long.wav", "wb") as file:
        file.write(wav(SAMPLES[:0], size=size))
        file.truncate(44 + 2**32 + 1000)
    with sound_source("long.wav") as source:
        assert source.frames == 2**30 + 250
        if size == 0xFFFFFFFF:
            assert sum(map(len, source.blocks())) == source.frames


@pytest.mark.parametrize("container", ["WAV", "AIFF", "W64", "AU", "NIST", "OGG", "MP3"])
def test_truncation_gets_a_warning(container):
    data = saved(container, samples=music(40_000))
    with pytest.warns(RssmpWarning, match="truncated"):
        assert len(read(data[: len(data) * 3 // 4])[0]) < 40_000


def test_samples_after_a_stale_size_get_a_warning():
    with pytest.warns(RssmpWarning, match="8000 bytes after the end"):
        read(wav(SAMPLES[:1000]) + SAMPLES[1000:].tobytes())
    with pytest.warns(RssmpWarning, match="12044 bytes after the end"):
        read(2 * wav(SAMPLES))


@pytest.mark.parametrize("container", ["FLAC", "OGG", "MP3"])
def test_joined_compressed_files_are_not_cut_to_the_first(container):
    with pytest.raises(FormatError, match="joined"):
        read(2 * saved(container, samples=music(80_000)))


@pytest.mark.parametrize("container", ["W64", "CAF"])
def test_the_repeated_headers_that_sox_pipes_are_not_audio(container):
    header = saved(container, samples=SAMPLES[:0])
    samples = SAMPLES.astype(">i2" if container == "CAF" else "<i2")
    assert np.array_equal(read(2 * header + samples.tobytes() + header)[0], SAMPLES)


def test_an_mp3_that_does_not_state_its_length_is_read_to_the_end():
    samples = music(80_000)
    samples[8000:] = 0
    data = saved("MP3", samples=samples, bitrate_mode="VARIABLE", compression_level=0.1)
    assert len(read(data[data.index(data[:2], 100) :])[0]) >= len(samples)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "--raw"),
        (wav(SAMPLES)[:30], "damaged"),
        (saved("FLAC", samples=music(20_000))[:-500], "truncated"),
        (saved("WAV", "FLOAT", np.array([0, 0, 0, np.nan])), "frame 3 is NaN"),
        (saved("WAV", "FLOAT", np.array([0, -np.inf])), "frame 1 is -inf"),
        (saved("WAV", "DOUBLE", np.array([1e200])), "limit"),
        (saved("WAV", samples=np.zeros((1, 65))), "channels is 65"),
        (rssmp.encode(0 * SAMPLES, RATE), "already"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_by_name_and_leaves_nothing(data, cause):
    Path("bad.wav").write_bytes(data)
    with pytest.raises(FormatError, match=rf"bad\.wav: .*{cause}"):
        rssmp.encode_file("bad.wav", "bad.rss")
    assert list(Path().iterdir()) == [Path("bad.wav")]


@pytest.mark.parametrize(
    ("name", "dtype", "scale"),
    [("s16", "<i2", 1), ("s32be", ">i4", 2**16), ("f32le", "<f4", 2**-15)],
)
def test_raw_input(name, dtype, scale):
    data = (SAMPLES * float(scale)).astype(dtype).tobytes()
    assert np.array_equal(to_doubles(read(data, f"{RATE},2,{name}")[0]), SAMPLES / 32768)
    with pytest.warns(RssmpWarning, match="into a frame"):
        read(data[:-1], f"{RATE},2,{name}")


@pytest.mark.parametrize(
    ("subtype", "expected"),
    [(name, name) for name in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("PCM_U8", "PCM_16"), ("ULAW", "PCM_16")],
)
@pytest.mark.parametrize("output", ["out.wav", "out.aiff"])
def test_the_sample_format_comes_back(subtype, expected, output):
    original = SAMPLES[:2999, :1] / 32768
    rssmp.encode_file(saved("WAV", subtype, original), "a.rss", CLOSE)
    rssmp.decode_file("a.rss", output)
    assert soundfile.info(output).subtype == expected
    assert snr(original, to_doubles(read(output)[0])) > 25


@pytest.mark.parametrize("bits", [16, 24, 32])
def test_samples_are_rounded_and_saturated(bits):
    step = 2.0 ** (1 - bits)
    planes = np.array([[0.6 * step, -0.4 * step, 1, -1, 7, -1e30]], np.float32)
    block, clipped = to_block(planes, f"s{bits}")
    assert list(to_doubles(block)[:, 0]) == [step, 0, 1 - step, -1, 1 - step, -1]
    assert clipped == 2


def test_floats_over_full_scale_are_kept_or_clipped_with_a_warning():
    data = rssmp.encode(SAMPLES / 4096, RATE, CLOSE)
    assert rssmp.decode(data)[0].max() > 2
    with pytest.warns(RssmpWarning, match="--sample-format f32"):
        assert rssmp.decode(data, sample_format="s16")[0].max() == 32767


@pytest.mark.parametrize("output", ["out.wav", "out.flac", "out.aiff"])
@pytest.mark.parametrize(("channels", "mask"), [(6, 0x3F), (6, 0x60F), (4, 0), (2, 0xC), (2, 0)])
@pytest.mark.parametrize("frames", [0, 500])
def test_the_layout_comes_back(output, channels, mask, frames):
    rssmp.encode_file(wav(music(frames, channels), mask=mask), "a.rss", CLOSE)
    rssmp.decode_file("a.rss", output)
    samples, source = read(output)
    assert source.format == AudioFormat(RATE, channels, "s16", mask)
    assert np.array_equal(samples, rssmp.decode("a.rss")[0]) and source.tags == Tags()


def test_vorbis_channels_are_put_in_wav_order():
    left, centre, right = np.sin(np.outer([0.1, 0.2, 0.3], np.arange(4000))) / 2
    samples, source = read(saved("OGG", samples=np.stack([left, centre, right], 1)))
    assert source.format.channel_mask == 7 and snr(np.stack([left, right, centre], 1), samples) > 10


@pytest.mark.parametrize(
    ("samples", "cause"), [(SAMPLES / 32768, "--sample-format s24"), (music(10, 9), r"\.wav")]
)
def test_what_flac_cannot_hold_names_the_remedy(samples, cause):
    with pytest.raises(FormatError, match=rf"out\.flac: .*{cause}"):
        rssmp.decode_file(rssmp.encode(samples, RATE, CLOSE), "out.flac")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("file_type", ["wav", "aiff", "flac"])
@pytest.mark.parametrize("output", [Pipe, io.BytesIO])
@pytest.mark.parametrize("source", [Pipe, bytes])
def test_output_is_valid_between_files_and_pipes(file_type, output, source):
    data = rssmp.encode(SAMPLES[:2999, 0], RATE, CLOSE, sample_format="s24")
    target = output()
    rssmp.decode_file(source(data), target, file_type=file_type)
    written = getattr(target, "data", target).getvalue()
    decoded = soundfile.read(io.BytesIO(written), dtype="int32", always_2d=True)[0]
    assert np.array_equal(decoded, rssmp.decode(data)[0])
    if file_type == "wav" and (output, source) != (Pipe, Pipe):
        assert struct.unpack_from("<I", written, 4) == (len(written) - 8,)


def test_past_4_gib_wav_becomes_rf64_and_aiff_is_refused():
    audio_format, frames = AudioFormat(RATE, 2, "s16"), 2**30 + 5
    header = writers.wav_header(audio_format, Tags(), may_grow=True)
    assert len(header(None)) == len(header(1)) == len(header(frames))
    with open("long.wav", "wb") as file:
        file.truncate(file.write(header(frames)) + 4 * frames)
    assert (soundfile.info("long.wav").format, soundfile.info("long.wav").frames) == (
        "RF64",
        frames,
    )
    with pytest.raises(FormatError, match=r"\.wav"):
        writers.aiff_header(audio_format, Tags())(frames)


RICH = Tags(
    (
        ("TITLE", "Café 絆 🎵"),
        ("ARTIST", "Björk"),
        ("ARTIST", "فيروز"),
        ("COMMENT", "long\n" * 1000),
        ("DATE", "about 1970"),
        ("GENRE", "17"),
        ("TRACKNUMBER", "3/12"),
        ("LYRICS", "la la"),
        ("My Own", "a=b"),
    ),
    (Picture(PNG, "image/png"), Picture(PNG[::-1], "image/jpeg", 4)),
)


@pytest.mark.parametrize("output", ["out.wav", "out.flac", "out.aiff"])
def test_tags_and_pictures_go_out_and_come_back(output):
    rssmp.decode_file(rssmp.encode(SAMPLES, RATE, CLOSE, tags=RICH), output)
    tags = rssmp.encode_file(output, "b.rss", CLOSE).info.tags
    assert tags.as_dict() == RICH.as_dict() and sorted(tags.pictures) == sorted(RICH.pictures)
    assert list(mutagen.File(output)["ARTIST" if "flac" in output else "TPE1"]) == [
        "Björk",
        "فيروز",
    ]
    assert "aiff" in output or soundfile.SoundFile(output).title == "Café 絆 🎵"


@pytest.mark.parametrize("output", ["out.wav", "out.flac", "out.aiff"])
def test_text_that_is_not_utf8_is_carried_unchanged(output):
    rssmp.encode_file(wav(SAMPLES, after=info_list(INAM=b"Caf\xe9")), "a.rss", CLOSE)
    rssmp.decode_file("a.rss", output)
    assert b"Caf\xe9" in Path(output).read_bytes()
    assert read(output)[1].tags.fields == (("TITLE", "Caf\udce9"),)


@pytest.mark.parametrize(
    ("data", "title"),
    [
        (wav(SAMPLES, before=info_list(INAM="絆".encode())), "絆"),
        (wav(SAMPLES, after=chunk(b"id3 ", id3_tag("絆")) + info_list(INAM=b"?")), "絆"),
        (id3_tag("絆") + saved("MP3") + ID3V1, "絆"),
        (wav(SAMPLES) + ID3V1, "Old title"),
    ],
    ids=range(4),
)
def test_tags_are_found_wherever_they_are(data, title):
    assert read(data)[1].tags.as_dict()["TITLE"] == [title]


def test_dropped_chunks_and_damaged_tags_get_warnings():
    extras = b"".join(chunk(name, bytes(700)) for name in (b"bext", b"cue ", b"smpl"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        read(wav(SAMPLES, before=extras, after=chunk(b"id3 ", b"ID3\x09" + bytes(20))))
    words = ("broadcast", "cue", "loop", "tags are damaged")
    assert all(word in str(item.message) for word, item in zip(words, caught, strict=True))
