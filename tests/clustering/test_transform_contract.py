"""Every transform against a plain NumPy reading of its class, and each against its own rule."""

import dataclasses
import functools

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from runner.clustering.geometry.problem import Points, Problem, Table
from runner.clustering.methods import method, register_all
from runner.clustering.transforms.classes import CLASSES, ClassViolationError, belongs, verify
from runner.core.capabilities import Capabilities
from runner.core.errors import IncompatibleError
from runner.core.registry import BUILT_IN, Configured
from runner.kernels.randomness import Draws, Stream
from tests.counterexamples.recheck import is_in

register_all("runner.clustering")
TRANSFORMS = BUILT_IN.names("transform")
TRIALS, N, EPSILON = 24, 9, 1e-8
PAIRS = np.triu_indices(N, 1)
DRAWS = Draws(0, Stream.TRANSFORM, np.arange(TRIALS))


@functools.cache
def data(kind):
    """Return a batch, and partitions into one to four clusters with rows in no order."""
    rng = np.random.default_rng(3)
    labels = np.array(
        [np.unique(rng.integers(0, 1 + t % 4, N), return_inverse=True)[1] for t in range(TRIALS)]
    )
    upper = np.triu(rng.integers(0, 9, (TRIALS, N, N)), 1).astype(float)
    batch = {
        "apart": Points(rng.normal(size=(TRIALS, 2, N)) + 6 * labels[:, None]),
        "overlapping": Points(rng.normal(size=(TRIALS, 3, N))),
        "ties and duplicates": Points(rng.integers(0, 3, (TRIALS, 2, N)) * 0.1),
        "no metric": Table(upper + upper.transpose(0, 2, 1), embeds=True),
    }[kind]
    return batch, labels.astype(np.int32)


KINDS = ["apart", "overlapping", "ties and duplicates", "no metric"]


def apply(name, kind="apart", shrink=0.4):
    batch, labels = data(kind)
    after, valid = method("transform", name, shrink=shrink)(batch, labels, DRAWS)
    return Points(batch.points) if batch.is_table and not after.is_table else batch, after, labels, valid


def squared(batch, trial):
    array = batch.array[trial]
    return array if batch.is_table else cdist(array.T, array.T, "sqeuclidean")


