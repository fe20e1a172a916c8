"""Whether a partition of a user's data is the global k-means optimum."""

import math
import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from runner.clustering.data.fixed import FixedData
from runner.clustering.geometry.problem import NOISE, Problem
from runner.clustering.geometry.spanning import MAX_PAIRWISE_ROWS
from runner.clustering.optimum.certificates import Reached, certificate_of, criteria_reached
from runner.clustering.optimum.complete.choice import FEW
from runner.clustering.optimum.effort import LEFT, UNLIMITED, effort_of
from runner.clustering.optimum.search import BUDGET, QUICK, search, search_completely
from runner.clustering.optimum.standing import Standing, gap_between, within
from runner.clustering.partitions.cost import renumbered
from runner.clustering.separation.existence import cuts
from runner.clustering.separation.partition import Partition
from runner.core.errors import InputError, counted
from runner.core.options import option
from runner.core.prompt import short_repr
from runner.datasets.time_limit import Ending, Progress, Watch
from runner.files.reading import Dataset, read_dataset
from runner.kernels.compiling import TIE, Labels
from runner.kernels.randomness import Draws, Stream

Data = str | os.PathLike[str] | ArrayLike
GivenLabels = Data | None

TIME_LIMIT = 60.0
_GRACE = 20_000_000
"""The work that goes into finding a partition, however small the budget."""
_TOLERATED = "the search stopped at {tolerance}"
_UNDERFLOW = "some points differ by too little to be squared in floating point"
_ONE_TRIAL = Draws(0, Stream.ALGORITHM, np.zeros(1, np.int64))


@dataclass(frozen=True)
class Certification:
    """The verdict of `certify` on a partition, with its evidence.

    >>> found = runner.certify([[0.0], [1.0], [10.0], [11.0]], labels=[0, 1, 1, 0])
    >>> found.verdict, found.cost, found.cheaper_cost
    ('not-optimal', 101.0, 1.0)
    """

    verdict: str
    """optimal, not-optimal or undecided."""
    certificate: str | None
    """What proves `optimal`: a criterion's name, or "exact" for a lower bound or a complete search."""
    cost: float
    labels: Labels
    """The partition that was judged: the given one, or else the best that was found."""
    criteria: dict[str, Reached]
    """How near the partition comes to each separation criterion."""
    cheaper_cost: float | None = None
    cheaper_labels: Labels | None = None
    """A cheaper partition, which proves `not-optimal`."""
    read: str = ""
    """How the data were read."""
    data: Problem | None = field(default=None, repr=False)
    reason: str = ""
    """Why the verdict is `undecided`."""
    lower_bound: float = 0.0
    """It is proved that no partition into as many clusters costs less."""

    def __repr__(self) -> str:
        return short_repr(self)

    @property
    def optimality_gap(self) -> float:
        """1 − lower_bound/cost: no other partition saves more than this share of the cost."""
        underflowed = self.cost == 0 and self.verdict != "optimal"
        return 1.0 if underflowed else gap_between(self.lower_bound, self.cost)

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    def to_json(self) -> dict[str, Any]:
        criteria = {
            name: vars(each) | {"ratio": each.ratio if math.isfinite(each.ratio) else None}
            for name, each in self.criteria.items()
        }
        cheaper = (
            None
            if self.cheaper_labels is None
            else {"cost": self.cheaper_cost, "labels": self.cheaper_labels.tolist()}
        )
        summary = {"verdict": self.verdict, "certificate": self.certificate, "cost": self.cost}
        summary |= {"lower_bound": self.lower_bound, "optimality_gap": self.optimality_gap}
        return summary | {"labels": self.labels.tolist(), "criteria": criteria, "cheaper": cheaper}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `certify`. `found` is the best so far."""

    def __init__(self, found: Certification) -> None:
        super().__init__()
        self.found = found


def certify(
    data: Data,
    k: int | None = None,
    *,
    labels: GivenLabels = None,
    weights: GivenLabels = None,
    distances: bool = False,
    budget: int | None = None,
    tolerance: float = TIE,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    **reading: Any,
) -> Certification:
    """Decide whether a partition is the global k-means optimum. It is never called so without a proof.

    data: a file, `sklearn:iris` or the like, or points (n, dim) as an array, a sparse matrix or a frame.
    labels: the partition to judge: a column, a file or an array. Without it the best that is found is judged.
    Where the clusters count from 0, −1 is noise, and those rows are set aside.
    weights: a column, a file or an array. A weight of w counts as w coincident points that stay together.
    distances: the data are a table of distances.
    budget: the work that the solver may do, in nodes. Unless it is given, only the clock limits the work.
    tolerance: stop once the best partition is proved to be within this share of the optimum.
    time_limit: stop after so many seconds. By default that is 60, or never if `budget` is given.
    progress: called a few times a second, with the `seconds`, the best `cost` and the `lower_bound` so far.
    reading: further options, such as `columns`, `standardise` or `drop_missing`.

    >>> found = runner.certify([[0.0], [1.0], [10.0], [11.0]], k=2)
    >>> found.verdict, found.cost, found.labels.tolist()
    ('optimal', 1.0, [0, 0, 1, 1])
    """
    if not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < 1):
        raise InputError(f"tolerance: {tolerance!r} is out of range. It needs 0 ≤ tolerance < 1: 0.01 is 1%.")
    if time_limit is not None and not (isinstance(time_limit, numbers.Real) and time_limit > 0):
        raise InputError(f"time_limit: {time_limit!r} is out of range. It needs seconds, more than 0.")
    if budget is None:
        budget, time_limit = UNLIMITED, time_limit or TIME_LIMIT
    dataset = to_certify(data, k, labels=labels, weights=weights, distances=distances, **reading)
    return certify_dataset(dataset, k, budget, tolerance=tolerance, watch=Watch(time_limit, progress))


def certify_dataset(
    dataset: Dataset,
    k: int | None,
    budget: int = BUDGET,
    *,
    tolerance: float = TIE,
    watch: Watch | None = None,
) -> Certification:
    """Do as `certify`. With no `watch` it ignores the clock, and stops as soon as it has a verdict."""
    k = _cluster_count(dataset, k)
    batch = batch_of(dataset, k)
    cut = next(cuts(batch, [k])) if batch.n <= MAX_PAIRWISE_ROWS else None
    given = None if dataset.labels is None else Partition(batch, dataset.labels[np.newaxis])
    standing = Standing(batch, k, max(tolerance, TIE), effort_of(int(min(budget, UNLIMITED))))
    if watch:
        ending = watch.run(standing, lambda: _solve(standing, given, cut, to_beat=0.0))
    else:
        ending = Ending.FINISHED
        _solve(standing, given, cut, to_beat=given.cost[0] * (1 - TIE) if given else 0.0)
    found = replace(_judged(standing, given, cut, ending), read=dataset.description)
    if ending is Ending.INTERRUPTED:
        raise Interrupted(found)
    return found


def to_certify(data: Data, k: int | None, **reading: Any) -> Dataset:
    """Return data less its noise. A format's own labels count only where no `k` asks for a search."""
    dataset = read_dataset(data, **reading)
    if dataset.labels is not None and (noise := dataset.labels == NOISE).any():
        description = f"{dataset.description}; {counted(int(noise.sum()), 'noise point')} set aside"
        dataset = replace(dataset.only(~noise), description=description)
    if reading.get("labels") is None and k is not None:
        return replace(dataset, labels=None, label_names=())
    return dataset


