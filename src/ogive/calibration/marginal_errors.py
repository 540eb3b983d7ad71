"""Standard errors of marginal estimates, from the observed information."""

from typing import NamedTuple

import numpy as np

from ogive.calibration.groups import FENCE, densities
from ogive.calibration.marginal import Expected, MarginalFit
from ogive.calibration.pooling import condensed
from ogive.calibration.slots import WHOLE_MATRIX, invert
from ogive.data.responses import Sample, thinned
from ogive.items.curves import Family
from ogive.kernels.arrays import Floats, Ints, starts_of
from ogive.kernels.information import Scores, add_packed, project
from ogive.kernels.packing import pack
from ogive.kernels.posterior import COUNTS, DENSITIES, e_step
from ogive.kernels.rows import form_sums


class _Tables(NamedTuple):
    offsets: Ints
    probability: Floats
    prior: Floats
    nodes: Floats
    scores: Scores
    shape: tuple[int, int]


def _batches(form: Ints, persons: Ints, by_form: bool) -> list[tuple[Ints, bool]]:
    """The takers of each common form, if they are wanted apart, and then everyone else."""
    common = (np.bincount(form)[form[persons]] >= 16) & by_form
    ordered = persons[common][np.argsort(form[persons[common]], kind="stable")]
    takers = np.split(ordered, np.flatnonzero(np.diff(form[ordered])) + 1)
    return [*((own, True) for own in takers), (persons[~common], False)]


def _missing(sample: Sample, tables: _Tables, stride: int) -> tuple[Expected, Floats]:
    """The sums of an E-step, and the missing information."""
    rows, weights, groups = condensed(thinned(sample, stride), len(tables.prior))
    packed = pack(rows, tables.offsets)
    found = e_step(packed, tables.probability, tables.prior, tables.nodes, groups, weights, COUNTS | DENSITIES)
    out, starts = np.zeros(tables.shape), tables.scores.parameter_start
    widths = np.diff(starts)
    longest = int(form_sums(rows, widths[:-1]).max(initial=0)) + int(widths[-1])
    # A matrix product is some fifty times faster than adding entries one by one, so it pays even if sparse.
    dense = len(out) == out.shape[1] and len(out) <= 7 * longest
    buffer = np.empty((1024, len(out) if dense else max(longest, 1)), np.float32)
    columns = np.empty((0 if dense else 256, buffer.shape[1]), np.int64)
    for persons, one_form in _batches(rows.form, np.flatnonzero(weights), not dense and len(out) == out.shape[1]):
        while len(persons):
            done, used = project(rows, persons, found.densities, groups, weights, tables.scores, buffer, columns)
            if dense:
                out += buffer[:used].T @ buffer[:used]
            elif one_form:
                index = columns[0][columns[0] >= 0]
                out[np.ix_(index, index)] += (buffer[:used].T @ buffer[:used])[: len(index), : len(index)]
            else:
                add_packed(buffer[:used], columns, np.repeat(starts[:-1], widths), out)
            persons = persons[done:]
    return Expected(0.0, found.counts, found.mass), out


def _complete(family: Family, counts: Floats, nodes: Floats) -> Floats:
    """Each item's information if theta were known, from differences of its gradient."""
    model, params = family.model, family.params
    columns = [
        np.einsum("ipkq,ikq->ip", model.gradients(params - s, nodes) - model.gradients(params + s, nodes), counts)
        for s in 1e-4 * np.eye(params.shape[1])
    ]
    hessian = np.stack(columns, axis=2) / 2e-4
    return np.asarray((hessian + hessian.transpose(0, 2, 1)) / 2)


def marginal_covariances(fit: MarginalFit, stride: int = 1) -> tuple[list[Floats], Floats]:
    """The covariance of each item's parameters, by family, and the SEs of `fit.natural`.

    The information is found from every `stride`th person.
    """
    likelihood, curves, nodes = fit.likelihood, fit.curves, fit.nodes
    slots, tail, n_groups = likelihood.slots, fit.x[likelihood.slots.size :], len(fit.natural)
    n_listed, widths = int(slots.item_starts[-1]), np.diff(slots.item_starts)
    whole = n_listed <= WHOLE_MATRIX
    score_start = starts_of(widths * (curves.top + 1))
    score = np.empty((score_start[-1], len(nodes)))
    for family in curves.families:
        own = family.model.gradients(family.params, nodes).transpose(0, 2, 1, 3)
        own = own.reshape(len(family.index), -1, len(nodes))
        score[score_start[family.index, None] + np.arange(own.shape[1])] = own
    prior, natural_score = densities(fit.natural, nodes)
    jacobian = likelihood.groups.jacobian(tail).reshape(len(tail), n_groups, 2)
    group_score = (jacobian.transpose(1, 0, 2) @ natural_score).reshape(-1, len(nodes))
    # A constant has no covariance, and taking it out keeps single precision from adding one.
    score = np.vstack([score, group_score])
    score -= score @ prior.mean(axis=0)[:, None]
    parameter_start = np.append(slots.item_starts, n_listed + len(tail) * whole)
    shape = (n_listed + len(tail),) * 2 if whole else (n_listed, int(widths.max()))
    tables = _Tables(
        curves.offsets,
        curves.probabilities(nodes),
        prior,
        nodes,
        Scores(score.astype(np.float32), score_start, parameter_start),
        shape,
    )
    found, missing = likelihood.sample.sum(_missing, tables, stride)
    blocks = [
        _complete(family, found.counts[curves.cells(family)], nodes)
        + precision[:, :, None] * np.eye(precision.shape[1])
        for family, (_, precision) in zip(curves.families, likelihood.normal_priors, strict=True)
    ]
    if not whole:
        left = [
            block - missing[listed, : listed.shape[1]] for block, listed in zip(blocks, slots.listed(), strict=True)
        ]
        common = list(fit.curvature.common_errors[:, : slots.size])
        return slots.approximate_blocks(left, common), np.full((n_groups, 2), np.nan)
    information = -missing
    for block, listed in zip(blocks, slots.listed(), strict=True):
        information[listed[:, :, None], listed[:, None, :]] += block
    fences = np.diag(FENCE * (likelihood.groups.excess(tail) != 0))
    complete = _group_information(fit.natural, nodes, found.mass)
    information[n_listed:, n_listed:] += np.einsum("agi,gij,bgj->ab", jacobian, complete, jacobian) + fences
    covariance = invert(slots.fold(information))
    flat = jacobian.reshape(len(tail), 2 * n_groups)
    variances = (flat * (covariance[slots.size :, slots.size :] @ flat)).sum(axis=0).reshape(n_groups, 2)
    return slots.own_blocks(covariance), np.sqrt(np.where(variances > 1e-16, variances, np.nan))


def _group_information(natural: Floats, nodes: Floats, mass: Floats) -> Floats:
    """Each group's information on its mean and log SD if theta were known."""
    changes = [densities(natural - s, nodes)[1] - densities(natural + s, nodes)[1] for s in 1e-5 * np.eye(2)]
    return np.concatenate([change @ mass[:, :, None] for change in changes], axis=2) / 2e-5
