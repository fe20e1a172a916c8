"""A cube's arrays, and the Zarr documents that describe them."""

import functools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runner.core.identity import Identity, Label, Labels, Setting, as_text
from runner.core.measure import State, Variable
from runner.core.parameters import Cell
from runner.core.revisions import ADAPTER, UNDER
from runner.cube.chunks import Region, codecs, encode, extent, regions
from runner.cube.encoding import ChunkFormat
from runner.cube.manifest import Manifest, Place

if TYPE_CHECKING:
    from runner.cube.stored import StoredCube

ROOT = "zarr.json"
SEED_CHUNK = 2**18
"""The chunk length of the `seed` coordinate."""
Cells = NDArray[np.bool_]
"""Some of a cube's cells, as an array over its axes."""
_LABEL_CHUNK = 4096
_NO_INTEGER = np.iinfo(np.int64).min


class Array(NamedTuple):
    fill: Any
    """Its type is the array's."""
    summary: str
    attributes: Mapping[str, Any] = {}

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object) if isinstance(self.fill, str) else np.asarray(self.fill).dtype

    @property
    def all_attributes(self) -> dict[str, Any]:
        return ({"long_name": self.summary} if self.summary else {}) | dict(self.attributes)


class Placed(NamedTuple):
    """An array in a cube."""

    array: Array
    sizes: Mapping[str, int]
    """By dimension."""
    grid: tuple[int, ...]
    values: NDArray[Any] | None = None
    """Those of a coordinate, but for the numbers along the last dimension."""


_FLAGS = {"flag_values": list(map(int, State)), "flag_meanings": " ".join(State.__members__).lower()}
STATE = Array(np.int8(0), "what became of the trial", _FLAGS)


def arrays_of(variables: Sequence[Variable]) -> dict[str, Array]:
    # xarray reads an integer's fill value as NaN only if an attribute repeats it.
    return {
        each.name: Array(
            each.dtype.type(each.missing), each.summary, {} if each.type is float else {"_FillValue": -1}
        )
        for each in variables
    }


