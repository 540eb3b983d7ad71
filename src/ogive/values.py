"""The package's inner records."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(kind: type[T]) -> type[T]:
    """A dataclass that mypy keeps frozen. One that is frozen at run time takes three times as long to import."""
    return dataclass(eq=False, repr=False)(kind)
