"""Which items misfit. A flag needs a large effect as well as a significant one."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ogive import progress
from ogive.calibration import estimation
from ogive.calibration.checks import people_needed
from ogive.calibration.fitting import Fit
from ogive.calibration.slots import Slots
from ogive.diagnostics.curve_fit import CurveFit
from ogive.items.bank import ItemBank
from ogive.items.models import MODELS
from ogive.kernels.arrays import Floats
from ogive.notices import InputError, Level, Notice, listing, notice_about

DRIFT = 0.5


def misfit_notices(fit: Fit, columns: Mapping[str, Floats]) -> list[Notice]:
    """Notices from the items' fit statistics."""
    bank, names = fit.bank, np.array([item.name for item in fit.bank.measuring])
    if bank.curves.rasch:
        infit = (columns["infit"] > 1.2) & (columns["infit_t"] > 3)
        poor = infit | ((columns["outfit"] > 1.5) & (columns["outfit_t"] > 4) & (columns["infit"] > 1.15))
    else:
        poor = columns["rmsd"] ** 2 > 0.06**2 + 2 / fit.statistics.n
    said = {name for notice in fit.notices if notice.level is Level.SERIOUS for name in notice.items}
    disordered = []
    for item in bank.measuring:
        steps = [name for name in item.parameters if name.startswith("threshold")]
        errors, sign = fit.errors.get(item.name, {}), np.sign(item.parameters.get("discrimination", 1.0))
        for low, high in pairwise(steps):
            margin = max(0.1, 2 * (errors.get(low, 0.0) + errors.get(high, 0.0)))
            if sign * (item.parameters[low] - item.parameters[high]) > margin:
                disordered.append(item.name)
    return [
        *notice_about(
            (name for name in names[poor].tolist() if name not in said),
            "misfit",
            "Answers to {} stray well beyond what the model expects. Review the wording and the scoring.",
        ),
        *notice_about(
            dict.fromkeys(disordered),
            "disordered_thresholds",
            "The thresholds of {} are out of order: some category is never the likeliest at any ability.",
            Level.NOTE,
        ),
    ]


def anchor_drift(fit: Fit, found: CurveFit) -> tuple[Floats, list[Notice]]:
    """Each anchor's displacement, and a notice of those that have drifted."""
    names = np.array([item.name for item in fit.bank.measuring])
    anchored = np.isin(names, list(fit.anchored))
    shift, se = found.displacement()
    reach = np.minimum(np.abs(np.nan_to_num(found.curves.discriminations, nan=1.0)), 1.5)
    drifted = anchored & (np.abs(shift) * reach > DRIFT) & (np.abs(shift) > 3 * se)
    shown = listing([f"{name} ({value:+.2f})" for name, value in zip(names[drifted], shift[drifted], strict=True)])
    message = (
        f"These anchors have drifted, by so many logits harder: {shown}. They pull the whole scale with them. "
        "Free them with --unanchor, and run again."
    )
    notices = [Notice("anchor_drift", message, tuple(names[drifted].tolist()), Level.SERIOUS)] * bool(drifted.any())
    if anchored.sum() < min(5, len(names)):
        few = "Only {} link this test to the anchors' scale. Five or more would make the link safer."
        notices += notice_about(names[anchored].tolist(), "few_anchors", few)
    return np.where(anchored, shift, np.nan), notices


def _n_parameters(bank: ItemBank) -> int:
    return Slots.of(bank.curves, np.zeros(bank.curves.n_items, bool)).size


def richer_model(fit: Fit, found: CurveFit, stride: int) -> tuple[dict[str, object] | None, list[Notice]]:
    """Compare the model with the next richer one. It fits markedly better if BIC gains 0.01 an answer."""
    models, binary = {item.model.name for item in fit.bank.measuring if item.model}, fit.bank.curves.top.max() == 1
    richer = {"rsm": "rasch", "rasch": "2pl" if binary else "gpcm", "2pl": "3pl"}.get(min(models))
    if len(models) > 1 or richer is None or fit.anchored or len(fit.job.items) < 5 or stride > 1:
        return None, []
    if np.median(fit.statistics.n) < people_needed(MODELS[richer]) or len(fit.job.items) > 2000:
        return None, []
    progress.report(f"Comparing with the {richer} model")
    items = [item.but(model=MODELS[richer]) for item in fit.job.items]
    job = replace(fit.job, items=items, sizes=fit.job.sizes.sum(keepdims=True))
    try:
        other = estimation.marginal(job, fit.statistics, priors=True, se=False)
    except InputError:
        return None, []
    more = _n_parameters(ItemBank(other.items)) - _n_parameters(fit.bank) - fit.bank.curves.rasch + (richer == "rasch")
    gain = 2 * (other.loglik - found.loglik) - more * np.log(job.sizes.sum())
    each = float(gain / fit.statistics.n.sum())
    comparison: dict[str, object] = {"model": richer, "bic_gain": float(gain), "bic_gain_per_answer": each}
    message = (
        f"The {richer} model fits markedly better than {min(models)} (BIC lower by {gain:,.0f}). Compare the "
        f"results of --model {richer}."
    )
    return comparison, [Notice("richer_model", message, level=Level.NOTE)] * bool(each > 0.01 and gain > 10)
