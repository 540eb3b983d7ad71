"""What a candidate's requests do. Each returns only after its changes are committed."""

import time
from collections.abc import Mapping
from typing import Any

from ogive.data.text import number_of
from ogive.exam.pages import candidate_page
from ogive.exam.sitting import Candidate
from ogive.exam.store import Store

ACTIONS = ("start", "click", "save", "review", "submit")


class BadRequest(Exception):
    """A request that none of our pages would send."""


def current(store: Store, token: str) -> Candidate | None:
    """The holder of a link, with their sitting ended if it is out of time."""
    candidate = store.find(token)
    if candidate and candidate.late(store.paper, time.time()):
        with store.holder(token) as candidate:
            if candidate:
                candidate.expire(store.paper, time.time())
    return candidate


def show(store: Store, token: str, view: str) -> str | None:
    """The candidate's page, or None for an unknown link."""
    candidate = current(store, token)
    return candidate_page(store.paper, candidate, time.time(), view) if candidate else None


def standing(store: Store, candidate: Candidate) -> dict[str, Any]:
    """What an open page needs to know: which testlet is open, the choices saved, and the seconds left."""
    sitting, deadline = candidate.sitting, candidate.deadline(store.paper)
    if not sitting.open:
        return {"stage": None}
    stage = sitting.stages[-1]
    chosen = [
        None if choice is None else order.index(choice)
        for order, choice in zip(stage.orders, stage.choices, strict=True)
    ]
    return {
        "stage": f"{len(candidate.sittings)}.{len(sitting.stages)}",
        "chosen": chosen,
        "left": deadline and deadline - time.time(),
    }


def _choices(form: Mapping[str, str], orders: list[list[int]]) -> dict[int, int]:
    """The choices that differ from those the page was drawn with, so that an old tab undoes nothing."""
    choices = {}
    for question, order in enumerate(orders):
        value = form.get(f"q{question}")
        if value is not None and value not in map(str, range(len(order))):
            raise BadRequest
        if value is not None and value != form.get(f"was{question}"):
            choices[question] = int(value)
    return choices


def act(store: Store, token: str, form: Mapping[str, str]) -> tuple[bool, dict[str, Any]] | None:
    """Carry out a form. Returns whether it was for the open testlet, and the `standing`; None for an unknown link.

    Each form names its attempt and stage. One for any other does nothing, which makes repeats harmless.
    """
    action, stamp, paper = form.get("action"), number_of(form.get("stamp", "")), store.paper
    if action not in ACTIONS:
        raise BadRequest
    with store.holder(token) as candidate:
        if candidate is None:
            return None
        now, sitting = time.time(), candidate.sitting
        candidate.expire(paper, now)
        timely = form.get("stage") == f"{len(candidate.sittings)}.{len(sitting.stages)}" and not sitting.decision
        timely = timely and sitting.open != (action == "start")
        if timely and action == "start":
            candidate.draw(paper, now)
        elif timely and action == "submit":
            candidate.submit(paper, now)
        elif timely:
            for question, place in _choices(form, sitting.stages[-1].orders).items():
                candidate.answer(paper, now, question, place, now if stamp is None else stamp)
    return timely, standing(store, candidate)
