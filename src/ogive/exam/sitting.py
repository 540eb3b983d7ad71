"""A candidate's sittings, as the sum of their events. The server and `verify` both work through `apply`."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ogive.exam.inputs import Question
from ogive.mastery.plan import Plan
from ogive.values import record

Event = dict[str, Any]
CHANCE = random.SystemRandom()


@record
class Paper:
    """What was frozen when the exam was created. The time limit is in minutes."""

    title: str
    time_limit: float | None
    plan: Plan
    questions: Mapping[str, Question]

    @cached_property
    def testlets(self) -> dict[str, list[Question]]:
        """Each testlet's questions."""
        return {testlet.name: [self.questions[name] for name in testlet.items] for testlet in self.plan.testlets}


@dataclass
class Stage:
    """A testlet as shown. `orders` lists each question's options as displayed; `choices` are options, not places."""

    testlet: str
    orders: list[list[int]]
    choices: list[int | None]
    stamps: list[float]
    score: int | None = None


@dataclass
class Sitting:
    """One attempt. `ending` is "decided", "time" or "closed"."""

    started: float | None = None
    stages: list[Stage] = field(default_factory=list)
    decision: str | None = None
    ending: str | None = None
    finished: float | None = None

    @property
    def open(self) -> bool:
        """Whether it has begun and has no decision."""
        return self.started is not None and self.decision is None

    @property
    def scores(self) -> list[int]:
        """The scores of the finished testlets."""
        return [stage.score for stage in self.stages if stage.score is not None]


@dataclass
class Candidate:
    """A candidate. Each action records its `events` for the log, and applies them."""

    id: str
    name: str
    extra_time: float = 0.0
    sittings: list[Sitting] = field(default_factory=lambda: [Sitting()])
    events: list[Event] = field(default_factory=list, compare=False)

    @property
    def sitting(self) -> Sitting:
        """The latest attempt."""
        return self.sittings[-1]

    def deadline(self, paper: Paper) -> float | None:
        """When the latest attempt's time runs out."""
        if paper.time_limit is None or self.sitting.started is None:
            return None
        return self.sitting.started + 60 * (paper.time_limit + self.extra_time)

    def late(self, paper: Paper, now: float) -> bool:
        """Whether an open sitting is out of time."""
        return self.sitting.open and now >= (self.deadline(paper) or float("inf"))

    def seen(self) -> Counter[str]:
        """How often each testlet has been shown, over all attempts."""
        return Counter(stage.testlet for sitting in self.sittings for stage in sitting.stages)

    def apply(self, paper: Paper, event: Event) -> dict[str, Any]:
        """Change the state by one event. Returns what follows from it: a score and a decision, if any."""
        sitting, kind = self.sitting, event["event"]
        if kind == "extend":
            self.extra_time = event["minutes"]
        elif kind == "retake":
            self.sittings.append(Sitting())
        elif kind == "draw":
            sitting.started = sitting.started or event["time"]
            size = len(event["orders"])
            sitting.stages.append(Stage(event["testlet"], event["orders"], [None] * size, [0.0] * size))
        elif kind == "answer":
            sitting.stages[-1].choices[event["question"]] = event["option"]
            sitting.stages[-1].stamps[event["question"]] = event["stamp"]
        elif kind in ("submit", "time", "closed"):
            stage = sitting.stages[-1]
            stage.score = sum(
                choice == q.key for choice, q in zip(stage.choices, paper.testlets[stage.testlet], strict=True)
            )
            scores = sitting.scores
            # A sitting that is cut short gets 0 on every later testlet, so stopping can never help.
            while (decision := paper.plan.decide(scores)) == "continue" and kind != "submit":
                scores.append(0)
            if decision != "continue":
                sitting.decision, sitting.finished = decision, event["time"]
                sitting.ending = "decided" if kind == "submit" else kind
            return {"score": stage.score, "decision": decision}
        return {}

    def record(self, paper: Paper, kind: str, now: float, **details: Any) -> None:
        """Apply an event, and keep it for the log."""
        event = {"event": kind, "time": now, "attempt": len(self.sittings), **details}
        self.events.append(event | self.apply(paper, event))

    def draw(self, paper: Paper, now: float) -> None:
        """Draw the next testlet and its options' order: evenly, among those that this candidate has seen least."""
        seen, used = self.seen(), {stage.testlet for stage in self.sitting.stages}
        names = [testlet.name for testlet in paper.plan.eligible(len(used) + 1) if testlet.name not in used]
        fewest = min(seen[name] for name in names)
        name = CHANCE.choice([name for name in names if seen[name] == fewest])
        places = [(range(len(question.options)), question.shuffle) for question in paper.testlets[name]]
        orders = [CHANCE.sample(own, len(own)) if shuffle else list(own) for own, shuffle in places]
        self.record(paper, "draw", now, testlet=name, orders=orders)

    def answer(self, paper: Paper, now: float, question: int, place: int, stamp: float) -> None:
        """Choose the option shown at a place, unless a choice with a later stamp has arrived first."""
        stage, stamp = self.sitting.stages[-1], min(stamp, now)
        if stamp >= stage.stamps[question]:
            self.record(paper, "answer", now, question=question, option=stage.orders[question][place], stamp=stamp)

    def submit(self, paper: Paper, now: float) -> None:
        """Finish the testlet, and draw the next if there is no decision."""
        self.record(paper, "submit", now)
        if self.sitting.open:
            self.draw(paper, now)

    def expire(self, paper: Paper, now: float) -> None:
        """End the sitting if its time has run out."""
        if self.late(paper, now):
            self.record(paper, "time", now)
