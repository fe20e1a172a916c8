"""The search's instances, checked by plain enumeration that shares no code with the product."""

import itertools
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import runner
from tests.support import ROOT

GREEDY_OVER_PLAIN = "expected_seeding_cost[seeding=greedy] / expected_seeding_cost[seeding=kmeans++]"


def worst(formula, **options):
    return runner.worst(formula, progress=False, **options)


def exactly(frame):
    """Return the squared distances, the weights and the labels, with numbers as they print."""
    points = [[Fraction(str(x)) for x in row] for row in frame.filter(regex=r"^x\d").to_numpy()]
    table = [[sum((x - y) ** 2 for x, y in zip(p, q, strict=True)) for q in points] for p in points]
    return (
        table,
        [Fraction(str(w)) for w in frame.get("weight", [1] * len(frame))],
        frame["label"].astype(int).tolist(),
    )


def stored(name):
    return exactly(pd.read_csv(ROOT / "results" / "worst" / f"{name}.csv", dtype=str))


def tabled(name):
    return pd.read_csv(ROOT / "results" / "tables" / "worst.csv", index_col="instance").loc[name, "value"]


def cost(table, weights, labels):
    total = 0
    for label in set(labels):
        rows = [row for row, own in enumerate(labels) if own == label]
        pairs = sum(weights[i] * weights[j] * table[i][j] for i in rows for j in rows)
        total += pairs / (2 * sum(weights[i] for i in rows))
    return total


def optimum(table, weights, k):
    return min(cost(table, weights, each) for each in itertools.product(range(k), repeat=len(table)))


def expected(table, weights, k, draws=1, value=None, seeds=()):
    """Follow every tuple of draws, of which the cheapest is kept."""

    def masses(seeds):
        return [w * min((table[seed][row] for seed in seeds), default=1) for row, w in enumerate(weights)]

    if len(seeds) == k:
        return value(seeds) if value else sum(masses(seeds))
    own, chances = masses(seeds), {}
    for drawn in itertools.product(np.flatnonzero(own).tolist(), repeat=draws if seeds else 1):
        kept = min(drawn, key=lambda row: sum(masses((*seeds, row)))) if len(drawn) > 1 else drawn[0]
        chances[kept] = chances.get(kept, 0) + math.prod(own[row] / sum(own) for row in drawn)
    return sum(
        each * expected(table, weights, k, draws, value, (*seeds, row)) for row, each in chances.items()
    )


def overturned_at(table, weights, labels, shrink):
    """Return the variational ratio of an optimum on a line that some shrinking within clusters overturns."""
    n, own = len(labels), cost(table, weights, labels)
    end = max(range(n), key=table[0].__getitem__)
    order = sorted(range(n), key=table[end].__getitem__)
    rivals = [[int(row in order[:cut]) for row in range(n)] for cut in range(1, n)]
    assert own <= min(cost(table, weights, each) for each in rivals), "on a line an optimum is a cut"

    def wins(rival):
        is_shrunk = [[labels[i] == labels[j] and rival[i] == rival[j] for j in range(n)] for i in range(n)]
        is_smaller = [rival.count(rival[i]) < labels.count(labels[i]) for i in range(n)]
        after = [
            [table[i][j] * shrink ** (2 * is_shrunk[i][j] * is_smaller[i]) for j in range(n)]
            for i in range(n)
        ]
        return cost(after, weights, rival) < cost(after, weights, labels)

    assert any(map(wins, sorted(rivals, key=lambda each: abs(sum(each) - n / 2))))
    return math.sqrt(
        min(table[i][j] for i in range(n) for j in range(n) if labels[i] != labels[j]) / (2 * own)
    )


@pytest.mark.parametrize(("name", "k", "least"), [("plain_k2", 2, 4.98), ("plain_k3", 3, 5.6)])
def test_the_stored_instances_for_kmeans_plus_plus(name, k, least):
    table, weights, _ = stored(name)
    ratio = expected(table, weights, k) / optimum(table, weights, k)
    assert (len(table), ratio >= least, float(ratio)) == (k + 2, True, pytest.approx(tabled(name), rel=1e-5))


def test_the_stored_instance_on_which_greedy_loses():
    table, weights, _ = stored("greedy_k3")
    ratio = expected(table, weights, 3, draws=3) / expected(table, weights, 3)
    assert (len(table), ratio >= 1.58, float(ratio)) == (
        4,
        True,
        pytest.approx(tabled("greedy_k3"), rel=1e-5),
    )


@pytest.mark.parametrize("m", [2, 4, 8, 16, 32])
def test_the_stored_optima_are_overturned_below_the_proved_ratio(m):
    table, weights, labels = stored(f"gap_m{m}")
    ratio = overturned_at(table, weights, labels, Fraction(1, 100))
    assert min(map(labels.count, labels)) == m
    assert ratio == pytest.approx(tabled(f"gap_m{m}"), rel=1e-5) and ratio <= math.sqrt((m + 1) / (2 * m))


