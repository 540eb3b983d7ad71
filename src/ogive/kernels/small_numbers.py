"""Small whole numbers as codes, in one pass."""

import numpy as np

from ogive.kernels.arrays import Bytes
from ogive.kernels.compiled import kernel

SMALL = 32


@kernel
def _small_codes(values: np.ndarray, blank: int, codes: Bytes) -> int:
    top = np.uint8(0)
    for j in range(len(codes)):
        value = values[j]
        whole = np.uint8(np.int32(value if (value >= 0) & (value < SMALL) else 0))
        code = np.uint8(whole + 1 if whole == value else 255)
        codes[j] = code = np.uint8(0 if (value != value) | ((value == -1) & (blank != 0)) else code)
        top = max(top, code)
    return int(top)


def small_codes(values: np.ndarray, minus_one_is_blank: bool) -> tuple[Bytes, int] | None:
    """Each value plus 1, with 0 for NaN, and the highest such code. None unless all are small whole numbers."""
    codes = np.empty(values.shape, np.uint8)
    top = _small_codes(values.reshape(-1), minus_one_is_blank, codes.reshape(-1))
    return (codes, top) if top <= SMALL else None
