"""On the first run, a second process compiles the kernels that the command will need last.

Numba compiles one function at a time, but the two processes share their results, so the wait is nearly halved.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ogive
from ogive import progress


def _has_a_second_core() -> bool:
    from ogive.kernels.threads import thread_count

    return thread_count() > 1


@contextmanager
def second_compiler() -> Iterator[None]:
    """Start the second process if compiling begins inside the block, and stop it at the end."""
    started = False

    def start(step: str) -> None:
        nonlocal started
        if step == progress.COMPILING and not started and _has_a_second_core():
            from subprocess import DEVNULL, Popen

            started, command = True, [sys.executable, "-P", "-m", __name__]
            stack.callback(stack.enter_context(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)).kill)

    with ExitStack() as stack, progress.watch_progress(start):
        yield


def _use_kernels() -> None:
    import numpy as np

    from ogive.diagnostics.measured import Measuring
    from ogive.diagnostics.residuals import Residuals

    bank = ogive.load({"item": list(map(str, range(40))), "a": [1.2] * 40, "b": np.linspace(-1, 1, 40)})
    answers = ogive.simulate(bank, 200, seed=1)
    Residuals(Measuring(answers.sample(bank.items), bank)).items()
    ogive.score_table(bank)
    ogive.augment(answers, model="2pl", subscales=list("AB" * 20))
    ogive.calibrate(answers, "2pl")
    ogive.calibrate(answers)


if __name__ == "__main__":
    _use_kernels()
