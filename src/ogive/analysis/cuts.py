"""From the options that set pass marks to a bank's standard."""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from ogive.data.options import several
from ogive.data.ratings import Panel, read_ratings
from ogive.data.responses import Responses
from ogive.data.tables import Source
from ogive.items.bank import ItemBank
from ogive.items.standard import Standard
from ogive.notices import InputError, check_number, listing
from ogive.scoring.forms import Form
from ogive.values import record


class CutOptions(TypedDict, total=False):
    """The keywords that set pass marks. `ogive.calibrate` describes them."""

    cut_score: Any
    cut_theta: Any
    cut_ratings: Source
    cut_form: str | None
    levels: Any
    scale: Any
    scale_decimals: int


@record
class Cuts:
    """The same options, checked as far as they can be without a bank."""

    cut_score: Any = None
    cut_theta: Any = None
    cut_ratings: Source = None
    cut_form: str | None = None
    levels: Any = None
    scale: Any = None
    scale_decimals: int = 0

    @classmethod
    def taken_from(cls, options: Any) -> "Cuts":
        """Remove these options from a dictionary of keywords."""
        cuts = cls(**{name: options.pop(name) for name in CutOptions.__annotations__ if name in options})
        for option, values in (
            ("--cut-score", cuts.cut_score),
            ("--cut-theta", cuts.cut_theta),
            ("--scale", cuts.scale),
        ):
            for value in several(values):
                if option == "--cut-score" and (isinstance(value, str) or (isinstance(value, float) and 0 < value < 1)):
                    raise InputError(f"--cut-score is {value!r}, but must be a number of points, not a share.")
                check_number(option, value, -(10**9), 10**9)
        if bool(several(cuts.cut_score)) + bool(several(cuts.cut_theta)) + (cuts.cut_ratings is not None) > 1:
            raise InputError("Give the pass mark once: as --cut-score, --cut-theta or --cut-ratings.")
        if cuts.scale_decimals and not several(cuts.scale):
            raise InputError("--scale-decimals rounds the scores of --scale, which is not given.")
        if cuts.cut_form is not None and not cuts.in_points:
            raise InputError("--cut-form says which form --cut-score or --cut-ratings is on. Give one of those.")
        return cuts

    @property
    def in_points(self) -> bool:
        """Whether the cuts are raw scores."""
        return bool(several(self.cut_score)) or self.cut_ratings is not None

    @property
    def given(self) -> bool:
        """Whether any cut is given."""
        return self.in_points or bool(several(self.cut_theta))

    def settle(
        self, bank: ItemBank, kept: Standard | None, responses: Responses | None
    ) -> tuple[Standard | None, Panel | None]:
        """The standard that these options set on a bank, or else the one that is `kept`, and any panel behind it."""
        standard, panel = kept, None
        if self.in_points:
            form = Form(bank.form(None if self.cut_form is None else str(self.cut_form)))
            if self.cut_form is None:
                _refuse_unnamed_form(bank, responses)
            panel = None if self.cut_ratings is None else read_ratings(self.cut_ratings, form.items)
            scores = [panel.cut_score] if panel else sorted(several(self.cut_score))
            standard = Standard(tuple(form.theta_at(float(score)) for score in scores), "score")
        elif self.given:
            standard = Standard(tuple(sorted(map(float, several(self.cut_theta)))), "theta")
        levels, scale = tuple(map(str, several(self.levels))), tuple(map(float, several(self.scale)))
        if standard is None:
            if levels or scale:
                raise InputError("--levels and --scale need a pass mark: --cut-score, --cut-theta or --cut-ratings.")
            return None, None
        decimals = self.scale_decimals if scale else standard.decimals
        return replace(
            standard, levels=levels or standard.levels, scale=scale or standard.scale, decimals=decimals
        ), panel


def _refuse_unnamed_form(bank: ItemBank, responses: Responses | None) -> None:
    """A raw cut means nothing on a pool of items that nobody takes whole."""
    pooled = len({frozenset(form) for form in bank.forms.values()}) > 1
    if responses is not None and not pooled:
        pooled = max(responses.blocks.map(lambda block: np.diff(block.scores.start).max())) < 0.75 * len(
            bank.form(None)
        )
    if pooled:
        forms = f"one of {listing(list(bank.forms))}" if bank.forms else "a named form (see --form)"
        raise InputError(
            f"Nobody has nearly all the items, so a raw pass mark needs --cut-form: {forms}. Or use --cut-theta."
        )
