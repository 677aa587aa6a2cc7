"""The training audio: excerpts from Debian packages, resampled to hide their own codecs' frames."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from rssmp_codec.arrays import Floats

RATE = 48000
SECONDS = 5
PACKAGES = {
    "wesnoth-1.16-music": 22,
    "hyperrogue-music": 12,
    "drascula-music": 14,
    "singularity-music": 8,
    "colobot-common-sounds": 10,
    "fretsonfire-songs-sectoid": 4,
    "fretsonfire-songs-muldjord": 4,
    "festvox-ru": 7,
    "asterisk-core-sounds-en-g722": 4,
    "fillets-ng-data-cs": 15,
}
"""Each package's share of the excerpts, in percent."""


def _files(folder: Path, package: str) -> list[Path]:
    if not (folder / package).exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        archive = next(folder.glob(f"{package}_*.deb"))
        subprocess.run(["dpkg-deb", "-x", archive, folder / package], check=True)
    paths = sorted((folder / package).rglob("*"))
    return [p for p in paths if p.suffix in {".ogg", ".wav", ".g722"} and not p.is_symlink()]


def _excerpt(path: Path, rng: np.random.Generator) -> Floats:
    if path.suffix == ".g722":
        command = ["ffmpeg", "-v", "error", "-i", str(path), "-f", "f32le", "-"]
        samples, rate = np.frombuffer(subprocess.check_output(command), "<f4")[:, None], 16000
    else:
        info = soundfile.info(path)
        rate, length = info.samplerate, 2 * SECONDS * info.samplerate
        start = rng.integers(max(info.frames - length, 1))
        samples = soundfile.read(path, length, start, dtype="float32", always_2d=True)[0]
    # Mostly upwards, which also refills the top that lossy coding emptied.
    played_at = round(rate * rng.uniform(0.95, 1.3) / 300)
    return np.asarray(signal.resample_poly(samples[:, [0, -1]], RATE // 300, played_at).T)


def _make(folder: Path, count: int) -> Iterator[Floats]:
    rng = np.random.default_rng(0)
    files = [_files(folder, package) for package in PACKAGES]
    for _ in range(count):
        paths = files[rng.choice(len(files), p=np.array(list(PACKAGES.values())) / 100)]
        clip = np.zeros((2, 0), np.float32)
        while clip.shape[1] < SECONDS * RATE:
            clip = np.hstack([clip, _excerpt(paths[rng.integers(len(paths))], rng)])
        clip = clip[:, : SECONDS * RATE]
        if np.array_equal(*clip) or rng.random() < 0.4:
            clip = clip[:1]
        clip *= 2 ** rng.uniform(-2, -0.3) / np.abs(clip).max()
        # Real recordings have a noise floor.
        yield (
            np.round(clip * 32768 + rng.normal(0, rng.uniform(0.4, 2), clip.shape)).astype(
                np.float32
            )
            / 32768
        )


def clips(folder: Path, count: int = 400) -> list[Floats]:
    """Mono and stereo excerpts, made once and kept in the folder."""
    kept = folder / f"clips-{count}.npz"
    if not kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(kept, *_make(folder, count))
    with np.load(kept) as arrays:
        return [np.ascontiguousarray(clip) for clip in arrays.values()]
