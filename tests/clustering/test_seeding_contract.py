"""The contract of every seeding, the enumeration of those that allow it, and the trimmed updates."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

from runner.clustering.algorithms.lloyd.iteration import iterate
from runner.clustering.algorithms.lloyd.trimmed import iterate_trimmed
from runner.clustering.geometry.problem import Points, Problem, Table
from runner.clustering.methods import method, register_all
from runner.clustering.seeding.enumeration import ENUMERATED, seed_sets
from runner.clustering.seeding.seeds import seeds_cost
from runner.core.errors import InfeasibleError, InputError
from runner.core.registry import BUILT_IN
from runner.kernels.randomness import Stream
from tests.clustering.exhaustive import hit_probability
from tests.support import ROOT

register_all("runner.clustering")


def with_the_contributors_example():
    registry = BUILT_IN.copy()
    code = (ROOT / "CONTRIBUTING.md").read_text("utf-8").split("```python")[1].split("```")[0]
    exec(code.replace("from runner.core.registry import register", ""), {"register": registry.register})
    return registry


SEEDINGS = with_the_contributors_example()
SEEDED = [name for name in BUILT_IN.names("algorithm") if BUILT_IN.methods["algorithm", name].can.trace]


def line(*positions, trials=1):
    return Problem.of_points(np.array(positions, float)[:, None], trials)


def symmetric(n):
    upper = np.triu(np.random.default_rng(1).integers(1, 12, (n, n)), 1)
    return Problem.of_table(upper + upper.T)


DATA = {
    "plane": Problem.of_points(np.random.default_rng(0).normal(size=(10, 2))),
    "ties": Problem.of_points(np.array([[x, y] for x in range(3) for y in range(3)]) * 0.1),
    "duplicates": line(0, 0, 0, 1, 1, 4, 9, 9),
    "three points, mostly one": line(0, 0, 0, 0, 0, 0, 3, 5),
    "equidistant": Problem.of_table(1 - np.eye(5)),
    "no metric": symmetric(9),
    "far out": line(*(1e10 + np.array([0, 1, 10, 11, 13]))),
}
CORES_AND_NOISE = (*range(-3, 4), *range(10, 17), 100)


@pytest.mark.parametrize("name", ENUMERATED)
@pytest.mark.parametrize("data", DATA)
def test_a_seeding_draws_each_set_of_seeds_as_often_as_its_definition_says(name, data, draws):
    seeding, trials = method("seeding", name, trim=0.25, alpha=3.0, greedy_draws=4), 20_000
    exact = seed_sets(DATA[data].table[0], 3, seeding)
    seeds = seeding(DATA[data][np.zeros(trials, np.int64)], 3, draws(trials))
    counts = Counter(map(tuple, np.sort(seeds, axis=1).tolist()))
    assert set(counts) <= set(exact) and all(len(set(rows)) == 3 for rows in counts)
    seen, expected = np.array([counts[rows] for rows in exact]), trials * np.array(list(exact.values()))
    rare = expected < 5
    seen, expected = (np.append(each[~rare], each[rare].sum() + 5) for each in (seen, expected))
    assert chisquare(seen, expected).pvalue > 1e-4


@pytest.mark.parametrize("name", SEEDINGS.names("seeding"))
@pytest.mark.parametrize(("n", "k"), [(1, 1), (5, 5), (70, 4), (300, 9)])
class TestContract:
    def test_it_gives_k_distinct_seeds_and_each_trial_stands_alone(self, name, n, k, draws):
        batch = Points(np.random.default_rng(n).normal(size=(6, 3, n)))
        seeding, untouched = SEEDINGS.bind("seeding", name, {}), batch.array.copy()
        seeds = seeding(batch, k, draws(6))
        if seeds.ndim == 2:
            assert seeds.shape == (6, k) and all(set(rows) <= set(range(n)) for rows in seeds)
        else:
            assert seeds.shape == (6, k, 3) and np.isfinite(seeds).all()
        assert all(len(np.unique(own, axis=0)) == k for own in seeds)
        assert (seeding(batch[4:5], k, draws(6)[4:5]) == seeds[4]).all()
        assert (batch.array == untouched).all()

    def test_neither_the_scale_nor_the_form_of_the_data_matters(self, name, n, k, draws):
        points = Points(np.random.default_rng(n).normal(size=(6, 3, n)))
        table = Table(points.table)
        forms = table, Points(table.points), Points(table.points * 0.3)
        seeding = SEEDINGS.bind("seeding", name, {})
        costs = [seeds_cost(Points(each.points), seeding(each, k, draws(6))) for each in forms]
        assert costs[0] == pytest.approx(costs[1]) == costs[2] / 0.09

    @pytest.mark.parametrize("algorithm", SEEDED)
    def test_every_algorithm_that_takes_a_seeding_takes_it(self, name, n, k, algorithm, draws):
        batch = Points(np.random.default_rng(n).normal(size=(3, 3, n)))
        bound = SEEDINGS.bind("algorithm", algorithm, {"seeding": name, "swaps": 5, "restarts": 2})
        assert all(set(labels) == set(range(k)) for labels in bound(batch, k, draws(3)))


@pytest.mark.parametrize(
    ("name", "exact"), [("kmeans++", 86 / 91), ("greedy", 33015 / 33124), ("uniform", 2 / 3)]
)
def test_enumeration_gives_the_probabilities_worked_by_hand(name, exact):
    table, labels = line(0, 1, 3, 4).table[0], np.array([0, 0, 1, 1])
    assert hit_probability(table, labels, method("seeding", name)) == pytest.approx(exact, rel=1e-12)


def test_enumeration_with_more_or_fewer_seeds_than_clusters():
    table, labels, uniform = (
        line(0, 1, 2, 8, 9).table[0],
        np.array([0, 0, 0, 1, 1]),
        method("seeding", "uniform"),
    )
    assert [hit_probability(table, labels, uniform, k) for k in (1, 3)] == pytest.approx([0, 0.9])


def test_enumeration_refuses_large_data_at_once():
    with pytest.raises(InputError, match="sets of seeds"):
        seed_sets(1 - np.eye(200), 5, method("seeding", "uniform"))


@pytest.mark.parametrize(("name", "exact"), [("kmeans++", 0.115551058159), ("trimmed", 0.88902604514)])
def test_trimming_one_point_of_noise_rescues_the_seeding(name, exact, draws):
    labels, seeding = np.repeat([0, 1, -1], [7, 7, 1]), method("seeding", name, trim=1 / 15)
    assert hit_probability(line(*CORES_AND_NOISE).table[0], labels, seeding) == pytest.approx(exact)
    seeds = seeding(line(*CORES_AND_NOISE, trials=50_000), 2, draws(50_000))
    assert np.mean((np.sort(labels[seeds]) == [0, 1]).all(axis=1)) == pytest.approx(exact, abs=0.005)


def test_plain_updates_follow_the_noise_and_trimmed_ones_keep_the_cores():
    points, trimmed = line(*CORES_AND_NOISE).points, method("seeding", "trimmed", trim=0.1)
    assert iterate(points, np.array([[[0.0], [13.0]]]))[0].tolist() == [0] * 14 + [1]
    labels, _ = trimmed.method.can.iterate(points, np.array([[[0.0], [13.0]]]), **trimmed.arguments)
    assert labels[0].tolist() == [0] * 7 + [1] * 8


def test_trimmed_updates_match_a_plain_loop():
    points = np.random.default_rng(2).standard_t(2, size=(40, 2, 60))
    starts = np.ascontiguousarray(points[:, :, :3].transpose(0, 2, 1))
    for data, centres, labels in zip(
        points, starts, iterate_trimmed(points, starts.copy(), 6)[0], strict=True
    ):
        for _ in range(100):
            distances = cdist(data.T, centres)
            nearest, kept = distances.argmin(axis=1), np.argsort(distances.min(axis=1))[:-6]
            centres = np.array([data.T[kept][nearest[kept] == cluster].mean(axis=0) for cluster in range(3)])
        assert (labels == nearest).all()


def test_with_nothing_trimmed_it_is_lloyd_from_kmeans_plus_plus(draws):
    batch, _ = method("data", "gaussian", n=80, k=5, gap=-1.0)().draw(draws(200, Stream.DATA))
    trimmed = method("algorithm", "lloyd", seeding="trimmed", trim=0.0)(batch, 5, draws(200))
    assert (trimmed == method("algorithm", "lloyd")(batch, 5, draws(200))).all()


@pytest.mark.parametrize("count", [0, 2, 8])
def test_trimmed_updates_leave_no_cluster_empty(count):
    rng = np.random.default_rng(count)
    points = np.array(
        [[rng.permutation([0, 1, 2, 5, *rng.choice([0, 0, 0, 5], 8)])] for _ in range(300)], float
    )
    labels, _ = iterate_trimmed(points, rng.integers(-3, 9, (300, 4, 1)).astype(float), count)
    assert all(set(own) == {0, 1, 2, 3} for own in labels)


def test_trimming_that_leaves_too_few_rows_is_refused():
    with pytest.raises(InfeasibleError, match="leaves fewer than k=4"):
        BUILT_IN.methods["seeding", "trimmed"].check(method("data", "balls", n=10)(), trim=0.7)


@pytest.mark.parametrize(
    ("sizes", "uniform", "plus_plus"),
    [
        ((3, 2), 1, 1),
        ((3, 2, 1), 1, 1),
        ((2, 2, 2), 0.8, 0.980593867816),
        ((2, 2, 2, 2, 2), 0.579365079365, 0.943647711077),
    ],
)
def test_lloyd_reaches_the_richness_layout_only_with_some_probability(sizes, uniform, plus_plus, draws):
    k = len(sizes)
    batch, labels = method("data", "richness-line", n=sum(sizes), k=k, cluster_sizes=sizes)().draw(draws(1))
    for name, exact in (("uniform", uniform), ("kmeans++", plus_plus)):
        sets = seed_sets(batch.table[0], k, method("seeding", name))
        centres = batch.points[0, 0][np.array(list(sets))][:, :, None]
        answers = iterate(np.repeat(batch.points, len(sets), axis=0), centres)
        assert np.dot(list(sets.values()), (answers == labels).all(axis=1)) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("positions", "seeds", "answer"),
    [
        ([0, 1, 5, 6, 42, 43], [0, 4, 5], [0, 0, 0, 0, 1, 2]),
        ([0, 1, 5, 6, 42, 43, 387, 388, 4268, 4269], [0, 1, 2, 8, 9], [0, 0, 0, 0, 1, 1, 2, 2, 3, 4]),
    ],
)
def test_seeds_from_which_lloyd_misses_the_richness_layout(positions, seeds, answer):
    points = line(*positions).points
    assert iterate(points, points[:, 0, seeds][:, :, None].copy())[0].tolist() == answer
