"""Which stages share which testlets, so that the better ones come early but none is seen too often."""

import numpy as np

from ogive.kernels.arrays import Floats
from ogive.mastery.pool import Tier


def best_tiers(reach: Floats, quality: Floats, cap: float, use_all: bool) -> tuple[Tier, ...] | None:
    """The tiers that give candidates the most information, or None if no tiers keep exposure within the cap.

    `reach` is the share of candidates who reach each stage, and `quality` the testlets' information,
    best first. A tier's testlets share its candidates evenly. With `use_all`, spare testlets join the last.
    """
    best: list[dict[int, tuple[float, tuple[Tier, ...]]]] = [{0: (0.0, ())}, *({} for _ in reach)]
    for start in range(len(reach)):
        for used, (value, tiers) in best[start].items():
            for end in range(start + 1, len(reach) + 1):
                load = float(reach[start:end].sum())
                count = max(end - start, int(np.ceil(load / cap - 1e-9)))
                count = max(count, len(quality) - used) if use_all and end == len(reach) else count
                if used + count <= len(quality):
                    total = value + (load + 1e-6 * (end - start) / (start + end)) * float(
                        quality[used : used + count].mean()
                    )
                    if total > best[end].get(used + count, (-np.inf,))[0]:
                        best[end][used + count] = total, (*tiers, Tier(end - start, count))
    return max(best[-1].values())[1] if best[-1] else None
