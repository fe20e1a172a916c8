"""Expectations over a seeding's randomness, against enumeration in plain code and against plain runs."""

import itertools

import numpy as np
import pytest

from runner.clustering.geometry.problem import Problem
from runner.clustering.methods import method
from runner.clustering.seeding import expectations
from runner.clustering.seeding.enumeration import seed_sets
from runner.clustering.seeding.laws import WITH_LAWS
from runner.clustering.seeding.seeds import seeds_cost
from runner.core.errors import IncompatibleError
from runner.core.summaries import summaries_of
from runner.core.tally import Tally
from runner.measures.batched import BatchedMeasure
from runner.measures.catalogue import built_in
from runner.measures.quantities import variables
from runner.workflows.planning import expectations_advice
from runner.workflows.preparing import Request
from tests.clustering.exhaustive import hit_and_miss

OPTIONS = {"alpha": 3.0, "trim": 0.2}
LABELS = np.array([0, 1, 0, 0, 2, 1, 2], np.int32)
TIED = np.array([[0, 0], [4, 0], [0, 0], [2, 0], [9, 1], [5, 1], [9, 2]], float)
NAMES = "hit_chance", "expected_seeding_cost", "expected_seeding_ratio", "expected_cost"


def measure(*names):
    return BatchedMeasure("recovery", variables(*names), built_in())


def exact_cost(table, k, seeding):
    return sum(
        chance * table[list(rows)].min(axis=0).sum() for rows, chance in seed_sets(table, k, seeding).items()
    )


def agrees(values, truth):
    return abs(values.mean() - truth) <= 4.5 * values.std() / np.sqrt(len(values)) + 1e-12 * truth


def plain_lloyd(points, centres):
    for _ in range(20):
        labels = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for cluster in set(labels):
            centres[cluster] = points[labels == cluster].mean(axis=0)
    return np.square(points - centres[labels]).sum()


@pytest.mark.parametrize("name", WITH_LAWS)
def test_on_few_points_each_quantity_is_that_of_an_enumeration(name):
    cell = {"data": "gaussian", "n": 6, "k": 3, "gap": 0.5, "seeding": name} | OPTIONS
    cell["empty"] = "farthest" if name == "trimmed" else "stay"
    seeding, stages = method("seeding", name, **OPTIONS), measure("cost").stages(cell, 0, 0)
    points, table = stages["data"].points[0].T, stages["data"].table[0]
    found = {name: each[0, 0] for name, each in measure(*NAMES).compute([cell], range(1), 0).values.items()}
    optimum = min(
        sum(
            table[np.ix_(own, own)].sum() / (2 * own.sum())
            for own in (np.equal(labels, c) for c in set(labels))
        )
        for labels in itertools.product(range(3), repeat=6)
    )
    seeded = exact_cost(table, 3, seeding)
    expected = [hit_and_miss(table, stages["planted"][0], seeding)[0], seeded, seeded / optimum]
    if name != "trimmed":  # which has its own updates
        sets = seed_sets(table, 3, seeding)
        expected.append(
            sum(chance * plain_lloyd(points, points[list(rows)]) for rows, chance in sets.items())
        )
    assert [found[each] for each in NAMES[: len(expected)]] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize("name", WITH_LAWS)
def test_ties_and_duplicates_are_exact_and_their_samples_unbiased(name, is_table, draws, monkeypatch):
    seeding, batch, count = method("seeding", name, **OPTIONS), Problem.of_points(TIED, 20_000), 20_000
    table, labels = batch[:1].table[0], np.tile(LABELS, (count, 1))
    batch = Problem.of_table(table, count) if is_table else batch
    (hit, miss), cost = hit_and_miss(table, LABELS, seeding), exact_cost(table, 3, seeding)
    exact = expectations.hit_and_miss(batch[:1], labels[:1], 3, 3, seeding, draws(1))
    assert np.ravel(exact) == pytest.approx([hit, miss], rel=1e-12)
    assert expectations.expectation(seeds_cost, batch[:1], 3, seeding, draws(1)) == pytest.approx(
        cost, rel=1e-12
    )
    monkeypatch.setattr(expectations, "MOST_ENUMERATED", 0)
    sampled = expectations.hit_and_miss(batch, labels, 3, 3, seeding, draws(count))
    assert agrees(sampled.hit, hit) and agrees(sampled.miss, miss)
    assert agrees(expectations.expectation(seeds_cost, batch, 3, seeding, draws(count)), cost)


