import json
from pathlib import Path

import numpy as np
import pytest

from runner.claims import apparatus
from runner.claims.claim import Claim, Entry, counterexample, search
from runner.claims.ledger import CLAIMS, entries
from runner.clustering.transforms import affine
from tests.support import ROOT

EXPECTED = {
    "holds": (
        "theorem-2 theorem-3 theorem-6 theorem-9 theorem-11 theorem-13 theorem-14 theorem-15 theorem-17 "
        "theorem-19 theorem-22 absolute-optimum property-2 property-4 property-6 property-7 property-9 "
        "property-12 table-1 table-3 four-segments variational-optimum residual-optimum single-link "
        "embedding scale-invariance range-richness variational-consistency"
    ),
    "holds-corrected": (
        "theorem-5 theorem-7 theorem-12 theorem-16 theorem-18 theorem-20 theorem-23 theorem-25 property-5 "
        "property-10 property-11 table-2 seeding-bound variational-lloyd residual-consistency "
        "relative-consistency"
    ),
    "refuted": (
        "theorem-8 theorem-10 theorem-21 theorem-24 theorem-26 theorem-27 core-recovery property-1 "
        "property-3 property-8 uniform-bound seed-cost residual-seeding-bound residual-lloyd "
        "range-consistency lower-bounded-consistency"
    ),
    "unproved": "takeover-optimum ball-bound",
    "not-testable": "theorem-1 theorem-4 noise-share",
}
STATUSES = {name: status for status, names in EXPECTED.items() for name in names.split()}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_has_the_status_that_theory_gives_it(name):
    (entry,) = entries(name)
    assert entry.status == STATUSES[name.partition("/")[2]]
    assert f"| `{name}` | {entry.status} | {entry.claim.statement} |" in (ROOT / "docs/claims.md").read_text(
        "utf-8"
    )
    assert all(each.trials and not each.violations for each in entry.corrected)
    assert entry.claim.statement.startswith("As reconstructed") == name.startswith("wide-gaps/")


def test_every_theorem_and_property_has_an_entry():
    assert {name.partition("/")[2] for name in CLAIMS} == STATUSES.keys()
    assert {f"theorem-{n}" for n in range(1, 28)} | {f"property-{n}" for n in range(1, 13)} <= STATUSES.keys()


def test_a_broken_kernel_changes_the_ledger(monkeypatch):
    reshape = affine.reshape
    monkeypatch.setattr(
        affine, "reshape", lambda points, labels, means, *more: reshape(points, labels, means * 0, *more)
    )
    assert next(entries("theorem-14")).status == "refuted"
    monkeypatch.setattr(apparatus, "belongs", lambda *_: np.array([False]))
    assert next(entries("theorem-27")).status == "unproved"


def test_a_search_that_finds_nothing_is_no_proof():
    nothing = search("luck", [True] * 5)
    assert "no proof" in str(nothing)
    assert Entry(Claim("a", "b"), (nothing,), ()).status == "unproved"
    assert Entry(Claim("a", "b", proof="c"), (search("vacuous", [True], False),), ()).status == "unproved"
    assert (
        Entry(Claim("a", "b"), (counterexample("c", True),), (search("repair", [False]),)).status == "refuted"
    )


def test_one_claim_is_shown_in_full_with_its_picture(cli):
    assert "Counterexample, rechecked" in cli("claims", "discrepancy/theorem-12").out
    assert Path("results/claims/discrepancy-theorem-12.png").exists()
    (found,) = json.loads(cli("claims", "uniform-bound", "--json").out)
    assert (found["status"], found["evidence"][0]["violations"]) == ("refuted", 1)
    assert cli("claims", "theorem-28").code == 2
