"""The training audio: excerpts from Debian packages, resampled to hide their own codecs' frames."""

import subprocess
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, signal

from rssmp_codec.arrays import Doubles, Floats
from scripts.training import synthesis
from scripts.training.synthesis import RATE

SECONDS = 8
FONT, DRUMS = "musescore-general-soundfont-lossless", "hydrogen-drumkits"
SOURCES = {
    ("0ad-data", "music"): 13,
    ("0ad-data", "ambient"): 5,
    ("wesnoth-1.16-music", ""): 10,
    ("ufoai-music", ""): 5,
    ("nexuiz-music", ""): 3,
    ("hyperrogue-music", "music"): 4,
    ("drascula-music", ""): 5,
    ("singularity-music", ""): 2,
    ("fretsonfire-songs-sectoid", ""): 3,
    ("fretsonfire-songs-muldjord", ""): 3,
    ("festvox-ru", ""): 4,
    ("asterisk-core-sounds-en-g722", ""): 2,
    ("fillets-ng-data-cs", ""): 5,
    ("ktuberling-data", ""): 9,
    (FONT, ""): 21,
    (DRUMS, ""): 6,
}
"""A package, a word in its files' paths, and their share of the excerpts in percent."""
_SUFFIXES = {".ogg", ".wav", ".flac", ".g722", ".sf2"}


@cache
def _files(folder: Path, package: str, word: str) -> list[Path]:
    home = folder / package
    if not home.exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(folder.glob(f"{package}_*.deb")), home], check=True)
    for path in [*home.rglob("*.pk3"), *home.rglob("public.zip")]:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(home, [name for name in archive.namelist() if name.endswith(".ogg")])
        path.unlink()
    paths = sorted(path for path in home.rglob("*") if word in str(path.relative_to(home)))
    return [path for path in paths if path.suffix in _SUFFIXES and not path.is_symlink()]


def _excerpt(path: Path, rng: np.random.Generator) -> Doubles:
    if path.suffix == ".g722":
        command = ["ffmpeg", "-v", "error", "-i", str(path), "-f", "f32le", "-"]
        samples, rate = np.frombuffer(subprocess.check_output(command), "<f4")[:, None], 16000
    else:
        info = soundfile.info(path)
        rate, length = info.samplerate, 2 * SECONDS * info.samplerate
        start = rng.integers(max(info.frames - length, 1))
        samples = soundfile.read(path, length, start, always_2d=True)[0]
    # Mostly upwards, which also refills the top that lossy coding emptied.
    played_at = round(rate * rng.uniform(0.97, 1.25) / 300)
    both = samples[:, [0, -1]].T
    return signal.resample_poly(both, RATE // 300, played_at, axis=1, window=("kaiser", 10))


def _sound(folder: Path, package: str, word: str, rng: np.random.Generator) -> Doubles:
    paths = _files(folder, package, word)
    if package == FONT:
        return synthesis.in_a_room(synthesis.solo(paths[0], SECONDS, rng), rng)
    # Neighbouring files tend to have the same voice, or be of the same kit.
    first = rng.integers(len(paths))
    parts = (_excerpt(paths[(first + 3 * n) % len(paths)], rng) for n in range(1000))
    if package == DRUMS:
        return synthesis.in_a_room(
            synthesis.drums([next(parts) for _ in range(5)], SECONDS, rng), rng
        )
    sound = next(parts)
    while sound.shape[1] < SECONDS * RATE:
        sound = np.hstack([sound, next(parts)])
    return sound[:, : SECONDS * RATE]


def _finished(sound: Doubles, rng: np.random.Generator) -> Doubles:
    """Real recordings have a noise floor, which leans to low frequencies."""
    if np.array_equal(*sound) or rng.random() < 0.35:
        sound = sound[:1]
    hiss = rng.standard_normal(sound.shape)
    floor = (hiss + signal.lfilter([0.3], [1, -0.97], hiss)) * 2 ** rng.uniform(-1, 2) / 32768
    return sound * 2 ** rng.uniform(-2.5, -0.4) / np.abs(sound).max() + floor


def as_noise(clip: Floats, rng: np.random.Generator) -> Floats:
    """Steady noise with the clip's smoothed spectrum, made brighter, such as rain or wind has."""
    powers = signal.welch(clip, nperseg=1 << rng.integers(5, 10))[1] ** rng.uniform(0.3, 1)
    spectra = np.fft.rfft(rng.standard_normal(clip.shape))
    noise = np.fft.irfft(
        spectra * ndimage.zoom(powers**0.5, (1, spectra.shape[1] / powers.shape[1]), order=1)
    )
    return (noise * 0.3 / np.abs(noise).max()).astype(np.float32)


def make_clips(folder: Path, name: str, count: int) -> list[Path]:
    """Mono and stereo FLAC files, made once. Sets of other names have other excerpts."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    bounds, paths = np.cumsum(list(SOURCES.values())) / sum(SOURCES.values()), []
    for number in range(count):
        package, word = list(SOURCES)[np.searchsorted(bounds, (number * 0.618034 + 0.01) % 1)]
        paths.append(path := folder / name / f"{number:03}-{package.split('-')[0]}{word}.flac")
        if not path.exists():
            rng = np.random.default_rng([number, *name.encode()])
            soundfile.write(path, _finished(_sound(folder, package, word, rng), rng).T, RATE)
    return paths


def as_close_pair(clip: Floats, rng: np.random.Generator) -> Floats:
    """As two microphones side by side would hear it. Produced music is seldom so narrow."""
    spectra, late = np.fft.rfft(clip), rng.normal(0, 0.3)
    turns = np.exp(-1j * late * np.linspace(0, np.pi, spectra.shape[1]))
    mid, side = spectra.mean(0), (spectra[0] - spectra[-1]) * rng.uniform(0, 0.15)
    pair = mid + side, (mid - side) * turns * rng.uniform(0.7, 1)
    return np.fft.irfft(np.array(pair), clip.shape[1]).astype(np.float32)
