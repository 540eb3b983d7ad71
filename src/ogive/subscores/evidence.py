"""What each subscale's own answers say about a person, and the one step that joins them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.data.responses import Block, Responses, Selection, thinned
from ogive.items.item import countable, lattice
from ogive.items.quadrature import PROBES, Population, node_spacing, nodes_between, sharpness
from ogive.items.subscore_model import Method, Subscale
from ogive.kernels.arrays import Floats, Ints, Singles, ratio, starts_of
from ogive.kernels.convolution import form_scores, score_chances
from ogive.kernels.counting import totals
from ogive.kernels.posterior import DENSITIES
from ogive.kernels.propagation import Exact, Joint, propagate
from ogive.kernels.rows import Rows, form_sums
from ogive.scoring.classical import Parts
from ogive.scoring.forms import posterior_moments
from ogive.scoring.measures import longest, patterns, posteriors
from ogive.values import record


class Evidence(NamedTuple):
    """Persons by subscales. `own` is the unaugmented score, and is NaN where the `share` of items is 0.

    For the full posterior, `row` points into `likelihoods`, which are on `nodes` in standard units.
    """

    own: Floats
    variance: Floats
    share: Floats
    row: Ints
    likelihoods: Singles
    nodes: Floats
    weights: Floats


@record
class Witness:
    """Finds the evidence in blocks of some responses. `selections` pick each subscale's items."""

    method: Method
    subscales: Sequence[Subscale]
    selections: Sequence[Selection]

    @classmethod
    def of(cls, responses: Responses, method: Method, subscales: Sequence[Subscale]) -> "Witness":
        """A witness for these responses."""
        chosen = (countable(scale.items) if method == "summed" else scale.measuring for scale in subscales)
        return cls(method, subscales, [responses.selection(items) for items in chosen])

    @cached_property
    def _information(self) -> list[Floats]:
        return [scale.curves.information(scale.unit * PROBES) * scale.unit**2 for scale in self.subscales]

    def _nodes(self, most: int) -> Floats:
        """Nodes for the narrowest posterior. With the other subscales' help, that is the whole test's."""
        pools = [np.vstack(self._information)] if self.method == "bayes" else self._information
        best = max(np.sort(pool, axis=0)[-most:].sum(axis=0).max() for pool in pools)
        return nodes_between(-6.5, 6.5, node_spacing(best, max(map(sharpness, self._information)), 1.0))

    def _likelihoods(self, scale: Subscale, rows: Rows, theta: Floats) -> tuple[Floats, Ints]:
        """Likelihoods at some values of theta, and each person's row of them."""
        curves = scale.curves
        if self.method == "summed-eap":
            steps = lattice(scale.measuring)[2]
            pairs, label = form_scores(rows, totals(rows, curves.offsets, steps.astype(np.float64)).astype(np.int64))
            return score_chances(pairs, curves.probabilities(theta), curves.offsets, steps), label
        unique, label = patterns(rows, curves)
        return posteriors(unique, curves, theta, np.ones(len(theta)), DENSITIES).densities, label

    def __call__(self, block: Block, stride: int = 1) -> Evidence:
        """The evidence on one person in `stride`."""
        samples = [thinned(selection(block), stride) for selection in self.selections]
        shape = (len(samples[0].weights), len(samples))
        own, variance, share, row = np.empty(shape), np.zeros(shape), np.empty(shape), np.full(shape, -1)
        tables: list[Singles] = []
        nodes = np.arange(2.0) if self.method == "summed" else self._nodes(longest(block.scores))
        for v, (scale, (rows, _, _)) in enumerate(zip(self.subscales, samples, strict=True)):
            if self.method == "summed":
                parts = Parts(countable(scale.items), np.zeros(len(scale.items), np.int64), np.array(scale.item_means))
                own[:, v : v + 1], share[:, v : v + 1] = parts.scores(rows)
                continue
            likelihood, label = self._likelihoods(scale, rows, scale.unit * nodes)
            mean, spread = posterior_moments(likelihood, scale.unit * nodes, Population().weights(nodes))
            share[:, v] = form_sums(rows, np.array(scale.shares))[rows.form]
            own[:, v], variance[:, v] = np.where(share[:, v] > 0, mean[label], np.nan), spread[label]
            if self.method == "bayes":
                row[:, v] = np.where(share[:, v] > 0, label + starts_of([len(t) for t in tables])[-1], -1)
                tables.append(np.maximum(likelihood, 1e-36).astype(np.float32))
        likelihoods = np.concatenate(tables) if tables else np.zeros((0, 2), np.float32)
        return Evidence(own, variance, share, row, likelihoods, nodes, samples[0].weights)


def unshrunk(eap: Floats, share: Floats, error: Floats, true_variance: Floats) -> Floats:
    """EAPs divided by their reliability, which makes them err about the true score as summed scores do."""
    return eap * (1 + ratio(error, share * true_variance))


def join(evidence: Evidence, method: Method, subscales: Sequence[Subscale], correlations: Floats) -> Joint:
    """Augment: each person's posterior, in SDs from each subscale's mean."""
    mean, sd, error = np.array([(scale.mean, scale.sd, scale.error) for scale in subscales]).T
    if method == "bayes":
        # The site that turns the prior into the subscale's own posterior is a good start.
        precision = np.maximum(ratio(sd**2, evidence.variance, 1.0) - 1, 0.0) * (evidence.share > 0)
        shift = evidence.own / sd * (1 + precision)
    else:
        observed = evidence.own if method == "summed" else unshrunk(evidence.own, evidence.share, error, sd**2)
        precision = evidence.share * sd**2 / error
        shift = precision * (observed - mean) / sd
    exact = Exact(evidence.likelihoods, evidence.row, evidence.nodes[0], evidence.nodes[1] - evidence.nodes[0])
    return propagate(np.array(correlations, np.float64), precision, np.nan_to_num(shift), exact, evidence.weights)
