"""What an empty cell means: the policy, the forms that decide it, and the refusals where it could be wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.data.options import Reading
from ogive.data.responses import Responses
from ogive.data.rules import EMPTY, Rules
from ogive.data.survey import Survey
from ogive.data.text import EMPTY_MARKS
from ogive.items.bank import ItemBank
from ogive.items.item import Item
from ogive.kernels.arrays import Flags, ratio
from ogive.notices import InputError, counted, listing


def with_policy(reading: Reading, found: Survey, items: Sequence[Item], bank: ItemBank | None) -> tuple[Reading, bool]:
    """The options with any policy that the items or the bank imply, and whether somebody chose it."""
    if reading.blank is None and reading.items is not None and any(item.sequential for item in items):
        reading = replace(reading, blank="missing")
    chosen = reading.blank is not None
    if bank and not chosen:
        if found.counts[:, np.isin(found.labels, list(EMPTY_MARKS))].any():
            _refuse_unknown_forms(found, bank)
        reading, chosen = replace(reading, blank=bank.policy.blank), bank.policy.blank == "wrong"
    if reading.not_reached and reading.blank == "missing":
        raise InputError("--not-reached scores trailing blanks as wrong, so it cannot go with --blank missing.")
    return replace(reading, blank="wrong") if reading.not_reached else reading, chosen


def _refuse_unknown_forms(found: Survey, bank: ItemBank) -> None:
    doubt = "so an empty cell may be a skipped item or one from another form"
    if found.forms and not bank.forms:
        raise InputError(f"{found.source}: the bank does not know each form's items, {doubt}. Pass --blank.")
    if len(set(map(frozenset, bank.forms.values()))) > 1 and bank.policy.blank == "wrong" and not found.forms:
        raise InputError(
            f"{found.source}: the bank has the forms {listing(list(bank.forms))}, {doubt}. Name the form column "
            "with --form, or pass --blank."
        )


def items_on_forms(found: Survey, rules: Rules, bank: ItemBank | None) -> Flags:
    """Named forms by items, or one row for no forms. In scoring it never depends on who is in the file."""
    names = [item.name for item in rules.items]
    if not found.forms or (bank and not bank.forms):
        return np.ones((max(len(found.forms), 1), len(names)), bool)
    if bank:
        if unknown := [form for form in found.forms if form not in bank.forms]:
            raise InputError(f"{found.source}: form {unknown[0]} is not among the bank's, {listing(list(bank.forms))}.")
        return np.array([np.isin(names, bank.forms[form]) for form in found.forms])
    share = ratio(found.answered, found.answered.max(axis=1, keepdims=True), 0.0)
    strays = np.argwhere((share > 0) & (share < 0.1) & (share.max(axis=0) > 0.5))
    if len(strays) and rules.blank == "wrong":
        form, item = strays[0]
        raise InputError(
            f"{found.source}: only {counted(found.answered[form, item], 'person', 'people')} with form "
            f"{found.forms[form]} answered item {names[item]}, so all the others would get it wrong. Correct that "
            "form or answer, or pass --blank missing."
        )
    return found.answered > 0


def count_empty(found: Survey, rules: Rules, on_form: Flags, absent: int) -> int:
    """The empty cells on people's own forms, without those of the `absent` who answered nothing."""
    used = np.array([item.scored for item in rules.items]) & (found.counts * (rules.kinds != EMPTY)).any(axis=1)
    if found.forms:
        return int((found.empty * on_form)[:, used].sum())
    return max(int((found.counts * (rules.kinds == EMPTY))[used].sum()) - absent * int(used.sum()), 0)


def refuse_many_blanks(found: Survey, rules: Rules) -> None:
    """Refuse to count blanks as wrong by default, where they are so many that they look like booklets."""
    share = float((found.counts * (rules.kinds == EMPTY)).sum() / max(found.counts.sum(), 1))
    if rules.blank == "wrong" and share > 0.25 and not found.forms:
        raise InputError(
            f"{found.source}: {share:.0%} of the cells are empty, and would count as wrong. If people were given "
            "different items, name the form column with --form, or pass --blank missing. If they skipped "
            "these items, pass --blank wrong."
        )


def refuse_unsettled_blanks(responses: Responses) -> None:
    """Refuse to apply a pass mark while blanks count as not presented only by default."""
    if responses.policy.blank == "missing" and responses.blanks.empty and not responses.blank_chosen:
        raise InputError(
            f"{responses.source} has {responses.blanks.empty:,} empty cells"
            f"{' on their own forms' * bool(responses.forms)}, "
            "and a pass mark is set. If candidates skipped those items, pass --blank wrong, or they would gain by "
            "skipping. If they were never given them, pass --blank missing, or name their forms with --form."
        )
