"""python -m scripts.training [STAGE...]: trains a model, and writes it to a folder of its own.

The stages are `appraiser`, `entropy`, `restorer` and `tuning`, and go on from what the folder has.
Without any, a model is trained from nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import torch

from rssmp_codec.arrays import Array
from rssmp_codec.encoder import tuning
from rssmp_codec.syntax import trace
from scripts.training import appraiser, audio, entropy, restorer, tuner
from scripts.training.coding import Codec, Example, read_clip

STAGES = ("appraiser", "entropy", "restorer", "tuning")
FROM_NOTHING = ("entropy", "appraiser") * 3 + ("entropy", "restorer", "tuning")
FROM_NOTHING += ("appraiser", "entropy", "restorer")
KBPS = {"listen": (5, 90), "snr": (4, 160)}
"""For a channel."""


def examples(paths: list[Path], profile: str, codec: Codec, layered: bool) -> Iterator[Example]:
    """Each clip at a rate of its own, one in ten as noise, and one as a narrow pair."""
    rng, efforts = np.random.default_rng(len(profile)), ("fast", "normal", "best")
    for seed, path in enumerate(paths):
        kbps = np.exp(rng.uniform(*np.log(KBPS[profile])))
        effort = efforts[(profile == "listen") + (layered and seed % 8 == 0)]
        change, clip = {2: audio.as_close_pair, 5: audio.as_noise}.get(seed % 10), read_clip(path)
        clip = change(clip, rng) if change else clip
        yield codec.code(clip, profile, kbps, seed, effort, slack=0.2)


def appraisals(paths: list[Path], profile: str, codec: Codec) -> dict[str, Array]:
    """By appraiser, samples of what it was asked and of what was then chosen."""
    names = [profile] + ["envelope"] * (profile == "listen")
    traces = {name: trace.new_trace(1 << 27, trace.APPRAISING, trace.ROUNDED) for name in names}
    for name in names:
        codec.appraisers[name] = codec.appraisers[name]._replace(trace=traces[name])
    rng, samples = np.random.default_rng(0), defaultdict(list)
    for _ in examples(paths, profile, codec, layered=False):
        for name, own in traces.items():
            samples[name].append(appraiser.samples_in(trace.records_in(own), rng))
            own[0] = 2
    return {name: np.vstack(parts) for name, parts in samples.items()}


@click.command(help=__doc__)
@click.argument("stages", nargs=-1, type=click.Choice(STAGES))
@click.option("--folder", type=Path, default="build/training", help="For the audio and results.")
@click.option("--profile", "profiles", type=click.Choice(KBPS), multiple=True, default=[*KBPS])
@click.option("--clips", default=600, show_default=True, help="Excerpts of 8 s to train on.")
@click.option("--steps", default=4000, show_default=True, help="Of each stage.")
def main(stages: list[str], folder: Path, profiles: list[str], clips: int, steps: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    paths = audio.make_clips(folder, "training", clips)
    # A released model never changes, so the package's own files are left alone.
    tuning_path, lines = folder / "tuning.json", tuning.stored_lines()
    arrays = entropy.untrained() | restorer.untrained() | appraiser.untrained()
    for path in folder.glob("*.npz") if stages else ():
        arrays |= np.load(path)
    if stages and tuning_path.exists():
        lines = tuning.lines_in(tuning_path)
    for stage in stages or FROM_NOTHING:
        if stage == "tuning":
            lines = tuner.tune(paths, steps, arrays, lines)
            tuning_path.write_text(tuner.as_text(lines))
        for profile in profiles:
            codec = Codec(arrays, lines)
            coded = examples(paths, profile, codec, layered=stage == "entropy")
            if stage == "entropy":
                arrays |= entropy.train(coded, 5 * steps)
            elif stage == "restorer":
                arrays |= restorer.train([*coded], steps, arrays)
            elif stage == "appraiser":
                for name, samples in appraisals(paths[::2], profile, codec).items():
                    arrays |= appraiser.train(name, samples, steps, arrays)
        for file, of_encoder in ("model.npz", False), ("appraisers.npz", True):
            own = {name: arrays[name] for name in arrays if ("appraiser" in name) == of_encoder}
            np.savez_compressed(folder / file, **own)
        click.echo(f"{stage}: done, in {folder}")


main()
