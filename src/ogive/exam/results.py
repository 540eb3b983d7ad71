"""The results and responses of finished sittings."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from ogive.exam.database import Database
from ogive.exam.sitting import Paper, Sitting
from ogive.exam.store import Store, everyone
from ogive.notices import Level, Notice, notice_about, warn
from ogive.output import Folder, Format, check_folder, write_results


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
    if not results:
        warn([Notice("no_results", "No sitting is finished yet, so there is nothing to analyse.")], Level.NOTE)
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
