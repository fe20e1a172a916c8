"""certify, generate, augment and RangeKMeans."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

import runner
from runner.core.errors import InputError
from tests.clustering.exhaustive import KINDS, awkward, canonical, costs, partitions


def assert_unbeaten(points, labels):
    ours = sum(
        ((points[labels == each] - points[labels == each].mean(axis=0)) ** 2).sum() for each in set(labels)
    )
    k = len(set(labels))
    centres = points[np.random.default_rng(0).random((400, len(points))).argsort(axis=1)[:, :k]]
    for _ in range(10):  # Lloyd's iteration, from all those starts at once
        squared = cdist(centres.reshape(-1, points.shape[1]), points, "sqeuclidean").reshape(400, k, -1)
        members = squared.argmin(axis=1)[:, None] == np.arange(k)[:, None]
        centres = members @ points / np.maximum(members.sum(axis=2, keepdims=True), 1)
    assert squared.min(axis=1).sum(axis=1).min() == pytest.approx(ours, rel=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_verdicts_and_existence_agree_with_enumeration(kind):
    batch, rng, every = awkward(kind, 7, 3, 15), np.random.default_rng(0), partitions(7, 3)
    for trial in range(15):
        squared = batch.table[trial]
        data = np.sqrt(squared) if batch.is_table else batch.array[trial].T
        least = costs(squared, every).min()
        best = runner.certify(data, 3, distances=batch.is_table)
        assert (best.verdict, best.cost) == ("optimal", pytest.approx(least))
        given = every[rng.integers(len(every))]
        judged = runner.certify(data, labels=given, distances=batch.is_table)
        assert judged.verdict == ("optimal" if np.isclose(costs(squared, given), least) else "not-optimal")
        assert judged.verdict == "optimal" or costs(squared, judged.cheaper_labels) < judged.cost
        gaps = np.where(every[:, :, None] != every[:, None], squared, np.inf).min(axis=(1, 2))
        pairs = np.array([np.bincount(each).min() >= 2 for each in every])
        assert (
            judged.criteria["variational"].exists == (pairs & (gaps > 2 * costs(squared, every) + 1e-9)).any()
        )


def test_iris_has_no_variational_partition_and_its_labels_are_not_optimal(cli):
    printed = cli("certify", "sklearn:iris", "--json", "--plot", "iris.svg")
    found = json.loads(printed.out)
    assert (found["verdict"], found["criteria"]["variational"]["exists"]) == ("not-optimal", False)
    assert (found["cost"], found["cheaper"]["cost"]) == pytest.approx((89.2974, 78.8514414261))
    assert "150 rows, 4 features" in printed.err
    assert "not-optimal" in Path("iris.svg").read_text()


def test_without_a_proof_the_verdict_is_undecided():
    found = runner.certify(np.random.default_rng(0).random((200, 3)), 5, budget=10**5)
    assert (found.verdict, found.certificate, found.criteria["sharp"].exists) == ("undecided", None, None)


def test_k_max_lists_every_level_of_nested_structure(cli):
    np.savetxt("nested.txt", np.add.outer([0, 20, 1000, 1020], [0, 0.5, 1]).ravel())
    assert json.loads(cli("certify", "nested.txt", "--k-max", 6, "--json", "--plot", "a.png").out)[
        "structure"
    ] == [2, 4]
    assert "k = 2, 4" in cli("certify", "nested.txt", "--k-max", 6).out


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"data": [0, 1, np.nan], "k": 2}, "row 3 has no value"),
        ({"data": [0, 0, 5], "k": 3}, "2 distinct points"),
        ({"data": [0, 1]}, "with `k`"),
        ({"data": [0, 1, 2], "k": 3, "labels": [0, 0, 1]}, "2 clusters"),
        ({"data": [[0, 1], [2, 0]], "k": 2, "distances": True}, "symmetric"),
    ],
)
def test_bad_input_is_named(arguments, expected):
    with pytest.raises(InputError, match=expected):
        runner.certify(**arguments)


@pytest.mark.parametrize("data", ["balls", "two-lump", "elongated"])
def test_kmeans_never_beats_what_is_called_optimal(data):
    verdicts = set()
    for seed, gap in enumerate([0.1, 0.4, 0.8, 1.1]):
        made = runner.generate(
            set={"data": data, "n": 24, "k": 3, "size_ratio": 4, "gap_unit": "variational", "gap": gap},
            seed=seed,
        )
        verdicts.add(made.record["verdict"])
        if made.record["verdict"] == "optimal":
            assert_unbeaten(made.values, made.labels)
        assert_unbeaten(made.values, runner.certify(made.values, 3).labels)
        for options in ({"k": 3}, {"labels": made.labels, "separate": True}):
            for each in runner.augment(made.values, count=2, shrink=0.1, seed=seed, **options):
                assert_unbeaten(each.values, each.labels)
    assert verdicts == {"optimal", "not-optimal"}


@pytest.mark.parametrize(
    ("name", "settings", "flags"),
    [
        ("a.csv", "dim=3", "--labels label"),
        ("a.npy", "dim=3", "--labels -1"),
        ("a.csv", "data=random-table", "--distances --labels a.labels.csv"),
        ("a.npy", "lingoes=9", "--distances --labels a.labels.csv"),
    ],
)
def test_what_generate_writes_certify_reads(name, settings, flags, cli):
    words = ("generate", "-o", name, "--set", "n=30", "--set", "gap_unit=residual", "--set", settings)
    assert "The labels are optimal" in cli(*words).out
    record, found = (
        json.loads(Path("a.json").read_text()),
        json.loads(cli("certify", name, *flags.split(), "--json").out),
    )
    assert (found["certificate"], found["cost"]) == (
        record["certificate"],
        pytest.approx(record["cost"], rel=1e-12),
    )
    assert found["criteria"]["residual"]["ratio"] == pytest.approx(2)
    assert found["labels"] != sorted(found["labels"])
    assert cli(*words).code == 2


def test_a_column_of_labels_is_never_silently_a_feature(cli):
    runner.generate("a.csv", set={"n": 20})
    assert "--labels" in cli("certify", "a.csv", "-k", 4).err


def test_generate_gives_a_sweeps_data_and_certifies_no_noise(run):
    settings = {"n": 20, "noise": 0.1}
    made = runner.generate(set=settings, seed=3)
    trial = runner.replay(run({"measure": "seeding-hit", "seeds": 4, "fixed": settings}), seed=3)
    assert sorted(made.values.tolist()) == sorted(trial.stages["data"].tolist())
    assert (made.record["verdict"], (made.labels == -1).sum()) == ("undecided", 2)


@pytest.mark.parametrize("transform", ["centric", "kleinberg"])
def test_augmented_tables_keep_their_optimum(transform):
    squared = awkward("wild", 8, 2, 1).table[0]
    labels = np.arange(8) % 2
    for each in runner.augment(
        np.sqrt(squared), labels=labels, distances=True, separate=True, transform=transform, count=4
    ):
        assert costs(each.values**2, labels) == pytest.approx(costs(each.values**2, partitions(8, 2)).min())


def test_separate_moves_clusters_just_enough_and_keeps_their_names(cli):
    Path("mine.csv").write_text("height,kind\n0.5,=a\n4.5,=a\n5,b\n9,b\n2.5,=a\n3,b\n")
    words = ("augment", "mine.csv", "--labels", "kind", "-o", "sets", "--count", 2)
    assert "--separate" in cli(*words).err
    assert cli(*words, "--separate").code == 0
    spread = json.loads(Path("sets/record.json").read_text())["sets"][0]["spread"]
    points, labels = np.array([0.5, 4.5, 5, 9, 2.5, 3]), np.array([0, 0, 1, 1, 0, 1])
    apart = runner.certify(points + labels * (spread - 1) * (17 / 3 - 2.5), labels=labels)
    assert (apart.certificate, apart.criteria["sharp"].ratio) == ("sharp", pytest.approx(1, abs=0.002))
    assert Path("sets/set-0.csv").read_text().startswith("height,label\n")
    assert ",'=a\n" in Path("sets/set-0.csv").read_text()
    assert "--overwrite" in cli(*words, "--separate").err


def test_kleinberg_sets_shorten_nothing_between_clusters():
    made = runner.generate(set={"n": 30, "gap_unit": "variational"})
    within = made.labels[:, None] == made.labels
    for each in runner.augment(made.values, labels=made.labels, transform="kleinberg", count=3):
        change = squareform(pdist(each.values) - pdist(made.values))
        assert change[within].max() <= 0
        assert change[within].min() < 0
        assert change[~within].min() > -1e-9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_range_kmeans_is_a_scikit_learn_estimator_that_chooses_k():
    check_estimator(runner.RangeKMeans())
    points, labels = make_blobs(60, centers=np.eye(5) * 100, random_state=0)
    model = runner.RangeKMeans().fit(points)
    assert (model.n_clusters_, model.structure_, model.labels_.tolist()) == (
        5,
        "separated",
        canonical(labels),
    )
    assert (model.predict(points) == model.labels_).all()
    assert model.inertia_ == pytest.approx(KMeans(5, n_init=10, random_state=0).fit(points).inertia_)
    flat = runner.RangeKMeans().fit(np.random.default_rng(0).random((60, 2)))
    assert (flat.n_clusters_, flat.structure_) == (1, "none")


@pytest.mark.parametrize(("k", "least"), [(2, 152.34795176), (3, 78.85144143)])
def test_k_without_labels_sets_a_bundled_sets_classes_aside(k, least):
    found = runner.certify("sklearn:iris", k)
    assert (found.verdict, found.cost) == ("optimal", pytest.approx(least))
    (changed,) = runner.augment("sklearn:iris", k=k, count=1)
    assert np.array_equal(changed.labels, found.labels)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "The given partition has 3 clusters (sizes 50, 50, 50)"),
        (("-k", "3", "--labels", "target"), "The given partition has 3 clusters (sizes 50, 50, 50)"),
        (("-k", "3"), "The best found partition has 3 clusters (sizes 50, 62, 38)"),
    ],
)
def test_certify_says_whose_partition_it_judged(cli, flags, words):
    assert words in cli("certify", "sklearn:iris", *flags).out
