"""Teaches Numba the functions of `lanes`, as operations on LLVM's vectors."""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from ogive.kernels import lanes

VECTOR, INDEX = ir.VectorType(ir.DoubleType(), lanes.LANES), ir.IntType(32)
TABLE = types.Array(types.float64, 2, "C")


class _LanesType(types.Type):  # type: ignore[misc]
    pass


LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _define(function: Any, result: Any, arguments: tuple[Any, ...], generate: Callable[..., Any]) -> None:
    """Have `generate(context, builder, *values)` write the code of a call."""

    def typed(context: Any) -> Any:
        @wraps(function)
        def typer(*given: Any) -> Any:
            pairs = zip(given, arguments, strict=True)
            return result(*arguments) if all(context.can_convert(*pair) is not None for pair in pairs) else None

        return typer

    type_callable(function)(typed)
    lower_builtin(function, *arguments)(lambda context, builder, _, values: generate(context, builder, *values))


def _address(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    array = context.make_array(TABLE)(context, builder, table)
    place = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(builder.gep(array.data, [place]), VECTOR.as_pointer())


def _load(context: Any, builder: Any, *place: Any) -> Any:
    return builder.load(_address(context, builder, *place), align=8)


def _store(context: Any, builder: Any, table: Any, row: Any, column: Any, values: Any) -> Any:
    builder.store(values, _address(context, builder, table, row, column), align=8)
    return context.get_dummy_value()


def _repeated(_: Any, builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, lanes.LANES)(None))


def _summed(_: Any, builder: Any, values: Any) -> Any:
    parts = [builder.extract_element(values, INDEX(lane)) for lane in range(lanes.LANES)]
    while half := len(parts) // 2:
        parts = list(map(builder.fadd, parts[:half], parts[half:]))
    return parts[0]


def teach() -> None:
    """Make the functions known."""
    _define(lanes.load, LANES, (TABLE, types.intp, types.intp), _load)
    _define(lanes.store, types.none, (TABLE, types.intp, types.intp, LANES), _store)
    _define(lanes.repeated, LANES, (types.float64,), _repeated)
    _define(lanes.summed, types.float64, (LANES,), _summed)
    for function in (operator.add, operator.iadd):
        _define(function, LANES, (LANES, LANES), lambda _, builder, a, b: builder.fadd(a, b))
    for function in (operator.mul, operator.imul):
        _define(function, LANES, (LANES, LANES), lambda _, builder, a, b: builder.fmul(a, b))
