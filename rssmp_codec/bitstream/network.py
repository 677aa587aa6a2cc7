"""The small integer network that picks each level's distribution.

Weights are in 256ths. Features and hidden weights fit 16 bits, and every sum fits 32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from rssmp_codec.arrays import Doubles, Ints, Shorts
from rssmp_codec.jit import kernel

UNITS = 32
BATCH = 8
WEIGHT_BITS = 8
LARGEST_ACTIVATION = 1023

# A network picks one of SPREADS x SHAPES distributions over the classes of a level's magnitude.
SPREADS, SHAPES = 144, 8


def evaluate(features: Shorts, first: int, hidden: Shorts, vectors: Ints, sums: Ints) -> None:
    """Both outputs, less their bias, for the BATCH rows from `first`. See `model.Network`."""
    rows = slice(first, first + BATCH)
    weights = hidden.transpose(0, 2, 1).reshape(-1, UNITS).astype(np.int32)
    units = np.clip(features[rows] @ weights + vectors[0] >> WEIGHT_BITS, 0, LARGEST_ACTIVATION)
    sums[rows] = units @ vectors[1:3].T


def _emit_evaluate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """`evaluate` on whole rows of units, which stay in registers. Plain loops are far slower."""
    features, hidden, vectors, sums = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3, 4)
    )
    word = ir.IntType(32)
    units_type, pairs_type = ir.VectorType(word, UNITS), ir.VectorType(ir.IntType(16), 2 * UNITS)
    pairs = builder.extract_value(hidden.shape, 0)
    number = pairs.type
    rows = [builder.add(arguments[1], number(row)) for row in range(BATCH)]

    def pointer(array: Any, kind: Any, index: Any) -> Any:
        return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index])

    def load(array: Any, kind: Any, index: Any) -> Any:
        return builder.load(pointer(array, kind, index), align=2)

    def pick(vector: Any, places: Any) -> Any:
        return builder.shuffle_vector(vector, vector, units_type(list(places)))

    def call(name: str, result: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{UNITS}i32")
        return builder.call(function, operands)

    # LLVM knows this pattern as the one instruction that multiplies and adds pairs.
    wide = ir.VectorType(word, 2 * UNITS)
    totals = [
        cgutils.alloca_once_value(builder, load(vectors, units_type, number(0))) for _ in rows
    ]
    with cgutils.for_range(builder, pairs) as loop:
        weights = builder.sext(load(hidden, pairs_type, loop.index), wide)
        for row, total in zip(rows, totals, strict=True):
            pair = load(features, word, builder.add(builder.mul(row, pairs), loop.index))
            pair = pick(builder.insert_element(units_type(None), pair, number(0)), [0] * UNITS)
            products = builder.mul(builder.sext(builder.bitcast(pair, pairs_type), wide), weights)
            both = builder.add(*(pick(products, range(odd, 2 * UNITS, 2)) for odd in (0, 1)))
            builder.store(builder.add(builder.load(total), both), total)
    for row, total in zip(rows, totals, strict=True):
        units = builder.ashr(builder.load(total), units_type([WEIGHT_BITS] * UNITS))
        units = call("smax", units_type, units, units_type([0] * UNITS))
        units = call("smin", units_type, units, units_type([LARGEST_ACTIVATION] * UNITS))
        for which in range(2):
            products = builder.mul(units, load(vectors, units_type, number(1 + which)))
            place = builder.add(builder.add(row, row), number(which))
            builder.store(call("vector.reduce.add", word, products), pointer(sums, word, place))


def _type_evaluate(_: Any, features: Any, first: Any, hidden: Any, vectors: Any, sums: Any) -> Any:
    return types.void(features, types.intp, hidden, vectors, sums), _emit_evaluate


_vector_evaluate = intrinsic(_type_evaluate)
overload(evaluate, strict=False)(lambda *_: lambda *given: _vector_evaluate(*given))


@kernel
def predict(
    features: Shorts, hidden: Shorts, vectors: Ints, distributions: Doubles, rows: Doubles
) -> None:
    """Run the network, and copy the distribution that it picks for each of `rows`."""
    sums = np.empty((len(rows) + BATCH, 2), np.int32)
    for row in range(0, len(rows), BATCH):
        evaluate(features, row, hidden, vectors, sums)
    for row in range(len(rows)):
        spread = min(max(int(sums[row, 0] + vectors[3, 0]) >> WEIGHT_BITS + 3, 0), SPREADS - 1)
        shape = min(max(int(sums[row, 1] + vectors[3, 1]) >> WEIGHT_BITS + 5, 0), SHAPES - 1)
        for symbol in range(rows.shape[1]):
            rows[row, symbol] = distributions[np.uint64(spread * SHAPES + shape), symbol]
