import functools
import itertools
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from runner.claims import apparatus as lab
from runner.claims import premises
from runner.claims.claim import Case, Claim, Entry, EvidenceError, Premise, counterexample, search, witness
from runner.claims.discrepancy.cores import large_beside_small
from runner.claims.ledger import CLAIMS, entries
from runner.clustering.methods import method
from runner.clustering.separation.partition import Partition
from runner.clustering.transforms import affine
from tests.clustering.exhaustive import batch_of, costs, hit_probability, partitions, table_of
from tests.reference_pages import claim_row
from tests.support import ROOT

EXPECTED = {
    "holds": (
        "theorem-2 theorem-3 theorem-6 theorem-7 theorem-8 theorem-11 theorem-13 theorem-14 theorem-15 "
        "theorem-16 theorem-17 theorem-18 second-pass theorem-19 theorem-20 theorem-22 theorem-23 theorem-25 "
        "absolute-optimum property-2 property-4 property-6 property-7 property-9 property-11 property-12 "
        "table-1 table-2 table-3 variational-optimum residual-optimum single-link embedding "
        "seeding-bound variational-lloyd scale-invariance range-richness variational-consistency "
        "residual-consistency relative-consistency"
    ),
    "agrees": (
        "property-1 property-3 property-5 property-8 property-10 theorem-9 four-segments takeover-optimum "
        "ball-optimum range-consistency"
    ),
    "holds-corrected": "theorem-5 theorem-12 ball-class absolute-class core-recovery",
    "refuted": (
        "theorem-10 theorem-21 theorem-24 theorem-26 theorem-27 uniform-bound seed-cost "
        "off-core-share residual-seeding-bound lower-bounded-consistency"
    ),
    "unproved": "ball-bound",
    "not-testable": "theorem-1 theorem-4 noise-share residual-lloyd",
}
RENAMINGS = np.array(list(itertools.permutations(range(3))))
STATUSES = {name: status for status, names in EXPECTED.items() for name in names.split()}


@functools.cache
def entry_of(name):
    (entry,) = entries(name)
    return entry


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_has_the_status_that_theory_gives_it(name):
    entry = entry_of(name)
    assert entry.status == STATUSES[name.partition("/")[2]]
    row = " | ".join(cell.replace("|", r"\|") for cell in claim_row(entry))
    assert f"| {row} |" in (ROOT / "docs/claims.md").read_text("utf-8"), "run python -m tests.reference_pages"
    assert re.match(r"§\d", entry.claim.place)
    if any(each.kind == "search" for each in entry.corrected) or entry.claim.proved_in:
        assert f"\n## {entry.claim.proved_in}\n" in (ROOT / "docs/proofs.md").read_text("utf-8")
    assert entry.claim.statement.startswith("As reconstructed") == name.startswith("wide-gaps/")


def test_every_theorem_and_property_has_an_entry():
    names = {name.partition("/")[2] for name in CLAIMS}
    assert names == STATUSES.keys()
    assert names >= {f"theorem-{n}" for n in range(1, 28)} | {f"property-{n}" for n in range(1, 13)}


def test_the_readme_counts_what_the_ledger_finds():
    numbers = [
        "none",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
        "eight",
        "nine",
        "ten",
        "eleven",
    ]
    counts = Counter(entry_of(name).status for name in CLAIMS)
    readme = " ".join((ROOT / "README.md").read_text("utf-8").lower().split())
    refuted, corrected = numbers[counts["refuted"]], numbers[counts["holds-corrected"]]
    assert f"tries {counts.total()} statements" in readme
    assert re.search(rf"{refuted} are refuted[^.]*{corrected} need a correction", readme)


def test_the_apparatus_judges_every_partition_as_brute_force_does():
    """A judge that always said yes would let every search pass."""
    every, verdicts = partitions(7, 3), Counter()
    one_move_apart = np.array([(names[every][:, None] != every).sum(axis=2) for names in RENAMINGS]) == 1
    for points in np.random.default_rng(0).normal(size=(8, 7, 2)):
        given, prices = Partition(batch_of(points, len(every)), every), costs(table_of(points), every)
        means = np.array([[points[row == each].mean(axis=0) for each in range(3)] for row in every])
        expected = {
            lab.optimal: prices == prices.min(),
            lab.stable: ~(one_move_apart.any(axis=0) & (prices < prices[:, None])).any(axis=1),
            lab.lloyd_fixed: (every == [cdist(points, each).argmin(axis=1) for each in means]).all(axis=1),
        }
        for judge, truth in expected.items():
            assert judge(given).tolist() == truth.tolist(), judge.__name__
            verdicts[judge] += truth.sum()
        assert lab.least_cost(given.batch[:1], 3) == pytest.approx([prices.min()])
    assert verdicts[lab.optimal] < verdicts[lab.stable] < verdicts[lab.lloyd_fixed]


@pytest.mark.parametrize("seeding", ["uniform", "kmeans++", "residual"])
def test_the_ledgers_chances_are_those_of_a_plain_enumeration(seeding):
    given = lab.drawn(trials=3, cluster_sizes=(2, 2, 2, 1, 1))
    plain = [
        hit_probability(table, given.labels[0], method("seeding", seeding)) for table in given.batch.table
    ]
    assert lab.hit_chances(given, seeding) == pytest.approx(plain, rel=1e-12)


