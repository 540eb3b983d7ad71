"""The organiser's tables: questions and candidates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

from ogive import limits
from ogive.data.columns import ID
from ogive.data.item_tables import NAME
from ogive.data.small_tables import Row, named_rows
from ogive.data.tables import Source, files_of, open_table
from ogive.data.text import heading_of, number_of
from ogive.exam.markup import as_html
from ogive.items.item import Item
from ogive.mastery.plan import Plan
from ogive.notices import InputError, Notice, listing, notice_about

OPTIONS = re.compile(r"(?:option|choice)_?([a-z])"), re.compile("([a-z])")
POSITIONAL = re.compile(r"(?i:\b(the above|of these|the other options))\b|\b[A-F],? (and|or|nor|&) [A-F]\b")


@dataclass(frozen=True)
class Question:
    """A question as it is frozen: `stem` and `options` are HTML, and `key` is a place among the options."""

    item: str
    subscale: str | None
    stem: str
    letters: Sequence[str]
    options: Sequence[str]
    key: int
    shuffle: bool


def read_questions(source: Source, plan: Plan) -> tuple[list[Question], list[Notice]]:
    """The plan's questions. Others in the table are ignored."""
    table, files = open_table(source, "questions"), files_of(source)
    table.require("stem")
    table.require("key")
    # Bare letters head options only where nothing else does: beside those, `a` and `b` are item parameters.
    headed = (
        [(m[1].upper(), name) for name in table.columns if (m := kind.fullmatch(heading_of(name)))] for kind in OPTIONS
    )
    options = next(filter(None, headed), [])
    if "".join(sorted(letter for letter, _ in options)) != ascii_uppercase[: len(options)]:
        raise InputError(
            f"{table.name}: options need one column each, from A on, but it has {listing([n for _, n in options])}."
        )
    found = dict(options)
    fields = {name: (name,) for name in ("stem", "key", "shuffle", "subscale")} | {k: (found[k],) for k in found}
    rows = dict(named_rows(table, tuple(name for name in NAME if name != "question"), fields))
    if lacking := [item.name for item in plan.bank.items if item.name not in rows]:
        raise InputError(f"{table.name} has no question for the plan's items {listing(lacking)}. Add them.")
    if graded := [item.name for item in plan.bank.items if item.codes[-1] - item.codes[0] != 1 or len(item.codes) > 2]:
        raise InputError(f"Exam questions are right or wrong, but the plan gives {listing(graded)} other scores.")
    folder = files[0].parent if files else Path()
    questions = [_question(item, rows[item.name], sorted(found), folder) for item in plan.bank.items]
    pairs = zip(plan.bank.items, questions, strict=True)
    rekeyed = (item.name for item, q in pairs if set(item.keys) & set(q.letters) and q.letters[q.key] not in item.keys)
    message = (
        "The key of {} differs from the one it was calibrated with. That is right only if the options were reordered."
    )
    return questions, notice_about(rekeyed, "key_differs", message)


def _question(item: Item, row: Row, letters: Sequence[str], folder: Path) -> Question:
    options, key = {letter: row.verbatim(letter) for letter in letters if row.verbatim(letter)}, row.text("key").upper()
    if not row.verbatim("stem") or len(options) < 2:
        raise InputError(f"{row.where}: a question needs a stem and at least two options, in `option_a`, `option_b`...")
    if key not in options:
        raise InputError(f"{row.where}: its key is {key!r}, but must be one of the letters {listing(list(options))}.")
    if list(options.values()).count(options[key]) > 1:
        raise InputError(f"{row.where}: another option is the same as the right one. Change it.")
    shuffle = row.flag("shuffle", True) and not any(map(POSITIONAL.search, options.values()))
    html = [as_html(text, folder, f"{row.where}, option {letter}", True) for letter, text in options.items()]
    stem, subscale = (
        as_html(row.verbatim("stem"), folder, row.where, False),
        item.subscale or row.text("subscale") or None,
    )
    return Question(item.name, subscale, stem, list(options), html, list(options).index(key), shuffle)


def extra_minutes(value: object, time_limit: float | None, where: str) -> float:
    """Extra time, from minutes or from a percentage of the limit."""
    text = str(value).strip()
    number = number_of(text.removesuffix("%") or "0")
    if number is None or not 0 <= number <= 100_000 or text.upper() in ("TRUE", "FALSE"):
        raise InputError(f"{where}: the extra time is {text!r}, but must be minutes, or a percentage such as 25%.")
    return number / 100 * (time_limit or 0.0) if text.endswith("%") else number


def read_candidates(source: Source, time_limit: float | None) -> list[tuple[str, str, float]]:
    """Each candidate's id, name and extra minutes."""
    table, out = open_table(source, "candidates"), list[tuple[str, str, float]]()
    extra_time = table.find("extra_time", *(name for name in table.columns if heading_of(name).startswith("extra")))
    for name, row in named_rows(
        table, ID, {"full_name": ("name", "full_name"), "extra_time": (extra_time or "extra_time",)}
    ):
        limits.CANDIDATES.check(len(out) + 1, table.name)
        extra = extra_minutes(row.text("extra_time"), time_limit, row.where)
        if extra and extra < 2 and extra % 1 and (time_limit or 0) >= 10 and not row.text("extra_time").endswith("%"):
            raise InputError(
                f"{row.where}: the extra time is {extra:g}, which looks like a share. A spreadsheet stores 25% as "
                "0.25. Give it in minutes."
            )
        out.append((name, row.verbatim("full_name"), extra))
    return out
