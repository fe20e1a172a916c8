"""An experiment's cube as a Dask graph, for people who want Dask's own tools."""

import xarray as xr

from runner.core.errors import InputError
from runner.cube.kinds import layout_for
from runner.cube.reading import as_dataset
from runner.engine.graph import lazy_arrays
from runner.engine.survey import facts, survey
from runner.spec.changes import Changes
from runner.spec.experiment import Experiment, load_sweep
from runner.workflows.timing import timed


def lazy(experiment: Experiment, *, seeds: int | None = None, set: Changes = ()) -> xr.Dataset:
    """Return the cube that `run` would store, as Dask arrays that are computed when you use them.

    Nothing is written, and nothing is kept between two computations.

    >>> cube = runner.lazy("hits.yaml")
    >>> float(cube["hit"].sel(gap=2, seeding="kmeans++").mean("seed"))
    0.776...
    """
    sweep = load_sweep(experiment, set, seeds=seeds)
    if sweep.stop:
        raise InputError("`stop` decides from results what to compute next, so it has no graph. Use `run`.")
    if not sweep.keeps_trials:
        raise InputError("A graph holds every trial, and this experiment has `keep: summaries`. Use `run`.")
    cells = timed(sweep, survey(sweep), seconds=1)[0]
    layout = layout_for(sweep)
    layout = layout.with_manifest(
        summaries_current=True,
        infeasible_reasons={layout.place(number): str(why) for number, why in cells.reasons.items()},
        noted_reasons={layout.place(number): note for number, note in cells.notes.items()},
    )
    known = facts(sweep, cells.feasible) | {"seeds_wanted": sweep.included * sweep.seeds}
    arrays = lazy_arrays(sweep, cells, layout, known)
    return as_dataset(layout, arrays | {name: each.reshape(sweep.shape) for name, each in known.items()})
