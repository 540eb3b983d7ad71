"""From a kernel to machine code. Only this file imports Numba, and only a first run imports this file."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.extending import intrinsic, register_jitable

from ogive.kernels import lane_code

# Sums may be reordered for SIMD, but infinities and NaN keep their meaning.
OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}, "_nrt": False}
TYPES = {None: types.void, int: types.int64, float: types.float64}

lane_code.teach()


def _type_of(kind: Any) -> Any:
    if kind is int or kind is float:
        return TYPES[kind]
    if isinstance(kind[0], np.dtype):
        return types.Array(numba.from_dtype(kind[0]), kind[1], "C")
    return types.BaseTuple.from_types([_type_of(part) for part in kind[1]], kind[0])


def _rebuilt(context: Any, builder: Any, wanted: Any, words: Iterator[Any]) -> Any:
    """Code that undoes `compiled._flatten`."""
    if isinstance(wanted, types.BaseTuple):
        return context.make_tuple(builder, wanted, [_rebuilt(context, builder, part, words) for part in wanted])
    if not isinstance(wanted, types.Array):
        return builder.bitcast(next(words), context.get_value_type(wanted))
    array = context.make_array(wanted)(context, builder)
    data, shape = builder.inttoptr(next(words), array.data.type), [next(words) for _ in range(wanted.ndim)]
    strides = [context.get_constant(types.intp, wanted.dtype.bitwidth // 8)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _entry(body: Any, arguments: tuple[Any, ...], result: Any) -> Any:
    """A C function that rebuilds the arguments from their words, and calls the compiled body."""
    compiled = body.overloads[arguments]

    @intrinsic  # type: ignore[untyped-decorator]
    def call(_: Any, pointer: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
            words = (builder.load(builder.gep(given[0], [context.get_constant(types.intp, n)])) for n in count())
            values = [_rebuilt(context, builder, wanted, words) for wanted in arguments]
            return context.call_internal(builder, compiled.fndesc, compiled.signature, values)

        return result(pointer), generate

    return numba.cfunc(result(types.CPointer(types.int64)), **OPTIONS)(lambda words: call(words))


@patch.object(numba.config, "DISABLE_JIT", 0)
def compile_kernel(
    function: Callable[..., Any], kinds: tuple[Any, ...], new_inner: list[Callable[..., Any]], name: str, machine: Any
) -> tuple[bytes, bool]:
    """An object file that has the function under this name, and whether it also runs in a process without Numba."""
    while new_inner:
        register_jitable(**OPTIONS)(new_inner.pop())
    arguments, result = tuple(map(_type_of, kinds)), TYPES[function.__annotations__["return"]]
    body = numba.njit(result(*arguments), no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    entry = _entry(body, arguments, result)
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.link_in(llvm.parse_assembly(body.inspect_llvm(arguments)))
    module.get_function(entry.native_name).name = name
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != name:
            value.linkage = "internal"
    # These passes find that the body never raises, and remove the calls into Numba that would report it.
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    needed = (value.name for value in (*module.functions, *module.global_variables) if value.is_declaration)
    return machine.emit_object(module), all(symbol.startswith("llvm.") or symbol == "sqrt" for symbol in needed)
