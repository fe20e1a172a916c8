"""Theorems 17 to 27 of the discrepancy paper: clusters in separated balls."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from runner.claims import apparatus as lab
from runner.claims.apparatus import THINNER, TRIANGLE
from runner.claims.claim import Claim, Finding, counterexample, search
from runner.clustering.algorithms.one_pass import label_by_nearest, moved_centres
from runner.clustering.comparing import compare
from runner.clustering.separation.partition import Partition

_JUST_SEPARATED = {
    "perfect-ball": {"gap": 2.01},
    "nice-ball": {"gap": 2.01},
    "absolute": {"gap_unit": "absolute", "gap": 1.01},
}


def separated(criterion: str, data: str = "gaussian") -> Partition:
    return lab.drawn(data, size_ratio=2, **_JUST_SEPARATED[criterion])  # type: ignore[arg-type]


def _seeds_keep_their_balls() -> Iterator[Finding]:
    balls = separated("perfect-ball")
    first, end = lab.from_seeds(balls, lab.one_seed_each(balls))
    yield search(
        "one random seed in each ball gives the partition at once, and for good",
        lab.same(first, balls) & lab.same(end, balls),
        lab.meets("perfect-ball", balls),
    )


def _nearest_update_fails() -> Iterator[Finding]:
    stream = lab.points([0, 2, 10, 20], 2, 1, 1)
    found = Partition(
        stream.batch, label_by_nearest(stream.batch.points, moved_centres(stream.batch.points, 3))
    )
    yield counterexample(
        "if each point moves its nearest centre, the stream 0, 2 | 10 | 20 ends with the centres 0, 2, 15",
        lab.meets("perfect-ball", stream),
        ~lab.same(found, stream),
        picture=[("perfect balls", stream), ("the answer", found)],
    )


def _merging_succeeds() -> Iterator[Finding]:
    balls = separated("perfect-ball")
    for algorithm in ("incremental", "candidates"):
        yield search(
            f"`{algorithm}` on perfect balls in random order",
            lab.gives(balls, algorithm),
            lab.meets("perfect-ball", balls),
        )


def _class_survives(criterion: str, transforms: Sequence[str]) -> Iterator[Finding]:
    given = separated(criterion)
    for transform in transforms:
        after = lab.moved(given, transform)
        yield search(
            f"{criterion} clusters stay so, and stable, after `{transform}`",
            lab.meets(criterion, after) & lab.stable(after),
            lab.meets(criterion, given),
        )


def leaves_class(criterion: str, kind: str, before: float, after: float) -> Iterator[Finding]:
    first, second = lab.points([*TRIANGLE, (before, 0)], 3, 1), lab.points([*THINNER, (after, 0)], 3, 1)
    text = (
        f"a thinner triangle has a longer radius, so beside a point at {after:g} it is no longer {criterion}"
    )
    yield counterexample(
        text,
        lab.meets(criterion, first),
        lab.is_a(kind, first, second),
        ~lab.meets(criterion, second),
        picture=[("before", first), ("after", second)],
    )


def stays_stable() -> Iterator[Finding]:
    balls = separated("perfect-ball")
    yield search(
        "perfect balls stay stable against single moves after `fold`",
        lab.stable(lab.moved(balls, "fold", 0.1)),
        lab.meets("perfect-ball", balls),
    )


def _survives_with_room(transforms: Sequence[str]) -> Iterator[Finding]:
    after = given = lab.drawn(size_ratio=2, gap_unit="absolute", gap=1.6)
    for transform in transforms:
        after = lab.moved(after, transform, 0.3)
    yield search(
        f"at 1.6 times the absolute gap, class and optimum survive `{'` and `'.join(transforms)}`",
        lab.meets("absolute", after) & lab.optimal(after),
        lab.meets("absolute", given),
    )


def _max_k_changes(
    criterion: str, kind: str, before: ArrayLike, after: ArrayLike, sizes: Sequence[int]
) -> Iterator[Finding]:
    first, second = lab.points(before, *sizes), lab.points(after, *sizes)
    later = lab.answered(second, "max-k", criterion=criterion)
    text = (
        f"a transform of the class {kind} takes `max-k` for {criterion} from {len(sizes)} clusters to "
        f"{later.k[0]}"
    )
    yield counterexample(
        text,
        lab.gives(first, "max-k", criterion=criterion),
        lab.is_a(kind, first, second),
        later.k != len(sizes),
        picture=[("before", first), ("after", later)],
    )


def _max_k_refines(criterion: str) -> Iterator[Finding]:
    found = lab.answered(separated(criterion, "two-lump"), "max-k", criterion=criterion)
    answered = found.labels[:, 0] >= 0
    found = Partition(found.batch, np.maximum(found.labels, 0))
    for transform in ("scale", "motion"):
        yield search(
            f"`max-k` keeps its answer after `{transform}`",
            lab.gives(lab.moved(found, transform), "max-k", criterion=criterion),
            answered,
        )
    later = lab.answered(lab.moved(found, "proportional", 0.05), "max-k", criterion=criterion)
    yield search(
        "after `proportional` it keeps or refines it", compare(later.labels, found.labels).refines, answered
    )


def _cores_stay() -> Iterator[Finding]:
    given = lab.drawn("balls", n=60, gap=0.8)
    first, _ = lab.from_seeds(given, lab.one_seed_each(given))
    own = np.take_along_axis(given.centroids.transpose(0, 2, 1), given.labels[:, np.newaxis], axis=2)
    in_core = (
        np.linalg.norm(given.batch.points - own, axis=1)
        < (given.spacing.least / 2 - given.radii.max(axis=1))[:, None]
    )
    yield search(
        "with one random seed a cluster, all core points go to their own",
        ((first.labels == given.labels) | ~in_core).all(axis=1),
        in_core.any(axis=1),
    )


def _cores_do_not_recover() -> Iterator[Finding]:
    given = lab.points([0, 1, 2, 4], 2, 2)
    _, end = lab.from_seeds(given, [1, 3])
    yield counterexample(
        "0, 1 | 2, 4 has a core gap, and from the seeds 1 and 4 Lloyd ends elsewhere",
        lab.meets("core", given),
        ~lab.same(end, given),
        picture=[("the clusters", given), ("where Lloyd ends", end)],
    )


def _certifies(criterion: str, given: Partition) -> Iterator[Finding]:
    yield search(
        f"partitions that just meet the {criterion} criterion, against a complete search",
        lab.optimal(given),
        lab.meets(criterion, given),
    )


_SHRUNK = ([0, 1, 8, 9, 40, 42], [0, 1, 8, 9, 40.5, 41.5], (4, 2))
_FAR = [(41, 1), (41, -1), (500, 1), (500, -1)]
_ONLY_REFINES = (
    "Scale and motion keep the answer, and shrinking clusters keeps or refines it. Only partitions into "
    "clusters of two points or more are reached."
)
_WITH_ROOM = "They do if the absolute test passes with every radius multiplied by √2."

CLAIMS = (
    Claim(
        "discrepancy/theorem-17",
        "Under ball separation, Lloyd's iteration never loses a cluster that has its own seed.",
        _seeds_keep_their_balls,
        proof="A point's own seed is within 2ρ, and every other is farther.",
    ),
    Claim(
        "discrepancy/theorem-18",
        "Incremental k-means finds perfect-ball clusters.",
        _nearest_update_fails,
        correction="The variant that merges the closest two of k + 1 centres does.",
        correction_tried_by=_merging_succeeds,
        remark="Our copy of the paper lacks the algorithm's listing, so both readings are tried.",
    ),
    Claim(
        "discrepancy/theorem-19",
        "Perfect-ball local optima survive scale, motion and centric transforms.",
        partial(_class_survives, "perfect-ball", ("scale", "motion", "centric")),
        proof="No radius grows, and no distance between centroids falls.",
    ),
    Claim(
        "discrepancy/theorem-20",
        "Perfect-ball local optima also survive inner-cluster transforms.",
        partial(leaves_class, "perfect-ball", "inner-cluster", 17, 17),
        correction="They stay local optima, but need not stay perfect balls: a radius can grow by √2.",
        correction_tried_by=stays_stable,
    ),
    Claim(
        "discrepancy/theorem-21",
        "The most ball-separated clusters form a rich function that survives scale, motion and "
        "centric transforms.",
        lambda: [
            *_max_k_changes("perfect-ball", "centric", [0, 1, 5, 6, 20, 24], [0, 1, 5, 6, 21, 23], (4, 2)),
            *_max_k_changes("nice-ball", "motion", [0, 1, 5, 6, 16, 24], [0, 1, 5, 6, 18, 26], (4, 2)),
        ],
        correction=f"For perfect balls: {_ONLY_REFINES}",
        correction_tried_by=partial(_max_k_refines, "perfect-ball"),
        survives=False,
    ),
    Claim(
        "discrepancy/theorem-22",
        "A cluster's core stays with the seed in that cluster.",
        _cores_stay,
        proof="A core point is within ρ + g/2 of its own seed, and no nearer to another.",
    ),
    Claim(
        "discrepancy/theorem-23",
        "Absolute optima survive scale, motion and inner-cluster transforms.",
        lambda: [
            *leaves_class("absolute", "inner-cluster", 27, 27),
            *_class_survives("absolute", ("scale", "motion")),
        ],
        correction=_WITH_ROOM,
        correction_tried_by=partial(_survives_with_room, ("fold",)),
    ),
    Claim(
        "discrepancy/theorem-24",
        "The most absolutely separated clusters form a rich function that survives scale, motion and "
        "centric transforms.",
        partial(_max_k_changes, "absolute", "centric", *_SHRUNK),
        correction=_ONLY_REFINES,
        correction_tried_by=partial(_max_k_refines, "absolute"),
        survives=False,
    ),
    Claim(
        "discrepancy/theorem-25",
        "Absolute optima survive Kleinberg transforms.",
        partial(leaves_class, "absolute", "Kleinberg", 27, 28),
        correction=_WITH_ROOM,
        correction_tried_by=partial(_survives_with_room, ("fold", "outer")),
    ),
    Claim(
        "discrepancy/theorem-26",
        "That function is also rich and survives inner proportional transforms.",
        partial(_max_k_changes, "absolute", "inner proportional", *_SHRUNK),
        correction=_ONLY_REFINES,
        correction_tried_by=partial(_max_k_refines, "absolute"),
        survives=False,
    ),
    Claim(
        "discrepancy/theorem-27",
        "That function is rich, and a Kleinberg transform can only refine its answer.",
        partial(
            _max_k_changes,
            "absolute",
            "Kleinberg",
            [*TRIANGLE, *_FAR],
            [*THINNER, *((x + 1, y) for x, y in _FAR)],
            (3, 2, 2),
        ),
    ),
    Claim(
        "discrepancy/core-recovery",
        "A core gap and one seed in each cluster make Lloyd's iteration recover the clusters.",
        _cores_do_not_recover,
    ),
    Claim(
        "discrepancy/takeover-optimum",
        "Two clusters with the takeover gap are the global optimum.",
        lambda: _certifies("takeover", lab.drawn(n=12, k=2, gap=0.74)),
    ),
    Claim(
        "discrepancy/absolute-optimum",
        "Clusters with the absolute gap are the global optimum.",
        lambda: _certifies("absolute", separated("absolute")),
        proof="Two pieces of different clusters in one part of a rival already cost more than Q.",
    ),
)
