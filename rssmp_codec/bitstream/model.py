"""A trained model: the data file that a stream's header names."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles, Ints, Shorts
from rssmp_codec.bitstream import range_coder
from rssmp_codec.bitstream.network import UNITS

FOLDER = Path(__file__).parent.parent / "models"


class Network(NamedTuple):
    """A network's weights, laid out for `network.predict`."""

    hidden: Shorts
    """By pair of features, unit, and feature within the pair."""
    vectors: Ints
    """Rows: the units' biases, their weights in each of two outputs, and the outputs' biases."""


class Model:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self._rows: dict[int, Doubles] = {}
        self._tables: dict[tuple[str, int, int], Any] = {}

    def network(self, name: str) -> Network:
        hidden, output = self.arrays[f"{name}_hidden"], self.arrays[f"{name}_output"]
        weights = np.zeros((len(hidden) // 2 * 2, UNITS), np.int16)
        weights[: len(hidden) - 1] = hidden[:-1]
        vectors = np.array([hidden[-1], *output[:, :-1], np.resize(output[:, -1], UNITS)], np.int32)
        return Network(weights.reshape(-1, 2, UNITS).transpose(0, 2, 1).copy(), vectors)

    def rows(self, classes: int) -> Doubles:
        """The distributions over the first `classes`; the last one takes the counts beyond it."""
        if classes not in self._rows:
            counts = np.add.reduceat(self.arrays["classes"], np.arange(classes), axis=1)
            self._rows[classes] = range_coder.as_rows(counts)
        return self._rows[classes]

    def table(self, name: str, row: int, column: int) -> Any:
        """The distribution of a piece of side information in one of its contexts."""
        key = name, row, column
        if key not in self._tables:
            self._tables[key] = range_coder.table(self.arrays[name][row, column])
        return self._tables[key]


@cache
def load_model(number: int) -> Model:
    with np.load(FOLDER / f"{number}.npz") as arrays:
        return Model(dict(arrays))
