"""Worked examples for "On the Discrepancy Between Kleinberg's Clustering Axioms and k-Means"."""

import itertools

import numpy as np
import pytest

from runner.clustering.algorithms.exact import is_optimal, optimum
from runner.clustering.algorithms.linkage import squared_threshold
from runner.clustering.algorithms.lloyd.iteration import iterate
from runner.clustering.algorithms.one_pass import candidate_centres, merged_centres, moved_centres
from runner.clustering.geometry.gaps import absolute_gaps
from runner.clustering.geometry.problem import Points, Problem
from runner.clustering.geometry.tables import gram
from runner.clustering.methods import method
from runner.clustering.partitions.cost import centroids, cost
from runner.clustering.seeding.seeds import assigned
from runner.clustering.separation.existence import finest_cut
from runner.clustering.separation.partition import Partition
from runner.kernels.randomness import Draws
from tests.clustering.exhaustive import batch_of, canonical, partitions, rows

TRIANGLE = [(-4, 0), (2, 3), (2, -3)]
THINNER = [(-4.4, 0), (2.2, 1), (2.2, -1)]  # every side is shorter, and the radius is longer
ONE_TRIAL = Draws(0, 1, np.arange(1))


def partition(points, labels):
    return Partition(batch_of(points), rows(labels))


def meets(criterion, points, labels):
    return method("criterion", criterion)(partition(points, labels)).holds[0]


def answer(name, points, k=2, **parameters):
    return canonical(method("algorithm", name, **parameters)(batch_of(points), k, ONE_TRIAL)[0])


def price(points, labels):
    return cost(batch_of(points), rows(labels))[0]


def explained(points, labels):
    return 100 * (1 - price(points, labels) / price(points, [0] * len(points)))


def lloyd_from(points, centres):
    start = np.array(centres, float).reshape(1, len(centres), -1)
    return iterate(batch_of(points).points, start)[0].tolist()


def is_lloyd_fixed(points, labels):
    return lloyd_from(points, partition(points, labels).centroids[0]) == list(labels)


def is_single_move_stable(points, labels):
    moves = itertools.product(range(len(labels)), set(labels))
    rivals = ([*labels[:row], target, *labels[row + 1 :]] for row, target in moves)
    return all(price(points, rival) >= price(points, labels) for rival in rivals)


@pytest.mark.parametrize(
    ("points", "labels", "own_cost", "best", "best_cost"),
    [
        ([-10] * 4 + [10] * 4 + [41], [0] * 8 + [1], 800, [0] * 4 + [1] * 5, 768.8),
        ([0, 2, 12, 14], [0, 0, 1, 1], 4, [0, 0, 1, 1], 4),
        ([0, 1, 3, 6, 7, 11], [0, 0, 0, 1, 1, 1], 56 / 3, [0, 0, 0, 1, 1, 1], 56 / 3),
        ([0, 1, 3, 7, 7.5, 9.5], [0, 0, 0, 1, 1, 1], 49 / 6, [0, 0, 0, 1, 1, 1], 49 / 6),
        ([0, 4, 7], [0, 0, 1], 8, [0, 1, 1], 4.5),
        ([(0, 4), (0, -4), (7, 0)], [0, 0, 1], 32, [0, 0, 1], 32),
        ([(0, 4), (0, -4), (1, 7)], [0, 0, 1], 32, [0, 1, 0], 5),
        ([0, 10, 40, 41], [0, 0, 1, 2], 50, [0, 1, 2, 2], 0.5),
        ([(-4, 3), (-4, -3), (0, 0), (5, 0)], [0, 0, 0, 1], 86 / 3, [0, 0, 0, 1], 86 / 3),
        ([(-4.8, 1.4), (-4.8, -1.4), (0, 0), (5, 0)], [0, 0, 0, 1], 19.28, [0, 0, 1, 1], 16.42),
        ([0, 3, 5, 9], [0, 0, 1, 1], 12.5, [0, 0, 1, 1], 12.5),
        ([0, 4, 6, 11], [0, 0, 1, 1], 20.5, [0, 0, 0, 1], 56 / 3),
    ],
    ids=[
        "perfect ball is not optimal",
        "absolute is optimal",
        "before a centric shrink",
        "after a centric shrink",
        "a fixed point of Lloyd is not optimal",
        "before a motion",
        "after a motion",
        "takeover gaps do not make three clusters optimal",
        "before a Kleinberg transform",
        "after a Kleinberg transform",
        "before a change that keeps the order",
        "after a change that keeps the order",
    ],
)
def test_costs_and_optima(points, labels, own_cost, best, best_cost):
    assert answer("exact", points, max(labels) + 1) == best
    assert (price(points, labels), price(points, best)) == pytest.approx((own_cost, best_cost))
    assert is_optimal(partition(points, labels))[0][0] == (labels == best)


