"""The information lost by not knowing theta: the posterior covariance of the score (Louis, 1982)."""

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import Rows

BUFFER = 256
MOST_TERMS = 16


@kernel
def add_missing_information(
    rows: Rows,
    order: Ints,
    posterior: Floats,
    group: Ints,
    weights: Floats,
    score: Floats,
    score_start: Ints,
    parameter_start: Ints,
    group_score: Floats,
    out: Floats,
) -> None:
    """Add the weighted posterior covariances of the persons' score vectors to `out`.

    The score functions of item i's value x are the rows of `score` from `score_start[i] + x * width`,
    and belong to the parameters from `parameter_start[i]`. Those of the population (`group_score`:
    groups by parameters by nodes) come last. `order` keeps persons of one form together. Where `out`
    is not square, it takes only each item's own block, with rows as parameters.

    A covariance is a sum of squares of projections on the posterior's orthonormal polynomials.
    Scores are smooth, so terms are added four at a time until one is below 1e-5 of their sum.
    """
    n_nodes, n_shared = posterior.shape[1], group_score.shape[1]
    whole = out.shape[0] == out.shape[1]
    index = np.empty(len(out), np.int64)
    basis = np.zeros((4, n_nodes))
    current, previous = np.empty(n_nodes), np.empty(n_nodes)
    buffer = np.empty((0, 0))
    used = width = 0
    form = -1
    for position in range(len(order)):
        p = order[position]
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        if rows.form[p] != form:
            form, width = rows.form[p], 0
            for j in range(len(given)):
                for parameter in range(parameter_start[items[j]], parameter_start[items[j] + 1]):
                    index[width] = parameter
                    width += 1
            for parameter in range(n_shared):
                index[width] = parameter_start[-1] + parameter
                width += 1
            if buffer.shape[1] != width:
                buffer = np.empty((BUFFER + MOST_TERMS, width))
        post = posterior[p]
        low, high = 0, n_nodes
        while post[low] < 1e-11:
            low += 1
        while post[high - 1] < 1e-11:
            high -= 1
        span = min((high - low + 15) // 16 * 16, n_nodes)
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
                    centre += post[q] * q * current[q] ** 2
                for q in range(span):
                    following = (q - centre) * current[q] - norm * previous[q]
                    previous[q], current[q] = current[q], following
                    square += post[q] * following**2
                norm = np.sqrt(square)
                scale = 1.0 / norm if norm > 1e-6 else 0.0
                for q in range(span):
                    current[q] *= scale
                    basis[term, q] = current[q] * post[q] * root
            column, last = 0, 0.0
            for j in range(len(given) + 1):
                source, first, count = group_score[group[p]], 0, n_shared
                if j < len(given):
                    count = parameter_start[items[j] + 1] - parameter_start[items[j]]
                    source, first = score, score_start[items[j]] + given[j] * count
                for row in range(first, first + count):
                    s0 = s1 = s2 = s3 = 0.0
                    for q in range(span):
                        s = source[np.uint64(row), np.uint64(low + q)]
                        s0 += s * basis[0, q]
                        s1 += s * basis[1, q]
                        s2 += s * basis[2, q]
                        s3 += s * basis[3, q]
                    buffer[used, column], buffer[used + 1, column] = s0, s1
                    buffer[used + 2, column], buffer[used + 3, column] = s2, s3
                    everything += s0 * s0 + s1 * s1 + s2 * s2 + s3 * s3
                    last += s3 * s3
                    column += 1
                for a in range(0 if whole else count):
                    for b in range(count):
                        for term in range(used, used + 4):
                            product = buffer[term, column - count + a] * buffer[term, column - count + b]
                            out[index[column - count + a], b] += product
            used += 4 if whole else 0
            if last <= 1e-5 * everything:
                break
        if whole and (used >= BUFFER or position + 1 == len(order) or rows.form[order[position + 1]] != form):
            products = np.dot(buffer[:used].T, buffer[:used])
            for a in range(width):
                target = out[index[a]]
                for b in range(width):
                    target[np.uint64(index[b])] += products[a, b]
            used = 0
