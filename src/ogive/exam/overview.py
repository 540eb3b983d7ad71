"""Progress and exposure while an exam runs."""

import time
from collections import Counter
from dataclasses import dataclass

import polars as pl

from ogive.exam.database import Database
from ogive.exam.store import Store, everyone

STATES = ("not started", "in progress", "out of time", "pass", "fail")


@dataclass(frozen=True, eq=False)
class Status:
    """Each candidate's latest attempt, and the share of all begun sittings that showed each testlet."""

    candidates: pl.DataFrame
    exposure: pl.DataFrame


def status(db: Database) -> Status:
    """Progress and exposure. It changes nothing."""
    with Store(db) as store, store.snapshot() as connection:
        paper, found, now = store.paper, everyone(connection), time.time()
    rows = []
    for candidate in found:
        sitting, deadline = candidate.sitting, candidate.deadline(paper)
        state = sitting.decision or STATES[sitting.open + candidate.late(paper, now)]
        left = max(deadline - now, 0) / 60 if deadline and sitting.open else None
        rows.append((candidate.id, len(candidate.sittings), state, len(sitting.stages), candidate.extra_time, left))
    columns = {"id": str, "attempt": int, "state": str, "stage": int, "extra_time": float, "minutes_left": float}
    seen = Counter(name for candidate in found for name in candidate.seen().elements())
    begun = sum(sitting.started is not None for candidate in found for sitting in candidate.sittings)
    exposure = [(name, seen[name], seen[name] / max(begun, 1)) for name in paper.testlets]
    return Status(
        pl.DataFrame(rows, columns, orient="row"), pl.DataFrame(exposure, ["testlet", "seen", "exposure"], orient="row")
    )