@pytest.mark.parametrize(
    ("points", "sizes"),
    [
        ([0, 0.5, 1, 6, 7], [3, 2]),
        ([0, 1, 5, 6, 42, 43], [2, 2, 2]),
        ([0, 0.5, 1, 6, 7, 91], [3, 2, 1]),
        ([0, 1, 5, 6, 42, 43, 387, 388, 4268, 4269], [2] * 5),
    ],
)
def test_the_richness_layout_has_its_target_as_optimum(points, sizes):
    assert answer("exact", points, len(sizes)) == np.repeat(range(len(sizes)), sizes).tolist()


def test_lloyd_can_miss_the_target_of_the_richness_layout():
    assert lloyd_from([0, 1, 5, 6, 42, 43], [0, 42, 43]) == [0, 0, 0, 0, 1, 2]
    points = [0, 1, 5, 6, 42, 43, 387, 388, 4268, 4269]
    assert canonical(lloyd_from(points, [0, 1, 5, 4268, 4269])) == [0, 0, 0, 0, 1, 1, 2, 2, 3, 4]


@pytest.mark.parametrize(
    ("points", "sizes", "radii", "gap", "g21", "g22"),
    [
        ([*TRIANGLE, (27, 0)], [3, 1], [4, 0], 23, 22.627416998, 14.9666295471),
        ([*THINNER, (27, 0)], [3, 1], [4.4, 0], 22.6, 24.8901586978, 16.4632925018),
        ([*THINNER, (28, 0)], [3, 1], [4.4, 0], 23.6, 24.8901586978, 16.4632925018),
        (
            [*TRIANGLE, (41, 1), (41, -1), (500, 1), (500, -1)],
            [3, 2, 2],
            [4, 1, 1],
            36,
            35.87478223,
            15.49193338,
        ),
        (
            [*THINNER, (42, 1), (42, -1), (501, 1), (501, -1)],
            [3, 2, 2],
            [4.4, 1, 1],
            36.6,
            39.19795913,
            17.04112672,
        ),
        ([0, 1, 8, 9, 40, 42], [4, 2], [4.5, 1], 31, 22.3159136044, 14.2302494708),
        ([0, 1, 8, 9, 40, 42], [2, 2, 2], [0.5, 0.5, 1], 7, 8.21583836258, 3.46410161514),
        ([0, 1, 8, 9, 40.5, 41.5], [2, 2, 2], [0.5, 0.5, 0.5], 7, 5.80947501931, 1.73205080757),
        ([-10] * 4 + [10] * 4 + [41], [8, 1], [10, 0], 31, 84.8528137424, 58.3095189485),
        ([0, 2, 12, 14], [2, 2], [1, 1], 10, 5.65685424949, 2.44948974278),
    ],
)
def test_the_absolute_criterion(points, sizes, radii, gap, g21, g22):
    labels = np.repeat(range(len(sizes)), sizes)
    found = partition(points, labels)
    assert found.radii[0] == pytest.approx(radii)
    assert found.spacing.ball_gap == pytest.approx([gap])
    assert absolute_gaps(found.sizes[0], found.radii[0]) == pytest.approx((g21, g22))
    assert meets("absolute", points, labels) == (gap > max(g21, g22))


@pytest.mark.parametrize("outsider", [27, 28])
def test_leaving_the_absolute_class_can_keep_the_optimum(outsider):
    assert answer("exact", [*THINNER, (outsider, 0)]) == [0, 0, 0, 1]


