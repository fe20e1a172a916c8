"""The rare-event estimator against exactly enumerated miss probabilities."""

import numpy as np
import pytest

from runner.clustering.data.fixed import FixedData
from runner.clustering.geometry.problem import Problem
from runner.clustering.methods import method
from runner.clustering.seeding import expectations
from runner.core.errors import IncompatibleError
from runner.core.intervals import student_t
from runner.core.registry import Method
from runner.measures.batched import BatchedMeasure
from runner.measures.catalogue import built_in
from tests.clustering.exhaustive import hit_and_miss

SEVEN = np.array([0, 0, 0, 1, 1, 2, 2], np.int32)


@pytest.fixture(autouse=True)
def sampling_however_few_the_points(monkeypatch):
    monkeypatch.setattr(expectations, "MOST_ENUMERATED", 0)


def measure(name="seeding-miss", data=None):
    registry = built_in()
    if data:
        registry.add(Method("data", "mine", lambda *, k: data.source(k), "", ("k",)))
    return BatchedMeasure(name, registry.methods["measure", name].variables, registry)


def samples(data, count, seeding="kmeans++"):
    cell = {"data": "mine", "k": len(data.sizes), "seeding": seeding}
    return measure(data=data).compute([cell], range(count), 0).values["miss"][0]


def exact(data, seeding="kmeans++"):
    table = data.values**2 if data.is_table else Problem.of_points(data.values).table[0]
    return hit_and_miss(table, data.labels, method("seeding", seeding))[1]


def on_line(positions, labels=SEVEN):
    return FixedData(np.array(positions, float)[:, None], False, np.array(labels, np.int32))


def blobs(sizes, distance, tails=None, outlier=False):
    rng = np.random.default_rng(5)
    labels = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    points = rng.standard_t(tails, (len(labels), 2)) if tails else rng.normal(size=(len(labels), 2))
    points[0] += 60 * outlier
    points[:, 0] += distance * labels
    return FixedData(points, False, labels)


@pytest.mark.parametrize(
    ("positions", "miss", "variance_of_one_path"),
    [
        ([0, 1, 2, 12, 13, 24, 26], 0.026214301522588558, 8.2008045575e-05),
        ([0, 1, 2, 1200, 1201, 2400, 2402], 2.4757993324449e-06, 4.82756153e-13),
    ],
)
def test_the_mean_is_the_exact_one_and_several_paths_lower_the_variance(
    positions, miss, variance_of_one_path
):
    data = on_line(positions)
    assert exact(data) == pytest.approx(miss, rel=1e-12, abs=0)
    values = samples(data, 50_000)
    assert values.mean() == pytest.approx(miss, rel=0.002, abs=0)
    assert 0 < values.var() < variance_of_one_path / 6


def no_metric():
    upper = np.triu(np.random.default_rng(0).uniform(1, 4, (7, 7)) + 3 * (SEVEN[:, None] != SEVEN), 1)
    return FixedData(upper + upper.T, True, SEVEN)


@pytest.mark.parametrize("seeding", ["kmeans++", "residual"])
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(blobs((9, 5, 3, 1), 2), id="overlap"),
        pytest.param(blobs((3, 1, 2, 1, 1, 2), 6), id="six clusters"),
        pytest.param(no_metric(), id="no metric"),
        pytest.param(FixedData(1 - np.eye(7), True, SEVEN), id="equidistant"),
        pytest.param(on_line([0, 0, 1, 1, 1, 5, 5]), id="duplicates across clusters"),
        pytest.param(on_line([0, 1, 3, 9, 10, 30, 4], [0, 0, 0, 1, 1, -1, -1]), id="noise"),
        pytest.param(on_line([0, 3, 7, 10], [0, 0, 1, 1]), id="residual seeding cannot miss"),
        pytest.param(on_line([0, 1, 2], [0, 0, 0]), id="one cluster"),
    ],
)
def test_the_estimator_is_unbiased(data, seeding):
    values = samples(data, 50_000, seeding)
    error = 4 * values.std() / np.sqrt(len(values)) + 1e-12
    assert values.mean() == pytest.approx(exact(data, seeding), abs=error)


