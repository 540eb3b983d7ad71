"""Blocks of persons, wherever they are kept. Only this file knows whether that is memory or disk."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from ogive.kernels.arrays import starts_of
from ogive.kernels.compiled import in_threads

T = TypeVar("T")
R = TypeVar("R")

MEMORY_ANSWERS = 70_000_000
"""Blocks past this many answers wait in a private temporary folder."""


@dataclass(frozen=True)
class Size:
    """How much a block holds."""

    persons: int
    answers: int


@dataclass(frozen=True)
class PerPerson:
    """An argument with a row for every person, of which each block gets its own rows."""

    values: Any


class _Shelf:
    """Keeps blocks in memory up to a budget, and the rest in a folder that goes when they do."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._numbers = count()

    def put(self, block: object, answers_before: int) -> object:
        if answers_before < MEMORY_ANSWERS:
            return block
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="ogive-")
        path = Path(self._folder.name, str(next(self._numbers)))
        with path.open("wb") as file:
            pickle.dump(block, file, protocol=5)
        return path

    @staticmethod
    def get(handle: Any) -> Any:
        if not isinstance(handle, Path):
            return handle
        with handle.open("rb") as file:
            return pickle.load(file)


class Blocks(Generic[T]):
    """Blocks in a fixed order. Sums follow that order, so results never depend on the thread count."""

    def __init__(self, blocks: Iterable[tuple[T, Size]]) -> None:
        self._shelf = _Shelf()
        self._handles: list[object] = []
        self.sizes: list[Size] = []
        answers = 0
        for block, size in blocks:
            self._handles.append(self._shelf.put(block, answers))
            self.sizes.append(size)
            answers += size.answers

    @property
    def n_persons(self) -> int:
        """The number of persons in all blocks."""
        return sum(size.persons for size in self.sizes)

    @property
    def n_answers(self) -> int:
        """The number of answers in all blocks."""
        return sum(size.answers for size in self.sizes)

    def _arguments(self, arguments: Sequence[Any]) -> list[list[Any]]:
        edges = starts_of([size.persons for size in self.sizes]).tolist()
        return [
            [a.values[edges[n] : edges[n + 1]] if isinstance(a, PerPerson) else a for a in arguments]
            for n in range(len(self.sizes))
        ]

    def map(self, function: Callable[..., R], *arguments: Any) -> Iterator[R]:
        """`function(block, *arguments)` for each block."""
        jobs = list(zip(self._handles, self._arguments(arguments), strict=True))
        return in_threads(lambda job: function(_Shelf.get(job[0]), *job[1]), jobs)

    def sum(self, function: Callable[..., R], *arguments: Any) -> R:
        """The sum of `map`. Tuples are summed part by part."""
        return reduce(_add, self.map(function, *arguments))

    def join(self, function: Callable[..., R], *arguments: Any) -> R:
        """The arrays of `map`, end to end. Tuples are joined part by part."""
        pieces: list[Any] = list(self.map(function, *arguments))
        if isinstance(pieces[0], tuple):
            return _like(pieces[0], [np.concatenate(part) for part in zip(*pieces, strict=True)])  # type: ignore[no-any-return]
        return np.concatenate(pieces)  # type: ignore[return-value]

    def derive(self, function: Callable[..., R], *arguments: Any) -> "Blocks[R]":
        """The results of `map` as new blocks, for the same persons."""
        return Blocks(zip(self.map(function, *arguments), self.sizes, strict=True))

    def merge(
        self, runs: Sequence[tuple[int, int]], function: Callable[..., tuple[R, Size]], *arguments: Any
    ) -> "Blocks[R]":
        """New blocks, each `function(blocks, *arguments)` of a run of these."""
        jobs = [self._handles[low:high] for low, high in runs]
        return Blocks(in_threads(lambda job: function(map(_Shelf.get, job), *arguments), jobs))


def _like(model: Any, parts: list[Any]) -> Any:
    return type(model)(*parts) if hasattr(model, "_fields") else tuple(parts)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, tuple):
        return _like(left, [_add(a, b) for a, b in zip(left, right, strict=True)])
    return left + right
