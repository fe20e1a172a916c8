"""A cube as an xarray Dataset."""

import functools
import json
import uuid
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from runner.core.errors import AxiomsweepError, InputError
from runner.cube.chunks import Region
from runner.cube.layout import ROOT, Layout, grid_of
from runner.cube.manifest import ATTRIBUTES, Manifest
from runner.cube.opening import open_stored, read_manifest
from runner.cube.stored import BIRTH, StoredCube

_VOUCHED = "summarised_from"


def manifest_of(dataset: xr.Dataset) -> Manifest:
    """Return what a Dataset's attributes say. The same attributes are parsed only once."""
    ours = {name: dataset.attrs[name] for name in ATTRIBUTES if name in dataset.attrs}
    if not {"variables", "axes", "confidence", "identity"} <= ours.keys():
        raise InputError("This Dataset lacks a cube's attributes. Keep them with `keep_attrs=True`.")
    return _parsed(
        tuple((name, each.item() if isinstance(each, np.generic) else each) for name, each in ours.items())
    )


@functools.lru_cache(maxsize=8)
def _parsed(attributes: tuple[tuple[str, Any], ...]) -> Manifest:
    return read_manifest("This Dataset", dict(attributes))


def with_manifest(dataset: xr.Dataset, **changes: Any) -> xr.Dataset:
    """Return a Dataset with some fields of its manifest changed."""
    return dataset.assign_attrs(replace(manifest_of(dataset), **changes).attributes())


def read_dataset(cube: StoredCube) -> xr.Dataset:
    """Return lazy trials with up-to-date summaries in memory, and with numeric axes sorted."""
    cube.refuse_if_lost()
    layout, manifest = cube.layout, cube.manifest
    values = {name: cube.read_cells(name) for name in layout.cell_arrays}
    if not manifest.summaries_current or manifest.summaries_checksum not in ("", cube.checksum(values)):
        values |= cube.summarise()
        layout = layout.with_manifest(summaries_current=True)
    if layout.kind.shows_records:
        snapshot, birth = replace(cube), cube.storage.get(BIRTH)
        values |= {name: _Records(snapshot, birth, name).lazy() for name in layout.records}
    return as_dataset(layout, values)


def as_dataset(layout: Layout, values: Mapping[str, Any]) -> xr.Dataset:
    """Join the records and summaries in `values`, with NaN where one is missing, to their coordinates."""

    def variable(name: str) -> xr.Variable:
        array, sizes, _, labels = layout.arrays[name]
        attributes, encoding = array.all_attributes, {}
        data = values[name] if labels is None else masked(labels, attributes)
        if "_FillValue" in attributes:
            encoding = {"dtype": array.dtype, "_FillValue": attributes.pop("_FillValue")}
        return xr.Variable(tuple(sizes), data, attributes, encoding)

    coordinates: dict[str, Any] = {name: variable(name) for name in (*layout.labels, *layout.coordinates)}
    names = list(layout.cell_arrays)
    if layout.kind.shows_records:
        names = [*layout.records, *names]
        # The seed numbers are a range, and reading a hundred million of them would take a gigabyte.
        coordinates[layout.kind.last_dimension] = pd.RangeIndex(layout.length)
    dataset = xr.Dataset({name: variable(name) for name in names}, coordinates, layout.manifest.attributes())
    if order := {name: np.argsort(layout.labels[name]) for name in layout.unsorted_axes}:
        dataset = evenly_chunked(dataset.isel(order))
    return vouched(dataset)


def masked(values: NDArray[Any], attributes: Mapping[str, Any]) -> NDArray[Any]:
    """Return whole numbers that have a fill value as xarray reads them: as floats, with NaN for it."""
    if "_FillValue" not in attributes:
        return values
    return np.where(values == attributes["_FillValue"], np.float32("nan"), values)


@dataclass(frozen=True)
class _Records:
    """Reads one array's chunks under one root. A damaged or lost chunk raises, where Zarr would give NaN."""

    cube: StoredCube
    birth: bytes | None
    name: str

    def lazy(self) -> Any:
        layout = self.cube.layout
        array, shape = layout.records[self.name], (*layout.shape, layout.length)
        name = f"open_cube-{self.name}-{uuid.uuid4().hex}"
        sizes = da.core.normalize_chunks(layout.chunks, shape)
        places = np.ndindex(*map(len, sizes))
        graph = {
            (name, *place): (functools.partial(self._read, region),)
            for place, region in zip(places, layout.regions(), strict=True)
        }
        sample = masked(np.zeros((0,) * len(shape), array.dtype), array.attributes)
        return da.Array(graph, name, sizes, meta=sample)

    def _read(self, region: Region) -> NDArray[Any]:
        cube, layout, array = self.cube, self.cube.layout, self.cube.layout.records[self.name]
        if cube.storage.get(BIRTH) != self.birth:
            raise AxiomsweepError(f"{cube.storage} has been replaced since it was opened. Open it again.")
        form, content = layout.chunk_format(region), cube.read_bytes(self.name, region)
        # It has just been written, or this raises, or the cube has a new grid, or there is no such chunk.
        content = content or cube.read_encoded(region).get(self.name)
        if content is None and self._has_new_grid():
            content = form.encode(open_stored(cube.storage).read_trials(region))[self.name]
        if content is None:
            return masked(np.full(form.extent, array.fill), array.attributes)
        return masked(form.array(content, array.dtype).reshape(form.extent), array.attributes)

    def _has_new_grid(self) -> bool:
        state = self.cube.storage.get(f"state/{ROOT}")
        return state is not None and grid_of(json.loads(state)) != self.cube.layout.chunks


def evenly_chunked(dataset: xr.Dataset) -> xr.Dataset:
    """Sorting a grown axis leaves chunks of uneven size, which Zarr cannot write."""
    evened = {
        name: each.chunk(dict(zip(each.dims, each.data.chunksize, strict=True)))
        for name, each in dataset.data_vars.variables.items()
        if any(len(set(sizes[:-1])) > 1 or sizes[-1] > sizes[0] for sizes in each.chunks or ())
    }
    return dataset.assign(evened)


def vouched(dataset: xr.Dataset) -> xr.Dataset:
    """Note that a Dataset's summaries are those of its trials, as long as nobody changes its arrays."""
    dataset.encoding = dataset.encoding | {_VOUCHED: _arrays_of(dataset)}
    return dataset


def is_vouched(dataset: xr.Dataset) -> bool:
    arrays = _arrays_of(dataset)
    return None not in arrays.values() and dataset.encoding.get(_VOUCHED) == arrays


def _arrays_of(dataset: xr.Dataset) -> dict[Hashable, str | None]:
    """Dask renames an array at every change. An array in memory can change unseen, and has no name."""
    along = {name: array for name, array in dataset.data_vars.variables.items() if "seed" in array.dims}
    names = {name: array.data.name if array.chunks else None for name, array in along.items()}
    return names | {"": f"{list(dataset.variables)} {dataset.attrs.get('confidence')}" if along else None}
