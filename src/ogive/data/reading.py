"""From a source and options to `Responses`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from ogive import limits, progress
from ogive.data.blocks import Blocks, RemoteBlocks, Size
from ogive.data.columns import ID, IGNORED, NOT_ITEM, UNLISTED, Columns, Layout, classify
from ogive.data.formats import ROW, from_frame
from ogive.data.item_tables import keys_of, read_items
from ogive.data.marking import Marker
from ogive.data.options import Reading, ReadingOptions, in_use, several
from ogive.data.responses import BlankCounts, Block, Responses, block_counts
from ogive.data.rules import EMPTY, Rules, make_rules
from ogive.data.sheets import MOST_LABELS, Cutter, Sheet, array_sheet, is_key, long_sheets, with_details
from ogive.data.survey import Survey, survey
from ogive.data.tables import Source, Table, block_bounds, files_of, is_path, open_table
from ogive.data.text import BLANK, OTHER, as_text, heading_of
from ogive.data.workers import client_of
from ogive.items.bank import ItemBank, Policy
from ogive.items.item import Item, offsets_of
from ogive.kernels.arrays import Bytes, Floats
from ogive.kernels.compiled import in_threads
from ogive.kernels.rows import DROP, dense_rows
from ogive.notices import InputError, Level, Notice, counted, listing, notice_about

PERSON_ROLES = ("group", "form", "weight")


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


@dataclass(frozen=True)
class _Opened:
    """A source's sheets, with the items that they hold."""

    name: str
    sheets: Iterable[Sheet]
    items: Sequence[Item]
    named: bool = True
    roles: Mapping[str, str] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
    user_missing: Mapping[str, str] = field(default_factory=dict)
    parts: Sequence[Callable[[], Iterable[Sheet]]] = ()
    """The same sheets, in parts that can be read elsewhere."""


def _read(source: Source, reading: Reading, bank: ItemBank | None) -> Responses:
    progress.report("Reading the responses")
    listed = read_items(reading.items) if reading.items is not None else None
    if bank:
        listed, reading = _from_bank(bank, listed, reading)
    details = _details(reading)
    elsewhere = [] if details is None else details.drop("id", strict=False).columns
    if isinstance(source, np.ndarray | list):
        opened = _open_array(source, reading, listed, elsewhere)
    else:
        # Workers may run in another folder.
        source = Path(source).expanduser().absolute() if reading.scheduler is not None and is_path(source) else source
        table = open_table(source, "responses", reading.sheet, ragged=False)
        if bank and reading.form is None and bank.policy.form and table.find(bank.policy.form):
            reading = replace(reading, form=bank.policy.form)
        opened = _open_table(table, reading, listed, elsewhere)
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
    if reading.blank is None and reading.items is not None and any(item.sequential for item in listed or ()):
        reading = replace(reading, blank="missing")
    chosen = reading.blank is not None
    if bank and bank.policy.blank and not chosen:
        _refuse_formless(found, bank)
        reading, chosen = replace(reading, blank=bank.policy.blank), bank.policy.blank == "wrong"
    if reading.not_reached and reading.blank == "missing":
        raise InputError("--not-reached scores trailing blanks as wrong, so it cannot go with --blank missing.")
    reading = replace(reading, blank="wrong") if reading.not_reached else reading
    rules = make_rules(found, opened.items, reading, opened.user_missing, trusted=bank is not None)
    responses = _marked(found, rules, reading, bank)
    if reading.blank is None and not found.forms:
        _refuse_many_blanks(found, rules)
    present = {item.name for item in opened.items}
    absent = [item.name for item in listed or () if item.name not in present and item.scored]
    return replace(
        responses,
        named=opened.named,
        blank_chosen=chosen or bool(found.forms),
        columns=opened.roles,
        files=tuple(file for given in (source, reading.items, reading.persons) for file in files_of(given)),
        notices=(*rules.notices, *_column_notices(opened, absent, bank is not None)),
    )


