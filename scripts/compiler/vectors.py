"""The operations of `rssmp_codec.native.lanes`, as LLVM's own vectors."""

import operator
from collections.abc import Iterable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from rssmp_codec.native import lanes
from rssmp_codec.native.lanes import LANES
from scripts.compiler.spans import WORD, Emitter, operation, widened

INT = ir.IntType(32)
HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


INTS, FLOATS, CONDITIONS = Vector(types.int32), Vector(types.float32), Vector(types.boolean)


def _is_float(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def _vector_for(dtype: Any) -> Vector:
    return FLOATS if _is_float(dtype) else INTS


def _vector_among(*kinds: Any) -> Vector | None:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _common(*kinds: Any) -> Any:
    """A vector's type if there is one, else the first float's, else that of an integer."""
    return _vector_among(*kinds) or next(filter(_is_float, kinds), types.int64)


def _shuffled(builder: Any, first: Any, second: Any, places: Iterable[int]) -> Any:
    places = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(places))(places))


def _everywhere(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT(0))
    return _shuffled(builder, one, one, [0] * LANES)


def _operand(call: Emitter, index: int, kind: Any) -> Any:
    if isinstance(kind, Vector) and call.kinds[index] != kind:
        return _everywhere(call.builder, call.argument(index, kind.dtype))
    return call.argument(index, kind)


def _intrinsic(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """LLVM completes the name from the types, but two uses in one module need two names."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    last = operands[-1].type if name.startswith("vector") else result
    suffix = f"v{LANES}{last.element.intrinsic_name}" if hasattr(last, "count") else None
    full = f"llvm.{name}.{suffix or last.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), operands)


def ask_target(call: Emitter, name: str, result: Any, *arguments: Any) -> Any:
    """A function that `targets` defines for each processor. numba must be able to run it too."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(call.builder.module, kind, name)
    function.attributes.add("nounwind")
    binding.add_symbol(name, 1)
    return call.builder.call(function, arguments)


@operation(lanes.has_few_registers, lambda: types.boolean)
def _has_few_registers(call: Emitter) -> Any:
    return ask_target(call, "rssmp.has_few_registers", ir.IntType(1))


def _compare(call: Emitter, relation: str, kind: Any, first: Any, second: Any) -> Any:
    compare = call.builder.fcmp_ordered if _is_float(kind) else call.builder.icmp_signed
    return compare(relation, first, second)


_EITHER_SIDE = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)


def _arithmetic(name: str, for_ints: str, for_floats: str) -> None:
    def emit(call: Emitter) -> Any:
        instruction = getattr(call.builder, for_floats if _is_float(call.result) else for_ints)
        return instruction(_operand(call, 0, call.result), _operand(call, 1, call.result))

    for function in getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__"):
        operation(function, lambda a, b: _vector_among(a, b), *_EITHER_SIDE)(emit)


def _comparison(name: str, relation: str) -> None:
    @operation(
        getattr(operator, name), lambda a, b: _vector_among(a, b) and CONDITIONS, *_EITHER_SIDE
    )
    def emit(call: Emitter) -> Any:
        kind = _common(*call.kinds)
        return _compare(call, relation, kind, _operand(call, 0, kind), _operand(call, 1, kind))


def _extreme(function: Any, relation: str) -> None:
    @operation(function, lambda a, b: _common(a, b))
    def emit(call: Emitter) -> Any:
        first, second = (_operand(call, index, call.result) for index in (0, 1))
        return call.builder.select(
            _compare(call, relation, call.result, first, second), first, second
        )


def _conversion(function: Any, source: Any, target: Any, instruction: str) -> None:
    def typer(values: Any) -> Any:
        return Vector(target) if isinstance(values, Vector) else widened(target)

    @operation(function, typer)
    def emit(call: Emitter) -> Any:
        if isinstance(call.result, Vector):
            wanted = call.context.get_value_type(call.result)
            if call.kinds[0] == CONDITIONS:
                return call.builder.zext(call.values[0], wanted)
            return getattr(call.builder, instruction)(call.values[0], wanted)
        wanted = call.context.get_value_type(target)
        value = getattr(call.builder, instruction)(call.argument(0, source), wanted)
        return call.context.cast(call.builder, value, target, call.result)


for _names in (
    ("add", "add", "fadd"),
    ("sub", "sub", "fsub"),
    ("mul", "mul", "fmul"),
    ("truediv", "", "fdiv"),
    ("and", "and_", ""),
    ("or", "or_", ""),
    ("xor", "xor", ""),
    ("lshift", "shl", ""),
    ("rshift", "ashr", ""),
):
    _arithmetic(*_names)
