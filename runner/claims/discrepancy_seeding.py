"""The discrepancy paper's bounds on seeding, against exact probabilities."""

from collections.abc import Callable, Iterator

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Claim, Finding, counterexample, search
from runner.clustering import bounds
from runner.clustering.comparing import clusters_among
from runner.clustering.methods import method

_SIZES = ((5, 5), (9, 1), (3, 3, 3), (6, 2, 1), (2, 2, 2, 2), (4, 2, 1, 1), (2, 2, 2, 1, 1))


def _uniform_is_lower() -> Iterator[Finding]:
    exact, printed = (
        lab.hit_chances(lab.points([0, 9, 10, 11], 1, 3), "uniform")[0],
        bounds.uniform_published((1, 3)),
    )
    yield counterexample(
        f"for sizes 1 and 3 the bound is {printed:g}, and the true chance is {exact:g}, so a 95% "
        f"chance takes {bounds.restarts_needed(exact, 0.95)} restarts and not "
        f"{bounds.restarts_needed(printed, 0.95)}",
        exact < printed,
    )


def _uniform_exact() -> Iterator[Finding]:
    profiles = lab.size_profiles(8, 4)
    exact = [lab.hit_chances(lab.drawn(trials=1, cluster_sizes=sizes), "uniform")[0] for sizes in profiles]
    yield search(
        "that formula against enumeration, for all sizes with n ≤ 8 and k ≤ 4",
        np.isclose(exact, [bounds.uniform_exact(sizes) for sizes in profiles]),
    )

    yield search(
        "that lower bound, on the same sizes",
        np.array(exact) >= [bounds.uniform_by_least_share(sizes) for sizes in profiles],
    )


def _on_balls(bound: Callable[[tuple[int, ...]], float]) -> Iterator[Finding]:
    kept = [
        lab.hit_chances(lab.drawn("balls", 20, cluster_sizes=sizes, gap=2, dim=dim)) >= bound(sizes)
        for sizes in _SIZES
        for dim in (1, 2)
    ]
    yield search("exact chances on balls exactly 2ρ apart, with k from 2 to 5", kept)


def _trimming_tolerates_noise() -> Iterator[Finding]:
    noise = bounds.TOLERATED_NOISE / 4
    given, rates = lab.drawn("balls", 2000, n=400, k=4, gap=2, noise=noise), {}
    for name in ("kmeans++", "trimmed"):
        seeds = method("seeding", name, trim=noise / (1 + noise))(given.batch, 4, lab.draws(2000))
        rates[name] = np.mean(clusters_among(given.labels, seeds) == 4)
    text = (
        "at that share of uniform noise, trimmed seeding hits all of four balls in "
        f"{rates['trimmed']:.0%}, and plain seeding in {rates['kmeans++']:.0%}"
    )
    yield Finding("measurement", text, 2000, 0)


CLAIMS = (
    Claim(
        "discrepancy/uniform-bound",
        "Uniform seeding hits every cluster with probability at least Π (1 − jp), for j < k.",
        _uniform_is_lower,
        correction="The probability is exactly Π n_i / C(n, k), and so at least k!·p^(k−1)·(1 − (k − 1)p).",
        correction_tried_by=_uniform_exact,
        survives=False,
    ),
    Claim(
        "discrepancy/ball-bound",
        "On perfect balls, k-means++ hits every cluster with probability at least B(9/4, 9/4).",
        lambda: _on_balls(lambda sizes: bounds.ball(sizes, 9 / 4, 9 / 4)),
        correction=(
            "At a gap of γρ the probability is at least B((γ + 1)²/2, γ²/2), which implies the published "
            "bound for k ≤ 3."
        ),
        correction_tried_by=lambda: _on_balls(lambda sizes: bounds.ball(sizes, 9 / 2, 2)),
        remark="The published derivation takes 3ρ where only 2ρ is certain, and for k ≥ 4 no other is known.",
    ),
    Claim(
        "discrepancy/noise-share",
        "Trimmed k-means++ tolerates noise of up to 1/3.56 of the smallest cluster.",
        _trimming_tolerates_noise,
        remark="This is a rule of thumb, and names no probability.",
    ),
)
