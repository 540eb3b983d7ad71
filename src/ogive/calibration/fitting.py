"""From responses to a calibrated bank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive import progress
from ogive.calibration import estimation, existence
from ogive.calibration.checks import check_items, refuse_zeros_for_blanks
from ogive.calibration.estimation import Estimates, Job, Method
from ogive.calibration.item_statistics import ItemStatistics
from ogive.calibration.keys import Options, study_options
from ogive.calibration.preparation import counts_by_code, default_model, prepare_items
from ogive.data.responses import Block, Responses
from ogive.items.bank import ItemBank, Origin
from ogive.items.item import Item
from ogive.items.models import ItemModel
from ogive.kernels.arrays import Floats
from ogive.kernels.threads import serial_blas
from ogive.notices import InputError, Level, Notice, check_choice, counted, listing, notice_about, ranked


@dataclass(frozen=True, eq=False)
class Fit:
    """A calibration. `counts` are of all the items, and `statistics` and `job` of the measuring ones."""

    bank: ItemBank
    model: ItemModel
    method: Method
    estimates: Estimates
    errors: Mapping[str, Mapping[str, float]]
    anchored: frozenset[str]
    counts: Sequence[Mapping[float, float]]
    sizes: Floats
    job: Job
    statistics: ItemStatistics
    options: Options | None
    notices: tuple[Notice, ...]


def _group_sizes(block: Block, n_groups: int) -> Floats:
    answered = np.diff(block.scores.start) > 0
    return np.bincount(block.groups % n_groups, block.weights * answered, n_groups).astype(np.float64)


def group_sizes(responses: Responses) -> Floats:
    """The weighted number of persons with answers in each group. Those without a group are one more."""
    sizes = responses.blocks.sum(_group_sizes, len(responses.groups) + 1)
    return np.maximum(sizes if sizes[-1] else sizes[:-1], 1e-9)


def fit_items(
    responses: Responses,
    model: str | ItemModel | None = None,
    method: Method | None = None,
    anchors: ItemBank | None = None,
    priors: bool | None = None,
    se: bool = True,
    equivalent_groups: bool = False,
) -> Fit:
    """Calibrate the items. `ogive.calibrate` describes the options."""
    progress.report("Calibrating")
    check_choice("--method", method or "mml", ("cml", "pairwise", "mml"))
    chosen, counts = default_model(model, anchors), counts_by_code(responses)
    items, notices = prepare_items(responses, counts, chosen, anchors)
    everything = Job(responses, items, counts, group_sizes(responses))
    job = everything.only([number for number, item in enumerate(items) if item.model and item.scored])
    _refuse_too_little(job)
    with serial_blas():
        statistics, fixed = job.statistics(), np.array([bool(item.parameters) for item in job.items])
        refuse_zeros_for_blanks(job.items, statistics, responses)
        one_for_all = statistics.n.max() >= job.sizes.sum()  # An item that everyone has links all the others.
        sets = [] if one_for_all else existence.unlinked_sets(statistics.sample, fixed)
        sequential = any(item.sequential for item in job.items)
        if sets and (not (equivalent_groups or sequential) or method not in (None, "mml")):
            raise existence.unlinked(sets, [item.name for item in job.items])
        method = _method(job.items, method, bool(sets) or sequential)
        if sequential and method != "mml":
            message = "These items were given sequentially, which biases conditional estimates. Use --method mml."
            notices.append(Notice("sequential_bias", message, level=Level.SERIOUS))
        if sets:
            job = replace(job, sizes=job.sizes.sum(keepdims=True))
            message = f"{len(sets)} sets of items are linked only by taking their takers to be equally able."
            notices.append(Notice("equivalent_groups", message, level=Level.NOTE))
        if method == "mml":
            estimates = estimation.marginal(job, statistics, priors, se)
        else:
            estimates = estimation.conditional(job, statistics, method, se)
        found = dict(
            zip((item.name for item in job.items), zip(estimates.items, estimates.errors, strict=True), strict=True)
        )
        found |= _trial_items(replace(everything, sizes=job.sizes), estimates, se)
        options = study_options(responses, job.items, statistics) if responses.options else None
    bank = ItemBank(
        tuple(found[item.name][0] if item.name in found else item for item in items),
        Origin.ANCHORS if anchors else Origin.POPULATION if method == "mml" else Origin.ITEMS,
        population=estimates.population,
        policy=responses.policy,
        forms=responses.forms,
    )
    if not estimates.converged:
        message = f"Calibration did not converge in {counted(estimates.steps, 'step')}. Try a simpler model."
        notices.append(Notice("not_converged", message, level=Level.SERIOUS))
    notices += check_items(bank, statistics, options.likelier if options else {})
    unscored = (item.name for item in responses.items if not item.scored)
    notices += notice_about(unscored, "unscored_items", "Marked as unscored, and so in no score: {}.", Level.NOTE)
    errors = {name: own for name, (_, own) in found.items()}
    anchored = frozenset(item.name for item in items if item.parameters)
    everything_said = ranked([*responses.notices, *notices, *estimates.notices])
    return Fit(
        bank,
        chosen,
        method,
        estimates,
        errors,
        anchored,
        counts,
        everything.sizes,
        job,
        statistics,
        options,
        everything_said,
    )


def _refuse_too_little(job: Job) -> None:
    free = [item for item in job.items if not item.parameters]
    if len(free) < len(job.items):
        return
    if len(free) < 2:
        raise InputError(
            f"{job.responses.source}: calibration needs at least two scored items on which people differ, but "
            f"there {'is one' if free else 'are none'} among {counted(job.responses.n_persons, 'person', 'people')}."
        )
    patterns = np.prod([float(len(item.codes)) for item in free[:40]]) - 1
    parameters = sum(len(item.model.names(len(item.codes))) for item in free[:40] if item.model)
    if parameters > patterns:
        raise InputError(
            f"{counted(len(free), 'item')} cannot determine this model's {parameters} parameters. Use --model rasch."
        )


def _method(items: Sequence[Item], method: Method | None, marginal: bool) -> Method:
    others = sorted({item.model.name for item in items if item.model and not item.model.rasch})
    if others and method not in (None, "mml"):
        raise InputError(f"--method {method} is for Rasch models, not {listing(others)}. Use --method mml.")
    return method or ("mml" if others or marginal else "cml")


def _trial_items(everything: Job, estimates: Estimates, se: bool) -> dict[str, tuple[Item, dict[str, float]]]:
    """Unscored items, calibrated against the scored ones so that they cannot move anybody's measure."""
    if not any(item.model and not item.scored and not item.parameters for item in everything.items):
        return {}
    known = {item.name: item for item in estimates.items}
    job = replace(everything, items=[known.get(item.name, item) for item in everything.items])
    job = job.only(
        [n for n, item in enumerate(job.items) if item.name in known or (item.model and not item.parameters)]
    )
    trial = estimation.marginal(job, job.statistics(), None, se)
    return {i.name: (i, own) for i, own in zip(trial.items, trial.errors, strict=True) if i.name not in known}
