"""What a run would do, and whether this machine has room for it. Nothing is written."""

import collections
import contextlib
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from rich.filesize import decimal

from runner.core.errors import InputError
from runner.core.intervals import clopper_pearson
from runner.core.options import option
from runner.core.prompt import short_repr
from runner.core.sweep import Sweep
from runner.cube.storage import Location
from runner.cube.storage.local import LocalStorage
from runner.engine.filling import work_left
from runner.engine.survey import Survey
from runner.spec.changes import Changes
from runner.spec.experiment import Experiment
from runner.workflows.connecting import Placement
from runner.workflows.preparing import Prepared, Request
from runner.workflows.timing import timed

_STORED_BYTES = {bool: 0.25, int: 0.75, float: 7.5}
"""What one value takes after compression, when it varies from trial to trial."""
_TALLY_BYTES = 150
"""What one variable takes in one cell of a cube of summaries."""
_LARGE_CUBE = 2 * 10**9
_STORED_A_SECOND = 5e7
"""About how many values one driver writes."""


@dataclass(frozen=True)
class Plan:
    """What `plan` expects of a run. It counts feasible trials, and with `stop` the most that a run may take.

    >>> planned = runner.plan("hits.yaml")
    >>> planned.cells, round(planned.half_width, 3), round(planned.highest_shown, 3)
    (6, 0.031, 0.996)
    """

    cells: int
    infeasible: dict[str, int]
    """Each reason, with its number of cells."""
    trials: int
    left: int
    """The trials that the cube still lacks."""
    core_seconds: float
    """The estimated CPU time of those."""
    disk_bytes: int
    memory_bytes: int
    """The memory that one trial of the largest cell needs."""
    half_width: float
    """The half-width of a rate's interval at a rate of 0.5, where it is widest."""
    highest_shown: float
    """The interval's lower end if every trial succeeds: no higher rate can be shown."""

    def __repr__(self) -> str:
        return short_repr(self)


def summaries_advice(sweep: Sweep, plan: Plan, placement: Placement) -> str:
    """Return why the experiment should keep summaries alone, or nothing."""
    if not sweep.keeps_trials or not plan.left:
        return ""
    fed = math.ceil(_STORED_A_SECOND / len(sweep.measure.variables) * plan.core_seconds / plan.left)
    if plan.disk_bytes > _LARGE_CUBE:
        reason = "the trials need much disk"
    elif (placement.cores or 1) > fed:
        reason = f"one driver can store the trials of only about {fed:,} cores"
    else:
        return ""
    return f"{reason}; `keep: summaries` stores just their tallies"


def expectations_advice(sweep: Sweep, cells: Survey) -> str:
    """Return which recorded variables have an expected form that every feasible cell could record."""
    variables = sweep.measure.variables if cells.feasible.any() else ()
    swaps = [
        f"`{expected}` for `{each.name}`"
        for each in variables
        if (expected := each.meaning.expected) and all(expected != other.name for other in variables)
    ]
    if not swaps:
        return ""
    return f"record {', '.join(swaps)}: the same mean, with a narrow interval from fewer seeds"


def plan(
    experiment: Experiment, out: Location | None = None, *, seeds: int | None = None, set: Changes = ()
) -> Plan:
    """Check an experiment, and say how many trials are left and what they would cost. Nothing is written.

    The arguments are those of `run`.

    >>> planned = runner.plan("hits.yaml", seeds=3000)
    >>> planned.trials, planned.left
    (18000, 12000)
    """
    request = Request(seeds, set)
    prepared = request.prepare(request.load(experiment), out)
    return make_plan(prepared, timed(prepared.sweep, prepared.cells)[0])


def make_plan(prepared: Prepared, cells: Survey) -> Plan:
    """cells: those of the prepared run, perhaps with better guesses at their time."""
    sweep = prepared.sweep
    wanted = np.where(cells.feasible, sweep.seeds, 0)
    left, seconds = int(wanted.sum()), float(wanted @ cells.seconds)
    if prepared.found:
        left, seconds = work_left(prepared.found, sweep, cells)
    low, high = clopper_pearson([sweep.seeds / 2, sweep.seeds], sweep.seeds, sweep.confidence)
    return Plan(
        cells=sweep.size,
        infeasible=dict(collections.Counter(map(str, cells.reasons.values())).most_common()),
        trials=int(wanted.sum()),
        left=left,
        core_seconds=seconds,
        disk_bytes=_disk_bytes(sweep, left),
        memory_bytes=cells.memory,
        half_width=float(high[0] - low[0]) / 2,
        highest_shown=float(low[1]),
    )


def check_resources(prepared: Prepared) -> None:
    """Refuse a run that by its plan would not fit this machine's free memory or disk."""
    sweep, cells, storage = prepared.sweep, prepared.cells, prepared.storage
    _check_memory(cells, prepared.request.placement)
    if isinstance(storage, LocalStorage) and not (sweep.stop or prepared.request.searching):
        folder = storage.folder.absolute()
        free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
        if _disk_bytes(sweep, int(cells.feasible.sum()) * sweep.seeds) > free:
            needed = make_plan(prepared, cells).disk_bytes
            if needed > free:
                raise InputError(
                    f"{storage} would grow by about {decimal(needed)}, and {decimal(free)} are free. "
                    "Add `keep: summaries`, record fewer variables, take fewer seeds, "
                    f"or use {option('out')}."
                )


def _disk_bytes(sweep: Sweep, trials: int) -> int:
    if not sweep.keeps_trials:
        return _TALLY_BYTES * sweep.size * len(sweep.measure.variables)
    return math.ceil(trials * sum(_STORED_BYTES[variable.type] for variable in sweep.measure.variables))


def _check_memory(cells: Survey, placement: Placement) -> None:
    available = free_memory()
    if placement.is_local and cells.memory * (placement.cores or 1) > available:
        advice = (
            f"Try {option('workers', available // cells.memory)}."
            if cells.memory < available
            else "Try a smaller n."
        )
        raise InputError(
            f"The largest trial needs about {decimal(cells.memory)} on each of {placement.cores} cores, "
            f"and {decimal(available)} of memory is free. {advice}"
        )


def free_memory(root: Path = Path("/")) -> int:
    """Return what the machine has free, or less if a control group, such as a batch job's, sets a limit."""
    free = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            for each in (Path(group), *Path(group).parents) if controllers in ("", "memory") else ():
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                with contextlib.suppress(OSError, ValueError):  # "max" is no limit
                    free.append(int((root / f"sys/fs/cgroup/{controllers}{each}" / name).read_text("utf-8")))
    return int(min(free))
