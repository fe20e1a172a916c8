"""The command `threshold`."""

import json
import sys

import typer

from runner.cli.app import Changes, ExperimentFile, Json, Out, Overwrite, Seeds, app
from runner.cli.running import Workers, resumable
from runner.core.errors import counted


@app.command()
def threshold(
    experiment: ExperimentFile,
    out: Out = None,
    seeds: Seeds = None,
    changes: Changes = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find where the parameter under `find` takes the rate across its level. Run it again to resume."""
    with resumable():
        from runner.engine.progress import Reporter
        from runner.spec.experiment import load_sweep
        from runner.workflows.connecting import Placement
        from runner.workflows.running import describe_failures
        from runner.workflows.thresholding import search_sweep

        sweep = load_sweep(experiment, changes or (), seeds=seeds, searching=True)
        report = search_sweep(sweep, out, Placement(workers=workers), Reporter(), overwrite=overwrite)
    if as_json:
        print(
            json.dumps(
                {key: getattr(report, key) for key in ("cube", "computed", "reused", "failed", "seconds")}
            )
        )
    else:
        from runner.cli.showing import print_summary

        assert sweep.find is not None
        print_summary(
            report.cube, {key: each for key, each in sweep.labels.items() if key != sweep.find.parameter}
        )
        work = f"{counted(report.computed, 'trial')} computed and {report.reused:,} reused"
        print(f"{work} in {report.seconds:.1f} s.")
        print(f"Cube: {report.cube}")
    if report.failed:
        print(describe_failures(report), file=sys.stderr)
        raise typer.Exit(1)
