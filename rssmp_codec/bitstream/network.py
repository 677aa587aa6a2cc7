"""The small integer network that picks each level's distribution.

Its numbers are held as float32, for speed, but each is a multiple of 1/256 below 2 ** 16. No
operation rounds, so the result is the same in any order and on any machine.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from rssmp_codec.arrays import Floats

UNITS = 32
BATCH = 4
WEIGHT_ONE = 256
LARGEST_ACTIVATION = 1023


def dense(inputs: Floats, first: int, weights: Floats, outputs: Floats) -> None:
    """One hidden layer for the BATCH rows from `first`. The last row of weights is the bias."""
    rows = slice(first, first + BATCH)
    sums = inputs[rows] @ weights[:-1] + weights[-1]
    outputs[rows] = np.floor(np.clip(sums, 0, LARGEST_ACTIVATION))


def _emit_dense(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """`dense` on whole rows of units, which stay in registers. Plain loops take far longer."""
    inputs, weights, outputs = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3)
    )
    vector = ir.VectorType(ir.FloatType(), UNITS)
    width = builder.extract_value(inputs.shape, 1)
    rows = [builder.add(arguments[1], width.type(row)) for row in range(BATCH)]

    def row_of(array: Any, row: Any) -> Any:
        return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

    def call(name: str, *operands: Any) -> Any:
        kind = ir.FunctionType(vector, [vector] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{UNITS}f32")
        return builder.call(function, operands)

    bias = builder.load(row_of(weights, width), align=4)
    sums = [cgutils.alloca_once_value(builder, bias) for _ in rows]
    everywhere = ir.VectorType(ir.IntType(32), UNITS)(None)
    with cgutils.for_range(builder, width) as loop:
        weight = builder.load(row_of(weights, loop.index), align=4)
        for row, total in zip(rows, sums, strict=True):
            at = builder.add(builder.mul(row, width), loop.index)
            value = builder.load(builder.gep(inputs.data, [at]))
            value = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            value = builder.shuffle_vector(value, value, everywhere)
            builder.store(call("fmuladd", value, weight, builder.load(total)), total)
    for row, total in zip(rows, sums, strict=True):
        value = builder.load(total)
        for comparison, limit in ((">", 0.0), ("<", float(LARGEST_ACTIVATION))):
            bound = vector([limit] * UNITS)
            value = builder.select(builder.fcmp_ordered(comparison, value, bound), value, bound)
        builder.store(call("floor", value), row_of(outputs, row), align=4)


def _type_dense(_: Any, inputs: Any, first: Any, weights: Any, outputs: Any) -> Any:
    return types.void(inputs, types.intp, weights, outputs), _emit_dense


_vector_dense = intrinsic(_type_dense)


def _compiled_dense(inputs, first, weights, outputs):  # type: ignore[no-untyped-def]
    return lambda inputs, first, weights, outputs: _vector_dense(inputs, first, weights, outputs)


overload(dense)(_compiled_dense)
