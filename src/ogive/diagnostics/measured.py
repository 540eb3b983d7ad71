"""A sample's measures, found once for each estimator and shared by the checks that need them."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from ogive.data.blocks import Blocks
from ogive.data.responses import Sample, thinned
from ogive.items.bank import Estimator, ItemBank
from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.counting import INNER, score_kinds
from ogive.scoring.measures import Measurer
from ogive.scoring.modal import Measures
from ogive.values import record


class Measured(NamedTuple):
    """A block's persons, with their measures and their `score_kinds`."""

    sample: Sample
    measures: Measures
    kind: Ints

    @property
    def inner_theta(self) -> Floats:
        """NaN for a zero or perfect score, and for any other without a finite estimate."""
        return np.where((self.kind == INNER) & ~self.measures.extreme, self.measures.theta, np.nan)


def _measure(sample: Sample, measurer: Measurer, stride: int) -> Measured:
    sample = thinned(sample, stride)
    return Measured(sample, measurer(sample.rows), score_kinds(sample.rows, measurer.curves.top))


def _columns(block: Measured) -> Floats:
    return np.column_stack(block.measures)


@record
class Measuring:
    """Measures one person in `stride` of a sample of the bank's measuring items."""

    sample: Blocks[Sample]
    bank: ItemBank
    stride: int = 1
    _found: dict[str, Blocks[Measured]] = field(default_factory=dict)

    def by(self, estimator: Estimator) -> Blocks[Measured]:
        """The persons with their measures by this estimator."""
        if estimator not in self._found:
            measurer = Measurer(self.bank.curves, estimator, self.bank.prior)
            self._found[estimator] = self.sample.derive(_measure, measurer, self.stride)
        return self._found[estimator]

    def table(self) -> Floats:
        """Persons by the parts of their `Measures`, with the bank's estimator."""
        return self.by(self.bank.estimator).join(_columns)
