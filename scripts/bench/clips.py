"""Excerpts of a folder's recordings."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from rssmp_codec.arrays import Floats


def excerpts(folder: Path, rate: int, seconds: float) -> list[Floats]:
    """The start of each sound file as (frames, channels), 2 dB down and rounded to 16 bits."""
    found = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(path) as file:
            samples = file.read(int(seconds * file.samplerate), always_2d=True)[:, :2]
            samples = resample_poly(samples, rate, file.samplerate, window=("kaiser", 10))
            if samples.any():
                found.append(
                    (np.round(samples * 26000).clip(-32768, 32767) / 32768).astype(np.float32)
                )
    if not found:
        raise SystemExit(f"{folder} holds no sound files")
    return found
