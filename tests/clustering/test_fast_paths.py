"""Every fast path gives what the plain formula gives, on data made to break it."""

import numpy as np
import pytest

from runner.clustering.algorithms.lloyd.iteration import iterate_by_screen, iterate_counting, iterate_in_plane
from runner.clustering.geometry.distances import distances_to
from runner.clustering.geometry.nearest import lead
from runner.clustering.geometry.problem import Points, Problem, Table
from runner.clustering.geometry.screen import (
    at_least,
    at_most,
    distances_to_rows,
    room_for_screen,
    score,
    set_centres,
)
from runner.clustering.geometry.sketch import holds
from runner.clustering.methods import method
from runner.clustering.partitions.cost import centroids, cost
from runner.clustering.seeding import by_distance
from runner.clustering.seeding.seeds import assigned, rows_as_centres
from runner.kernels.compiling import TIE, kernel
from runner.kernels.lanes import load, load_inside, repeat
from tests.clustering.exhaustive import cached_kernel

KINDS = ["overlapping", "sorted", "lattice", "nearly tied", "far apart", "outlier", "tiny", "huge"]
SHAPES = [(61, 3, 1), (700, 9, 2), (333, 20, 3), (517, 37, 19), (130, 5, 70)]


def hostile(kind, n, k, dim):
    rng = np.random.default_rng(n)
    labels = np.sort(rng.integers(k, size=n)) if kind in ("sorted", "far apart") else rng.integers(k, size=n)
    apart = {"sorted": 20, "far apart": 1e6}.get(kind, 3 / dim**0.5)
    points = rng.normal(size=(4, dim, n)) + rng.normal(0, apart, (4, dim, k))[:, :, labels]
    if kind in ("lattice", "nearly tied"):  # single precision cannot see the second's differences
        points = np.round(points) / 10 + rng.normal(0, 1e-8 * (kind != "lattice"), points.shape)
    if kind == "outlier":
        points[:, :, 5] = 1e9
    return Points(np.ascontiguousarray(points * {"tiny": 1e-60, "huge": 1e60}.get(kind, 1)))


def plain_lloyd(points, centres):
    """Return the labels and the passes of one trial, or None if a cluster runs empty."""
    labels, passes = None, 0
    while True:
        before, labels, passes = labels, assigned(points, centres), passes + 1
        if len(np.unique(labels)) < centres.shape[1]:
            return None
        if np.array_equal(before, labels):
            return labels[0].tolist(), passes
        centres = centroids(points, labels)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k", "dim"), SHAPES)
def test_boxes_and_the_screen_change_no_label(kind, n, k, dim, draws):
    batch, compared = hostile(kind, n, k, dim), 0
    for seeding in ("uniform", "kmeans++"):
        starts = rows_as_centres(batch.points, method("seeding", seeding)(batch, k, draws(4)))
        assert holds(batch.sketch, starts)
        boxed, screened = starts.copy(), starts.copy()
        labels, passes = iterate_counting(batch.points, boxed, None, True)
        np.testing.assert_equal(
            iterate_by_screen(batch.points, screened, room_for_screen(batch.sketch, k), None, True),
            (labels, passes),
        )
        np.testing.assert_array_equal(screened, boxed)
        if dim == 2:
            np.testing.assert_equal(
                iterate_in_plane(batch.points, starts.copy(), None, True), (labels, passes)
            )
        for trial in range(4):
            if plain := plain_lloyd(batch.points[trial : trial + 1], starts[trial : trial + 1]):
                assert (labels[trial].tolist(), passes[trial]) == plain
                compared += 1
    assert compared


@pytest.mark.parametrize("k", [3, 20])
@pytest.mark.parametrize("place", [1e15, 1e200])
def test_a_vast_first_move_does_not_end_the_iteration_early(k, place):
    points = np.random.default_rng(0).normal(size=(20, 2, 333))
    far, vast = (rows_as_centres(points, np.tile(np.arange(k), (20, 1))) for _ in range(2))
    far[:, 1], vast[:, 1] = 1e3, place
    labels, passes = iterate_counting(points, vast, None, True)
    np.testing.assert_equal(iterate_counting(points, far, None, True), (labels, passes))
    assert (labels == assigned(points, centroids(points, labels))).all()


@pytest.mark.parametrize("factor", [1e-150, 0, 1e150])
def test_data_beyond_the_range_of_a_sketch_are_clustered_without_one(factor, draws):
    batch, lloyd = hostile("overlapping", 200, 20, 64), method("algorithm", "lloyd")
    scaled = Points(batch.points * factor)
    assert not holds(scaled.sketch, np.zeros((4, 20, 64)))
    expected = lloyd(batch, 20, draws(4)) if factor else 0
    assert (lloyd(scaled, 20, draws(4)) == expected).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k", "dim"), [*SHAPES, (2500, 4, 9)])
