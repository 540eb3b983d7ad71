"""Seeded simulated data, and likelihoods to judge every program by. None of it uses ogive."""

import numpy as np
import polars as pl
from scipy.special import expit, logsumexp


def parameters(random, n_items, model, n_categories=2):
    slope = np.ones(n_items) if model == "rasch" else random.lognormal(0.1, 0.3, n_items)
    steps = np.linspace(-1.2, 1.2, n_categories - 1) * (n_categories > 2)
    locations = random.normal(0, 1 if n_categories == 2 else 0.6, (n_items, 1)) + steps
    return slope, locations, random.uniform(0.1, 0.25, n_items) * (model == "3pl")


def draw(random, theta, slope, locations, guessing):
    """Graded responses, of which the 0/1 models are special cases. `theta` is persons by 1 or by items."""
    draws, out = random.random((len(theta), len(slope)), np.float32), np.zeros((len(theta), len(slope)), np.int8)
    for column in locations.T:
        out += draws < guessing + (1 - guessing) * expit(slope * (theta - column))
    return out


def responses(n_persons, n_items, model, n_categories=2, booklet=0, blanks=0.0, seed=1):
    """Persons by items, with -1 for not presented, and the true parameters. Booklets overlap by half."""
    random = np.random.default_rng(seed)
    true = parameters(random, n_items, model, n_categories)
    sizes = np.diff(np.append(np.arange(0, n_persons, 20_000), n_persons))
    data = np.vstack([draw(random, random.standard_normal((size, 1)), *true) for size in sizes])
    if booklet:
        first = random.integers(0, 2 * n_items // booklet, (n_persons, 1)) * (booklet // 2)
        data[(np.arange(n_items) - first) % n_items >= booklet] = -1
    if blanks:
        data[random.random(data.shape) < blanks] = -1
    return data, true


def subscale_responses(n_persons, lengths, correlation, seed=1):
    random, size = np.random.default_rng(seed), len(lengths)
    theta = random.multivariate_normal(np.zeros(size), correlation + (1 - correlation) * np.eye(size), n_persons)
    labels = np.repeat(np.arange(size), lengths)
    return draw(random, theta[:, labels], *parameters(random, len(labels), "2pl")), labels, theta


def frame(data, first=0):
    """A wide table with ids."""
    table = pl.DataFrame(data, [f"Q{n + 1}" for n in range(data.shape[1])], orient="row").with_columns(
        pl.all().replace(-1, None)
    )
    return table.insert_column(
        0, ("P" + pl.int_range(first, first + len(data), eager=True).cast(pl.String)).alias("id")
    )


def sparse_long(n_persons, n_items, each, seed=1):
    """A long table in which each person answers `each` items of a large bank, drawn at random."""
    random = np.random.default_rng(seed)
    slope, locations, _ = parameters(random, n_items, "2pl")
    item = random.permutation(n_items)[
        np.arange(each) * (n_items // each) + random.integers(0, n_items // each, (n_persons, each))
    ]
    right = random.random(item.shape) < expit(
        slope[item] * (random.standard_normal((n_persons, 1)) - locations[item, 0])
    )
    return pl.DataFrame(
        {"id": np.repeat(np.arange(n_persons), each), "item": item.ravel(), "resp": right.ravel().astype(np.int8)}
    )


def bank(n_items, seed=1):
    slope, locations, guessing = parameters(np.random.default_rng(seed), n_items, "3pl")
    columns = {
        "item": [f"Q{n}" for n in range(n_items)],
        "subscale": ["A" if n % 5 < 3 else "B" for n in range(n_items)],
    }
    return pl.DataFrame(columns | {"a": 1.2 * slope, "b": locations[:, 0] - 0.5, "c": guessing})


def _log_likelihoods(data, slope, locations, guessing, nodes):
    above = guessing[:, None, None] + (1 - guessing[:, None, None]) * expit(
        slope[:, None, None] * (nodes - locations[:, :, None])
    )
    chances = -np.diff(above, axis=1, prepend=1, append=0)
    return sum((data == k) @ np.log(np.maximum(chances[:, k], 1e-300)) for k in range(chances.shape[1]))


def posterior(data, true):
    """The marginal log-likelihood on 161 nodes, and each person's EAP."""
    nodes = np.linspace(-8, 8, 161)
    joint = _log_likelihoods(data, *true, nodes) - nodes**2 / 2 - logsumexp(-(nodes**2) / 2)
    marginal = logsumexp(joint, axis=1, keepdims=True)
    return marginal.sum(), np.exp(joint - marginal) @ nodes


def weighted_estimates(data, true):
    """Warm's estimates under the 2PL, by bisection."""
    slope, locations, _ = true
    low, high = np.full((len(data), 1), -15.0), np.full((len(data), 1), 15.0)
    for _ in range(34):
        theta = (low + high) / 2
        p = expit(slope * (theta - locations[:, 0]))
        rising = (data - p) @ slope + (p * (1 - p) * (1 - 2 * p)) @ slope**3 / (2 * (p * (1 - p)) @ slope**2) > 0
        low, high = np.where(rising[:, None], theta, low), np.where(rising[:, None], high, theta)
    return low[:, 0]


def conditional_loglik(data, difficulty):
    """The conditional log-likelihood of 0/1 Rasch items."""
    forms, form = np.unique(data >= 0, axis=0, return_inverse=True)
    gamma = np.eye(1, data.shape[1] + 1).repeat(len(forms), axis=0)
    for weight in (forms * np.exp(-difficulty)).T:
        gamma[:, 1:] += gamma[:, :-1] * weight[:, None]
    return -((data == 1) @ difficulty).sum() - np.log(gamma[form, (data == 1).sum(axis=1)]).sum()
