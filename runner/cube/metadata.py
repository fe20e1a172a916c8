"""Checks of a cube's metadata, which may be a stranger's. Zarr and xarray see only what has passed."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.core.errors import InputError
from runner.core.sweep import MAX_CELLS, MAX_SEEDS
from runner.cube.layout import Layout, array_documents, grid_of

DOCUMENTS = ("zarr.json", ".zarray", ".zmetadata")
"""The files in which Zarr's two formats name codecs."""
FAULTS = (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError, RuntimeError)
"""What malformed metadata raise in the code that reads them."""

_DATA_CODECS = frozenset(
    {"bytes", "transpose", "vlen-utf8", "vlen-bytes", "sharding_indexed", "crc32c", "crc32", "adler32"}
    | {"zstd", "blosc", "gzip", "zlib", "lz4", "bz2", "lzma", "shuffle", "delta", "fletcher32"}
)
"""Those whose bytes hold nothing but data. Some others, such as pickle, run code."""
_MOST_CHUNK_VALUES = 2**27
_OUR_CODECS = ["zstd", "crc32c"]
_ENCODING = ("data_type", "fill_value", "chunk_grid", "chunk_key_encoding")


def check_document(where: object, content: bytes) -> None:
    """Refuse a document of Zarr's that names a codec which is not known to be harmless, or a huge chunk."""
    try:
        for node in _mappings(json.loads(content)):
            for codec in _codecs(node):
                if codec.removeprefix("numcodecs.") not in _DATA_CODECS:
                    raise InputError(
                        f"{where} needs the codec {codec[:40]!r}. Only codecs of plain data are accepted."
                    )
            shape = node.get("chunk_shape", node.get("chunks"))
            if shape is not None:
                _check_chunk(shape)
    except InputError:
        raise
    except FAULTS as error:
        raise damaged(where, error) from None


def _check_chunk(shape: Sequence[int]) -> None:
    if not (all(size > 0 for size in shape) and math.prod(shape) <= _MOST_CHUNK_VALUES):
        raise ValueError(f"a chunk has the shape {shape}")


def damaged(where: object, error: Exception) -> InputError:
    cause = f"{error.args[0]!r} is missing" if isinstance(error, KeyError) and error.args else str(error)
    return InputError(f"{where} has damaged axes or metadata, which only a copy can restore: {cause[:200]}.")


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        # Attributes are never codecs, though an array may be named like them.
        value = [
            each
            for key, each in value.items()
            if not key.endswith(".zattrs") and (key != "attributes" or "node_type" not in value)
        ]
    for each in value if isinstance(value, list) else ():
        yield from _mappings(each)


def _codecs(node: Mapping[str, Any]) -> Iterator[str]:
    for key in ("codecs", "index_codecs", "filters", "compressor", "storage_transformers"):
        found = node.get(key) or []
        if not (isinstance(found, dict) and "node_type" in found):
            for each in found if isinstance(found, list) else [found]:
                yield from (
                    (str(each[name]) for name in ("name", "id") if name in each)
                    if isinstance(each, dict)
                    else [str(each)]
                )


def check_sizes(arrays: Mapping[str, Any], axes: Sequence[str]) -> None:
    """Refuse, before anything is read, sizes that no cube has."""
    _require(0 < math.prod(arrays[axis]["shape"][0] for axis in axes) <= MAX_CELLS, "the number of cells")
    _require(
        all(0 < size <= MAX_SEEDS for each in arrays.values() for size in each["shape"]), "an array's shape"
    )
    for each in arrays.values():
        _check_chunk(grid_of(each))


def check_arrays(arrays: Mapping[str, Any], layout: Layout) -> None:
    """Raise one of FAULTS unless each array is as the layout says, since chunks are read without Zarr."""
    for name, expected in array_documents(layout).items():
        array = arrays[name]
        _require(array["shape"] == expected["shape"], name)
        _require((array.get("dimension_names") or None) == expected.get("dimension_names"), name)
        if name in layout.records or name in layout.cell_arrays:
            _require(all(array[key] == expected[key] for key in _ENCODING), name)
            _require(_meaningful(array["attributes"]) == _meaningful(expected["attributes"]), name)
    for name, array in arrays.items():
        first, *others = array["codecs"]
        _require([each["name"] for each in others] == _OUR_CODECS, name)
        _require(first["name"] == ("vlen-utf8" if array["data_type"] == "string" else "bytes"), name)
        _require(first.get("configuration", {}).get("endian", "little") == "little", name)


def _meaningful(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attributes by which xarray might change an array's values."""
    return {key: each for key, each in attributes.items() if not key.startswith(("long_name", "flag_"))}


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is not as it should be")
