"""Exact probabilities of some built-in seedings on small data, by following every sequence of draws.

This shares no code with the kernels that it describes, so each checks the other.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from runner.clustering.data.family import share_of
from runner.core.errors import IncompatibleError, InputError
from runner.core.registry import Configured
from runner.kernels.compiling import TIE, Floats, Labels

ENUMERATED = ("uniform", "kmeans++", "greedy", "maximin", "residual", "trimmed", "d-alpha")
MOST_SETS = 200_000
"""The most sets of seeds to follow, which take some seconds."""


def next_seed(table: Floats, seeds: Sequence[int], k: int, seeding: Configured) -> Floats:
    """Return each row's chance (n,) of being the next of k seeds. table: squared distances (n, n)."""
    name, n = seeding.method.name, len(table)
    if seeding.method.can.isolated or name not in ENUMERATED:
        raise IncompatibleError(f"the probabilities of the seeding {name} are not known")
    if name == "uniform" or not seeds:
        return np.asarray(~np.isin(np.arange(n), seeds) / (n - len(seeds)))
    nearest = table[list(seeds)].min(axis=0)
    if not nearest.any():
        raise InputError(f"These data have fewer than k={k} distinct points.")
    weights = nearest
    if name == "maximin":
        weights = np.arange(n) == np.argmax(nearest >= nearest.max() * (1 - TIE))
    elif name == "d-alpha":
        weights = np.where(nearest > 0, np.sqrt(nearest / nearest.max()) ** seeding.arguments["alpha"], 0.0)
    elif name == "residual":
        floor = table[~np.eye(n, dtype=np.bool_)].min()
        weights = np.where(nearest > floor * (1 + TIE), nearest - floor, 0.0)
    elif name == "trimmed":
        farthest = np.argsort(-_ranks(nearest), kind="stable")[: share_of(n, seeding.arguments["trim"])]
        weights = np.where(np.isin(np.arange(n), farthest), 0.0, nearest)
    if not weights.any():
        weights = nearest > 0
    chances: Floats = weights / weights.sum()
    if name == "greedy":
        draws = seeding.arguments["greedy_draws"] or 2 + int(math.log(k))
        return _best_of(chances, _ranks(np.minimum(table, nearest).sum(axis=1)), draws)
    return chances


def seed_sets(
    table: Floats, k: int, seeding: Configured, taken: int | None = None
) -> dict[tuple[int, ...], float]:
    """Return the chance of each set of k seeds, or of the first `taken` of them, as ascending rows."""
    taken = k if taken is None else taken
    if math.comb(len(table), min(taken, len(table) // 2)) > MOST_SETS:
        raise InputError(f"n={len(table)} and k={k} give more than {MOST_SETS:,} sets of seeds to enumerate.")
    sets: dict[tuple[int, ...], float] = {(): 1.0}
    for _ in range(taken):
        grown: dict[tuple[int, ...], float] = defaultdict(float)
        for seeds, chance in sets.items():
            for row, following in enumerate(next_seed(table, seeds, k, seeding).tolist()):
                if following:
                    grown[tuple(sorted((*seeds, row)))] += chance * following
        sets = dict(grown)
    return sets


def _ranks(values: Floats) -> Labels:
    """Number the distinct values from the least. Those within rounding of each other share a number."""
    order = np.argsort(values)
    ranks = np.zeros(len(values), np.int32)
    ranks[order[1:]] = np.cumsum(values[order[:-1]] < values[order[1:]] * (1 - TIE))
    return ranks


def _best_of(chances: Floats, ranks: Labels, draws: int) -> Floats:
    """Return the law of the lowest-ranked of some independent draws. Of equal ones the first stays."""
    by_rank = np.bincount(ranks, chances)
    no_better = np.cumsum(by_rank[::-1])[::-1]
    worse = np.append(no_better[1:], 0.0)
    # (aⁿ − bⁿ)/(a − b), written as a sum so that nothing cancels
    gain = np.sum([no_better**power * worse ** (draws - 1 - power) for power in range(draws)], axis=0)
    return np.asarray(chances * gain[ranks])
