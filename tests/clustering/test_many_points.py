"""What spares pairs or steps on many points gives the result of the plain formula, ties included."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from runner.clustering.algorithms.lloyd.trimmed import mark_largest
from runner.clustering.geometry.forms import check_fit
from runner.clustering.geometry.gaps import neighbours, squared_largest, squared_smallest
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.geometry.spanning import Tree
from runner.clustering.methods import method
from runner.clustering.partitions.cost import renumbered
from runner.clustering.separation.existence import cuts, worth_cutting
from runner.kernels.powers import raise_shares
from tests.clustering.exhaustive import KINDS, awkward, batch_of, cached_kernel, canonical, table_of

N = 1003
SHAPES = {
    "normal": lambda x, rng: x,
    "clusters": lambda x, rng: x + 300 * rng.normal(size=(30, x.shape[1]))[rng.integers(30, size=N)],
    "far apart": lambda x, rng: x + 1e9 * rng.integers(3, size=(N, 1)),
    "tiny": lambda x, rng: x * 1e-120,
    "heavy tails": lambda x, rng: x * np.exp(6 * rng.normal(size=(N, 1))),
    "shells": lambda x, rng: x / np.linalg.norm(x, axis=1, keepdims=True) * rng.integers(1, 4, size=(N, 1)),
    "ties": lambda x, rng: (x * 60 / x.shape[1] ** 2).round() * 0.1,
    "lattice": lambda x, rng: rng.permutation(N)[:, None] // 2 ** np.arange(x.shape[1]) % 32 * 0.3,
    "copies": lambda x, rng: (x * 3).round()[rng.integers(40, size=N)],
    "one point": lambda x, rng: x * 0 + 0.1,
}


def points_of(shape, dim):
    rng = np.random.default_rng(dim)
    return SHAPES[shape](rng.normal(size=(N, dim)), rng)


def plain_prim(table):
    order, links, nearest = [0], [], table[0].copy()
    for _ in range(len(table) - 1):
        nearest[order[-1]] = np.nan
        order.append(int((nearest <= np.nanmin(nearest) * (1 + 1e-10)).argmax()))
        links.append(nearest[order[-1]])
        nearest = np.minimum(nearest, table[order[-1]])
    return order, links


@pytest.mark.parametrize("dim", [1, 2, 3, 11])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_tree_and_the_extremes_are_those_of_the_whole_table(shape, dim):
    points = points_of(shape, dim)
    batch, table = batch_of(points, 2), table_of(points)
    tree, (order, links) = Tree.of(batch), plain_prim(table)
    assert tree.order.tolist() == [order, order]
    np.testing.assert_allclose(tree.links, [links, links], rtol=1e-13)
    np.testing.assert_allclose(squared_smallest(batch), min(links), rtol=1e-13)
    np.testing.assert_allclose(squared_largest(batch), table.max(), rtol=1e-13)


@pytest.mark.parametrize("dim", [2, 32])
def test_linkage_of_many_points_matches_scipy(dim, draws):
    points = np.random.default_rng(0).normal(size=(2500, dim))
    tree = linkage(points, "single")
    for k in (2, 700):
        (labels,) = renumbered(method("algorithm", "linkage-k")(batch_of(points), k, draws(1)))
        assert labels.tolist() == canonical(fcluster(tree, k, "maxclust"))


@pytest.mark.parametrize("shape", ["clusters", "far apart", "heavy tails", "copies", "one point"])
def test_threshold_axes_gives_the_components_of_all_linked_pairs(shape, draws):
    points = points_of(shape, 2)[:400]
    limits = np.ptp(points, axis=0) / 401
    linked = ((np.abs(points[:, None] - points) < limits) | (limits == 0)).all(axis=2)
    (labels,) = method("algorithm", "threshold-axes")(batch_of(points), 2, draws(1))
    assert labels.tolist() == canonical(connected_components(linked)[1])


@pytest.mark.parametrize("name", ["linkage-k", "range-k", "max-k"])
def test_a_million_points_in_the_plane_are_not_refused(name):
    assert check_fit(Source(10**6, 2, 2, None, print), method("algorithm", name)) is None


@pytest.mark.parametrize("n", [1, 6, N])
def test_neighbours_are_those_of_the_whole_table(n):
    points, labels = points_of("normal", 5)[:n], np.random.default_rng(0).integers(3, size=n, dtype=np.int32)
    table, together = table_of(points), labels[:, None] == labels
    expected = np.where(together, table, 0).max(axis=1), np.where(together, np.inf, table).min(axis=1)
    for batch in (batch_of(points), Problem.of_table(table)):
        np.testing.assert_allclose(np.squeeze(neighbours(batch.data, labels[None]), 1), expected, rtol=1e-13)


@pytest.mark.parametrize("name", ["variational", "residual"])
def test_no_cut_that_is_passed_over_meets_the_criterion(name):
    criterion, met, passed_over = method("criterion", name), 0, 0
    for batch in (awkward(kind, 8, k, 60) for kind in KINDS for k in (2, 3)):
        holds = np.array([criterion(cut).holds for cut in cuts(batch, (2, 3, 4))])
        for trial in range(len(batch)):
            tried = worth_cutting(Tree.of(batch[trial : trial + 1]), criterion, 4)
            assert set(2 + np.flatnonzero(holds[:, trial])) <= set(tried)
            met, passed_over = met + holds[:, trial].sum(), passed_over + 3 - len(tried)
    assert met > 100
    assert passed_over > 1000


def test_the_tree_of_a_cluster_has_the_links_of_its_points():
    batch = batch_of(points_of("clusters", 2))
    tree = Tree.of(batch)
    for cluster in range(5):
        run = np.take_along_axis(tree.cut_into(5), tree.order, axis=1) == cluster
        part, alone = tree.of_run(np.array([0]), run), Tree.of(batch.permuted(tree.order[run][None]))
        np.testing.assert_allclose(np.sort(part.links), np.sort(alone.links), rtol=1e-13)
        assert np.array_equal(renumbered(part.cut_into(3)), renumbered(alone.cut_into(3)))


@cached_kernel
def _marked(values, count):
    marked = np.empty(len(values), np.bool_)
    mark_largest(values, count, marked, np.empty(len(values)))
    return marked


@pytest.mark.parametrize("n", [1, 9, N])
def test_the_largest_are_marked_in_any_order_of_the_values(n):
    rng = np.random.default_rng(n)
    for values in (
        rng.random(n),
        np.arange(n) * 1.0,
        rng.integers(3, size=n) * 1.0,
        (np.arange(n) % 15 == 0) + rng.random(n),
    ):
        for count in {0, 1, n // 20, n // 2, n - 1}:
            expected = [row for row in np.argsort(-values, kind="stable")[:count] if values[row] > 0]
            assert np.flatnonzero(_marked(values, count)).tolist() == sorted(expected)


@cached_kernel
def _raised(values, power):
    raise_shares(values, power)


@pytest.mark.parametrize("power", [0.0, 0.005, 0.5, 1.25, 1.5, 3.0, 7.5, 8.0, 8.5, 5000.0])
def test_powers_are_numpys(power):
    values = np.append(7 * 10.0 ** -np.geomspace(1e-6, 250, 398), [0, 7])
    expected = np.where(values > 0, (values / 7) ** power, 0)
    _raised(values, power)
    np.testing.assert_allclose(values, expected, rtol=1e-11, atol=1e-300)