for _name, _relation in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _comparison(_name, _relation)
_extreme(lanes.least, "<")
_extreme(lanes.greatest, ">")
_conversion(lanes.to_floats, types.int32, types.float32, "sitofp")
_conversion(lanes.to_ints, types.float32, types.int32, "fptosi")
_conversion(lanes.float_bits, types.float32, types.int32, "bitcast")
_conversion(lanes.from_bits, types.int32, types.float32, "bitcast")


@operation(operator.neg, lambda a: _vector_among(a), (Vector,))
def _negative(call: Emitter) -> Any:
    (value,) = call.values
    return (
        call.builder.fneg(value)
        if _is_float(call.result)
        else call.builder.sub(value.type(None), value)
    )


@operation(abs, lambda a: _vector_among(a), (Vector,))
def _absolute(call: Emitter) -> Any:
    (value,) = call.values
    if _is_float(call.result):
        return _intrinsic(call.builder, "fabs", value.type, value)
    return _intrinsic(call.builder, "abs", value.type, value, cgutils.false_bit)


@operation(lanes.root, lambda values: values if _is_float(values) else None)
def _root(call: Emitter) -> Any:
    return _intrinsic(call.builder, "sqrt", call.values[0].type, call.values[0])


def _lane_type(values: Any, index: Any) -> Any:
    return widened(values.dtype) if isinstance(values, Vector) else None


@operation(operator.getitem, _lane_type, (Vector, types.Integer))
def _lane(call: Emitter) -> Any:
    value = call.builder.extract_element(call.values[0], call.argument(1, types.int32))
    return call.context.cast(call.builder, value, call.kinds[0].dtype, call.result)


def _choice_type(condition: Any, yes: Any, no: Any) -> Any:
    kind = _common(yes, no)
    return _vector_for(kind) if isinstance(condition, Vector) else kind


@operation(lanes.where, _choice_type)
def _where(call: Emitter) -> Any:
    condition = call.argument(0, CONDITIONS if call.kinds[0] == CONDITIONS else types.boolean)
    return call.builder.select(condition, *(_operand(call, at, call.result) for at in (1, 2)))


@operation(lanes.splat, lambda value: _vector_for(value))
def _splat(call: Emitter) -> Any:
    return _operand(call, 0, call.result)


@operation(lanes.ramp, lambda: INTS)
def _ramp(call: Emitter) -> Any:
    return ir.VectorType(INT, LANES)(list(range(LANES)))


def _address(call: Emitter, index: int, start: Any, count: int = LANES) -> Any:
    """Of `count` items of an array, as a vector."""
    data, (length,) = call.opened(index)
    call.require(start, "<", length)
    call.require(call.builder.add(start, WORD(count)), "<=", length)
    kind = ir.VectorType(call.context.get_data_type(call.kinds[index].dtype), count)
    return call.builder.bitcast(call.builder.gep(data, [start], inbounds=True), kind.as_pointer())


def _read(call: Emitter, index: int, start: Any, count: int = LANES) -> Any:
    kind = ir.VectorType(call.context.get_data_type(call.kinds[index].dtype), count)
    return call.builder.load(_address(call, index, start, count), align=1, typ=kind)


@operation(lanes.load, lambda array, start: _vector_for(array))
def _load(call: Emitter) -> Any:
    value, dtype = _read(call, 0, call.argument(1)), call.kinds[0].dtype
    if dtype.bitwidth == 32:
        return value
    widen = call.builder.sext if dtype.signed else call.builder.zext
    return widen(value, ir.VectorType(INT, LANES))


@operation(
    lanes.store, lambda array, start, values: types.none if values == _vector_for(array) else None
)
def _store(call: Emitter) -> None:
    value, bits = call.values[2], call.kinds[0].dtype.bitwidth
    if bits < 32:
        value = call.builder.trunc(value, ir.VectorType(ir.IntType(bits), LANES))
    call.builder.store(value, _address(call, 0, call.argument(1)), align=1)


@operation(lanes.gather, lambda array, indices: _vector_for(array))
def _gather(call: Emitter) -> Any:
    builder, result = call.builder, call.context.get_value_type(call.result)(None)
    for lane in map(INT, range(LANES)):
        index = builder.sext(builder.extract_element(call.values[1], lane), WORD)
        value = builder.extract_element(_read(call, 0, index, 1), INT(0))
        value = call.context.cast(builder, value, call.kinds[0].dtype, call.result.dtype)
        result = builder.insert_element(result, value, lane)
    return result


@operation(lanes.total, lambda values: widened(values.dtype))
def _total(call: Emitter) -> Any:
    (value,), builder = call.values, call.builder
    if not _is_float(call.result):
        return builder.sext(_intrinsic(builder, "vector.reduce.add", INT, value), WORD)
    zero = value.type.element(-0.0)
    return _intrinsic(builder, "vector.reduce.fadd", zero.type, zero, value)


