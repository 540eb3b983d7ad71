"""The symmetric functions of conditional ML and their derivatives, by the summed-score convolution."""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints, starts_of
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.convolution import FormScores, add_item

RELIABLE = 1e-200


@inner
def _tilt(weight: Floats, offsets: Ints, items: Ints, target: float, theta: float, chance: Floats) -> float:
    """Move theta until the expected score is near the target, and fill in the cells' chances there."""
    for attempt in range(200):
        factor, mean, variance = np.exp(theta), 0.0, 0.0
        for i in items:
            power, total, first, second = 1.0, 0.0, 0.0, 0.0
            for k in range(offsets[i + 1] - offsets[i]):
                term = weight[offsets[i] + k] * power
                chance[offsets[i] + k] = term
                total, first, second = total + term, first + k * term, second + k * k * term
                power *= factor
            for cell in range(offsets[i], offsets[i + 1]):
                chance[cell] /= total
            mean, variance = mean + first / total, variance + second / total - (first / total) ** 2
        if (target - mean) ** 2 < 1e-3 * variance or attempt == 199:
            break
        limit = 1.0 / (1 + attempt // 8)
        theta += max(-limit, min(limit, (target - mean) / max(variance, 1e-12)))
    return theta


class _Work(NamedTuple):
    """Room for the longest form. `forward` and `backward` are items by scores, and `given` is cells by scores."""

    chance: Floats
    steps: Ints
    done: Ints
    now: Ints
    length: Ints
    forward: Floats
    backward: Floats
    given: Floats
    cell_of: Ints
    without: Floats


def conditional(
    pairs: FormScores, frequency: Floats, weight: Floats, offsets: Ints, whole: bool
) -> tuple[float, Floats, Floats]:
    """The normalising term of the conditional likelihood, with its derivatives in log `weight`.

    Each pair of form and score, none extreme, has `frequency` persons. Returns the sum of their log
    symmetric functions, the expected count of each cell and, if `whole`, the covariance of those counts.

    The convolution runs on chances at some theta, so nothing overflows. Scores that underflow at
    that theta get another pass, at a theta of their own.
    """
    n_cells, n_items = offsets[-1], np.diff(pairs.form_start).max(initial=0)
    size = np.diff(starts_of(np.diff(offsets)[pairs.form_items] - 1)[pairs.form_start]).max(initial=0) + 1
    work = _Work(
        np.empty(n_cells),
        np.arange(256),
        np.zeros(len(pairs.scores), np.int64),
        np.empty(size, np.int64),
        np.empty(n_items + 1, np.int64),
        np.empty((n_items + 1, size)),
        np.empty((n_items + 1, size)),
        np.empty((size * whole, np.diff(pairs.score_start).max(initial=0))),
        np.empty(size, np.int64),
        np.empty((2, size)),
    )
    expected, covariance = np.zeros(n_cells), np.zeros((n_cells * whole, n_cells))
    return _conditional(pairs, frequency, weight, offsets, work, expected, covariance), expected, covariance


@kernel
def _conditional(
    pairs: FormScores,
    frequency: Floats,
    weight: Floats,
    offsets: Ints,
    work: _Work,
    expected: Floats,
    covariance: Floats,
) -> float:
    form_start, form_items, score_start, scores = pairs
    chance, steps, done, now, length, forward, backward, given, cell_of, both = work
    value, whole = 0.0, len(covariance) > 0
    for f in range(len(form_start) - 1):
        items = form_items[form_start[f] : form_start[f + 1]]
        n_items, size = len(items), 1
        for i in items:
            size += offsets[i + 1] - offsets[i] - 1
        low, high = score_start[f], score_start[f + 1]
        for attempt in range(high - low + 1):
            target = (low + high) // 2
            if attempt:
                target = low
                while target < high and done[target]:
                    target += 1
            if target == high:
                break
            theta = _tilt(weight, offsets, items, float(scores[target]), 0.0, chance)
            for j in range(n_items + 1):
                for r in range(size):
                    backward[j, r] = 0.0
            forward[0, 0], length[0], log_norm = 1.0, 1, 0.0
            for j in range(n_items):
                own = chance[offsets[items[j]] : offsets[items[j] + 1]]
                length[j + 1] = add_item(forward[j], length[j], own, steps, forward[j + 1])
                log_norm += np.log(weight[offsets[items[j]]] / own[0])
            n_now = 0
            for s in range(low, high):
                if not done[s] and (forward[n_items, scores[s]] > RELIABLE or s == target):
                    done[s], now[n_now], n_now = True, s, n_now + 1
                    gamma = forward[n_items, scores[s]]
                    value += frequency[s] * (np.log(gamma) + log_norm - theta * scores[s])
                    backward[n_items, scores[s]] = frequency[s] / gamma
            for j in range(n_items - 1, -1, -1):
                prefix, adjoint = forward[j], backward[j]
                for cell in range(offsets[items[j]], offsets[items[j] + 1]):
                    shifted, total, own_chance = (backward[j + 1, cell - offsets[items[j]] :], 0.0, chance[cell])
                    for r in range(length[j]):
                        total += prefix[r] * shifted[r]
                        adjoint[r] += own_chance * shifted[r]
                    expected[cell] += own_chance * total
                    if whole and cell > offsets[items[j]]:
                        covariance[cell, cell] += own_chance * total
            if not whole:
                continue
            # Only cells above an item's lowest are filled in: the lowest carries no parameter.
            without, spare, row = both[0], both[1], 0
            for j in range(n_items):
                first, count = offsets[items[j]], length[j]
                for r in range(count):
                    without[r] = forward[j, r]
                for m in range(j + 1, n_items):
                    other = offsets[items[m]]
                    for k in range(1, offsets[items[j] + 1] - first):
                        for h in range(1, offsets[items[m] + 1] - other):
                            shifted, total = backward[m + 1, k + h :], 0.0
                            for r in range(count):
                                total += without[r] * shifted[r]
                            total *= chance[first + k] * chance[other + h]
                            covariance[first + k, other + h] += total
                            covariance[other + h, first + k] += total
                    count = add_item(without, count, chance[other : offsets[items[m] + 1]], steps, spare)
                    without, spare = spare, without
                for k in range(1, offsets[items[j] + 1] - first):
                    for s in range(n_now):
                        score, given[row, s] = scores[now[s]], 0.0
                        if 0 <= score - k < count:
                            share = chance[first + k] * without[score - k] / forward[n_items, score]
                            given[row, s] = share * np.sqrt(frequency[now[s]])
                    cell_of[row], row = first + k, row + 1
            for a in range(size - 1):
                for b in range(size - 1):
                    total = 0.0
                    for s in range(n_now):
                        total += given[a, s] * given[b, s]
                    covariance[cell_of[a], cell_of[b]] -= total
    return value


def conditional_blocks(pairs: FormScores, frequency: Floats, weight: Floats, offsets: Ints) -> Floats:
    """Each item's own block of that covariance (cells by categories), by a normal approximation."""
    blocks = np.zeros((offsets[-1], np.diff(offsets).max()))
    _blocks(pairs, frequency, weight, offsets, np.empty(offsets[-1]), np.empty(len(offsets)), blocks)
    return blocks


@kernel
def _blocks(
    pairs: FormScores, frequency: Floats, weight: Floats, offsets: Ints, chance: Floats, mean: Floats, blocks: Floats
) -> None:
    form_start, form_items, score_start, scores = pairs
    for f in range(len(form_start) - 1):
        items, theta = form_items[form_start[f] : form_start[f + 1]], 0.0
        for s in range(score_start[f], score_start[f + 1]):
            theta = _tilt(weight, offsets, items, float(scores[s]), theta, chance)
            variance = 1e-300
            for i in items:
                mean[i] = 0.0
                for k in range(offsets[i + 1] - offsets[i]):
                    mean[i] += k * chance[offsets[i] + k]
                    variance += k * k * chance[offsets[i] + k]
                variance -= mean[i] ** 2
            for i in items:
                own = chance[offsets[i] : offsets[i + 1]]
                for k in range(len(own)):
                    blocks[offsets[i] + k, k] += frequency[s] * own[k]
                    for h in range(len(own)):
                        overlap = 1.0 + (k - mean[i]) * (h - mean[i]) / variance
                        blocks[offsets[i] + k, h] -= frequency[s] * own[k] * own[h] * overlap
