"""python -m scripts.bench.parts FOLDER: what each part of the codec is worth, in dB of SNR.

A cell has the median, the mean and the largest gain over the clips.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

from rssmp_codec.arrays import Floats
from rssmp_codec.decoder.payloads import decode_payload, records_of
from rssmp_codec.dictionary.seeded import shift
from rssmp_codec.encoder import approximant
from rssmp_codec.encoder import snr as encoder
from rssmp_codec.encoder.goals import ByteBudget, Search
from rssmp_codec.encoder.group import Group
from rssmp_codec.encoder.rounding import round_layer
from rssmp_codec.syntax.place import Place, groups_array
from rssmp_codec.syntax.trace import CONTEXT
from scripts.bench.clips import excerpts
from scripts.bench.scores import RATE, snr

SECONDS = 6
RATES = (8, 32)
"""In kb/s a channel."""
NORMAL = encoder.DILIGENCE["normal"]
UNSHIFTED = next(seed for seed in count() if not shift(seed, 0, 0, 16384))


def _coded(clip: Floats, kbps: int, search: Search, seed: int = 0) -> tuple[bytes, Place]:
    """Within a narrower budget than `--bitrate`'s, since some of the differences are small."""
    size = kbps * 125 * clip.size / RATE
    place = Place(RATE, seed, 0, 0, len(clip), groups_array([range(clip.shape[1])]))
    budget = ByteBudget(int(0.997 * size), int(1.003 * size))
    return encoder.encode(clip.T.copy(), place, search, budget).payload, place


def _snr(clip: Floats, kbps: int, search: Search, seed: int = 0, **changes: object) -> float:
    with mock.patch.dict(encoder.DILIGENCE, normal=NORMAL._replace(**changes)):
        return snr(clip, decode_payload(2, "snr", *_coded(clip, kbps, search, seed)).T)


def _without_periods(*arguments: Any) -> float:
    error = round_layer(*arguments)
    arguments[-2].periods[:] = 0
    return error


def worth(kbps: int, clip: Floats) -> dict[str, float]:
    code = partial(_snr, clip[:, :1], kbps)
    one_scale = max(code(Search("fast", (1 << power,))) for power in range(9, 15))
    fast, normal, best = (code(Search(effort)) for effort in ("fast", "normal", "best"))
    one_layer, bare = code(Search(), layerings=()), code(Search(), layerings=(), lags=0)
    with mock.patch.object(approximant, "round_layer", _without_periods):
        aperiodic = code(Search("fast"))
    gains = {
        "Eight scales in one layer, against the clip's best single scale": bare - one_scale,
        "Borrowing from the past": one_layer - bare,
        "Naming the harmonics' period": fast - aperiodic,
        "A second layer where it pays": normal - one_layer,
        "One layer's seeded shift, against none": one_layer
        - code(Search(), UNSHIFTED, layerings=()),
        "`--effort normal`, against `fast`": normal - fast,
        "`--effort best`, against `normal`": best - normal,
    }
    if clip.shape[1] == 2:
        turned = _snr(clip, kbps, Search("fast"))
        with mock.patch.object(Group, "turn"):
            gains["Turning a pair, against left and right"] = turned - _snr(
                clip, kbps, Search("fast")
            )
    return gains


def trellis_gain() -> float:
    """On white noise at 4 bits a sample, over an ideal scalar quantiser of the same entropy."""
    clip = np.random.default_rng(0).normal(0, 0.1, (SECONDS * RATE, 1)).astype(np.float32)
    coded = _coded(clip, 4 * RATE // 1000, Search("fast"))
    rows = [record.values for record in records_of(2, "snr", *coded, CONTEXT)]
    levels, turns = np.concatenate(rows[::2]), np.concatenate(rows[1::2])
    both, alone = (np.unique(each, return_counts=True)[1] for each in (2 * levels + turns, turns))
    bits = (alone @ np.log2(alone) - both @ np.log2(both)) / len(clip)
    scalar = 10 * np.log10(4**bits * 6 / np.pi / np.e)
    return float(snr(clip, decode_payload(2, "snr", *coded).T) - scalar)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    clips = excerpts(folder, RATE, SECONDS)
    with ProcessPoolExecutor() as pool:
        tables = [list(pool.map(partial(worth, kbps), clips)) for kbps in RATES]
    for name in max(tables[0], key=len):
        columns = ([row[name] for row in table if name in row] for table in tables)
        cells = (
            f"{np.median(each):+.2f}, {np.mean(each):+.2f}, {max(each):+.2f}" for each in columns
        )
        click.echo(f"| {name} | {' | '.join(cells)} |")
    click.echo(f"Trellis-coded quantisation: {trellis_gain():+.2f}")


if __name__ == "__main__":
    main()
