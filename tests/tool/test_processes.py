"""What can only be seen from outside: pipes, terminals, signals, workers and start-up."""

import contextlib
import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rssmp_codec
from rssmp_codec import Options, WorkerError
from rssmp_codec.codec import passes
from rssmp_codec.codec.workers import Workers

from .making import COMMAND, HOP, RATE, music, pieces_of, wav

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def run(*arguments, data=b"", **settings):
    return subprocess.run([*COMMAND, *arguments], input=data, capture_output=True, **settings)


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def children_of(process):
    return [
        int(pid)
        for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def coded(short_segments):
    return rssmp_codec.encode(music(6 * HOP), RATE, Options(snr=10))


def doubled(array, fatal=False):
    if fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return 2 * array


def test_workers_keep_order_and_read_little_ahead():
    taken = []

    def tasks():
        for number in range(40):
            taken.append(number)
            yield (np.full(1000 * (40 - number), number),)

    with Workers(3) as workers:
        for number, result in enumerate(workers.map(doubled, tasks())):
            assert np.array_equal(result, np.full(1000 * (40 - number), 2 * number))
            assert len(taken) <= number + 7


def test_a_dead_worker_fails_only_its_own_task():
    with Workers(2) as workers:
        outcomes = list(workers.outcomes(doubled, [(n, n == 2) for n in range(6)], 4))
    assert isinstance(outcomes.pop(2), WorkerError) and outcomes == [0, 2, 6, 8, 10]


def test_workers_do_not_hold_the_callers_pipes_open():
    reading, writing = os.pipe()
    with Workers(2) as workers, open(reading, "rb") as pipe:
        assert list(workers.map(doubled, [(1,), (2,)])) == [2, 4]
        os.close(writing)
        os.set_blocking(reading, False)
        assert pipe.read() == b""


def test_a_batch_outlives_a_dead_worker(rssmp, monkeypatch):
    for frames in 100, 200, 300:
        Path(f"{frames}.wav").write_bytes(wav(music(frames)))
    faded = passes._faded

    def fatal(cut, header):
        doubled(0, fatal=len(cut.block) == 200)
        return faded(cut, header)

    monkeypatch.setattr(passes, "_faded", fatal)
    result = rssmp("encode", ".", "--output-dir", "out", "-j2", status=1)
    assert "200.wav: a worker process died" in result.err
    assert sorted(os.listdir("out")) == ["100.rss", "300.rss"]


def test_a_pipeline_with_json_on_stderr():
    samples = music(RATE)
    encoded = run("encode", "-", "--json", "--snr", "20", data=wav(samples, size=0))
    assert json.loads(encoded.stderr)["bytes"] == len(encoded.stdout)
    decoded = run("decode", "-", "-", "-q", data=encoded.stdout)
    assert (decoded.returncode, decoded.stderr) == (0, b"")
    heard = soundfile.read(io.BytesIO(decoded.stdout), dtype="int16")[0]
    assert np.array_equal(heard, rssmp_codec.decode(encoded.stdout)[0])


def test_decoding_starts_before_the_input_ends_and_a_closed_pipe_is_quiet(coded):
    pieces = pieces_of(coded)
    with subprocess.Popen([*COMMAND, "decode", "-", "-", "--raw", "-j2"], **PIPES) as process:
        process.stdin.write(b"".join(pieces[:5]) + pieces[5][:3])
        process.stdin.flush()
        assert process.stdout.read(8 * HOP) == rssmp_codec.decode(coded)[0][: 2 * HOP].tobytes()
        process.stdout.close()
        process.stdin.write(b"".join(pieces[5:])[3:])
        process.stdin.close()
        assert process.stderr.read() == b"" and process.wait() == -signal.SIGPIPE


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
@pytest.mark.parametrize("blow", ["SIGINT", "SIGTERM", "worker"])
def test_nothing_is_left_or_lost_after_a_signal(coded, blow):
    Path("out.wav").write_bytes(b"old")
    pieces = pieces_of(coded)
    with subprocess.Popen(
        [*COMMAND, "decode", "-", "out.wav", "-f", "-j2"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        process.stdin.write(b"".join(pieces[:5]))
        process.stdin.flush()
        wait_for(process, lambda: sum(p.stat().st_size for p in Path().glob(".*.part")) > 8 * HOP)
        workers = children_of(process)
        if blow == "worker":
            for pid in workers:
                os.kill(pid, signal.SIGKILL)
            errors = process.communicate(b"".join(pieces[5:]))[1]
            assert process.returncode == 1 and b"worker process died" in errors
        else:
            process.send_signal(signal.Signals[blow])
            assert process.wait() == -signal.Signals[blow] and process.stderr.read() == b""
    assert workers and not any(map(is_alive, workers))
    assert os.listdir() == ["out.wav"] and Path("out.wav").read_bytes() == b"old"


@pytest.mark.parametrize("output", ["out.wav", "out.flac"])
def test_a_full_disk_leaves_the_old_file(coded, output):
    Path(output).write_bytes(b"old")
    done = run(
        *("decode", "-", output, "-f", "-j1"),
        data=coded,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert done.returncode == 1 and done.stderr.startswith(f"error: {output}: ".encode())
    assert os.listdir() == [output] and Path(output).read_bytes() == b"old"


def on_terminal(*arguments, until=None):
    """The exit status, and all that a terminal on stdin, stdout and stderr was sent."""
    screen, terminal = pty.openpty()
    shown = b""
    streams = dict.fromkeys(PIPES, terminal)
    with subprocess.Popen([*COMMAND, *arguments], **streams) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
                if until and until.encode() in shown:
                    process.terminate()
    os.close(screen)
    return process.returncode, shown.decode()


def test_a_terminal_gets_progress_and_no_binary_data():
    Path("a.rss").write_bytes(rssmp_codec.encode(np.zeros(2_000_000, np.int16), RATE))
    status, shown = on_terminal("decode", "a.rss")
    assert status == 0 and "decoding [" in shown and "a.rss -> a.wav: 4:10" in shown
    assert on_terminal("decode", "a.rss", "-fq") == (0, "")
    status, shown = on_terminal("decode", "a.rss", "-")
    assert status == 1 and "not sent to a terminal" in shown
    status, shown = on_terminal("encode", "-", "b.rss")
    assert status == 1 and "nothing is piped in" in shown


def test_the_first_run_says_that_it_compiles(song, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert on_terminal("encode", song, until="compiling")[1].count("compiling") == 1


def test_the_light_commands_load_no_heavy_library():
    Path("a.rss").write_bytes(rssmp_codec.encode(music(100), RATE))
    script = """
import sys
from rssmp_codec.cli import run
for line in "--help", "encode --help", "--version", "info a.rss", "tag a.rss --set A=b":
    assert run(line.split()) == 0
sys.exit(any(name in sys.modules for name in ("numpy", "numba", "scipy", "mutagen")))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_shell_completion():
    words = {
        "_RSSMP_COMPLETE": "bash_complete",
        "COMP_WORDS": "rssmp encode --bi",
        "COMP_CWORD": "2",
    }
    assert run(env=os.environ | words).stdout.split() == [b"plain,--bitrate"]


KERNEL = """
import logging, sys
from rssmp_codec.jit import kernel

@kernel
def twice(value):
    return 2 * value

logging.basicConfig(format="%(message)s")
logging.getLogger("rssmp_codec.jit").setLevel("INFO")
print(twice(eval(sys.argv[1])))
"""


def test_compiled_code_is_kept_without_a_home_and_with_first_runs_at_once(tmp_path):
    Path("kernel.py").write_text(KERNEL)
    # Files in the folders' places stop even root from making them.
    Path("__pycache__").touch()
    Path("home").touch()
    places = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home", "TMPDIR": tmp_path}
    env = {key: value for key, value in os.environ.items() if "NUMBA" not in key} | places
    for compiles in True, False:
        runs = [
            subprocess.Popen([sys.executable, "kernel.py", value], env=env, **PIPES)
            for value in ("21", "0.25")
        ]
        outputs, logs = zip(*(process.communicate() for process in runs), strict=True)
        assert outputs == (b"42\n", b"0.5\n")
        assert all((b"compiling" in log) == compiles for log in logs)
