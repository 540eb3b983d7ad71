"""Calibration: from responses to a bank that can score later candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from ogive import progress, saved
from ogive.analysis.augment import NO_SUBSCALES, Augmentation, augmentation
from ogive.analysis.cuts import CutOptions, Cuts
from ogive.analysis.item_table import item_table
from ogive.analysis.records import provenance, reading_record, standard_record
from ogive.calibration.estimation import Method
from ogive.calibration.fitting import Fit, fit_items
from ogive.data.banks import as_bank, saved_path
from ogive.data.blanks import refuse_unsettled_blanks
from ogive.data.options import ReadingOptions, several
from ogive.data.ratings import Panel
from ogive.data.reading import as_responses
from ogive.data.responses import Responses
from ogive.data.tables import Source, files_of
from ogive.diagnostics.curve_fit import CurveFit
from ogive.diagnostics.item_fit import anchor_drift, misfit_notices
from ogive.diagnostics.measured import Measuring
from ogive.diagnostics.precision import Precision, precision_of, targeting_notices
from ogive.diagnostics.residuals import Residuals
from ogive.items import subscore_model
from ogive.items.bank import Estimator, ItemBank
from ogive.items.models import ItemModel
from ogive.kernels.arrays import Floats
from ogive.kernels.threads import serial_blas
from ogive.notices import InputError, Notice, check_choice, counted, listing, ranked, warn
from ogive.output import Folder, Format, write_results
from ogive.report.notebook import Shown
from ogive.scoring.measures import ESTIMATORS
from ogive.subscores.fitting import METHODS, members_of


class Options(ReadingOptions, CutOptions, total=False):
    """The keywords for reading and for pass marks."""


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Shown):
    """A calibration. Fit statistics are worked out when `items`, `notices` or `summary` is first used."""

    responses: Responses
    bank: ItemBank
    fit: Fit
    subscores: Augmentation | None
    panel: Panel | None
    settings: Mapping[str, object]
    files: tuple[Path, ...]

    @property
    def loglik(self) -> float:
        """The conditional, pairwise or marginal log-likelihood, as the method has it, without priors."""
        return self.fit.estimates.loglik

    @property
    def converged(self) -> bool:
        """Whether the gradient vanished."""
        return self.fit.estimates.converged

    @cached_property
    def residuals(self) -> Residuals:
        """The residuals behind infit and outfit."""
        return Residuals(Measuring(self.fit.statistics.sample, self.bank, self.fit.job.stride))

    @cached_property
    def measuring(self) -> Measuring:
        """Measures as people are scored, with any answers that were not reached."""
        if self.responses.policy.not_reached:
            return Measuring(self.responses.sample(self.bank.measuring), self.bank, self.fit.job.stride)
        return self.residuals.measuring

    @cached_property
    def curve_fit(self) -> CurveFit:
        """The expected counts behind RMSD."""
        return CurveFit.of(self.fit.statistics.sample, self.bank, self.fit.job.stride)

    @cached_property
    def precision(self) -> Precision:
        """Alpha and the separation index."""
        with serial_blas():
            return precision_of(self.responses, self.measuring)

    @cached_property
    def _review(self) -> tuple[dict[str, Floats], list[Notice]]:
        progress.report("Checking the items' fit")
        with serial_blas():
            columns = {
                "item_rest": self.fit.statistics.item_rest,
                **self.residuals.items(),
                "rmsd": self.curve_fit.rmsd,
            }
            notices = misfit_notices(self.fit, columns)
            if self.fit.anchored:
                columns["displacement"], drift = anchor_drift(self.fit, self.curve_fit)
                notices += drift
        return columns, notices

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        """What a reader of the results should know, the most serious first."""
        length = self.fit.statistics.n.sum() / self.fit.job.sizes.sum()
        return ranked([*self.fit.notices, *self._review[1], *targeting_notices(self.precision, self.bank, length)])

    def items_with(self, notices: Sequence[Notice]) -> pl.DataFrame:
        """The table of items, flagged by these notices."""
        return item_table(self.fit, self.fit.counts, self._review[0], notices)

    @cached_property
    def items(self) -> pl.DataFrame:
        """As items.csv."""
        return self.items_with([*self.fit.notices, *self._review[1]])

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """Each group's size, and the mean and SD of its true abilities, where groups were estimated."""
        mean, log_sd, mean_se, log_se = self.fit.estimates.groups.T
        if len(mean) < 2:
            return None
        names, sd = [*self.responses.groups, None][: len(mean)], np.exp(log_sd)
        columns = {"n": self.fit.job.sizes.round(6), "mean": mean, "mean_se": mean_se, "sd": sd, "sd_se": sd * log_se}
        return pl.DataFrame({"group": names} | columns).fill_nan(None).filter(pl.col("n") > 0)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As summary.json."""
        return {
            "n_persons": self.responses.n_persons,
            "n_items": self.responses.n_items,
            "n_calibrated_items": len(self.bank.measuring),
            "loglik": self.loglik,
            "converged": self.converged,
            "iterations": self.fit.estimates.steps,
            **asdict(self.precision),
            "origin": str(self.bank.origin),
            "population": asdict(self.bank.prior),
            "groups": self.groups,
            **standard_record(self.bank.standard),
            **({"panel": asdict(self.panel)} if self.panel else {}),
            "notices": [notice.as_dict() for notice in self.notices],
            "settings": self.settings,
            **reading_record(self.responses),
            **provenance(self.files),
        }

    def write(self, folder: Folder, format: Format = "csv") -> Path:
        """Write the items, bank.json and summary.json, in place of any earlier run's."""
        texts = {"bank.json": saved.to_json(self.bank)}
        return write_results(folder, "calibrate", {"items": self.items}, texts, self.summary, self.files, format)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        size = f"{counted(self.responses.n_persons, 'person')} by {counted(self.responses.n_items, 'item')}"
        return f"Calibration of {size} ({self.settings['model']}, {self.fit.method})", self.items