def _from_bank(bank: ItemBank, listed: Sequence[Item] | None, reading: Reading) -> tuple[tuple[Item, ...], Reading]:
    """The bank's items and codes. An items table may add keys to a bank that has none."""
    given = {item.name: item for item in listed or ()}
    items = []
    for item in bank.items:
        other = given.get(item.name, item)
        if item.keys and other.keys and set(item.keys) != set(other.keys):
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


def _precious(items: Sequence[Item], reading: Reading) -> frozenset[str]:
    codes = {label for item in items for label in (*item.keys, *item.omit_codes)}
    return frozenset({*codes, *reading.missing, *reading.omitted})


def _open_array(source: Any, reading: Reading, listed: Sequence[Item] | None, elsewhere: Sequence[str]) -> _Opened:
    if isinstance(source, np.ma.MaskedArray):
        source = np.ma.filled(source.astype(np.float64), np.nan)
    values = np.array(source, dtype=object) if isinstance(source, list) else np.asarray(source)
    if values.ndim != 2 or not values.size:
        raise InputError(f"The responses must be persons by items, but this array's shape is {values.shape}.")
    limits.ITEMS.check(values.shape[1], "The array")
    named = [r for r in ("id", *PERSON_ROLES) if isinstance(getattr(reading, r), str) and r not in elsewhere]
    if named or reading.ignore:
        raise InputError(f"An array has no named columns. Leave out {listing(named or ['ignore'])}, or give values.")
    items = _with_keys(_by_position(listed, values.shape[1], "The array"), reading.key)
    precious = _precious(items, reading)
    sheets = in_threads(lambda bounds: array_sheet(values, bounds, precious), block_bounds(len(values), values.size))
    return _Opened("The array", sheets, items, named=listed is not None)


def _by_position(listed: Sequence[Item] | None, count: int, source: str) -> Sequence[Item]:
    if listed is None:
        return [Item(f"item{number + 1}") for number in range(count)]
    if len(listed) != count:
        raise InputError(
            f"{source} has {counted(count, 'answer')} for each person and no item names, but there are "
            f"{counted(len(listed), 'item')}. Give every item in order, or use named columns."
        )
    return listed


def _with_keys(items: Sequence[Item], key: Any) -> Sequence[Item]:
    """The items with the keys of the `key` option or of a key row."""
    if key is None:
        return items
    if not isinstance(key, Mapping):
        keys = tuple(key) if isinstance(key, str) else several(key)
        if len(keys) != len(items):
            raise InputError(
                f"The key has {counted(len(keys), 'answer')}, but there are {counted(len(items), 'item')}."
            )
        key = {item.name: cell for item, cell in zip(items, keys, strict=True)}
    keyed = [item.but(keys=keys_of(key[item.name]) or item.keys) if item.name in key else item for item in items]
    for old, new in zip(items, keyed, strict=True):
        if old.keys and set(old.keys) != set(new.keys):
            raise InputError(f"Item {old.name} is given two keys, {'|'.join(old.keys)} and {'|'.join(new.keys)}.")
    return keyed


def _key_row(table: Table, columns: Columns) -> dict[str, str] | None:
    """The cells of the row whose id marks it as the key."""
    if "id" not in columns.person or columns.layout is Layout.LONG:
        return None
    frame = next(frame for frame in table.frames() if frame.height)
    marked = frame.filter(is_key(as_text(frame[columns.person["id"]]))).cast(pl.String)
    if marked.height > 1:
        raise InputError(f"{table.name}: rows {marked[ROW][0]} and {marked[ROW][1]} are both marked as the key.")
    return {name: marked[name][0] or "" for name in table.columns} if marked.height else None


