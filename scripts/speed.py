"""python -m scripts.speed FOLDER: times whole processes, beside opusenc and opusdec.

The folder's recordings, in a row and repeated, make three minutes of 48 kHz stereo. Run it on an
idle machine. Needs opusenc, opusdec, ffmpeg and GNU time.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile
from scipy.signal import resample_poly

from scripts.bench.clips import excerpts

RATE, SECONDS, SHORT_FILES, CLIPS = 48000, 180, 30, 2000
OPUSENC = "opusenc --bitrate 64"
SONG, SHORT = "rssmp encode -f song.wav", "rssmp encode -f short/0.wav a.rss"
DECODE = "rssmp decode -f song.rss out.wav"
ARRAYS = (
    "import rssmp_codec as r, soundfile as s;"
    "r.decode(r.encode(*s.read('song.wav'), jobs=None), jobs=None)"
)

# Name, seconds of audio, our command, and Opus's for the same work.
CASES = [
    (
        "Encode, 64 kb/s, `--effort fast`",
        SECONDS,
        f"{SONG} --bitrate 64 --effort fast",
        f"{OPUSENC} song.wav song.opus",
    ),
    ("Encode, 64 kb/s", SECONDS, f"{SONG} --bitrate 64", f"{OPUSENC} song.wav song.opus"),
    ("Decode it", SECONDS, DECODE, "opusdec song.opus out.wav"),
    ("Decode 5 s from its middle", 5, f"{DECODE} --start 90 --duration 5", ""),
    ("Encode one 5 s file, 64 kb/s", 5, f"{SHORT} --bitrate 64", f"{OPUSENC} short/0.wav a.opus"),
    (
        "Encode 30 such files",
        5 * SHORT_FILES,
        "rssmp encode -f short --output-dir out --bitrate 64",
        f"for f in short/*; do {OPUSENC} $f a.opus; done",
    ),
    ("Encode, default quality", SECONDS, SONG, ""),
    (
        "Encode and decode through pipes",
        SECONDS,
        "cat song.wav | rssmp encode - - | rssmp decode - - | cat",
        "",
    ),
    ("Encode and decode arrays in Python", SECONDS, f'python -c "{ARRAYS}"', ""),
    ("Encode, 8 kb/s", SECONDS, f"{SONG} --bitrate 8", ""),
    ("Encode, 256 kb/s", SECONDS, f"{SONG} --bitrate 256", ""),
    ("Decode it", SECONDS, DECODE, ""),
    ("Encode, `--effort best`", SECONDS, f"{SONG} --effort best", ""),
    ("Encode, `--snr 20`", SECONDS, f"{SONG} --snr 20", ""),
    ("Encode 5 s, `--profile paper --snr 10`", 5, f"{SHORT} --profile paper --snr 10", ""),
    ("Encode white noise", SECONDS, "rssmp encode -f noise.wav", ""),
    ("Encode silence", SECONDS, "rssmp encode -f silence.wav", ""),
    ("Encode 8 kHz mono", SECONDS, "rssmp encode -f phone.wav", ""),
    ("Encode MP3", SECONDS, "rssmp encode -f song.mp3", ""),
    ("Encode M4A", SECONDS, "rssmp encode -f song.m4a", ""),
    ("Encode 2000 mono clips of 0.5 s", CLIPS // 2, "rssmp encode -f clips --output-dir out", ""),
    ("Encode 30 minutes, 64 kb/s", 10 * SECONDS, "rssmp encode -f long.wav --bitrate 64", ""),
    ("Decode it", 10 * SECONDS, "rssmp decode long.rss - | wc -c", ""),
    ("Encode 5 hours, 64 kb/s", 100 * SECONDS, "rssmp encode -f hours.wav --bitrate 64", ""),
    ("Decode it", 100 * SECONDS, "rssmp decode hours.rss - | wc -c", ""),
    ("Encode 1 minute of 96 kHz 5.1", SECONDS // 3, "rssmp encode -f surround.wav", ""),
    ("`rssmp info`", 0, "rssmp info song.rss", ""),
    ("`rssmp --help`", 0, "rssmp --help", ""),
]


def write_inputs(folder: Path) -> None:
    song = np.resize(
        np.vstack([clip[:, [0, -1]] for clip in excerpts(folder, RATE, 60)]), (SECONDS * RATE, 2)
    )
    soundfile.write("song.wav", song, RATE)
    soundfile.write("noise.wav", np.random.default_rng(0).normal(0, 0.1, song.shape), RATE)
    soundfile.write("silence.wav", 0 * song, RATE)
    soundfile.write("phone.wav", resample_poly(song[:, 0], 1, 6), RATE // 6)
    for options in (
        "-i song.wav song.mp3",
        "-i song.wav song.m4a",
        "-stream_loop 9 -i song.wav long.wav",
        "-stream_loop 99 -i song.wav hours.wav",
    ):
        subprocess.run(["ffmpeg", "-v", "error", *options.split()], check=True)
    os.mkdir("clips")
    for index in range(CLIPS):
        soundfile.write(f"clips/{index}.wav", song[4096 * index :, 0][: RATE // 2], RATE)
    soundfile.write("surround.wav", resample_poly(np.hstack(np.split(song, 3)), 2, 1), 2 * RATE)
    os.mkdir("short")
    for index in range(SHORT_FILES):
        soundfile.write(f"short/{index}.wav", song[5 * RATE * index :][: 5 * RATE], RATE)


def measure(command: str, runs: int) -> tuple[float, float, float]:
    """The medians of the wall seconds, the CPU seconds and the peak in MiB.

    GNU time starts it, since a child of this process would inherit this one's peak.
    """
    rows = []
    for _ in range(runs):
        timed = ["time", "--format", "%e %U %S %M", "--output", "time.txt", "sh", "-c", command]
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        rows.append(np.loadtxt("time.txt"))
    wall, user, system, peak = np.median(rows, 0)
    return wall, user + system, peak / 1024


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--runs", default=3, show_default=True, help="The median of this many is shown.")
def main(folder: Path, runs: int) -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs(folder)
        for name, length, command, opus in CASES:
            wall, cpu, peak = measure(command, runs)
            real_time, theirs = f"{length / wall:.0f}" if length else "", ""
            if opus:
                opus_wall = measure(opus, runs)[0]
                theirs = f"{opus_wall:.2f}: {opus_wall / wall:.2f}"
            click.echo(f"| {name} | {wall:.2f} | {cpu:.2f} | {real_time} | {peak:.0f} | {theirs} |")


if __name__ == "__main__":
    main()
