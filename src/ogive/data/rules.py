"""Scoring rules: what each label means for each item, and the checks that it can mean only that."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Literal

import numpy as np

from ogive import limits
from ogive.data.options import Reading
from ogive.data.survey import Survey
from ogive.data.text import EMPTY_MARKS, OTHER, THOUSANDS, number_of
from ogive.items.item import Item
from ogive.kernels.arrays import Bytes, Flags
from ogive.kernels.rows import DROP
from ogive.notices import InputError, Level, Notice, listing, notice_about
from ogive.values import record

ANSWER, EMPTY, OMITTED, MISSING = range(4)
MISSING_CODES = frozenset({7, 8, 9, 66, 77, 88, 96, 97, 98, 99, 777, 888, 997, 998, 999, 9999})
MOST_OPTIONS = 26


@record
class Rules:
    """The arrays are items by the survey's labels. A blank's category is that of a wrong answer."""

    items: tuple[Item, ...]
    labels: tuple[str, ...]
    kinds: Bytes
    categories: Bytes
    occurs: Flags
    blank: Literal["wrong", "missing"]
    notices: list[Notice]


def make_rules(
    found: Survey, items: Sequence[Item], reading: Reading, user_missing: Mapping[str, str], trusted: bool
) -> Rules:
    """Settle the rules. `trusted` items come from a bank, which has the last word on their codes."""
    place = {label: number for number, label in enumerate(found.labels)}
    kinds = np.full(found.counts.shape, ANSWER, np.uint8)
    for kind, labels in ((EMPTY, EMPTY_MARKS), (OMITTED, reading.omitted), (MISSING, reading.missing)):
        kinds[:, [place[label] for label in labels if label in place]] = kind
    for number, item in enumerate(items):
        if clash := sorted(set(item.keys) & {*reading.missing, *reading.omitted}):
            raise InputError(f"Item {item.name}: its key, {clash[0]}, is also declared missing or omitted.")
        for label in item.omit_codes:
            if label in place and label not in reading.missing:
                kinds[number, place[label]] = OMITTED
    given = (kinds == ANSWER) & (found.counts > 0)
    _refuse_undeclared(found, items, given, user_missing)
    keyed = np.array([bool(item.keys) for item in items])
    blank = reading.blank or ("wrong" if keyed.any() else "missing")
    wrong = (found.counts * ((kinds == OMITTED) | ((kinds == EMPTY) & (blank == "wrong")))).any(axis=1)
    answers = [list(compress(found.labels, row)) for row in given.tolist()]
    scores, alike = {}, dict[tuple[object, ...], dict[str, float]]()
    for n, item in enumerate(items):
        if not item.keys:
            case = item.min_score, item.max_score, *answers[n]
            scores[n] = alike[case] = alike.get(case) or _scores(found, n, item, answers[n])
    notices = []
    if keyed.any():
        _check_keys(found, items, answers, trusted)
    if not trusted:
        _refuse_strays(found, items, scores, answers)
    if not trusted and keyed.any():
        unkeyed = (items[n].name for n in scores if items[n].max_score is None and scores[n])
        notices += notice_about(unkeyed, "unkeyed_items", "Without a key, {} were taken as scores.", Level.NOTE)
    everything = {value for values in scores.values() for value in values.values()}
    everything = {code for item in items for code in item.codes} if trusted else everything
    lowest = 0.0 if keyed.any() or max(everything, default=0) <= 1 else min(everything)
    categories = np.zeros_like(kinds)
    settled = []
    for number, item in enumerate(items):
        if item.keys:
            categories[number, [place[key] for key in item.keys if key in place]] = 1
            options = item.options if trusted else tuple(answers[number])
            settled.append(item.but(codes=(0.0, 1.0), options=options))
            continue
        codes = set(scores[number].values())
        if wrong[number]:
            floor = item.codes[0] if trusted and item.parameters else item.min_score
            codes.add(min(codes | {lowest if floor is None else floor}))
        limits.CATEGORIES.check(len(codes), f"{found.source}, item {item.name}", "If it is no item, pass --ignore.")
        ladder = sorted(codes) or [lowest]
        for label, value in scores[number].items():
            categories[number, place[label]] = ladder.index(value)
        settled.append(item.but(codes=tuple(ladder)))
    categories[(kinds == MISSING) | ((kinds == EMPTY) & (blank == "missing"))] = DROP
    return Rules(tuple(settled), found.labels, kinds, categories, found.counts > 0, blank, notices)


def _refuse_undeclared(found: Survey, items: Sequence[Item], given: Flags, codes: Mapping[str, str]) -> None:
    for number, label in enumerate(found.labels):
        if label in codes and given[:, number].any():
            item = int(given[:, number].argmax())
            meaning = f" ({codes[label]})" if codes[label] else ""
            raise InputError(
                f"{found.cell(item, items[item].name, [label])}: found {label}, a user-missing code{meaning}. "
                f"Pass --missing {label} if it means not presented, or --omitted {label} if it counts as wrong."
            )


def _scores(found: Survey, number: int, item: Item, answers: Sequence[str]) -> dict[str, float]:
    """The score that each of an item's labels stands for."""
    scores = {}
    for label in answers:
        value = number_of(label)
        if label == OTHER:
            raise InputError(
                f"{found.source}, item {item.name}: the columns hold too many different values to be scores. "
                "List the items with --items, or pass --ignore for columns that are not items."
            )
        if value is None:
            advice = (
                f"If it means no answer, pass --missing {label} or --omitted {label}."
                if any(number_of(other) is not None for other in answers)
                else "Raw answers need a key: give --items a table with `item` and `key`. Ratings must be numbers."
            )
            raise InputError(f"{found.cell(number, item.name, [label])}: found {label}, not a score. {advice}")
        low, high = -np.inf if item.min_score is None else item.min_score, item.max_score
        if value < low or (high is not None and value > high):
            bound = f"min_score is {low:g}" if value < low else f"max_score is {high:g}"
            raise InputError(
                f"{found.cell(number, item.name, [label])}: found {label}, but its {bound}. "
                f"If {label} means no answer, pass --missing {label}."
            )
        if abs(value) > 1e6 or abs(100 * value - round(100 * value)) > 1e-4:
            raise InputError(
                f"{found.cell(number, item.name, [label])}: found {label}, but a score has at most two "
                f"decimals and six digits. If this column is not an item, pass --ignore {item.name}."
            )
        scores[label] = round(value, 2)
    return scores


