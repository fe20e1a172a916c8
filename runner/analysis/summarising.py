"""Summaries of the trials that a Dataset holds, whatever xarray has done to them since they were stored."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from runner.core.errors import InputError
from runner.core.meanings import Meaning
from runner.core.measure import Outcomes, State, Variable
from runner.core.summaries import Parameters, both_ways, ends_of, summaries_of, summary_arrays
from runner.core.sweep import COUNTS
from runner.core.tally import SEED_BLOCK, Tally
from runner.cube.chunks import regions, trial_chunks
from runner.cube.encoding import OUT_OF_BUDGET
from runner.cube.reading import manifest_of, with_manifest

INCOMPLETE = "_incomplete"
"""Above 0 in the cells whose trials are not finished, although their counts may be full."""
_COUNTED = ("trials", "unfinished", "doubtful")
BOTH_WAYS = ("unfinished", "least", "most")
_ADVICE = "Pass the trials themselves, with their `seed`, and pick or keep the values of each axis."


def with_derived(dataset: xr.Dataset) -> xr.Dataset:
    """Return a Dataset in which each array that a user has derived from the trials is one more variable."""
    recorded = manifest_of(dataset).variables
    ours = {
        *_names(dataset),
        *summary_arrays(recorded, budgeted=True),
        "state",
        OUT_OF_BUDGET,
        "seeds_wanted",
    }
    ours |= {*manifest_of(dataset).facts, *manifest_of(dataset).bounds}
    added = []
    for name, array in dataset.data_vars.items():
        if name in ours or "seed" not in array.dims or array.dtype.kind not in "biuf":
            continue
        is_rate = array.dtype.kind == "b"
        if array.dtype.kind == "f":  # `where` turns a yes or no into floats
            is_rate = bool(((array == 0) | (array == 1) | array.isnull()).all())
        meaning = array.attrs.get("meaning", Meaning())
        is_rate = is_rate and meaning.range in ((None, None), (0, 1))
        added.append(
            Variable(str(name), bool if is_rate else float, "derived from the trials", meaning=meaning)
        )
        for operand in _operands(dataset, str(name)) if array.dtype.kind != "f" else ():
            array = array.where(dataset[operand].notnull())
        dataset = dataset.assign(
            {name: array.where(dataset["state"] == State.DONE) if "state" in dataset else array}
        )
    return with_manifest(dataset, variables=(*recorded, *added)) if added else dataset


def _operands(dataset: xr.Dataset, name: str) -> list[str]:
    """Return the variables without which a derived yes or no, or count, has no value.

    A comparison with NaN is false, and leaves no trace but in Dask's graph. Without one, nothing is guessed.
    """
    array, found = dataset[name], []
    steps = array.data.dask.dependencies.keys() if array.chunks else set()
    if any(step.startswith("isnan-") for step in steps):  # the user has seen to the missing values
        return []
    for other in (each for each in _names(dataset) if each in dataset and "seed" in dataset[each].dims):
        values = dataset[other]
        if steps and values.chunks:
            sources = {step for step, earlier in values.data.dask.dependencies.items() if not earlier}
            found += [other] * (sources <= steps)
            continue
        is_missing = values.isnull() & (dataset.get("state", State.DONE) == State.DONE)
        if is_missing.any() and array.where(is_missing).min() == array.where(is_missing).max():
            raise InputError(
                f"{other} is missing in some trials, and {name} may come from comparing it there. If so, add "
                f'`.where(cube["{other}"].notnull())` to {name}, and if not, `.astype(float)`.'
            )
    return found


def need_trials(dataset: xr.Dataset, what: str) -> None:
    if not any(name in dataset and "seed" in dataset[name].dims for name in _names(dataset)):
        raise InputError(
            f"{what} needs the trials of a sweep. A search, a difference and a cube run with "
            "`keep: summaries` do not store them."
        )


def summarised(dataset: xr.Dataset) -> xr.Dataset:
    """Return a Dataset whose summaries are those of its own trials, or refuse one that has been averaged."""
    if "seed" in dataset.coords and "seed" not in dataset.dims:
        single = [name for name in (*_names(dataset), "state", OUT_OF_BUDGET) if name in dataset]
        along = {name: dataset[name].expand_dims("seed", axis=-1) for name in single}
        dataset = dataset.drop_vars([*single, "seed"]).assign(along)
    recorded = _within_reach(dataset)
    variables = [each for each in recorded if each.name in dataset and "seed" in dataset[each.name].dims]
    if not variables:
        _check_summaries_alone(dataset, recorded)
        counts = [*COUNTS, "seeds_wanted", *(each.column(part) for each in recorded for part in _COUNTED)]
        masked = [name for name in counts if name in dataset and dataset[name].dtype.kind == "f"]
        for each in recorded:  # an earlier release's intervals left no room for rare trials
            for far, name, end in zip(
                each.meaning.unseen or (), each.summaries[1:], (-np.inf, np.inf), strict=False
            ):
                if isinstance(far, str) and name in dataset and far not in manifest_of(dataset).facts:
                    dataset = dataset.assign({name: dataset[name] + end})
        return dataset.assign({name: dataset[name].fillna(0) for name in masked})

    if not dataset.get_index("seed").is_unique:
        warnings.warn(
            "Some seeds occur twice. If they are the same trials, the intervals are too narrow: use "
            '`.drop_duplicates("seed")`. If they come from different root seeds, number them anew.',
            stacklevel=2,
        )
    for name in [*manifest_of(dataset).facts, "seeds_wanted"]:
        if name in dataset and "seed" in dataset[name].dims:  # `where` spreads them along the seeds
            dataset = dataset.assign({name: dataset[name].max("seed")})
    dataset = with_manifest(dataset, variables=tuple(recorded))
    tally, cells = tally_of(dataset, variables)
    found = summaries_of(tally, variables, dataset.attrs["confidence"], known_in(dataset, cells))
    budgeted = "budget" in dataset.coords or OUT_OF_BUDGET in dataset or bool(found["failed"].any())
    fresh = {
        name: (tuple(cells), found[name].reshape(tuple(cells.values())), {"long_name": summary})
        for name, (_, summary) in summary_arrays(variables, budgeted=budgeted).items()
    }
    if not budgeted:
        dataset = dataset.drop_vars(
            [each.column(part) for each in variables for part in BOTH_WAYS], errors="ignore"
        )
    if "trials" not in dataset or not np.array_equal(_spread(dataset["trials"], cells), fresh["trials"][1]):
        # The summaries of variables whose trials were dropped describe other seeds.
        dataset = dataset.drop_vars(summary_arrays(recorded, budgeted=True), errors="ignore")
    return dataset.assign(fresh | _seeds_wanted(dataset)).assign_attrs(summaries_current=True)


def with_failures(dataset: xr.Dataset) -> xr.Dataset:
    """Add the range that failed trials leave open, which only a cube with a budget stores."""
    if "failed" not in dataset or not dataset["failed"].any():
        return dataset
    cells = {str(name): size for name, size in dataset["failed"].sizes.items()}
    known = known_in(dataset, cells)
    for each in manifest_of(dataset).variables:
        names = (each.column("trials"), each.estimate, "failed")
        if each.column("unfinished") not in dataset and all(name in dataset for name in names):
            count, mean, failed = (np.asarray(known(name)) for name in names)
            dataset = dataset.assign(
                over_cells(both_ways(each, count, mean, failed, ends_of(each, known)), cells)
            )
    return dataset


def known_in(dataset: xr.Dataset, cells: dict[str, int]) -> Parameters:
    """Return the function that gives a parameter or a fact in each of some cells, in a tally's order."""
    return lambda name: np.ravel(_spread(dataset[name], cells)) if name in dataset else np.nan


