"""Progress of long runs. The library reports steps here; the command line shows them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []


def report(step: str) -> None:
    """Say what is being done now."""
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
