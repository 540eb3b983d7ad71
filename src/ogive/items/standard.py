"""Pass marks as a bank keeps them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ogive.notices import InputError, counted


@dataclass(frozen=True)
class Standard:
    """Rising cuts on theta. The lowest is the pass mark.

    On the basis `theta`, a person reaches a cut if their measure does. On the basis `score`, their raw
    score must reach the score expected at the cut on the items that they were given. `levels` names
    the ranges that the cuts make. `scale` is the reported score at the bottom, each cut and the top.
    """

    cuts: tuple[float, ...]
    basis: Literal["score", "theta"] = "theta"
    levels: tuple[str, ...] = ()
    scale: tuple[float, ...] = ()
    decimals: int = 0

    def __post_init__(self) -> None:
        cuts = counted(len(self.cuts), "cut")
        if not self.cuts or not all(abs(cut) <= 50 for cut in self.cuts):
            raise InputError("A cut on theta is in logits, between -50 and 50. For a raw score, use --cut-score.")
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise InputError("The cuts must all differ, and rise.")
        if self.levels and not len(self.levels) == len(set(self.levels)) == len(self.cuts) + 1:
            raise InputError(f"With {cuts}, --levels needs {len(self.cuts) + 1} different names, lowest first.")
        if not 0 <= self.decimals <= 6:
            raise InputError(f"--scale-decimals is {self.decimals}, but must be from 0 to 6.")
        rising = all(low < high for low, high in pairwise(self.scale))
        shown = all(abs(point) < 1e9 and round(point, self.decimals) == point for point in self.scale)
        if self.scale and not (len(self.scale) == len(self.cuts) + 2 and rising and shown):
            raise InputError(
                f"With {cuts}, --scale needs {len(self.cuts) + 2} rising numbers with at most {self.decimals} "
                "decimals: the lowest score, the score at each cut and the highest, as in 0,75,100."
            )

    @property
    def names(self) -> tuple[str, ...]:
        """The levels' names, lowest first."""
        numbered = tuple(f"level {number}" for number in range(1, len(self.cuts) + 2))
        return self.levels or (("fail", "pass") if len(self.cuts) == 1 else numbered)
