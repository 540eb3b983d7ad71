"""Making testlets parallel by swaps that keep every constraint and the pool's information."""

import numpy as np

from ogive.kernels.arrays import Flags, Floats, Ints

SHAKES = 30


def balanced(home: Ints, tier: Ints, shapes: Floats, features: Floats, clash: Flags) -> Ints:
    """Each unit's testlet, after swaps that bring the testlets' summed features together.

    Units swap only within a tier and with a unit of the same shape. `clash`, if it is not empty, marks
    the pairs of units that must not share a testlet.
    """
    out = home.copy()
    for number in np.unique(tier):
        units = np.flatnonzero(np.isin(home, np.flatnonzero(tier == number)))
        first = home[units].min()
        own_clash = clash[np.ix_(units, units)] if clash.size else np.zeros((len(units),) * 2, bool)
        out[units] = first + _search(home[units] - first, shapes[units], features[units], own_clash)
    return out


def _search(home: Ints, shapes: Floats, features: Floats, clash: Flags) -> Ints:
    """Descend by the best swaps, from the start and then from seeded shakes of the best so far."""
    kind = np.unique(shapes, axis=0, return_inverse=True)[1]
    a, b = np.nonzero(np.triu(kind[:, None] == kind, 1))
    gaps, random, testlets = features[b] - features[a], np.random.default_rng(0), np.eye(home.max() + 1)
    squares, best, least = (gaps**2).sum(axis=1), home, np.inf
    for attempt in range(int(np.clip(3e5 // (len(a) + 1), 1, SHAKES)) if len(a) and home.any() else 0):
        home, shakes = best.copy(), 4 * (attempt > 0)
        for _ in range(20 * len(home)):
            sums = testlets[home].T @ features
            pull = features @ sums.T
            change = pull[b, home[a]] - pull[a, home[a]] - pull[b, home[b]] + pull[a, home[b]] + squares
            change = -random.random(len(a)) if shakes else change
            blocked = home[a] == home[b]
            if clash.any():
                meets = clash @ testlets[home]
                blocked |= (meets[a, home[b]] > clash[a, b]) | (meets[b, home[a]] > clash[a, b])
            pair = np.where(blocked, np.inf, change).argmin()
            if blocked[pair] or change[pair] > -1e-12:
                break
            home[[a[pair], b[pair]]], shakes = home[[b[pair], a[pair]]], max(shakes - 1, 0)
        if (spread := float(sums.var(axis=0).sum())) < least:
            best, least = home, spread
    return best
