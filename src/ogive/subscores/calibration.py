"""Each subscale's own calibration."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive.calibration import estimation
from ogive.calibration.estimation import Job
from ogive.calibration.existence import unlinked_sets
from ogive.items.bank import ItemBank
from ogive.items.item import Item
from ogive.items.quadrature import PROBES, Population
from ogive.items.subscore_model import Subscale
from ogive.notices import InputError


def _own_calibration(job: Job) -> estimation.Estimates | None:
    """Estimates from a subscale's items alone, with priors; none if those items cannot determine them."""
    if len(job.items) < 3:
        return None
    statistics = job.statistics()
    if unlinked_sets(statistics.sample, np.zeros(len(job.items), bool)):
        return None
    try:
        found = estimation.marginal(job, statistics, priors=True, se=False)
    except InputError:
        return None
    return found if found.converged and found.population.sd < 6 else None


def calibrated(name: str, members: Sequence[Item], job: Job, whole: Callable[[], ItemBank]) -> tuple[Subscale, bool]:
    """A subscale with its items' parameters, and whether it had to take them from the whole test."""
    job = job.only([number for number, item in enumerate(job.items) if item.subscale == name])
    job = replace(job, items=[item.but(parameters={}) for item in job.items], sizes=job.sizes.sum(keepdims=True))
    found = _own_calibration(job)
    if found:
        items, unit = found.items, found.population.sd
    else:
        bank = whole()
        items, unit = bank.rescaled(-bank.prior.mean, 1.0).items, bank.prior.sd
    parameters = {item.name: item.parameters for item in items}
    scale = Subscale(name, tuple(i.but(parameters=parameters.get(i.name, {})) for i in members), 0.0, unit, unit)
    information = scale.curves.information(unit * PROBES) @ Population().weights(PROBES) + 1e-9
    return replace(scale, shares=tuple((information / information.sum()).tolist())), found is None