def test_all_sizes_means_every_partition_of_the_number():
    every = {
        tuple(sorted(np.bincount(row).tolist(), reverse=True))
        for n in range(3, 8)
        for k in range(2, min(n, 5))
        for row in partitions(n, k)
    }
    assert sorted(lab.size_profiles(7, 4)) == sorted(every)


def test_a_broken_kernel_is_an_error_and_no_verdict(monkeypatch, cli):
    reshape = affine.reshape
    monkeypatch.setattr(
        affine, "reshape", lambda points, labels, means, *more: reshape(points, labels, means * 0, *more)
    )
    with pytest.raises(EvidenceError, match="theorem-14"):
        next(entries("theorem-14"))
    monkeypatch.setattr(lab, "belongs", lambda *_: np.array([False]))
    printed = cli("claims", "theorem-27")
    assert printed.code == 1
    assert "does not meet the premise" in printed.err


LINE = lab.points([0, 1, 2, 4], 2, 2)
BENT = lab.table([1, 1, 1, 2], [[0, 100, 1, 81], [100, 0, 1, 81], [1, 1, 0, 81], [81, 81, 81, 1]], 3, 2)
PAIR, SWUNG = (lab.points([(0, 4), (0, -4), last], 2, 1) for last in ((7, 0), (1, 7)))
OUTER = [lab.points([(x, 0), (0, 0), (9, 1), (9, -1), (11, 0)], 2, 3) for x in (-2, -1)]
SIMPLICES = lab.table([6, 2], [[100, 110], [110, 100]], 6, 2)
PULLED = lab.table([3, 3, 2], [[1, 100, 110], [100, 1, 110], [110, 110, 1]], 6, 2)


@pytest.mark.parametrize(
    ("name", "case", "premise"),
    [
        ("discrepancy/core-recovery", Case(lab.points([0, 2, 3, 5], 2, 2), seeds=[1, 3]), "outside its core"),
        ("discrepancy/theorem-7", Case(*OUTER), "internal"),
        ("discrepancy/theorem-16", Case(PAIR, SWUNG), "takeover gap"),
        ("discrepancy/property-10", Case(PAIR, SWUNG), "Voronoi regions"),
        ("discrepancy/theorem-5", Case(LINE, seeds=[0, 1]), "layout"),
        ("discrepancy/theorem-17", Case(lab.points([0, 1, 9, 10], 2, 2), seeds=[0, 1]), "one seed"),
        ("discrepancy/theorem-14", Case(lab.points([0, 9, 10, 11], 2, 2)), "global optimum"),
        ("wide-gaps/variational-lloyd", Case(BENT, seeds=[0, 3]), "Euclidean"),
        ("wide-gaps/residual-consistency", Case(SIMPLICES, PULLED), "lower-bounded"),
        ("wide-gaps/seed-cost", Case(lab.points([0, 0, 0, 4, 90, 91], 4, 2), seeds=[3, 4]), "coincide"),
    ],
)
def test_a_counterexample_that_drops_a_premise_is_refused(name, case, premise):
    claim = replace(CLAIMS[name], tried_by=lambda: [counterexample("unfair", case, True)])
    with pytest.raises(EvidenceError, match=f"does not meet the premise .*{premise}"):
        Entry.of(claim)


def tried(*findings, given=(), **fields):
    return Entry.of(Claim("paper/claim", "§1", "statement", given, lambda: findings, **fields))


def test_a_search_that_finds_nothing_is_no_proof():
    nothing = search("luck", [True] * 5)
    assert "no proof" in str(nothing)
    assert (tried(nothing).status, tried(nothing, proof="why").status) == ("unproved", "holds")


def test_scikit_learn_also_loses_the_clusters_within_the_off_core_limit():
    case = large_beside_small()
    points = case.data.batch.points[0].T
    found = KMeans(2, init=points[case.seeds], n_init=1, tol=0).fit(points)
    assert found.labels_.tolist() == [0] * 50 + [1] * 16


@pytest.mark.parametrize(
    ("finding", "fields", "problem"),
    [
        (counterexample("stale", Case(LINE), False), {}, "is not confirmed"),
        (witness("stale", False), {"proof": "why"}, "is not confirmed"),
        (search("vacuous", [True], where=False), {}, "has no trial"),
        (search("astray", [True], Case(BENT)), {"given": (premises.EUCLIDEAN,)}, "does not meet"),
        (search("clash", [False]), {"proof": "why"}, "contradicts a proof"),
        (search("loose", [False]), {"given": (premises.POINTS,)}, "not tested against the premises"),
        (counterexample("loose", Case(LINE), True), {"given": (Premise("words"),)}, "cannot be tested"),
        (witness("fine", True), {"correction_tried_by": lambda: [search("ours", [False])]}, "contradicts"),
    ],
)
def test_evidence_that_fails_is_an_error(finding, fields, problem):
    with pytest.raises(EvidenceError, match=problem):
        tried(finding, **fields)


def test_one_claim_is_shown_in_full_with_its_picture(cli):
    assert "Counterexample, rechecked" in cli("claims", "discrepancy/theorem-12").out
    assert Path("results/claims/discrepancy-theorem-12.png").exists()
    (found,) = json.loads(cli("claims", "uniform-bound", "--json").out)
    assert (found["status"], found["evidence"][0]["violations"]) == ("refuted", 1)
    assert (found["place"], len(found["premises"])) == ("§11.3, first paragraph", 3)
    assert "arXiv:1702.04577" in found["version"]
    assert cli("claims", "theorem-28").code == 2
