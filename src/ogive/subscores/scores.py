"""The table of subscores, a block at a time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.data.responses import Block, Responses, Selection
from ogive.items.item import Item, countable, offsets_of, points_of
from ogive.items.subscore_model import Subscale, SubscoreModel
from ogive.kernels.arrays import Floats, ratio
from ogive.kernels.counting import row_sums
from ogive.scoring.forms import Form, as_scores
from ogive.subscores.evidence import Witness, join
from ogive.values import record


@record
class Subscorer:
    """Gives subscores to blocks of some responses. `counted` picks the `items` of all subscales."""

    model: SubscoreModel
    witness: Witness
    items: Sequence[Item]
    counted: Selection

    @classmethod
    def of(cls, responses: Responses, model: SubscoreModel) -> "Subscorer":
        """A subscorer for these responses."""
        items = countable([item for scale in model.subscales for item in scale.items])
        return cls(model, Witness.of(responses, model.method, model.subscales), items, responses.selection(items))

    def _raw_scores(self, block: Block) -> Floats:
        rows, offsets, scales = self.counted(block).rows, offsets_of(self.items), self.model.subscales
        part, points = np.repeat(np.arange(len(scales)), [len(scale.items) for scale in scales]), points_of(self.items)
        raw, count = (row_sums(rows, offsets, by_cell, part, len(scales)) for by_cell in (points, np.ones(len(points))))
        return np.where(count > 0, raw, np.nan)

    def __call__(self, block: Block) -> pl.DataFrame:
        """The block's rows of subscores.csv. A person with no answers has rows, but no scores."""
        model, scales, evidence = self.model, self.model.subscales, self.witness(block)
        found, raw = join(evidence, model.method, scales, np.array(model.correlations)), self._raw_scores(block)
        mean, sd = np.array([(scale.mean, scale.sd) for scale in scales]).T
        z = np.where((evidence.share > 0).any(axis=1, keepdims=True), found.mean, np.nan)
        own, augmented, se = evidence.own, mean + sd * z, sd * np.sqrt(np.maximum(found.variance, 0.0)) + 0 * z
        if model.method == "summed":
            ends = np.array([[sum(item.codes[end] for item in scale.items) for scale in scales] for end in (0, -1)])
            own = np.where(evidence.share > 1 - 1e-9, raw, np.clip(own, *ends))
            augmented = expected = np.clip(augmented, *ends)
        else:
            expected = np.column_stack(
                [_points(scale, theta) for scale, theta in zip(scales, augmented.T, strict=True)]
            )
        apart = ratio(z - z.mean(axis=1, keepdims=True), np.sqrt(np.maximum(found.contrast, 0.0)), 0.0)
        standing = ((apart > 1.96) + 2 * (apart < -1.96)) * (evidence.share > 0) * (found.contrast > 1e-4)
        person, scale = np.divmod(np.arange(raw.size), len(scales))
        numbers = {"unaugmented": own, "augmented": augmented, "se": se, "expected_score": expected}
        return pl.DataFrame(
            {
                "id": block.persons["id"].cast(pl.String).gather(person),
                "subscale": pl.Series([own.name for own in scales]).gather(scale),
                "raw_score": as_scores(raw.reshape(-1), self.items),
                **{name: pl.Series(values.reshape(-1), nan_to_null=True) for name, values in numbers.items()},
                "standing": pl.Series(["", "strength", "weakness"]).gather(standing.reshape(-1)),
            }
        )


def _points(scale: Subscale, theta: Floats) -> Floats:
    """The expected score on the whole subscale."""
    nodes = scale.unit * np.linspace(-8, 8, 1601)
    return np.asarray(np.interp(theta, nodes, Form(scale.items).expected(nodes)))
