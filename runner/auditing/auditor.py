"""`audit`, and the same checks as tests for pytest."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.analysis.markup import hanging
from runner.auditing import edges, invariance, seeding
from runner.auditing.data import SKEWED
from runner.auditing.local_optimum import local_optimum
from runner.auditing.runs import FAILED, NOT_APPLICABLE, Check, NoAnswerError, Runs
from runner.core.errors import InputError, counted, suggest, writing
from runner.core.options import option
from runner.counterexamples.subject import Subject
from runner.datasets.saving import save
from runner.plugins.decorators import SESSION, Marked, Marks
from runner.plugins.models import can_answer
from runner.spec.algorithms import load_algorithms
from runner.spec.changes import Changes

RUNS = 1000
_TIMEOUT = 10.0
_OF_RUNS: dict[str, Callable[[Runs], Check]] = {
    "scale": invariance.scale,
    "offset": invariance.offset,
    "rotation": invariance.rotation,
    "row-order": invariance.row_order,
    "column-order": invariance.column_order,
    "duplicates": edges.duplicates,
    "one-cluster": edges.one_cluster,
    "one-point-each": edges.one_point_each,
    "constant-columns": edges.constant_columns,
    "emptied-clusters": edges.emptied_clusters,
    "input-unchanged": edges.input_unchanged,
    "repeatable": edges.repeatable,
}
CHECKS = ("local-optimum", "seeding", "known-optima", *_OF_RUNS)
_MAY_FOLLOW = ("seeding", "known-optima", "rotation", "row-order", "column-order")
"""The checks that a wrong iteration can fail."""

Files = Sequence[str | os.PathLike[str]]


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` found. It prints as a report.

    >>> runner.audit("lloyd", checks=["one-cluster"]).to_json()["checks"][0]["verdict"]
    'passed'
    """

    algorithm: str
    seeding: str | None
    """The name of the seeding that fits, if any does."""
    checks: tuple[Check, ...]

    @property
    def failures(self) -> list[Check]:
        """The checks that failed."""
        return [each for each in self.checks if each.verdict == FAILED]

    def to_json(self) -> dict[str, Any]:
        checks = [{"check": c.check, "verdict": c.verdict, "detail": c.detail} for c in self.checks]
        return {"seeding": self.seeding, "checks": checks}

    def __repr__(self) -> str:
        lines = [hanging(f"{each.check:<18}{each.verdict:<16}", each.detail, 110) for each in self.checks]
        failed = ", ".join(each.check for each in self.failures)
        verdict = f"failed {len(self.failures)}" if failed else "failed none"
        last = f"{self.algorithm} {verdict} of {counted(len(self.checks), 'check')}"
        return "\n".join([*lines, "", f"{last}: {failed}." if failed else f"{last}."])


class _Auditor:
    """Makes each check when it is asked for, and what several need only once."""

    def __init__(
        self, algorithm: Any, set: Changes, plugins: Files, claim: str | None, runs: int, root_seed: int
    ) -> None:
        for name, value, least, most in (("runs", runs, 200, 20_000), ("root_seed", root_seed, 0, 2**63 - 1)):
            if not (isinstance(value, int) and least <= value <= most):
                raise InputError(
                    f"{option(name)}: {value} is out of range. "
                    f"It takes a whole number from {least} to {most:,}."
                )
        self.runs = Runs(_subject(algorithm, set, plugins, root_seed), runs)
        self.claim = None if claim is None else seeding.read_claim(claim, seeding.candidates_for(self.runs))

    @functools.cached_property
    def lost(self) -> Check | None:
        """If it hangs or crashes on ordinary data, that one timeout is the failure of every check."""
        try:
            self.runs.labels(*SKEWED[0], range(1))
        except NoAnswerError as error:
            return error.check if error.is_lost else None
        return None

    @functools.cached_property
    def iteration(self) -> Check:
        return self._made(local_optimum)

    @functools.cached_property
    def identified(self) -> seeding.Identified:
        try:
            return seeding.Identified(self.lost) if self.lost else seeding.identify(self.runs, self.claim)
        except NoAnswerError as error:
            return seeding.Identified(error.check)

    def check(self, name: str, out: str | os.PathLike[str] | None) -> Check:
        if name == "local-optimum":
            found = self.iteration
        elif name == "seeding":
            found = self.identified.check
        elif name == "known-optima":
            found = self._made(lambda runs: seeding.known_optima(runs, self.identified))
        else:
            found = self._made(_OF_RUNS[name])
        if found.verdict == FAILED and name in _MAY_FOLLOW and self._has_wrong_iteration:
            found = replace(
                found, detail=f"{found.detail} Mend local-optimum first: this may follow from it."
            )
        found = replace(found, check=name)
        return found if out is None else _saved(found, Path(out, f"failed-{name}.csv"))

    @property
    def _has_wrong_iteration(self) -> bool:
        return bool(self.iteration.evidence and self.iteration.evidence.labels)

    def _made(self, check: Callable[[Runs], Check]) -> Check:
        try:
            return self.lost or check(self.runs)
        except NoAnswerError as error:
            return error.check


