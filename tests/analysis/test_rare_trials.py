"""Means whose costly trials are too rare to be drawn: every interval and verdict leaves room for them."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import runner
from benchmarks.coverage import COSTS, covered, intervals, true_means
from runner.core.intervals import skewed_mean

WIDE = {
    "measure": "seeding-hit",
    "seeds": 300,
    "record": ["seeding_ratio"],
    "sweep": {"seeding": ["kmeans++", "maximin"]},
    "fixed": {"n": 100, "k": 4, "gap": 128},
}
TRUTH, MAXIMIN = 4.02, 2.367


@pytest.mark.parametrize("gap", [4, 16, 128])
def test_the_intervals_of_costs_cover(gap):
    truth, (found,) = true_means(gap, 3000), intervals("recovery", {"gap": gap}, COSTS, 15_000, [100])
    for name in COSTS:
        assert covered(found, name, truth[name]) >= 0.93, name
    if gap == 128:
        assert truth["seeding_ratio"] == pytest.approx(TRUTH, rel=0.06)
        assert np.median(found["seeding_ratio_mean"]) < 2.1


def test_a_count_that_is_nearly_always_the_same_is_covered():
    names = ["iterations", "centroid_index"]
    (found,) = intervals("recovery", {"gap": 32}, names, 20_000, [100])
    assert (found["centroid_index_mean"] == 0).mean() > 0.3
    for name in names:
        assert covered(found, name, found[f"{name}_mean"].mean()) >= 0.93


@pytest.mark.parametrize("name", ["cost", "seeding_cost"])
def test_on_overlapping_data_they_are_nearly_students(run, name):
    cube = run(
        {"measure": "recovery", "seeds": 1000, "record": [name], "fixed": {"n": 100, "k": 4, "gap": -1}}
    )
    assert cube[f"{name}_hi"] - cube[f"{name}_lo"] < 1.2 * 2 * 1.96 * stats.sem(cube[name].values)
    assert "too rare" not in runner.show(cube)


@pytest.mark.parametrize("events", [0, 1, 5, 50])
def test_a_few_costly_trials_get_the_exact_poisson_limits(events):
    values = np.arange(10**5) < events
    powers = [np.sum((values - values.mean()) ** power) for power in (2, 3)]
    ends = 10**5 * np.array(skewed_mean(np.array(10**5), values.mean(), *powers, (0.0, 1.0), 0.95))
    exact = [stats.gamma.ppf(0.025, events) if events else 0, stats.gamma.ppf(0.975, events + 1)]
    assert ends == pytest.approx(exact, rel=0.01, abs=0.02)


def test_clusters_that_lie_apart_together_count_together(run):
    """Uniform seeding leaves one of two far groups without a seed once in 2,000 trials."""
    points = np.concatenate([np.arange(60) // 10 * 5.0, 1e4 + np.arange(60) // 10 * 5.0])[:, np.newaxis]
    points += np.random.default_rng(0).random(points.shape)
    fixed = {"data": points, "k": 12, "seeding": "uniform"}
    cube = run({"measure": "seeding-hit", "seeds": 100, "record": ["seeding_cost"], "fixed": fixed})
    assert cube["seeding_cost_hi"] > 3 / 100 * 60 * 1e8


def test_differences_ratios_marks_and_the_bootstrap_leave_room_too(run):
    cube = run(WIDE)
    assert cube["seeding_ratio_mean"][0] < 2.1 and cube["seeding_ratio_hi"][0] > TRUTH
    text = runner.show(cube, wide="seeding")
    assert "* 1." not in text and "* 2." not in text and "too rare" in text
    assert "record expected" not in text, "maximin would refuse it"
    gap = runner.difference(cube, "seeding", "kmeans++", "maximin")
    assert gap["difference_lo"] < TRUTH - MAXIMIN < gap["difference_hi"] < np.inf
    assert "too rare" in runner.show(gap)
    row = runner.table(cube, relative_to="seeding=maximin").iloc[0]
    assert row["seeding_ratio_relative_lo"] < TRUTH / MAXIMIN < row["seeding_ratio_relative_hi"]
    for statistic in (
        lambda each: each["seeding_ratio_mean"],
        lambda each: each["seeding_ratio"].mean("seed"),
    ):
        found = runner.bootstrap(cube, statistic, resamples=200)
        assert 1.9 < found["lo"][0] < TRUTH < found["hi"][0]
    median = runner.bootstrap(cube, lambda each: each["seeding_ratio"].median("seed"), resamples=100)
    assert median["hi"][0] < 2.1


def test_it_depends_on_neither_what_is_recorded_nor_what_is_kept_and_stop_goes_on(run):
    alone = run(WIDE)
    other = run(
        WIDE | {"record": ["seeding_ratio", "hit"], "keep": "summaries", "stop": {"relative": 0.05}}, "b.zarr"
    )
    assert (other["trials"] == 300).all()
    xr.testing.assert_allclose(alone["seeding_ratio_hi"], other["seeding_ratio_hi"])


def test_a_plug_ins_data_are_priced_too(run):
    Path("two.py").write_text(
        "import numpy as np, runner\n"
        "@runner.data('two')\n"
        "def two(n, k, rng):\n"
        "    labels = np.arange(n) % k\n"
        "    return rng.random((n, 1)) + 100 * labels[:, None], labels\n"
    )
    fixed = {"data": "two", "n": 20, "k": 2}
    cube = run(
        {"measure": "recovery", "seeds": 100, "record": ["cost"], "plugins": ["two.py"], "fixed": fixed}
    )
    assert cube["cost_hi"] == pytest.approx(3.69 / 100 * 5 * 100**2, rel=0.05)


@pytest.mark.parametrize("name", ["0.2.0/recovery", "0.2.0/summaries", "format-1/recovery"])
def test_an_older_cube_has_open_ends_in_every_format(name):
    path = Path(__file__).parents[1] / "release" / f"{name}.zip"
    cube = runner.open_cube(path)
    assert np.isposinf(cube["cost_hi"].values[cube["cost_trials"].values > 1]).all()
    for form, mark in [("table", ", ∞)"), ("markdown", ", ∞)"), ("latex", r", \infty)$"), ("csv", ",inf,")]:
        assert mark in runner.show(path, form, variables=["cost"])
    row = next(each for each in json.loads(runner.show(path, "json")) if each["cost_mean"])
    assert row["cost_hi"] is None and 0 < row["cost_lo"] < row["cost_mean"]
    assert "is open" in runner.show(path, variables=["cost"])
    if "cost" in cube:
        found = runner.bootstrap(path, lambda each: each["cost_mean"], resamples=200)
        assert np.isinf(found["hi"].values[cube["cost_trials"].values > 1]).mean() > 0.9


@pytest.mark.parametrize("restarts", [1, 2])
def test_a_caption_names_an_expectation_only_if_it_can_be_recorded(restarts, run):
    fixed = {"n": 40, "gap": 100, "restarts": restarts}
    text = runner.show(run({"measure": "recovery", "seeds": 20, "record": "cost", "fixed": fixed}))
    assert "too rare" in text and ("record expected_cost" in text) == (restarts == 1)


def test_a_users_own_or_derived_cost_decides_nothing_where_a_miss_may_be_unseen(run):
    Path("own.py").write_text(
        "import runner\n"
        "@runner.quantity('own', runner.Meaning(better='lower'))\n"
        "def own(points, seeds):\n    return ((points[:, None] - seeds) ** 2).sum(2).min(1).sum()\n"
    )
    experiment = WIDE | {"plugins": "own.py", "record": ["own"], "fixed": {"n": 100, "k": 4}}
    # At the wide gap k-means++ costs 182 on average, and 90 in the runs that miss no cluster.
    experiment["bounds"] = {"true": {"of": "own", "at_least": "140", "when": "seeding == 'kmeans++'"}}
    experiment["sweep"] = WIDE["sweep"] | {"gap": [-1, 200]}
    cube = run(experiment)
    plain = cube.sel(seeding="kmeans++")
    assert plain["own_hi"].sel(gap=200) < 100 and plain["own_doubtful"].values.tolist() == [False, True]
    assert runner.check(cube)["true"].sel(seeding="kmeans++", gap=200) == "undecided"
    assert runner.difference(cube, "seeding", "kmeans++", "maximin")["difference_doubtful"].sel(gap=200)
    assert runner.table(cube, wide="seeding")["own_best"].astype(bool).tolist() == [True, False]
    relative = runner.table(cube, relative_to={"seeding": "maximin"}, sel={"gap": 200})
    assert relative["own_relative_doubtful"].all()

    costs = run(WIDE | {"record": ["seeding_cost"]}, "costs.zarr")
    costs["twice"] = 2 * costs["seeding_cost"]
    assert runner.table(costs, variables=["twice"])["twice_doubtful"].all()


def test_a_band_that_runs_off_the_panel_does_so_at_once(run):
    cube = run(WIDE | {"sweep": {"gap": [2, 200]}, "fixed": {"n": 100}})
    (axes,) = runner.plot(cube, log_x=False, bounds=False).axes
    top, band = axes.get_ylim()[1], axes.collections[0].get_paths()[0]
    assert cube["seeding_ratio_hi"].sel(gap=200) > 10 * top
    assert band.contains_point((50, 0.99 * top))


def test_a_bound_of_ones_own_is_judged_on_the_variable_that_it_names(run, cli):
    bound = {"mine": {"of": "hit", "at_least": "0.999"}}
    cube = run({"measure": "seeding-hit", "seeds": 100, "record": ["hit_chance", "hit"], "bounds": bound})
    refuted = cli("check", "cube.zarr").out.splitlines()[-1].split()
    assert refuted[0] == "mine" and float(refuted[2]) == pytest.approx(cube["hit_rate"].item())
