"""What a summary says of the table of persons, gathered a piece at a time."""

from dataclasses import dataclass, field

import polars as pl

from ogive.items.bank import ItemBank
from ogive.notices import Level, Notice, counted, listing


@dataclass
class Tally:
    """`unmeasured` has ids. `equated` counts those whose raw pass mark was carried to another set of items."""

    unmeasured: list[str] = field(default_factory=list)
    decided: int = 0
    passed: int = 0
    equated: int = 0

    def plus(self, persons: pl.DataFrame, bank: ItemBank) -> "Tally":
        """Count some more persons in."""
        self.unmeasured += persons["id"].filter(persons["theta"].is_null()).to_list()
        if bank.standard:
            decided = persons["passed"].is_not_null()
            self.decided += int(decided.sum())
            self.passed += int(persons["passed"].sum())
            if "cut_score" in persons:
                self.equated += int((decided & (persons["presented"] < len(bank.form(None)))).sum())
        return self

    @property
    def notices(self) -> list[Notice]:
        """Notices of the persons who have no measure, and of those whose pass mark was equated."""
        ids = self.unmeasured
        empty = f"No answers, and so no measure, for {counted(len(ids), 'person')}: {listing(ids, 5)}."
        equated = (
            f"{counted(self.equated, 'person', 'people')} did not have every item. Each was held to the equivalent raw "
            "pass mark on the items that they had, which is their `cut_score`."
        )
        return [
            *[Notice("empty_persons", empty, tuple(ids[:1000]), Level.NOTE)] * bool(ids),
            *[Notice("equated_cut", equated, level=Level.NOTE)] * bool(self.equated),
        ]
