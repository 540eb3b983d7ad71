"""What an exam's database shows: progress, results, and whether the log bears them out."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from ogive.exam import schema
from ogive.exam.database import Database
from ogive.exam.sitting import Candidate, Event, Paper, Sitting
from ogive.exam.store import Store, everyone
from ogive.notices import Level, notice_about, warn
from ogive.output import Folder, Format, check_folder, write_results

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


def _answers(paper: Paper, sitting: Sitting) -> Iterator[tuple[int, str, str, str | None, int]]:
    for number, stage in enumerate(sitting.stages, 1):
        for question, choice in zip(paper.testlets[stage.testlet], stage.choices, strict=True):
            yield (
                number,
                stage.testlet,
                question.item,
                None if choice is None else question.letters[choice],
                int(choice == question.key),
            )


def _moment(seconds: float | None) -> str:
    return datetime.fromtimestamp(seconds or 0, UTC).isoformat(timespec="seconds")


def export(db: Database, out: Folder, format: Format = "csv") -> Path:
    """Write the results of the finished sittings, and their responses as `ogive.analyze` takes them.

    Sittings whose time has run out are ended first. In the responses, a question that was shown and not
    answered is 0, and one that was not shown is empty.
    """
    with Store(db) as store:
        inputs, paper = [store.file] if store.file else [], store.paper
        check_folder(out, "exam export", inputs)
        with store.snapshot() as connection:
            late = [candidate.id for candidate in everyone(connection) if candidate.late(paper, time.time())]
        for first in range(0, len(late), 500):
            with store.changing(late[first : first + 500]) as (_, found):
                for candidate in found:
                    candidate.expire(paper, time.time())
        with store.snapshot() as connection:
            found = everyone(connection)
    results, answers, labels = [], [], {candidate.id for candidate in found}
    for candidate in found:
        for attempt, own in enumerate(candidate.sittings, 1):
            if own.decision:
                label = candidate.id
                while attempt > 1 and label in labels:
                    label += f"#{attempt}"
                labels.add(label)
                shown = [(label, *answer) for answer in _answers(paper, own)]
                ends = own.ending, _moment(own.started), _moment(own.finished)
                results.append(
                    (candidate.id, attempt, own.decision, len(shown), sum(own.scores), candidate.name, *ends, label)
                )
                answers += shown
    texts = dict.fromkeys(("name", "ending", "started", "finished", "response_id"), str)
    columns: dict[str, Any] = {"id": str, "attempt": int, "decision": str, "items": int, "raw_score": int} | texts
    long = pl.DataFrame(
        answers, {"id": str, "stage": int, "testlet": str, "item": str, "answer": str, "score": int}, orient="row"
    )
    used = set(long["item"])
    items = [(q.item, q.subscale, 1, "yes") for q in paper.questions.values() if q.item in used]
    tables = {
        "results": pl.DataFrame(results, columns, orient="row"),
        "responses": long.pivot(
            "item", on_columns=[item[0] for item in items], index="id", values="score", maintain_order=True
        ),
        "items": pl.DataFrame(items, {"item": str, "subscale": str, "max_score": int, "sequential": str}, orient="row"),
        "answers": long,
    }
    message = "The sittings of {} are still open, and are left out. `ogive exam close` ends them."
    warn(notices := notice_about((c.id for c in found if c.sitting.open), "open_sittings", message), Level.NOTE)
    summary = {"title": paper.title, "n_candidates": len(found), "n_results": len(results), "notices": notices}
    return write_results(
        out,
        "exam export",
        tables,
        {},
        summary | {"pass_rate": (tables["results"]["decision"] == "pass").mean()},
        inputs,
        format,
    )
