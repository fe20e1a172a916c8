"""Run an experiment or a threshold search: compute what its cube lacks."""

import collections
import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.core.errors import InputError, counted
from runner.core.identity import Labels
from runner.core.options import option
from runner.core.sweep import Sweep
from runner.cube.opening import read_root
from runner.cube.storage import Location
from runner.cube.storage.locations import storage_at
from runner.engine.filling import Filled, fill
from runner.engine.progress import Reporter
from runner.spec.changes import Changes
from runner.spec.experiment import Experiment
from runner.workflows.connecting import ClusterFile, Placement, place
from runner.workflows.planning import check_resources
from runner.workflows.preparing import Prepared, Request

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

_MOST_REASONS = 3


@dataclass(frozen=True)
class RunReport(Filled):
    name: str
    """The experiment's."""
    cube: str
    labels: Labels
    """Of its own cells, which may be only some of the cube's."""
    seconds: float
    retries: bool
    """Whether the next run tries each failed trial again, for which the cube must know them."""


def run(
    experiment: Experiment,
    out: Location | None = None,
    *,
    client: "Client | None" = None,
    seeds: int | None = None,
    set: Changes = (),
    workers: int | None = None,
    cluster: ClusterFile = None,
    profile: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> "xr.Dataset":
    """Compute what is missing of an experiment, and return its cube.

    experiment: the path of a YAML file, or the same content as a dict.
    out: the cube; by default results/<the file's stem>.zarr.
    client: a Dask client to use in place of this machine's cores.
    seeds, set: changes to the experiment, such as `set={"n": [100, 1000]}`.
    workers: how many local cores to use; by default all.
    cluster, profile: a cluster file, by default ./cluster.yaml, and which of its profiles to use.
    overwrite: discard the cube that is there.
    progress: whether to report on stderr.

    Trials that fail do not raise. The cube marks and counts them, and the next run tries them again.

    >>> cube = runner.run("hits.yaml", seeds=2000, set={"gap": [2, 4]})
    >>> dict(cube["hit"].sizes)
    {'gap': 4, 'seeding': 2, 'seed': 2000}
    """
    request = Request(seeds, set, place(client, cluster, profile, workers), overwrite)
    (cube,) = _cubes(carry_out(request, [experiment], out, quiet=not progress), progress).values()
    return cube


def run_all(
    experiments: Sequence[Experiment],
    out: Location = "results",
    *,
    client: "Client | None" = None,
    seeds: int | None = None,
    set: Changes = (),
    workers: int | None = None,
    cluster: ClusterFile = None,
    profile: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> "dict[str, xr.Dataset]":
    """Run several experiment files on one cluster, and return their cubes by the files' stems.

    out: the folder of the cubes. The other arguments are those of `run`.

    >>> cubes = runner.run_all(["hits.yaml"], "other", seeds=100)
    >>> cubes["hits"]["trials"].sum().item()
    600
    """
    if isinstance(experiments, str | os.PathLike | Mapping):
        raise InputError("run_all takes a list of experiments, and run takes one.")
    request = Request(seeds, set, place(client, cluster, profile, workers), overwrite)
    return _cubes(carry_out(request, experiments, out, into_folder=True, quiet=not progress), progress)


def threshold(
    experiment: Experiment,
    out: Location | None = None,
    *,
    client: "Client | None" = None,
    seeds: int | None = None,
    set: Changes = (),
    workers: int | None = None,
    cluster: ClusterFile = None,
    profile: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> "xr.Dataset":
    """In each cell, find the value of a parameter at which the headline rate crosses a level.

    The experiment's `find` names the parameter and the level. The arguments are those of `run`, but `seeds`
    is the most that one probe may take, and the default cube is results/<the file's stem>.threshold.zarr.

    >>> find = {"parameter": "gap", "between": [0.5, 32], "rate": 0.8, "precision": 0.5}
    >>> found = runner.threshold({"measure": "seeding-hit", "seeds": 2000, "find": find}, "needed.zarr")
    >>> [round(found[name].item(), 1) for name in ("threshold_lo", "threshold", "threshold_hi")]
    [1.4, 2.1, 3.1]
    """
    request = Request(seeds, set, place(client, cluster, profile, workers), overwrite, searching=True)
    (cube,) = _cubes(carry_out(request, [experiment], out, quiet=not progress), progress).values()
    return cube


def _cubes(reports: Sequence[RunReport], progress: bool) -> "dict[str, xr.Dataset]":
    from runner.analysis.opening import open_cube

    for failures in describe_failures(reports):
        Reporter(quiet=not progress).note(failures)
    return {each.name: open_cube(each.cube) for each in reports}


def carry_out(
    request: Request,
    experiments: Sequence[Experiment],
    out: Location | None,
    *,
    into_folder: bool = False,
    quiet: bool = False,
) -> list[RunReport]:
    """Run some experiments in turn, on one cluster. None starts if any would be refused.

    into_folder: whether `out` is a folder for their cubes, and not the cube of just one.
    """
    sweeps = [request.load(each) for each in experiments]
    outs = _cubes_in(out or "results", sweeps) if into_folder else [out]
    runs = [request.prepare(sweep, cube) for sweep, cube in zip(sweeps, outs, strict=True)]
    for prepared in runs:
        check_resources(prepared)
    reports = []
    with (
        request.placement.shared() if into_folder else contextlib.nullcontext(request.placement) as placement
    ):
        for number, prepared in enumerate(runs, 1):
            reporter = Reporter(quiet=quiet)
            if into_folder:
                reporter.note(f"Experiment {number} of {len(runs)}: {prepared.sweep.name}")
            reports.append(run_prepared(prepared, placement, reporter))
    return reports


def _cubes_in(folder: Location, sweeps: Sequence[Sweep]) -> list[Location | None]:
    outs = [f"{str(folder).rstrip('/')}/{sweep.name}.zarr" for sweep in sweeps]
    for out, count in collections.Counter(outs).items():
        if count > 1:
            raise InputError(f"{count} of the experiments would be stored in {out}. Name their files apart.")
    if read_root(storage_at(folder)) is not None:
        raise InputError(
            f"{folder} is a cube. For several experiments, {option('out')} names a folder of cubes."
        )
    return list(outs)


def run_prepared(prepared: Prepared, placement: Placement, reporter: Reporter) -> RunReport:
    started, sweep = time.monotonic(), prepared.sweep
    for note in (*sweep.notes, *(() if prepared.request.searching else _notes_on_cells(prepared))):
        reporter.note(note)
    with prepared.writer() as cube:
        for axis in cube.layout.unsorted_axes:
            reporter.note(f"The stored axis {axis} is not in order. open_cube sorts it; xarray needs sortby.")
        done = fill(cube, sweep, prepared.cells, placement, reporter, prepared.files)
    return RunReport(
        **vars(done),
        name=sweep.name,
        cube=str(prepared.storage),
        labels=prepared.layout.labels,
        seconds=time.monotonic() - started,
        retries=sweep.keeps_trials or prepared.request.searching,
    )


def _notes_on_cells(prepared: Prepared) -> Iterator[str]:
    reasons = collections.Counter(map(str, prepared.cells.reasons.values()))
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"{counted(count, 'cell')} cannot run: {reason.rstrip('.')}."
    if left_out := int((~prepared.sweep.included).sum()):
        yield f"`exclude` leaves out {counted(left_out, 'cell')}."
    for note, count in collections.Counter(prepared.cells.notes.values()).items():
        yield f"In {counted(count, 'cell')} {note}."


def describe_failures(reports: Sequence[RunReport]) -> Iterator[str]:
    for report in (each for each in reports if each.failed):
        again = "those" if report.retries else "the cells in which all failed, as just tallies are kept"
        where = f"{report.cube}: " if len(reports) > 1 else ""
        yield f"{where}{counted(report.failed, 'trial')} failed. Running again tries only {again}."
        for error, cells in collections.Counter(report.errors).most_common(5):
            yield f"  in {counted(cells, 'cell')}: {error}"