def _open_table(table: Table, reading: Reading, listed: Sequence[Item] | None, elsewhere: Sequence[str]) -> _Opened:
    columns = classify(table, reading, listed, elsewhere)
    key_row = _key_row(table, columns)
    by_name = {item.name: item for item in listed or ()}
    named, unused = True, dict(columns.unused)
    if columns.layout is Layout.LONG:
        precious = _precious(listed or (), reading)
        sheets, names, unlisted, keys = long_sheets(table, columns, list(by_name) or None, precious)
        items = _with_keys(_with_keys([by_name.get(name) or Item(name) for name in names], keys), reading.key)
        unused |= dict.fromkeys(unlisted, UNLISTED)
        return _Opened(table.name, sheets, items, True, columns.roles(), unused, table.user_missing)
    if columns.layout is Layout.STRINGS:
        key = key_row[columns.answers[0]].rstrip() if key_row else None
        longest = max(map(len, table.sample[columns.answers[0]].cast(pl.String).drop_nulls()))
        count = len(listed or key or reading.key or ()) or longest
        limits.ITEMS.check(count, table.name)
        items, named = _with_keys(_by_position(listed, count, table.name), key), listed is not None
    else:
        if key_row and listed is None:
            keyless = {name: "the key row has no key for it" for name in columns.answers if not keys_of(key_row[name])}
            kept = tuple(name for name in columns.answers if name not in keyless)
            columns = replace(columns, answers=kept, names=kept, unused=unused | keyless)
        keys = (
            {name: key_row[found] for name, found in zip(columns.names, columns.answers, strict=True)}
            if key_row
            else {}
        )
        items = _with_keys([by_name.get(name) or Item(name) for name in columns.names], keys)
    items = _with_keys(items, reading.key)
    if not items:
        raise InputError(f"{table.name}: the key row is empty.")
    cutter = Cutter(table.name, columns, len(items), _precious(items, reading), key_row is not None)
    sheets = in_threads(cutter.sheet, (frame for part in table.parts for frame in cutter.frames(part)))
    parts = [partial(cutter.sheets, part) for part in table.parts]
    return _Opened(table.name, sheets, items, named, columns.roles(), columns.unused, table.user_missing, parts)


