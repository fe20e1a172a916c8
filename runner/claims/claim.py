"""A claim, its evidence, and the status that follows from that evidence."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from runner.clustering.separation.partition import Partition

Picture = Sequence[tuple[str, Partition]]


@dataclass(frozen=True)
class Finding:
    kind: str
    """counterexample, witness or search; or a measurement, which illustrates and decides nothing."""
    text: str
    trials: int
    violations: int
    picture: Picture = field(default=(), repr=False)

    def __str__(self) -> str:
        if self.kind == "measurement":
            return f"Measured in {self.trials:,} trials: {self.text}."
        if self.kind == "search":
            caveat = "" if self.violations else " A search is no proof."
            return f"Search: {self.text}: {self.violations:,} violations in {self.trials:,} trials.{caveat}"
        confirmed = bool(self.violations) == (self.kind == "counterexample")
        return f"{self.kind.capitalize()}, {'rechecked' if confirmed else 'NOT confirmed'}: {self.text}."


def counterexample(text: str, *conditions: ArrayLike, picture: Picture = ()) -> Finding:
    """Return a violation if every condition of the counterexample is met."""
    return Finding("counterexample", text, 1, int(all(np.all(each) for each in conditions)), picture)


def witness(text: str, *conditions: ArrayLike, picture: Picture = ()) -> Finding:
    """Return a violation unless every condition of the example that shows a statement is met."""
    return Finding("witness", text, 1, int(not all(np.all(each) for each in conditions)), picture)


def search(text: str, kept: ArrayLike, premise: ArrayLike = True) -> Finding:
    """Count the trials that meet the premise, and those among them in which the statement is not `kept`."""
    good, counted = np.broadcast_arrays(np.asarray(kept, np.bool_), np.asarray(premise, np.bool_))
    return Finding("search", text, int(counted.sum()), int((counted & ~good).sum()))


Trial = Callable[[], Iterable[Finding]]


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str
    tried_by: Trial = tuple
    """Tries the statement as it is published."""
    proof: str = ""
    """Why it is true, if that is known. Without this, finding no violation leaves it unproved."""
    correction: str = ""
    """Our own version, which is proved."""
    correction_tried_by: Trial = tuple
    survives: bool = True
    """Whether the correction keeps the statement's substance."""
    remark: str = ""


@dataclass(frozen=True)
class Entry:
    claim: Claim
    published: tuple[Finding, ...]
    corrected: tuple[Finding, ...]

    @property
    def status(self) -> str:
        if all(each.kind == "measurement" for each in self.published):
            return "not-testable"
        if any(each.violations for each in self.published):
            return "holds-corrected" if self.claim.survives and _all_hold(self.corrected) else "refuted"
        return "holds" if self.claim.proof and _all_hold(self.published) else "unproved"

    @property
    def picture(self) -> Picture:
        return next((each.picture for each in (*self.published, *self.corrected) if each.picture), ())

    def to_json(self) -> dict[str, Any]:
        evidence = [
            {
                "about": about,
                "kind": each.kind,
                "text": str(each),
                "trials": each.trials,
                "violations": each.violations,
            }
            for about, findings in (("published", self.published), ("correction", self.corrected))
            for each in findings
        ]
        told = {key: getattr(self.claim, key) or None for key in ("proof", "correction", "remark")}
        return {
            "id": self.claim.id,
            "statement": self.claim.statement,
            "status": self.status,
            "evidence": evidence,
            **told,
        }


def _all_hold(findings: Sequence[Finding]) -> bool:
    return bool(findings) and all(each.trials and not each.violations for each in findings)
