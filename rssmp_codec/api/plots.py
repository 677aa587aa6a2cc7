"""Pictures of a file's atoms, and of how two files differ. matplotlib is an extra."""

import io
from typing import TYPE_CHECKING

import numpy as np

from rssmp_codec.api import files
from rssmp_codec.api.files import Input, Output
from rssmp_codec.arguments import check_jobs
from rssmp_codec.arrays import Array, Doubles
from rssmp_codec.audio.kinds import suffix_of
from rssmp_codec.container.stream_reader import Found, StreamReader
from rssmp_codec.errors import OptionError, RssmpError
from rssmp_codec.stream.decoder import atoms_of
from rssmp_codec.stream.info import read_info
from rssmp_codec.stream.samples import to_doubles
from rssmp_codec.workers import ONE_THREAD, Jobs, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS, _ROWS = 900, 160
_OCTAVES = 10
_WINDOW = 1024
_DEPTH_DB = 80
_COLOURS = "magma_r"


def check_plot(target: Output, force: bool, sources: list[Input]) -> None:
    """Refuse before any work what would fail after it."""
    with files.naming(target):
        if suffix_of(files.path_of(target) or "") not in ("", ".png"):
            raise OptionError("a plot's name ends in .png")
    files.check_target(target, force, sources)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise RssmpError("plots need matplotlib: pip install matplotlib") from None


def _panels(powers: dict[str, Doubles], seconds: float, top: float, unit: str) -> Figure:
    """Grids of (frequency, time) above one another, in dB under the strongest cell of all."""
    from matplotlib.figure import Figure

    height = 1 + max(1.3 * len(powers), 2.4 * min(len(powers), 3))
    figure = Figure((11, height), layout="constrained")
    axes = figure.subplots(len(powers), sharex=True, sharey=True, squeeze=False)[:, 0]
    strongest = max(float(power.max()) for power in powers.values()) or 1.0
    for axis, (label, power) in zip(axes, powers.items(), strict=True):
        image = axis.imshow(
            np.ma.log10(power / strongest) * 10,
            _COLOURS,
            aspect="auto",
            interpolation="nearest",
            origin="lower",
            extent=(0, seconds or 1, 0, top),
            vmin=-_DEPTH_DB,
            vmax=0,
        )
        axis.set_title(label, loc="left", fontsize="medium", pad=3)
    axes[-1].set_xlabel("time (s)")
    figure.supylabel(f"frequency ({unit})", fontsize="medium")
    figure.colorbar(image, ax=axes, label="level (dB)", aspect=40, pad=0.01)
    return figure


def _save(figure: Figure, title: str, target: Output, force: bool) -> None:
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    with files.writing(target, force) as file:
        file.write(picture.getvalue())


def _row(frequency: Array) -> Array:
    """Rows are even in octaves, up to half the sample rate."""
    octaves = np.log2(np.maximum(2 * frequency, 1e-9)) + _OCTAVES
    return np.asarray(np.clip(octaves * _ROWS / _OCTAVES, 0, _ROWS - 1), np.int64)


def _drawn(found: Found, frames: int) -> dict[int, tuple[int, Doubles]]:
    """For each scale, its number of atoms and the strongest one's power in each cell."""
    atoms = atoms_of(found)
    drawn = {}
    for scale in np.unique(atoms.scale):
        own = atoms.scale == scale
        centre, frequency = atoms.centre[own], atoms.frequency[own]
        power = np.square(atoms.weight[own], dtype=np.float64)
        # An atom's tile is half its window long, and one bin high.
        first, last = (
            np.clip((centre + side * scale // 4) * _COLUMNS // frames, 0, _COLUMNS - 1)
            for side in (-1, 1)
        )
        low, high = (_row(frequency + side / (2 * scale)) for side in (-1, 1))
        grid = np.zeros((_ROWS, _COLUMNS))
        for up in range(int((high - low).max()) + 1):
            tall = np.flatnonzero(low + up <= high)
            for along in range(int((last - first).max()) + 1):
                cells = low[tall] + up, np.minimum(first[tall] + along, last[tall])
                np.maximum.at(grid, cells, power[tall])
        drawn[int(scale)] = len(power), grid
    return drawn


def plot(source: Input, target: Output, *, force: bool = False, jobs: Jobs = 1) -> int:
    """Draw an .rss file's atoms as a PNG, a panel for each scale. Returns their number."""
    check_jobs(jobs)
    check_plot(target, force, [source])
    counts: dict[int, int] = {}
    grids: dict[int, Doubles] = {}
    with files.reading_regular(source) as file, Workers(jobs) as workers:
        info = read_info(StreamReader(file))
        file.seek(0)
        segments = StreamReader(file).sound_segments()
        tasks = ((found, info.frames) for found in segments if found.segment.payload)
        for drawn in (workers if info.segments > 1 else ONE_THREAD).map(_drawn, tasks):
            for scale, (count, grid) in drawn.items():
                counts[scale] = counts.get(scale, 0) + count
                grids[scale] = np.maximum(grids.get(scale, 0), grid)
    rate, total = info.format.sample_rate, sum(counts.values())
    panels = {
        f"scale {scale} ({1000 * scale / rate:.1f} ms): {counts[scale]} atoms": grids[scale]
        for scale in sorted(grids)
    }
    figure = _panels(panels or {"silence": np.zeros((1, 1))}, info.seconds, _OCTAVES, "Hz")
    ticks = [hertz for hertz in (10, 100, 1000, 10_000, 100_000) if 2 <= rate / hertz <= 2048]
    figure.axes[0].set_yticks(np.log2(2 * np.array(ticks) / rate) + _OCTAVES, map(str, ticks))
    _save(figure, f"{total} atoms, profile {info.profile}, {info.kbps:.1f} kb/s", target, force)
    return total


class Panels:
    """Of an original, another file and their difference. Columns merge as the files go on."""

    def __init__(self) -> None:
        self._sums = np.zeros((3, 2 * _COLUMNS, _WINDOW // 2 + 1))
        self._windows = 0
        self._windows_a_column = 1
        self._held: Doubles | None = None

    def add(self, original: Array, other: Array) -> None:
        first, second = to_doubles(original), to_doubles(other)
        signals = np.stack([first, second, second - first])
        before = np.zeros((3, _WINDOW // 2, first.shape[1])) if self._held is None else self._held
        signals = np.concatenate([before, signals], 1)
        starts = range(0, signals.shape[1] - _WINDOW + 1, _WINDOW // 4)
        taper = np.hanning(_WINDOW)[:, None]
        for start in starts:
            if self._windows == 2 * _COLUMNS * self._windows_a_column:
                merged = self._sums[:, ::2] + self._sums[:, 1::2]
                self._sums = np.concatenate([merged, np.zeros_like(merged)], 1)
                self._windows_a_column *= 2
            spectra = np.fft.rfft(signals[:, start : start + _WINDOW] * taper, axis=1)
            self._sums[:, self._windows // self._windows_a_column] += (abs(spectra) ** 2).sum(2)
            self._windows += 1
        self._held = signals[:, len(starts) * starts.step :]

    def save(self, target: Output, force: bool, rate: int, seconds: float, title: str) -> None:
        used = self._sums[:, : max(self._windows // self._windows_a_column, 1)]
        panels = dict(zip(("original", "other", "difference"), used.swapaxes(1, 2), strict=True))
        _save(_panels(panels, seconds, rate / 2000, "kHz"), title, target, force)
