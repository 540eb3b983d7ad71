"""One replication of Edwards and Vevea's study: simulate, estimate, augment and compare with the truth."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ogive.calibration.estimation import Job
from ogive.calibration.fitting import fit_items
from ogive.calibration.preparation import counts_by_code, prepare_items
from ogive.items.item import Item, curves_of
from ogive.items.models import ItemModel
from ogive.items.subscore_model import Method
from ogive.kernels.arrays import Floats, ratio
from ogive.scoring.forms import Form
from ogive.simulation import draw_categories, marked_categories
from ogive.subscores.calibration import calibrated
from ogive.subscores.evidence import Witness, join
from ogive.subscores.fitting import fit_subscores, members_of, scorable
from ogive.values import record

FIGURES = (
    *("rmse", "rmse_augmented", "reliability", "reliability_augmented"),
    *("estimated_reliability", "estimated_reliability_augmented", "percent_closer"),
    *(
        "percent_closer_rounded",
        "percent_same_rounded",
        "percent_classified",
        "percent_classified_augmented",
        "coverage",
    ),
)


@record
class Cell:
    """One design. Without `items`, each replication draws new ones as the paper does."""

    names: tuple[str, ...]
    lengths: tuple[int, ...]
    correlations: Floats
    model: ItemModel
    items: Sequence[Item] = ()
    mean: float = 0.0
    sd: float = 1.0

    def draw_items(self, random: np.random.Generator) -> list[Item]:
        """The true items: slopes 1.7 N(0.8, 0.2), difficulties N(0, 1) and guessing N(0.2, 0.03), within 3 SDs."""
        if self.items:
            return list(self.items)
        z = random.standard_normal((sum(self.lengths), 3))
        while (far := np.abs(z) > 3).any():
            z[far] = random.standard_normal(far.sum())
        drawn = [
            dict(zip(("discrimination", "difficulty", "guessing"), row, strict=True))
            for row in (z * (0.34, 1, 0.03) + (1.36, 0, 0.2)).tolist()
        ]
        return [
            Item(
                str(n),
                name,
                codes=(0.0, 1.0),
                model=self.model,
                parameters={k: drawn[n][k] for k in self.model.names(2)},
            )
            for n, name in enumerate(np.repeat(self.names, self.lengths).tolist())
        ]


def _figures(true: Floats, own: Floats, augmented: Floats, se: Floats, cuts: Floats, rounded: bool) -> dict[str, float]:
    """How one subscale's scores compare with the truth."""
    out, level = {}, np.searchsorted(cuts, true)
    for end, scores in (("", own), ("_augmented", augmented)):
        out[f"rmse{end}"] = np.sqrt(np.mean((scores - true) ** 2))
        out[f"reliability{end}"] = ratio(np.cov(scores, true)[0, 1] ** 2, scores.var(ddof=1) * true.var(ddof=1), 0.0)
        out[f"percent_classified{end}"] = 100 * np.mean(np.searchsorted(cuts, scores) == level)
    out["percent_closer"] = 100 * np.mean(np.abs(augmented - true) < np.abs(own - true))
    out["coverage"] = 100 * np.mean(np.abs(augmented - true) < 1.96 * se)
    if rounded:
        gain = np.abs(own - np.rint(true)) - np.abs(np.rint(augmented) - np.rint(true))
        out |= {"percent_closer_rounded": 100 * np.mean(gain > 0), "percent_same_rounded": 100 * np.mean(gain == 0)}
    return out


def replicate(cell: Cell, methods: Sequence[Method], n_persons: int, cuts: Floats, seed: Sequence[int]) -> Floats:
    """Methods by subscales by `FIGURES`. Theta is in SDs, and summed scores are in points."""
    random = np.random.default_rng(seed)
    true_items = cell.draw_items(random)
    z = random.multivariate_normal(np.zeros(len(cell.names)), cell.correlations, n_persons, method="eigh")
    forms = [Form([item for item in true_items if item.subscale == name]) for name in cell.names]
    categories = np.hstack(
        [draw_categories(curves_of(f.items), cell.mean + cell.sd * z[:, v], random) for v, f in enumerate(forms)]
    )
    responses = marked_categories(categories, [item.but(parameters={}) for form in forms for item in form.items])
    counts = counts_by_code(responses)
    items = prepare_items(responses, counts, cell.model, None)[0]
    job = Job(responses, items, counts, np.array([float(n_persons)])).only(
        [n for n, item in enumerate(items) if item.model]
    )
    members, whole = (
        scorable(members_of(items))[0],
        cache(lambda: fit_items(responses, cell.model, "mml", priors=True, se=False).bank),
    )
    own_calibration = cache(lambda name: calibrated(name, members[name], job, whole))
    out = np.full((len(methods), len(cell.names), len(FIGURES)), np.nan)
    for row, method in zip(out, methods, strict=True):
        fit = fit_subscores(responses, items, members, method, own_calibration)
        scales, witness = fit.model.subscales, Witness.of(responses, method, fit.model.subscales)
        evidence = list(responses.blocks.map(witness))
        joint = [join(part, method, scales, np.array(fit.model.correlations)) for part in evidence]
        own, mean, variance = (
            np.vstack(p) for p in ([e.own for e in evidence], [j.mean for j in joint], [j.variance for j in joint])
        )
        for u, scale in enumerate(scales):
            v = cell.names.index(scale.name)
            augmented, se, true, at = (
                scale.mean + scale.sd * mean[:, u],
                scale.sd * np.sqrt(variance[:, u]),
                z[:, v],
                cuts,
            )
            if method == "summed":
                true, at = (forms[v].expected(cell.mean + cell.sd * theta) for theta in (true, cuts))
                augmented = np.clip(augmented, forms[v].scores[0], forms[v].scores[-1])
            found = _figures(
                true, own[:, u].round(9) / scale.unit, augmented / scale.unit, se / scale.unit, at, method == "summed"
            )
            found |= {
                "estimated_reliability": fit.reliability[u],
                "estimated_reliability_augmented": fit.augmented_reliability[u],
            }
            row[v] = [found.get(name, np.nan) for name in FIGURES]
    return out
