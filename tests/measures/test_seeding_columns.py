"""The columns of a seeding paper, against scikit-learn and plain NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

import runner
from runner.clustering.partitions.information import adjusted_mutual_information
from tests.measures.stages import stages_of

COLUMNS = ["centroid_index", "seeding_cost", "iterations", "planted_ratio", "ami", "hit", "variational_ratio"]


def means(points, labels):
    return np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


@pytest.mark.parametrize("restarts", [1, 3])
@pytest.mark.parametrize("algorithm", ["lloyd", "kernel"])
@pytest.mark.parametrize("seeding", ["uniform", "pca-part"])
def test_each_column_is_what_its_replayed_trial_shows(run, algorithm, seeding, restarts):
    fixed = {"algorithm": algorithm, "seeding": seeding, "restarts": restarts, "n": 90, "k": 6, "gap": 0}
    experiment = {"measure": "recovery", "seeds": 6, "record": COLUMNS, "fixed": fixed | {"layout": "grid"}}
    cube = run(experiment)
    for seed, stages in enumerate(stages_of(cube, experiment)):
        stored = {name: cube[name].values[seed] for name in COLUMNS}
        points, planted, answer = stages["data"], stages["planted"], stages["answer"]
        centres = stages["centres"] if seeding == "pca-part" else points[stages["seeds"]]
        squared, model = cdist(points, centres, "sqeuclidean"), KMeans(6, init=centres, tol=0).fit(points)
        between = cdist(means(points, answer), means(points, planted))
        assert stored["seeding_cost"] == pytest.approx(squared.min(axis=1).sum())
        assert stored["hit"] == (len(set(planted[squared.argmin(axis=0)])) == 6)
        assert stored["centroid_index"] == 6 - min(len(set(between.argmin(axis))) for axis in (0, 1))
        assert stored["ami"] == pytest.approx(adjusted_mutual_info_score(planted, answer))
        true_cost = np.square(points - means(points, planted)[planted]).sum()
        assert stored["planted_ratio"] == pytest.approx(model.inertia_ / true_cost)
        assert stored["iterations"] == max(model.n_iter_, 2)


def test_adjusted_mutual_information_agrees_with_scikit_learn_and_leaves_noise_out():
    rng = np.random.default_rng(0)
    answers = np.array([rng.integers(0, k, 40) for k in (1, 2, 5, 30, 1)] + [np.arange(40)], np.int32)
    references = np.array([rng.integers(-1, k, 40) for k in (3, 2, 9, 4, 1, 3)], np.int32)
    expected = [
        adjusted_mutual_info_score(b[b >= 0], a[b >= 0]) for a, b in zip(answers, references, strict=True)
    ]
    assert adjusted_mutual_information(answers, references) == pytest.approx(expected, abs=1e-10)


def test_an_algorithm_without_a_seeding_lacks_only_the_columns_of_seeds(run):
    sweep, record = {"algorithm": ["lloyd", "linkage-k"]}, ["recovered", "hit", "iterations"]
    cube = run({"measure": "recovery", "seeds": 5, "record": record, "sweep": sweep, "fixed": {"n": 20}})
    counts = cube[record].count("seed").sel(algorithm=["lloyd", "linkage-k"])
    assert counts.to_dataarray().values.tolist() == [[5, 5], [5, 0], [5, 0]]


def test_data_without_labels_run_if_no_recorded_quantity_needs_them(run):
    np.savetxt("line.txt", [0, 1, 10, 11])
    experiment = {
        "measure": "recovery",
        "seeds": 4,
        "fixed": {"data": "line.txt", "k": 2, "seeding": "maximin"},
    }
    with pytest.raises(runner.InputError, match=r"`record` only what needs none \(cost, .*seeding_cost"):
        run(experiment)
    cube = run(experiment | {"record": ["cost", "seeding_cost", "iterations"]})
    assert [float(cube[f"{name}_mean"]) for name in ("cost", "seeding_cost", "iterations")] == [1, 2, 2]


def test_a_table_says_where_the_true_labels_cannot_be_recovered(run):
    iris = run({"measure": "recovery", "seeds": 20, "fixed": {"data": "sklearn:iris"}})
    assert iris["recovered_rate"] == 0 < iris["located_rate"]
    assert "always 0 for k-means: see `located`" in " ".join(runner.show(iris).split())
    np.savetxt("apart.txt", [[0, 0], [1, 0], [10, 1], [11, 1]])
    apart = run(
        {"measure": "recovery", "seeds": 2, "fixed": {"data": "apart.txt", "labels": 1}}, "apart.zarr"
    )
    assert "always 0" not in runner.show(apart)


def test_on_norm_25_kmeans_plus_plus_costs_15_a_point_and_uniform_seeding_thousands_of_times_that(run):
    fixed, sweep = {"data": "mixture", "n": 10_000, "k": 25, "dim": 15}, {"seeding": ["kmeans++", "uniform"]}
    cube = run({"measure": "recovery", "seeds": 9, "record": ["cost"], "sweep": sweep, "fixed": fixed})
    median = cube["cost"].median("seed") / 10_000
    assert median.sel(seeding="kmeans++") == pytest.approx(15, rel=0.01)
    assert median.sel(seeding="uniform") > 2000 * 15


def test_the_sizes_can_be_swept_in_place_of_n_and_the_ratio(run):
    sweep = {"smallest_size": [1, 5], "points_per_cluster": [4, 10]}
    experiment = {
        "measure": "seeding-hit",
        "seeds": 1,
        "sweep": sweep,
        "fixed": {"k": 2, "seeding": "uniform"},
    }
    cube = run(experiment)
    assert "n" not in cube.coords and "size_ratio" not in cube.coords
    assert cube["bound_uniform_exact"].values.ravel() == pytest.approx(
        [7 / 28, 19 / 190, np.nan, 75 / 190], nan_ok=True
    )
    with pytest.raises(runner.InputError, match="n: nothing that runs"):
        run(experiment, set={"n": 30})


@pytest.mark.parametrize("measure", ["seeding-hit", "recovery"])
def test_the_seeding_ratio_divides_by_the_optimum(run, measure):
    np.savetxt("line.txt", [0, 2, 10, 12])
    fixed, record = {"data": "line.txt", "k": 2, "seeding": "uniform"}, ["seeding_ratio"]
    cube = run({"measure": measure, "seeds": 40, "record": record, "fixed": fixed})
    assert set(cube["seeding_ratio"].values.tolist()) == {8 / 4, (64 + 100) / 4}
