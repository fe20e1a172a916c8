"""A sweep as one uncomputed Dask graph, made of the same job and the same tasks as a run."""

import copy
import functools
import math
import uuid
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from runner.core.measure import Outcomes, State
from runner.core.summaries import summaries_of, summary_arrays
from runner.core.sweep import Sweep
from runner.core.tally import SEED_BLOCK, Tally
from runner.cube.chunks import extent, regions, trial_chunks
from runner.cube.encoding import record_of
from runner.cube.layout import Layout
from runner.cube.reading import masked
from runner.engine import worker
from runner.engine.dispatch import task_prefix
from runner.engine.packing import Packer
from runner.engine.planner import Request
from runner.engine.survey import Survey
from runner.engine.tasks import Computed, Job

_FINE_CELLS = 500
"""Up to this many cells each has tasks of its own, so that a slice computes nothing else."""
_TASK_SECONDS = 1.0
_MOST_TASKS = 20_000
"""Past this, tasks grow longer, because Dask holds all of a graph at once."""
_MOST_TRIALS = 2**20
"""In one block of the arrays."""


def lazy_arrays(
    sweep: Sweep,
    survey: Survey,
    layout: Layout,
    facts: dict[str, NDArray[Any]],
) -> dict[str, da.Array]:
    """Return the per-trial arrays, with NaN for no result, and their summaries."""
    seconds = max(_TASK_SECONDS, float(survey.seconds.sum()) * sweep.seeds / _MOST_TASKS)
    chunks = _chunks(sweep, survey, seconds)
    variables, numbers = layout.variables, np.arange(sweep.size).reshape(sweep.shape)
    job = delayed(worker.SealedJob)(
        *worker.seal(Job(sweep.measure, sweep.identity.root_seed)), dask_key_name=_key(sweep, "_job")
    )
    shared, infeasible = delayed(layout, traverse=False), sweep.included & ~survey.feasible
    per_cell = summary_arrays(variables, budgeted=layout.manifest.budgeted)
    parts: dict[str, list[da.Array]] = {}

    def add(name: str, part: Delayed, shape: tuple[int, ...]) -> None:
        array = layout.arrays[name].array
        sample = masked(np.zeros(0, array.dtype), array.attributes)
        parts.setdefault(name, []).append(da.from_delayed(part, shape, sample.dtype))

    for cells in regions(sweep.shape, chunks[:-1]):
        here = numbers[cells].reshape(-1)
        tally: Any = None
        for start in range(0, sweep.seeds, chunks[-1]):
            seeds = range(start, min(start + chunks[-1], sweep.seeds))
            places, results = _tasks(sweep, survey, job, here, seeds, seconds)
            outcomes = delayed(_joined)(shared, infeasible[here], len(seeds), places, results)
            tally, shape = delayed(_tallied)(shared, tally, outcomes), (*extent(cells), len(seeds))
            for name in layout.records:
                add(name, delayed(_array)(shared, outcomes, name, shape), shape)
        known = {name: each[here] for name, each in facts.items()}
        summaries = delayed(_summaries)(shared, tally, here, known)
        for name in per_cell:
            add(name, summaries[name].reshape(extent(cells)), extent(cells))

    grid = [-(-length // size) for length, size in zip((*sweep.shape, sweep.seeds), chunks, strict=True)]
    return {
        name: _assemble(blocks, grid[:-1] if name in per_cell else grid) for name, blocks in parts.items()
    }


def _chunks(sweep: Sweep, survey: Survey, seconds: float) -> tuple[int, ...]:
    """Return blocks of which an average one is a task's work. A dearer one is made by several tasks."""
    cells = trial_chunks(sweep.shape)[:-1] if sweep.size > _FINE_CELLS else (1,) * len(sweep.shape)
    trials = min(seconds / max(float(survey.seconds.mean()), 1e-12), _MOST_TRIALS)
    return (*cells, max(int(trials / math.prod(cells) / SEED_BLOCK), 1) * SEED_BLOCK)


def _key(sweep: Sweep, ending: str = "") -> str:
    return f"{task_prefix(sweep.name)}{ending}-{uuid.uuid4().hex}"


def _tasks(
    sweep: Sweep, survey: Survey, job: Delayed, numbers: NDArray[np.int64], seeds: range, seconds: float
) -> tuple[list[tuple[NDArray[np.int64], int, int]], list[Delayed]]:
    """Return the tasks of one block, and the rows and columns of each of their results."""
    rows = np.flatnonzero(survey.feasible[numbers])
    own, packer = numbers[rows], Packer(caution=1)
    request = Request(
        own,
        list(sweep.cells(own)),
        seeds,
        survey.seconds[own],
        survey.families[own],
        sweep.variant_of(own),
    )
    more = functools.partial(next, iter([request] if len(rows) else []), None)
    places, results = [], []
    while task := packer.task(seconds, more):
        places += [
            (rows[each.rows], each.seeds.start - seeds.start, each.seeds.stop - seeds.start)
            for each in task.pieces
        ]
        blocks = worker.compressed([piece.block() for piece in task.pieces])
        results.append(delayed(worker.run_trials)(job, blocks, dask_key_name=_key(sweep)))
    return places, results


def _joined(
    layout: Layout,
    infeasible: NDArray[np.bool_],
    seeds: int,
    places: list[tuple[NDArray[np.int64], int, int]],
    results: list[list[Computed]],
) -> Outcomes:
    outcomes = Outcomes.blank(layout.variables, len(infeasible), seeds)
    outcomes.state[infeasible] = State.INFEASIBLE
    for (rows, start, stop), computed in zip(
        places, (each for task in results for each in task), strict=True
    ):
        assert computed.outcomes is not None
        outcomes.put((rows, slice(start, stop)), computed.outcomes)
    return outcomes


def _tallied(layout: Layout, earlier: Tally | None, outcomes: Outcomes) -> Tally:
    tally = copy.deepcopy(earlier) or Tally.empty(layout.variables, len(outcomes.state))
    return tally.merge(Tally.of(layout.variables, outcomes))


def _summaries(
    layout: Layout, tally: Tally, numbers: NDArray[np.int64], facts: dict[str, NDArray[Any]]
) -> dict[str, NDArray[Any]]:
    return summaries_of(
        tally,
        layout.variables,
        layout.manifest.confidence,
        lambda name: facts[name] if name in facts else layout.parameter(name).flat[numbers],
    )


def _array(layout: Layout, outcomes: Outcomes, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    return masked(record_of(outcomes, name), layout.records[name].attributes).reshape(shape)


def _assemble(blocks: list[da.Array], grid: list[int]) -> da.Array:
    nested = np.empty(len(blocks), object)
    for place, block in enumerate(blocks):
        nested[place] = block
    array: da.Array = da.block(nested.reshape(grid).tolist())
    return array
