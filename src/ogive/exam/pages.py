"""The candidate's pages. Templates never get a key, an item's name or a running score."""

import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ogive.exam.sitting import Candidate, Paper
from ogive.notices import counted, listing

TEMPLATES = Environment(
    loader=PackageLoader("ogive.exam"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"counted": counted, "listing": listing}


def message_page(heading: str, text: str) -> str:
    """A page that only says something."""
    return TEMPLATES.get_template("message.html").render(title="Exam", who="", heading=heading, text=text)


def _questions(paper: Paper, candidate: Candidate) -> list[dict[str, Any]]:
    stage = candidate.sitting.stages[-1]
    return [
        {
            "stem": Markup(question.stem),
            "options": [
                Markup(f"{question.letters[n]}. " * (not question.shuffle) + question.options[n]) for n in order
            ],
            "chosen": None if choice is None else order.index(choice),
        }
        for question, order, choice in zip(paper.testlets[stage.testlet], stage.orders, stage.choices, strict=True)
    ]


def _result(paper: Paper, candidate: Candidate) -> dict[str, Any]:
    sitting, areas = candidate.sitting, dict[str, list[bool]]()
    for stage in sitting.stages:
        for question, choice in zip(paper.testlets[stage.testlet], stage.choices, strict=True):
            areas.setdefault(question.subscale or "", []).append(choice == question.key)
    rule = paper.plan.stages[len(sitting.stages) - 1]
    by_count = paper.plan.metric == "count" and sitting.ending == "decided"
    return {
        "passed": sitting.decision == "pass",
        "ending": sitting.ending,
        "right": sum(sitting.scores),
        "given": sum(map(len, areas.values())),
        "to_pass": rule.pass_at_least if by_count else None,
        "to_go_on": rule.fail_at_most + 1 if by_count and rule.fail_at_most is not None else None,
        "areas": [(name or "Other", sum(own), len(own)) for name, own in sorted(areas.items())] if any(areas) else [],
    }


def candidate_page(paper: Paper, candidate: Candidate, now: float, view: str) -> str:
    """The page for where the candidate stands. While a testlet is open, `view` may be "confirm" or "saved"."""
    sitting, deadline = candidate.sitting, candidate.deadline(paper)
    values: dict[str, Any] = {
        "title": paper.title,
        "who": candidate.name or candidate.id,
        "attempt": len(candidate.sittings),
    }
    if sitting.decision:
        return TEMPLATES.get_template("result.html").render(values | _result(paper, candidate))
    if sitting.started is None:
        stops = [
            n for n, (low, high) in enumerate(paper.plan.thresholds, 1) if math.isfinite(low) or math.isfinite(high)
        ]
        minutes = paper.time_limit and round(paper.time_limit + candidate.extra_time, 1)
        values |= {"size": len(paper.plan.testlets[0].items), "fewest": stops[0], "most": stops[-1], "minutes": minutes}
        return TEMPLATES.get_template("start.html").render(values)
    values |= {"stage": len(sitting.stages), "questions": _questions(paper, candidate), "now": now, "view": view}
    values["left"] = deadline and math.ceil(deadline - now)
    return TEMPLATES.get_template("confirm.html" if view == "confirm" else "testlet.html").render(values)
