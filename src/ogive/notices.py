"""What ogive tells its users: refusals, and notices about results."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from numbers import Integral, Real


class InputError(ValueError):
    """The input or the options are at fault. The message says where, what and what to do next."""


class NoticeWarning(UserWarning):
    """A notice that a Python caller might otherwise miss."""


class Level(IntEnum):
    """How much a notice matters. Lower values are shown first."""

    SERIOUS = 0
    CAUTION = 1
    NOTE = 2


@dataclass(frozen=True)
class Notice:
    """Something that a reader of the results should know.

    `code` is stable and meant for scripts. `items` holds every item, subscale or column concerned,
    where `message` may name only the first few.
    """

    code: str
    message: str
    items: tuple[str, ...] = ()
    level: Level = Level.CAUTION

    def as_dict(self) -> dict[str, object]:
        """The notice as it stands in summary.json."""
        level = self.level.name.lower()
        return {"code": self.code, "message": self.message, "items": list(self.items), "level": level}


def notice_about(names: Iterable[str], code: str, message: str, level: Level = Level.CAUTION) -> list[Notice]:
    """One notice, with the names in place of `{}` in the message, or none if there are no names."""
    named = tuple(names)
    return [Notice(code, message.replace("{}", listing(named), 1), named, level)] if named else []


def warn(notices: Iterable[Notice], down_to: "Level" = Level.SERIOUS) -> None:
    """Raise a Python warning for each notice that matters this much, at the user's own call."""
    for notice in notices:
        if notice.level <= down_to:
            warnings.warn(f"{notice.message} [{notice.code}]", NoticeWarning, stacklevel=3)


def check_number(option: str, value: object, low: float, high: float, whole: bool = False) -> None:
    """Refuse a value that is not a number within these bounds."""
    if not (isinstance(value, Integral if whole else Real) and low <= value <= high):  # type: ignore[operator]
        raise InputError(f"{option} is {value!r}, but must be a {'whole ' * whole}number from {low:,} to {high:,}.")


def ranked(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """The notices without repeats, the most serious first."""
    return tuple(sorted(dict.fromkeys(notices), key=lambda notice: notice.level))


def listing(names: Sequence[object], most: int = 8) -> str:
    """Names as they stand in a sentence.

    >>> listing(["Q1", "Q2", "Q3"]), listing(["Q1", "Q2", "Q3", "Q4"], most=2)
    ('Q1, Q2 and Q3', 'Q1, Q2 and 2 more')
    """
    shown = [str(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: float, one: str, many: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "item"), counted(1200, "person", "people")
    ('1 item', '1,200 people')
    """
    return f"{number:,.0f} {one if number == 1 else many or one + 's'}"


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not among an option's choices."""
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"{option} is {value!r}, but must be one of: {', '.join(allowed)}.")
