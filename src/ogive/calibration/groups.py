"""The populations of a marginal calibration, and the parameters that move them."""

from functools import cached_property

import numpy as np

from ogive.items.quadrature import Population
from ogive.kernels.arrays import Flags, Floats
from ogive.values import record

FENCE = 20.0
STANDARD = Population()


@record
class Groups:
    """Normal groups of these weighted `sizes`.

    The parameters are the pooled mean and log SD, where they are free, then each other group's mean
    and log SD against the largest group's. Those are standardised, so the pooled population has just
    the stated mean and SD, whichever group is largest.
    """

    sizes: Floats
    free_mean: bool
    free_sd: bool

    @cached_property
    def free(self) -> Flags:
        """Which entries are free, in a table with rows for the pooled population and each group."""
        free = np.ones((len(self.sizes) + 1, 2), bool)
        free[0], free[1 + self.sizes.argmax()] = (self.free_mean, self.free_sd), False
        return free

    def start(self, population: Population) -> Floats:
        """The parameters at which every group is this population."""
        table = np.zeros(self.free.shape)
        table[0] = population.mean, np.log(population.sd)
        return table[self.free]

    def _tables(self, x: Floats) -> Floats:
        tables = np.zeros((*x.shape[:-1], *self.free.shape))
        tables[..., self.free] = x
        return tables

    def pooled(self, x: Floats) -> Population:
        """The population of all groups together."""
        mean, log_sd = self._tables(x)[0]
        return Population(min(max(float(mean), -100.0), 100.0), float(np.exp(min(log_sd, 4.6))))

    def natural(self, x: Floats) -> Floats:
        """Groups by 2: the mean and log SD. Leading axes of `x` are kept."""
        tables, shares = self._tables(x), self.sizes / self.sizes.sum()
        if len(shares) == 1:
            return tables[..., :1, :]
        means, logs = tables[..., 1:, 0], tables[..., 1:, 1]
        centred = means - (means @ shares)[..., None]
        stretch = tables[..., :1, 1] - 0.5 * np.log((centred**2 + np.exp(2 * logs)) @ shares)[..., None]
        return np.stack([tables[..., :1, 0] + np.exp(stretch) * centred, logs + stretch], axis=-1)

    def densities(self, x: Floats, nodes: Floats) -> tuple[Floats, Floats]:
        """Their `densities`, without the derivatives if no parameter is free."""
        return densities(self.natural(x), nodes) if len(x) else (STANDARD.weights(nodes)[None], np.zeros(0))

    def jacobian(self, x: Floats) -> Floats:
        """Parameters by the flattened entries of `natural`."""
        steps = 1e-5 * np.eye(len(x))
        return (self.natural(x + steps) - self.natural(x - steps)).reshape(len(x), 2 * len(self.sizes)) / 2e-5

    def excess(self, x: Floats) -> Floats:
        """How far each parameter is past its fence.

        A penalty of `FENCE / 2` times its square keeps a tiny or uniform group from an infinite mean or
        an SD of 0. Within the fences, estimates are pure maximum likelihood.
        """
        high = np.tile([6.0, 1.2], (len(self.free), 1))
        low = -high
        low[0], high[0] = (-20.0, np.log(0.1)), (20.0, 4.0)
        return x - np.clip(x, low[self.free], high[self.free])


def densities(natural: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """Each group's share at each node, and the derivatives of its log in the group's mean and log SD."""
    sd = np.exp(natural[:, 1:])
    z = (nodes - natural[:, :1]) / sd
    prior = np.exp(np.maximum(-0.5 * (z**2 - (z**2).min(axis=1, keepdims=True)), -200.0))
    prior /= prior.sum(axis=1, keepdims=True)
    scores = np.stack([z / sd, z**2], axis=1)
    return prior, scores - scores @ prior[:, :, None]
