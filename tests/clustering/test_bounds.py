"""The bounds, their premises and their standings, against exactly enumerated hit probabilities."""

import itertools

import numpy as np
import pytest

import runner
from runner.clustering import bounds
from runner.clustering.bounds import BOUNDS, bound_values
from runner.clustering.data.fixed import FixedData
from runner.clustering.methods import method
from runner.clustering.seeding.enumeration import next_seed
from runner.kernels.randomness import Stream
from tests.clustering.exhaustive import hit_probability


def hit_bounds(source, seeding):
    return bound_values(source, seeding, [name for name, each in BOUNDS.items() if "hit" in each.of])


def labels_of(sizes):
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def on_line(positions, sizes):
    points = np.array(positions, float)[:, None]
    return (points - points.T) ** 2, FixedData(points, False, labels_of(sizes)).source(len(sizes))


def in_table(squared, sizes):
    return squared, FixedData(np.sqrt(squared), True, labels_of(sizes)).source(len(sizes))


def exact(table, source, seeding):
    return hit_probability(table, labels_of(source.sizes), method("seeding", seeding))


def share_that_hits(picks, k):
    return np.mean([len(set(each)) == k for each in picks])


@pytest.mark.parametrize(
    ("sizes", "published"),
    [((1, 3), 0.75), ((1, 99), 0.99), ((2, 2, 2), 2 / 9), ((1, 2, 5), 0.65625), ((1, 1, 8), 0.72)],
)
def test_uniform_seeding_against_every_draw(sizes, published):
    (table, source), labels, k = on_line(range(sum(sizes)), sizes), labels_of(sizes).tolist(), len(sizes)
    hit = share_that_hits(itertools.combinations(labels, k), k)
    expected = {"bound_uniform_exact": hit, "bound_uniform_published": published}
    assert hit_bounds(source, "uniform") == pytest.approx(expected)
    assert exact(table, source, "uniform") == pytest.approx(hit)
    assert (published > hit) == (min(sizes) < max(sizes))

    def with_replacement(sizes):
        return share_that_hits(itertools.product(labels_of(sizes).tolist(), repeat=k), k)

    assert bounds.uniform_by_shares(sizes) == pytest.approx(with_replacement(sizes))
    rivals = itertools.combinations_with_replacement(range(min(sizes), sum(sizes)), k)
    alike = [each for each in rivals if sum(each) == sum(sizes) and min(each) == min(sizes)]
    assert bounds.uniform_by_least_share(sizes) == pytest.approx(min(map(with_replacement, alike)))
    restarts = bounds.restarts_needed(hit, 0.95)
    assert (1 - hit) ** restarts <= 0.05 < (1 - hit) ** (restarts - 1)


@pytest.mark.parametrize(
    ("positions", "sizes", "gap", "hit", "published", "any_centres", "centroids"),
    [
        ([-1, 1, 4, 6], (2, 2), 3, 0.921727395412, 9 / 13, 9 / 13, 8 / 9),
        ([-1, 0, 1, 5], (3, 1), 3, 0.89146986708, 3 / 7, 3 / 7, 8 / 11),
        ([-5, -3, -1, 1, 3, 5], (2, 2, 2), 2, 0.70069391465, 0.433155080214, 2 / 9, 0.45),
        ([-6, -4, -1, 1, 4, 6], (2, 2, 2), 3, 0.799831424587, 0.433155080214, 0.433155080214, 0.651583710407),
    ],
)
def test_kmeans_plus_plus_on_balls(positions, sizes, gap, hit, published, any_centres, centroids):
    table, source = on_line(positions, sizes)
    found = hit_bounds(source, "kmeans++")
    assert (source.ball_gap, exact(table, source, "kmeans++")) == pytest.approx((gap, hit))
    assert (found["bound_ball_published"], found["bound_ball"]) == pytest.approx((published, centroids))
    assert bounds.ball(sizes, gap**2 / 4, gap**2 / 4) == pytest.approx(any_centres)


