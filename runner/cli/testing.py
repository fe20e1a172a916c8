"""The commands `audit`, `axioms` and `worst`."""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import typer

from runner.cli.app import JSON, argument, command, option, repeated, switch

JOB = "Test code, axioms and claims"
_ALGORITHM = "A built-in, a plug-in, or an estimator's import path."


@command(
    JOB,
    argument("algorithm", str, "ALGORITHM", _ALGORITHM),
    repeated("--set", "NAME=VALUE", "A parameter of the algorithm, or timeout."),
    repeated("--plugins", "FILE", "A file that defines an algorithm."),
    option("--seeding", str, "NAME", "The seeding that it is meant to have. A misfit fails."),
    repeated("--check", "NAME", "Make only this one. Repeat it for more.", name="checks"),
    option("--runs", int, "N", "On each of the seeding's data sets. More find smaller faults.", 1000),
    option("--root-seed", int, "N", "Another gives an independent audit.", 0),
    option("-o --out", Path, "DIR", "Where the data of failures go.", Path("results", "audit")),
    JSON,
)
def audit(as_json: bool, **options: Any) -> None:
    """Check an implementation of k-means: its seeding, its iteration, its invariances and its edges."""
    from runner.auditing import auditor

    found = auditor.audit(**options)
    print(json.dumps(found.to_json()) if as_json else found)
    raise typer.Exit(bool(found.failures))


@command(
    JOB,
    argument("algorithms", list[str], "ALGORITHM...", _ALGORITHM),
    repeated(
        "--set",
        "NAME=VALUE",
        "A method's parameter, or n, k or timeout. A list, as in 'k=[2, 3]', tries each.",
    ),
    repeated("--plugins", "FILE", "A file that defines an algorithm or an axiom."),
    repeated("--property", "NAME", "Examine only this one. Repeat it for more.", name="properties"),
    option("--space", str, "NAME", "The widest kind of data to try: points, metric or table.", "table"),
    option("--trials", int, "N", "For each property. By default 10,000, or 1,000 for slow or outside code."),
    option("--format", str, "NAME", "table, markdown or latex.", "table"),
    option("-o --out", Path, "DIR", "Where the witnesses go.", Path("results", "axioms")),
    JSON,
)
def axioms(algorithms: list[str], format: str, out: Path, as_json: bool, **options: Any) -> None:
    """Find which axioms an algorithm violates, and the smallest counterexample to each."""
    from runner.counterexamples.findings import check_format
    from runner.workflows import axioms as workflow

    as_json = as_json or format == "json"
    if not as_json:
        check_format(format)
    findings = workflow.axioms(algorithms, out=out, **options)
    if as_json:
        print(json.dumps([each.to_json() for each in findings]))
        return
    for each in (each for each in findings if each.witness and format == "table"):
        print(f"{each.witness}\n  Saved in {each.files[0].parent}\n")
    print(findings.table(format))
    if format != "table" and any(each.witness for each in findings):
        print(f"The witnesses are in {out}.", file=sys.stderr)


@command(
    JOB,
    argument("formula", str, "FORMULA", 'What to make large, such as "expected_seeding_ratio".'),
    repeated("--set", "NAME=VALUE", "n, k, dim, cluster_sizes, or a method's parameter."),
    option("--where", str, "CONDITION", 'What the data must meet, such as "variational".'),
    repeated("--plugins", "FILE", "A file that defines methods or quantities."),
    switch("--weighted/--unweighted", "Use weights, if all quantities take them.", True),
    option("--time-limit", float, "SECONDS", "Stop after this long.", 40),
    option("--starts", int, "N", "Stop after so many starts.", 100),
    option("--target", float, "VALUE", "Stop at this value."),
    option("--seed", int, "N", "The key of the search's random numbers.", 0),
    option("-o --out", Path, "FILE.csv", "The instance. By default a new file in results/."),
    switch("--overwrite", "Replace the files that are there."),
    JSON,
)
def worst(out: Path | None, as_json: bool, **options: Any) -> None:
    """Search for a few weighted points that make a formula of quantities large."""
    from runner.extremes.instance import files_of
    from runner.workflows import worst_case

    usual = (Path("results", f"worst-{number}.csv") for number in itertools.count(1))
    out = out or next(each for each in usual if not any(map(Path.exists, files_of(each))))
    found = worst_case.worst(out=out, **options)
    if as_json:
        print(json.dumps(found.to_json() | {"files": list(map(str, files_of(out)))}))
        return
    weights = "" if found.weights is None else ", weights: weight"
    print(f"{found}\n\nPicture: {files_of(out)[1]}")
    print(f"For a sweep: fixed: {{data: {json.dumps(str(out))}, labels: label{weights}, k: {found.k}}}")
