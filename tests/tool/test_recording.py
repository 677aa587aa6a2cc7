"""Encoding from a pipe that stays open."""

import io
import os
import pty
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import rssmp_codec as rssmp
from rssmp_codec import RssmpWarning
from rssmp_codec.audio import piped
from rssmp_codec.container.sealing import seal

from .making import (
    COMMAND,
    HOP,
    ID3V1,
    RATE,
    Pipe,
    chunk,
    info_list,
    music,
    pieces_of,
    read,
    saved,
    snr,
    wav,
)

SOUND = music(piped.OPENING_BYTES // 4 + 3 * HOP + 5)
LIVE = wav(SOUND, size=0xFFFFFFFF)
RAW = "--raw", f"{RATE},2,s16"
SHORT_SEGMENTS = "from rssmp_codec.stream import source; source.SEGMENT_FRAMES = 1 << 15; "


def heed_signals():
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def recorder(*arguments, data=LIVE, prelude="", **streams):
    """An encoder that has taken all of `data` but what the pipe holds, and waits for more."""
    words = [*COMMAND[:2], prelude + SHORT_SEGMENTS + COMMAND[2], "encode", "-", *arguments]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    with subprocess.Popen([*words, "--effort=fast"], preexec_fn=heed_signals, **streams) as process:
        try:
            process.stdin.write(data)
            process.stdin.flush()
            yield process
        finally:
            process.kill()


def wait_for_segments(process, count):
    while not any(part.read_bytes().count(b"RSA") >= count for part in Path().glob(".*.part")):
        assert process.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("name", "options", "data"),
    [
        ("SIGINT", (), LIVE),
        ("SIGTERM", (*RAW, "-j1"), SOUND.tobytes() + b"\1"),
        ("SIGHUP", ("--bitrate", "32", "--verify"), LIVE),
        ("SIGINT", (), saved("FLAC", samples=np.concatenate([SOUND, SOUND[:9000]]))[:-9000]),
    ],
    ids=["wav", "raw", "bitrate", "flac"],
)
def test_a_signal_keeps_all_that_arrived_and_replaces_nothing(name, options, data):
    for old in "a.rss", "a.partial.rss":
        Path(old).write_bytes(b"old")
    with recorder("a.rss", "-fq", *options, data=data) as process:
        process.send_signal(signal.Signals[name])
        assert process.wait() == -signal.Signals[name]
        assert f"ended by {name}; the first".encode() in (said := process.stderr.read())
    kept = rssmp.decode("a.partial-2.rss")[0]
    assert b"a.partial-2.rss" in said and snr(SOUND, kept[: len(SOUND)]) > 10
    assert len(kept) == len(SOUND) or data.startswith(b"fLaC")
    assert sorted(os.listdir()) == ["a.partial-2.rss", "a.partial.rss", "a.rss"]
    assert Path("a.rss").read_bytes() == Path("a.partial.rss").read_bytes() == b"old"


def test_a_slow_start_takes_nothing_from_the_pipe_that_a_signal_would_lose():
    slow = (
        "import time; from rssmp_codec.cli import process as p; divert = p.diverting_signals; "
        "p.diverting_signals = lambda handler: time.sleep(0.5) or divert(handler); "
    )
    with recorder("a.rss", prelude=slow) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert rssmp.verify("a.partial.rss").frames == len(SOUND)


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_output_flows_at_once_and_a_signal_ends_it_properly(jobs):
    with recorder("-", jobs) as process:
        early = b""
        while early.count(b"RSA") < 4:
            early += process.stdout.read1() or pytest.fail("the output ended")
        process.send_signal(signal.SIGINT)
        assert rssmp.verify(early + process.stdout.read()).frames == len(SOUND)
        assert process.wait() == -signal.SIGINT and b"ended by SIGINT" in process.stderr.read()
    assert not os.listdir()


def test_a_terminal_that_closes_costs_nothing():
    screen, terminal = pty.openpty()
    with recorder("a.rss", stderr=terminal) as process:
        wait_for_segments(process, 1)
        os.close(screen)
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == -signal.SIGHUP
    assert rssmp.verify("a.partial.rss").frames == len(SOUND)


