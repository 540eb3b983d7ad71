"""From answer sheets to scores and pass/fail decisions. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from ogive.notices import InputError, Notice, NoticeWarning
from ogive.progress import watch_progress
from ogive.version import __version__

if TYPE_CHECKING:
    from ogive.analysis.analyze import Analysis, analyze
    from ogive.analysis.augment import Augmentation, augment
    from ogive.analysis.calibrate import Calibration, calibrate
    from ogive.analysis.design import Design, design
    from ogive.analysis.link import Link, link
    from ogive.analysis.load import load
    from ogive.analysis.score import score, score_table
    from ogive.data.reading import read_responses
    from ogive.data.responses import Responses
    from ogive.items.bank import ItemBank
    from ogive.items.models import ItemModel, register_model
    from ogive.mastery.plan import Plan
    from ogive.report import charts
    from ogive.simulation import simulate
    from ogive.study.subscores import Study, study_subscores

_HOMES = {
    "analysis.analyze": ("Analysis", "analyze"),
    "analysis.augment": ("Augmentation", "augment"),
    "analysis.calibrate": ("Calibration", "calibrate"),
    "analysis.design": ("Design", "design"),
    "analysis.link": ("Link", "link"),
    "analysis.load": ("load",),
    "analysis.score": ("score", "score_table"),
    "data.reading": ("read_responses",),
    "data.responses": ("Responses",),
    "items.bank": ("ItemBank",),
    "items.models": ("ItemModel", "register_model"),
    "mastery.plan": ("Plan",),
    "simulation": ("simulate",),
    "study.subscores": ("Study", "study_subscores"),
}

__all__ = [
    "Analysis", "Augmentation", "Calibration", "Design", "InputError", "ItemBank", "ItemModel", "Link", "Notice",
    "NoticeWarning", "Plan", "Responses", "Study", "__version__", "analyze", "augment", "calibrate", "charts", "design",
    "link", "load", "read_responses", "register_model", "score", "score_table", "simulate", "study_subscores",
    "watch_progress",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name == "charts":
        return import_module("ogive.report.charts")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"ogive.{home}"), name)
    raise AttributeError(f"module 'ogive' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
