"""How accurate and how repeatable the decisions are."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.diagnostics.booklets import Booklet
from ogive.diagnostics.curve_fit import CurveFit
from ogive.items.bank import ItemBank
from ogive.items.standard import Standard
from ogive.kernels.arrays import Floats
from ogive.kernels.convolution import score_distribution
from ogive.scoring.decisions import SLACK
from ogive.scoring.forms import Form
from ogive.values import record


def raw_cuts(form: Form, bank: ItemBank, standard: Standard) -> Floats:
    """The least raw score on a form that reaches each cut. On theta, that is exact under the Rasch model."""
    cuts, scores = np.array(standard.cuts), np.append(form.scores, np.inf)
    if standard.basis == "score":
        return scores[np.searchsorted(form.scores, form.expected(cuts) - SLACK)]
    theta = np.fmax.accumulate(np.nan_to_num(form.measures(bank.estimator, bank.prior).theta, nan=-np.inf))
    return scores[np.searchsorted(theta, cuts)]


def _by_pattern(form: Form, bank: ItemBank, cut: float, nodes: Floats) -> Floats:
    """The chance that a pattern's measure reaches a cut, which is when its estimating equation is positive there."""
    curves, at = form.curves, np.array([cut])
    slopes, owner = curves.slopes(at)[:, 0], np.repeat(np.arange(curves.n_items), curves.top + 1)
    above = slopes - np.minimum.reduceat(slopes, curves.offsets[:-1])[owner]
    unit = np.maximum.reduceat(above, curves.offsets[:-1]).sum() / np.clip(
        20 * curves.n_items, 1, max(3000, 2 * curves.n_items)
    )
    points = np.rint(above / unit).astype(np.int64)
    penalty = (bank.prior.mean - cut) / bank.prior.sd**2 * (bank.estimator in ("eap", "map"))
    if bank.estimator == "wle":
        penalty = curves.bias(at).sum() / (2 * curves.information(at).sum())
    # The slopes sum to 0 on average at the cut, which places the threshold free of the rounding.
    needed = points @ curves.probabilities(at)[:, 0] - penalty / unit
    chances = score_distribution(curves.probabilities(nodes), curves.offsets, points)
    return np.asarray(np.clip(np.arange(len(chances)) + 0.5 - needed, 0, 1) @ chances)


@record
class Classifier:
    """Expected decisions for people spread over `nodes` as `weights` says, on these booklets."""

    bank: ItemBank
    booklets: Sequence[Booklet]
    nodes: Floats
    weights: Floats

    @classmethod
    def of(cls, bank: ItemBank, booklets: Sequence[Booklet], found: CurveFit) -> "Classifier":
        """For the people in a sample: their summed posteriors, which need not be normal."""
        likely = found.nodes[found.mass > 1e-9 * found.mass.max()]
        nodes = np.linspace(likely[0], likely[-1], int(np.clip(4 * len(likely), 160, 400)))
        weights = np.exp(np.interp(nodes, found.nodes, np.log(found.mass + 1e-300)))
        return cls(bank, booklets[:20], nodes, weights / weights.sum())

    def _reached(self, form: Form, standards: Sequence[Standard]) -> list[Floats]:
        """For each standard, cuts by nodes: the chance of reaching the cut."""
        if standards[0].basis == "theta" and not form.sufficient:
            return [np.array([_by_pattern(form, self.bank, cut, self.nodes) for cut in s.cuts]) for s in standards]
        chances = form.distribution(self.nodes)
        return [(form.scores >= raw_cuts(form, self.bank, s)[:, None]) @ chances for s in standards]

    def figures(self, standards: Sequence[Standard]) -> pl.DataFrame:
        """For each standard: the expected pass rate, errors, accuracy and consistency, as shares of everyone."""
        out, step = np.zeros((len(standards), 5)), self.nodes[1] - self.nodes[0]
        ones = np.ones((1, len(self.nodes)))
        for booklet in self.booklets:
            for row, standard, reached in zip(out, standards, self._reached(booklet.form, standards), strict=True):
                truly = np.clip((self.nodes - np.array(standard.cuts)[:, None]) / step + 0.5, 0, 1)
                given, true = (-np.diff(np.vstack([ones, part, 0 * ones]), axis=0) for part in (reached, truly))
                parts = reached[0], reached[0] * true[0], given[0] * truly[0], (given * true).sum(0), (given**2).sum(0)
                row += booklet.takers * np.array(parts) @ self.weights
        names = ["expected_pass_rate", "false_pass", "false_fail", "accuracy", "consistency"]
        return pl.DataFrame(out / sum(booklet.takers for booklet in self.booklets), names, orient="row")
