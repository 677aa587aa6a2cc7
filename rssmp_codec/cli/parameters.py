"""Options that several commands have, and the parsing of their values."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import click

from rssmp_codec.cli.batch import Manner
from rssmp_codec.cli.plan import Inputs
from rssmp_codec.cli.quantities import Quantity, bytes_in, kbps_in, seconds_in
from rssmp_codec.container.tags import Tags
from rssmp_codec.workers import MOST_JOBS

PATH = click.Path(readable=False, allow_dash=True)
"""For shell completion only: a missing file is a failure, not wrong usage."""
TIME = Quantity("time", seconds_in, "seconds or a time such as 1:30 or 1:02:03.5")
SIZE = Quantity("bytes", bytes_in, "bytes, or a size such as 700k, 25M or 1.5G")
BITRATE = Quantity("kbps", kbps_in, "kb/s, such as 24 or 24k")

force = click.option("-f", "--force", is_flag=True, help="Replace an output that exists.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show only errors and warnings.")
json = click.option("--json", is_flag=True, help="Print a line of JSON for each file.")
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MOST_JOBS),
    metavar="N",
    help="Threads; by default one for each core.",
)
files_from = click.option(
    "--files-from", type=PATH, metavar="FILE", help="Take the inputs from a list; - is stdin."
)
exclude = click.option(
    "--exclude", multiple=True, metavar="GLOB", help="Leave out files and folders that match."
)


def files_and_folders[F: Callable[..., Any]](command: F) -> F:
    paths = click.argument("paths", nargs=-1, type=PATH, metavar="FILE|FOLDER...")
    return paths(files_from(exclude(command)))


def take_inputs(given: dict[str, Any]) -> Inputs:
    """Removes the options that they are made of from `given`."""
    inputs = Inputs(*map(given.pop, Inputs._fields))
    if not inputs.paths and inputs.files_from is None:
        raise click.UsageError("name an input")
    if inputs.paths and inputs.files_from is not None:
        raise click.UsageError("with --files-from, all inputs are in the list")
    if "" in (*inputs.paths, inputs.files_from):
        raise click.UsageError("a file's name is empty")
    if not all(PurePath(pattern).parts for pattern in inputs.exclude):
        raise click.UsageError("a pattern to --exclude is empty")
    return inputs


def take_manner(given: dict[str, Any]) -> Manner:
    """Removes the options that it is made of from `given`."""
    if given["skip_existing"] and given["force"]:
        raise click.UsageError("give only one of --force and --skip-existing")
    return Manner(**{name: given.pop(name) for name in Manner._fields if name in given})


def parse_tags(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> Tags:
    parts = [text.partition("=") for text in texts]
    for key, equals, _ in parts:
        if not key or not equals:
            raise click.BadParameter("a tag is KEY=VALUE")
    return Tags(tuple((key, value) for key, _, value in parts))


def parse_scales(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(int(size) for size in text.split(","))
    except ValueError:
        raise click.BadParameter("give sizes with commas, such as 128,1024,8192") from None
