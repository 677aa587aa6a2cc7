"""Kernels' working memory: one block that the caller owns, used as a stack."""

import threading
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rssmp_codec.arrays import Array, Longs
from rssmp_codec.native.kernels import inline, kernel

Shape = int | tuple[int, ...]

Memory = Longs
"""Its first item counts those that are in use. Its second is 0, but in a block from `store_for`."""

_LINE = 8
"""Items in a cache line. Each array starts one."""
_own = threading.local()


def _aligned(size: int) -> Memory:
    block = np.empty(size // 8 + 3 * _LINE, np.int64)
    return block[-block.ctypes.data // 8 % _LINE :]


def scratch(size: int) -> Memory:
    """This thread's block, of at least `size` bytes and with nothing in use.

    It is kept from call to call, since fresh pages cost more than most kernels do.
    """
    if len(getattr(_own, "block", ())) < size // 8 + 2 * _LINE:
        _own.block = None
        _own.block = _aligned(size)
    memory: Memory = _own.block
    memory[:2] = _LINE, 0
    return memory


def store_for(purpose: Hashable, size: int) -> Memory:
    """This thread's block for tables that one kernel makes, which need then be made only once."""
    stores: dict[Hashable, Memory] = _own.__dict__.setdefault("stores", {})
    if purpose not in stores:
        stores[purpose] = _aligned(size)
        stores[purpose][1] = 0
    return stores[purpose]


@inline
def reopen(store: Memory) -> None:
    store[0] = _LINE


@inline
def seal(store: Memory) -> None:
    store[1] = 1


@inline
def is_sealed(memory: Memory) -> bool:
    return bool(memory[1])


def view[T: np.generic](array: Array, shape: Shape, dtype: type[T]) -> NDArray[T]:
    """The array's first bytes, in another shape and type."""
    return array.reshape(-1).view(dtype)[: np.prod(shape)].reshape(shape)


def byte_count(shape: Shape, dtype: type[Any]) -> int:
    return int(np.prod(shape)) * np.dtype(dtype).itemsize


def fill(array: Array, value: Any) -> None:
    array[...] = value


@kernel
def _take(memory: Memory, size: int) -> Memory:
    start = memory[0]
    end = start + (size + 8 * _LINE - 1 >> 6) * _LINE
    if size < 0 or end > len(memory):
        raise MemoryError("a kernel was given too little memory")
    memory[0] = end
    return memory[start:end]


@inline
def empty[T: np.generic](memory: Memory, shape: Shape, dtype: type[T]) -> NDArray[T]:
    return view(_take(memory, byte_count(shape, dtype)), shape, dtype)


@inline
def zeros[T: np.generic](memory: Memory, shape: Shape, dtype: type[T]) -> NDArray[T]:
    block = _take(memory, byte_count(shape, dtype))
    fill(block, 0)
    return view(block, shape, dtype)


@inline
def mark(memory: Memory) -> int:
    return int(memory[0])


@inline
def release(memory: Memory, marked: int) -> None:
    """Give back all that was taken since the mark."""
    memory[0] = marked


@kernel
def copy(source: Array, target: Array) -> None:
    """As many items as the target has."""
    for index in range(len(target)):
        target[index] = source[index]