def _marked(found: Survey, rules: Rules, reading: Reading, bank: ItemBank | None) -> Responses:
    names = [item.name for item in rules.items]
    on_form = found.answered.copy() if found.forms else np.ones((1, len(names)), bool)
    for number, form in enumerate(found.forms if bank and bank.forms else ()):
        assert bank is not None
        if form not in bank.forms:
            raise InputError(f"{found.source}: form {form} is not among the bank's, {listing(list(bank.forms))}.")
        on_form[number] = np.isin(names, bank.forms[form])
    total, squares, whole = found.weights
    if total <= 0:
        raise InputError(f"{found.source}: every weight is 0.")
    weight_kind = None if reading.weight is None else reading.weight_kind or ("counts" if whole else "sampling")
    keyed = any(item.keys for item in rules.items)
    options = (*found.labels[:MOST_LABELS], *([OTHER] * (len(found.labels) > MOST_LABELS))) if keyed else ()
    scale = total / squares if weight_kind == "sampling" else 1.0
    marker = Marker(rules, found.groups, found.forms, on_form, options, reading.not_reached, scale)
    blocks = found.sheets.merge(_runs(found.filled), marker.block)
    omitted, not_reached, absent = blocks.sum(_skipped)
    cells = blocks.n_persons * len(names)
    used = np.array([item.scored for item in rules.items]) & (found.counts * (rules.kinds != EMPTY)).any(axis=1)
    empty = int((found.counts * (rules.kinds == EMPTY))[used].sum()) - absent * int(used.sum())
    blanks = BlankCounts(
        blocks.n_answers - omitted - not_reached, omitted, not_reached, cells - blocks.n_answers, max(empty, 0)
    )
    form_column = reading.form if isinstance(reading.form, str) else None
    return Responses(
        rules.items,
        blocks,
        _cell_counts(found, rules, blocks),
        Policy(rules.blank, reading.missing, reading.omitted, reading.not_reached, form_column),
        blanks,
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


def _runs(filled: Sequence[int]) -> list[tuple[int, int]]:
    """Runs of sheets that make blocks of a good size, since sparse sheets hold few answers."""
    total = max(sum(filled), 1)
    count = len(block_bounds(total, total))
    middles = np.cumsum(filled) - np.array(filled) / 2
    edges = np.flatnonzero(np.diff(np.minimum(middles * count // total, count - 1), prepend=-1)).tolist()
    return list(zip(edges, [*edges[1:], len(filled)], strict=True))


def _skipped(block: Block) -> tuple[int, int, int]:
    omitted, not_reached = (block.persons[name].to_numpy().sum() for name in ("omitted", "not_reached"))
    return int(omitted), int(not_reached), int((np.diff(block.scores.start) == 0).sum())


def _empty_share(found: Survey, empty: Any) -> float:
    return float((found.counts * empty).sum() / max(found.counts.sum(), 1))


def _refuse_many_blanks(found: Survey, rules: Rules) -> None:
    share = _empty_share(found, rules.kinds == EMPTY)
    if rules.blank == "wrong" and share > 0.25:
        raise InputError(
            f"{found.source}: {share:.0%} of the cells are empty, and would count as wrong. If people were given "
            "different items, name the form column with --form, or pass --blank missing. If they skipped "
            "these items, pass --blank wrong."
        )


def _refuse_formless(found: Survey, bank: ItemBank) -> None:
    differing = len({frozenset(items) for items in bank.forms.values()}) > 1
    blanks = _empty_share(found, np.array(found.labels) == BLANK)
    if differing and bank.policy.blank == "wrong" and not found.forms and blanks:
        raise InputError(
            f"{found.source}: the bank has the forms {listing(list(bank.forms))}, so an empty cell may be a "
            "skipped item or one from another form. Name the form column with --form, or pass --blank."
        )


def _column_notices(opened: _Opened, absent: Sequence[str], scoring: bool) -> list[Notice]:
    holder = "the bank" if scoring else "the items table"
    unlisted = [
        n for n, why in opened.unused.items() if why == UNLISTED and (scoring or not NOT_ITEM.fullmatch(heading_of(n)))
    ]
    judged = {name: why for name, why in opened.unused.items() if why not in (UNLISTED, IGNORED)}
    reasons = listing([f"{name} ({why})" for name, why in judged.items()])
    advice = "To make any of them an item, list the items with --items."
    return [
        *notice_about(unlisted, "unknown_columns", f"Not in {holder}, and so not used: {{}}."),
        *notice_about(absent, "absent_items", f"In {holder} but not in the responses, and so not counted: {{}}."),
        *(
            [Notice("unused_columns", f"Not taken as items: {reasons}. {advice}", tuple(judged), Level.NOTE)]
            if judged
            else []
        ),
    ]


def marked_categories(categories: Bytes, items: Sequence[Item]) -> Responses:
    """Simulated responses, from complete categories that need no reading or checking."""

    def block(low: int, high: int) -> tuple[Block, Size]:
        numbers, zeros = np.arange(low + 1, high + 1, dtype=np.uint32), np.zeros(high - low, np.int64)
        persons = pl.DataFrame({"id": numbers, "row": numbers, "omitted": zeros, "not_reached": zeros})
        rows = dense_rows(categories[low:high])
        return Block(persons, rows, np.ones(high - low), zeros, zeros), Size(high - low, len(rows.values))

    blocks = Blocks(block(*bounds) for bounds in block_bounds(len(categories), categories.size))
    blanks = BlankCounts(categories.size, 0, 0, 0, 0)
    counts = blocks.sum(block_counts, offsets_of(items))
    return Responses(tuple(items), blocks, counts, Policy("missing"), blanks, "The simulated responses")
