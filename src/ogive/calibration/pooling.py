"""Persons who say the same to a likelihood, as one weighted row."""

from collections.abc import Iterable

import numpy as np

from ogive.data.blocks import Blocks, Size, block_runs
from ogive.data.responses import Sample
from ogive.kernels.arrays import Ints
from ogive.kernels.convolution import form_scores
from ogive.kernels.counting import category_totals
from ogive.kernels.recoding import distinct, joined
from ogive.kernels.rows import take


def _merged(sample: Sample, alike: Ints, n_groups: int) -> Sample:
    """One row for the persons of a group who have the same number in `alike`. Groups are then numbered from 0."""
    label = alike * n_groups + sample.groups % n_groups
    weights = np.bincount(label, sample.weights).astype(np.float64)
    person = np.zeros(len(weights), np.int64)
    person[label] = np.arange(len(label))
    used = np.flatnonzero(weights)
    return Sample(take(sample.rows, person[used]), weights[used], used % n_groups)


def condensed(sample: Sample, n_groups: int) -> Sample:
    """A sample with groups numbered from 0, in which alike persons are one row if the test is short."""
    if len(sample.rows.values) > 16 * len(sample.weights) or not len(sample.weights):
        return sample._replace(groups=sample.groups % n_groups)
    return _merged(sample, distinct(sample.rows)[0], n_groups)


def one_per_score(sample: Blocks[Sample], n_items: int, n_groups: int) -> Blocks[Sample]:
    """One person for each form, total and group, weighted for all. They say the same about theta."""
    apart = sample.derive(_representatives, n_groups)
    return apart.merge(block_runs(list(apart.map(_n_answers))), _pooled, n_items, n_groups)


def _n_answers(sample: Sample) -> int:
    return len(sample.rows.values)


def _pooled(samples: Iterable[Sample], n_items: int, n_groups: int) -> tuple[Sample, Size]:
    rows, weights, groups = zip(*samples, strict=True)
    pooled = Sample(joined(rows, n_items), np.concatenate(weights), np.concatenate(groups))
    pooled = _representatives(pooled, n_groups) if len(rows) > 1 else pooled
    return pooled, Size(len(pooled.weights), _n_answers(pooled))


def _representatives(sample: Sample, n_groups: int) -> Sample:
    return _merged(sample, form_scores(sample.rows, category_totals(sample.rows))[1], n_groups)
