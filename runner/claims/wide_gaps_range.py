"""The wide-gaps paper on the axioms, for a fixed k and for its range algorithm."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Claim, Finding, counterexample, search
from runner.claims.wide_gaps import separable
from runner.clustering.separation.partition import Partition


def _range_keeps(
    criterion: str, transforms: Sequence[str], forms: Sequence[str] = ("points", "tables"), k_max: int = 4
) -> Iterator[Finding]:
    options = {"criterion": criterion, "k_max": k_max}
    for form in forms:
        found = lab.answered(separable(criterion, 1.2, sizes=(6, 4, 2))[form], "range-k", **options)
        answered = found.labels[:, 0] >= 0
        found = Partition(found.batch, np.maximum(found.labels, 0))
        for transform in transforms:
            kept = lab.gives(lab.moved(found, transform, 0.1), "range-k", **options)
            yield search(
                f"`range-k` up to {k_max} on {criterion} {form}, after `{transform}`", kept, answered
            )


def _range_rich() -> Iterator[Finding]:
    for criterion in ("variational", "residual"):
        tables = [
            lab.table(sizes, np.where(np.eye(len(sizes)), 1.0, 1e3), *sizes)
            for sizes in lab.size_profiles(12, 4, 2)
        ]
        reached = [lab.gives(each, "range-k", criterion=criterion, k_max=4)[0] for each in tables]
        yield search(
            f"equidistant clusters of all sizes with n ≤ 12 and k ≤ 4, by the {criterion} criterion", reached
        )


def _fixed_k_keeps(criterion: str, transforms: Sequence[str]) -> Iterator[Finding]:
    for form, given in separable(criterion).items():
        for transform in transforms:
            after = lab.moved(given, transform, 0.05)
            yield search(
                f"{criterion} {form} stay so, and optimal, after `{transform}`",
                lab.meets(criterion, after) & lab.optimal(after),
            )


def _smallest_falls() -> Iterator[Finding]:
    before = lab.table([6, 2], [[100, 110], [110, 100]], 6, 2)
    after = lab.table([3, 3, 2], [[1, 100, 110], [100, 1, 110], [110, 110, 1]], 6, 2)
    yield counterexample(
        "two simplices are residual, and pulling the larger into two groups overturns them",
        lab.meets("residual", before),
        lab.is_a("Kleinberg", before, after),
        ~lab.optimal(after),
    )


def _range_changes(criterion: str, kind: str, before: Partition, after: Partition, data: str) -> Finding:
    options = {"criterion": criterion, "k_max": 3}
    later = lab.answered(after, "range-k", **options)
    text = f"on {data}, a {kind} transform changes the answer of `range-k` up to 3"
    return counterexample(
        text,
        lab.gives(before, "range-k", **options),
        lab.is_a(kind, before, after),
        ~lab.same(later, before),
        picture=[("before", before), ("after", later)],
    )


def _kleinberg_splits() -> Iterator[Finding]:
    before, after = (lab.points([*first, 100, 101], 4, 2) for first in ([0, 2, 4, 6], [0, 0.5, 2.5, 3]))
    yield _range_changes("variational", "Kleinberg", before, after, "0, 2, 4, 6 | 100, 101")


def _with_far_group(within: list[list[float]], inside: float) -> list[list[float]]:
    """Return the table with one more group, 400 from all the others."""
    return [*([*row, 400.0] for row in within), [400.0] * len(within) + [inside]]


def _relative_nests() -> Iterator[Finding]:
    def bent(longest: float) -> Partition:
        within: list[list[float]] = [[0, 1, longest, 9], [1, 0, 1, 9], [longest, 1, 0, 9], [9, 9, 9, 1]]
        return lab.table([1, 1, 1, 2, 2], _with_far_group(within, 1), 5, 2)

    yield _range_changes(
        "variational", "relative", bent(100), bent(9), "a table of seven rows that is no metric"
    )


def _relative_splits() -> Iterator[Finding]:
    def table(near: float, across: float) -> Partition:
        within: list[list[float]] = [[100, near, across], [near, 0, across], [across, across, near]]
        return lab.table([2, 1, 2, 2], _with_far_group(within, 100), 5, 2)

    yield _range_changes(
        "residual", "lower-bounded relative", table(110, 120), table(101, 110), "seven Euclidean points"
    )


CLAIMS = (
    Claim(
        "wide-gaps/scale-invariance",
        "As reconstructed: the range algorithm is scale-invariant.",
        lambda: [*_range_keeps("variational", ["scale"]), *_range_keeps("residual", ["scale"])],
        proof="Both sides of each criterion scale alike.",
    ),
    Claim(
        "wide-gaps/range-richness",
        "As reconstructed: the range algorithm reaches every partition into at most k_max clusters of "
        "two points or more.",
        _range_rich,
        proof="An equidistant cluster never separates.",
    ),
    Claim(
        "wide-gaps/variational-consistency",
        "As reconstructed: for a fixed k, a variational partition survives Kleinberg transforms.",
        partial(_fixed_k_keeps, "variational", ["subgroups", "inner"]),
        proof="Q cannot grow, and g cannot fall.",
    ),
    Claim(
        "wide-gaps/residual-consistency",
        "As reconstructed: for a fixed k, a residual partition survives Kleinberg transforms.",
        _smallest_falls,
        correction="It does if the smallest distance is not lowered.",
        correction_tried_by=partial(_fixed_k_keeps, "residual", ["relative", "excess"]),
    ),
    Claim(
        "wide-gaps/range-consistency",
        "As reconstructed: the range algorithm keeps its answer under Kleinberg transforms.",
        _kleinberg_splits,
        correction="The variational one does if its answer has k_max clusters.",
        correction_tried_by=partial(_range_keeps, "variational", ["subgroups"], k_max=3),
        survives=False,
    ),
    Claim(
        "wide-gaps/relative-consistency",
        "As reconstructed: the variational range algorithm keeps its answer under relative transforms.",
        _relative_nests,
        correction="It does on points and on metrics, unless their structure is nested.",
        correction_tried_by=partial(_range_keeps, "variational", ["relative", "kleinberg"], ["points"]),
    ),
    Claim(
        "wide-gaps/lower-bounded-consistency",
        "As reconstructed: the residual range algorithm keeps its answer under lower-bounded relative "
        "transforms.",
        _relative_splits,
        correction=(
            "It does under `excess`, which shrinks what each cluster's squared distances have above their "
            "smallest."
        ),
        correction_tried_by=partial(_range_keeps, "residual", ["excess"]),
        survives=False,
    ),
)
