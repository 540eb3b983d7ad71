"""From a source and options to `Responses`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from ogive import progress
from ogive.data import blanks
from ogive.data.blocks import Blocks, RemoteBlocks, Size, block_runs
from ogive.data.columns import ID, IGNORED, NOT_ITEM, UNLISTED
from ogive.data.formats import ROW, from_frame
from ogive.data.item_tables import read_items
from ogive.data.marking import Marker
from ogive.data.opening import PERSON_ROLES, Opened, sheets_of_array, sheets_of_table
from ogive.data.options import Reading, ReadingOptions, in_use
from ogive.data.responses import BlankCounts, Block, Responses, block_counts
from ogive.data.rules import Rules, make_rules
from ogive.data.sheets import MOST_LABELS, Sheet, with_details
from ogive.data.survey import Survey, survey
from ogive.data.tables import Source, files_of, is_path, open_table
from ogive.data.text import OTHER, as_text, heading_of
from ogive.data.workers import client_of
from ogive.items.bank import ItemBank, Policy
from ogive.items.item import Item, offsets_of
from ogive.kernels.arrays import Floats
from ogive.kernels.rows import DROP
from ogive.notices import InputError, Level, Notice, counted, listing, notice_about


def read_responses(source: Source, **options: Unpack[ReadingOptions]) -> Responses:
    """Read and score responses.

    `source` is a file (CSV, TSV, xlsx, Parquet or SPSS), a folder of parts, a data frame, or an array
    of persons by items, in which NaN is a blank and so is -1 among integers.

    Args:
        items: The items table. Only its items are read, and it may give keys and subscales.
        persons: A table with `id`, in which to look for the group, form and weight columns.
        key: The right answers in item order, as a string or a list, or as a mapping by item.
        blank: "wrong" or "missing" (not presented). By default, wrong with a key and else missing.
        missing: Codes for not presented.
        omitted: Codes for skipped, which count as wrong.
        not_reached: Leave each person's trailing blanks out of calibration, but score them as wrong.
        id: The id column, where it has an unusual name.
        group: A column's name, or a value for each person. So are `form` and `weight`.
        weight_kind: "counts" or "sampling". By default whole numbers are counts.
        ignore: Columns that are not items.
        sheet: The sheet of a workbook.
        scheduler: A Dask client, or a scheduler's address. Its workers then read and keep the responses.

    >>> read_responses({"id": ["007", "8"], "Q1": ["a", "B"], "Q2": ["C", "C"]}, key="AC").to_numpy()
    array([[1., 1.],
           [0., 1.]])
    """
    return _read(source, Reading.of(options), None)


def as_responses(source: Source, options: ReadingOptions, bank: ItemBank | None = None) -> Responses:
    """Responses as they are, or read now. A bank supplies the items, the keys and the policy."""
    reading = Reading.of(options)
    if not isinstance(source, Responses):
        return _read(source, reading, bank)
    if used := in_use(options):
        raise InputError(f"These responses are read already. Pass {listing(used)} to read_responses instead.")
    return source


def _read(source: Source, reading: Reading, bank: ItemBank | None) -> Responses:
    progress.report("Reading the responses")
    listed = read_items(reading.items) if reading.items is not None else None
    if bank:
        listed, reading = _from_bank(bank, listed, reading)
    details = _details(reading)
    elsewhere = [] if details is None else details.drop("id", strict=False).columns
    if isinstance(source, np.ndarray | list):
        opened = sheets_of_array(source, reading, listed, elsewhere)
    else:
        # Workers may run in another folder.
        source = Path(source).expanduser().absolute() if reading.scheduler is not None and is_path(source) else source
        table = open_table(source, "responses", reading.sheet, ragged=False)
        if bank and reading.form is None and bank.policy.form and table.find(bank.policy.form):
            reading = replace(reading, form=bank.policy.form)
        opened = sheets_of_table(table, reading, listed, elsewhere)
    finish = partial(with_details, details, opened.name)
    if reading.scheduler is None:
        sheets = Blocks(_finished(opened.sheets, finish))
    else:
        parts = opened.parts or [partial(iter, [sheet]) for sheet in opened.sheets]
        sheets = RemoteBlocks.read(client_of(reading.scheduler), parts, finish)
    if not sheets.n_persons:
        raise InputError(f"{opened.name} has no persons.")
    if details is not None and "id" not in details and details.height != sheets.n_persons:
        raise InputError(f"The {elsewhere[0]} has {details.height} values for {sheets.n_persons} persons.")
    found = survey(opened.name, sheets, len(opened.items), reading.missing)
    reading, chosen = blanks.with_policy(reading, found, opened.items, bank)
    rules = make_rules(found, opened.items, reading, opened.user_missing, trusted=bank is not None)
    responses = _marked(found, rules, reading, bank)
    if reading.blank is None:
        blanks.refuse_many_blanks(found, rules)
    present = {item.name for item in opened.items}
    absent = [item.name for item in listed or () if item.name not in present and item.scored]
    return replace(
        responses,
        named=opened.named,
        blank_chosen=chosen,
        columns=opened.roles,
        files=tuple(file for given in (source, reading.items, reading.persons) for file in files_of(given)),
        notices=(*rules.notices, *_column_notices(opened, absent, listed is not None, bank is not None)),
    )


def _from_bank(bank: ItemBank, listed: Sequence[Item] | None, reading: Reading) -> tuple[tuple[Item, ...], Reading]:
    """The bank's items and codes. An items table may add keys to a bank that has none."""
    given = {item.name: item for item in listed or ()}
    items = []
    for item in bank.items:
        other = given.get(item.name, item)
        if item.keyed_unlike(other):
            raise InputError(f"Item {item.name}: the bank's key differs from the items table's. Calibrate again.")
        keys = other.keys if other.sequential else item.keys or other.keys
        items.append(item.but(keys=keys, omit_codes=item.omit_codes or other.omit_codes, sequential=other.sequential))
    policy = bank.policy
    missing = reading.missing + tuple(code for code in policy.missing if code not in reading.omitted)
    omitted = reading.omitted + tuple(code for code in policy.omitted if code not in reading.missing)
    return tuple(items), replace(reading, missing=missing, omitted=omitted)


