"""A trained model: the data file that a stream's header names."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rssmp_codec.arrays import Array, Doubles, Floats
from rssmp_codec.bitstream import range_coder
from rssmp_codec.bitstream.network import WEIGHT_ONE

FOLDER = Path(__file__).parent.parent / "models"


class Network(NamedTuple):
    """Each layer's last row is its bias. `output` is transposed: a row for each of two outputs."""

    hidden: Floats
    output: Floats


class Model:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self._rows: dict[int, Doubles] = {}
        self._tables: dict[tuple[str, int, int], Any] = {}

    def network(self, name: str) -> Network:
        parts = (self.arrays[f"{name}_{part}"] for part in Network._fields)
        return Network(*((part / WEIGHT_ONE).astype(np.float32) for part in parts))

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
