"""Computes what a locked cube of any kind lacks of an experiment, and keeps the run's record in it."""

import collections
import contextlib
import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runner.core.errors import AxiomsweepError
from runner.core.sweep import Sweep
from runner.core.threshold_search import Search
from runner.cube import provenance
from runner.cube.kinds.counted import Counted
from runner.cube.kinds.probes import Probes
from runner.cube.kinds.tallies import Tallies
from runner.cube.kinds.trials import Trials
from runner.cube.stored import StoredCube
from runner.engine.dependencies import DependencyWatch
from runner.engine.driver import Venue, drive
from runner.engine.planner import Count, Planner
from runner.engine.planners.grid import GridPlanner
from runner.engine.planners.stopping import StoppingPlanner
from runner.engine.planners.thresholds import ThresholdPlanner
from runner.engine.progress import Reporter
from runner.engine.stores.store import Store
from runner.engine.stores.summaries import SummaryStore
from runner.engine.stores.trials import TrialStore
from runner.engine.survey import Survey


@dataclass(frozen=True)
class Filled:
    """What a run did, counted in its experiment's feasible trials."""

    computed: int
    reused: int
    failed: int
    errors: dict[str, int]
    """Each error, with the number of cells in which it was the first."""


def fill(
    cube: StoredCube,
    sweep: Sweep,
    survey: Survey,
    venue: Venue,
    reporter: Reporter,
    files: Mapping[str, str],
) -> Filled:
    """Run an experiment. For a threshold search, the sweep has the two ends of the range as an axis.

    files: the version that each path is known to have, of the files that others' code reads.
    """

    def run(planner: Planner) -> None:
        drive(planner, sweep, survey, venue, reporter, DependencyWatch(cube, files))

    if isinstance(cube, Probes):
        searcher = ThresholdPlanner(sweep, cube)
        count = searcher.count
        with _recorded(cube, sweep, searcher.search, count, reporter):
            try:
                run(searcher)
            finally:
                searcher.finish()
        for note in searcher.notes():
            reporter.note(note)
        reused, errors = searcher.reused, searcher.reasons_of("failed")
    else:
        store = _store_for(cube, sweep, survey)
        count = store.count
        with _recorded(cube, sweep, None, count, reporter):
            store.begin()
            try:
                run(StoppingPlanner(store) if sweep.stop else GridPlanner(store))
            finally:
                store.finish()
        reused, errors = int(store.wanted[store.feasible].sum()) - count.planned, store.errors
    return Filled(count.done - count.failed, reused, count.failed, dict(collections.Counter(errors.values())))


def work_left(cube: StoredCube, sweep: Sweep, survey: Survey) -> tuple[int, float]:
    """Return how many of a sweep's trials its cube lacks, and a guess at their seconds."""
    store = _store_for(cube, sweep, survey)
    for group in range(len(store.groups)):
        store.plan(group, store.missing(group, store.included(group), range(sweep.seeds)))
    # The cube has yet to grow by the cells that it lacks.
    unseen = int(survey.feasible.sum() - store.feasible.sum()) * sweep.seeds
    unseen_seconds = max(float(survey.seconds.sum() - store.seconds.sum()), 0) * sweep.seeds
    return store.count.planned + unseen, store.count.guess_planned + (unseen_seconds if unseen else 0)


def _store_for(cube: StoredCube, sweep: Sweep, survey: Survey) -> Store[Counted]:
    if isinstance(cube, Tallies):
        return SummaryStore(sweep, survey, cube)
    assert isinstance(cube, Trials)
    return TrialStore(sweep, survey, cube)


@contextlib.contextmanager
def _recorded(
    cube: StoredCube, sweep: Sweep, search: Search | None, count: Count, reporter: Reporter
) -> Iterator[None]:
    started, record, before = time.monotonic(), provenance.new_run(sweep, search), cube.manifest
    # What only failed trials used binds nothing.
    is_free = (
        before.dependencies
        and before.summaries_current
        and not (cube.with_results() & cube.layout.foreign()).any()
    )
    cube.update(
        **provenance.experiment_fields(sweep),
        find=search and search.find,
        dependencies=() if is_free else before.dependencies,
        studies=provenance.studies_after(sweep, cube.layout.labels, before),
        merging=False,
        summaries_current=before.summaries_current and before.confidence == sweep.confidence,
        versions=record.versions,
        runs=(*before.runs, record),
    )
    provenance.forget_pace(cube.storage)
    reporter.on_pace = functools.partial(provenance.write_pace, cube.storage)
    try:
        yield
        record = replace(record, status="failed" if count.failed else "finished")
    except BaseException as error:
        status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        record = replace(
            record, status=status, error=str(error) if isinstance(error, AxiomsweepError) else ""
        )
        raise
    finally:
        record = replace(
            record,
            ended=provenance.now(),
            seconds=round(time.monotonic() - started, 3),
            computed=count.done - count.failed,
            failed=count.failed,
        )
        cube.update(runs=(*before.runs, record))