def test_shorter_distances_can_grow_a_radius_and_lose_ball_separation():
    labels = [0, 0, 0, 1]
    assert meets("perfect-ball", [*TRIANGLE, (17, 0)], labels)
    assert not meets("perfect-ball", [*THINNER, (17, 0)], labels)
    assert is_single_move_stable([*THINNER, (17, 0)], labels)
    assert meets("core", [*TRIANGLE, (-8.5, 0)], labels)
    assert is_lloyd_fixed([*TRIANGLE, (-8.5, 0)], labels)
    assert not is_lloyd_fixed([*THINNER, (-8.5, 0)], labels)


def test_perfect_ball_partitions():
    assert meets("perfect-ball", [-10] * 4 + [10] * 4 + [41], [0] * 8 + [1])
    assert meets("perfect-ball", [-501, -301, -100, 100, 301, 501], [0, 0, 1, 1, 2, 2])
    assert not meets("perfect-ball", [0, 1, 2, 3], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("criterion", "before", "after"),
    [
        ("perfect-ball", [0, 1, 5, 6, 20, 24], [0, 1, 5, 6, 21, 23]),
        ("nice-ball", [0, 1, 5, 6, 16, 24], [0, 1, 5, 6, 18, 22]),
        ("nice-ball", [0, 1, 5, 6, 16, 24], [0, 1, 5, 6, 18, 26]),
        ("absolute", [0, 1, 8, 9, 40, 42], [0, 1, 8, 9, 40.5, 41.5]),
        ("core", [0, 1, 3, 4, 20, 24], [0, 1, 3, 4, 21, 23]),
    ],
)
def test_shrinking_or_moving_one_cluster_lets_max_k_split_another(criterion, before, after):
    assert answer("max-k", before, criterion=criterion) == [0, 0, 0, 0, 1, 1]
    assert answer("max-k", after, criterion=criterion) == [0, 0, 1, 1, 2, 2]


def test_a_kleinberg_transform_can_coarsen_max_k():
    before = [*TRIANGLE, (41, 1), (41, -1), (500, 1), (500, -1)]
    after = [*THINNER, (42, 1), (42, -1), (501, 1), (501, -1)]
    assert answer("max-k", before, criterion="absolute") == [0, 0, 0, 1, 1, 2, 2]
    assert answer("max-k", after, criterion="absolute") == [0, 0, 0, 0, 0, 1, 1]


def test_max_k_would_answer_single_points_if_they_were_allowed():
    points = [0, 1, 100, 101]
    assert finest_cut(batch_of(points), method("criterion", "perfect-ball"), 1).tolist() == [[0, 1, 2, 3]]
    assert answer("max-k", points, criterion="perfect-ball") == [0, 0, 1, 1]


def test_nice_ball_partitions_for_one_k_need_not_be_unique():
    every = partitions(8, 3)
    found = Partition(batch_of([0, 1, 10, 11, 100, 101, 110, 111], len(every)), every)
    nice = every[method("criterion", "nice-ball")(found).holds]
    assert nice.tolist() == [[0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 2, 2, 2, 2]]
    assert not method("criterion", "perfect-ball")(found).holds.any()


def test_fixed_points_of_lloyd():
    assert is_lloyd_fixed([0, 4, 7], [0, 0, 1])
    assert not is_single_move_stable([0, 4, 7], [0, 0, 1])
    before, after = [(0, 4), (0, -4), (7, 0)], [(0, 4), (0, -4), (1, 7)]
    apart = [partition(points, [0, 0, 1]).spacing.least[0] for points in (before, after)]
    assert apart == pytest.approx([7, 7.07106781187])
    assert not is_lloyd_fixed(after, [0, 0, 1])


def test_the_takeover_gap_is_tight():
    assert partition([-1, 1, 3], [0, 0, 1]).spacing.takeover == pytest.approx([1])
    assert not meets("takeover", [-1, 1, 3], [0, 0, 1])
    assert price([-1, 1, 3], [0, 0, 1]) == price([-1, 1, 3], [0, 1, 1]) == 2
    equal = np.array([-1, 1, 1, 3]) + 0.732050807569 * np.array([0, 0, 1, 1])
    assert partition(equal, [0, 0, 1, 1]).spacing.takeover == pytest.approx([1])
    assert meets("takeover", [0, 10, 40, 41], [0, 0, 1, 2])


