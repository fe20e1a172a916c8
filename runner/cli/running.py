"""The commands `run`, `threshold`, `submit`, `status` and `cancel`."""

import contextlib
import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from runner.cli.app import CUBE, EXPERIMENT, JSON, OF_A_RUN, OUT, OVERWRITE, argument, command, option, switch
from runner.cli.aside import imported_aside
from runner.core.errors import AxiomsweepError, counted

if TYPE_CHECKING:
    from runner.workflows.running import RunReport
    from runner.workflows.watching import Status

_JOB = "Run it"
_SUMMARY_ROWS = 16


@command(
    _JOB,
    argument("experiments", list[Path], "EXPERIMENT...", "One YAML file, or several for one cluster."),
    option("--out", str, "CUBE", "The cube, or the folder of several. By default, in results/."),
    *OF_A_RUN,
    OVERWRITE,
    JSON,
)
def run(experiments: list[Path], as_json: bool, **options: Any) -> None:
    """Compute what is missing of an experiment. Run it again to resume or extend its cube."""
    # Importing xarray and pandas for the table takes as long as all the rest of a small run.
    with contextlib.nullcontext() if as_json else imported_aside("runner.analysis.tables", "show") as show:
        reports = _carried_out(experiments, **options)
        for number, report in enumerate(reports):
            if show:
                print("\n" * bool(number) + show(report.cube, sel=report.labels, rows=_SUMMARY_ROWS))
                print(
                    f"\n{counted(report.computed, 'trial')} computed and {report.reused:,} reused in "
                    f"{report.seconds:.1f} s.\nCube: {report.cube}"
                )
    if as_json:
        keys = ("cube", "computed", "reused", "failed", "seconds")
        records = [{key: getattr(report, key) for key in keys} for report in reports]
        print(json.dumps(records if len(reports) > 1 else records[0]))
    from runner.workflows.running import describe_failures

    if failures := list(describe_failures(reports)):
        print("\n".join(failures), file=sys.stderr)
        raise typer.Exit(1)


@command(_JOB, EXPERIMENT, OUT, *OF_A_RUN, OVERWRITE, JSON)
def threshold(experiment: Path, **options: Any) -> None:
    """Find the value of a parameter at which the rate crosses a level. Run it again to resume."""
    run([experiment], searching=True, **options)


def _carried_out(
    experiments: list[Path],
    out: str | None,
    seeds: int | None,
    set: list[str],
    overwrite: bool,
    searching: bool = False,
    **where: Any,
) -> "list[RunReport]":
    """On Ctrl-C, say how to go on."""
    try:
        from runner.workflows.connecting import place
        from runner.workflows.preparing import Request
        from runner.workflows.running import carry_out

        request = Request(seeds, set, place(None, **where), overwrite, searching)
        return carry_out(request, experiments, out, into_folder=len(experiments) > 1)
    except KeyboardInterrupt:
        again = shlex.join(["axiomsweep", *(word for word in sys.argv[1:] if word != "--overwrite")])
        print(f"\nInterrupted. What was done is stored. To resume:\n  {again}", file=sys.stderr)
        raise typer.Exit(130) from None


@command(
    _JOB, EXPERIMENT, OUT, *OF_A_RUN, OVERWRITE, switch("--threshold", "Submit the search under `find`.")
)
def submit(**options: Any) -> None:
    """Start a run that goes on after you log out: a batch job on SLURM, and else a detached process."""
    from runner.workflows import submitting

    done = submitting.submit(**options)
    print(f"Submitted as {done.driver}.\nCube: {done.cube}\nLog: {done.log}")
    print(f"Follow it with: {shlex.join(['axiomsweep', 'status', done.cube])}")
    if done.warning:
        print(done.warning, file=sys.stderr)


@command(_JOB, argument("cube", str, "CUBE", "A stored cube, or a folder of cubes."), JSON)
def status(cube: str, as_json: bool) -> None:
    """Tell whether a cube's run is queued, running, finished, failed, interrupted or dead."""
    from runner.workflows import watching

    if not (cubes := watching.cubes_in(cube)):
        found = watching.status(cube)
        print(json.dumps(vars(found)) if as_json else _described(found))
        return
    records, lines = [], []
    for each in cubes:
        try:
            found = watching.status(each)
        except AxiomsweepError as error:  # one bad cube must not hide the others
            found = watching.Status("unreadable", 0, 0, 0, "trials", str(error), None)
        records.append({"cube": each, **vars(found)})
        why = f": {found.detail}" if found.state == "unreadable" else ""
        lines.append(f"{each:<{max(map(len, cubes))}}  {_described(found).splitlines()[0]}{why}")
    print(json.dumps(records) if as_json else "\n".join(lines))


@command(_JOB, CUBE)
def cancel(cube: str) -> None:
    """End a cube's run. What it has done stays stored."""
    from runner.workflows import watching

    print(_described(watching.cancel(cube)))


def _described(found: "Status") -> str:
    counts = f": {found.done:,} of {found.wanted:,} {found.unit}" if found.wanted else ""
    failed = f", {found.failed:,} failed" if found.failed else ""
    pace = [] if found.workers is None else [counted(found.workers, "worker")]
    if found.rate is not None and found.seconds_left is not None:
        from runner.engine.progress import clock

        pace += [f"{found.rate:,.0f} trials/s", f"{clock(found.seconds_left)} left"]
    going = "".join(f", {each}" for each in pace)
    return "\n".join(
        [f"{found.state}{counts}{failed}{going}", found.detail, *([f"Log: {found.log}"] if found.log else [])]
    )
