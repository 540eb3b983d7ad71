"""What the kernels that hash rows share."""

import numpy as np

from ogive.kernels.arrays import Bytes, Ints
from ogive.kernels.compiled import inner

MIX = np.uint64(0x9E3779B97F4A7C15)
WORD = 8


@inner
def word_at(values: Bytes, first: int) -> np.uint64:
    """Eight values as one number, the first in its lowest byte, with zeros past the end."""
    word = np.uint64(0)
    if first + WORD <= len(values):
        for k in range(WORD):  # The compiler makes one load of this.
            word |= np.uint64(values[np.uint64(first) + np.uint64(k)]) << np.uint64(8 * k)
        return word
    for k in range(len(values) - first):
        word |= np.uint64(values[first + k]) << np.uint64(8 * k)
    return word


def hash_slots(entries: int) -> Ints:
    """An empty table, of a power of two in size, with room to hash that many entries."""
    return np.zeros(1 << (2 * entries + 15).bit_length(), np.uint32)
