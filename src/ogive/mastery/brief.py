"""What a board asks of a mastery test, checked."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ogive import limits
from ogive.data.options import several
from ogive.data.text import number_of
from ogive.kernels.arrays import Floats
from ogive.notices import InputError, check_choice, check_number, counted
from ogive.values import record


@record
class Brief:
    """The options of `ogive.design`, which describes them."""

    cut_theta: float
    zone: float
    prior: float
    testlet_size: int | None
    min_testlets: int
    max_testlets: int
    testlets: int | None
    content: Mapping[str, int] | None
    rule: Literal["population", "two-point"]
    metric: Literal["count", "posterior"]
    loss: tuple[float, float] | None
    max_error: float | None
    max_false_pass: float | None
    max_false_fail: float | None
    max_exposure: float | None
    cost: tuple[float, ...]
    time_limit: float
    seed: int

    def __post_init__(self) -> None:
        check_choice("--rule", self.rule, ("population", "two-point"))
        check_choice("--metric", self.metric, ("count", "posterior"))
        check_number("--zone", self.zone, 0.001, 3)
        check_number("--prior", self.prior, 0.001, 0.999)
        check_number("--time-limit", self.time_limit, 0.01, 86_400)
        check_number("--seed", self.seed, 0, 2**63, whole=True)
        for option, count in (("--max-testlets", self.max_testlets), ("--testlet-size", self.testlet_size)):
            check_number(option, 1 if count is None else count, 1, 10**9, whole=True)
        limits.STAGES.check(self.max_testlets, "--max-testlets")
        limits.TEST_POINTS.check(self.max_testlets * (self.testlet_size or 1), "--max-testlets times --testlet-size")
        check_number("--min-testlets", self.min_testlets, 1, self.max_testlets, whole=True)
        if self.testlets is not None:
            check_number("--testlets", self.testlets, self.max_testlets, 10**9, whole=True)
            limits.TESTLETS.check(self.testlets, "--testlets")
        for name in ("max_error", "max_false_pass", "max_false_fail", "max_exposure"):
            if getattr(self, name) is not None:
                check_number("--" + name.replace("_", "-"), getattr(self, name), 0.00001, 1)
        for value in (*(self.loss or ()), *self.cost):
            check_number("--loss" if value in (self.loss or ()) else "--cost", value, 0.000001, 10**9)
        if len(self.cost) not in (1, self.max_testlets):
            raise InputError(f"--cost needs one number, or one for each of the {counted(self.max_testlets, 'stage')}.")
        if self.capped and self.loss:
            raise InputError("Give either --loss or caps such as --max-error. A cap finds its own losses.")
        if self.capped and self.metric == "posterior":
            raise InputError("A cap on error needs --metric count, whose errors are exact. Or give --loss instead.")
        if self.rule == "population" and self.prior != 0.5:
            raise InputError("--prior is for --rule two-point. The population rule's prior is the population.")

    @property
    def caps(self) -> Floats:
        """The most false passes, false fails and both."""
        return np.array([self.max_false_pass or 1.0, self.max_false_fail or 1.0, self.max_error or 1.0])

    @property
    def capped(self) -> bool:
        """Whether errors are capped, in place of losses."""
        return any(cap is not None for cap in (self.max_false_pass, self.max_false_fail, self.max_error))

    @property
    def costs(self) -> Floats:
        """The cost of each stage."""
        return np.ones(self.max_testlets) * self.cost


def loss_of(value: Any) -> tuple[float, float] | None:
    """Losses from a pair or from text such as 40/20."""
    parts = [number_of(part) for part in value.split("/")] if isinstance(value, str) else list(several(value))
    if value is not None and (len(parts) != 2 or None in parts):
        raise InputError(f"--loss is {value!r}, but must be the loss of a false pass and of a false fail, as in 40/20.")
    return None if value is None else (parts[0], parts[1])  # type: ignore[return-value]


def content_of(value: Any) -> Mapping[str, int] | None:
    """Content counts from a mapping, or from text such as A=6,B=4. "none" is no counts."""
    if isinstance(value, str):
        pairs: Sequence[tuple[str, str]] = re.findall(r"\s*([^=]+?)\s*=\s*(\d+)\s*(?:,|$)", value)
        if value.lower() != "none" and not 0 < len(dict(pairs)) == value.count("="):
            raise InputError(f"--content is {value!r}, but must give each subscale once with its count, as in A=6,B=4.")
        return {name: int(count) for name, count in pairs}
    for name, count in (value or {}).items():
        check_number(f"The content count of {name}", count, 0, 10**6, whole=True)
    return None if value is None else {str(name): count for name, count in value.items()}