def _check_keys(found: Survey, items: Sequence[Item], answers: Sequence[Sequence[str]], trusted: bool) -> None:
    """Refuse keys and answers that are not written in the same terms."""
    keyed = [(number, item) for number, item in enumerate(items) if item.keys]
    seen = {label for number, _ in keyed for label in answers[number]}
    keys = {key for _, item in keyed for key in item.keys}
    if unclear := sorted(filter(THOUSANDS.fullmatch, seen ^ keys)):
        raise InputError(f"{found.source}: {unclear[0]} may be a decimal or thousands. Write it without the comma.")
    if trusted and any(item.options for _, item in keyed):
        known = keys.union(*(item.options for _, item in keyed))
        for number, item in keyed:
            unknown = [label for label in answers[number] if label not in known]
            if unknown and len(item.options) <= MOST_OPTIONS:
                raise InputError(
                    f"{found.cell(number, item.name, unknown[:1])}: found {unknown[0]}, but the bank knows the "
                    f"answers {listing(sorted(known), 12)}. The file must hold raw answers. If {unknown[0]} "
                    f"counts as wrong, pass --omitted {unknown[0]}."
                )
    lettered = all(number_of(key) is None for key in keys)
    scored_already = bool(seen) and seen <= {"0", "1"} and not keys <= {"0", "1"} and "0" in seen
    other_terms = bool(seen) and not seen & keys and (lettered == all(number_of(a) is not None for a in seen))
    if scored_already or other_terms:
        raise InputError(
            f"{found.source}: the keys are {listing(sorted(keys))}, but the answers are {listing(sorted(seen))}. "
            "Write both in the same terms or, if the cells are scores already, leave out the keys."
        )
    for number, item in [] if trusted else keyed:
        for key in item.keys:
            parts = [part for part in key if part.isalnum()]
            several = len(parts) > 1 and set(parts) <= seen and all(len(a) == 1 for a in answers[number][:2])
            if (key not in answers[number] and several) or (key not in seen and lettered != (number_of(key) is None)):
                raise InputError(
                    f"Item {item.name}: its key is {key}, but its answers are {listing(answers[number])}. "
                    "For several right answers, put | between them, as in A|C."
                )
    for number, item in [] if trusted else enumerate(items):
        alike = len(answers[number]) > 1 and set(answers[number]) <= seen and "0" not in answers[number]
        if not item.keys and alike and item.max_score is None and item.model is None:
            raise InputError(
                f"Item {item.name} has no key, but its answers look like those of the keyed items. Give it a "
                "key, or a `max_score` in the items file if its cells are scores."
            )


