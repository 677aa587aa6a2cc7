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

from rssmp_codec.arrays import Doubles, Floats
from rssmp_codec.jit import kernel

UNITS = 32
BATCH = 8
WEIGHT_ONE = 256
LARGEST_ACTIVATION = 1023

# A network picks one of SPREADS x SHAPES distributions over the classes of a level's magnitude.
SPREADS, SHAPES = 144, 8


def evaluate(features: Floats, first: int, hidden: Floats, output: Floats, sums: Floats) -> None:
    """Both outputs, less their bias, for the BATCH rows from `first`."""
    rows = slice(first, first + BATCH)
    units = np.floor(np.clip(features[rows] @ hidden[:-1] + hidden[-1], 0, LARGEST_ACTIVATION))
    sums[rows] = units @ output[:, :-1].T


def _emit_evaluate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """`evaluate` on whole rows of units, which stay in registers. Plain loops are far slower."""
    features, hidden, output, sums = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3, 4)
    )
    scalar, vector = ir.FloatType(), ir.VectorType(ir.FloatType(), UNITS)
    width = builder.extract_value(features.shape, 1)
    number = width.type
    rows = [builder.add(arguments[1], number(row)) for row in range(BATCH)]

    def place(array: Any, row: Any, row_length: Any, column: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(row, row_length), column)])

    def load_row(array: Any, row: Any, row_length: int) -> Any:
        start = place(array, row, number(row_length), number(0))
        return builder.load(builder.bitcast(start, vector.as_pointer()), align=4)

    def call(name: str, result: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{UNITS}f32")
        return builder.call(function, operands, fastmath=("fast",))

    totals = [cgutils.alloca_once_value(builder, load_row(hidden, width, UNITS)) for _ in rows]
    with cgutils.for_range(builder, width) as loop:
        weights = load_row(hidden, loop.index, UNITS)
        for row, total in zip(rows, totals, strict=True):
            value = builder.load(place(features, row, width, loop.index))
            value = builder.insert_element(vector(None), value, number(0))
            value = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), UNITS)(None))
            builder.store(call("fmuladd", vector, value, weights, builder.load(total)), total)
    for row, total in zip(rows, totals, strict=True):
        units = call("maxnum", vector, builder.load(total), vector([0.0] * UNITS))
        units = call("minnum", vector, units, vector([float(LARGEST_ACTIVATION)] * UNITS))
        units = call("floor", vector, units)
        for which in map(number, range(2)):
            products = builder.fmul(units, load_row(output, which, UNITS + 1))
            result = call("vector.reduce.fadd", scalar, scalar(0), products)
            builder.store(result, place(sums, row, number(2), which))


def _type_evaluate(_: Any, features: Any, first: Any, hidden: Any, output: Any, sums: Any) -> Any:
    return types.void(features, types.intp, hidden, output, sums), _emit_evaluate


_vector_evaluate = intrinsic(_type_evaluate)
overload(evaluate, strict=False)(lambda *_: lambda *given: _vector_evaluate(*given))


@kernel
def predict(
    features: Floats, hidden: Floats, output: Floats, distributions: Doubles, rows: Doubles
) -> None:
    """Run the network, and copy the distribution that it picks for each of `rows`."""
    sums = np.empty((len(rows) + BATCH, 2), np.float32)
    for row in range(0, len(rows), BATCH):
        evaluate(features, row, hidden, output, sums)
    for row in range(len(rows)):
        spread = min(max(int(sums[row, 0] + output[0, UNITS]) >> 3, 0), SPREADS - 1)
        shape = min(max(int(sums[row, 1] + output[1, UNITS]) >> 5, 0), SHAPES - 1)
        for symbol in range(rows.shape[1]):
            rows[row, symbol] = distributions[np.uint64(spread * SHAPES + shape), symbol]
