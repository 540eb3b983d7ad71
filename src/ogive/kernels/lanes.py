"""Eight numbers at a time, for kernels whose loops are too short for the compiler's own SIMD to pay.

These functions say in NumPy what `lane_code` makes single instructions. Lanes add and multiply with `+` and `*`.
"""

import numpy as np

from ogive.kernels.arrays import Floats, address

LANES = 8
Lanes = Floats


def load(table: Floats, row: int, column: int) -> Lanes:
    """The entries of a row from some column on."""
    return table[row, column : column + LANES].copy()


def store(table: Floats, row: int, column: int, values: Lanes) -> None:
    """The reverse of `load`."""
    table[row, column : column + LANES] = values


def repeated(value: float) -> Lanes:
    """One number in every lane."""
    return np.full(LANES, value)


def summed(values: Lanes) -> float:
    """The sum of the lanes."""
    return float(values.sum())


def lane_table(n_rows: int, n_columns: int) -> Floats:
    """Zeros, with the columns rounded up to whole lanes, each of which fills one cache line."""
    width = -(-n_columns // LANES) * LANES
    room = np.zeros(n_rows * width + LANES)
    first = -(address(room) // 8) % LANES
    return room[first : first + n_rows * width].reshape(n_rows, width)


def in_lanes(table: Floats, fill: float = 0.0) -> Floats:
    """A table with its columns filled up to whole lanes."""
    extra = -table.shape[1] % LANES
    return np.pad(table, ((0, 0), (0, extra)), constant_values=fill) if extra else table