@dataclass(frozen=True)
class Layout:
    """Everything about a cube but its results. Its cells are numbered in row-major order."""

    kind: "type[StoredCube]"
    manifest: Manifest
    labels: Mapping[str, tuple[Label, ...]]
    """Each axis's labels, in stored order."""
    length: int
    """Of the last dimension: the seeds, the steps, or the numbers in one cell's tally."""
    chunks: tuple[int, ...]
    cell_chunks: tuple[int, ...]
    renamed: frozenset[str] = frozenset()
    """The arrays whose chunks have the other of Zarr's two kinds of name. A new grid or type flips that."""

    def with_manifest(self, **changes: Any) -> "Layout":
        return replace(self, manifest=replace(self.manifest, **changes))

    @property
    def identity(self) -> Identity:
        return self.manifest.identity

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.manifest.variables

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.labels.values())

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.labels, self.shape, strict=True))

    @property
    def unsorted_axes(self) -> list[str]:
        """The numeric axes whose stored labels do not ascend."""
        numeric = {name: labels for name, labels in self.labels.items() if type(labels[0]) in (int, float)}
        return [name for name, labels in numeric.items() if list(labels) != sorted(labels)]

    @functools.cached_property
    def records(self) -> dict[str, Array]:
        """The arrays along the last dimension, in the order of writing. The last says what is done."""
        return self.kind.records(self.manifest)

    @functools.cached_property
    def cell_arrays(self) -> dict[str, Array]:
        """The arrays over the axes alone."""
        return self.kind.cell_arrays(self.manifest)

    @property
    def coordinates(self) -> dict[str, Setting]:
        """The settings that have a value. An option that is left empty gets no coordinate."""
        filled = {
            name: Setting(each.along, {key: value for key, value in each.values.items() if value is not None})
            for name, each in self.identity.settings.items()
        }
        return {name: setting for name, setting in filled.items() if setting.values}

    @functools.cached_property
    def arrays(self) -> dict[str, Placed]:
        """Every array: the axes, the other coordinates, the arrays over the axes, and the records."""
        sizes, last = self.sizes, {self.kind.last_dimension: self.length}
        arrays = {name: _axis(name, labels) for name, labels in self.labels.items()}
        arrays |= {name: _coordinate(setting, self.labels) for name, setting in self.coordinates.items()}
        arrays |= {name: Placed(each, sizes, self.cell_chunks) for name, each in self.cell_arrays.items()}
        arrays |= {name: Placed(each, sizes | last, self.chunks) for name, each in self.records.items()}
        if self.kind.shows_records:
            arrays[self.kind.last_dimension] = Placed(Array(0, ""), last, (SEED_CHUNK,))
        return arrays

    def regions(self, within: Region = ()) -> Iterator[Region]:
        """Yield the chunks of the records: all, or those that hold a part of a box."""
        return regions((*self.shape, self.length), self.chunks, within)

    def key(self, name: str, region: Region, grid: Sequence[int] | None = None) -> str:
        """Return the key of an array's chunk. Only a coordinate needs its `grid` to be given."""
        if grid is None:
            grid = self.chunks if name in self.records else self.cell_chunks
        return chunk_key(name, region, grid, name in self.renamed)

    def encoded(
        self, name: str, values: NDArray[Any], grid: tuple[int, ...], array: Array
    ) -> dict[str, bytes]:
        """Return all chunks of an array, by their keys."""
        return {
            self.key(name, region, grid): encode(np.asarray(values[region], array.dtype), grid, array.fill)
            for region in regions(values.shape, grid)
        }

    def cell_keys(self) -> list[str]:
        """Return the keys of all chunks of the arrays over the axes."""
        every = list(regions(self.shape, self.cell_chunks))
        return [self.key(name, region) for name in self.cell_arrays for region in every]

    def chunk_format(self, region: Region) -> ChunkFormat:
        fills = {name: each.fill for name, each in self.records.items()}
        return ChunkFormat(self.variables, fills, self.chunks, extent(region))

    def numbers(self, cells: Region) -> NDArray[np.int64]:
        """Return the numbers of a box of cells, which ascend."""
        numbers = np.zeros(1, np.int64)
        for part, size in zip(cells, self.shape, strict=True):
            numbers = np.add.outer(numbers * size, np.arange(part.start, part.stop)).ravel()
        return numbers

    def numbers_among(self, labels: Labels) -> NDArray[np.int64]:
        """Return each cell's number in another grid, which has some of these axes, or −1 if it lacks it."""
        numbers, absent = np.zeros(self.shape, np.int64), np.zeros(self.shape, np.bool_)
        for axis, theirs in labels.items():
            place = {label: index for index, label in enumerate(theirs)}
            shape = [-1 if name == axis else 1 for name in self.labels]
            places = np.reshape([place.get(label, -1) for label in self.labels[axis]], shape)
            numbers, absent = numbers * len(theirs) + places, absent | (places < 0)
        return np.where(absent, -1, numbers)

    def groups(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return, for each numbered cell, the place of its column of chunks, and its row in those."""
        groups, rows = np.empty((2, math.prod(self.shape)), np.int64)
        for group, numbers in enumerate(map(self.numbers, regions(self.shape, self.chunks[:-1]))):
            groups[numbers], rows[numbers] = group, np.arange(len(numbers))
        return groups, rows

    def place(self, number: int) -> Place:
        index = np.unravel_index(number, self.shape)
        return tuple(labels[at] for labels, at in zip(self.labels.values(), index, strict=True))

    def labels_of(self, number: int) -> dict[str, Label]:
        return dict(zip(self.labels, self.place(number), strict=True))

    def cell(self, number: int) -> Cell:
        """Return a cell's parameters. One that is an axis has its label."""
        return self.identity.cell(self.labels_of(number))

    def parameter(self, name: str) -> NDArray[Any]:
        """Return a parameter's value in each cell, and None where it has none."""
        own = Setting((name,), {(label,): label for label in self.labels.get(name, ())})
        setting = own if name in self.labels else self.identity.settings.get(name, Setting((), {}))
        along = [axis for axis in self.labels if axis in setting.along]
        values = np.full([len(self.labels[axis]) for axis in along], None)
        for index in np.ndindex(values.shape):
            place = {axis: self.labels[axis][at] for axis, at in zip(along, index, strict=True)}
            values[index] = setting.values.get(tuple(place[axis] for axis in setting.along))
        shape = [len(labels) if axis in along else 1 for axis, labels in self.labels.items()]
        return np.broadcast_to(values.reshape(shape), self.shape)

    def selection_of(self, key: str) -> tuple[str, str] | None:
        """Return the parameter and value of the cells that use one of the definitions, or None for all."""
        kind, _, name = key.rpartition(UNDER)[2].partition(" ")
        return (kind, name) if (self.parameter(kind) == name).any() else None

    def users(self, key: str) -> Cells:
        """Return the cells that may use one of the definitions."""
        selection = self.selection_of(key)
        return np.broadcast_to(
            self.parameter(selection[0]) == selection[1] if selection else True, self.shape
        )

    def foreign(self) -> Cells:
        """Return the cells that may run others' code."""
        found = np.zeros(self.shape, np.bool_)
        for key in self.identity.definitions:
            if key.startswith(f"{ADAPTER} "):
                found |= self.users(key)
        return found


def draft(layout: Layout) -> dict[str, bytes]:
    """Return all of a cube's array metadata, and its coordinates but for the seed numbers, by their keys."""
    files = {f"{name}/{ROOT}": json.dumps(each).encode() for name, each in array_documents(layout).items()}
    for name, (array, _, grid, values) in layout.arrays.items():
        if values is not None:
            files |= layout.encoded(name, values, grid, array)
    return files


def array_documents(layout: Layout) -> dict[str, Any]:
    """Return each array's metadata, by its name."""
    return {
        name: {
            "shape": list(sizes.values()),
            "data_type": "string" if array.dtype.hasobject else array.dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(grid)}},
            "chunk_key_encoding": {
                "name": "v2" if name in layout.renamed else "default",
                "configuration": {"separator": "."},
            },
            "fill_value": np.asarray(array.fill).item() if array.fill == array.fill else "NaN",
            "codecs": codecs(array.dtype),
            "attributes": array.all_attributes,
            **({"dimension_names": list(sizes)} if sizes else {}),
            "zarr_format": 3,
            "node_type": "array",
            "storage_transformers": [],
        }
        for name, (array, sizes, grid, _) in layout.arrays.items()
    }