def _details(reading: Reading) -> pl.DataFrame | None:
    """Groups, forms and weights from outside the response table."""
    values = {role: getattr(reading, role) for role in PERSON_ROLES}
    given = {role: value for role, value in values.items() if not (value is None or isinstance(value, str))}
    if given:
        if reading.persons is not None:
            raise InputError(f"Give the {listing(list(given))} as a column of the persons table, or give no table.")
        columns = {role: np.asarray(value).tolist() for role, value in given.items()}
        return pl.DataFrame([as_text(column) for column in from_frame(columns, listing(list(given))).drop(ROW)])
    if reading.persons is None:
        return None
    table = open_table(reading.persons, "persons")
    ids = (reading.id and table.find(reading.id)) or table.require(*ID)
    present = {role: found for role, name in values.items() if name and (found := table.find(name))}
    text = table.text()
    repeated = text.filter(text[ids].is_duplicated() & text[ids].is_not_null())
    if repeated.height:
        raise InputError(f"{table.name}, row {repeated[ROW][0]}: id {repeated[ids][0]} is there twice. Keep one.")
    return pl.DataFrame({"id": text[ids]} | {role: text[column] for role, column in present.items()})


def _finished(sheets: Iterable[Sheet], finish: Callable[[Sheet, int], Sheet]) -> Iterator[tuple[Sheet, Size]]:
    first = 0
    for sheet in sheets:
        if sheet.persons.height:
            yield finish(sheet, first), sheet.size
        first += sheet.persons.height
        progress.report(f"Reading the responses: {counted(first, 'person')}")