def batch_of(dataset: Dataset, k: int) -> Problem:
    if k < 1:
        raise InputError(f"k: {k} is out of range. It needs at least 1.")
    return FixedData(dataset.values, dataset.is_table, None, dataset.weights).source(k).draw(_ONE_TRIAL)[0]


def _cluster_count(dataset: Dataset, k: int | None) -> int:
    clusters = None if dataset.labels is None else int(dataset.labels.max()) + 1
    if k is None and clusters is None:
        raise InputError(
            f"Give the number of clusters with {option('k')}, or a partition with {option('labels')}."
        )
    if k is not None and clusters not in (None, k):
        raise InputError(f"k={k}, and the labels name {clusters} clusters. Leave one of the two out.")
    return k if k is not None else clusters or 0


def _solve(standing: Standing, given: Partition | None, cut: Partition | None, to_beat: float) -> None:
    """Try the cheapest proofs first, so that easy data compile few kernels."""
    n, k, budget = standing.batch.n, standing.k, int(standing.effort[LEFT])
    if k in (1, n):
        standing.settle(np.arange(n, dtype=np.int32) % k)
        return
    for partition in filter(None, (given, cut)):
        if certificate_of(partition):
            standing.settle(partition.labels[0])
            return
        standing.offer(partition.labels[0])
    search_completely(standing, min(budget, BUDGET if n <= FEW else QUICK))
    if not standing.closed:
        search(standing, to_beat=to_beat, grace=_GRACE)


def _judged(
    standing: Standing, given: Partition | None, cut: Partition | None, ending: Ending
) -> Certification:
    best = Partition(standing.batch, renumbered(standing.best[np.newaxis]))
    judged = given or best
    cost, bound = float(judged.cost[0]), standing.bound
    lost = bool(judged.out_of_range[0]) and standing.k > 1
    beaten = not lost and best.cost[0] < cost * (1 - TIE)
    searched = not lost and (standing.proof == "exact" or gap_between(bound, cost) <= TIE)
    certificate = None if beaten else certificate_of(judged) or ("exact" if searched else None)
    reason = _UNDERFLOW if lost or standing.lost else _TOLERATED if standing.closed else ending.value
    reason = reason.format(**{name: option(name) for name in ("budget", "time_limit", "tolerance")})
    if certificate and not judged.out_of_range[0]:
        bound = max(bound, within(TIE, cost))
    return Certification(
        verdict="not-optimal" if beaten else "optimal" if certificate else "undecided",
        certificate=certificate,
        cost=cost,
        labels=judged.labels[0],
        criteria=criteria_reached(judged, cut),
        cheaper_cost=float(best.cost[0]) if beaten else None,
        cheaper_labels=best.labels[0] if beaten else None,
        data=standing.batch,
        reason="" if beaten or certificate else reason,
        lower_bound=bound,
    )