def grid_of(document: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(document["chunk_grid"]["configuration"]["chunk_shape"])


def chunk_key(name: str, region: Region, grid: Sequence[int], renamed: bool) -> str:
    index = [str(part.start // size) for part, size in zip(region, grid, strict=True)]
    return f"{name}/" + ".".join((index or ["0"]) if renamed else ["c", *index])


def root_document(layout: Layout, arrays: Mapping[str, Any]) -> bytes:
    """Return the root group's document, which repeats every array's so that one write commits them all."""
    root = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": layout.manifest.attributes() | {"coordinates": " ".join(layout.coordinates)},
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": arrays},
    }
    return json.dumps(root, ensure_ascii=False).encode()


def _axis(name: str, labels: Sequence[Label]) -> Placed:
    array = Array(type(labels[0])(), "")
    return Placed(array, {name: len(labels)}, (_LABEL_CHUNK,), np.array(labels, array.dtype))


def _coordinate(setting: Setting, labels: Labels) -> Placed:
    """Return a setting as an array. It is NaN or "" where no cell uses it."""
    types = {type(value) for value in setting.values.values()}
    fill = _NO_INTEGER if types == {int} else np.nan if types <= {int, float} else ""
    shape = [len(labels[axis]) for axis in setting.along]
    whole = len(setting.values) == np.prod(shape)
    if types == {bool} and not setting.along:
        fill = False
    values = np.full(shape, fill, object if fill == "" else None)
    places = [{label: place for place, label in enumerate(labels[axis])} for axis in setting.along]
    for key, value in setting.values.items():
        index = tuple(place[label] for place, label in zip(places, key, strict=True))
        values[index] = as_text(value) if fill == "" else value
    array = Array(fill, "", {"_FillValue": fill} if types == {int} and not whole else {})
    grid = tuple(min(_LABEL_CHUNK, round(2 ** (16 / len(shape)))) for _ in shape)
    return Placed(array, dict(zip(setting.along, shape, strict=True)), grid, values)
