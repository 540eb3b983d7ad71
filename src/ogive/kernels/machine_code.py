"""Keeps kernels' machine code in files, and loads it."""

import hashlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from uuid import uuid4

from llvmlite import binding as llvm

from ogive import progress
from ogive.version import __version__


def _sources() -> bytes:
    found = sorted((file.name, file.read_bytes()) for file in files(__package__).iterdir() if file.name.endswith(".py"))
    return hashlib.sha256(b"".join(text for _, text in found) + __version__.encode()).digest()


SOURCES = _sources()
"""The kernels as they were at import. An upgrade may replace the files while this process runs."""


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _machine() -> Any:
    triple, cpu, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


def _folders() -> list[Path]:
    """Where machine code may be kept, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "ogive")]
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ogive")
    return [Path(__file__).with_name("__pycache__"), *[own] * own.is_absolute()]


def _kept(name: str, make: Callable[[str, Any], tuple[bytes, bool]]) -> bytes:
    for folder in _folders():
        with suppress(OSError, zlib.error):  # The checksum of the compression shows a damaged file.
            return zlib.decompress((folder / name).read_bytes())
    progress.report(progress.COMPILING)
    code, stands_alone = make(name, _machine())
    for folder in _folders() * (stands_alone and _sources() == SOURCES):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (draft := folder / uuid4().hex).write_bytes(zlib.compress(code))
            draft.replace(folder / name)
            break
    return code


def entry_point(label: str, key: object, make: Callable[[str, Any], tuple[bytes, bool]]) -> int:
    """The address of a kernel's code. `make` compiles it, under a name and for a machine, if no file holds it."""
    digest = hashlib.sha256(SOURCES + repr((key, _host(), llvm.llvm_version_info)).encode()).hexdigest()
    name = f"ogive{label}_{digest[:32]}"
    _engine().add_object_file(llvm.ObjectFileRef.from_data(_kept(name, make)))
    _engine().finalize_object()
    return int(_engine().get_function_address(name))
