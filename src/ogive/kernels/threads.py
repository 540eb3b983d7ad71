"""Running kernels side by side."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from ogive.notices import InputError

T = TypeVar("T")
R = TypeVar("R")

_inside = threading.local()


def thread_count() -> int:
    """The number of threads to use: OGIVE_THREADS, or one for each core."""
    chosen = os.environ.get("OGIVE_THREADS", "")
    if chosen and not (chosen.isdecimal() and int(chosen) > 0):
        raise InputError(f"OGIVE_THREADS is {chosen!r}, but must be a whole number from 1.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(chosen or cores or 1)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """A pool for each process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "ogive", lambda: setattr(_inside, "pool", True))


def in_threads(function: Callable[[T], R], inputs: Iterable[T]) -> Iterator[R]:
    """The function's results in the order of the inputs, with only a few held at a time."""
    rest = iter(inputs)
    first = list(islice(rest, 2))
    inputs = chain(first, rest)
    if len(first) < 2 or (threads := thread_count()) == 1 or getattr(_inside, "pool", False):
        yield from map(function, inputs)
        return
    pool = _pool(threads, os.getpid())
    pending = []
    for value in inputs:
        pending.append(pool.submit(function, value))
        if len(pending) > 2 * threads:
            yield pending.pop(0).result()
    while pending:
        yield pending.pop(0).result()


@cache
def _blas() -> Any:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread. Its idle threads spin, and would halve the speed of ours."""
    with _blas().limit(limits=1, user_api="blas"):
        yield