@operation(lanes.mask_of, lambda conditions: types.int64)
def _mask(call: Emitter) -> Any:
    return call.builder.zext(call.builder.bitcast(call.values[0], ir.IntType(LANES)), WORD)


@operation(lanes.count_ones, lambda value: types.int64)
def _count_ones(call: Emitter) -> Any:
    return call.builder.ctpop(call.argument(0))


@operation(lanes.bit_length, lambda value: types.int64)
def _bit_length(call: Emitter) -> Any:
    return call.builder.sub(WORD(64), call.builder.ctlz(call.argument(0), cgutils.false_bit))


@operation(lanes.reverse, lambda values: values)
def _reverse(call: Emitter) -> Any:
    return _shuffled(call.builder, call.values[0], call.values[0], reversed(range(LANES)))


@operation(lanes.lowest, lambda values: values.dtype)
def _lowest(call: Emitter) -> Any:
    builder, (values,) = call.builder, call.values
    for distance in 8, 4, 2, 1:
        other = _shuffled(builder, values, values, (lane ^ distance for lane in range(LANES)))
        values = builder.select(builder.fcmp_ordered("<", values, other), values, other)
    return builder.extract_element(values, INT(0))


def _reordering(function: Any, places: list[int]) -> None:
    @operation(function, lambda first, second: types.UniTuple(first, 2))
    def emit(call: Emitter) -> Any:
        halves = places[:LANES], places[LANES:]
        values = [_shuffled(call.builder, *call.values, half) for half in halves]
        return call.context.make_tuple(call.builder, call.result, values)


_reordering(lanes.interleave, [n // 2 + n % 2 * LANES for n in range(2 * LANES)])
_reordering(lanes.deinterleave, [*range(0, 2 * LANES, 2), *range(1, 2 * LANES, 2)])


@operation(lanes.transpose, lambda source, source_stride, target, target_stride: types.none)
def _transpose(call: Emitter) -> None:
    builder = call.builder
    rows = [_read(call, 0, builder.mul(call.argument(1), WORD(n))) for n in range(LANES)]
    for size in 8, 4, 2, 1:
        places = [lane + (LANES - size if lane & size else 0) for lane in range(LANES)]
        for row in (row for row in range(LANES) if not row & size):
            pair = rows[row], rows[row + size]
            rows[row] = _shuffled(builder, *pair, places)
            rows[row + size] = _shuffled(builder, *pair, [place + size for place in places])
    for n, row in enumerate(rows):
        builder.store(row, _address(call, 2, builder.mul(call.argument(3), WORD(n))), align=1)


def _halves(call: Emitter) -> list[Any]:
    return [call.builder.bitcast(value, HALVES) for value in call.values]


@operation(lanes.least_halves, lambda first, second: INTS)
def _least_halves(call: Emitter) -> Any:
    builder, halves = call.builder, _halves(call)
    result = builder.select(builder.icmp_signed("<", *halves), *halves)
    return builder.bitcast(result, call.values[0].type)


@operation(lanes.halves_below, lambda first, second: types.int64)
def _halves_below(call: Emitter) -> Any:
    builder = call.builder
    return builder.zext(builder.bitcast(builder.icmp_signed("<", *_halves(call)), INT), WORD)


@operation(lanes.permute_halves, lambda values, places: INTS)
def _permute_halves(call: Emitter) -> Any:
    builder, (values, places), result = call.builder, _halves(call), HALVES(None)
    for half in map(INT, range(2 * LANES)):
        value = builder.extract_element(values, builder.extract_element(places, half))
        result = builder.insert_element(result, value, half)
    return builder.bitcast(result, call.values[0].type)


@operation(lanes.deinterleave_halves, lambda low, high: types.UniTuple(INTS, 2))
def _deinterleave_halves(call: Emitter) -> Any:
    builder, halves = call.builder, _halves(call)
    parts = (_shuffled(builder, *halves, range(first, 4 * LANES, 2)) for first in (0, 1))
    values = [builder.bitcast(part, call.values[0].type) for part in parts]
    return call.context.make_tuple(builder, call.result, values)


@operation(lanes.pair_at, lambda values, start: INTS)
def _pair_at(call: Emitter) -> Any:
    return _everywhere(call.builder, call.builder.bitcast(_read(call, 0, call.argument(1), 2), INT))


@operation(lanes.dot_pairs, lambda pairs, weights, start: INTS)
def _dot_pairs(call: Emitter) -> Any:
    weights = _read(call, 1, call.argument(2), 2 * LANES)
    halves = call.builder.bitcast(call.values[0], weights.type)
    product = ask_target(call, "rssmp.dot_pairs", call.values[0].type, halves, weights)
    product.callee.attributes.add("readnone")
    return product
