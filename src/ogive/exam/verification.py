"""Whether the log bears out what is stored."""

import json
from dataclasses import dataclass

from ogive.exam import schema
from ogive.exam.database import Database
from ogive.exam.sitting import Candidate, Event, Paper
from ogive.exam.store import Store, everyone


@dataclass(frozen=True)
class Verification:
    """How many decisions were replayed, and what did not agree."""

    decisions: int
    faults: tuple[str, ...]


def _out_of_turn(candidate: Candidate, paper: Paper, event: Event) -> bool:
    """Whether the rules forbid this event now."""
    sitting, kind = candidate.sitting, event["event"]
    showing = sitting.open and sitting.stages[-1].score is None
    if kind == "draw":
        allowed = {t.name for t in paper.plan.eligible(len(sitting.stages) + 1)} - {s.testlet for s in sitting.stages}
        return showing or sitting.decision is not None or event["testlet"] not in allowed
    if kind in ("answer", "submit", "time"):
        return not showing or candidate.late(paper, event["time"]) != (kind == "time")
    return (kind == "closed" and not showing) or (kind == "retake" and sitting.decision != "fail")


def verify(db: Database) -> Verification:
    """Replay every sitting from the log, with the frozen keys and plan, and compare it with what is stored."""
    faults, seals = [], []
    with Store(db) as store, store.snapshot() as connection:
        stored = {candidate.id: candidate for candidate in everyone(connection)}
        replayed: dict[str, Candidate] = {}
        for row in connection.execution_options(yield_per=5000).execute(
            schema.log.select().order_by(schema.log.c.number)
        ):
            try:
                event = json.loads(row.event)
                if row.candidate is None:
                    seals.append(event["seal"])
                    continue
                candidate = replayed.setdefault(row.candidate, Candidate(row.candidate, ""))
                sound = (
                    not _out_of_turn(candidate, store.paper, event)
                    and event | candidate.apply(store.paper, event) == event
                )
            except (LookupError, TypeError, ValueError):
                sound = False
            if not sound:
                faults.append(
                    f"Log entry {row.number}, for candidate {row.candidate}, does not follow from those before it."
                )
        if seals != [store.seal]:
            faults.append("The plan, questions or keys differ from those that were frozen.")
    for name in {**stored, **replayed}:
        one, two = stored.get(name), replayed.get(name)
        if not (one and two and (one.sittings, one.extra_time) == (two.sittings, two.extra_time)):
            faults.append(f"What is stored for candidate {name} differs from the replay of the log.")
    return Verification(sum(bool(s.decision) for c in replayed.values() for s in c.sittings), tuple(faults))
