"""Kernels: loops that Numba compiles once, and that later runs call without importing Numba.

Importing Numba and filling its registries takes longer than a whole small job, even when its own cache is warm. So a
kernel's machine code is kept in a file, and called as a C function. It then has none of Numba's runtime: it can neither
allocate nor raise. Its caller makes every array, and it returns one number at most.
"""

import ctypes
import struct
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from ogive.kernels.arrays import address
from ogive.kernels.machine_code import entry_point

F = TypeVar("F", bound=Callable[..., Any])

RETURNS = {None: None, int: ctypes.c_int64, float: ctypes.c_double}

inner_functions: list[Callable[..., Any]] = []
_loading = threading.Lock()


def inner(function: F) -> F:
    """Let kernels call a function."""
    inner_functions.append(function)
    return function


def kernel(function: F) -> F:
    """Run a function of numbers, arrays and named tuples of them as machine code, without the GIL."""
    versions: dict[tuple[Any, ...], Callable[[bytes], Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        words: list[int] = []
        held: list[np.ndarray] = []
        kinds = tuple(_flatten(argument, words, held) for argument in arguments)
        if kinds not in versions:
            with _loading:
                versions[kinds] = versions.get(kinds) or _load(function, kinds)
        return versions[kinds](struct.pack(f"{len(words)}q", *words))

    return cast(F, call)


def _flatten(value: Any, words: list[int], held: list[np.ndarray]) -> Any:
    """Add a value to the 64-bit words that a kernel gets, and say its kind. An array is its address and shape."""
    if isinstance(value, np.ndarray):
        held.append(value := value if value.flags.carray else value.copy())
        words += (address(value), *value.shape)
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), tuple(_flatten(part, words, held) for part in value)
    if isinstance(value, float | np.floating):
        words += struct.unpack("q", struct.pack("d", value))
        return float
    words.append(int(value))
    return int


def _load(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Callable[[bytes], Any]:
    def make(name: str, machine: Any) -> tuple[bytes, bool]:
        from ogive.kernels.compiler import compile_kernel

        return compile_kernel(function, kinds, inner_functions, name, machine)

    prototype = ctypes.CFUNCTYPE(RETURNS[function.__annotations__["return"]], ctypes.c_char_p)
    return prototype(entry_point(function.__name__, (function.__module__, kinds), make))
