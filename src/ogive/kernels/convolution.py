"""The distribution of a summed score (Lord and Wingersky)."""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Flags, Floats, Ints, renumber, starts_of
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.rows import Rows

NEGLIGIBLE = 1e-290
LONG = 500
"""With more possible scores than this, the far tails are dropped as the items are added."""


@inner
def add_item(before: Floats, length: int, chances: Floats, points: Ints, after: Floats) -> int:
    """Convolve a score distribution of some length with one item. Returns the new length."""
    grown = length
    for k in range(len(chances)):
        grown = max(grown, length + points[k])
    for r in range(grown):
        after[r] = 0.0
    for k in range(len(chances)):
        chance, shifted = chances[k], after[points[k] :]
        for r in range(length):
            shifted[r] += chance * before[r]
    # Subnormal numbers are a hundred times slower, and only the two tails can hold them.
    if after[0] < NEGLIGIBLE or after[grown - 1] < NEGLIGIBLE:
        for r in range(grown):
            after[r] = after[r] if after[r] > NEGLIGIBLE else 0.0
    return int(grown)


class FormScores(NamedTuple):
    """Form f holds the items from `form_start[f]`, and has the rising scores from `score_start[f]`."""

    form_start: Ints
    form_items: Ints
    score_start: Ints
    scores: Ints


def form_scores(rows: Rows, total: Ints, kept: Flags | None = None) -> tuple[FormScores, Ints]:
    """The different pairs of form and total among some persons, and each such person's pair."""
    span = int(total.max(initial=0)) + 1
    key = rows.form.astype(np.int64) * span + total
    pairs, label = renumber(key if kept is None else key[kept])
    score_start = starts_of(np.bincount(pairs // span, minlength=len(rows.form_start) - 1))
    return FormScores(rows.form_start, rows.form_items, score_start, pairs % span), label


@kernel
def _convolve(pairs: FormScores, probability: Floats, offsets: Ints, points: Ints, work: Floats, out: Floats) -> None:
    form_start, form_items, score_start, scores = pairs
    before, after, size = work[0], work[1], work.shape[1]
    for f in range(len(form_start) - 1):
        for q in range(len(probability) if score_start[f + 1] > score_start[f] else 0):
            before[0], lowest, first, end = 1.0, 0, 0, 1
            for i in form_items[form_start[f] : form_start[f + 1]]:
                chances = probability[q, offsets[i] : offsets[i + 1]]
                end = add_item(before[first:], end - first, chances, points[offsets[i] :], after)
                before, after, lowest, first = after, before, lowest + first, 0
                while size > LONG and before[first] < 1e-40:
                    first += 1
                while size > LONG and before[end - 1] < 1e-40:
                    end -= 1
            for s in range(score_start[f], score_start[f + 1]):
                out[s, q] = before[scores[s] - lowest] if first <= scores[s] - lowest < end else 0.0


def _n_scores(offsets: Ints, points: Ints) -> int:
    return int(np.maximum.reduceat(points, offsets[:-1]).sum()) + 1


def score_chances(pairs: FormScores, probability: Floats, offsets: Ints, points: Ints) -> Floats:
    """The chance of each form's scores at each node, from `probability` (cells by nodes) and whole points."""
    size = _n_scores(offsets, points)
    out = np.empty((len(pairs.scores), probability.shape[1]))
    _convolve(pairs, probability.T, offsets, points.astype(np.int64), np.empty((2, size)), out)
    return out


def score_distribution(probability: Floats, offsets: Ints, points: Ints) -> Floats:
    """As `score_chances`, for every score on all the items."""
    n_items, size = len(offsets) - 1, _n_scores(offsets, points)
    whole = FormScores(starts_of([n_items]), np.arange(n_items, dtype=np.int32), starts_of([size]), np.arange(size))
    return score_chances(whole, probability, offsets, points)
