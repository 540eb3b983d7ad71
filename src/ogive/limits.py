"""Stated limits on input, each checked before memory is spent."""

from dataclasses import dataclass

from ogive.notices import InputError


@dataclass(frozen=True)
class Limit:
    """The most of something that ogive takes."""

    most: int
    what: str

    def check(self, found: float, where: str, advice: str = "") -> None:
        """Refuse a count past the limit."""
        if found > self.most:
            message = f"{where}: found {found:,.0f} {self.what}, but the limit is {self.most:,}. {advice}"
            raise InputError(message.strip())


ITEMS = Limit(50_000, "items")
CATEGORIES = Limit(64, "score categories")
CONDITIONAL = Limit(6_000, "steps on one person's items")
PAIRWISE = Limit(2_000, "score categories in all")
SCORES = Limit(100_000, "possible raw scores")
SUBSCALES = Limit(40, "subscales")
GROUPS = Limit(200, "groups")
FORMS = Limit(2_000, "named forms")
WORKBOOK_MEGABYTES = Limit(1_000, "megabytes when unpacked")
SHEET_ROWS = Limit(1_048_575, "rows for one sheet")
CANDIDATE_PAGES = Limit(100_000, "candidates' pages")
SAVED_MEGABYTES = Limit(200, "megabytes")
SIMULATED = Limit(2_000_000_000, "simulated answers")
STAGES = Limit(40, "stages")
TESTLETS = Limit(200, "testlets")
TEST_POINTS = Limit(600, "points in the longest test")
CANDIDATES = Limit(200_000, "candidates")
QUESTION_CHARACTERS = Limit(20_000, "characters")
IMAGE_KILOBYTES = Limit(1_000, "kilobytes")