def means(points, labels):
    return np.array([points.T[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def close(first, second):
    """`np.allclose`, without the overhead that would be most of the oracle's time."""
    return (np.abs(first - second) <= EPSILON + 1e-5 * np.abs(second)).all()


def proportional(old, new):
    return close(np.outer(old, new), np.outer(new, old))


def oracle(name, before, after, labels, trial):
    own, pairs = labels[trial], PAIRS
    old, new = squared(before, trial)[pairs], squared(after, trial)[pairs]
    within = own[pairs[0]] == own[pairs[1]]
    clusters = [within & (own[pairs[0]] == label) for label in set(own) if (own == label).sum() > 1]
    grew, fell = new > old + EPSILON, new < old - EPSILON
    kleinberg = not grew[within].any() and not fell[~within].any()

    def relative():
        for c in clusters:
            p, q = np.nonzero(old[c][:, None] <= old[c])
            if (new[c][p] > new[c][q] + EPSILON).any():
                return False
            if (new[c][q] * old[c][p] > new[c][p] * old[c][q] + EPSILON).any():
                return False
        return kleinberg

    def same_order():
        was, now = old[:, None] - old, new[:, None] - new
        return (now[was > EPSILON] > 0).all() and (np.abs(now[was == 0]) < EPSILON).all()

    on_distances = {
        "scale": lambda: proportional(old, new),
        "Kleinberg": lambda: kleinberg,
        "inner": lambda: kleinberg and not grew.any(),
        "outer": lambda: kleinberg and not fell.any(),
        "relative": relative,
        "lower-bounded relative": lambda: relative() and new.min() >= old.min() - EPSILON,
        "excess-shrink": lambda: (
            kleinberg
            and all(close(old[c].min(), new[c].min()) for c in clusters)
            and all(proportional(old[c] - old[c].min(), new[c] - old[c].min()) for c in clusters)
        ),
        "order-preserving": same_order,
    }
    if name in on_distances:
        return on_distances[name]()
    x, y = before.array[trial], after.array[trial]
    old_means, new_means = means(x, own), means(y, own)
    offsets, new_offsets = x.T - old_means[own], y.T - new_means[own]
    inner_cluster = close(old_means, new_means) and not grew[within].any()
    moved = np.isin(own, own[(np.abs(x - y) > EPSILON).any(axis=0)])
    return {
        "inner-cluster": lambda: inner_cluster,
        "inner proportional": lambda: inner_cluster and all(proportional(old[c], new[c]) for c in clusters),
        "centric": lambda: (
            inner_cluster and len(set(own[moved])) <= 1 and proportional(offsets[moved], new_offsets[moved])
        ),
        "motion": lambda: (
            close(offsets, new_offsets) and (pdist(new_means) >= pdist(old_means) - EPSILON).all()
        ),
    }[name]()


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("kind", KINDS)
class TestEveryTransform:
    @pytest.mark.parametrize("shrink", [0.05, 0.5, 0.99])
    def test_stays_in_its_class(self, name, kind, shrink):
        transform = method("transform", name, shrink=shrink)
        before, after, labels, valid = apply(name, kind, shrink)
        assert valid.mean() > 0.7
        for trial in np.flatnonzero(valid):
            assert oracle(transform.method.can.stays_in, before, after, labels, trial)
        verify(transform, data(kind)[0], after, labels, valid)

    def test_changes_a_copy_and_treats_a_trial_alone_as_in_a_batch(self, name, kind):
        batch, labels = data(kind)
        untouched = batch.array.copy()
        before, after, _, valid = apply(name, kind)
        assert (batch.array == untouched).all() and not np.allclose(before.table, after.table)
        assert after.array.flags.c_contiguous and np.isfinite(after.array).all()
        assert (after.table == after.table.transpose(0, 2, 1)).all()
        assert not after.table.diagonal(axis1=1, axis2=2).any()
        for one in (slice(trial, trial + 1) for trial in range(4)):
            alone, is_valid = method("transform", name, shrink=0.4)(batch[one], labels[one], DRAWS[one])
            assert (alone.array == after.array[one]).all() and is_valid == valid[one]


def test_at_one_a_table_is_neither_embedded_nor_rounded():
    for name in TRANSFORMS:
        _, after, _, valid = apply(name, "no metric", 1.0)
        assert valid.all() and (after.table == data("no metric")[0].table).all(), name


@pytest.mark.parametrize("name", sorted(set(TRANSFORMS) - {"hostile-order"}))  # whose steps become equal
def test_the_change_fades_as_lambda_nears_one(name):
    """So the formula itself meets the short cut at λ = 1. With a third cluster in its way, motion jumps."""
    changes, trials = [], slice(1, None, 4) if name == "motion" else slice(None)
    for shrink in (0.5, 0.9, 1 - 1e-8):
        before, after, _, _ = apply(name, "apart", shrink)
        changes.append(np.abs(after.table - before.table)[trials].mean() / before.table[trials].mean())
    assert changes[0] > changes[1] > 1e-4 and changes[2] < 1e-6


@pytest.mark.parametrize("name", [each for each in TRANSFORMS if each.startswith("hostile")])
@pytest.mark.parametrize("space", ["points", "metric"])
def test_a_hostile_transform_keeps_to_its_space_where_it_would_have_left_it(name, space):
    batch, labels = data("overlapping")
    free, _ = method("transform", name, shrink=0.4)(batch, labels, DRAWS)
    kept, valid = method("transform", name, shrink=0.4, space=space)(batch, labels, DRAWS)
    assert not all(is_in(space, np.sqrt(table)) for table in free.table)
    assert all(is_in(space, np.sqrt(table)) for table in kept.table)
    assert space == "points" or (kept.table != batch.table).any(axis=(1, 2))[valid].sum() > TRIALS / 2


@pytest.mark.parametrize("name", sorted(set(CLASSES) - {"lower-bounded"}))
def test_a_class_test_accepts_and_rejects_as_the_oracle_does(name):
    on_points = name in ("centric", "inner-cluster", "inner proportional", "motion")
    verdicts = []
    for transform in TRANSFORMS:
        for kind in ("apart", "overlapping"):
            before, after, labels, _ = apply(transform, kind)
            if not (on_points and after.is_table):
                expected = [bool(oracle(name, before, after, labels, trial)) for trial in range(TRIALS)]
                assert belongs(name, before, after, labels).tolist() == expected, transform
                verdicts += expected
    assert 0 < sum(verdicts) < len(verdicts)


@pytest.mark.parametrize("name", sorted(set(TRANSFORMS) - {"worst-case"}))
@pytest.mark.parametrize(("gap", "shrink"), [(-1.9, 1e-3), (1e9, 0.3), (2.0, 1e-7), (0.0, 1 - 1e-12)])
def test_rounding_is_no_violation(name, gap, shrink):
    batch, labels = method("data", "gaussian", n=150, gap=gap)().draw(DRAWS[:6])
    transform = method("transform", name, shrink=shrink)
    after, valid = transform(batch, labels, DRAWS[:6])
    assert valid.all() and belongs(transform.method.can.stays_in, batch, after, labels).all()


def test_verify_names_the_class_and_the_violation_and_skips_invalid_trials():
    before, after = (Problem.of_points(np.array([[0.0], [1], [x]])) for x in (5, 4))
    labels, kleinberg = np.array([[0, 0, 1]], np.int32), method("transform", "subgroups")
    with pytest.raises(
        ClassViolationError, match=r'"Kleinberg".*rows 1 and 2, between clusters, fell by 25%'
    ):
        verify(kleinberg, before, after, labels, np.array([True]))
    verify(kleinberg, before, after, labels, np.array([False]))
    with pytest.raises(ClassViolationError, match="not finite"):
        verify(kleinberg, before, Points(after.array * np.nan), labels, np.array([True]))
    with pytest.raises(IncompatibleError, match="declares no class"):
        verify(
            Configured(dataclasses.replace(kleinberg.method, can=Capabilities()), {}),
            before,
            after,
            labels,
            np.ones(1),
        )


@pytest.mark.parametrize("name", ["outer", "kleinberg", "motion"])
def test_a_transform_that_spreads_centroids_abstains_where_they_coincide(name):
    cross = Problem.of_points(np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]))
    assert not method("transform", name)(cross, np.array([[0, 0, 1, 1]], np.int32), DRAWS[:1])[1][0]


def test_motion_needs_a_plane():
    with pytest.raises(IncompatibleError, match="one dimension"):
        BUILT_IN.methods["transform", "motion"].check(method("data", "balls", dim=1)(), shrink=0.5)


@pytest.mark.parametrize("kind", ["apart", "overlapping"])
def test_motion_turns_by_its_angle_and_goes_no_farther_out_than_it_must(kind):
    before, after, labels, _ = apply("motion", kind, 0.3)
    for x, y, own in zip(before.array, after.array, labels, strict=True):
        if own.max():
            old, new = means(x, own), means(y, own)
            (moved,) = np.flatnonzero((old != new).any(axis=1))
            others, allowed = np.delete(old, moved, 0), np.delete(cdist(old, old)[moved], moved)
            pivot = others[allowed.argmin()]
            was, now = old[moved] - pivot, new[moved] - pivot
            assert was @ now / np.linalg.norm(was) / np.linalg.norm(now) == pytest.approx(np.cos(0.7 * np.pi))
            nearer = pivot + np.linspace(0, 0.999, 300)[:, None] * now
            assert (cdist(nearer, others) < allowed).any(axis=1).all()


def test_fold_reflects_the_far_end_of_a_cluster():
    batch = Problem.of_points(np.array([[-4.0], [0], [1], [3]]), TRIALS)
    after, _ = method("transform", "fold", shrink=0.5)(batch, np.zeros((TRIALS, 4), np.int32), DRAWS)
    assert set(map(tuple, after.array[:, 0])) == {(-3.25, 0.75, 1.75, 0.75), (-1, -1, 0, 2)}


@pytest.mark.parametrize("name", ["inner", "proportional"])
def test_random_factors_are_uniform_between_lambda_and_one(name, draws):
    batch, labels = (
        Problem.of_points(np.array([[0], [1], [7], [8]]), 4000),
        np.tile(np.int32([0, 0, 1, 1]), (4000, 1)),
    )
    after, _ = method("transform", name, shrink=0.2)(batch, labels, draws(4000))
    first, second = np.sqrt(after.table[:, [0, 2], [1, 3]].T)
    assert np.histogram2d(first, second, 2, [(0.2, 1), (0.2, 1)])[0] / 4000 == pytest.approx(0.25, abs=0.025)


def test_subgroups_splits_around_two_distinct_members(draws):
    batch = Problem.of_points(np.array([[0], [1], [3]]), 3000)
    after, _ = method("transform", "subgroups", shrink=0.5)(batch, np.zeros((3000, 3), np.int32), draws(3000))
    outcomes, counts = np.unique(np.sqrt(after.array[:, [0, 1, 0], [1, 2, 2]]), axis=0, return_counts=True)
    assert outcomes.tolist() == [[0.5, 2, 3], [1, 1, 3]]
    assert counts / 3000 == pytest.approx([2 / 3, 1 / 3], abs=0.03)


@pytest.mark.parametrize(
    ("name", "positions", "from_first"),
    [
        ("relative", [0, 2, 6, 20], [0, 4, 12, 400]),
        ("relative", [0, 0, 2, 6, 20], [0, 0, 4, 12, 400]),
        ("excess", [0, 2, 6, 20], [0, 4, 20, 400]),
        ("excess", [0, 0, 2, 6, 20], [0, 0, 2, 18, 400]),
        ("order", [0, 2, 6, 20], [0, 2, 6, 20]),
    ],
)
def test_the_rules_on_squared_distances_at_one_half(name, positions, from_first):
    batch, labels = Problem.of_points(np.array(positions)[:, None]), np.int32([np.equal(positions, 20)])
    assert method("transform", name)(batch, labels, DRAWS[:1])[0].array[0, 0] == pytest.approx(from_first)
