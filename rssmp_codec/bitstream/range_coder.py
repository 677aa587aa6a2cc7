"""constriction's range coder, behind one interface for both directions.

A piece of syntax is one function that takes a `Coder` and the values to write, and returns the
values. A `Reader` ignores what it is given, but for its length, and returns what it reads.
"""

from abc import ABC, abstractmethod
from typing import Any

import constriction
import numpy as np

from rssmp_codec.arrays import Array, Doubles, Ints
from rssmp_codec.errors import DamagedError

PRECISION = 24
"""Counts sum to 2 ** PRECISION."""

LARGEST_UNIFORM = 1 << 16
"""Larger uniform alphabets would waste bits on rounding."""

_ROWS = constriction.stream.model.Categorical(perfect=False)
_UNIFORM = constriction.stream.model.Uniform()
_FLAG = constriction.stream.model.Uniform(2)


def as_rows(counts: Array) -> Doubles:
    """The form in which constriction takes positive integer counts exactly as they are."""
    return np.ascontiguousarray(counts, np.float64) - 1


def table(counts: Array) -> Any:
    """A model for `Coder.symbol`, from counts."""
    return constriction.stream.model.Categorical(as_rows(counts), perfect=False)


class Coder(ABC):
    reading: bool

    @abstractmethod
    def _code(self, values: Any, *model: Any) -> Any: ...

    @abstractmethod
    def _code_many(self, values: Ints, model: Any) -> Ints: ...

    def symbol(self, value: int, model: Any) -> int:
        """One symbol under a `table`."""
        return int(self._code(value, model))

    def symbols(self, values: Ints, rows: Doubles) -> Ints:
        """Symbols that each have their own row, made by `as_rows`."""
        return self._code(values, _ROWS, rows) if len(values) else values

    def uniforms(self, values: Array, sizes: Array) -> Ints:
        """Each value uniform below its size, which is 1 to `LARGEST_UNIFORM`."""
        coded = sizes > 1
        result = np.zeros(len(sizes), np.int32)
        if coded.any():
            alphabets = sizes[coded].astype(np.int32)
            result[coded] = self._code(values[coded].astype(np.int32), _UNIFORM, alphabets)
        return result

    def flags(self, values: Array) -> Ints:
        """As `uniforms` of size 2, but quicker."""
        return self._code_many(values.astype(np.int32), _FLAG)

    def uniform(self, value: int, size: int) -> int:
        return int(self.uniforms(np.array([value]), np.array([size]))[0])

    def flag(self, value: bool) -> bool:
        return bool(self.uniform(value, 2))


class Writer(Coder):
    reading = False

    def __init__(self) -> None:
        self._encoder = constriction.stream.queue.RangeEncoder()

    def _code(self, values: Any, *model: Any) -> Any:
        self._encoder.encode(values, *model)
        return values

    def _code_many(self, values: Ints, model: Any) -> Ints:
        self._encoder.encode(values, model)
        return values

    def copy(self) -> "Writer":
        twin = Writer()
        twin._encoder = self._encoder.clone()
        return twin

    def finish(self) -> bytes:
        """Big-endian words, less the zero bytes at the end, which a reader supplies."""
        return bytes(self._encoder.get_compressed().astype(">u4").tobytes().rstrip(b"\0"))


class Reader(Coder):
    reading = True

    def __init__(self, payload: bytes) -> None:
        words = np.frombuffer(payload + bytes(-len(payload) % 4), ">u4").astype(np.uint32)
        self._decoder = constriction.stream.queue.RangeDecoder(words)

    def _code(self, values: Any, *model: Any) -> Any:
        try:
            return self._decoder.decode(*model)
        except AssertionError as error:
            raise DamagedError("the range coder's data is not valid") from error

    def _code_many(self, values: Ints, model: Any) -> Ints:
        read: Ints = self._code(values, model, len(values))
        return read
