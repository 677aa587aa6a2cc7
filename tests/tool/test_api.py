import io
import pickle
import tracemalloc

import numpy as np
import pytest

import rssmp_codec as rssmp
from rssmp_codec.stream import encoder
from rssmp_codec.stream.progress import no_progress
from rssmp_codec.stream.source import Source
from rssmp_codec.workers import ONE_THREAD

from .making import HOP, RATE, music, snr, wav

CLOSE = rssmp.Options(snr=30)


def test_every_public_name_loads():
    assert all(getattr(rssmp, name).__name__ == name for name in rssmp.__all__)
    assert not hasattr(rssmp, "missing")


@pytest.mark.parametrize(
    ("dtype", "scale"), [("i2", 1), (">i2", 1), ("i4", 2**16), ("f4", 2**-15), ("f8", 2**-15)]
)
def test_arrays_come_back_in_their_type_and_are_left_alone(dtype, scale):
    samples = np.asfortranarray((music(2000) * float(scale)).astype(dtype))
    samples.flags.writeable = False
    decoded = rssmp.decode(rssmp.encode(samples, RATE, CLOSE))[0]
    assert decoded.dtype.name == samples.dtype.name and snr(samples, decoded) >= 30


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        (np.zeros((2, 1000)), RATE),
        (np.zeros((2, 2, 2)), RATE),
        (np.zeros(10, np.int64), RATE),
        (np.full(10, np.nan), RATE),
        (np.zeros(10), 999),
        (np.zeros(10), 44100.5),
    ],
)
def test_unusable_arrays_are_refused(samples, rate):
    with pytest.raises(rssmp.FormatError):
        rssmp.encode(samples, rate)


@pytest.mark.usefixtures("short_segments")
def test_reading_block_by_block():
    data = rssmp.encode(music(3 * HOP), RATE, CLOSE)
    with rssmp.Reader(data, jobs=2) as reader:
        assert reader.frames == 3 * HOP and reader.format.channels == 2
        blocks = [reader.read(1), reader.read(0), reader.read(5000), *reader, reader.read(9)]
    assert [len(block) for block in blocks[:3]] == [1, 0, 5000]
    assert np.array_equal(np.concatenate(blocks), rssmp.decode(data)[0])


def test_file_objects_are_used_from_where_they_stand_and_left_open():
    source, coded = io.BytesIO(b"before" + wav(music(2000))), io.BytesIO()
    source.seek(6)
    coded.write(b"before")
    assert rssmp.encode_file(source, coded, CLOSE, verify=True).snr >= 30
    coded.seek(6)
    assert len(rssmp.decode(coded)[0]) == 2000 and not (source.closed or coded.closed)


def test_system_errors_join_the_family_and_name_their_file(song):
    with pytest.raises(rssmp.FileError, match=r"^missing\.rss: No such file"):
        rssmp.decode("missing.rss")
    with pytest.raises(rssmp.FileError, match=r"^nowhere/a\.rss: No such file") as caught:
        rssmp.encode_file(song, "nowhere/a.rss")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.usefixtures("short_segments")
def test_a_source_that_changes_between_passes_is_refused():
    lengths = iter([3 * HOP, 3 * HOP + 1])
    source = Source(rssmp.AudioFormat(RATE, 2, "s16"), lambda: [music(next(lengths))], None)
    with pytest.raises(rssmp.FileError, match="changed"):
        encoder.write_stream(source, io.BytesIO(), CLOSE, ONE_THREAD, no_progress, False)


def test_memory_does_not_grow_with_length():
    def peak(segments):
        silence = np.broadcast_to(np.int16(0), (segments << 19, 2))
        tracemalloc.start()
        rssmp.verify(rssmp.encode(silence, 48000, rssmp.Options(bitrate=64)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(40) < 1.2 * peak(4)
