"""Vectors of 16 numbers, which the build maps to each processor's registers.

Each function here defines, in numpy's terms, an operation that the compiler emits directly.
Operators work lane by lane, and a plain number beside a vector takes the vector's type. The
conversions, `where`, `least` and `greatest` also take plain numbers.
"""

from typing import Any

import numpy as np

from rssmp_codec.arrays import Array, Floats, Shorts

LANES = 16

Lanes = Any


def has_few_registers() -> bool:
    """Whether each vector takes four of only sixteen. The build makes it a constant."""
    return False


def load(array: Array, start: int) -> Lanes:
    return array[start : start + LANES].copy()


def store(array: Array, start: int, values: Lanes) -> None:
    array[start : start + LANES] = values


def splat(value: Any) -> Lanes:
    """Of float32 or of int32."""
    return np.full(LANES, value, np.int32 if isinstance(value, int | np.integer) else np.float32)


def ramp() -> Lanes:
    return np.arange(LANES, dtype=np.int32)


def gather(array: Array, indices: Lanes) -> Lanes:
    return array[indices]


def to_floats(values: Lanes) -> Lanes:
    return np.asarray(values).astype(np.float32)


def to_ints(values: Lanes) -> Lanes:
    """Floats are rounded towards zero, and must fit."""
    return np.asarray(values).astype(np.int32)


def float_bits(values: Lanes) -> Lanes:
    return np.asarray(values, np.float32).view(np.int32)


def from_bits(values: Lanes) -> Lanes:
    return np.asarray(values, np.int32).view(np.float32)


def root(values: Lanes) -> Lanes:
    return np.sqrt(values)


def where(condition: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return np.where(condition, yes, no)


def least(first: Lanes, second: Lanes) -> Lanes:
    """The second where the first is NaN."""
    return np.where(first < second, first, second)


def greatest(first: Lanes, second: Lanes) -> Lanes:
    """The second where the first is NaN."""
    return np.where(first > second, first, second)


def total(values: Lanes) -> Any:
    return values.sum(dtype=values.dtype)


def mask_of(conditions: Lanes) -> int:
    """A bit for each lane, from the lowest."""
    return int(conditions @ (1 << np.arange(LANES)))


def count_ones(value: int) -> int:
    return value.bit_count()


def bit_length(value: int) -> int:
    return value.bit_length()


def reverse(values: Lanes) -> Lanes:
    return values[::-1]


def lowest(values: Lanes) -> Any:
    """Of floats, none of which is NaN."""
    return values.min()


def interleave(even: Lanes, odd: Lanes) -> tuple[Lanes, Lanes]:
    both = np.column_stack([even, odd]).ravel()
    return both[:LANES], both[LANES:]


def deinterleave(low: Lanes, high: Lanes) -> tuple[Lanes, Lanes]:
    both = np.concatenate([low, high])
    return both[::2], both[1::2]


def transpose(source: Floats, source_stride: int, target: Floats, target_stride: int) -> None:
    """A square of 16 vectors, each a stride after the last. The two squares may be one."""
    places = ramp()[:, None] * np.array([source_stride, target_stride])[:, None, None] + ramp()
    target[places[1]] = source[places[0]].T


def least_halves(first: Lanes, second: Lanes) -> Lanes:
    """This and the next three take each vector as 32 signed numbers of 16 bits."""
    return np.minimum(first.view(np.int16), second.view(np.int16)).view(np.int32)


def halves_below(first: Lanes, second: Lanes) -> int:
    """A bit for each half, from the lowest."""
    return int((first.view(np.int16) < second.view(np.int16)) @ (1 << np.arange(2 * LANES)))


def permute_halves(values: Lanes, places: Lanes) -> Lanes:
    """Quick where the places are constants."""
    return values.view(np.int16)[places.view(np.int16)].view(np.int32)


def deinterleave_halves(low: Lanes, high: Lanes) -> tuple[Lanes, Lanes]:
    both = np.concatenate([low, high]).view(np.int16)
    return both[::2].copy().view(np.int32), both[1::2].copy().view(np.int32)


def pair_at(values: Shorts, start: int) -> Lanes:
    """Two neighbouring 16-bit numbers as one of 32 bits, in every lane."""
    return splat(values[start : start + 2].view(np.int32)[0])


def dot_pairs(pairs: Lanes, weights: Shorts, start: int) -> Lanes:
    """In each lane, its two 16-bit halves times two weights, summed."""
    products = pairs.view(np.int16).astype(np.int32) * weights[start : start + 2 * LANES]
    return products[::2] + products[1::2]
