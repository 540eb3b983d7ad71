"""Fitting a subscore model, by any of the four methods."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive import limits, progress
from ogive.data.blocks import Blocks
from ogive.data.responses import Responses
from ogive.items.item import Item, countable
from ogive.items.subscore_model import Method, Subscale, SubscoreModel
from ogive.kernels.arrays import Floats, ratio
from ogive.notices import Level, Notice, notice_about
from ogive.scoring.classical import SummedMoments, covariance_of, pair_sums, summed_moments
from ogive.subscores.correlations import most_likely, nearest_valid
from ogive.subscores.evidence import Evidence, Witness, join, unshrunk
from ogive.subscores.value import prmse, verdict
from ogive.values import record

METHODS = ("bayes", "summed", "summed-eap", "pattern-eap")
LEAST_RELIABILITY = 0.02
MOST_SUBSCORES = 1_000_000
"""Past twice this many persons times subscales, the IRT methods are fitted to a sample this large."""


@record
class SubscoreFit:
    """A model with, for each of its subscales, the reliability before and after and the three PRMSEs."""

    model: SubscoreModel
    reliability: Floats
    augmented_reliability: Floats
    prmse: Floats
    notices: tuple[Notice, ...]


def members_of(items: Sequence[Item]) -> dict[str, list[Item]]:
    """The scored items of each subscale, in the order of first appearance."""
    members: dict[str, list[Item]] = {}
    for item in items:
        if item.scored and item.subscale:
            bare = Item(item.name, item.subscale, codes=item.codes, model=item.model)
            members.setdefault(item.subscale, []).append(bare)
    limits.SUBSCALES.check(len(members), "The items")
    return members


def scorable(members: dict[str, list[Item]]) -> tuple[dict[str, list[Item]], list[Notice]]:
    """The subscales that have two items on which people differ, and a notice of the others."""
    kept = {name: items for name, items in members.items() if sum(len(item.codes) > 1 for item in items) >= 2}
    message = "A subscale needs two items on which people differ, or its reliability is unknown. No subscores for {}."
    return kept, notice_about((name for name in members if name not in kept), "short_subscales", message)


def _true_scores(covariance: Floats, error: Floats) -> tuple[Floats, Floats, bool]:
    """The true SDs and correlations, and whether the correlations needed repair."""
    variance = np.maximum(np.nan_to_num(np.diag(covariance)), 1e-9)
    sd = np.sqrt(np.maximum(variance - error, LEAST_RELIABILITY * variance))
    return sd, *nearest_valid(covariance / np.outer(sd, sd))


def _summed(members: dict[str, list[Item]], moments: SummedMoments) -> tuple[list[Subscale], Floats, bool]:
    size = len(members)
    usual, whole = np.nan_to_num(moments.usual_error[:size]), np.nan_to_num(moments.error[:size])
    sd, matrix, repaired = _true_scores(moments.covariance[:size, :size], usual)
    error = np.maximum(ratio(whole, usual, 1.0) * (np.nan_to_num(np.diag(moments.covariance)[:size]) - sd**2), 1e-6)
    subscales = []
    for v, (name, items) in enumerate(members.items()):
        means = tuple(moments.parts.item_means[moments.parts.part == v].tolist())
        plain = tuple(item.but(model=None) for item in items)
        subscales.append(Subscale(name, plain, float(moments.mean[v]), float(sd[v]), 1.0, float(error[v]), (), means))
    return subscales, matrix, repaired


def _own_sums(evidence: Evidence) -> tuple[Floats, Floats]:
    seen = evidence.share > 0
    columns = np.stack([evidence.variance * seen, evidence.share, ratio(1.0, evidence.share, 0.0)])
    return pair_sums(evidence.own, evidence.weights), evidence.weights @ columns


def _unshrunk_sums(evidence: Evidence, error: Floats, true_variance: Floats) -> Floats:
    return pair_sums(unshrunk(evidence.own, evidence.share, error, true_variance), evidence.weights)


def _linear(evidence: Blocks[Evidence], subscales: Sequence[Subscale]) -> tuple[list[Subscale], Floats, Floats, bool]:
    """The paper's model for EAPs, with their reliabilities."""
    sums, columns = evidence.sum(_own_sums)
    posterior, share, _ = ratio(columns, np.diag(sums[0]), 1.0)
    spread = np.nan_to_num(np.diag(covariance_of(sums)[1]))
    reliability = np.clip(spread / (spread + posterior), LEAST_RELIABILITY, 0.9999)
    true_variance = spread + posterior
    error = true_variance * (1 / reliability - 1) * share
    mean, covariance = covariance_of(evidence.sum(_unshrunk_sums, error, true_variance))
    sd = np.sqrt(true_variance)
    matrix, repaired = nearest_valid(covariance / np.outer(sd, sd))
    rows = zip(subscales, np.nan_to_num(mean).tolist(), sd.tolist(), error.tolist(), strict=True)
    return [replace(scale, mean=m, sd=s, error=e) for scale, m, s, e in rows], matrix, reliability, repaired


