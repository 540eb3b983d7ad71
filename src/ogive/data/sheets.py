"""Answer sheets: the cells of any layout as small codes, before any is scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.blocks import Size, block_bounds
from ogive.data.columns import Columns, Layout, match_names
from ogive.data.formats import ROW
from ogive.data.tables import Part, Table
from ogive.data.text import BLANK, OTHER, SUMMARY_ROW, as_text, label_of
from ogive.kernels.arrays import Bytes, Ints, starts_of
from ogive.kernels.rows import Rows, dense_rows, items_of
from ogive.kernels.small_numbers import small_codes
from ogive.notices import InputError
from ogive.values import record

MOST_LABELS = 250
KEY_IDS = ("key", "keys", "answer_key", "answerkey", "correct", "correct_answer", "correct_answers")


@record
class Sheet:
    """Some persons' cells. A value is a place in `labels`, which all items share; label 0 is a blank.

    `persons` has `id` and `row`, and `group`, `form` and `weight` where they are used.
    """

    persons: pl.DataFrame
    rows: Rows
    labels: tuple[str, ...]

    @property
    def size(self) -> Size:
        """How much it holds."""
        return Size(self.persons.height, len(self.rows.values))

    def offsets(self, n_items: int) -> Ints:
        """Where each item's cells start."""
        return np.arange(n_items + 1, dtype=np.int64) * len(self.labels)

    def first_row(self, item: int, labels: Sequence[str]) -> str | None:
        """Where an item first has one of these labels, in words."""
        wanted = np.isin(self.rows.values, [code for code, label in enumerate(self.labels) if label in labels])
        places = np.flatnonzero(wanted & (items_of(self.rows) == item))
        return (
            place_of(self.persons, int(np.searchsorted(self.rows.start, places[0], "right")) - 1)
            if len(places)
            else None
        )


def place_of(persons: pl.DataFrame, person: int) -> str:
    """A person's row and id, for a message."""
    named = persons["id"].dtype == pl.String
    return f"row {persons['row'][person]}" + (f" (id {persons['id'][person]})" if named else "")


def encode_numbers(
    values: np.ndarray, precious: frozenset[str], minus_one_is_blank: bool = False
) -> tuple[Bytes, tuple[str, ...]]:
    """Codes and labels for numbers, where NaN is a blank."""
    if values.dtype.char not in "bBhHiIlLqQfd" or not values.dtype.isnative:
        values = values.astype(np.int8 if values.dtype.kind == "b" else np.float64)
    if small := small_codes(values, minus_one_is_blank):
        return small[0], (BLANK, *map(str, range(max(small[1], 1))))
    column = pl.Series(values.reshape(-1), nan_to_null=True).cast(pl.String)
    column = column.replace(["-1", "-1.0"], None) if minus_one_is_blank else column
    codes, labels = encode_text(column.to_frame(), precious)
    return codes.reshape(values.shape), labels