def _anchors(source: Source, model: str | ItemModel | None, scaling: float, freed: Sequence[str]) -> ItemBank | None:
    if source is None:
        if freed or scaling != 1:
            raise InputError("--unanchor and --scaling apply to --anchors, which is not given.")
        return None
    bank = as_bank(source, None if saved_path(source) or isinstance(source, ItemBank) else model, scaling)
    if unknown := sorted(set(freed) - {item.name for item in bank.items}):
        raise InputError(f"--unanchor names {listing(unknown)}, which is not among the anchors.")
    return replace(bank, items=tuple(i.but(parameters={}) if i.name in freed else i for i in bank.items))


def _refuse_odd_columns(responses: Responses) -> None:
    """Nobody may pass or fail on a column that is only guessed to be an item."""
    if odd := [name for notice in responses.notices if notice.code == "odd_columns" for name in notice.items]:
        raise InputError(
            f"{responses.source}: {listing(odd)} is named unlike the other items, and a pass mark is set. If it is "
            f"not an item, pass --ignore {odd[0]}. If it is, list all the items in a table and pass --items."
        )


def calibrate(
    responses: Source,
    model: str | ItemModel | None = None,
    method: Method | None = None,
    *,
    estimator: Estimator = "wle",
    subscores: subscore_model.Method | Literal["none"] | None = None,
    anchors: Source = None,
    unanchor: Any = None,
    scaling: float = 1.0,
    priors: bool | None = None,
    se: bool = True,
    equivalent_groups: bool = False,
    **options: Unpack[Options],
) -> Calibration:
    """Estimate the items' parameters, in logits without the 1.7. Items that were not presented are ignored.

    Args:
        responses: What `read_responses` takes, with its keywords, or what it gives.
        model: "rasch", "rsm", "2pl", "3pl", "grm", "gpcm" or an `ItemModel`, for items without a model
            of their own. By default that of the anchors, or else Rasch.
        method: "cml", "pairwise" or "mml". By default "cml" for Rasch models, and otherwise "mml".
        estimator: How the bank measures people: "wle", "ml", "eap" or "map".
        subscores: The bank's subscore method, or "none". By default "bayes", where items have subscales.
        anchors: A bank whose items keep their parameters, by name. Its pass mark carries over.
        unanchor: Anchors to estimate afresh.
        scaling: The factor, such as 1.7, for the slopes of anchors given as a table.
        priors: Whether items have their model's mild priors. By default only 3PL items do.
        se: Whether to find standard errors.
        equivalent_groups: Booklets that share no items were handed out at random.
        cut_score: One or several raw pass marks, on `cut_form` or the whole test. Or `cut_theta`, or
            `cut_ratings`, a table of Angoff or Ebel ratings.
        levels: Names for the ranges that the cuts make.
        scale: Reported scores at the bottom, each cut and the top, with `scale_decimals` decimals.

    >>> import ogive
    >>> answers = ogive.simulate({"item": ["easy", "fair", "hard"], "difficulty": [-1, 0, 1]}, 20_000, seed=1)
    >>> calibrate(answers).items["difficulty"].round(1).abs().to_list()
    [1.0, 0.0, 1.0]
    """
    check_choice("--estimator", estimator, ESTIMATORS)
    check_choice("--subscores", subscores or "none", (*METHODS, "none"))
    cuts, freed = Cuts.taken_from(options), tuple(map(str, several(unanchor)))
    known = _anchors(anchors, model, scaling, freed)
    read = as_responses(responses, options)
    if cuts.given or (known and known.standard):
        refuse_unsettled_blanks(read)
        _refuse_odd_columns(read)
    if subscores != "none" and not members_of(read.items) and subscores:
        raise InputError(NO_SUBSCALES)
    fit = fit_items(read, model, method, known, priors, se, equivalent_groups)
    standard, panel = cuts.settle(fit.bank, known.standard if known else None, read)
    found = None
    if subscores != "none":
        found, notices = augmentation(fit.job, fit.bank.items, subscores or "bayes", lambda: fit.bank)
        fit = replace(fit, notices=ranked([*fit.notices, *notices]))
    bank = replace(fit.bank, estimator=estimator, standard=standard, subscores=found.model if found else None)
    settings = {
        "model": fit.model.name,
        "method": fit.method,
        "estimator": estimator,
        "subscores": found.model.method if found else "none",
        "blank": read.policy.blank,
        "priors": priors,
        "se": se,
        "equivalent_groups": equivalent_groups,
        "n_anchors": len(fit.anchored),
        "unanchor": freed,
        "scaling": scaling,
        **{name: several(getattr(cuts, name)) for name in ("cut_score", "cut_theta", "cut_form")},
    }
    warn(fit.notices)
    files = (*read.files, *files_of(anchors), *files_of(cuts.cut_ratings))
    return Calibration(read, bank, fit, found, panel, settings, files)
