"""The twelve properties that the discrepancy paper defines, each with what it says of k-means."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Case, Claim, Finding, Premise, counterexample, search, witness
from runner.claims.discrepancy.balls import survives
from runner.claims.discrepancy.examples import free_cost, six_distances
from runner.claims.premises import DISTINCT, OPTIMAL, POINTS, changed_by, separated, within_terms_of
from runner.clustering.geometry.problem import Points
from runner.clustering.geometry.tables import are_euclidean
from runner.clustering.separation.partition import Partition


def _not_rich() -> Iterator[Finding]:
    layouts = [lab.drawn("balls", 1, cluster_sizes=sizes, gap=100) for sizes in lab.size_profiles(7, 6)]
    into_two = [lab.answered(Partition(each.batch, lab.runs(each.batch.n - 1, 1))) for each in layouts]
    reached = np.concatenate([lab.same(*pair) for pair in zip(into_two, layouts, strict=True)])
    yield counterexample(
        f"of {len(layouts)} sets of far clusters with n ≤ 7, single linkage stopped at a distance returns "
        f"all, and 2-means exactly the {reached.sum()} that have two clusters",
        Case(layouts[-1]),
        [lab.gives(each, "linkage-distance", cutoff=10) for each in layouts],
        reached == [each.k[0] == 2 for each in layouts],
    )


def _inconsistent() -> Iterator[Finding]:
    before, after = (lab.points([(x, y), (x, -y), (0, 0), (5, 0)], 3, 1) for x, y in ((-4, 3), (-4.8, 1.4)))
    yield counterexample(
        "moving (−4, ±3) to (−4.8, ±1.4), beside (0, 0) | (5, 0), is a Kleinberg transform that "
        "overturns the optimum",
        Case(before, after),
        ~lab.optimal(after),
        picture=[("before", before), ("after", after), ("the new optimum", lab.answered(after))],
    )


def _solved(given: Partition, data: str, case: Case | None = None) -> Finding:
    best = lab.answered(given)
    return search(
        f"`exact` gives {data} three clusters, at the least cost of all partitions",
        (best.k == 3) & np.isclose(best.cost, lab.least_cost(given.batch, 3)),
        case,
    )


def _always_answers() -> Iterator[Finding]:
    corners = Points(np.floor(2 * lab.draws().uniform(14)).reshape(-1, 2, 7))
    tied = Partition(corners, np.repeat(lab.runs(3, 2, 2), lab.TRIALS, axis=0))
    yield _solved(tied, "seven points on the corners of a square, full of duplicates and ties,", Case(tied))
    declined = lab.answered(lab.drawn(n=7), "max-k", criterion="perfect-ball").labels[:, 0] < 0
    yield witness(
        f"`max-k`, which asks for a gap, declines {declined.sum():,} of {lab.TRIALS:,} overlapping data sets",
        declined.any(),
    )


def _needs_coordinates() -> Iterator[Finding]:
    cost = free_cost(-20, 20)
    yield counterexample(
        f"on the distances of Table 1, centres that may be imaginary reach a cost of {cost:.0f}",
        Case(six_distances()),
        cost < 0,
    )


def _inner_overturns() -> Iterator[Finding]:
    before = lab.points([0, 1, 2, 3, 4, 5, 8, 9], 6, 2)
    after = lab.moved(before, "worst-case", 0.01)
    yield counterexample(
        "shrinking some distances within 0, …, 5 | 8, 9, which gives a table, overturns that optimum",
        Case(before, after),
        ~lab.optimal(after),
        picture=[("before", before), ("the new optimum", lab.answered(after))],
    )


def _motion_overturns() -> Iterator[Finding]:
    before, after = (lab.points([(0, 4), (0, -4), last], 2, 1) for last in ((7, 0), (7, 4)))
    yield counterexample(
        "(0, ±4) | (7, 0) is optimal, and once the single point has slid along the border to (7, 4), moving "
        "(0, 4) to it lowers the cost",
        Case(before, after),
        ~lab.stable(after),
        picture=[("before", before), ("after", after), ("the new optimum", lab.answered(after))],
    )


def _inner_cluster_needs_a_gap() -> Iterator[Finding]:
    before, after = (lab.points([*corners, (-11, 0)], 3, 1) for corners in (lab.TRIANGLE, lab.THINNER))
    yield witness(
        "beside the point (−11, 0), a thinner triangle with the same centroid is cheaper without a corner",
        lab.stable(before),
        lab.is_a("inner-cluster", before, after),
        ~lab.stable(after),
        picture=[("before", before), ("after", after)],
    )


def _rotation_overturns() -> Iterator[Finding]:
    before, after = (
        lab.points([(0, 4), (0, -4), (7, 0)], 2, 1),
        lab.points([(3.96, 0), (-3.96, 0), (7, 0)], 2, 1),
    )
    best = lab.answered(after)
    yield witness(
        f"(0, ±4) | (7, 0) is optimal, and (±3.96, 0) | (7, 0) costs {after.cost[0]:.2f} against "
        f"{best.cost[0]:.2f}",
        lab.optimal(before),
        lab.is_a("inner proportional", before, after),
        best.cost < after.cost,
        picture=[("before", before), ("after", after), ("the new optimum", best)],
    )
    yield lab.keeps_optimum("proportional", shrink=0.1)


CLAIMS = (
    Claim(
        "discrepancy/property-1",
        "§1, Property 1 and after equation 1; §4",
        "For a fixed k, k-means is not rich: it answers only with partitions into k clusters.",
        (POINTS,),
        _not_rich,
        states_a_failure=True,
    ),
    Claim(
        "discrepancy/property-2",
        "§1, Property 2 and after equation 1; §4",
        "k-means is scale-invariant.",
        (OPTIMAL, within_terms_of("scale-invariance")),
        lambda: [lab.keeps_optimum("scale", shrink=each) for each in (0.1, 7)],
        proof="Scaling multiplies every partition's cost alike.",
    ),
    Claim(
        "discrepancy/property-3",
        "§1, Property 3 and after equation 1; §4",
        "k-means is not consistent: a Kleinberg transform can change its answer.",
        (POINTS, DISTINCT, OPTIMAL, within_terms_of("consistency")),
        _inconsistent,
        states_a_failure=True,
    ),
    Claim(
        "discrepancy/property-4",
        "§1, Property 4 and the list of contributions; §13",
        "For any k ≤ n, k-means always gives an answer, and stops doing so once a gap is required.",
        (POINTS,),
        _always_answers,
        proof="Finitely many partitions have a cheapest, and the witness.",
    ),
    Claim(
        "discrepancy/property-5",
        "§1, Property 5; §3",
        "k-means does not work on distances that no points have.",
        (Premise("the distances are not Euclidean", lambda case: ~are_euclidean(case.data.batch.table)),),
        _needs_coordinates,
        states_a_failure=True,
        correction="The cost over pairs needs no centres, and has an optimum on any table.",
        correction_tried_by=lambda: [_solved(lab.drawn("random-table", n=7, gap=0.5), "random tables")],
        proved_in="The cost over pairs",
    ),
    Claim(
        "discrepancy/property-6",
        "§2, Property 6; §4, Theorem 5",
        "Optimal k-means is k-rich: every partition into k clusters is its answer to some data.",
        (Premise("the partition has exactly k clusters, none of them empty"),),
        lambda: [lab.reaches_every_profile()],
        proof="Clusters that are far enough apart are the only optimum.",
        proved_in="k-richness",
    ),
    Claim(
        "discrepancy/property-7",
        "§2, Property 7",
        "Optimal k-means is outer-consistent: longer distances between clusters keep its answer.",
        (OPTIMAL, within_terms_of("outer-consistency")),
        lambda: [lab.keeps_optimum("outer", shrink=0.9)],
        proof="The answer's cost stays, and no rival's falls.",
        remark="The paper reports this from Ackerman and others, for a fixed k. Its own claim is Theorem 10.",
    ),
    Claim(
        "discrepancy/property-8",
        "§2, Property 8",
        "k-means is not inner-consistent: shorter distances within clusters can change its answer.",
        (DISTINCT, OPTIMAL, within_terms_of("inner-consistency")),
        _inner_overturns,
        states_a_failure=True,
    ),
    Claim(
        "discrepancy/property-9",
        "§8, Property 9; §9, Theorem 14",
        "Optimal k-means is centric-consistent: shrinking a cluster about its centroid keeps its answer.",
        (POINTS, OPTIMAL, within_terms_of("centric-consistency")),
        lambda: [lab.keeps_optimum("centric", lab.drawn("elongated", size_ratio=3))],
        proof="Theorem 14.",
    ),
    Claim(
        "discrepancy/property-10",
        "§10, Property 10 and the two paragraphs after it",
        "Without a gap k-means is not motion-consistent: moving clusters apart can change its answer.",
        (POINTS, OPTIMAL, within_terms_of("motion-consistency")),
        _motion_overturns,
        states_a_failure=True,
        remark="Theorem 16 is the claim with a gap.",
    ),
    Claim(
        "discrepancy/property-11",
        "§11.1, Property 11 and Theorem 20",
        "On perfect balls k-means is locally inner-cluster consistent: shorter distances within clusters, "
        "about fixed centroids, keep a local optimum.",
        (POINTS, separated("perfect-ball"), changed_by("inner-cluster")),
        partial(survives, "perfect-ball", ("fold", "proportional")),
        reading="The paper claims the property only with a gap.",
        proof="Theorem 20.",
        correction="Without a gap k-means lacks the property.",
        correction_tried_by=_inner_cluster_needs_a_gap,
        proved_in="Radii and perfect balls",
    ),
    Claim(
        "discrepancy/property-12",
        "§12, Property 12, as a case of Theorem 23",
        "With the absolute gap and a fixed k, shrinking each cluster's distances by its own factor, about "
        "fixed centroids, keeps the optimum of k-means.",
        (POINTS, separated("absolute"), changed_by("inner proportional")),
        partial(survives, "absolute", ("proportional",)),
        reading="The paper claims the property only with the absolute gap. For a varying k see Theorem 26.",
        proof="Theorem 23.",
        correction=(
            "Without a gap k-means lacks the property as it is defined, which lets a cluster rotate. It has "
            "it if none does."
        ),
        correction_tried_by=_rotation_overturns,
        proved_in="Centric transforms",
    ),
)