def over_cells(arrays: dict[str, NDArray[Any]], cells: dict[str, int]) -> dict[str, xr.Variable]:
    """Give arrays in a tally's order the dimensions of its cells."""
    return {
        name: xr.Variable(tuple(cells), each.reshape(tuple(cells.values()))) for name, each in arrays.items()
    }


def tally_of(dataset: xr.Dataset, variables: Sequence[Variable]) -> tuple[Tally, dict[str, int]]:
    """Return the tally of some variables, reading chunk by chunk, and the dimensions of its cells."""
    trials = xr.Dataset({each.name: values_of(dataset, each.name) for each in variables})
    trials["state"] = (
        dataset["state"] if "state" in dataset else trials.notnull().to_dataarray().any("variable")
    )
    if (marks := budget_marks(dataset)) is not None:
        trials[OUT_OF_BUDGET] = marks
    trials = xr.broadcast(trials.reset_coords(drop=True))[0]
    order = dict.fromkeys([*dataset[variables[0].name].dims, *trials.dims])
    cells = {str(name): trials.sizes[name] for name in order if name != "seed"}
    trials = trials.transpose(*cells, "seed")
    if 0 in trials.sizes.values():
        raise InputError("This Dataset holds no trial.")
    numbers = np.arange(np.prod(list(cells.values()), dtype=int)).reshape(tuple(cells.values()))
    tally = Tally.empty(variables, numbers.size)
    for region, part in _chunks(trials, [*cells, "seed"]):
        tally.merge(Tally.of(variables, _outcomes(part, variables)), np.ravel(numbers[region[:-1]]))
    return tally, cells