def encode_text(frame: pl.DataFrame, precious: frozenset[str]) -> tuple[Bytes, tuple[str, ...]]:
    """Codes and labels for text. Past the room for labels, the rarest but the `precious` are lumped."""
    frame = frame.cast(pl.String)
    cells = pl.concat(frame.get_columns(), rechunk=False)
    known = cells.gather(np.arange(0, len(cells), len(cells) // 1000 + 1)).drop_nulls().unique(maintain_order=True)
    places = frame.cast(pl.Enum(known), strict=False)
    if sum(column.null_count() for column in places) > cells.null_count():
        lost = cells.filter(pl.concat(places.get_columns(), rechunk=False).is_null())
        known = pl.concat([known, lost.drop_nulls().unique(maintain_order=True)])
        places = frame.cast(pl.Enum(known))
    spelled, kind = [*map(label_of, known), BLANK], pl.UInt8 if len(known) < 255 else pl.UInt32
    index = places.select(pl.all().to_physical().cast(kind).fill_null(len(known))).to_numpy(order="c")
    order: Sequence[int] = range(len(spelled))
    if len(spelled) > MOST_LABELS:
        rank = np.bincount(index.reshape(-1), minlength=len(spelled)) + index.size * np.isin(spelled, list(precious))
        order = np.argsort(-rank, kind="stable").tolist()
    labels = list(dict.fromkeys([BLANK, *(spelled[place] for place in order)]))
    if len(labels) > MOST_LABELS:
        if precious.intersection(labels[MOST_LABELS:]):
            raise InputError(f"The items have more than {MOST_LABELS} different keys. Give scores instead.")
        labels = [*labels[:MOST_LABELS], OTHER]
    code = {label: place for place, label in enumerate(labels)}
    table = np.array([code.get(label, MOST_LABELS) for label in spelled], np.uint8)
    return table.take(index), tuple(labels)


def encode(frame: pl.DataFrame, precious: frozenset[str]) -> tuple[Bytes, tuple[str, ...]]:
    """Codes (rows by columns) and labels for the cells of a frame."""
    if all(dtype.is_integer() or dtype.is_float() for dtype in frame.dtypes):
        return encode_numbers(frame.to_numpy(order="c"), precious)
    return encode_text(frame, precious)


def array_sheet(values: np.ndarray, bounds: tuple[int, int], precious: frozenset[str]) -> Sheet:
    """Some rows of an array, in which NaN is a blank, and so is -1 among integers."""
    piece = values[bounds[0] : bounds[1]]
    if piece.dtype.kind in "iufb":
        codes, labels = encode_numbers(piece, precious, piece.dtype.kind == "i")
    else:
        text = pl.Series([None if cell is None else str(cell) for cell in piece.flat], dtype=pl.String)
        codes, labels = encode_text(text.to_frame(), precious)
    numbers = pl.Series("id", np.arange(bounds[0] + 1, bounds[1] + 1, dtype=np.uint32))
    return Sheet(numbers.to_frame().hstack([numbers.alias("row")]), dense_rows(codes.reshape(piece.shape)), labels)


@record
class Cutter:
    """Cuts the frames of a wide or answer-string table into sheets."""

    source: str
    columns: Columns
    n_items: int
    precious: frozenset[str]
    key_row: Mapping[str, str] | None

    def frames(self, part: Part) -> Iterator[pl.DataFrame]:
        """The frames of one part of a table."""
        return part(self.columns.answers if self.columns.layout is Layout.WIDE else ())

    def sheets(self, part: Part) -> Iterator[Sheet]:
        """The sheets of one part of a table."""
        return map(self.sheet, self.frames(part))

    def sheet(self, frame: pl.DataFrame) -> Sheet:
        """A frame's sheet, without its empty rows and any key row."""
        persons = persons_of(frame, self.columns.person)
        if "id" in self.columns.person:
            # Max is a name, but not among ids with numbers in them.
            numbered = persons["id"].head(9).str.contains(r"\d").sum() > 4
            if len(sums := persons["id"].str.contains(SUMMARY_ROW + "|^(max|min)$" * numbered).arg_true()):
                raise InputError(
                    f"{self.source}, {place_of(persons, sums[0])}: this looks like a summary row. Remove it."
                )
            unwanted = persons["id"].is_null() | is_key(persons["id"])
            if unwanted.any():
                for late in is_key(persons["id"]).arg_true():
                    own = {name: label_of(frame[name][late]) for name in self.columns.answers}
                    if not self.key_row or own != {name: label_of(self.key_row[name]) for name in own}:
                        raise InputError(f"{self.source}, {place_of(persons, late)}: give one key row, at the top.")
                _refuse_nameless(self.source, frame.filter(persons["id"].is_null()), self.columns.answers)
                frame, persons = frame.filter(~unwanted), persons.filter(~unwanted)
        cells = frame.select(pl.nth([frame.get_column_index(name) for name in self.columns.answers]))
        if self.columns.layout is Layout.STRINGS:
            cells = self._characters(cells.to_series().cast(pl.String), persons)
        codes, labels = encode(cells, self.precious) if frame.height else (np.zeros(0, np.uint8), (BLANK,))
        return Sheet(persons, dense_rows(codes.reshape(frame.height, self.n_items)), labels)

    def _characters(self, strings: pl.Series, persons: pl.DataFrame) -> pl.DataFrame:
        strings = strings.fill_null("")
        used, length = strings.str.strip_chars_end().str.len_chars(), strings.str.len_chars()
        wrong = ((used > self.n_items) | ((length < self.n_items) & (used > 0))).arg_true()
        if len(wrong):
            raise InputError(
                f"{self.source}, {place_of(persons, wrong[0])}: the answer string has {length[wrong[0]]} "
                f"characters, but there are {self.n_items} items. Each blank needs its space, also at the "
                "start and the end, so that no answer can shift."
            )
        return pl.DataFrame({str(place): strings.str.slice(place, 1) for place in range(self.n_items)})


def is_key(ids: pl.Series) -> pl.Series:
    """Which rows are marked as holding the key."""
    marks = "|".join(mark.replace("_", "[ _-]") for mark in KEY_IDS)
    return ids.str.contains(f"(?i)^({marks})$").fill_null(False)


def _refuse_nameless(source: str, frame: pl.DataFrame, answers: Sequence[str]) -> None:
    for name in answers:
        if len(rows := frame[ROW].filter(as_text(frame[name]).is_not_null())):
            raise InputError(f"{source}, row {rows[0]}: it has answers but no id. Fill it in, or remove the row.")


def persons_of(frame: pl.DataFrame, person: Mapping[str, str]) -> pl.DataFrame:
    """The person columns as text. Without an id column, the ids are settled later."""
    found = {role: as_text(frame[column]) for role, column in person.items()}
    return pl.DataFrame({"id": frame[ROW], "row": frame[ROW]} | found)


def long_sheets(
    table: Table, columns: Columns, listed: Sequence[str] | None, precious: frozenset[str]
) -> tuple[Iterator[Sheet], tuple[str, ...], tuple[str, ...], dict[str, str]]:
    """A long table's sheets, its items, the items that are not listed, and the cells of any key rows."""
    if "id" not in columns.person:
        raise InputError(f"{table.name} has a row for each answer, but no `id` column. Name it with --id.")
    item, answer = columns.answers
    whole = pl.concat(
        persons_of(frame, columns.person).with_columns(item=as_text(frame[item]), answer=frame[answer].cast(pl.String))
        for frame in table.frames()
    )
    if whole["id"].has_nulls():
        whole = whole.filter(pl.any_horizontal(pl.col("id", "item", "answer").str.strip_chars() != ""))
    for role in ("id", "item"):
        if whole[role].has_nulls():
            row = whole.filter(pl.col(role).is_null())["row"][0]
            raise InputError(f"{table.name}, row {row}: the {role} is empty. Fill it in, or remove the row.")
    present = whole["item"].unique(maintain_order=True).to_list()
    limits.ITEMS.check(len(present), table.name)
    pairs = match_names(listed, present) if listed else {name: name for name in present}
    if not pairs:
        raise InputError(f"{table.name}: none of its items (such as {present[0]}) is a listed item.")
    marked = is_key(whole["id"])
    keys = dict(whole.filter(marked).select("item", "answer").iter_rows())
    if len(keys) < marked.sum():
        raise InputError(f"{table.name}: an item has more than one key row. For several keys, write A|C.")
    whole = whole.filter(~marked) if keys else whole
    if whole.is_empty():
        raise InputError(f"{table.name} has a key but no answers.")
    ids = whole["id"].unique(maintain_order=True)
    person = whole["id"].cast(pl.Enum(ids)).to_physical().to_numpy().astype(np.int64)
    place = whole["item"].cast(pl.Enum(list(pairs.values())), strict=False).to_physical().cast(pl.Int32)
    persons = _long_persons(table.name, whole, person, len(ids))
    kept = np.flatnonzero(place.is_not_null().to_numpy())
    pair = person[kept] * len(pairs) + place.drop_nulls().to_numpy()
    order = np.argsort(pair, kind="stable")
    pair, kept = pair[order], kept[order]
    if len(repeats := np.flatnonzero(pair[1:] == pair[:-1])):
        first, second = (whole.row(int(kept[repeats[0] + step]), named=True) for step in (0, 1))
        raise InputError(
            f"{table.name}: id {first['id']} answers item {first['item']} in both rows {first['row']} and "
            f"{second['row']}. Keep one of them."
        )
    start = starts_of(np.bincount(pair // len(pairs), minlength=len(ids)))

    def sheets() -> Iterator[Sheet]:
        for low, high in block_bounds(len(ids), len(kept)):
            span = slice(start[low], start[high])
            codes, labels = encode_text(whole["answer"].gather(kept[span]).to_frame(), precious)
            edges, items = start[low : high + 1] - start[low], (pair[span] % len(pairs)).astype(np.int32)
            rows = Rows(edges, codes.reshape(-1), np.arange(high - low, dtype=np.int32), edges, items)
            yield Sheet(persons.slice(low, high - low), rows, labels)

    unlisted = tuple(sorted(set(present) - set(pairs.values())))
    return (sheets(), tuple(pairs), unlisted, {name: keys[found] for name, found in pairs.items() if keys.get(found)})


def _long_persons(source: str, whole: pl.DataFrame, person: Ints, n_persons: int) -> pl.DataFrame:
    first = np.zeros(n_persons, np.int64)
    first[person[::-1]] = np.arange(len(person))[::-1]
    persons = whole.drop("item", "answer")[first]
    for role in persons.columns[2:]:
        if len(differing := whole[role].ne_missing(persons[role].gather(person)).arg_true()):
            row = whole.row(differing[0], named=True)
            raise InputError(f"{source}, row {row['row']}: id {row['id']} has a different {role} in an earlier row.")
    return persons


def with_details(details: pl.DataFrame | None, source: str, sheet: Sheet, first: int) -> Sheet:
    """The sheet with ids counted from `first` if it has none, and with its group, form and weight checked.

    `details` holds those from outside the table: by id if it has that column, else by position.
    """
    persons = sheet.persons
    if persons["id"].dtype != pl.String and (persons["id"][0], persons["id"][-1]) != (first + 1, first + len(persons)):
        numbers = pl.Series("id", np.arange(first + 1, first + 1 + persons.height, dtype=np.uint32))
        persons = persons.clone().replace_column(0, numbers)
    if details is not None and "id" in details:
        matched = persons.select(pl.col("id").cast(pl.String)).join(details, "id", maintain_order="left")
        if matched.height < persons.height:
            first_lost = (~persons["id"].cast(pl.String).is_in(matched["id"].implode())).arg_true()[0]
            raise InputError(f"{source}, {place_of(persons, first_lost)}: the persons table lacks this id.")
        persons = persons.hstack(matched.drop("id").get_columns())
    elif details is not None:
        if details.height < first + persons.height:
            raise InputError(f"The {details.columns[0]} has {details.height} values, but there are more persons.")
        persons = persons.hstack(details.slice(first, persons.height))
    if "weight" in persons:
        persons = persons.with_columns(weight=_weights(persons, source))
    if "form" in persons and persons["form"].has_nulls():
        place = place_of(persons, persons["form"].is_null().arg_true()[0])
        raise InputError(f"{source}, {place}: it has no form, so its blanks cannot be judged. Fill it in.")
    return replace(sheet, persons=persons)


def _weights(persons: pl.DataFrame, source: str) -> pl.Series:
    text = persons["weight"]
    weights = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if len(wrong := (~weights.is_between(0, 1e12)).fill_null(True).arg_true()):
        found = "missing" if text[wrong[0]] is None else repr(text[wrong[0]])
        raise InputError(
            f"{source}, {place_of(persons, wrong[0])}: the weight is {found}, but must be a number from 0."
        )
    return weights
