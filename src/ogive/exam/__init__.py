"""Delivering a mastery test in a browser. It needs the `exam` extra."""

from importlib.util import find_spec

from ogive.notices import InputError

if not all(map(find_spec, ("alembic", "latex2mathml", "mdit_py_plugins", "nh3", "starlette", "uvicorn"))):
    raise InputError("Exams need the `exam` extra. In ogive's folder, run: pip install '.[exam]'")

from ogive.exam.organiser import add, close, create, extend, reissue, retake
from ogive.exam.overview import status
from ogive.exam.results import export
from ogive.exam.server import application, serve
from ogive.exam.verification import verify

__all__ = [
    "add",
    "application",
    "close",
    "create",
    "export",
    "extend",
    "reissue",
    "retake",
    "serve",
    "status",
    "verify",
]
