"""The one place where Python's values are checked and handed to compiled code.

An entry takes a pointer to 64-bit slots. A number fills one, an array one for its address and one
for each dimension, and a named tuple those of its fields. The result comes back in the first slots.
"""

import ctypes
import struct
from collections.abc import Callable, Mapping
from functools import cache
from operator import index
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from rssmp_codec.native.library import library

NUMBER_CODES = {int: "q", bool: "q", float: "d"}
RESULT_SLOTS = 8


class ArrayKind(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: tuple[str, ...]
    """Their names; one that is only `_` is empty, and may have any size."""


@cache
def array_kind(hint: Any) -> ArrayKind | None:
    names = [""]
    if get_origin(hint) is Annotated:
        hint, text = get_args(hint)
        names = [name.strip("_") for name in text.split()]
    if get_origin(hint) is not NDArray:
        return None
    return ArrayKind(np.dtype(*get_args(hint)), tuple(names))


@cache
def hints_of(owner: Any) -> Mapping[str, Any]:
    return get_type_hints(owner, include_extras=True)


def symbol_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__.rpartition('.')[2]}_{function.__name__}"


def part_of(function: Callable[..., Any]) -> str:
    """Each subpackage's entries make a library of their own."""
    return function.__module__.split(".")[1]


Packer = Callable[[Any, list[Any], dict[str, int]], None]
"""Checks a value, given the sizes of the dimensions met so far, and adds its slots."""


def _array_packer(name: str, kind: ArrayKind) -> Packer:
    named = [(axis, dimension) for axis, dimension in enumerate(kind.dimensions) if dimension]

    def pack(value: Any, slots: list[Any], sizes: dict[str, int]) -> None:
        if not isinstance(value, np.ndarray) or value.dtype != kind.dtype:
            raise TypeError(f"{name} must be an array of {kind.dtype}")
        if len(shape := value.shape) != len(kind.dimensions):
            raise TypeError(f"{name} must have {len(kind.dimensions)} dimensions")
        if not ((flags := value.flags).c_contiguous and flags.aligned):
            raise TypeError(f"{name} must be contiguous and aligned")
        for axis, dimension in named:
            if (size := sizes.setdefault(dimension, shape[axis])) != shape[axis]:
                raise TypeError(f"{name} must have {size} {dimension}, not {shape[axis]}")
        slots += value.ctypes.data, *shape

    return pack


def _packer(name: str, hint: Any) -> tuple[Packer, str]:
    """With the codes of its slots, for `struct`."""
    if hint in NUMBER_CODES:
        if hint is float:
            return lambda value, slots, _: slots.append(float(value)), "d"
        # A kernel sees an unsigned number of 64 bits, such as a seed, as a signed one.
        return lambda value, slots, _: slots.append(index(value) & (1 << 64) - 1), "Q"
    if kind := array_kind(hint):
        return _array_packer(name, kind), "Q" + "q" * len(kind.dimensions)
    return _fields_packer(name, hints_of(hint))


def _fields_packer(name: str, hints: Mapping[str, Any]) -> tuple[Packer, str]:
    fields = [_packer(f"{name}.{field}", hint) for field, hint in hints.items()]

    def pack(values: Any, slots: list[Any], sizes: dict[str, int]) -> None:
        if not isinstance(values, tuple) or len(values) != len(fields):
            raise TypeError(f"{name} takes {', '.join(hints)}")
        for value, (pack_field, _) in zip(values, fields, strict=True):
            pack_field(value, slots, sizes)

    return pack, "".join(codes for _, codes in fields)


class _Raised(ctypes.Structure):
    """How numba stores an exception whose arguments are constants."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


def _exception_at(address: int) -> Exception:
    import pickle

    raised = _Raised.from_address(address)
    kind, arguments, _ = pickle.loads(ctypes.string_at(raised.pickled, raised.size))
    error: Exception = kind(*arguments)
    return error


def bind(function: Callable[..., Any]) -> Callable[..., Any]:
    """The compiled function. It runs without the GIL, if it has arrays to work on."""
    hints = dict(hints_of(function))
    result = hints.pop("return")
    pack, codes = _fields_packer(function.__name__, hints)
    given = struct.Struct(codes)
    kinds = [kind for kind in get_args(result) or [result] if kind in NUMBER_CODES]
    taken = struct.Struct("".join(NUMBER_CODES[kind] for kind in kinds))
    # To get the GIL back from another thread takes far longer than to work out a number.
    is_brief = all(hint in NUMBER_CODES for hint in hints.values())
    prototype = ctypes.PYFUNCTYPE if is_brief else ctypes.CFUNCTYPE
    place = symbol_of(function), library(part_of(function))
    compiled = prototype(ctypes.c_uint64, ctypes.c_void_p)(place)
    block = ctypes.c_int64 * max(len(codes), RESULT_SLOTS)

    def call(*arguments: Any) -> Any:
        slots: list[Any] = []
        pack(arguments, slots, {})
        given.pack_into(memory := block(), 0, *slots)
        if failure := compiled(memory):
            raise _exception_at(failure)
        values = taken.unpack_from(memory)
        return values if len(values) > 1 else kinds[0](values[0]) if values else None

    return call