def test_one_factor_of_the_published_ball_bound_fails_on_perfect_balls():
    table, source = on_line([-501, -301, -100, 100, 301, 501], (2, 2, 2))
    assert source.ball_gap > 2
    chance = next_seed(table, [1, 4], 3, method("seeding", "kmeans++"))[2:4].sum()
    assert chance == pytest.approx(2 * 201**2 / (2 * 201**2 + 2 * 200**2))
    assert chance < bounds.ball((4, 2), 9 / 4, 9 / 4) == pytest.approx(9 / 17)


def test_the_published_share_of_noise():
    assert pytest.approx(3.56) == 1 / bounds.TOLERATED_NOISE


@pytest.mark.parametrize(
    ("positions", "sizes", "plain", "residual", "published", "proved", "applies_to"),
    [
        ([0, 1, 2, 7, 8, 13, 15], (3, 2, 2), 0.91019099263818, 0.94451567503857, 8 / 15, 5000 / 6431, "both"),
        ([0, 3, 8, 12], (2, 2), 16515592 / 18042465, 16181 / 16692, 2 / 3, 2 / 3, "residual"),
        ([0, 3, 7, 10], (2, 2), 2662 / 2923, 1, 2 / 3, 16 / 25, "residual"),
        ([0, 0, 0, 4, 9, 9], (4, 2), 3809 / 4361, 3809 / 4361, 2 / 3, 25 / 37, "both"),
    ],
    ids=["variational", "on the boundary", "only residual", "duplicates"],
)
def test_wide_gaps_on_points(positions, sizes, plain, residual, published, proved, applies_to):
    table, source = on_line(positions, sizes)
    assert [exact(table, source, name) for name in ("kmeans++", "residual")] == pytest.approx(
        [plain, residual]
    )
    found = hit_bounds(source, "kmeans++")
    assert found["bound_wide_gap"] == pytest.approx(proved)
    assert found.get("bound_wide_gap_published") == (
        pytest.approx(published) if applies_to == "both" else None
    )
    assert hit_bounds(source, "residual") == pytest.approx({"bound_wide_gap_published": published})


def test_the_lingoes_shift_harms_plain_seeding_and_not_residual_seeding():
    table, source = in_table(on_line([0, 1, 2, 7, 8, 13, 15], (7,))[0] + 10 * (1 - np.eye(7)), (3, 2, 2))
    assert exact(table, source, "kmeans++") == pytest.approx(0.710372413663063)
    assert exact(table, source, "residual") == pytest.approx(0.9445156750385658)
    assert bounds.wide_gap(source.sizes, source.variational_ratio) == pytest.approx(200 / 459)
    assert hit_bounds(source, "kmeans++") == hit_bounds(source, "residual") == {}


@pytest.mark.parametrize(
    ("shift", "plain", "refuted"),
    [(0.1, 0.7280778847295492, ["kmeans++", "residual"]), (200_000, 0.27217365403657146, ["residual"])],
    ids=["no metric", "Euclidean"],
)
def test_one_far_outlier_refutes_the_published_wide_gap_bound(shift, plain, refuted):
    labels = labels_of((6, 6, 6))
    excess = np.where(labels[:, None] == labels, 0.0, 169.0)
    excess[-1] = excess[:, -1] = np.where(labels == 2, 100, 90_000)
    table, source = in_table((excess + shift) * (1 - np.eye(18)), (6, 6, 6))
    assert exact(table, source, "kmeans++") == pytest.approx(plain)
    assert exact(table, source, "residual") == pytest.approx(0.7285564504540442)
    for seeding in refuted:
        assert bounds.wide_gap_published(source.sizes) == pytest.approx(72 / 91)
        assert hit_bounds(source, seeding) == {}, "it is not claimed for tables"
        assert exact(table, source, seeding) < 72 / 91


