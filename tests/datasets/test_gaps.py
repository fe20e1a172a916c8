"""What certify says of the gap, and what stops it."""

import json
import signal
import time

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine

import runner
from runner.cli.certifying import rounded_down, share_rounded_up
from runner.core.errors import InputError
from runner.datasets import certifying, time_limit

HARD = np.random.default_rng(0).normal(size=(120, 50))


@pytest.mark.parametrize(
    ("data", "k", "published"),
    [(load_iris, 5, 46.4461820513), (load_iris, 10, 25.834055), (load_wine, 3, 2370689.7)],
)
def test_published_optima_are_proved(data, k, published):
    found = runner.certify(data().data, k, budget=10**8)
    assert (found.verdict, found.cost) == ("optimal", pytest.approx(published, rel=3e-8))
    assert 0 <= found.optimality_gap == 1 - found.lower_bound / found.cost <= 1e-10


def test_a_beaten_partition_is_measured_against_the_optimum(cli):
    found = json.loads(cli("certify", "sklearn:iris", "--json").out)
    assert found["lower_bound"] == pytest.approx(78.8514414261, rel=2e-10)
    assert found["optimality_gap"] == pytest.approx(1 - 78.8514414261 / 89.2974)
    assert "within 12% of the optimum. The cheaper one is optimal" in cli("certify", "sklearn:iris").out


def test_a_tolerance_stops_short_of_a_proof():
    found = runner.certify(HARD, 3, tolerance=0.05, budget=10**9)
    assert (found.verdict, found.certificate) == ("undecided", None) and "`tolerance`" in found.reason
    assert 1e-10 < found.optimality_gap <= 0.05
    assert found.cost <= KMeans(3, n_init=20, random_state=0).fit(HARD).inertia_


@pytest.mark.parametrize("distances", [False, True])
def test_the_least_budget_gives_the_spectral_bound(distances):
    found = runner.certify(squareform(pdist(HARD)) if distances else HARD, 3, distances=distances, budget=1)
    tail = (np.linalg.svd(HARD - HARD.mean(axis=0), compute_uv=False)[2:] ** 2).sum()
    assert found.lower_bound == pytest.approx(tail) and "`budget`" in found.reason


def test_the_time_limit_stops_a_search_that_its_budget_would_not():
    found = runner.certify(HARD, 3, time_limit=0.3, budget=10**15)
    assert "`time_limit`" in found.reason and 0 < found.lower_bound < found.cost


def test_a_given_budget_lifts_the_default_time_limit(monkeypatch):
    monkeypatch.setattr(certifying, "TIME_LIMIT", 1e-6)
    assert "`time_limit`" in runner.certify(HARD, 3).reason
    assert runner.certify(load_wine().data, 3, budget=100_000_000).verdict == "optimal"


def test_generate_and_augment_never_look_at_the_clock(monkeypatch):
    monkeypatch.setattr(time_limit, "time", None)
    assert runner.augment(load_wine().data, k=3, count=1)[0].record["verdict"] == "optimal"
    made = runner.generate(set={"data": "gaussian", "n": 300, "k": 6, "gap": 0.0})
    assert made.record["verdict"] != "undecided"


def test_ctrl_c_prints_the_best_so_far(cli, monkeypatch):
    shown = []

    def interrupt(seconds, cost, bound):
        shown.append(bound)
        if bound > 0:
            signal.raise_signal(signal.SIGINT)
            time.sleep(1)
        return real(seconds, cost, bound)

    real = time_limit.Progress
    monkeypatch.setattr(time_limit, "Progress", interrupt)
    np.save("hard.npy", HARD)
    printed = cli("certify", "hard.npy", "-k", 3, "--budget", 10**15)
    assert printed.code == 130
    assert "interrupted" in printed.out and "% of the optimum" in printed.out


@pytest.mark.parametrize(
    "limit",
    [{"tolerance": -1}, {"tolerance": 1}, {"tolerance": np.nan}, {"time_limit": 0}, {"time_limit": "1m"}],
)
def test_a_bad_limit_is_named(limit):
    with pytest.raises(InputError, match=next(iter(limit))):
        runner.certify(HARD, 3, **limit)


def test_printing_never_rounds_in_favour_of_the_claim():
    assert rounded_down(2 / 3) == "0.666666666666"
    gaps = (0, 1e-10, 0.004, 0.00401, 0.999)
    assert [share_rounded_up(each) for each in gaps] == ["0%", "1e-10", "0.4%", "0.41%", "100%"]
