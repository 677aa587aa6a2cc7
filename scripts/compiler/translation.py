"""From marked Python functions to one unoptimised LLVM module, by way of numba."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import overload, register_jitable

from rssmp_codec.native import calls, processor
from rssmp_codec.native.kernels import MARKED
from scripts.compiler import vectors
from scripts.compiler.spans import WORD, Emitter, Span, operation

OPTIONS = {
    "error_model": "numpy",
    # Everything that lets loops vectorise, but nothing that assumes away NaN or infinity.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_NUMBERS = {int: types.int64, bool: types.boolean, float: types.float64}


def _tuple_type(kinds: list[Any], named: Any) -> Any:
    return types.BaseTuple.from_types(kinds, named)


def _hinted_type(hint: Any) -> Any:
    if kind := calls.array_kind(hint):
        return Span(numba.from_dtype(kind.dtype), len(kind.dimensions))
    return _NUMBERS.get(hint) or _tuple_type(
        [*map(_hinted_type, calls.hints_of(hint).values())], hint
    )


def _value_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return Span(numba.from_dtype(value.dtype), value.ndim)
    return _NUMBERS.get(type(value)) or _tuple_type([*map(_value_type, value)], type(value))


def _constant(call: Emitter, value: Any, name: str) -> Any:
    kind, builder = _value_type(value), call.builder
    if isinstance(kind, Span):
        data = builder.module.globals.get(name)
        if data is None:
            content = cgutils.make_bytearray(value.tobytes())
            data = cgutils.global_constant(builder, name, content, "linkonce_odr")
            data.align = 64
        return call.span(kind, data, [*map(WORD, value.shape)])
    if isinstance(value, tuple):
        fields = [_constant(call, field, f"{name}.{n}") for n, field in enumerate(value)]
        return call.context.make_tuple(builder, kind, fields)
    return call.context.get_constant(kind, value)


def _register(function: Any, mark: str) -> None:
    if mark == "table":
        name = f"{function.__module__}.{function.__name__}"
        operation(function, lambda: _value_type(function()))(
            lambda call: _constant(call, function(), name)
        )
    elif mark == "entry":
        overload(function, OPTIONS, strict=False)(lambda *_: function.__wrapped__)
    else:
        register_jitable(**OPTIONS, forceinline=mark == "inline")(function)


@operation(processor.cpuid, lambda leaf: types.UniTuple(types.int64, 4))
def _cpuid(call: Emitter) -> Any:
    kind = ir.LiteralStructType([vectors.INT] * 4)
    answer = vectors.ask_target(call, "rssmp.cpuid", kind, call.argument(0, types.int32))
    words = [call.builder.zext(call.builder.extract_value(answer, n), WORD) for n in range(4)]
    return call.context.make_tuple(call.builder, call.result, words)


@operation(processor.saved_states, lambda: types.int64)
def _saved_states(call: Emitter) -> Any:
    return call.builder.zext(vectors.ask_target(call, "rssmp.saved_states", vectors.INT), WORD)


def _unpacked(call: Emitter, kind: Any, words: Iterator[Any]) -> Any:
    builder = call.builder
    if isinstance(kind, Span):
        data = builder.inttoptr(next(words), cgutils.voidptr_t)
        return call.span(kind, data, [next(words) for _ in range(kind.ndim)])
    if isinstance(kind, types.BaseTuple):
        return call.context.make_tuple(builder, kind, [_unpacked(call, k, words) for k in kind])
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    return call.context.cast(builder, next(words), types.int64, kind)


def _exported(function: Callable[..., Any]) -> binding.ModuleRef:
    """With the convention of `calls`. It returns 0, or the address of what was raised."""
    hints = dict(calls.hints_of(function))
    result = hints.pop("return")
    results = [_NUMBERS[k] for k in getattr(result, "__args__", [result]) if k in _NUMBERS]
    kinds = tuple(map(_hinted_type, hints.values()))
    compiled = numba.njit(kinds, no_cpython_wrapper=True, **OPTIONS)(function).overloads[kinds]

    def through_slots(slots: Any) -> int:
        raise TypeError("only for compiled code")

    @operation(through_slots, lambda slots: types.int64)
    def emit(call: Emitter) -> Any:
        builder, context, (slots,) = call.builder, call.context, call.values
        words = (builder.load(builder.gep(slots, [WORD(n)])) for n in count())
        values = [_unpacked(call, kind, words) for kind in kinds]
        context.add_linking_libs([compiled.library])
        status, value = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        returned = Emitter(context, builder, types.none(compiled.signature.return_type), [value])
        for n, (wanted, (kind, item)) in enumerate(zip(results, returned.items(0), strict=False)):
            stored = types.int64 if wanted == types.boolean else wanted
            item = builder.bitcast(context.cast(builder, item, kind, stored), WORD)
            builder.store(item, builder.gep(slots, [WORD(n)]))
        return builder.select(status.is_error, builder.ptrtoint(status.excinfoptr, WORD), WORD(0))

    wrapper = numba.cfunc(types.int64(types.CPointer(types.int64)))(lambda at: through_slots(at))
    module = binding.parse_assembly(wrapper.inspect_llvm())
    module.get_function(wrapper.native_name).name = calls.symbol_of(function)
    return module


def translate(entries: list[Any]) -> str:
    """The entries, and all that they call."""
    for function, mark in MARKED.items():
        _register(function, mark)
    whole, *rest = (_exported(entry.__wrapped__) for entry in entries)
    for module in rest:
        for function in module.functions:
            if not function.is_declaration and function.name.startswith("_Z"):
                function.linkage = "linkonce_odr"
        whole.link_in(module)
    return str(whole)
