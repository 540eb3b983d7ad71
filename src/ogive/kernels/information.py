"""The information lost by not knowing theta: the posterior covariance of the score (Louis, 1982).

A covariance is a sum of squared projections on the posterior's orthonormal polynomials. Scores are
smooth, so a few terms give it all, and the sum over persons becomes one matrix product.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints, Singles
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import Rows

MOST_TERMS = 16


class Scores(NamedTuple):
    """The score functions of item i's value x are rows of `score` from `score_start[i]`.

    There is one for each parameter from `parameter_start[i]`. The population is a last item, whose value is the group.
    """

    score: Singles
    score_start: Ints
    parameter_start: Ints


def project(
    rows: Rows,
    persons: Ints,
    posterior: Floats,
    group: Ints,
    weights: Floats,
    scores: Scores,
    out: Singles,
    columns: Ints,
) -> tuple[int, int]:
    """Fill rows of `out` with the persons' projections. Returns the numbers of persons done and rows used.

    If `columns` is empty, each parameter has its own column. Otherwise a person's parameters are
    packed to the left, and `columns` gets their numbers, padded with -1.
    """
    n_nodes, done = posterior.shape[1], np.zeros(1, np.int64)
    work = np.empty((4, n_nodes), np.float32), np.empty(n_nodes), np.empty(n_nodes), done
    used = _project(rows, persons, posterior, group, weights, scores, work, out, columns)
    return int(done[0]), used


@kernel
def _project(
    rows: Rows,
    persons: Ints,
    posterior: Floats,
    group: Ints,
    weights: Floats,
    scores: Scores,
    work: tuple[Singles, Floats, Floats, Ints],
    out: Singles,
    columns: Ints,
) -> int:
    score, score_start, parameter_start = scores
    n_nodes, n_items, packed = posterior.shape[1], len(parameter_start) - 2, len(columns) > 0
    basis, current, previous, finished = work
    used = 0
    for done in range(len(persons)):
        if used + MOST_TERMS > len(out):
            break
        finished[0] = done + 1
        p = persons[done]
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        post = posterior[p]
        low, high = 0, n_nodes
        while post[low] < 1e-8:
            low += 1
        while post[high - 1] < 1e-8:
            high -= 1
        span = min((high - low + 7) // 8 * 8, n_nodes)
        low = min(low, n_nodes - span)
        post = post[low : low + span]
        for q in range(span):
            current[q], previous[q] = 1.0, 0.0
        norm = everything = 0.0
        root = np.sqrt(weights[p])
        for _ in range(MOST_TERMS // 4):
            for term in range(4):
                centre = square = 0.0
                for q in range(span):
                    centre += post[q] * q * current[q] * current[q]
                for q in range(span):
                    following = (q - centre) * current[q] - norm * previous[q]
                    previous[q], current[q] = current[q], following
                    square += post[q] * following * following
                norm = np.sqrt(square)
                scale = 1.0 / norm if norm > 1e-3 else 0.0
                for q in range(span):
                    current[q] *= scale
                    basis[term, q] = current[q] * post[q] * root
                for column in range(out.shape[1]):
                    out[used + term, column] = 0.0
            column, last = 0, 0.0
            for j in range(len(given) + 1):
                item, value = (np.int64(items[j]), np.int64(given[j])) if j < len(given) else (n_items, group[p])
                count = parameter_start[item + 1] - parameter_start[item]
                column = column if packed else parameter_start[item]
                for k in range(count):
                    row = np.uint64(score_start[item] + value * count + k)
                    s0 = s1 = s2 = s3 = np.float32(0)
                    for q in range(span):
                        s = score[row, np.uint64(low + q)]
                        s0, s1, s2, s3 = (
                            s0 + s * basis[0, q],
                            s1 + s * basis[1, q],
                            s2 + s * basis[2, q],
                            s3 + s * basis[3, q],
                        )
                    out[used, column], out[used + 1, column], out[used + 2, column], out[used + 3, column] = (
                        s0,
                        s1,
                        s2,
                        s3,
                    )
                    everything += float(s0 * s0 + s1 * s1)
                    last += float(s3 * s3)
                    if packed:
                        columns[used // 4, column] = parameter_start[item] + k
                    column += 1
            for rest in range(column, columns.shape[1] if packed else 0):
                columns[used // 4, rest] = -1
            used += 4
            if last <= 5e-4 * everything:
                break
    return used


@kernel
def add_packed(projections: Singles, columns: Ints, first: Ints, out: Floats) -> None:
    """Add the products of packed projections to `out`.

    If that is not square, its rows take only each item's own block, which starts at `first[parameter]`.
    """
    whole = out.shape[0] == out.shape[1]
    for number in range(len(projections) // 4):
        own, index = projections[4 * number : 4 * number + 4], columns[number]
        for a in range(len(index)):
            if index[a] < 0:
                break
            offset = 0 if whole else first[index[a]]
            for b in range(0 if whole else a - (index[a] - offset), len(index)):
                if index[b] < 0 or (not whole and first[index[b]] != offset):
                    break
                product = own[0, a] * own[0, b] + own[1, a] * own[1, b] + own[2, a] * own[2, b] + own[3, a] * own[3, b]
                out[index[a], index[b] - offset] += product
