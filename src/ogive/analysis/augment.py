"""Augmented subscores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Unpack

import numpy as np
import polars as pl

from ogive.calibration.estimation import Job
from ogive.calibration.fitting import fit_items, group_sizes
from ogive.calibration.preparation import counts_by_code, prepare_items
from ogive.data.options import ReadingOptions
from ogive.data.reading import as_responses
from ogive.data.responses import Responses, thinned_block
from ogive.data.tables import Source
from ogive.items.bank import ItemBank
from ogive.items.item import Item
from ogive.items.models import ItemModel, find_model
from ogive.items.subscore_model import Method, SubscoreModel
from ogive.kernels.threads import serial_blas
from ogive.notices import InputError, Notice, check_choice, ranked, warn
from ogive.report.notebook import Shown
from ogive.subscores.calibration import calibrated
from ogive.subscores.fitting import METHODS, SubscoreFit, fit_subscores, members_of, scorable
from ogive.subscores.scores import Subscorer
from ogive.subscores.value import TOO_SHORT


@dataclass(frozen=True, eq=False, repr=False)
class Augmentation(Shown):
    """Subscores, with the model behind them. `sizes` counts the items of every subscale."""

    responses: Responses
    fit: SubscoreFit
    sizes: dict[str, int]
    notices: tuple[Notice, ...]

    @property
    def model(self) -> SubscoreModel:
        """The fitted model, as a bank keeps it."""
        return self.fit.model

    def pieces(self) -> Iterator[pl.DataFrame]:
        """`scores`, a block of persons at a time."""
        return self.responses.blocks.map(Subscorer.of(self.responses, self.model))

    @cached_property
    def scores(self) -> pl.DataFrame:
        """As subscores.csv: a row for each person and subscale."""
        return pl.concat(self.pieces())

    @cached_property
    def some_scores(self) -> pl.DataFrame:
        """`scores` or, of many people, those of a scattered 10,000 or more."""
        if (stride := self.responses.n_persons // 10_000) < 2:
            return self.scores
        some = self.responses.blocks.derive(thinned_block, stride)
        return pl.concat(some.map(Subscorer.of(self.responses, self.model)))

    @cached_property
    def subscales(self) -> pl.DataFrame:
        """As subscales.csv: each subscale's reliability before and after, its PRMSEs and its verdict."""
        fit, scales = self.fit, self.model.subscales
        found = pl.DataFrame(
            {"subscale": [scale.name for scale in scales], "reliability": fit.reliability}
            | {"augmented_reliability": fit.augmented_reliability}
            | dict(zip(("prmse_s", "prmse_x", "prmse_sx"), fit.prmse.T, strict=True))
            | {"verdict": [scale.verdict for scale in scales]}
        )
        every = pl.DataFrame({"subscale": list(self.sizes), "n_items": list(self.sizes.values())})
        return every.join(found, "subscale", "left", maintain_order="left").with_columns(
            pl.col("verdict").fill_null(TOO_SHORT)
        )

    def _square(self, matrix: np.ndarray) -> pl.DataFrame:
        names = [scale.name for scale in self.model.subscales]
        label = "subscale" + "_" * max((len(name) for name in names if name.startswith("subscale")), default=0) * (
            "subscale" in names
        )
        return pl.DataFrame({label: names} | dict(zip(names, matrix.T, strict=True)))

    @cached_property
    def correlations(self) -> pl.DataFrame:
        """The correlations of the true scores."""
        return self._square(np.array(self.model.correlations))

    @cached_property
    def weights(self) -> pl.DataFrame:
        """The weight of each column's observed score in each row's augmented score, for a typical person."""
        sd = np.array([scale.sd for scale in self.model.subscales])
        true = np.array(self.model.correlations) * np.outer(sd, sd)
        return self._square(np.linalg.solve(true + np.diag(sd**2 * (1 / self.fit.reliability - 1)), true).T)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        return f"Subscores by the {self.model.method} method", self.subscales


def augmentation(
    job: Job, items: Sequence[Item], method: Method, whole: Callable[[], ItemBank]
) -> tuple[Augmentation | None, list[Notice]]:
    """The subscores of these items, if any subscale can be scored, and the notices."""
    members = members_of(items)
    kept, notices = scorable(members)
    if not kept:
        return None, notices
    with serial_blas():
        fit = fit_subscores(job.responses, items, kept, method, lambda name: calibrated(name, kept[name], job, whole))
    notices += fit.notices
    return Augmentation(job.responses, fit, {name: len(own) for name, own in members.items()}, ranked(notices)), notices


NO_SUBSCALES = "No item has a subscale. Give the items table a `subscale` column."


def augment(
    responses: Source,
    method: Method = "bayes",
    model: str | ItemModel = "rasch",
    *,
    subscales: Sequence[object] | None = None,
    **reading: Unpack[ReadingOptions],
) -> Augmentation:
    """Subscores that borrow strength from each other. They are for diagnosis, never for ranking or passing.

    `method` is "bayes", "summed", "summed-eap" or "pattern-eap". Summed scores are in points. The others
    are in theta, with each subscale calibrated by itself under `model` and its mean at 0. `subscales`
    gives a label for each item, in place of the items table's. A person who lacks a subscale is scored
    from the others.

    >>> import ogive
    >>> answers = ogive.simulate({"item": list("abcdefgh"), "difficulty": [-1, 0, 0, 1] * 2}, 500, seed=1)
    >>> augment(answers, "summed", subscales=list("AAAABBBB")).scores.shape
    (1000, 8)
    """
    check_choice("method", method, METHODS)
    read = as_responses(responses, reading)
    read = read if subscales is None else read.with_subscales(list(subscales))
    if not any(item.subscale for item in read.items):
        raise InputError(f"{NO_SUBSCALES} In Python, subscales= also takes a label for each item.")
    counts = counts_by_code(read)
    if method == "summed":
        read, model = replace(read, items=tuple(item.but(model=None) for item in read.items)), "rasch"
    items, notices = prepare_items(read, counts, find_model(model), None)
    job = Job(read, items, counts, group_sizes(read)).only(
        [n for n, item in enumerate(items) if item.model and item.scored]
    )
    found, own = augmentation(
        job, items, method, cache(lambda: fit_items(read, model, "mml", priors=True, se=False).bank)
    )
    if found is None:
        raise InputError(own[0].message if own else NO_SUBSCALES)
    found = replace(found, notices=ranked([*read.notices, *notices, *own]))
    warn(found.notices)
    return found
