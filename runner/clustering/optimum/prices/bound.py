"""The price bound: under any prices u, no partition costs less than Σu − k·max F. docs/optimum.md has more.

The prices are steered towards a target. Where they cannot reach it, the centres that stay too high form a
fractional partition that is cheaper than the target, which tells how far to lower it and where to branch.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from runner.clustering.optimum.effort import LEFT
from runner.clustering.optimum.frame import EPSILON, Frame, length
from runner.clustering.optimum.prices.boxes import highest_surplus
from runner.clustering.optimum.prices.constraints import Constrained
from runner.clustering.optimum.prices.flattening import flatten
from runner.clustering.optimum.prices.pool import Pool, Weighted, climb, costs_at
from runner.clustering.optimum.standing import Standing
from runner.clustering.partitions.cost import centroids
from runner.kernels.compiling import Floats

_STEPS = 40
"""The steps of L-BFGS between two searches for peaks."""
_STUCK = 0.03
"""The prices are stuck when the high centres cover each point once, up to this mean error."""
_KEPT = 40
"""The pool keeps this many low centres for each cluster."""
_ROUND = 10_000
"""The work of one round outside its kernels."""


class Fractional(NamedTuple):
    """The centres above the level. Once the prices are stuck, their clusters mix to a partition."""

    pool: Pool
    shares: Floats
    """(m,), in any unit."""


@dataclass
class Relaxation:
    """The bound on one set of partitions, and all that is needed to raise it further."""

    standing: Standing
    frame: Frame
    problem: Constrained
    prices: Floats
    pool: Pool
    bound: float = 0.0
    """What is proved, in the data's own scale."""
    allowance: int = 2_000_000
    """The work that one search of the boxes may take. It doubles whenever that is too little."""
    fractional: Fractional | None = None

    @classmethod
    def around_best(cls, standing: Standing, frame: Frame, problem: Constrained) -> "Relaxation":
        """Start from prices that give the best partition's clusters equal surpluses."""
        labels, rows = standing.best, frame.points
        centres = centroids(rows[np.newaxis], labels[np.newaxis], frame.batch.weights)[0]
        own, other = np.square(rows - centres[labels].T).sum(axis=0), np.full(len(labels), np.inf)
        for cluster, centre in enumerate(centres):
            squared = np.square(rows - centre[:, np.newaxis]).sum(axis=0)
            np.minimum(other, squared, out=other, where=labels != cluster)
        own, leads = own * frame.weights, np.maximum(other - own, 1e-9) * frame.weights
        totals = np.bincount(labels, leads)
        surplus = min(totals.min() / 2, 2 * own.sum() / standing.k)
        prices = np.bincount(problem.groups, own + leads * (surplus / totals)[labels]).astype(float)
        return cls(standing, frame, problem, prices, Pool(centres, np.empty((len(centres), 0), np.bool_)))

    def rounds(self, precision: float) -> Iterator[None]:
        """Raise the bound to the goal, or else until only this share of its gap could still be closed."""
        standing, k = self.standing, self.standing.k
        target, width = math.inf, 1e-3
        self._explore(np.full(len(self.pool.centres), np.inf), 0.0)
        while self.bound < standing.goal:
            standing.effort[LEFT] -= _ROUND + len(self.prices) // 2
            aim, goal = self._here(standing.cost * (1 - standing.tolerance / 4)), self._here(standing.goal)
            target = min(target, aim)
            slack = max(target - goal, precision * (aim - target) / 2) / k  # a peak this low does no harm
            excess, typical, stuck = self._flatten(target, width, slack)
            width = max(typical / 10, slack / 100) / math.sqrt(len(self.prices) / k)
            level = (self.prices.sum() - target) / k
            peak = self._explore(excess, level)
            # Boxes are dear. They are searched when the bound would gain much, or climbing finds nothing new.
            gap_left = (aim - target + k * max(peak, slack)) / max(aim - self._here(self.bound), slack)
            is_flat = peak <= max(slack, 2 * excess.max())
            if peak <= slack or gap_left < (0.7 if is_flat else 0.3) or (stuck and is_flat):
                self._prove(level, max(0.9 * slack, 1.1 * peak))
            if stuck:
                proved, ceiling = self._here(self.bound), target - k * typical  # no prices pass the ceiling
                if ceiling < goal and ceiling - proved <= precision * (aim - proved):
                    return
                if peak < 3 * excess.max() and k * typical > precision / 4 * (aim - ceiling):
                    target = max(target - 0.7 * k * typical, proved)
            elif peak <= slack:
                target += (aim - target) / 3 + k * slack
            yield

    def _flatten(self, target: float, width: float, slack: float) -> tuple[Floats, float, bool]:
        """Improve the prices. Return each centre's F − σ, a mean of the positive ones, and if it is stuck."""
        k, effort = self.standing.k, self.standing.effort
        caps = 1.5 * np.maximum(self.prices, 0) + self.problem.weights * self._mean_price / 4
        costs = costs_at(self._weighted, caps, *self.pool, effort)
        excess, gradient = flatten(
            costs, self.prices, caps, (target, k, width), _STEPS, slack**2 / 50, effort
        )
        shares = excess[excess > 0]
        if not len(shares):
            return excess, 0.0, False
        self.fractional = Fractional(self.pool.taken(excess > 0), shares)
        miscovered = length(gradient) * k / (shares.sum() * math.sqrt(len(gradient)))
        return excess, float(np.square(shares).sum() / shares.sum()), miscovered < _STUCK

    @property
    def _weighted(self) -> Weighted:
        return self.problem.points, self.problem.weights, self.problem.pairs

    @property
    def _mean_price(self) -> float:
        return float(np.abs(self.prices).sum() / self.problem.weights.sum())

    def _here(self, cost: float) -> float:
        """Return about what a cost of the data is for the weighted points."""
        return self.frame.scaled(cost) - self.problem.constant

    def _explore(self, excess: Floats, level: float) -> float:
        """Drop the pool's lowest centres, and add the peaks near its highest and near some random points.

        Return by how much the highest peak exceeds the level.
        """
        standing, problem, k = self.standing, self.problem, self.standing.k
        ranked = np.argsort(-excess, kind="stable")
        high = int((excess > 0).sum())
        rows = (standing.uniform(30 + 4 * k) * len(self.prices)).astype(np.int64)
        fresh = problem.points[:, rows].T
        terms = self.prices[problem.pairs.ravel()] - problem.costs_at(fresh, problem.pairs.ravel())
        starts = self.pool.taken(ranked[: high + 2 * k]).joined(Pool(fresh, terms[:, 1::2] < terms[:, ::2]))
        starts = Pool(np.ascontiguousarray(starts.centres), np.ascontiguousarray(starts.sides))
        self.pool = self.pool.taken(np.sort(ranked[: 2 * high + _KEPT * k + 100]))
        return self._add_peaks(starts, level)

    def _add_peaks(self, starts: Pool, level: float) -> float:
        heights = climb(self._weighted, self.prices, *starts, self.standing.effort)
        self.pool = _distinct(self.pool.joined(starts.taken(heights > 0.9 * level)))
        return float(heights.max(initial=0.0) - level)

    def _prove(self, level: float, slack: float) -> None:
        """Bound max F, with no effort to get below level + slack, and add the peaks that this finds."""
        problem, k = self.problem, self.standing.k
        priced = np.ascontiguousarray(problem.points.T), problem.weights, self.prices
        allowance = min(self.allowance + 300 * len(self.prices), int(self.standing.effort[LEFT]))
        highest, centres, sides = highest_surplus(
            priced, problem.pairs, level, level + slack, 200 + 20 * k, allowance, self.standing.effort
        )
        self._add_peaks(Pool(centres, sides), level)
        if highest == math.inf:
            self.allowance *= 2
        else:
            self.bound = max(self.bound, price_bound(self.frame, problem, self.prices, k, highest))


def price_bound(frame: Frame, problem: Constrained, prices: Floats, k: int, highest: float) -> float:
    """Return Σu − k·max F as a bound on the data's cost, less all rounding."""
    rounding = 4 * EPSILON * (np.abs(prices).sum() + k * highest + abs(problem.constant))
    bound = math.fsum(prices.tolist()) - k * highest + problem.constant - rounding
    return frame.proved(float(bound), problem.moved)


def _distinct(pool: Pool) -> Pool:
    keys = np.hstack([pool.centres.view(np.uint8), pool.sides.view(np.uint8)])
    firsts: dict[bytes, int] = {}
    for place, key in enumerate(keys.view(f"V{keys.shape[1]}").ravel().tolist()):
        firsts.setdefault(key, place)
    return pool.taken(np.fromiter(firsts.values(), np.int64))
