"""Lloyd's iteration: assign each point to its nearest centre, move each centre to its points' mean."""

import math

import numpy as np

from runner.clustering.algorithms.lloyd.boxed import (
    Boxes,
    assign_in_boxes,
    reassign_gathered,
    reassign_in_boxes,
    room_for_boxes,
)
from runner.clustering.algorithms.lloyd.moves import BLOCK, Clusters, list_expired, relocate
from runner.clustering.algorithms.lloyd.on_tables import descend_on_table, iterate_on_table
from runner.clustering.algorithms.lloyd.screened import reassign_by_screen
from runner.clustering.algorithms.restarts import best_run
from runner.clustering.geometry.distances import weights_of
from runner.clustering.geometry.forms import in_form
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.geometry.screen import Screen, room_for_screen
from runner.clustering.geometry.sketch import holds
from runner.clustering.partitions.answer import Answer
from runner.clustering.partitions.cost import DECLINED, centroids, renumbered, sum_clusters, weigh_clusters
from runner.clustering.seeding.seeds import Seeds, as_centres
from runner.core.capabilities import Capabilities, Takes
from runner.core.errors import IncompatibleError
from runner.core.parameters import Parameter
from runner.core.registry import Configured, declare, register
from runner.kernels.compiling import Floats, Indices, Labels, allocating, inline, kernel
from runner.kernels.lanes import WIDTH, repeat, store
from runner.kernels.randomness import Draws

_MOST_ITERATIONS = 10_000
"""Ends the cycle that rounding can cause when fewer than k points are distinct. No other run comes near."""
_ROUNDED_UP = 1 + 2.0**-50
"""Keeps the drift a bound when an early move dwarfs the later ones."""
_WORTH_GATHERING = 24
"""From this k × dim on, collecting single points costs less than measuring their seven neighbours too."""
_WORTH_EVERY_ROW = 0.6
"""If more than this share of the rows is due, a screen reads them all, which it need not gather."""

declare(
    Parameter(
        "empty",
        str,
        "farthest",
        "the centre of a cluster that loses all its points: it moves to the farthest point, or it stays",
        choices=("farthest", "stay"),
    )
)


def _worth_screening(batch: Problem, k: int, dim: int) -> bool:
    """A screen needs enough products a point to repay its upkeep, and more to repay a new sketch."""
    if batch.is_reused:
        return dim >= 32 or (dim >= 8 and k * dim >= 256)
    return dim >= 32 and k >= 16 and k * dim >= 1024


def iterate_from(batch: Problem, centres: Floats, empty: str = "farthest") -> tuple[Labels, Indices]:
    """Return the labels that the fastest way reaches from centres, which it moves, and its passes."""
    _, k, dim = centres.shape
    refills = empty == "farthest"
    if _worth_screening(batch, k, dim) and holds(batch.sketch, centres):
        screen = room_for_screen(batch.sketch, k)
        labels, passes = iterate_by_screen(batch.points, centres, screen, batch.weights, refills)
    else:
        in_boxes = iterate_in_plane if dim == 2 else iterate_counting
        labels, passes = in_boxes(batch.points, centres, batch.weights, refills)
    return labels if refills else renumbered(labels), passes


def descend(batch: Problem, seeds: Seeds, *, seeding: Configured, empty: str) -> tuple[Labels, Indices]:
    """Return the labels that `lloyd` reaches from some seeds, and its passes."""
    own = in_form(batch, lloyd_takes(seeding=seeding, empty=empty).form)
    if own.is_table:
        return descend_on_table(own, seeds)
    centres = as_centres(own, seeds)
    if with_own_updates := seeding.method.can.iterate:
        labels, passes = with_own_updates(own.points, centres, **seeding.arguments)
        return labels, passes
    return iterate_from(own, centres, empty)


def _trace(batch: Problem, k: int, draws: Draws, *, seeding: Configured, restarts: int, empty: str) -> Answer:
    return best_run(
        batch,
        k,
        draws,
        seeding,
        restarts,
        lambda seeds, _: descend(batch, seeds, seeding=seeding, empty=empty),
    )


