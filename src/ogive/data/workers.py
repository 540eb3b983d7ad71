"""Where tasks run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from ogive.kernels.threads import in_threads
from ogive.notices import InputError

R = TypeVar("R")

Scheduler = Any
"""A Dask client, a scheduler's address, or None for this machine."""


@cache
def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs the `cluster` extra: pip install '.[cluster]'.") from error
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address: {error}") from error


def client_of(scheduler: Scheduler) -> Any:
    """The Dask client for a scheduler, once it has a worker."""
    client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
    try:
        client.wait_for_workers(1, timeout=60)
    except (AttributeError, TimeoutError) as error:
        raise InputError(f"{scheduler} is not a Dask scheduler or client with a worker.") from error
    return client


def results_of(futures: Sequence[Any]) -> Iterator[Any]:
    """The results of Dask futures in order, fetched a few at a time."""
    for first in range(0, len(futures), 16):
        yield from futures[first].client.gather(list(futures[first : first + 16]))


def run_tasks(function: Callable[..., R], tasks: Sequence[Sequence[Any]], scheduler: Scheduler) -> Iterator[R]:
    """`function(*task)` for each task, in order."""
    if scheduler is None:
        return in_threads(lambda task: function(*task), tasks)
    client = client_of(scheduler)
    return results_of([client.submit(function, *task, pure=False) for task in tasks])
