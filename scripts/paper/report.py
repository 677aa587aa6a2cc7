"""What the experiments share: their form, their labels and their tables."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from rssmp_codec.arrays import Doubles

Clips = dict[str, Doubles]

LABELS = {
    "coarse": "Coarse",
    "lomp": "LoMP",
    "rss": "RSS",
    "step": "Step",
    "jump": "Jump",
    "full": "Full",
}
COLOURS = {"coarse": "C0", "lomp": "C3", "rss": "k", "step": "C2", "jump": "C1", "full": "C3"}


class Report(NamedTuple):
    title: str
    table: str
    figure: Figure | None


class Experiment(NamedTuple):
    runs: int
    """Unless the command line says otherwise."""
    trial: Callable[[Clips, int], Any]
    """One run, given its number, which seeds it. Returns numbers of the same shape every time."""
    report: Callable[[list[str], Doubles], Report]
    """From the clips' names and the trials, stacked on a first axis."""


def panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure((width, height), dpi=90, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def literal(name: str) -> str:
    """A clip's name, safe from being read as mathematics in a plot."""
    return name.replace("$", r"\$")


def markdown(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
