"""The commands `new`, `list`, `schema` and `plan`."""

import json
import shlex
from pathlib import Path
from typing import Any

from runner.cli.app import EXPERIMENT, OF_A_RUN, OUT, argument, command, option
from runner.core.errors import InputError, counted, suggest, writing

_JOB = "Write an experiment"
_KINDS = {
    "measures": "measure",
    "quantities": "quantity",
    "data": "data",
    "seedings": "seeding",
    "algorithms": "algorithm",
    "transforms": "transform",
    "criteria": "criterion",
}


@command(
    _JOB,
    argument("file", Path, "FILE", "The file to write.", Path("experiment.yaml")),
    option("--measure", str, "NAME", "What it measures.", "seeding-hit"),
)
def new(file: Path, measure: str) -> None:
    """Write a starter experiment, and beside it the schema that gives completion in editors."""
    from runner.spec.starter import SCHEMA_FILE, starter

    text = starter(measure)
    if file.exists():
        raise InputError(f"{file} exists, and is left alone. Name another file.")
    with writing(file):
        file.write_text(text, "utf-8")
        file.with_name(SCHEMA_FILE).write_text(_schema(), "utf-8")
    print(
        f"Wrote {file} and {file.with_name(SCHEMA_FILE)}.\nNext: "
        f"{shlex.join(['axiomsweep', 'run', str(file)])}"
    )


@command(
    _JOB, argument("kind", str, None, f"Only one of: {', '.join(_KINDS)}, parameters.", None), name="list"
)
def list_names(kind: str | None) -> None:
    """List all that can be named in an experiment file."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from runner.measures.catalogue import built_in
    from runner.spec.reference import method_rows, parameter_rows

    registry = built_in()
    sections = {title: method_rows(registry, name) for title, name in _KINDS.items()}
    sections["parameters"] = parameter_rows(registry)
    wanted = {name: title for title, name in _KINDS.items()}.get(kind or "", kind)
    if wanted is not None and wanted not in sections:
        raise InputError(f'"{kind}" is nothing to list. {suggest(wanted, sections)}')
    for title, (header, *rows) in sections.items():
        if rows and wanted in (None, title):
            table = Table(
                *header, title=title.capitalize(), title_justify="left", title_style="bold", box=None
            )
            table.columns[0].no_wrap = True
            for row in rows:
                table.add_row(*map(Text, row))
            Console().print(table, "")


@command(_JOB)
def schema() -> None:
    """Print the JSON Schema of an experiment file."""
    print(_schema())


def _schema() -> str:
    from runner.measures.catalogue import built_in
    from runner.spec.schema import experiment_schema

    return json.dumps(experiment_schema(built_in()), indent=1)


@command(_JOB, EXPERIMENT, OUT, *OF_A_RUN)
def plan(experiment: Path, out: str | None, seeds: int | None, set: list[str], **where: Any) -> None:
    """Check an experiment and say what a run would do. Nothing is written."""
    from rich.filesize import decimal

    from runner.engine.progress import clock
    from runner.workflows.connecting import place
    from runner.workflows.planning import check_resources, expectations_advice, make_plan, summaries_advice
    from runner.workflows.preparing import Request
    from runner.workflows.timing import timed

    placement = place(None, **where)
    request = Request(seeds, set, placement)
    prepared = request.prepare(request.load(experiment), out)
    sweep, storage = prepared.sweep, prepared.storage
    cells, is_bound = timed(sweep, prepared.cells)
    found = make_plan(prepared, cells)
    axes = " × ".join(f"{axis.name} ({len(axis.labels):,})" for axis in sweep.axes)
    reasons = [f"{counted(count, 'cell')}: {reason}" for reason, count in found.infeasible.items()]
    at_most = "at most " if sweep.stop else ""
    cores = placement.cores or 1
    time = clock(found.core_seconds / cores)
    about = "at least" if is_bound else f"{at_most}roughly"
    basis = "a few timed trials" if sweep.foreign else "a count of the arithmetic"
    rows = {
        "Measure": [f"{sweep.measure.name}: {', '.join(each.name for each in sweep.measure.variables)}"],
        "Notes" if sweep.foreign else "Data": list(sweep.notes),
        "Cells": [f"{found.cells:,}{f' = {axes}' if axes else ''}"],
        "Infeasible": reasons[:5] + [f"and {len(reasons) - 5:,} more reasons"] * (len(reasons) > 5)
        or ["none"],
        "Excluded": [counted(left_out, "cell")] if (left_out := int((~sweep.included).sum())) else [],
        "Trials": [
            f"{at_most}{found.left:,} left of {found.trials:,}, with {counted(sweep.seeds, 'seed')} a cell"
        ],
        "Time": [f"{about} {time} on {counted(cores, 'core')}, from {basis}"],
        "Disk": [f"{at_most}about {decimal(found.disk_bytes)} more in {storage}"],
        "Advice": list(
            filter(None, [summaries_advice(sweep, found, placement), expectations_advice(sweep, cells)])
        ),
        "Memory": [f"about {decimal(found.memory_bytes)} for the largest trial"],
        "Precision": [
            f"a rate to ±{found.half_width:.2g} or better, at {sweep.confidence * 100:g}% confidence",
            f"with no miss at all, the miss rate is shown to be below {1 - found.highest_shown:.2g}",
        ],
    }
    for heading, lines in rows.items():
        for number, line in enumerate(lines):
            print(f"{'' if number else heading:<12}{line}")
    if placement.profile.kind in ("slurm", "custom"):
        from runner.engine.clusters.options import job_count, job_script
        from runner.workflows.submitting import driver_options

        if script := job_script(placement.profile):
            print(f"\nEach of up to {counted(job_count(placement.profile), 'worker job')}:\n{script}")
        if placement.profile.kind == "slurm":
            print(
                f"The driver's job under submit: {shlex.join(['sbatch', *driver_options(placement.profile)])}"
            )
    check_resources(prepared)