def is_proved(name, seeding, source):
    """Ours always are. A published bound is in the cases that docs/proofs.md covers."""
    return {
        "bound_ball_published": source.k <= 3,
        "bound_wide_gap_published": source.k <= 2 or seeding == "kmeans++",
    }.get(name, BOUNDS[name].standing == "proved")


@pytest.mark.parametrize("family", ["balls", "two-lump"])
def test_no_proved_bound_exceeds_the_exact_probability(family, draws):
    judged = 0
    for sizes in [(2, 2), (6, 2), (4, 3, 2), (3, 3, 1)]:
        for unit, gap in [("radius", 0.5), ("radius", 2.0), ("variational", 0.3), ("variational", 1.01)]:
            parameters = {"n": sum(sizes), "k": len(sizes), "cluster_sizes": sizes, "dim": 1}
            source = method("data", family, gap=gap, gap_unit=unit, **parameters)()
            for table in source.draw(draws(5, Stream.DATA))[0].table:
                for seeding in ("kmeans++", "residual"):
                    for name, value in hit_bounds(source, seeding).items():
                        if is_proved(name, seeding, source):
                            judged += 1
                            assert value <= exact(table, source, seeding)
    assert judged >= 20


@pytest.mark.parametrize(
    ("unit", "gap"), [("radius", 0.5), ("radius", 2.0), ("variational", 0.3), ("variational", 1.01)]
)
def test_no_bound_is_claimed_on_a_random_table(unit, gap):
    source = method("data", "random-table", n=8, k=2, gap=gap, gap_unit=unit)()
    assert hit_bounds(source, "kmeans++") == hit_bounds(source, "residual") == {}


@pytest.mark.parametrize(
    ("seeding", "parameters", "names"),
    [
        ("kmeans++", {}, {"ball", "ball_published"}),
        ("kmeans++", {"gap": 1.9}, {"ball"}),
        ("kmeans++", {"gap": 0.0}, set()),
        ("kmeans++", {"gap_unit": "absolute", "gap": 1.0}, {"ball", "ball_published"}),
        ("kmeans++", {"gap_unit": "variational"}, {"wide_gap", "wide_gap_published"}),
        ("kmeans++", {"gap_unit": "variational", "gap": 1.0}, {"wide_gap"}),
        ("kmeans++", {"gap_unit": "variational", "n": 7}, {"wide_gap"}),
        ("kmeans++", {"gap_unit": "variational", "lingoes": 1.0}, set()),
        ("kmeans++", {"gap_unit": "residual"}, set()),
        ("kmeans++", {"lingoes": 1.0}, set()),
        ("residual", {}, set()),
        ("residual", {"gap_unit": "variational", "lingoes": 1.0}, set()),
        ("residual", {"gap_unit": "residual", "gap": 1.0}, set()),
        ("uniform", {"lingoes": 1.0}, {"uniform_exact", "uniform_published"}),
        ("uniform", {"noise": 0.1}, set()),
        ("greedy", {}, set()),
    ],
)
def test_a_bound_is_given_only_where_its_premise_is_certain(seeding, parameters, names):
    assert set(hit_bounds(method("data", "balls", **parameters)(), seeding)) == {f"bound_{n}" for n in names}


@pytest.mark.parametrize("seeding", ["uniform", "kmeans++"])
def test_check_tells_exact_proved_and_published_bounds_apart(seeding, run):
    experiment = {"measure": "seeding-hit", "seeds": 5, "fixed": {"seeding": seeding, "n": 20, "gap": 3}}
    found = {name: each.attrs["standing"] for name, each in runner.check(run(experiment)).items()}
    expected = {
        "uniform": {"bound_uniform_exact": "exact", "bound_uniform_published": "published"},
        "kmeans++": {"bound_ball": "proved", "bound_ball_published": "published"},
    }
    assert found.items() >= expected[seeding].items()
