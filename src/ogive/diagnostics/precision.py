"""How well the test separates these people, and whether it is aimed at them."""

from dataclasses import dataclass

import numpy as np

from ogive.data.responses import Responses, thinned
from ogive.diagnostics.measured import Measured, Measuring
from ogive.items.bank import ItemBank
from ogive.items.item import countable
from ogive.kernels.arrays import Floats, ratio
from ogive.kernels.counting import INNER, PERFECT, ZERO
from ogive.notices import Level, Notice
from ogive.scoring.classical import summed_moments


def _sums(block: Measured) -> Floats:
    """For zero, perfect and other scores: the weight, and the sums of theta, its square and the squared SE."""
    (_, weights, _), (theta, se, _), kind = block
    weights, theta, se = weights * np.isfinite(theta), np.nan_to_num(theta), np.nan_to_num(se)
    return np.array([np.bincount(kind, weights * part, 3) for part in (1, theta, theta**2, se**2)], np.float64)


@dataclass(frozen=True)
class Precision:
    """The measures' mean, SD and separation index, and the shares of zero and perfect scores. NaN is unknown."""

    mean_theta: float
    sd_theta: float
    mean_se: float
    separation_index: float
    separation_index_without_extremes: float
    alpha: float
    zero_scores: float
    perfect_scores: float


def _separation(sums: Floats, shrunk: bool) -> tuple[float, float, float, float]:
    n, first, second, errors = sums
    mean, error = ratio(first, n), ratio(errors, n)
    variance = np.maximum(ratio(second - n * mean**2, n - 1), 0.0)
    index = ratio(variance, variance + error) if shrunk else 1 - ratio(error, variance * (variance > 1e-12))
    return float(mean), float(np.sqrt(variance)), float(np.sqrt(error)), float(index)


def precision_of(responses: Responses, measuring: Measuring) -> Precision:
    """The precision of the bank's estimator. Alpha is unknown where nobody has every item."""
    bank = measuring.bank
    sums = measuring.by(bank.estimator).sum(_sums)
    shrunk, items = bank.estimator in ("eap", "map"), countable(bank.form(None))
    sample = responses.sample(items).derive(thinned, measuring.stride)
    moments = summed_moments(sample, items, np.zeros(len(items), np.int64))
    alpha = float(moments.reliability[0]) if moments.complete else np.nan
    zero, perfect = ratio(sums[0, [ZERO, PERFECT]], sums[0].sum()).tolist()
    everyone, inner = _separation(sums.sum(axis=1), shrunk), _separation(sums[:, INNER], shrunk)
    return Precision(*everyone, inner[3], alpha, zero, perfect)


def targeting_notices(found: Precision, bank: ItemBank, n_answers: float) -> list[Notice]:
    """Notices of floors, ceilings and poor aim. On a very short test, extreme scores are only to be expected."""
    out = []
    for share, code, end in ((found.zero_scores, "floor", "lowest"), (found.perfect_scores, "ceiling", "highest")):
        if share > max(0.1, 1.5 / n_answers):
            message = (
                f"{share:.0%} of people have the {end} possible score (a {code}), so the test cannot tell them apart."
            )
            out.append(Notice(code, message))
    nodes = bank.prior.mean + bank.prior.sd * np.linspace(-6, 6, 121)
    information = bank.curves.information(nodes).sum(axis=0)
    gap = float(nodes[information.argmax()]) - bank.prior.mean
    if abs(gap) > max(1.0, 1.3 * bank.prior.sd) and information[60] < 0.8 * information.max():
        message = (
            f"The test is {'hard' if gap > 0 else 'easy'} for these people: it measures best {abs(gap):.1f} logits "
            f"{'above' if gap > 0 else 'below'} their mean. That is right only if the pass mark is there."
        )
        out.append(Notice("targeting", message, level=Level.NOTE))
    return out
