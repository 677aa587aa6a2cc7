"""python -m scripts.bench FOLDER: quality against bitrate for the folder's recordings.

It prints the ratios against Opus and what each --quality gives, and draws the curves. Needs opusenc
and opusdec, and for --others oggenc, lame and ffmpeg.
"""

from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rssmp_codec.arrays import Doubles, Floats
from scripts.bench.clips import excerpts
from scripts.bench.codecs import CODECS, ours
from scripts.bench.scores import KBPS, RATE, TWO_F, TWO_F_CEILING, Trip, measure

SECONDS = 8
KINDS = {1: "Mono", 2: "Stereo"}
QUALITIES = (0, 2, 4, 5, 6, 8, 10)

Table = dict[str, Doubles]
"""The bitrate and each score, by setting and clip."""


def table_of(pool: Executor, trips: list[Trip], clips: list[Floats], with_visqol: bool) -> Table:
    rows = [list(pool.map(partial(measure, trip, with_visqol), clips)) for trip in trips]
    return {name: np.array([[cell[name] for cell in row] for row in rows]) for name in rows[0][0]}


def print_ratios(kind: str, own: Table, opus: Table) -> None:
    """A cell has the mean score, and the bits that Opus needs for it over ours."""
    names, opus_logs = list(own)[1:], np.log(opus[KBPS].mean(1))
    click.echo(f"| Clips | {KBPS} | {' | '.join(names)} |")
    for row, kbps in enumerate(own[KBPS].mean(1)):
        cells = []
        for name in names:
            score, curve = own[name][row].mean(), np.maximum.accumulate(opus[name].mean(1))
            ratio = np.exp(np.interp(score, curve, opus_logs)) / kbps
            known = score <= curve[-1] and not (name == TWO_F and score > TWO_F_CEILING)
            cells.append(f"{score:.2f}: {ratio:.2f}" if known else f"{score:.2f}")
        click.echo(f"| {kind} | {kbps:.1f} | {' | '.join(cells)} |")


def print_qualities(kind: str, table: Table) -> None:
    click.echo(f"| --quality | {kind} {KBPS} | Mean {TWO_F} | Lowest |")
    for quality, kbps, scores in zip(QUALITIES, table[KBPS], table[TWO_F], strict=True):
        click.echo(f"| {quality} | {kbps.mean():.0f} | {scores.mean():.0f} | {scores.min():.0f} |")


def draw(axes: Axes, name: str, tables: dict[str, Table], channels: int) -> None:
    for codec, table in tables.items():
        axes.semilogx(table[KBPS].mean(1), table[name].mean(1), ".-", label=codec)
    ticks = [channels * 8 << doubling for doubling in range(5)]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel=KBPS, ylabel=name, title=f"{KINDS[channels]}, {table[KBPS].shape[1]} clips")
    axes.grid(alpha=0.3)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=Path, default="build/quality.png", show_default=True)
@click.option("--visqol", is_flag=True, help="Score by ViSQOL too, which is far slower.")
@click.option("--others", is_flag=True, help="Draw Vorbis, MP3 and the other profiles too.")
def main(folder: Path, output: Path, visqol: bool, others: bool) -> None:
    clips, figure = excerpts(folder, RATE, SECONDS), Figure((15, 7), layout="constrained")
    counts = sorted({clip.shape[1] for clip in clips})
    rows = figure.subplots(len(counts), 4 + visqol, squeeze=False)
    with ProcessPoolExecutor() as pool:
        for channels, row in zip(counts, rows, strict=True):
            chosen = [clip for clip in clips if clip.shape[1] == channels]
            tables = {
                codec: table_of(
                    pool, [partial(trip, kbps=k * channels) for k in rates], chosen, visqol
                )
                for codec, (trip, rates) in CODECS.items()
                if others or codec in ("rssmp", "Opus")
            }
            print_ratios(KINDS[channels], tables["rssmp"], tables["Opus"])
            trips: list[Trip] = [partial(ours, kbps=None, quality=each) for each in QUALITIES]
            print_qualities(KINDS[channels], table_of(pool, trips, chosen, False))
            for name, axes in zip(list(tables["Opus"])[1:], row, strict=True):
                draw(axes, name, tables, channels)
    rows[0, 0].legend(fontsize="small")
    output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(output, dpi=80)
    click.echo(f"wrote {output}")


if __name__ == "__main__":
    main()
