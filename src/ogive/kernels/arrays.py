"""Array types, and the small array routines that several layers share."""

import ctypes
from typing import Any

import numpy as np

Floats = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Singles = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]
Ints = np.ndarray[tuple[Any, ...], np.dtype[np.integer[Any]]]
Bytes = np.ndarray[tuple[Any, ...], np.dtype[np.uint8]]
Flags = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]


def address(array: Any) -> int:
    """As `array.ctypes.data` for a writable array in one piece, in a third of the time."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array)) if array.size else 0


def starts_of(lengths: Ints | list[int]) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=starts[1:], dtype=np.int64)
    return starts


def spans(first: Ints, lengths: Ints) -> Ints:
    """The ranges `first[i]` to `first[i] + lengths[i]`, joined."""
    starts = starts_of(lengths)
    return np.repeat(first - starts[:-1], lengths) + np.arange(starts[-1])


def renumber(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys in rising order, and each key's place among them. Keys are not negative."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[keys]


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """`top / bottom` where the bottom is positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    np.divide(top, bottom, out=out, where=np.asarray(bottom) > 0)
    return out


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), precise in both tails."""
    out: Floats = np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))
    return out


def logistic(x: Floats) -> Floats:
    """1 / (1 + exp(-x)), without overflow."""
    out: Floats = 1.0 / (1.0 + np.exp(np.minimum(-x, 700.0)))
    return out


def logit(p: Floats) -> Floats:
    """log(p / (1 - p)); infinite at 0 and 1."""
    with np.errstate(divide="ignore"):
        return np.log(p) - np.log1p(-p)


def correlations(covariance: Floats) -> Floats:
    """A covariance matrix as correlations; 0 beside a variable that does not vary."""
    sd = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    out = ratio(covariance, np.outer(sd, sd), 0.0)
    np.fill_diagonal(out, 1.0)
    return out