def _refuse_strays(
    found: Survey, items: Sequence[Item], scores: Mapping[int, Mapping[str, float]], answers: Sequence[Sequence[str]]
) -> None:
    """Refuse a value that is more likely a code for no answer, or a slip, than a score."""
    ladders = {number: sorted(set(values.values())) for number, values in scores.items() if values}
    everything = {value for ladder in ladders.values() for value in ladder}
    graded = [number for number, ladder in ladders.items() if not set(ladder) <= {0, 1}]
    odd_one = len(graded) == 1 and len(ladders) >= 5
    centred = min(everything, default=0) == -max(everything, default=0) <= -2
    # Ratings from 1, on which most items have many at 1 and next to nobody at 0.
    zeros, ones = (found.counts @ (np.array(found.labels) == label) for label in "01")
    rated = [n for n in graded if ladders[n][0] >= 0 and ladders[n][-1] >= 4 and ones[n] >= max(8, 20 * zeros[n])]
    from_one = len(rated) >= max(3, 0.6 * len(ladders))
    for number in graded:
        item, ladder = items[number], ladders[number]
        for place, value in enumerate(ladder):
            label = next(label for label, score in scores[number].items() if score == value)
            below = ladder[place - 1] if place else max((v for v in everything if v < value), default=value)
            count = found.counts[number, found.labels.index(label)]
            if value < 0 or (value == 0 and from_one):
                stray, option = item.min_score is None and not centred, "min_score"
            else:
                code = value in MISSING_CODES and value - below >= (4 if value - 1 in everything else 2)
                leap = place >= 2 and value - below >= 3 and value > 2 * below
                slip = (
                    odd_one
                    and value > 1
                    and count <= min(3, 0.02 * found.counts[number].sum())
                    and place == 2 == len(ladder) - 1
                )
                stray, option = item.max_score is None and (code or leap or slip), "max_score"
            if stray:
                rest = [v for v in ladder[:place] if v >= 0] or [v for v in sorted(everything) if 0 <= v != value]
                run = f"the other scores run from {rest[0]:g} to {rest[-1]:g}" if rest else "scores start at 0"
                raise InputError(
                    f"{found.cell(number, item.name, [label])}: found {label}, but {run}. If {label} means no "
                    f"answer, pass --missing {label} (not presented) or --omitted {label} (wrong). If it is a "
                    f"score, give the item a `{option}` in the items file."
                )
        if (
            len(graded) <= 0.2 * len(ladders)
            and 0 not in ladder
            and len(ladder) > 1
            and not item.extra
            and item.max_score is None
            and item.subscale is None
            and item.model is None
        ):
            raise InputError(
                f"{found.source}, column {item.name}: it holds {listing(answers[number])}, where the items hold 0 "
                f"and 1. If it is not an item, pass --ignore {item.name}; if it is, give it a `max_score` in the "
                "items file."
            )