@pytest.mark.parametrize("seeding", ["greedy", "kmeans++"])
def test_a_seeding_picks_the_same_rows_from_points_as_from_their_table(kind, n, k, dim, seeding, draws):
    batch, seed = hostile(kind, n, k, dim)[:1], method("seeding", seeding)
    assert (seed(batch, k, draws(1)) == seed(Table(batch.table), k, draws(1))).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seeding", ["greedy", "kmeans++"])
def test_the_screen_changes_no_seed(kind, seeding, draws, monkeypatch):
    for n, k, dim in [*SHAPES, (40, 40, 8)]:
        batch, found = hostile(kind, n, k, dim), []
        for screens in (False, True):
            monkeypatch.setattr(by_distance, "_worth_screening", lambda *_, screens=screens: screens)
            found.append(method("seeding", seeding)(batch, k, draws(4)))
        np.testing.assert_array_equal(*found)


@cached_kernel
def bounds_and_distances(screen, points, centres, rows):
    found = np.empty((4, len(centres), 8))
    set_centres(screen, 0, centres)
    score(screen, 0, rows, 0, len(centres))
    lengths = load(screen.sketch.lengths[0], 0)
    for centre in range(len(centres)):
        scores = load_inside(screen.scores[centre], 0)
        for lane in range(8):
            found[0, centre, lane] = at_least(scores, lengths)[lane]
            found[1, centre, lane] = at_most(screen, scores, lengths, repeat(centre))[lane]
            found[2, centre, lane] = distances_to_rows(screen.sketch.exact[0], rows, 0, centres[centre])[lane]
            found[3, centre, lane] = distances_to(points, 0, centres[centre])[lane]
    return found


@pytest.mark.parametrize("dim", [1, 3, 16, 71, 1000])
def test_a_screen_bounds_each_distance_even_if_every_axis_rounds_the_same_way(dim):
    rng = np.random.default_rng(dim)
    diagonal = np.ones((1, dim))
    points = np.vstack([diagonal, 1e-30 * diagonal, 0 * diagonal, rng.normal(size=(5, dim))])
    centres = np.vstack([points, -points, 1e4 * points, points + rng.normal(0, 1e-6, points.shape)])
    batch = Problem.of_points(np.vstack([points, -points]))
    screen = room_for_screen(batch.sketch, len(centres))
    low, high, by_rows, plain = bounds_and_distances(screen, batch.points[0], centres, np.arange(8))
    np.testing.assert_array_equal(by_rows, plain)
    squared = np.square((points - centres[:, np.newaxis]) * batch.sketch.scales[0]).sum(axis=2)
    assert (low <= squared).all()
    assert (squared <= high * (1 + TIE)).all()
    assert (high - low)[3:8, 3:8].max() < 0.01 * squared[3:8, 3:8].max()


@pytest.mark.parametrize("dim", [1, 2, 16, 17, 50])
def test_centroids_and_costs_of_runs_mixed_rows_and_noise(dim):
    rng = np.random.default_rng(dim)
    labels = np.concatenate([np.repeat([2, 0, -1, 1], [27, 16, 20, 40]), rng.integers(-1, 3, 50)])
    points, batched = rng.normal(size=(len(labels), dim)), labels[np.newaxis].astype(np.int32)
    means = np.array([points[labels == each].mean(axis=0) for each in range(3)])
    assert centroids(Problem.of_points(points).points, batched)[0] == pytest.approx(means)
    squares = np.square(points - means[labels])[labels >= 0].sum()
    assert cost(Problem.of_points(points), batched) == pytest.approx([squares], rel=TIE)
    doubled = Problem.of_points(points, weights=np.full(len(points), 2.0))
    assert cost(doubled, batched) == pytest.approx([2 * squares], rel=TIE)


def test_a_lead_is_never_overstated_and_is_close_where_it_is_small():
    one_lead = kernel(lambda least, second: lead(repeat(least), repeat(second))[0])
    rng = np.random.default_rng(0)
    least, excess = 10 ** rng.uniform(-200, 200, 5000), 10 ** rng.uniform(-5, 3, 5000)
    second = least * (1 + excess)
    share = np.array(list(map(one_lead, least, second))) / (np.sqrt(second) - np.sqrt(least))
    assert share.max() < 1
    assert share[excess < 0.1].min() > 0.9
    assert one_lead(1.0, 1 + 2 * TIE) < 0