@pytest.mark.parametrize("distance", [1e5, 1e10])
def test_one_miss_in_a_billion_or_far_fewer_is_measured_to_two_percent(distance):
    data = blobs((10, 10, 10), distance)
    values, miss = samples(data, 2000), exact(data)
    low, high = student_t(values.mean(), values.var(ddof=1), len(values), 0.95)
    assert miss < 1e-9 and 0.98 * miss < low < high < 1.02 * miss


@pytest.mark.parametrize(
    ("data", "seeding"),
    [
        pytest.param(blobs((10, 10, 10), 3000), "kmeans++", id="normal"),
        pytest.param(blobs((40, 15, 5), 1e4, tails=2), "kmeans++", id="heavy tails"),
        pytest.param(blobs((100, 4, 4), 1e5, outlier=True), "kmeans++", id="outlier"),
        pytest.param(blobs((40, 4, 4), 1e5, outlier=True), "residual", id="outlier, residual"),
        pytest.param(blobs((12, 6, 4), 300), "greedy", id="greedy"),
        pytest.param(blobs((4, 3, 3, 2, 2), 30), "residual", id="five clusters"),
    ],
)
def test_the_95_percent_interval_of_100_seeds_covers_at_least_93_percent(data, seeding):
    values, miss = samples(data, 300_000, seeding).reshape(-1, 100), exact(data, seeding)
    low, high = student_t(values.mean(axis=1), values.var(axis=1, ddof=1), 100, 0.95)
    assert 0.93 <= np.mean((low <= miss) & (miss <= high)) <= 0.97


@pytest.mark.parametrize("seeding", ["kmeans++", "residual"])
def test_it_agrees_with_counting_hits_on_generated_data(seeding):
    cell = {"data": "balls", "n": 70, "k": 3, "gap": 0.6, "gap_unit": "variational", "seeding": seeding}
    misses = measure().compute([cell], range(20_000), 0).values["miss"]
    hits = measure("seeding-hit").compute([cell], range(20_000), 0).values["hit"]
    assert misses.mean() == pytest.approx(1 - hits.mean(), abs=0.005)
    assert measure().facts(cell) == measure("seeding-hit").facts(cell)
    assert measure().compute([cell], range(1234, 1235), 0).values["miss"][0, 0] == misses[0, 1234]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        *(({"seeding": name}, "no estimator") for name in ("maximin", "random-partition")),
        ({"data": "mine", "k": 4}, "k=4 with 3 true clusters"),
    ],
)
def test_what_it_cannot_estimate_is_refused(cell, reason):
    with pytest.raises(IncompatibleError, match=reason):
        measure(data=on_line(range(7))).profile({"data": "balls"} | cell)


def lopsided(sizes):
    """In many dimensions a ball's points are alike, so that only the order of the clusters varies."""
    cell = {"n": sum(sizes), "k": len(sizes), "cluster_sizes": sizes, "layout": "simplex"}
    return cell | {"data": "balls", "dim": 64, "gap": 1000.0}


@pytest.mark.parametrize("sizes", [(199, 1), (100, 99, 1), (60, 60, 60, 60, 60, 1)])
def test_the_interval_covers_where_one_cluster_is_rarely_seeded_early(sizes, draws):
    cell = lopsided(sizes)
    batch, labels = built_in().bind("data", "balls", cell)().draw(draws(1))
    data = FixedData(batch.points[0].T, False, labels[0])
    values = samples(data, 40_000).reshape(-1, 100)
    miss = exact(data) if len(sizes) < 4 else values.mean()
    low, high = student_t(values.mean(axis=1), values.var(axis=1, ddof=1), 100, 0.95)
    assert np.mean((low <= miss) & (miss <= high)) >= 0.93


def test_the_interval_covers_on_generated_lopsided_data():
    values = measure().compute([lopsided((199, 1))], range(60_000), 0).values["miss"].reshape(-1, 100)
    low, high = student_t(values.mean(axis=1), values.var(axis=1, ddof=1), 100, 0.95)
    assert np.mean((low <= values.mean()) & (values.mean() <= high)) >= 0.93
