"""Whether a subscore says more than the total does (Haberman, 2008)."""

import numpy as np

from ogive.kernels.arrays import Floats, ratio

REPORT = "report it"
AUGMENTED_ONLY = "report it only augmented"
NOTHING = "adds nothing to the total"
TOO_SHORT = "too few varying items to score"


def prmse(true: Floats, observed: Floats) -> Floats:
    """Subscales by 3: the share of true variance explained by the subscore, by the total, and by both.

    `observed` is the covariance matrix of all parts of the test, and `true` that of its first parts.
    """
    size = len(true)
    error, joint = np.diag(observed)[:size] - np.diag(true), observed.copy()
    joint[:size, :size] = true + np.diag(error)
    own, with_total, total = np.diag(joint)[:size], joint.sum(axis=1)[:size], joint.sum()
    by_own = np.diag(true) / own
    by_total = ratio((with_total - error) ** 2, np.diag(true) * total, 0.0)
    unexplained = total - with_total**2 / own
    gain = ratio(
        (with_total - error - by_own * with_total) ** 2, np.diag(true) * unexplained * (unexplained > 1e-9), 0.0
    )
    return np.column_stack([by_own, by_total, by_own + gain]).clip(0, 1)


def verdict(by_own: float, by_total: float, by_both: float) -> str:
    """Haberman's rule, and then Sinharay's: augmenting must gain at least 0.01 over the total."""
    if by_own > by_total + 1e-9:
        return REPORT
    return AUGMENTED_ONLY if by_both >= by_total + 0.01 else NOTHING