def _remaining(evidence: Evidence, model: SubscoreModel, complete_only: bool) -> Floats:
    """The weighted sum of the posterior variances of those who saw each subscale, and their weight."""
    weights = evidence.weights[:, None] * (evidence.share > 0)
    if complete_only:
        weights = weights * (evidence.share > 1 - 1e-9).all(axis=1, keepdims=True)
    variance = join(evidence, model.method, model.subscales, np.array(model.correlations)).variance
    return np.stack([(weights * variance).sum(axis=0), weights.sum(axis=0)])


def _moments(responses: Responses, members: dict[str, list[Item]], items: Sequence[Item]) -> SummedMoments:
    """The moments of the subscales' summed scores. All other scored items make one more part."""
    number = {name: v for v, name in enumerate(members)}
    counted = countable([item.but(parameters={}) for item in items if item.scored])
    part = np.array([number.get(item.subscale or "", len(members)) for item in counted])
    return summed_moments(responses.sample(counted), counted, part)


def fit_subscores(
    responses: Responses,
    items: Sequence[Item],
    members: dict[str, list[Item]],
    method: Method,
    calibrated: Callable[[str], tuple[Subscale, bool]],
) -> SubscoreFit:
    """Fit the model. The IRT methods get each subscale's parameters from `calibrated`."""
    progress.report("Fitting the subscores")
    names, notices = list(members), []
    moments = _moments(responses, members, items)
    subscales, matrix, repaired = _summed(members, moments)
    sd = np.array([scale.sd for scale in subscales])
    shares = prmse(matrix * np.outer(sd, sd), np.nan_to_num(moments.covariance) + 1e-12 * np.eye(len(moments.mean)))
    reliability = shares[:, 0]
    if method != "summed":
        fitted = [calibrated(name) for name in names]
        subscales = [scale for scale, _ in fitted]
        message = "Too little is known of {} to calibrate it alone, so its items keep their whole-test parameters."
        notices += notice_about((s.name for s, lent in fitted if lent), "borrowed_parameters", message, Level.NOTE)
    stride = 1 if method == "summed" else max(responses.n_persons * len(names) // MOST_SUBSCORES, 1)
    evidence = responses.blocks.derive(Witness.of(responses, method, subscales), stride)
    if method != "summed":
        linear, matrix, reliability, repaired = _linear(evidence, subscales)
        subscales = subscales if method == "bayes" else linear
    if method == "bayes":
        (matrix, converged), repaired = most_likely(evidence, subscales, matrix), False
        if not converged:
            notices.append(
                Notice("not_converged", "The subscales' correlations did not converge.", level=Level.SERIOUS)
            )
    judged = tuple(replace(scale, verdict=verdict(*row)) for scale, row in zip(subscales, shares, strict=True))
    model = SubscoreModel(method, judged, tuple(map(tuple, matrix.tolist())))
    remaining = ratio(*evidence.sum(_remaining, model, method == "summed" and moments.complete >= 0.5))
    notices += _indistinct(names, matrix, repaired)
    unreliable = (name for name, value in zip(names, reliability, strict=True) if value < 0.1)
    message = "The items of {} hardly agree with each other, so that subscore is mostly noise or borrowed."
    notices += notice_about(unreliable, "unreliable_subscales", message)
    return SubscoreFit(model, reliability, np.clip(1 - remaining, reliability, 1), shares, tuple(notices))


def _indistinct(names: Sequence[str], matrix: Floats, repaired: bool) -> list[Notice]:
    values, vectors = np.linalg.eigh(matrix)
    involved = [
        name for name, weight in zip(names, (vectors[:, values < 0.05] ** 2).sum(axis=1), strict=True) if weight > 0.04
    ]
    if repaired:
        message = (
            "The estimated true covariance of the subscales is impossible (not positive definite), and was repaired "
            "to the nearest valid one. It means that {} cannot be told apart."
        )
        return notice_about(involved or names, "covariance_repaired", message)
    message = "The true scores of {} are almost perfectly related, so those subscales cannot be told apart."
    return notice_about(involved, "indistinct_subscales", message, Level.NOTE)
