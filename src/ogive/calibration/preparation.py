"""Which items are calibrated, under which model and with which categories."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ogive.data.responses import Responses, Sample
from ogive.items.bank import ItemBank
from ogive.items.curves import Curves, Family, families_of
from ogive.items.item import Item, curves_of, offsets_of
from ogive.items.models import ItemModel, find_model
from ogive.kernels.arrays import Flags, Floats, Ints
from ogive.kernels.counting import cell_counts
from ogive.notices import InputError, Level, Notice, listing, notice_about


def _weighted_counts(sample: Sample, offsets: Ints) -> Floats:
    return cell_counts(sample.rows, offsets, sample.weights)


def counts_by_code(responses: Responses) -> list[dict[float, float]]:
    """For each item, the weighted number of persons with each code that calibration sees."""
    if responses.weight_kind or responses.policy.not_reached:
        counts = responses.sample(responses.items, True).sum(_weighted_counts, responses.offsets)
    else:
        counts = responses.counts
    flat = iter(counts.tolist())
    return [{code: count for code in item.codes if (count := next(flat)) > 0} for item in responses.items]


def cell_vector(items: Sequence[Item], counts: Sequence[dict[float, float]]) -> Floats:
    """Counts by code, as one entry for each cell of these items."""
    return np.array([own.get(code, 0.0) for item, own in zip(items, counts, strict=True) for code in item.codes])


def default_model(model: str | ItemModel | None, anchors: ItemBank | None) -> ItemModel:
    """The model that was asked for, else the commonest of the anchors, else Rasch."""
    if model is None and anchors:
        model = Counter(item.model for item in anchors.measuring).most_common(1)[0][0]
    return find_model(model or "rasch")


def prepare_items(
    responses: Responses, counts: Sequence[dict[float, float]], model: ItemModel, anchors: ItemBank | None
) -> tuple[list[Item], list[Notice]]:
    """The items with their used codes. Those to calibrate have a model, and anchors have parameters too."""
    known = {item.name: item for item in (anchors.items if anchors else ()) if item.parameters}
    if anchors and not responses.named and not any(item.name in known for item in responses.items):
        raise InputError("Anchors are matched by name, and these responses have no item names. Pass items=.")
    chosen = [item.model or model for item in responses.items]
    ladders: dict[ItemModel, set[float]] = {}
    for item, own, wanted in zip(responses.items, counts, chosen, strict=True):
        if wanted.n_shared(3) and (len(own) > 2 or item.name in known):
            ladders.setdefault(wanted, set()).update(known[item.name].codes if item.name in known else own)
    items = []
    for item, own, wanted in zip(responses.items, counts, chosen, strict=True):
        if item.name in known and own:
            anchor = known[item.name]
            items.append(item.but(codes=anchor.codes, model=anchor.model, parameters=anchor.parameters))
        elif len(own) < 2:
            codes = tuple(own) or item.codes[:1]
            items.append(item.but(codes=codes, model=None, parameters={}, scored=item.scored and bool(own)))
        else:
            shared = wanted in ladders and not item.keys and (item.max_score is None or len(own) > 2)
            codes = tuple(sorted(ladders[wanted].union(own))) if shared else tuple(own)
            try:
                items.append(item.but(codes=codes, model=wanted.for_categories(len(codes)), parameters={}))
            except InputError as error:
                raise InputError(f"Item {item.name}: {error}") from None
    if anchors and not any(item.parameters and item.scored for item in items):
        raise InputError(
            f"None of the anchors ({listing(list(known), 4)}) is among the scored items in the responses "
            f"({listing([item.name for item in items], 4)}). Anchors are matched by name."
        )
    rekeyed = (item.name for item in items if item.keyed_unlike(known.get(item.name, item)))
    message = "The key of the anchor {} has changed. Unless its options were only reordered, pass --unanchor."
    return items, [*notice_about(rekeyed, "key_differs", message, Level.SERIOUS), *_notices(items, counts)]


def _notices(items: Sequence[Item], counts: Sequence[dict[float, float]]) -> list[Notice]:
    constant = (item.name for item, own in zip(items, counts, strict=True) if own and not item.model)
    unseen = (item.name for item, own in zip(items, counts, strict=True) if not own)
    modelled = [item for item in items if item.model]
    ladders = {item.codes for item in modelled}
    gaps = {codes: set(np.diff(codes).round(2).tolist()) for codes in ladders}
    unit = min((min(own) for own in gaps.values()), default=1.0)
    uneven = [item.name for item in modelled if len(gaps[item.codes]) > 1]
    weighted = [item.name for item in modelled if len(gaps[item.codes]) == 1 and min(gaps[item.codes]) != unit]
    fractional = [item.name for item in modelled if any(code % 1 for code in item.codes)]
    kept = "Each score that occurs is one step in the model, and raw scores keep your codes."
    return [
        *notice_about(
            constant,
            "constant_items",
            "Everyone has the same score on {}: left out of calibration, but counted in raw scores.",
        ),
        *notice_about(unseen, "unanswered_items", "Nobody was given {}: left out."),
        *notice_about(uneven, "unused_categories", f"A middle score is never used on {{}}. {kept}"),
        *notice_about(fractional, "fractional_scores", f"There are part points on {{}}. {kept}", Level.NOTE),
        *notice_about(
            [] if fractional else weighted,
            "unused_categories",
            f"Scores rise by more than {unit:g} at a step on {{}}, as if a middle score were unused. {kept}",
        ),
    ]


def start_curves(items: Sequence[Item], counts: Floats, slopes: Floats) -> tuple[Curves, Flags]:
    """Start values for the items, and which of them are fixed because they have parameters."""
    fixed, offsets = np.array([bool(item.parameters) for item in items]), offsets_of(items)
    families = []
    for model, width, index in families_of([i.model for i in items if i.model], np.diff(offsets)):
        params = np.array(model.start(counts[offsets[index, None] + np.arange(width)], slopes[index]), np.float64)
        if fixed[index].any():
            params[fixed[index]] = curves_of([items[i] for i in index[fixed[index]]]).families[0].params
        families.append(Family(model, width, index, params))
    return Curves.of(families), fixed