def _warm_start(batch: Problem, labels: Labels, *, seeding: Configured, restarts: int, empty: str) -> Labels:
    own = in_form(batch, lloyd_takes(seeding=seeding, empty=empty).form)
    if own.is_table:
        return iterate_on_table(own, labels)
    return descend(own, centroids(own.points, labels, own.weights), seeding=seeding, empty=empty)[0]


def lloyd_takes(*, seeding: Configured, empty: str = "farthest", **_: object) -> Takes:
    """A seeding's own updates need points, and so does a centre that has no cluster."""
    return Takes("points" if seeding.method.can.iterate or empty == "stay" else "either", weights=True)


def _check(source: Source, *, seeding: Configured, empty: str, **_: object) -> None:
    if seeding.method.can.iterate and empty == "stay":
        raise IncompatibleError(
            f"{seeding.method.name} seeding has its own updates, which always refill an empty cluster"
        )


def _cost(source: Source, *, restarts: int, **_: object) -> float:
    return 6e-10 * source.n * source.dim * source.k * restarts


@register(
    "algorithm",
    "lloyd",
    check=_check,
    cost=_cost,
    can=Capabilities(takes=lloyd_takes, warm_start=_warm_start, trace=_trace),
)
def lloyd(
    batch: Problem, k: int, draws: Draws, *, seeding: Configured, restarts: int, empty: str = "farthest"
) -> Labels:
    """k-means by Lloyd's iteration from `seeding`, until labels repeat; the best of `restarts` runs. On a
    table it is `kernel`.

    Distances within rounding of each other are ties, and go to the lowest index. An empty cluster takes the
    point that is farthest from its centre. If its centre stays instead, the answer may have fewer than k.
    """
    return _trace(batch, k, draws, seeding=seeding, restarts=restarts, empty=empty).labels


def iterate(points: Floats, centres: Floats, weights: Floats | None = None) -> Labels:
    """Run Lloyd's iteration on points (trials, dim, n) from centres (trials, k, dim), which it moves.

    A trial whose first centre is NaN has nothing to start from, and is declined.
    """
    return iterate_counting(points, centres, weights, True)[0]


@kernel
def iterate_counting(
    points: Floats, centres: Floats, weights: Floats | None, refills: bool
) -> tuple[Labels, Indices]:
    """Do as `iterate`, and also count the passes over the points, the last of which moves none.

    refills: whether an empty cluster takes the farthest point. If not, its centre stays.
    """
    _, k, dim = centres.shape
    return _iterate(points, weights, centres, refills, room_for_boxes(dim, points.shape[2], k), None)


@kernel
def iterate_in_plane(
    points: Floats, centres: Floats, weights: Floats | None, refills: bool
) -> tuple[Labels, Indices]:
    """Do as `iterate_counting`. Knowing that there are two axes, the compiler saves a tenth of the time."""
    if points.shape[1] != 2 or centres.shape[2] != 2:
        raise ValueError("These points are not in the plane.")
    return _iterate(
        points, weights, centres, refills, room_for_boxes(2, points.shape[2], centres.shape[1]), None
    )


@kernel
def iterate_by_screen(
    points: Floats, centres: Floats, screen: Screen, weights: Floats | None, refills: bool
) -> tuple[Labels, Indices]:
    """Do as `iterate_counting`, from centres that the screen's sketch `holds`."""
    return _iterate(points, weights, centres, refills, None, screen)


