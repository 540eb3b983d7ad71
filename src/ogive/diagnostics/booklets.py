"""The sets of items that people were really given."""

from collections import Counter

import numpy as np
import polars as pl

from ogive.data.responses import Block, Responses, Selection
from ogive.items.bank import ItemBank
from ogive.items.item import countable, offsets_of, points_of
from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.counting import totals
from ogive.scoring.forms import Form, as_scores
from ogive.values import record

FEW = 40


@record
class Booklet:
    """A set of items, with the weighted number of its takers and of those with each raw score."""

    form: Form
    takers: float
    frequencies: dict[float, float]


def _tally(
    block: Block, selection: Selection, offsets: Ints, points: Floats
) -> dict[tuple[bytes, int], Counter[float]]:
    """The raw scores on the commonest sets of items, by those items and the named form of one taker."""
    rows = selection(block).rows
    raw, out = np.round(totals(rows, offsets, points), 2), {}
    for f in np.argsort(-np.bincount(rows.form, block.weights), kind="stable")[: 2 * FEW]:
        takers, items = rows.form == f, np.sort(rows.form_items[rows.form_start[f] : rows.form_start[f + 1]])
        scores, label = np.unique(raw[takers], return_inverse=True)
        tally = dict(zip(scores.tolist(), np.bincount(label, block.weights[takers]).tolist(), strict=True))
        out[items.tobytes(), int(block.forms[takers.argmax()])] = Counter(tally)
    return out


def common_booklets(responses: Responses, bank: ItemBank) -> list[Booklet]:
    """Up to `FEW` of the commonest sets of items, the commonest first."""
    scored = bank.form(None)
    items, tallies, names = countable(scored), dict[bytes, Counter[float]](), dict[bytes, str]()
    for part in responses.blocks.map(_tally, responses.selection(items), offsets_of(items), points_of(items)):
        for (key, number), tally in part.items():
            tallies.setdefault(key, Counter()).update(tally)
            names.setdefault(key, list(responses.forms)[number] if responses.forms else "")
    booklets, used = list[Booklet](), Counter[str]()
    for key in sorted(tallies, key=lambda key: (-tallies[key].total(), key)):
        own = [scored[number] for number in np.frombuffer(key, np.int32)]
        if any(item.parameters for item in own) and tallies[key].total() and len(booklets) < FEW:
            used[names[key]] += 1
            suffix = f" ({used[names[key]]})" if used[names[key]] > 1 else ""
            name = names[key] + suffix if names[key] else str(len(booklets) + 1)
            booklets.append(Booklet(Form(own, name), tallies[key].total(), dict(tallies[key])))
    return booklets


def score_tables(booklets: list[Booklet], bank: ItemBank, n_persons: float) -> pl.DataFrame:
    """A score table for each booklet that 1% of people took if those cover most people, else one for all items."""
    shown = [booklet for booklet in booklets if booklet.takers >= 0.01 * n_persons]
    whole = [booklet for booklet in booklets if len(booklet.form.items) == len(bank.form(None))]
    if whole and len(bank.forms) < 2 and all(len(b.form.items) > 0.75 * len(whole[0].form.items) for b in shown):
        shown = whole
    elif sum(booklet.takers for booklet in shown) < 0.5 * n_persons:
        shown = whole or ([Booklet(Form(bank.form(None)), 0, {})] if bank.curves.n_items <= 2000 else booklets[:1])
    tables = []
    for booklet in sorted(shown, key=lambda booklet: (len(booklet.form.name), booklet.form.name)):
        table = booklet.form.table(bank.estimator, bank.prior)
        counts = np.array([booklet.frequencies.get(score, 0.0) for score in table["raw_score"]])
        table = table.insert_column(1, pl.Series("frequency", counts)).cast(
            {"raw_score": as_scores(counts, bank.items).dtype}
        )
        labelled = len(shown) > 1 or len(booklet.form.items) < len(bank.form(None))
        tables.append(
            table.insert_column(0, pl.Series("form", [booklet.form.name] * len(table))) if labelled else table
        )
    joined = pl.concat(tables)
    return joined.cast({"frequency": pl.Int64}) if (joined["frequency"] % 1 == 0).all() else joined
