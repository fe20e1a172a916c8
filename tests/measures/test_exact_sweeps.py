"""The measures that rest on the exact solver and the criteria, run as a sweep runs them."""

import dataclasses
import functools

import numpy as np
import pytest

import runner
from runner.clustering.data.fixed import FixedData
from runner.clustering.geometry.problem import Points
from runner.clustering.transforms.classes import ClassViolationError
from runner.core.errors import IncompatibleError
from runner.core.measure import State
from runner.core.registry import Method
from runner.measures.batched import BatchedMeasure
from runner.measures.catalogue import built_in

SMALL = {"data": "gaussian", "n": 12, "k": 2, "cluster_sizes": (10, 2), "gap_unit": "variational"}
PAIR = {"data": "gaussian", "n": 20, "k": 2, "gap": 1.2, "algorithm": "range-k", "k_max": 4, "shrink": 0.05}


def run(name, seeds, cell, registry=None, record=None):
    registry = registry or built_in()
    variables = registry.methods["measure", name].variables
    measure = BatchedMeasure(name, tuple(v for v in variables if not record or v.name in record), registry)
    measure.profile(cell)
    outcomes = measure.compute([cell], range(seeds), 0)
    return {"state": outcomes.state[0]} | {key: values[0] for key, values in outcomes.values.items()}


def with_data(points, labels):
    registry, data = built_in(), FixedData(np.array(points, float), False, np.array(labels, np.int32))
    registry.add(Method("data", "mine", lambda *, k: data.source(k), "", ("k",)))
    return registry


@functools.cache
def broken(transform, gap, seeds=2000):
    cell = SMALL | {"algorithm": "exact", "transform": transform, "gap": gap, "shrink": 0.05, "verify": True}
    results = run("preservation", seeds, cell)
    assert (results["state"] == State.DONE).all()
    return results["preserved"] == 0


@pytest.mark.parametrize(
    ("gap", "worst_case", "subgroups"),
    [(0.1, 0.449, 0.109), (0.2, 0.496, 0.106), (0.3, 0.379, 0.063), (0.4, 0.11, 0.008), (0.5, 0.007, 0)],
)
def test_optima_break_at_the_rates_of_an_independent_enumeration(gap, worst_case, subgroups):
    assert not broken("centric", gap).any()
    for transform, rate in (("worst-case", worst_case), ("subgroups", subgroups)):
        error = np.sqrt(max(rate, 0.001) * (1 - rate) / 1000)  # of a difference of two rates in 2,000 trials
        assert broken(transform, gap).mean() == pytest.approx(rate, abs=3.5 * error)
    assert not (broken("subgroups", gap) & ~broken("worst-case", gap)).any()


@pytest.mark.parametrize("gap", [0.87, 1.2])
@pytest.mark.parametrize("transform", ["centric", "subgroups", "worst-case"])
def test_no_optimum_breaks_above_the_sharp_ratio(transform, gap):
    assert not broken(transform, gap, 500).any()


def test_fragility_finds_what_worst_case_breaks():
    results = run("fragility", 500, SMALL | {"algorithm": "exact", "gap": 0.3, "shrink": 0.05})
    assert np.array_equal(results["fragile"], broken("worst-case", 0.3, 500))
    assert np.array_equal(results["fragile"], results["margin"] < 0)


@pytest.mark.parametrize(
    ("criterion", "transform"),
    [("variational", "scale"), ("residual", "scale"), ("variational", "relative"), ("residual", "excess")],
)
def test_range_k_keeps_separated_clusters(criterion, transform):
    cell = PAIR | {"criterion": criterion, "gap_unit": criterion, "transform": transform}
    results = run("preservation", 500, cell)
    done = results["state"] == State.DONE
    assert done.mean() > 0.98
    assert (results["preserved"][done] == 1).all()