def values_of(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """Return a variable's trials. In mid-run, only `state` says which of them are stored whole."""
    if "state" in dataset and not dataset.attrs.get("summaries_current", True):
        return dataset[name].where(dataset["state"].isin([State.DONE, State.INCOMPLETE]))
    return dataset[name]


def with_incomplete(dataset: xr.Dataset) -> xr.Dataset:
    """Count each cell's trials that were stored before the cube gained a variable, if there can be any."""
    if INCOMPLETE in dataset or "state" not in dataset or "seed" not in dataset["state"].dims:
        return dataset
    counts = (each.column("trials") for each in manifest_of(dataset).variables)
    if all(name in dataset and (dataset[name] == dataset["trials"]).all() for name in counts):
        return dataset
    return dataset.assign({INCOMPLETE: (dataset["state"] == State.INCOMPLETE).sum("seed")})


def budget_marks(dataset: xr.Dataset) -> xr.DataArray | None:
    """Return the trials in which a value is missing for lack of budget, if there can be any."""
    return dataset[OUT_OF_BUDGET] == 1 if OUT_OF_BUDGET in dataset else None


def unfinished_marks(dataset: xr.Dataset) -> xr.DataArray:
    """Return the trials that failed or ran out of budget. They are no fair sample of the trials."""
    failed = dataset["state"] == State.FAILED if "state" in dataset else xr.DataArray(False)
    return failed if (marks := budget_marks(dataset)) is None else failed | marks


def _names(dataset: xr.Dataset) -> list[str]:
    return [each.name for each in manifest_of(dataset).variables]


def _within_reach(dataset: xr.Dataset) -> list[Variable]:
    """Return the variables, with an open range where the parameter that ends it has been dropped."""
    variables = list(manifest_of(dataset).variables)
    for at, each in enumerate(variables):
        low, high = each.meaning.range
        if isinstance(high, str) and high not in dataset.coords:
            variables[at] = replace(each, meaning=replace(each.meaning, range=(low, None)))
    return variables


def _spread(array: xr.DataArray, cells: dict[str, int]) -> NDArray[Any]:
    if not set(array.dims) <= cells.keys():
        return np.zeros(0)
    variable: Any = array.variable
    return np.asarray(variable.set_dims(cells).values)


def _chunks(trials: xr.Dataset, dimensions: list[str]) -> Iterator[tuple[tuple[slice, ...], xr.Dataset]]:
    state = trials["state"]
    shape = state.data.chunksize if state.chunks else trial_chunks(state.shape[:-1])
    room = max(trial_chunks(shape[:-1])[-1], shape[-1] if shape[-1] % SEED_BLOCK == 0 else 0)
    for region in regions(state.shape, (*shape[:-1], room)):
        yield region, trials.isel(dict(zip(dimensions, region, strict=True))).compute()


def _outcomes(part: xr.Dataset, variables: Sequence[Variable]) -> Outcomes:
    """Return trials as they are stored. One that `where` has masked counts as never computed."""

    def rows(name: str) -> NDArray[Any]:
        return np.asarray(part[name].values).reshape(-1, part.sizes["seed"])

    state = np.nan_to_num(rows("state"))
    if not np.isin(state, list(State)).all():
        raise InputError(f"These trials have been averaged or summed, as their `state` shows. {_ADVICE}")
    outcomes = Outcomes.blank(variables, *state.shape)
    outcomes.state[:] = state
    for variable in variables:
        values, stored = rows(variable.name), outcomes.values[variable.name]
        present = ~np.isnan(values)
        outcomes.state[present] = State.DONE  # as after `fillna`
        with np.errstate(invalid="ignore"):
            np.copyto(stored, values, casting="unsafe", where=present)
        top = 1 if variable.type is bool else np.inf
        if (
            variable.type is not float
            and (present & ((stored != values) | (values < 0) | (values > top))).any()
        ):
            kind = "yes or no" if variable.type is bool else "count"
            raise InputError(f"{variable.name} is no longer a {kind} in each trial. {_ADVICE}")
    if OUT_OF_BUDGET in part:
        outcomes.out_of_budget = rows(OUT_OF_BUDGET) & (outcomes.state != State.NOT_COMPUTED)
    return outcomes


def _seeds_wanted(dataset: xr.Dataset) -> dict[str, Any]:
    """Return how many of the seeds that are here each cell should have."""
    if "seeds_wanted" not in dataset or "state" not in dataset:
        return {}
    wanted, state = dataset["seeds_wanted"], dataset["state"]
    if state.dtype.kind != "f":
        seeds = np.sort(dataset["seed"].values)
        return {"seeds_wanted": wanted.copy(data=np.searchsorted(seeds, wanted.values))}
    return {"seeds_wanted": ((state["seed"] < wanted) & state.notnull()).sum("seed").compute()}


def _check_summaries_alone(dataset: xr.Dataset, variables: Sequence[Variable]) -> None:
    """Refuse stored summaries that have been combined, or that are not those of the values beside them."""
    lost = [axis for axis in manifest_of(dataset).axes if axis not in dataset.coords]
    is_search = manifest_of(dataset).find is not None
    witness = dataset.get("outcome" if is_search else "trials")
    if lost and (witness is None or witness.dtype.kind == "f"):
        raise InputError(
            f"The axis {lost[0]} has been averaged away, and the mean of intervals' ends is no interval. "
            f"{_ADVICE}"
        )
    for each in () if is_search else variables:
        if each.name in dataset and each.estimate in dataset:
            values, estimates = xr.broadcast(dataset[each.name], dataset[each.estimate])
            if not np.allclose(values, estimates, rtol=1e-5, atol=0, equal_nan=True):
                raise InputError(
                    f"{each.name} has lost its seeds, and {each.estimate} is not its mean. {_ADVICE}"
                )
    if not is_search and not dataset.attrs.get("summaries_current", True):
        raise InputError(f"These summaries were stored before the run had ended. {_ADVICE}")
