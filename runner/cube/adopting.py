"""A part of a cube that xarray saved, as a cube of our own again, so that it can be merged."""

from dataclasses import replace

import numpy as np
import xarray as xr

from runner.core.errors import InputError
from runner.core.measure import Outcomes
from runner.cube import chunks
from runner.cube.encoding import OUT_OF_BUDGET, record_of
from runner.cube.kinds.counted import WANTED
from runner.cube.kinds.trials import Trials
from runner.cube.opening import open_stored
from runner.cube.reading import manifest_of
from runner.cube.storage import Storage
from runner.cube.stored import StoredCube
from runner.cube.writer import open_for_writing


def adopt(name: str, dataset: xr.Dataset, target: Storage) -> StoredCube:
    manifest = manifest_of(dataset)
    axes, variables = manifest.axes, tuple(each for each in manifest.variables if each.name in dataset)
    needed = [*axes, "seed", "state"]
    if (
        not variables
        or any(each not in dataset.variables for each in needed)
        or set(dataset.dims) - set(needed)
    ):
        raise InputError(
            f"{name} can be merged only with its trials, their `state`, and a label on each axis."
        )
    dataset = dataset.expand_dims([each for each in (*axes, "seed") if each not in dataset.dims])
    dataset = dataset.reindex(seed=np.arange(int(dataset["seed"].max()) + 1)).transpose(*axes, "seed")
    labels = {axis: tuple(dataset[axis].values.tolist()) for axis in axes}
    identity, facts = manifest.identity, manifest.facts
    settings = {
        key: replace(
            each,
            values={
                at: value
                for at, value in each.values.items()
                if all(label in labels[axis] for axis, label in zip(each.along, at, strict=True))
            },
        )
        for key, each in identity.settings.items()
    }
    identity = replace(identity, settings={key: each for key, each in settings.items() if each.values})
    layout = Trials.fresh(
        replace(manifest, identity=identity, variables=variables), labels, dataset.sizes["seed"]
    )
    if OUT_OF_BUDGET in layout.records and OUT_OF_BUDGET not in dataset:
        raise InputError(f"{name} can be merged only with its array {OUT_OF_BUDGET}.")
    with open_for_writing(target, layout) as cube:
        known = {
            key: dataset[key].values for key in facts if key in dataset and "seed" not in dataset[key].dims
        }
        ends = (dataset["seed"] + 1).where(dataset["state"] > 0, 0).max("seed").transpose(*axes)
        cube.write_cells(known | {WANTED: ends.values})
        for region in layout.regions():
            part = (
                dataset[list(layout.records)].isel(dict(zip((*axes, "seed"), region, strict=True))).compute()
            )
            outcomes = Outcomes.blank(variables, int(np.prod(chunks.extent(region[:-1]))), part.sizes["seed"])
            for key, array in layout.records.items():
                record_of(outcomes, key).flat[:] = part[key].fillna(array.fill).values
            cube.write_chunk(region, outcomes)
    return open_stored(target)