def test_the_stored_instance_nearest_to_the_unproved_bound():
    table, weights, labels = stored("ball_n8")
    hit = expected(table, weights, 4, value=lambda seeds: len({labels[row] for row in seeds}) == 4)
    assert 27 / 31 * 9 / 13 * 3 / 7 / hit == pytest.approx(tabled("ball_n8"), rel=1e-5)


def test_a_search_gives_short_numbers_and_their_exact_value(cli, run):
    printed = cli("worst", "expected_seeding_ratio", "--set", "n=4", "--target", 4.98, "--json")
    found = json.loads(printed.out)
    table, weights, labels = exactly(pd.read_csv("results/worst-1.csv"))
    assert Fraction(found["exact"]) == expected(table, weights, 2) / optimum(table, weights, 2) >= 4.98
    assert cost(table, weights, labels) == optimum(table, weights, 2)
    assert max(len(str(abs(x))) for row in found["points"] for x in row) <= 6
    assert Path("results/worst-1.png").read_bytes().startswith(b"\x89PNG")
    fixed = {"data": "results/worst-1.csv", "labels": "label", "weights": "weight"}
    cube = run({"measure": "seeding-hit", "seeds": 1, "record": "expected_seeding_ratio", "fixed": fixed})
    assert cube["expected_seeding_ratio_mean"] == pytest.approx(found["value"])
    assert "exists" in cli("worst", "cost", "-o", "results/worst-1.csv").err


def test_the_weights_of_a_saved_instance_are_never_taken_for_a_coordinate():
    saved = ROOT / "results/worst/plain_k2.csv"
    with pytest.raises(runner.InputError, match="seems to hold the points' weights"):
        runner.certify(saved, labels="label")
    with pytest.raises(runner.InputError, match="seems to hold the points' weights"):
        runner.certify(pd.read_csv(saved).rename(columns=str.upper), labels="LABEL")
    assert runner.certify(saved, labels="label", weights="weight").verdict == "optimal"
    people = pd.DataFrame({"height": [150, 152, 190, 191], "weight": [50, 52, 90, 93]})
    assert runner.certify(people, k=2).cost == pytest.approx(9)


def test_each_quantity_takes_its_own_settings():
    found = worst(GREEDY_OVER_PLAIN, set={"k": 3, "n": 4}, target=1.2)
    table, weights, _ = exactly(found.frame())
    assert found.exact == expected(table, weights, 3, draws=3) / expected(table, weights, 3) >= 1.2
    assert "Other data may give more" in str(found)


def test_an_optimum_is_overturned_at_a_wide_gap():
    where = "optimal and margin < 0 and min_size >= 2"
    found = worst("variational_ratio", where=where, set={"n": 5, "dim": 1, "lambda": 0.1}, target=0.81)
    assert found.weights is None and np.bincount(found.labels).min() >= 2
    assert 0.81 <= found.value == pytest.approx(overturned_at(*exactly(found.frame()), Fraction(1, 10)))


def test_a_sampled_value_is_not_flattered():
    """Two distinct rows of four fall in different pairs with the chance 2/3, wherever they lie."""
    found = worst("hit", set={"seeding": "uniform", "cluster_sizes": [2, 2]}, starts=1)
    low, high = found.interval
    assert found.value == pytest.approx(2 / 3, abs=0.012)  # the best of the search's own samples is above 0.7
    assert high - low == pytest.approx(2 * 1.96 * math.sqrt(2 / 9 / 20_000), rel=0.03)
    assert low < found.value < high and found.exact is None and found.seeds == 20_000


def test_the_time_limit_ends_a_search_after_its_first_start():
    assert worst("expected_seeding_ratio", time_limit=1e-9).starts == 1


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("expected_seeding_ration", {}, 'Did you mean "expected_seeding_ratio"'),
        ("cost[seeding=gredy]", {}, 'Did you mean "greedy"'),
        ("cost[gap=2]", {}, "nothing that runs"),
        ("variational_ratio", {"set": {"seeding": "greedy"}}, "nothing that the formula"),
        ("cost ** 9 ** 9", {}, "too large a power"),
        ("log(k)", {}, "names no quantity"),
        ("cost", {"where": "cost"}, "yes or no"),
        ("cost", {"set": {"n": 1000}}, "out of range"),
        ("expected_cost[seeding=maximin]", {}, "no estimator"),
        ("expected_seeding_cost", {"where": "expected_seeding_cost < -1", "starts": 1}, "found no data"),
    ],
)
def test_a_wrong_question_is_refused(formula, options, message):
    with pytest.raises(runner.AxiomsweepError, match=message):
        worst(formula, **options)
