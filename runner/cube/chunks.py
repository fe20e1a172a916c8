"""The chunk grids of a cube's arrays, and one chunk's bytes.

Zarr's own array interface is not used. Its event loop and copies would cost a tenth of the fastest sweeps,
and most of the time of a small one.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numcodecs import CRC32C, VLenUTF8, Zstd
from numpy.typing import NDArray

from runner.core.tally import SEED_BLOCK

Region = tuple[slice, ...]

_TRIALS = 2**18
_CELLS = 2**16


def trial_chunks(shape: Sequence[int]) -> tuple[int, ...]:
    """Return the chunk shape over axes and seeds. It ignores the seed count, which may grow a millionfold."""
    cells = _fit(shape, _TRIALS // SEED_BLOCK)
    return (*cells, _TRIALS // math.prod(cells) // SEED_BLOCK * SEED_BLOCK)


def cell_chunks(shape: Sequence[int]) -> tuple[int, ...]:
    """Return the chunk shape of the arrays over the axes alone, with room for each axis to grow."""
    growth = max(int((4096 / math.prod(shape)) ** (1 / max(len(shape), 1))), 1)
    return _fit([length * growth for length in shape], _CELLS)


def _fit(shape: Sequence[int], room: int) -> tuple[int, ...]:
    chunks = []
    for length in reversed(shape):
        chunks.append(math.ceil(length / math.ceil(length / room)))
        room //= chunks[-1]
    return tuple(reversed(chunks))


def regions(shape: Sequence[int], chunks: Sequence[int], within: Region = ()) -> Iterator[Region]:
    """Yield the part of an array that each chunk covers, in row-major order.

    within: a box of which each must hold a part.
    """
    edges = [
        [
            slice(start, min(start + size, length))
            for start in range(part.start // size * size, min(part.stop, length), size)
            if part.start < length
        ]
        for part, length, size in zip(
            within or [slice(0, each) for each in shape], shape, chunks, strict=True
        )
    ]
    return itertools.product(*edges)


def shared(region: Region, other: Region) -> tuple[NDArray[np.int64], slice]:
    """Return the rows and the columns of a box of trials that lie in another box too."""
    *cells, seeds = (
        slice(max(ours.start, theirs.start) - ours.start, min(ours.stop, theirs.stop) - ours.start)
        for ours, theirs in zip(region, other, strict=True)
    )
    rows = np.arange(math.prod(extent(region[:-1]))).reshape(extent(region[:-1]))
    return np.ravel(rows[tuple(cells)]), seeds


def extent(region: Region) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in region)


def codecs(dtype: np.dtype[Any]) -> list[dict[str, Any]]:
    """Return how an array's document names what `encode` does. Text has the type `object`."""
    first: dict[str, Any] = {"name": "bytes"}
    if dtype.hasobject:
        first = {"name": "vlen-utf8", "configuration": {}}
    elif dtype.itemsize > 1:
        first["configuration"] = {"endian": "little"}
    return [first, {"name": "zstd", "configuration": {"level": 1, "checksum": False}}, {"name": "crc32c"}]


def encode(values: NDArray[Any], chunks: tuple[int, ...], fill: float | str) -> bytes:
    """Return the bytes of a chunk that starts with `values`."""
    if values.shape != chunks:
        whole = np.full(chunks, fill, values.dtype)
        whole[tuple(map(slice, values.shape))] = values
        values = whole
    plain = VLenUTF8().encode(np.ravel(values)) if values.dtype.hasobject else np.ravel(values)
    return bytes(CRC32C(location="end").encode(Zstd(level=1).encode(plain)))


def checked(content: bytes) -> Any:
    """Return a chunk's compressed bytes, or raise ValueError or RuntimeError if they fail their checksum."""
    return CRC32C(location="end").decode(content)


def decode(
    content: bytes, chunks: tuple[int, ...], dtype: np.dtype[Any], size: Sequence[int]
) -> NDArray[Any]:
    """Return the start of a chunk, of this size. Damage raises ValueError or RuntimeError."""
    if dtype.hasobject:
        values = np.reshape(VLenUTF8().decode(Zstd().decode(checked(content))), chunks)
    else:
        values = np.empty(chunks, dtype)
        Zstd().decode(checked(content), out=values)
    return values[tuple(map(slice, size))]


def read_into(
    values: NDArray[Any], chunks: tuple[int, ...], read: Callable[[Region], bytes | None]
) -> NDArray[Any]:
    """Fill an array from those of its chunks that exist, and return it."""
    for region in regions(values.shape, chunks):
        if (content := read(region)) is not None:
            values[region] = decode(content, chunks, values.dtype, extent(region))
    return values