def test_a_core_gap_and_a_seed_in_each_cluster_do_not_give_recovery():
    found = partition([0, 1, 2, 4], [0, 0, 1, 1])
    assert (found.radii.max(), found.spacing.least[0] - 2 * found.radii.max()) == (1, 0.5)
    assert lloyd_from([0, 1, 2, 4], [1, 4]) == [0, 0, 0, 1]


def test_a_share_off_the_core_below_the_printed_limit_can_pull_a_centre_out_of_it():
    points = np.repeat([-10, 10, 0, 27, 47, 37], [1, 1, 4, 3, 3, 12])
    found = partition(points, [0] * 6 + [1] * 18)
    rho, sizes = found.radii.max(), found.sizes[0]
    core = found.spacing.least[0] / 2 - rho
    limits = core / rho * sizes / (core / rho * (2 * sizes - 24) + 24)
    assert (rho, core, *limits) == pytest.approx((10, 8.5, 0.369565217391, 0.447368421053))
    assert np.mean(np.abs(points[:6]) > core) == 1 / 3
    first = assigned(found.batch.points, np.array([[[10.0], [47.0]]]))
    assert centroids(found.batch.points, first).ravel().tolist() == [9, 39]


def test_the_threshold_function_is_not_centric_consistent_and_its_repair_is():
    before, after = [0, 4, 17, 21], [0, 4, 18.5, 19.5]
    assert [squared_threshold(batch_of(each))[0] ** 0.5 for each in (before, after)] == pytest.approx(
        [4.2, 3.9]
    )
    assert (answer("threshold", before), answer("threshold", after)) == ([0, 0, 1, 1], [0, 1, 2, 2])
    assert answer("threshold-repaired", before) == answer("threshold-repaired", after) == [0, 1, 2, 3]
    for points in ([0, 2, 20, 22], [0, 2, 20.75, 21.25]):
        assert answer("threshold-repaired", points) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("stream", "k", "merged", "moved"),
    [([0, 1, 10, 11], 2, [0.5, 10.5], [0, 22 / 3]), ([0, 2, 10, 20], 3, [1, 10, 20], [0, 2, 15])],
)
def test_merging_finds_perfect_balls_and_moving_the_nearest_centre_does_not(stream, k, merged, moved):
    points = batch_of(stream).points
    assert meets("perfect-ball", stream, assigned(points, merged_centres(points, k))[0])
    assert sorted(merged_centres(points, k).ravel()) == pytest.approx(merged)
    assert moved_centres(points, k).ravel() == pytest.approx(moved)
    assert k == 2 or assigned(points, moved_centres(points, k)).tolist() == [[0, 1, 2, 2]]


def test_merging_mixes_nice_balls_and_candidates_keep_them_apart():
    assert sorted(merged_centres(batch_of([0, 1, 20, 24]).points, 3).ravel()) == [0.5, 20, 24]
    for stream, expected in [([0, 1, 20, 24], [0, 1, 20, 24]), ([0, 1, 20, 24, 21, 23], [0, 1, 20.5, 23.5])]:
        assert meets("nice-ball", stream, np.minimum(range(len(stream)), 2))
        held, (count,) = candidate_centres(batch_of(stream).points, 3)
        assert sorted(held[0, 0, :count]) == expected


@pytest.mark.parametrize(
    ("points", "percents", "chosen"),
    [
        ([0, 1, 10, 11, 20, 21], [0, 74.7198007472, 99.6264009963, 99.7509339975, 99.8754669988], 3),
        ([0, 1, 10, 11, 200, 201], [0, 99.8002027499, 99.9970473313, 99.9980315542, 99.9990157771], 2),
    ],
)
def test_moving_a_cluster_away_changes_the_elbow(points, percents, chosen):
    found = [explained(points, answer("exact", points, k)) for k in range(1, 6)]
    assert found == pytest.approx(percents, abs=1e-9)
    assert max(answer("elbow", points, restarts=10)) + 1 == chosen


