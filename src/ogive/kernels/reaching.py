"""A search over cells, through the persons who hold them."""

from ogive.kernels.arrays import Bytes, Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import Rows


def spread(rows: Rows, offsets: Ints, weights: Floats, source: Bytes, target: Bytes, reached: Bytes) -> Bytes:
    """One pass of a search over cells: who holds a reached source cell reaches all their target cells.

    `source` and `target` are 0 for a cell that takes no part, else 1 plus the step from the cell to
    the node that it stands for: 1 for itself, 2 for the next cell.
    """
    reached = reached.copy()
    _spread(rows, offsets, weights, source, target, len(reached) - (len(offsets) - 1) - int(reached.sum()), reached)
    return reached


@kernel
def _spread(
    rows: Rows, offsets: Ints, weights: Floats, source: Bytes, target: Bytes, missing: int, reached: Bytes
) -> None:
    for p in range(len(rows.form)):
        if missing <= 0:
            break
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        found = False
        for j in range(len(given) if weights[p] > 0 else 0):
            cell = offsets[items[j]] + given[j]
            found |= source[cell] > 0 and reached[cell + source[cell] - 1] > 0
        for j in range(len(given) if found else 0):
            cell = offsets[items[j]] + given[j]
            if target[cell] and not reached[cell + target[cell] - 1]:
                reached[cell + target[cell] - 1] = 1
                missing -= 1
