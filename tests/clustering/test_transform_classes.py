"""The transforms in the worked examples and counterexamples, and the classes that they belong to."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from runner.claims.discrepancy.axioms import onto_line
from runner.clustering.geometry.problem import Problem
from runner.clustering.methods import method
from runner.clustering.transforms.classes import belongs

TRIANGLE, FLATTER = [(-4, 0), (2, 3), (2, -3)], [(-4.4, 0), (2.2, 1), (2.2, -1)]


def points(rows, trials=1):
    return Problem.of_points(np.array(rows, float).reshape(len(rows), -1), trials)


def table(*above_diagonal):
    return Problem.of_table(squareform(np.concatenate(above_diagonal)))


def is_of(name, before, after, labels):
    return bool(belongs(name, before, after, np.array([labels], np.int32))[0])


@pytest.mark.parametrize(
    ("name", "before", "after", "labels"),
    [
        *(("inner-cluster", [*TRIANGLE, (x, 0)], [*FLATTER, (x, 0)], [0, 0, 0, 1]) for x in (17, 27, -8.5)),
        ("Kleinberg", [*TRIANGLE, (27, 0)], [*FLATTER, (28, 0)], [0, 0, 0, 1]),
        (
            "Kleinberg",
            [*TRIANGLE, (41, 1), (41, -1), (500, 1), (500, -1)],
            [*FLATTER, (42, 1), (42, -1), (501, 1), (501, -1)],
            [0, 0, 0, 1, 1, 2, 2],
        ),
        (
            "Kleinberg",
            [(-4, 3), (-4, -3), (0, 0), (5, 0)],
            [(-4.8, 1.4), (-4.8, -1.4), (0, 0), (5, 0)],
            [0, 0, 0, 1],
        ),
        ("outer", [0, 1, 10, 11, 20, 21], [0, 1, 10, 11, 200, 201], [0, 0, 1, 1, 2, 2]),
        ("motion", [(0, 4), (0, -4), (7, 0)], [(0, 4), (0, -4), (1, 7)], [0, 0, 1]),
        ("motion", [0, 1, 5, 6, 16, 24], [0, 1, 5, 6, 18, 26], [0, 0, 0, 0, 1, 1]),
        ("order-preserving", [0, 3, 5, 9], [0, 4, 6, 11], [0, 0, 1, 1]),
    ],
)
def test_a_counterexample_is_of_the_class_that_it_claims_and_no_scaling(name, before, after, labels):
    assert is_of(name, points(before), points(after), labels)
    assert not is_of("scale", points(before), points(after), labels)


def test_an_inner_transform_exists_in_a_fixed_dimension():
    before = points([(0, 5, 0), (0, -5, 0), (20, 0, 0), (21, 0, 0)])
    after = points([(0, 4, 3), (0, -4, 3), (20, 0, 0), (21, 0, 0)])
    assert is_of("inner", before, after, [0, 0, 1, 1])
    assert (before.table[0, 0, 1], after.table[0, 0, 1]) == (10**2, 8**2)


@pytest.mark.parametrize(
    ("before", "labels", "shrink", "second_cluster"),
    [
        ([0, 4, 17, 21], [0, 0, 1, 1], 0.25, [18.5, 19.5]),
        ([0, 1, 5, 6, 20, 24], [0, 0, 0, 0, 1, 1], 0.5, [21, 23]),
        ([0, 1, 8, 9, 40, 42], [0, 0, 0, 0, 1, 1], 0.5, [40.5, 41.5]),
        ([0, 1, 3, 6, 7, 11], [0, 0, 0, 1, 1, 1], 0.5, [7, 7.5, 9.5]),
    ],
)
def test_centric_shrinks_either_cluster_and_is_no_kleinberg_transform(
    before, labels, shrink, second_cluster, draws
):
    batch, every = points(before, 1000), np.tile(np.int32(labels), (1000, 1))
    after, _ = method("transform", "centric", shrink=shrink)(batch, every, draws(1000))
    expected = before[: labels.count(0)] + second_cluster
    assert np.isclose(after.array[:, 0], expected).all(axis=1).mean() == pytest.approx(0.5, abs=0.05)
    assert not belongs("Kleinberg", batch, after, every).any()


@pytest.mark.parametrize(("last", "rescaled"), [(1.1, [0, 5 / 11, 6 / 11, 1]), (2, [0, 0.25, 0.3, 1])])
def test_a_kleinberg_transform_and_then_a_scaling_is_none(last, rescaled, draws):
    before, moved, labels = points([0, 0.4, 0.6, 1]), points([0, 0.5, 0.6, last]), [0, 1, 1, 2]
    after, _ = method("transform", "scale", shrink=1 / last)(moved, np.int32([labels]), draws(1))
    assert after.array[0, 0] == pytest.approx(rescaled)
    assert is_of("Kleinberg", before, moved, labels) and not is_of("Kleinberg", before, after, labels)


def test_spreading_is_a_continuous_outer_transform_even_around_a_surrounded_cluster(draws):
    inside, around = np.array([(-1, 0), (1, 0)]), np.array([(10, 0), (-10, 0), (0, 10), (0, -10)])
    before, labels = points([*inside, *around]), [0, 0, 1, 2, 3, 4]
    for spread in np.linspace(1, 1.5, 11):
        after, _ = method("transform", "outer", shrink=1 / spread)(before, np.int32([labels]), draws(1))
        assert after.array == pytest.approx(points([*inside, *spread * around]).array)
        assert is_of("outer", before, after, labels)


def test_any_table_has_a_kleinberg_transform_on_a_line():
    before = table(np.square([2, 9, 3, 1, 7, 4]))
    after = onto_line(before, np.int32([[0, 0, 1, 1]]))
    assert after.array[0, 0].tolist() == [0, 2, 11, 15] and is_of("Kleinberg", before, after, [0, 0, 1, 1])
    rng = np.random.default_rng(0)
    for labels in ([0, 1, 0, 0, 2, 1], [0] * 6, range(6)):
        before = table(rng.integers(0, 20, 15))
        assert is_of("Kleinberg", before, onto_line(before, np.int32([labels])), labels)


@pytest.mark.parametrize("count", [10, 1000])
def test_closing_two_of_the_four_segments_is_a_kleinberg_transform(count):
    def segments(degrees):
        x, y = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        steps = 32 * (np.arange(count)[:, None] + 0.5) / count
        right = [(1, 0, 0) + steps * np.sqrt(2) * (x, side * y, 0) for side in (1, -1)]
        return points(np.vstack([*right, *((-1, 0, 0) + steps * (-1, 0, side) for side in (-1, 1))]))

    labels = np.repeat([0, 1], 2 * count)
    assert is_of("Kleinberg", segments(45), segments(1), labels)
    assert not is_of("Kleinberg", segments(1), segments(45), labels)


def test_moving_two_of_five_normal_clusters_far_away_is_an_outer_transform():
    centres, labels = np.array([(5, 2), (12, 6), (0, 6), (6, 7), (10, 2)]), np.repeat(range(5), 100)
    cloud = centres[labels] + np.random.default_rng(0).normal(size=(500, 2))
    assert is_of("outer", points(cloud), points(cloud + np.isin(labels, [1, 4])[:, None] * (38, -5)), labels)


def blocks(sizes, within, between):
    labels = np.repeat(range(len(sizes)), sizes)
    squared = np.array(between, float)[np.ix_(labels, labels)]
    return Problem.of_table(np.where(labels[:, None] == labels, within, squared) * (1 - np.eye(len(labels))))


def five_and_two(within_five, within_two):
    squared = np.full((7, 7), 400.0)
    squared[:5, :5], squared[5:, 5:] = squareform(within_five), squareform([within_two])
    return Problem.of_table(squared)


@pytest.mark.parametrize(
    ("before", "after", "labels", "relative", "lower_bounded"),
    [
        pytest.param(
            points([0, 2, 4, 6, 100, 101]),
            points([0, 0.5, 2.5, 3, 100, 101]),
            [0, 0, 0, 0, 1, 1],
            *(False, False),
            id="new subclusters",
        ),
        pytest.param(
            points([0, 1, 4, 5, 100, 110]),
            table(
                [1, 2.5, 3.4, 1000.9, 1210.9],
                [1.8, 2.5, 981, 1189],
                [1, 922.5, 1124.5],
                [903.4, 1103.4, 10.9],
            ),
            [0] * 6,
            *(True, True),
            id="nested structure",
        ),
        pytest.param(
            five_and_two([100, 110, 120, 120, 110, 120, 120, 120, 120, 110], 100),
            five_and_two([100, 101, 110, 110, 101, 110, 110, 110, 110, 101], 100),
            [0, 0, 0, 0, 0, 1, 1],
            *(True, True),
            id="excesses grow in ratio",
        ),
        pytest.param(
            five_and_two([1, 100, 9, 9, 1, 9, 9, 9, 9, 1], 1),
            five_and_two([1, 9, 9, 9, 1, 9, 9, 9, 9, 1], 1),
            [0, 0, 0, 0, 0, 1, 1],
            *(True, True),
            id="no metric",
        ),
        pytest.param(
            points([0, 1, 10, 11, 28, 38]),
            table(np.square([1, 10, 11, 18.2, 24.7, 9, 10, 17.55, 24.05, 1, 11.7, 18.2, 11.05, 17.55, 6.5])),
            [0] * 6,
            *(False, True),
            id="relative only at each point",
        ),
        pytest.param(
            blocks([6, 2], 100, [[0, 110], [110, 0]]),
            blocks([3, 3, 2], 1, [[0, 100, 110], [100, 0, 110], [110, 110, 0]]),
            [0, 0, 0, 0, 0, 0, 1, 1],
            *(False, False),
            id="the smallest distance falls",
        ),
    ],
)
def test_the_kinds_of_kleinberg_transform(before, after, labels, relative, lower_bounded):
    names = ("Kleinberg", "relative", "lower-bounded")
    assert [is_of(name, before, after, labels) for name in names] == [True, relative, lower_bounded]