@pytest.mark.parametrize("name", ["kmeans++", "greedy", "d-alpha"])
def test_a_weight_counts_as_so_many_points(name, draws, monkeypatch):
    seeding, weights = method("seeding", name, **OPTIONS), np.array([1, 3, 1, 2, 1, 4, 1])
    table = Problem.of_points(TIED.repeat(weights, axis=0)).table[0]
    hit, cost = hit_and_miss(table, LABELS.repeat(weights), seeding)[0], exact_cost(table, 3, seeding)
    for count in (1, 20_000):
        batch, labels = Problem.of_points(TIED, count, weights), np.tile(LABELS, (count, 1))
        assert agrees(expectations.hit_and_miss(batch, labels, 3, 3, seeding, draws(count)).hit, hit)
        assert agrees(expectations.expectation(seeds_cost, batch, 3, seeding, draws(count)), cost)
        monkeypatch.setattr(expectations, "MOST_ENUMERATED", 0)


@pytest.mark.parametrize("name", WITH_LAWS)
def test_on_many_points_the_means_are_those_of_plain_runs(name):
    cell = {"data": "balls", "n": 70, "k": 4, "gap": 1.0, "size_ratio": 5.0, "seeding": name} | OPTIONS
    pairs = {"hit": "hit_chance", "seeding_cost": "expected_seeding_cost", "cost": "expected_cost"}
    trials = measure(*pairs, *pairs.values())
    values = trials.compute([cell], range(6000), 0).values
    for plain, expected in pairs.items():
        assert agrees(values[plain][0] - values[expected][0], 0)
        assert trials.compute([cell], range(77, 78), 0).values[expected][0, 0] == values[expected][0, 77]


@pytest.mark.parametrize(("n", "chance"), [(12, 3**4 / 495), (100, 25**4 / 3921225)])
def test_uniform_seeding_has_its_formula_to_the_last_digits_that_check_compares(n, chance):
    cell = {"data": "balls", "n": n, "k": 4, "seeding": "uniform"}
    found = measure("hit_chance").compute([cell], range(3), 0).values["hit_chance"]
    assert found == pytest.approx(chance, rel=0, abs=1e-15)


def test_the_ratio_of_kmeans_plus_plus_at_a_wide_gap_is_the_one_from_importance_sampling():
    trials, cell = measure("expected_seeding_ratio"), {"data": "balls", "n": 100, "k": 4, "gap": 128.0}
    tally = Tally.of(trials.variables, trials.compute([cell], range(1000), 0))
    found = summaries_of(tally, trials.variables, 0.95, cell.get)
    low, high = (found[f"expected_seeding_ratio_{end}"].item() for end in ("lo", "hi"))
    assert low < 4.02 + 0.01 and 4.02 - 0.01 < high < low + 2 * 0.03 * 4.02  # that sampler's own error


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("hit_chance", {"seeding": "maximin"}, "no estimator for the seeding maximin"),
        ("hit_chance", {"k": 5, "true_k": 4}, "k=5 with 4 true clusters"),
        ("expected_seeding_cost", {"algorithm": "linkage-k"}, "linkage-k has none"),
        ("expected_cost", {"algorithm": "hartigan"}, "not for the algorithm hartigan"),
        ("expected_cost", {"seeding": "uniform"}, "one miss a run"),
        ("expected_seeding_ratio", {"seeding": "d-alpha", "alpha": 1.0}, "one miss a run"),
        ("expected_cost", {"restarts": 3}, "restarts=3"),
        ("cost", {"seeding": "trimmed", "empty": "stay"}, "own updates"),
    ],
)
def test_what_has_no_estimator_is_refused_by_name(name, cell, reason):
    with pytest.raises(IncompatibleError, match=reason):
        measure(name).profile({"data": "balls"} | cell)


def test_plan_suggests_only_what_every_cell_can_record(tmp_path):
    def advice(**fields):
        request = Request(None, ())
        experiment = {"measure": "recovery", "seeds": 9, "record": ["cost", "hit"]} | fields
        prepared = request.prepare(request.load(experiment), tmp_path / "cube.zarr")
        return expectations_advice(prepared.sweep, prepared.cells)

    assert "`expected_cost` for `cost`" in advice() and "`hit_chance` for `hit`" in advice()
    assert "expected_cost" not in advice(sweep={"algorithm": ["lloyd", "hartigan"]})
    assert not advice(sweep={"seeding": ["kmeans++", "maximin"]})
