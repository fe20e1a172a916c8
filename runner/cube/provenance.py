"""What a cube remembers of its runs: their experiment, their versions and their pace."""

import collections
import datetime
import functools
import importlib.metadata
import json
import platform
from collections.abc import Collection
from typing import Any, NamedTuple

from runner.core.dependencies import Dependency, Used
from runner.core.identity import Labels
from runner.core.study import Study
from runner.core.sweep import Sweep
from runner.core.threshold_search import Search
from runner.cube.manifest import Manifest, Run
from runner.cube.storage import PRIVATE, Storage

_PACKAGES = ("axiomsweep", "numpy", "numba", "scipy", "dask", "distributed", "xarray", "zarr")
_PACE = f"{PRIVATE}/pace"


class Pace(NamedTuple):
    """How a run is going, as of its last commit."""

    workers: int | None = None
    rate: float | None = None
    """Trials a second."""
    seconds_left: float | None = None


def write_pace(storage: Storage, pace: Pace) -> None:
    storage.put(_PACE, json.dumps(pace).encode())


def forget_pace(storage: Storage) -> None:
    storage.delete(_PACE)


def read_pace(storage: Storage) -> Pace:
    try:
        fields: list[Any] = [each and float(each) for each in json.loads(storage.get(_PACE) or b"[]")]
        return Pace(fields[0] and int(fields[0]), *fields[1:]) if fields else Pace()
    except (ValueError, TypeError, OverflowError):
        return Pace()


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {package: _version(package) for package in _PACKAGES}


@functools.cache
def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def deciding_versions(manifest: Manifest | None = None) -> tuple[str | None, ...]:
    """Return the versions on which the built-ins' values depend: those of a cube's last run, or today's."""
    found = manifest.runs[-1].versions if manifest and manifest.runs else versions()
    return tuple(found.get(name) for name in ("axiomsweep", "python", "numpy", "numba", "scipy"))


def replaced(
    stored: Collection[Dependency], seen: Collection[Dependency | Used]
) -> list[tuple[Dependency, str]]:
    """Return each stored dependency that is now seen in another version, with that version.

    A file counts by its last name, since its folders depend on where its run was started. Code may well
    read several files of one name.
    """

    def key(each: Dependency | Used) -> tuple[str, str]:
        return each.kind, each.name.rpartition("/")[2]

    before: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
    today = before.copy()
    for versions, sightings in ((before, stored), (today, seen)):
        for each in sightings:
            versions[key(each)].add(each.version)
    return [
        (each, min(new))
        for each in stored
        if each.version not in today[key(each)] and (new := today[key(each)] - before[key(each)])
    ]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def experiment_fields(sweep: Sweep) -> dict[str, Any]:
    """Return the fields of a manifest that follow the latest experiment to run."""
    return {
        "description": sweep.description,
        "experiment": sweep.study.experiment,
        "figure": sweep.figure,
        "bounds": {**sweep.measure.bounds, **sweep.conjectures},
        "confidence": sweep.confidence,
        "exclude": sweep.exclusions,
    }


def studies_after(sweep: Sweep, labels: Labels, before: Manifest) -> tuple[Study, ...]:
    """Return the experiments that give all of a cube's trials. One that covers the cube needs no others."""
    covers = all(set(each) <= set(sweep.labels[axis]) for axis, each in labels.items())
    covers = covers and all(run.seeds <= sweep.seeds for run in before.runs)
    if covers and all(each in before.exclude for each in sweep.exclusions):
        return (sweep.study,)
    return (*(each for each in before.studies if each.experiment != sweep.study.experiment), sweep.study)


def new_run(sweep: Sweep, search: Search | None) -> Run:
    """Return the record of a run that starts now."""
    stop = {key: value for key, value in vars(sweep.stop).items() if value} if sweep.stop else None
    machine = platform.machine()
    return Run("running", now(), sweep.name, sweep.changes, sweep.seeds, stop, machine, versions(), search)
