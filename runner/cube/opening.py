"""From a storage to the cube that it holds, with its metadata checked."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from runner.core.errors import InputError
from runner.core.identity import Label
from runner.cube import chunks, metadata, upgrade
from runner.cube.kinds import KINDS
from runner.cube.layout import ROOT, Layout, chunk_key, grid_of
from runner.cube.manifest import FORMAT_VERSION, Manifest
from runner.cube.storage import Storage, missing
from runner.cube.stored import StoredCube

_LABEL_TYPES = {"string": object, "bool": np.bool_, "int64": np.int64, "float64": np.float64}


def read_root(storage: Storage) -> dict[str, Any] | None:
    """Return the root document if it has a cube's attributes."""
    content = storage.get(ROOT)
    try:
        root: dict[str, Any] = json.loads(content or b"{}")
        return root if {"format_version", "identity"} <= root["attributes"].keys() else None
    except metadata.FAULTS:
        return None


def is_own(root: Mapping[str, Any]) -> bool:
    """Tell a cube that we wrote from a copy by xarray, which keeps the attributes and nests the chunks."""
    try:
        arrays = root["consolidated_metadata"]["metadata"].values()
        return any(each["chunk_key_encoding"]["configuration"]["separator"] == "." for each in arrays)
    except metadata.FAULTS:
        return False


def read_manifest(where: object, attributes: Mapping[Any, Any]) -> Manifest:
    """Parse the attributes of a cube of any release, or raise InputError."""
    if (version := attributes.get("format_version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{where} has format version {str(version)[:20]}, which needs a newer axiomsweep.")
    try:
        return Manifest.parse(upgrade.attributes_of(attributes))
    except metadata.FAULTS as error:
        raise metadata.damaged(where, error) from None


def open_stored(storage: Storage) -> StoredCube:
    root = read_root(storage)
    if root is None and storage.get(".zattrs") is None:
        state = "is not an axiomsweep cube" if next(storage.keys(), None) else "does not exist, or is empty"
        raise InputError(f"{storage} {state}.")
    if root is None or not is_own(root):
        raise InputError(
            f"{storage} is not a whole cube as axiomsweep writes one. A copy that xarray has saved can "
            "be read and merged, and not changed."
        )
    manifest, arrays = read_manifest(storage, root["attributes"]), root["consolidated_metadata"]["metadata"]
    try:
        metadata.check_sizes(arrays, manifest.axes)
        layout = _layout(storage, arrays, manifest)
        cube = upgrade.with_arrays(layout.kind(storage, layout, arrays), root["attributes"])
        metadata.check_arrays(cube.arrays, cube.layout)
        # Plain xarray would read a missing chunk as zeros, and so give every result a wrong label.
        needed = [
            layout.key(name, region, grid_of(arrays[name]))
            for name in layout.coordinates
            for region in chunks.regions(arrays[name]["shape"], grid_of(arrays[name]))
        ]
        if lost := missing(storage, needed):
            raise ValueError(f"{min(lost)} is missing")
        upgrade.fill_arrays(cube, layout, root["attributes"])
    except InputError:
        raise
    except metadata.FAULTS as error:
        raise metadata.damaged(storage, error) from None
    return cube


def _layout(storage: Storage, arrays: Mapping[str, Any], manifest: Manifest) -> Layout:
    kind = KINDS[manifest.kind]
    renamed = frozenset(name for name, each in arrays.items() if each["chunk_key_encoding"]["name"] == "v2")
    labels = {name: _labels(storage, name, arrays[name], name in renamed) for name in manifest.axes}
    records, first = arrays[list(kind.records(manifest))[-1]], arrays[next(iter(kind.cell_arrays(manifest)))]
    return Layout(kind, manifest, labels, records["shape"][-1], grid_of(records), grid_of(first), renamed)


def _labels(storage: Storage, axis: str, document: Mapping[str, Any], renamed: bool) -> tuple[Label, ...]:
    def read(region: chunks.Region) -> bytes:
        if (content := storage.get(key := chunk_key(axis, region, grid_of(document), renamed))) is None:
            raise ValueError(f"{key} is missing")
        return content

    values = np.empty(document["shape"], _LABEL_TYPES[document["data_type"]])
    labels = tuple(chunks.read_into(values, grid_of(document), read).tolist())
    if len(set(labels)) < len(labels):
        raise ValueError("an axis repeats a label")
    return labels