def test_a_second_signal_stops_at_once_and_keeps_what_is_coded():
    patient = "from rssmp_codec.api import inflow; inflow._GRACE_SECONDS = 1e6; "
    with recorder("a.rss", prelude=patient) as process:
        wait_for_segments(process, 4)
        while process.poll() is None:
            process.send_signal(signal.SIGTERM)
            time.sleep(0.1)
        assert process.returncode == -signal.SIGTERM and b"a.partial.rss" in process.stderr.read()
    assert os.listdir() == ["a.partial.rss"]
    assert 4 << 15 < rssmp.verify("a.partial.rss").frames < len(SOUND)


def test_the_part_that_a_kill_leaves_can_be_salvaged():
    with recorder("a.rss") as process:
        wait_for_segments(process, 4)
    (part,) = os.listdir()
    assert rssmp.decode_file(part, "a.wav", salvage=True).frames > 3 << 15


def test_a_failure_keeps_what_came_before_it():
    data = np.append(SOUND / 32768, [np.nan, 0]).astype("<f4").tobytes()
    with recorder("a.rss", "--raw", f"{RATE},2,f32", data=data) as process:
        said = process.communicate()[1]
    assert process.returncode == 1 and b"NaN" in said and b"a.partial.rss" in said
    assert os.listdir() == ["a.partial.rss"] and rssmp.verify("a.partial.rss").frames > 4 << 15


def test_an_input_that_ends_by_itself_gives_the_whole_file():
    with recorder("a.rss", "-q") as process:
        assert process.communicate() == (b"", b"")
    assert os.listdir() == ["a.rss"] and rssmp.verify("a.rss").frames == len(SOUND)


@pytest.mark.usefixtures("short_segments")
def test_a_stream_cut_anywhere_is_sealed_after_its_last_whole_segment():
    data = rssmp.encode(music(3 * HOP), RATE, rssmp.Options(snr=5))
    first = sum(map(len, pieces_of(data)[:3]))
    for size in [*range(0, len(data), 23), len(data)]:
        seconds = seal(file := io.BytesIO(data[:size]))
        assert bool(seconds) == (size >= first)
        assert not seconds or rssmp.verify(file.getvalue()).frames == round(seconds * RATE)
    assert file.getvalue() == data


NOTES = info_list(INAM=b"T") + chunk(b"bext", bytes(602))
LONG = np.tile(SOUND, (3, 1))


@pytest.mark.parametrize("size", [None, 0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_piped_wav_is_not_copied_and_gives_what_its_file_gives(monkeypatch, size):
    Path("a.wav").write_bytes(data := wav(LONG, before=NOTES, size=size, mask=0x30))
    monkeypatch.delattr(tempfile, "TemporaryFile")
    samples, source = read(Pipe(data), once=True)
    named = read("a.wav")[1]
    assert np.array_equal(samples, LONG) and (source.format, source.tags) == (
        named.format,
        named.tags,
    )


def test_chunks_after_the_samples_are_waited_for():
    samples, source = read(Pipe(wav(LONG, after=NOTES)), once=True)
    assert np.array_equal(samples, LONG) and source.tags.fields and source.tags.chunks


@pytest.mark.parametrize(
    ("data", "frames", "warning"),
    [
        (LIVE + ID3V1, len(SOUND), "too late"),
        (wav(SOUND) + ID3V1, len(SOUND), "128 bytes after the end"),
        (wav(SOUND)[:-6], len(SOUND) - 2, "6 bytes are missing"),
    ],
    ids=range(3),
)
def test_a_piped_wav_that_ends_oddly_gets_a_warning(data, frames, warning):
    with pytest.warns(RssmpWarning, match=warning):
        assert np.array_equal(read(Pipe(data), once=True)[0], SOUND[:frames])


def test_a_piped_wav_whose_size_wrapped_is_read_to_the_end(monkeypatch):
    monkeypatch.setattr(piped, "WRAP", 4 * len(SOUND))
    data = wav(SOUND) + SOUND.tobytes()
    assert np.array_equal(read(Pipe(data), once=True)[0], np.concatenate([SOUND, SOUND]))