def test_six_points_with_an_imaginary_coordinate():
    points = np.array([(x, y, z) for y in (10, -10) for x, z in [(5, 1j), (-5, 1j), (2, -1j)]])
    table = Problem.of_table(((points[:, None] - points) ** 2).sum(axis=2).real)
    assert table.table[0, 0].tolist() == [0, 100, 5, 400, 500, 405]
    assert np.sqrt(table.table[0, [0, 0, 2], [1, 2, 1]]) @ [1, -1, -1] == pytest.approx(1.05572809)
    spectrum = [-5.075705473, 0, 0, 0, 105.075705473, 600]
    assert np.linalg.eigvalsh(gram(table.table))[0] == pytest.approx(spectrum, abs=1e-9)
    assert optimum(table, 2).tolist() == [[0, 0, 0, 1, 1, 1]]
    assert cost(table[[0, 0]], rows([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 0, 1])) == pytest.approx([100, 700])
    # Centres that are free to be imaginary reach any cost, which is why the pairwise cost is the one used.
    for heights, free_cost in [
        ((-10.18, 9.198), 0.031992),
        ((1 - 125**0.5, 104**0.5 - 1), 0),
        ((-20, 20), -1938),
    ]:
        squared = ((points[:, None] - np.outer(heights, [0, 0, 1j])) ** 2).sum(axis=2).real
        assert squared.argmin(axis=1).tolist() == [0, 0, 1, 0, 0, 1]
        assert squared.min(axis=1).sum() == pytest.approx(free_cost, abs=1e-9)


@pytest.mark.parametrize(
    ("each", "percents", "moved", "x_cut"),
    [
        (10, (40.4784581769, 58.1409511055, 58.7569119594), 2, 5.3642019518),
        (1000, (40.381937902, 58.0014679891, 58.6189674132), 186, 5.21929493815),
    ],
)
def test_closing_two_of_four_segments_moves_points_across(each, percents, moved, x_cut):
    def segments(degrees):
        along, angle = (np.arange(each)[:, None] + 0.5) / each, np.radians(degrees)
        right = [(1, 0, 0) + along * 32 * 2**0.5 * [np.cos(angle), s * np.sin(angle), 0] for s in (1, -1)]
        return np.concatenate(right + [(-1, 0, 0) + along * [-32, 0, z] for z in (-32, 32)])

    natural, before, after = [0] * 2 * each + [1] * 2 * each, segments(45), segments(1)
    assert answer("lloyd", before, restarts=40) == natural
    best = np.array(answer("lloyd", after, restarts=400))
    found = (explained(before, natural), explained(after, natural), explained(after, best))
    assert found == pytest.approx(percents, abs=1e-6)
    taken = best[: 2 * each] == best[-1]
    assert (best[2 * each :] == best[-1]).all()
    assert taken.sum() == moved
    assert after[: 2 * each][taken, 0].max() < x_cut + 0.05
    assert after[: 2 * each][~taken, 0].min() > x_cut - 0.05
    assert not is_lloyd_fixed(after, natural)


def test_explained_variance_of_five_blobs_before_and_after_two_transforms(draws):
    centres = np.array([[5, 2], [12, 6], [0, 6], [6, 7], [10, 2.0]])
    points = np.random.default_rng(0).normal(size=(10, 2, 500)) + np.repeat(centres, 100, axis=0).T
    labels = iterate(points, np.tile(centres, (10, 1, 1)))
    own_means = np.take_along_axis(centroids(points, labels), labels[:, :, None], axis=1).transpose(0, 2, 1)
    affected = np.isin(labels, [1, 4])[:, None]
    for data, percents, chosen in [
        (points, [55.39, 73.24, 84.02, 92.0, 92.71], 5),
        (points + affected * np.array([[38], [-5]]), [97.89, 98.74, 99.24, 99.63, 99.66], 2),
        (np.where(affected, (points + own_means) / 2, points), [56.71, 74.94, 85.75, 94.2, 94.89], 5),
    ]:
        batch, lloyd = Points(np.ascontiguousarray(data)), method("algorithm", "lloyd", restarts=20)
        costs = np.array([cost(batch, lloyd(batch, k, draws(10))) for k in range(1, 7)])
        assert 100 * (1 - costs[1:] / costs[0]).mean(axis=1) == pytest.approx(percents, abs=2)
        assert (
            method("algorithm", "elbow", restarts=20)(batch, 1, draws(10)).max(axis=1) == chosen - 1
        ).all()