def test_range_k_mostly_loses_them_to_subgroups():
    results = run("preservation", 500, PAIR | {"gap_unit": "variational", "transform": "subgroups"})
    assert (results["preserved"] == 0).mean() > 0.5


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [0, 1, 1, 0]])
def test_for_exact_a_tie_preserves(labels):
    cell = {"data": "mine", "k": 2, "algorithm": "exact", "transform": "scale", "reference": "planted"}
    results = run("preservation", 1, cell, with_data([(0, 0), (0, 1), (1, 1), (1, 0)], labels))
    assert [results[name][0] for name in ("preserved", "control", "cost_ratio")] == [1, 1, 1]


def test_for_exact_a_dearer_partition_fails_the_control():
    cell = {"data": "mine", "k": 2, "algorithm": "exact", "transform": "scale", "reference": "planted"}
    results = run("preservation", 1, cell, with_data([[0], [4], [7]], [0, 0, 1]))
    assert [results[name][0] for name in ("preserved", "control", "cost_ratio")] == [0, 0, 8 / 4.5]


@pytest.mark.parametrize("measure", ["preservation", "recovery", "fragility", "separation"])
def test_a_spent_budget_abstains(measure):
    record = ["optimal"] if measure == "separation" else None
    results = run(measure, 20, SMALL | {"algorithm": "exact", "gap": 0.6, "budget": 1}, record=record)
    assert (results["state"] == State.ABSTAINED).all()


def test_fragility_can_say_which_partitions_were_optimal():
    cell = SMALL | {"gap": 0.25, "reference": "planted", "shrink": 0.05}
    experiment = {"seeds": 60, "record": ["fragile", "optimal"], "fixed": cell}
    both = runner.lazy(experiment | {"measure": "fragility"}).compute()
    enumerated = run("preservation", 60, cell | {"algorithm": "exact", "transform": "worst-case"})
    assert 0 < both["optimal"].sum() < 60
    assert (both["optimal"].values == enumerated["control"]).all()
    assert not (both["fragile"].values * enumerated["preserved"]).any()


def test_verify_stops_a_transform_that_leaves_its_class():
    registry, cell = built_in(), {"data": "balls", "n": 20, "transform": "kleinberg"}
    honest = registry.methods["transform", "kleinberg"]

    def doubled(batch, labels, draws, *, shrink):
        return Points(2 * batch.points), np.ones(len(batch), bool)

    registry.add(dataclasses.replace(honest, function=doubled))
    assert run("preservation", 5, cell, registry)["preserved"].all()
    with pytest.raises(ClassViolationError, match="grew by 100%"):
        run("preservation", 5, cell | {"verify": True}, registry)


@pytest.mark.parametrize("unit", ["variational", "residual", "absolute"])
@pytest.mark.parametrize("gap", [0.9, 1.0, 1.1])
def test_separation_reads_back_the_dial(unit, gap):
    results = run("separation", 20, {"data": "gaussian", "n": 30, "k": 3, "gap_unit": unit, "gap": gap})
    assert results[f"{unit}_ratio"] == pytest.approx(np.full(20, gap))
    assert (results[unit] == (gap > 1)).all()
    assert (results["optimal"] == 1).all()


def test_a_perfect_ball_partition_need_not_be_optimal():
    registry = with_data([[-1]] * 10 + [[1]] * 10 + [[5]], [0] * 20 + [1])
    results = run("separation", 1, {"data": "mine", "k": 2}, registry)
    assert (results["perfect_ball"][0], results["perfect_ball_ratio"][0], results["optimal"][0]) == (
        1,
        1.25,
        0,
    )


def test_separation_needs_no_solver_unless_optimal_is_recorded():
    results = run("separation", 5, SMALL | {"gap": 0.6, "budget": 1}, record=["core"])
    assert (results["state"] == State.DONE).all()


def test_separation_refuses_noise():
    with pytest.raises(IncompatibleError, match="noise"):
        run("separation", 1, {"data": "balls", "noise": 0.1})
