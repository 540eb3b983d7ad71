"""Measures from response patterns, by any estimator."""

from functools import cached_property
from typing import get_args

import numpy as np

from ogive.items.bank import Estimator
from ogive.items.curves import Curves
from ogive.items.quadrature import Population, scoring_nodes
from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.convolution import form_scores
from ogive.kernels.counting import category_totals
from ogive.kernels.packing import pack
from ogive.kernels.posterior import MOMENTS, Posteriors, e_step
from ogive.kernels.recoding import distinct
from ogive.kernels.rows import Rows, filled, form_sums, take
from ogive.notices import check_choice
from ogive.scoring.modal import Equations, Measures, extrapolated
from ogive.values import record

ESTIMATORS = get_args(Estimator)


def patterns(rows: Rows, curves: Curves) -> tuple[Rows, Ints]:
    """Rows that stand for all persons, and each person's row.

    Under the Rasch model one row stands for a form and a raw score, so equal scores tie exactly.
    """
    if curves.rasch:
        pairs, label = form_scores(rows, category_totals(rows))
        form = np.repeat(np.arange(len(pairs.score_start) - 1), np.diff(pairs.score_start))
        return filled(rows, form, pairs.scores, curves.top), label
    if len(rows.values) > 16 * len(rows.form):
        return rows, np.arange(len(rows.form))
    label, first = distinct(rows)
    return take(rows, first), label


def posteriors(
    rows: Rows, curves: Curves, nodes: Floats, prior: Floats, wanted: int, weights: Floats | None = None
) -> Posteriors:
    """The E-step for one population, which has the shares `prior` at the nodes."""
    n = len(rows.form)
    arguments = curves.probabilities(nodes), prior[None], nodes, np.zeros(n, np.int64)
    return e_step(pack(rows, curves.offsets), *arguments, np.ones(n) if weights is None else weights, wanted)


def longest(rows: Rows) -> int:
    """The most answers that anyone has, rounded up so that most files get the same nodes."""
    return 1 << max(int(np.diff(rows.form_start).max(initial=1)) - 1, 63).bit_length()


@record
class Measurer:
    """Measures persons on some curves. `prior` serves EAP and MAP."""

    curves: Curves
    estimator: Estimator
    prior: Population

    def __post_init__(self) -> None:
        check_choice("--estimator", self.estimator, ESTIMATORS)

    @cached_property
    def _equations(self) -> Equations:
        return Equations.of(self.curves, self.estimator, self.prior)

    def __call__(self, rows: Rows) -> Measures:
        """Each person's measure; NaN for one without answers."""
        unique, label = patterns(rows, self.curves)
        return (self._posterior_means(unique) if self.estimator == "eap" else self._modes(unique)).at(label)

    def _posterior_means(self, rows: Rows) -> Measures:
        nodes = scoring_nodes(self.curves, self.prior, longest(rows))
        moments = posteriors(rows, self.curves, nodes, self.prior.weights(nodes), MOMENTS).moments
        moments[np.diff(rows.start) == 0] = np.nan
        return Measures(moments[:, 0], np.sqrt(moments[:, 1]), np.zeros(len(moments), bool))

    def _modes(self, rows: Rows) -> Measures:
        if self.estimator == "ml" and not self.curves.rasch:
            # With guessing, a pattern can have a root far below the estimate for a zero score.
            forms = np.arange(len(rows.form_start) - 1)
            zero = self._equations.solve(filled(rows, forms, 0 * forms, self.curves.top))
            return self._equations.solve(rows, np.where(zero.extreme, zero.theta, -np.inf)[rows.form])
        found = self._equations.solve(rows)
        if self.curves.rasch and self.estimator == "ml" and found.extreme.any():
            most = form_sums(rows, self.curves.top).astype(np.int64)[rows.form]
            total = category_totals(rows)
            ends = np.flatnonzero(found.extreme & (most >= 4) & (total % np.maximum(most, 1) == 0))
            inner = np.abs(total[ends] - np.arange(1, 4)[:, None]).reshape(-1)
            beside = self._equations.solve(filled(rows, np.tile(rows.form[ends], 3), inner, self.curves.top))
            found.theta[ends], found.se[ends] = extrapolated(beside, found.at(ends))
        return found
