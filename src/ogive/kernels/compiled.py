"""Kernels: loops that Numba compiles once, and that later runs call without importing Numba.

Importing Numba and filling its registries takes longer than a whole small job, even when its own cache is warm. So a
kernel's machine code is kept in a file, and called as a C function. It then has none of Numba's runtime: it can neither
allocate nor raise. Its caller makes every array, and it returns one number at most.
"""

import ctypes
import hashlib
import os
import struct
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import numpy as np
from llvmlite import binding as llvm

from ogive import progress
from ogive.kernels.arrays import address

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


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def host_machine() -> Any:
    """LLVM's description of this processor."""
    triple, cpu, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


@cache
def _edition() -> bytes:
    """What machine code depends on, besides its function and the kinds of its arguments."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + repr((_host(), llvm.llvm_version_info)).encode()).digest()


def _folders() -> list[Path]:
    """Where machine code may be kept, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "ogive")]
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ogive")
    return [Path(__file__).with_name("__pycache__"), *[own] * own.is_absolute()]


def _machine_code(function: Callable[..., Any], kinds: tuple[Any, ...], name: str) -> bytes:
    for folder in _folders():
        with suppress(OSError, zlib.error):  # The checksum of the compression shows a damaged file.
            return zlib.decompress((folder / name).read_bytes())
    progress.report(progress.COMPILING)
    from ogive.kernels.compiler import compile_kernel

    code, stands_alone = compile_kernel(function, kinds, name)
    for folder in _folders() * stands_alone:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (draft := folder / uuid4().hex).write_bytes(zlib.compress(code))
            draft.replace(folder / name)
            break
    return code


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())


def _load(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Callable[[bytes], Any]:
    digest = hashlib.sha256(_edition() + repr((function.__module__, kinds)).encode()).hexdigest()
    name = f"ogive{function.__name__}_{digest[:32]}"
    _engine().add_object_file(llvm.ObjectFileRef.from_data(_machine_code(function, kinds, name)))
    _engine().finalize_object()
    prototype = ctypes.CFUNCTYPE(RETURNS[function.__annotations__["return"]], ctypes.c_char_p)
    return prototype(_engine().get_function_address(name))
