"""Excerpts of a folder's recordings."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from rssmp_codec.arrays import Floats


def each_excerpt(folder: Path, rate: int, seconds: float) -> Iterator[tuple[Path, Floats]]:
    """The start of each sound file as (frames, channels), 2 dB down and rounded to 16 bits."""
    found = False
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        try:
            with path.open("rb") as file, soundfile.SoundFile(file) as sound:
                own_rate = sound.samplerate
                samples = sound.read(int(seconds * own_rate), always_2d=True)[:, :2]
        except OSError, TypeError, soundfile.SoundFileError:  # TypeError: it has no header.
            continue
        if np.isfinite(samples).all():
            samples = resample_poly(samples, rate, own_rate, window=("kaiser", 10))
            levels = np.round(samples * 26000).clip(-32768, 32767)
            if levels.any():
                found = True
                yield path, (levels / 32768).astype(np.float32)
                continue
        print(f"warning: {path.name!r} is silent or not finite; left out", file=sys.stderr)
    if not found:
        raise SystemExit(f"{folder} holds no sound files")


def excerpts(folder: Path, rate: int, seconds: float) -> list[Floats]:
    return [samples for _, samples in each_excerpt(folder, rate, seconds)]
