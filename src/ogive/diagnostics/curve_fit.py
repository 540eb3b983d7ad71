"""How far the answers lie from the item curves, judged by posteriors and so free of measurement error."""

from functools import cached_property

import numpy as np

from ogive.data.blocks import Blocks
from ogive.data.responses import Sample, thinned
from ogive.items.bank import ItemBank
from ogive.items.curves import Curves
from ogive.items.quadrature import scoring_nodes
from ogive.kernels.arrays import Floats, ratio
from ogive.kernels.posterior import COUNTS
from ogive.scoring.measures import longest, posteriors
from ogive.values import record


def _longest(sample: Sample) -> int:
    return longest(sample.rows)


def _counts(sample: Sample, curves: Curves, nodes: Floats, prior: Floats, stride: int) -> tuple[Floats, Floats, float]:
    rows, weights, _ = thinned(sample, stride)
    weights = weights * (np.diff(rows.start) > 0)
    found = posteriors(rows, curves, nodes, prior, COUNTS, weights)
    return found.counts, found.mass[0], float(found.log_marginal @ weights)


@record
class CurveFit:
    """The expected counts (cells by nodes) and persons (by node) in a sample, and its marginal log-likelihood."""

    curves: Curves
    nodes: Floats
    counts: Floats
    mass: Floats
    loglik: float

    @classmethod
    def of(cls, sample: Blocks[Sample], bank: ItemBank, stride: int = 1) -> "CurveFit":
        """The counts of one person in `stride`, weighted to stand for all."""
        nodes = scoring_nodes(bank.curves, bank.prior, max(sample.map(_longest)))
        return cls(bank.curves, nodes, *sample.sum(_counts, bank.curves, nodes, bank.prior.weights(nodes), stride))

    @cached_property
    def _takers(self) -> Floats:
        return self.curves.by_item(self.counts)

    @cached_property
    def rmsd(self) -> Floats:
        """The root mean square gap between observed and modelled chances, over categories and the normal takers."""
        shares = ratio(self._takers, self._takers.sum(axis=1, keepdims=True), 0.0)
        squares = (self.nodes - (shares @ self.nodes)[:, None]) ** 2
        weights = np.exp(-0.5 * ratio(squares, (shares * squares).sum(axis=1, keepdims=True), 0.0)) * (shares > 1e-9)
        takers = np.repeat(self._takers, self.curves.top + 1, axis=0)
        gaps = self.curves.by_item((ratio(self.counts, takers, 0.0) - self.curves.probabilities(self.nodes)) ** 2)
        return np.sqrt(ratio((gaps * weights).sum(axis=1), weights.sum(axis=1) * (self.curves.top + 1)))

    def displacement(self) -> tuple[Floats, Floats]:
        """How much harder each item is than its parameters say, in logits, with the standard error."""
        shift, information = np.zeros((2, self.curves.n_items))
        for family in self.curves.families:
            for number, params, cells in zip(family.index, family.params, self.curves.cells(family), strict=True):
                for _ in range(20):
                    theta = self.nodes - shift[number]
                    slopes = family.model.slopes(params[None], theta)[0]
                    chances = family.model.probabilities(params[None], theta)[0]
                    information[number] = (chances * slopes**2 * self._takers[number]).sum() + 1e-9
                    step = float(np.clip((self.counts[cells] * slopes).sum() / information[number], -1, 1))
                    shift[number] -= step
                    if abs(step) < 1e-3:
                        break
        return shift, information**-0.5