def _marked(found: Survey, rules: Rules, reading: Reading, bank: ItemBank | None) -> Responses:
    names = [item.name for item in rules.items]
    on_form = blanks.items_on_forms(found, rules, bank)
    total, squares, whole = found.weights
    if total <= 0:
        raise InputError(f"{found.source}: every weight is 0.")
    weight_kind = None if reading.weight is None else reading.weight_kind or ("counts" if whole else "sampling")
    keyed = any(item.keys for item in rules.items)
    options = (*found.labels[:MOST_LABELS], *([OTHER] * (len(found.labels) > MOST_LABELS))) if keyed else ()
    scale = total / squares if weight_kind == "sampling" else 1.0
    marker = Marker(rules, found.groups, found.forms, on_form, options, reading.not_reached, scale)
    blocks = found.sheets.merge(block_runs(found.filled), marker.block)
    omitted, not_reached, absent = blocks.sum(_skipped)
    cells = blocks.n_persons * len(names)
    empty = blanks.count_empty(found, rules, on_form, absent)
    kinds = BlankCounts(blocks.n_answers - omitted - not_reached, omitted, not_reached, cells - blocks.n_answers, empty)
    form_column = reading.form if isinstance(reading.form, str) else None
    return Responses(
        rules.items,
        blocks,
        _cell_counts(found, rules, blocks),
        Policy(rules.blank, reading.missing, reading.omitted, reading.not_reached, form_column),
        kinds,
        found.source,
        groups=found.groups,
        forms={form: tuple(np.array(names)[seen].tolist()) for form, seen in zip(found.forms, on_form, strict=False)},
        options=options,
        weight_kind=weight_kind,
    )


def _cell_counts(found: Survey, rules: Rules, blocks: Blocks[Block]) -> Floats:
    """From the survey, unless some of its blanks were dropped for not being on a person's form."""
    offsets, kept = offsets_of(rules.items), rules.occurs & (rules.categories != DROP)
    counts = np.bincount((offsets[:-1, None] + rules.categories)[kept], found.counts[kept], offsets[-1])
    return counts.astype(np.float64) if counts.sum() == blocks.n_answers else blocks.sum(block_counts, offsets)


def _skipped(block: Block) -> tuple[int, int, int]:
    omitted, not_reached = (block.persons[name].to_numpy().sum() for name in ("omitted", "not_reached"))
    return int(omitted), int(not_reached), int((np.diff(block.scores.start) == 0).sum())


def unmatched_notices(unknown: Iterable[str], absent: Iterable[str], holder: str) -> list[Notice]:
    """Notices of the columns that a bank or an items table does not list, and of its items that are not there."""
    return [
        *notice_about(unknown, "unknown_columns", f"Not in {holder}, and so not used: {{}}."),
        *notice_about(absent, "absent_items", f"In {holder} but not in the responses, and so not counted: {{}}."),
    ]


def _column_notices(opened: Opened, absent: Sequence[str], listed: bool, scoring: bool) -> list[Notice]:
    unlisted = [
        n for n, why in opened.unused.items() if why == UNLISTED and (scoring or not NOT_ITEM.fullmatch(heading_of(n)))
    ]
    judged = {name: why for name, why in opened.unused.items() if why not in (UNLISTED, IGNORED)}
    reasons = listing([f"{name} ({why})" for name, why in judged.items()])
    names = [item.name for item in opened.items]
    odd = [name for name in names if not re.search(r"\d", name)]
    odd *= not listed and len(names) >= 6 and len(odd) <= len(names) / 3
    advice = "To make any of them an item, list the items with --items."
    return [
        *notice_about(odd, "odd_columns", "Counted as an item, but named unlike the rest: {}. If not, pass --ignore."),
        *unmatched_notices(unlisted, absent, "the bank" if scoring else "the items table"),
        *(
            [Notice("unused_columns", f"Not taken as items: {reasons}. {advice}", tuple(judged), Level.NOTE)]
            if judged
            else []
        ),
    ]