@allocating
def _iterate(
    points: Floats,
    weights: Floats | None,
    centres: Floats,
    refills: bool,
    boxes: Boxes | None,
    screen: Screen | None,
) -> tuple[Labels, Indices]:
    """Assign in boxes, or else by a screen. The way that is None is not compiled."""
    (trials, dim, n), k = points.shape, centres.shape[1]
    labels, passes = np.empty((trials, n), np.int32), np.zeros(trials, np.int64)
    sums, sizes, spare = np.empty((k, dim)), np.empty(k, np.int64), np.empty(max(n, k))
    expiry, rows = np.empty(-(-n // BLOCK) * BLOCK), np.empty(n + WIDTH, np.int64)
    for row in range(n, len(expiry)):
        expiry[row] = np.nan
    for trial in range(trials):
        if np.isnan(centres[trial, 0, 0]):
            labels[trial] = DECLINED
        else:
            clusters = labels[trial], sums, sizes
            passes[trial] = _converge(
                points[trial],
                weights_of(weights, trial),
                centres[trial],
                refills,
                clusters,
                boxes,
                screen,
                trial,
                expiry,
                rows,
                spare,
            )
    return labels, passes


@inline
def _converge(
    points: Floats,
    weights: Floats | None,
    centres: Floats,
    refills: bool,
    clusters: Clusters,
    boxes: Boxes | None,
    screen: Screen | None,
    trial: int,
    expiry: Floats,
    rows: Indices,
    spare: Floats,
) -> int:
    """Iterate with Hamerly's bound, held as one number a point, and return the number of passes.

    `drift` sums the two largest moves of every iteration, so it bounds how much any point's lead over its
    second centre has shrunk. A point needs no look until the drift reaches its `expiry`.
    """
    labels, sums, sizes = clusters
    drift, moved = 0.0, False
    if boxes is not None:
        assign_in_boxes(points, centres, labels, boxes)
        _expire(expiry, len(labels))
    if screen is not None:
        labels[:] = -1
        reassign_by_screen(centres, clusters, screen, trial, _every_row(rows[: len(labels)]), expiry, drift)
    sum_clusters(points, labels, sums, sizes)
    for iteration in range(_MOST_ITERATIONS):
        for cluster in range(len(sizes)):
            if sizes[cluster] == 0 and refills:
                if not relocate(cluster, points, centres, clusters, spare[: len(labels)]):
                    return iteration + 1
                _expire(expiry, len(labels))
        if weights is None:
            drift += _move_centres(centres, sums, sizes)
        else:  # summed afresh, since a heavy point that leaves would take the light ones' digits with it
            weigh_clusters(points, labels, weights, sums, spare[: len(sizes)])
            drift += _move_centres(centres, sums, spare[: len(sizes)])
        drift *= _ROUNDED_UP
        if boxes is not None:
            if iteration == 0 or centres.size < _WORTH_GATHERING:
                moved = reassign_in_boxes(points, centres, clusters, boxes, expiry, drift)
            else:
                due = rows[: list_expired(expiry, drift, rows)]
                moved = reassign_gathered(points, centres, clusters, boxes, due, expiry, drift)
        if screen is not None:
            due = rows[: list_expired(expiry, drift, rows)]
            if len(due) > _WORTH_EVERY_ROW * len(labels):
                due = _every_row(rows[: len(labels)])
            moved = reassign_by_screen(centres, clusters, screen, trial, due, expiry, drift)
        if not moved:
            return iteration + 2
    return _MOST_ITERATIONS + 1


@inline
def _every_row(rows: Indices) -> Indices:
    for row in range(len(rows)):
        rows[row] = row
    return rows


@inline
def _expire(expiry: Floats, n: int) -> None:
    for start in range(0, n, WIDTH):
        store(expiry[:n], start, repeat(0.0))


@inline
def _move_centres(centres: Floats, sums: Floats, sizes: Indices | Floats) -> float:
    """Put each centre at its points' mean, and return the sum of the two largest moves."""
    largest = second = 0.0
    for cluster in range(len(sizes)):
        squared = 0.0
        for axis in range(centres.shape[1]):
            if sizes[cluster] == 0:  # its centre stays, and what rounding left of its sum goes
                sums[cluster, axis] = 0.0
                continue
            mean = sums[cluster, axis] / sizes[cluster]
            squared += (mean - centres[cluster, axis]) ** 2
            centres[cluster, axis] = mean
        largest, second = max(largest, squared), max(second, min(largest, squared))
    return math.sqrt(largest) + math.sqrt(second)