def audit(
    algorithm: Any,
    *,
    set: Changes = (),
    plugins: Files = (),
    seeding: str | None = None,
    checks: Sequence[str] = (),
    runs: int = RUNS,
    root_seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> Audit:
    """Check an implementation of k-means by its labels alone. Right code fails at most one audit in 1,000.

    algorithm: a name, an import path, an estimator, or any function of (points, k, rng) that returns labels.
    set: its parameters, and `timeout`, the seconds that one run may take; by default 10.
    plugins: files that define algorithms.
    seeding: the one that it is meant to have, such as "kmeans++" or "greedy greedy_draws=3 restarts=1".
    checks: those to make; by default all.
    runs: on each of the seeding's data sets. Four times as many find a fault of half the size.
    out: a folder in which to save the data that show each failure.

    >>> found = runner.audit("lloyd", set={"seeding": "greedy"}, seeding="kmeans++")
    >>> found.seeding, [each.check for each in found.failures]
    ('greedy', ['seeding'])
    """
    wanted = [checks] if isinstance(checks, str) else checks or CHECKS
    for name in wanted:
        if name not in CHECKS:
            raise InputError(f'"{name}" is not a check. {suggest(name, CHECKS)}')
    auditor = _Auditor(algorithm, set, plugins, seeding, runs, root_seed)
    made = tuple(auditor.check(name, out) for name in CHECKS if name in wanted)
    fitting = auditor.identified.name if {"seeding", "known-optima"} & {*wanted} else None
    return Audit(auditor.runs.subject.label, fitting, made)


def audit_tests(
    algorithm: Any,
    *,
    set: Changes = (),
    plugins: Files = (),
    seeding: str | None = None,
    runs: int = RUNS,
    root_seed: int = 0,
) -> Callable[..., None]:
    """Return a test for pytest, with a case for each check of `audit`. Nothing runs until a case does.

    >>> test_kmeans = runner.audit_tests("sklearn.cluster.KMeans", seeding="greedy")
    >>> test_kmeans.pytestmark[0].args
    ('check', ('local-optimum', 'seeding', 'known-optima', 'scale', ...))
    """
    import pytest  # only those who call this have it

    auditor = functools.cache(lambda: _Auditor(algorithm, set, plugins, seeding, runs, root_seed))

    @pytest.mark.parametrize("check", CHECKS)
    def test(check: str, tmp_path: Path) -> None:
        found = auditor().check(check, tmp_path)
        if found.verdict == FAILED:
            pytest.fail(found.detail, pytrace=False)
        if found.verdict == NOT_APPLICABLE:
            pytest.skip(found.detail)

    return test


def _saved(check: Check, path: Path) -> Check:
    """Save a failure's data, or remove those of an earlier failure."""
    if check.evidence is None:
        if path.is_file():
            with writing(path):
                path.unlink()
        return check
    save(path, check.evidence.points, False, check.evidence.labels)
    return replace(check, file=path, detail=f"{check.detail} The data, for k = {check.evidence.k}: {path}")


def _subject(algorithm: Any, changes: Changes, plugins: Files, root_seed: int) -> Subject:
    files = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    with _marked(algorithm) as given:
        loaded = load_algorithms([given], changes, [os.fspath(each) for each in files])
    if len(loaded.by_label) > 1:
        raise InputError(f"{option('set')}: an audit is of one algorithm, so each setting takes one value.")
    if loaded.n or loaded.k or loaded.embed:
        raise InputError(f"{option('set')}: an audit chooses its own data, and so takes no n, k or embed.")
    loaded.supervisor.timeout = loaded.supervisor.timeout or _TIMEOUT
    ((label, bound),) = loaded.by_label.items()
    return Subject(label, bound, loaded.supervisor, root_seed)


@contextlib.contextmanager
def _marked(algorithm: Any) -> Iterator[Any]:
    """Mark a plain function as an algorithm, for as long as it takes to load it."""
    is_marked = any(each.function is algorithm for each in SESSION.values())
    if is_marked or not callable(algorithm) or can_answer(algorithm):
        yield algorithm
        return
    inner = algorithm.func if isinstance(algorithm, functools.partial) else algorithm
    key = "algorithm", f"{getattr(inner, '__name__', type(inner).__name__)}()"
    SESSION[key] = Marked(lambda points, k, rng: algorithm(points, k, rng), Marks())
    try:
        yield key[1]
    finally:
        del SESSION[key]
