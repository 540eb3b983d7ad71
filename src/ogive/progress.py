"""Progress of long runs. The library reports steps here; the command line shows them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

COMPILING = "Compiling the numerical kernels. This happens only the first time"

_listeners: list[Callable[[str], None]] = []
_thread = threading.local()


def report(step: str) -> None:
    """Say what is being done now."""
    if step == COMPILING or not getattr(_thread, "silent", False):
        for listener in _listeners:
            listener(step)


@contextmanager
def watch_progress(listener: Callable[[str], None]) -> Iterator[None]:
    """Call `listener` with a line of text for each step taken inside the `with` block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop this thread's reports, while it does a small part of a larger job."""
    before, _thread.silent = getattr(_thread, "silent", False), True
    try:
        yield
    finally:
        _thread.silent = before
