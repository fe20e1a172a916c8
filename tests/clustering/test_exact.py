import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

from runner.clustering.algorithms import exact
from runner.clustering.algorithms.exact import is_optimal, optimum
from runner.clustering.geometry.problem import Problem, Table
from runner.clustering.methods import method
from runner.clustering.optimum.complete.branching import branch_and_bound
from runner.clustering.optimum.complete.low_dimensions import on_a_line, two_in_the_plane
from runner.clustering.optimum.effort import NEVER_STOPPED
from runner.clustering.partitions.cost import OUT_OF_BUDGET, cost, renumbered
from runner.clustering.separation.partition import Partition
from runner.kernels.randomness import Draws
from tests.clustering.exhaustive import KINDS, awkward, batch_of, canonical, costs, partitions, rows


def least_costs(batch, k):
    return np.array([costs(table, partitions(batch.n, k)).min() for table in batch.table])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k"), [(3, 1), (3, 2), (4, 4), (9, 2), (8, 3), (8, 4), (7, 6)])
def test_no_partition_is_cheaper(kind, n, k):
    batch = awkward(kind, n, k, 100)
    labels = optimum(batch, k)
    assert all(len(set(row)) == k for row in labels)
    assert costs(batch.table, labels) == pytest.approx(least_costs(batch, k), abs=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_optimality_of_a_given_partition_is_decided_with_ties_allowed(kind):
    batch, every = awkward(kind, 7, 3, 150), partitions(7, 3)
    labels = np.array([every[costs(table, every).argsort()[i % 3]] for i, table in enumerate(batch.table)])
    optimal, decided = is_optimal(Partition(batch, labels))
    assert decided.all()
    assert optimal.tolist() == (costs(batch.table, labels) < least_costs(batch, 3) + 1e-9).tolist()


def test_separating_lines_find_the_optimum_among_collinear_and_equal_points():
    batch = awkward("grid", 10, 2, 300)
    assert cost(batch, two_in_the_plane(batch.points, NEVER_STOPPED)) == pytest.approx(least_costs(batch, 2))


@pytest.mark.parametrize("kind", KINDS[:5])
@pytest.mark.parametrize("k", [2, 3])
def test_certificates_and_sweeps_agree_with_branching_past_enumeration(kind, k):
    batch = awkward(kind, 26, k, 20)
    assert cost(batch, optimum(batch, k)) == pytest.approx(cost(batch, branch_and_bound(batch, k, 10**9)[0]))


@pytest.mark.parametrize("huge", [1e8, 1e14, 1e30])
def test_a_few_huge_distances_in_a_table_do_not_hide_the_optimum(huge):
    tables = awkward("normal", 8, 3, 100).table
    tables[:, [0, 1, 2, 3], [1, 0, 3, 2]] = huge
    batch = Table(tables)
    assert cost(batch, optimum(batch, 3)) == pytest.approx(least_costs(batch, 3), rel=1e-9)


def test_a_line_keeps_its_digits_beside_a_huge_gap():
    batch = batch_of([0, 1, 3, 4, 1e12, 1e12 + 1, 1e12 + 4, 1e12 + 5])
    assert on_a_line(batch, 4, NEVER_STOPPED).tolist() == [[0, 0, 1, 1, 2, 2, 3, 3]]


@pytest.mark.parametrize(("k", "published"), [(2, 152.34795176), (3, 78.8514414261)])
def test_iris_has_its_published_optimum(k, published):
    batch = Problem.of_points(load_iris().data)
    assert cost(batch, optimum(batch, k, budget=2_000_000)) == pytest.approx([published])


def test_restarts_of_scikit_learn_never_beat_two_clusters_in_the_plane():
    points = np.random.default_rng(0).normal(size=(200, 2))
    best = KMeans(2, n_init=50, random_state=0, tol=0).fit(points).inertia_
    assert best * 0.99 < cost(batch_of(points), optimum(batch_of(points), 2))[0] < best * (1 + 1e-9)


def test_past_its_budget_it_abstains_at_the_same_node_every_time():
    batch = Problem.of_points(load_iris().data)
    labels, (nodes,) = branch_and_bound(batch, 2, 10**9)
    assert canonical(optimum(batch, 2, nodes)[0]) == canonical(labels[0])
    assert (optimum(batch, 2, nodes - 1) == OUT_OF_BUDGET).all()
    assert [each.tolist() for each in is_optimal(Partition(batch, labels), 100)] == [[False], [False]]


def test_a_certificate_needs_no_search():
    planted = np.arange(3000) % 3
    batch = batch_of(np.random.default_rng(1).normal(size=(3000, 2)) + 1000 * planted[:, None])
    assert np.array_equal(optimum(batch, 3, budget=1), rows(planted))


@pytest.mark.parametrize("kind", KINDS[:5])
def test_the_bounds_give_the_complete_searchs_own_answer_even_among_ties(kind, monkeypatch):
    batch = awkward(kind, 26, 4, 30)
    expected = renumbered(branch_and_bound(batch, 4, 10**9)[0])
    monkeypatch.setattr(exact, "QUICK", 0)
    found = optimum(batch, 4, 10**7)
    assert cost(batch, found) == pytest.approx(cost(batch, expected), rel=1e-10)
    assert kind in ("separated", "line") or np.array_equal(found, expected)


def test_overlapping_clusters_are_proved_and_scikit_learn_never_beats_them():
    batch = method("data", "gaussian", n=200, k=4, gap=-1.0)().draw(Draws(0, 0, np.arange(10)))[0]
    labels = optimum(batch, 4)
    assert (labels >= 0).all()
    for points, least in zip(batch.array, cost(batch, labels), strict=True):
        assert least <= KMeans(4, n_init=20, random_state=0).fit(points.T).inertia_ * (1 + 1e-10)
    labels[::2, 0] = (labels[::2, 0] + 1) % 4
    assert [each.tolist() for each in is_optimal(Partition(batch, labels))] == [
        [False, True] * 5,
        [True] * 10,
    ]
