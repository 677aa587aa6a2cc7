"""python -m scripts.training: trains a model from nothing, and writes it to a file of its own."""

from pathlib import Path
from unittest import mock

import click
import numpy as np
import torch

from rssmp_codec.bitstream import model
from scripts.training import audio, coding, entropy, restorer, tuner


@click.command(help=__doc__)
@click.option("--folder", type=Path, default="build/training", help="For the audio and the model.")
@click.option("--clips", default=400, show_default=True, help="Excerpts of 5 s to train on.")
@click.option("--steps", default=30000, show_default=True, help="Of each network's training.")
@click.option("--trials", default=0, help="Also retune the encoder, rewriting tuning.json.")
def main(folder: Path, clips: int, steps: int, trials: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    excerpts = audio.clips(folder, clips)
    path = folder / f"{coding.MODEL}.npz"
    arrays = entropy.untrained() | restorer.untrained()

    def save() -> None:
        np.savez_compressed(path, **arrays)
        model.load_model.cache_clear()

    def train(chosen: list[audio.Floats], count: int) -> None:
        listened = coding.examples(chosen, "listen", 1)
        arrays.update(entropy.train(listened + coding.examples(chosen, "snr", 2), count))
        arrays.update(restorer.train(listened, count // 2, arrays))
        save()

    # A released model never changes, so the package's own file is left alone.
    with mock.patch.object(model, "FOLDER", folder):
        save()
        # A rough model first, so that the real one learns from files of realistic sizes.
        train(excerpts[: clips // 4], steps // 8)
        if trials:
            tuner.tune(excerpts, trials)
        train(excerpts, steps)
    click.echo(f"wrote {path}")


main()
