"""python -m scripts.bench FOLDER: plots quality against bitrate for the folder's recordings.

Needs opusenc, opusdec, oggenc, lame and ffmpeg.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from rssmp_codec.arrays import Doubles, Floats
from scripts.bench.clips import excerpts
from scripts.bench.codecs import CODECS
from scripts.bench.scores import RATE, SCORES

SECONDS = 8
KINDS = {1: "mono", 2: "stereo"}


def measure(codec: str, kbps: int, scores: list[str], clip: Floats) -> list[float]:
    size, decoded = CODECS[codec][0](clip, kbps * clip.shape[1])
    return [size * 8e-3 * RATE / len(clip), *(SCORES[name](clip, decoded) for name in scores)]


def print_ratios(kind: str, curves: dict[str, Doubles], scores: list[str]) -> None:
    opus = curves["Opus"]
    for kbps, *values in curves["rssmp"]:
        line = f"{kind} {kbps:5.1f} kb/s"
        for column, (name, value) in enumerate(zip(scores, values, strict=True), 1):
            needed = np.interp(value, np.maximum.accumulate(opus[:, column]), np.log(opus[:, 0]))
            line += f"  {name} {value:5.2f}, Opus needs {np.exp(needed) / kbps:.2f}x"
        click.echo(line)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=Path, default="build/quality.png", show_default=True)
@click.option("--visqol", is_flag=True, help="Score by ViSQOL too, which is far slower.")
def main(folder: Path, output: Path, visqol: bool) -> None:
    scores = [name for name in SCORES if visqol or "ViSQOL" not in name]
    clips = excerpts(folder, RATE, SECONDS)
    counts = sorted({clip.shape[1] for clip in clips})
    figure = Figure(figsize=(4.8 * len(scores), 3.4 * len(counts)), layout="constrained")
    rows = figure.subplots(len(counts), len(scores), squeeze=False)
    with ProcessPoolExecutor() as pool:
        for channels, row in zip(counts, rows, strict=True):
            chosen = [clip for clip in clips if clip.shape[1] == channels]
            curves = {
                codec: np.mean(
                    [
                        list(pool.map(partial(measure, codec, kbps, scores), chosen))
                        for kbps in rates
                    ],
                    1,
                )
                for codec, (_, rates) in CODECS.items()
            }
            print_ratios(KINDS[channels], curves, scores)
            for column, (name, axes) in enumerate(zip(scores, row, strict=True), 1):
                for codec, curve in curves.items():
                    axes.semilogx(curve[:, 0], curve[:, column], ".-", label=codec)
                ticks = [channels * 8 << doubling for doubling in range(4)]
                axes.set_xticks(ticks, map(str, ticks))
                axes.minorticks_off()
                axes.set(xlabel="kb/s", ylabel=name, title=f"{len(chosen)} {KINDS[channels]} clips")
                axes.grid(alpha=0.3)
    rows[0, 0].legend(fontsize="small")
    output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(output, dpi=90)
    click.echo(f"wrote {output}")


if __name__ == "__main__":
    main()
