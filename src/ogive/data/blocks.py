"""Blocks of persons, wherever they are kept. Only this file knows whether that is memory, disk or a cluster."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, count, pairwise
from operator import call, itemgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from ogive.data.workers import results_of
from ogive.kernels.threads import in_threads

T = TypeVar("T")
R = TypeVar("R")

BLOCK_CELLS = 2_000_000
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


def block_bounds(n_rows: int, n_cells: int) -> list[tuple[int, int]]:
    """Row ranges of equal size: an even number, to share between threads, unless the job is small."""
    count = 1 if n_cells < BLOCK_CELLS // 10 else 2 * -(-n_cells // (2 * BLOCK_CELLS))
    return list(pairwise(sorted({n_rows * part // count for part in range(count + 1)})))


def block_runs(filled: Sequence[int]) -> list[tuple[int, int]]:
    """Runs of blocks, which hold so many answers each, that would merge into blocks of a good size."""
    if len(filled) == 1:
        return [(0, 1)]
    total = max(sum(filled), 1)
    count = len(block_bounds(total, total))
    middles = np.cumsum(filled) - np.array(filled) / 2
    edges = np.flatnonzero(np.diff(np.minimum(middles * count // total, count - 1), prepend=-1)).tolist()
    return list(zip(edges, [*edges[1:], len(filled)], strict=True))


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


@dataclass(eq=False)
class _Job:
    """A function with its further arguments, as one thing that Dask does not look inside."""

    function: Callable[..., Any]
    arguments: Sequence[Any] = ()
    lens: Sequence[Callable[[Any], Any]] = ()

    def __call__(self, block: Any) -> Any:
        return self.function(reduce(lambda seen, look: look(seen), self.lens, block), *self.arguments)


class Blocks(Generic[T]):
    """Blocks in a fixed order. Sums follow that order, so results never depend on the thread count."""

    def __init__(self, blocks: Iterable[tuple[T, Size]]) -> None:
        self._shelf = _Shelf()
        self._handles: list[object] = []
        self._lens: tuple[Callable[[Any], Any], ...] = ()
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

    def _jobs(self, function: Callable[..., Any], arguments: Sequence[Any]) -> list[tuple[_Job, Any]]:
        edges = list(accumulate((size.persons for size in self.sizes), initial=0))
        return [
            (_Job(function, [a.values[low:high] if isinstance(a, PerPerson) else a for a in arguments], self._lens), h)
            for low, high, h in zip(edges, edges[1:], self._handles, strict=False)
        ]

    def map(self, function: Callable[..., R], *arguments: Any) -> Iterator[R]:
        """`function(block, *arguments)` for each block."""
        return in_threads(lambda pair: pair[0](_Shelf.get(pair[1])), self._jobs(function, arguments))

    def view(self, function: Callable[[T], R]) -> "Blocks[R]":
        """As `derive`, but worked out at each use. That suits a function that costs less than storing its result."""
        seen: Any = copy(self)
        seen._lens = (*self._lens, function)
        return seen  # type: ignore[no-any-return]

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


class RemoteBlocks(Blocks[T]):
    """Blocks that Dask workers make and keep. Dask makes a lost worker's blocks again from their sources."""

    def __init__(self, client: Any, futures: Sequence[Any], sizes: Sequence[Size]) -> None:
        super().__init__(())
        self._client, self._handles, self.sizes = client, list(futures), list(sizes)

    @classmethod
    def read(
        cls, client: Any, parts: Sequence[Callable[[], Iterable[Any]]], finish: Callable[[Any, int], T]
    ) -> "RemoteBlocks[T]":
        """Each part's blocks, which have a `size`, made by a worker and finished with the number of persons before."""
        lists = [client.submit(_Job(lambda _, part: list(part()), [part]), None, pure=False) for part in parts]
        measured = [client.submit(lambda blocks: [block.size for block in blocks], own, pure=False) for own in lists]
        futures, sizes, first = [], [], 0
        for own, found in zip(lists, results_of(measured), strict=True):
            for number, size in enumerate(found):
                if size.persons:
                    futures.append(client.submit(_Job(finish, [first], [itemgetter(number)]), own, pure=False))
                    sizes.append(size)
                first += size.persons
        return cls(client, futures, sizes)

    def _submit(self, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
        jobs, handles = zip(*self._jobs(function, arguments), strict=True)
        return list(self._client.map(call, jobs, handles, pure=False))

    def map(self, function: Callable[..., R], *arguments: Any) -> Iterator[R]:
        return results_of(self._submit(function, arguments))

    def derive(self, function: Callable[..., R], *arguments: Any) -> Blocks[R]:
        return RemoteBlocks(self._client, self._submit(function, arguments), self.sizes)

    def merge(
        self, runs: Sequence[tuple[int, int]], function: Callable[..., tuple[R, Size]], *arguments: Any
    ) -> Blocks[R]:
        job, submit = _Job(function, arguments), self._client.submit
        pairs = [submit(job, self._handles[low:high], pure=False) for low, high in runs]
        blocks, sizes = ([submit(itemgetter(part), pair, pure=False) for pair in pairs] for part in (0, 1))
        return RemoteBlocks(self._client, blocks, list(results_of(sizes)))


def _like(model: Any, parts: list[Any]) -> Any:
    return type(model)(*parts) if hasattr(model, "_fields") else tuple(parts)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, tuple):
        return _like(left, [_add(a, b) for a, b in zip(left, right, strict=True)])
    return left + right
