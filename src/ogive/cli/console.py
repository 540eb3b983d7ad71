"""What the command line says on standard error: progress and notices."""

import re
import shutil
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ogive import progress
from ogive.notices import Notice, NoticeWarning

CLEAR = "\r\x1b[K"


def _printable(text: str) -> str:
    """Users' text cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(text: str) -> None:
    """Print a line, over any progress line."""
    print(CLEAR * sys.stderr.isatty() + _printable(text), file=sys.stderr, flush=True)


def tell(notices: Iterable[Notice]) -> None:
    """Print notices."""
    for notice in notices:
        say(f"{notice.level.name.capitalize()}: {notice.message} [{notice.code}]")


@contextmanager
def telling() -> Iterator[None]:
    """Print the notices that calls in the block raise as warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NoticeWarning)
        yield
    for warning in caught:
        say(f"Caution: {warning.message}")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show steps on one line of a terminal. In a log, show one every few seconds."""
    last, compiled, terminal = time.monotonic(), False, sys.stderr.isatty()

    def show(step: str) -> None:
        nonlocal last, compiled
        if step == progress.COMPILING:
            if not compiled:
                say(f"{step}.")
            compiled = True
        elif step.startswith("Serving") or (not terminal and time.monotonic() > last + 3):
            last = time.monotonic()
            say(f"{step}.")
        elif terminal:
            print(
                CLEAR + _printable(step)[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True
            )

    with progress.watch_progress(show):
        yield
