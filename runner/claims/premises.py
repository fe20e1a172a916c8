"""The premises that several claims share, each with its test."""

from collections.abc import Callable

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Case, Premise
from runner.clustering.geometry.tables import are_euclidean
from runner.clustering.separation.partition import Partition
from runner.clustering.transforms.pairs import comes_no_nearer
from runner.kernels.compiling import Flags
from runner.measures.properties import PROPERTIES
from runner.measures.properties.definition import Admits


def _both(case: Case) -> list[Partition]:
    return [case.data, case.after] if case.after else [case.data]


def _in_one_space(case: Case) -> bool:
    batches = [each.batch for each in _both(case)]
    return not any(each.is_table for each in batches) and len({each.array.shape for each in batches}) == 1


def _one_seed_each(case: Case) -> Flags:
    seeded = np.take_along_axis(case.data.labels, np.atleast_2d(np.asarray(case.seeds, np.int64)), axis=1)
    return np.array([sorted(row) == list(range(k)) for row, k in zip(seeded, case.data.k, strict=True)])


def _by(admits: Admits) -> Callable[[Case], Flags]:
    def met(case: Case) -> Flags:
        before, after = _both(case)
        return admits(before.batch, after.batch, before.labels)

    return met


def within_terms_of(name: str) -> Premise:
    """Return the premise that the change meets the side conditions under which `axioms` tries a property."""
    own = PROPERTIES[name]
    words = f"{own.statement} {own.terms}".strip(" .")
    assert own.admits
    return Premise(f"the change is one of {name}: {words[0].lower()}{words[1:]}", _by(own.admits))


POINTS = Premise("the data are points in a Euclidean space of fixed dimension", _in_one_space)
EUCLIDEAN = Premise(
    "all distances are Euclidean",
    lambda case: np.all([are_euclidean(each.batch.table) for each in _both(case)], axis=0),
)
DISTINCT = Premise(
    "no two points coincide", lambda case: np.all([each.squared_smallest > 0 for each in _both(case)], axis=0)
)
OPTIMAL = Premise("the partition is a global optimum of k-means", lambda case: lab.optimal(case.data))
ONE_SEED_EACH = Premise("each cluster has exactly one seed", _one_seed_each)
PAIRS = Premise("every cluster has two points or more", lambda case: case.data.min_size >= 2)
NO_NEARER = Premise(
    "a shrunk cluster comes no nearer to any other point (end of §8), as in guarded-centric-consistency",
    _by(comes_no_nearer),
)

_SEPARATIONS = {
    "perfect-ball": "perfect balls: centroids are more than 4ρ apart (Definition 4)",
    "nice-ball": "nice balls: any two centroids are more than four of the larger radius apart (Definition 4)",
    "core": "balls of one radius ρ about the centroids have a gap g > 0 (Definition 5)",
    "core-share": "each cluster's share of points outside its core is within the limit of §11.2",
    "takeover": "every ordered pair of clusters has the takeover gap (equation 14)",
    "absolute": "the clusters have the absolute gap (equations 21 and 22)",
    "variational": "the partition is variational: g² > 2Q, with clusters of two points or more",
    "residual": "the partition is residual: g² − σ² > 2Q − (n − k)σ², with clusters of two points or more",
}


def separated(criterion: str) -> Premise:
    return Premise(_SEPARATIONS[criterion], lambda case: lab.meets(criterion, case.data))


def changed_by(*classes: str) -> Premise:
    """Return the premise that the transform belongs to one of some classes."""

    def met(case: Case) -> Flags:
        before, after = _both(case)
        return np.asarray(np.any([lab.is_a(name, before, after) for name in classes], axis=0))

    return Premise(f"the transform is of the class {' or '.join(classes)}", met)


def answer_of(algorithm: str, text: str, **parameters: object) -> Premise:
    return Premise(
        f"the partition is the answer of {text}", lambda case: lab.gives(case.data, algorithm, **parameters)
    )
