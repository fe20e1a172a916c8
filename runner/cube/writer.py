"""The commit protocol. A kill between any two writes leaves a cube that opens and resumes exactly.

1. Take the lock, read the root and check the identity.
2. Append unseen labels after the stored ones. An array that needs a new grid or type is copied under other
   names.
3. Write the coordinates, then the arrays' metadata, and last the root, which repeats that metadata.
4. For each chunk of trials write the variables, and then `state`, which alone says what is done.
"""

import contextlib
import itertools
import json
import re
import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from runner.core.errors import IdentityError, InputError, counted
from runner.core.measure import Outcomes, State
from runner.core.options import option
from runner.cube import chunks
from runner.cube.cpu_time import CPU_TIME
from runner.cube.extension import differences, extended, regridded
from runner.cube.kinds.tallies import TALLY
from runner.cube.layout import ROOT, SEED_CHUNK, Layout, array_documents, draft
from runner.cube.opening import is_own, open_stored, read_root
from runner.cube.storage import PRIVATE, Storage
from runner.cube.stored import BIRTH, StoredCube

_ARRAY_KEY = re.compile(r"[^/]+/(zarr\.json|(c|\d+)(\.\d+)*)")
_RECORDS = re.compile(rf"(state|{TALLY})/[c\d]")
"""The keys that say what is done."""


def survey_location(storage: Storage, wanted: Layout, *, overwrite: bool = False) -> StoredCube | None:
    """Return the cube that a run would extend, if any, or refuse the run. Nothing is written."""
    if (root := read_root(storage)) is None:
        keys = list(itertools.islice(storage.keys(), 100_000))
        if keys and not any(key.startswith(f"{PRIVATE}/") for key in keys):
            raise InputError(
                f"{storage} exists and is not an axiomsweep cube, so it is left alone. Use {option('out')}."
            )
        if not overwrite and any(_RECORDS.match(key) for key in keys):
            raise InputError(
                f"{storage} holds trials, but its {ROOT} is lost. "
                f"Use {option('out')}, or {option('overwrite', True)}."
            )
        return None
    if overwrite and is_own(root):
        return None
    cube = open_stored(storage)
    cube.refuse_if_lost()
    if found := differences(cube.layout, wanted, str(storage), may_gain=True):
        lines = [
            f"{storage} was computed with {was}, and this experiment has {now}." for was, now, _ in found
        ]
        lines += dict.fromkeys(each.advice for each in found if each.advice)
        raise IdentityError("\n".join([*lines, start_afresh(cube)]))
    return cube


def start_afresh(cube: StoredCube) -> str:
    """Return the last sentence of a refusal: the way forward that always works."""
    held = counted(cube.progress()[0], cube.unit.removesuffix("s"))
    return f"Use {option('out')} for a new cube, or {option('overwrite', True)} to discard {held}."


@contextlib.contextmanager
def open_for_writing(storage: Storage, wanted: Layout, *, overwrite: bool = False) -> Iterator[StoredCube]:
    """Lock a cube, and create or extend it to hold `wanted`."""
    if not is_own(read_root(storage) or {}):  # the lock would leave a mark in a stranger's folder
        survey_location(storage, wanted, overwrite=overwrite)
    with storage.lock():
        cube = survey_location(storage, wanted, overwrite=overwrite)
        if cube is None:
            _erase(storage)
            storage.put(BIRTH, uuid.uuid4().hex.encode())
            cube = wanted.kind(storage, wanted, {})
            grow(cube, wanted)
        elif (layout := regridded(extended(cube.layout, wanted), cube.layout)) != cube.layout:
            grow(cube, layout)
        yield cube


def grow(cube: StoredCube, layout: Layout) -> None:
    """Commit a layout that holds all of a cube's present one."""
    old = cube.layout
    retyped = {
        name
        for name, array in array_documents(layout).items()
        if array["data_type"] != cube.arrays.get(name, array)["data_type"]
    }
    if retyped:
        layout = replace(layout, renamed=layout.renamed ^ retyped)
    moved = {name for name in cube.arrays if (name in old.renamed) != (name in layout.renamed)}
    _delete_chunks(cube.storage, layout, moved)  # what a kill has left of an earlier try
    if cube.arrays and (layout.chunks, layout.records.keys()) != (old.chunks, old.records.keys()):
        _convert(cube, layout)
    write_structure(cube.storage, layout, old.length if cube.arrays else 0)
    cube.layout, cube.arrays = layout, array_documents(layout)
    cube.update(summaries_current=False)
    _delete_chunks(cube.storage, old, moved)


def write_structure(storage: Storage, layout: Layout, numbered_seeds: int = 0) -> None:
    """Write the coordinates and then the arrays' metadata, where they differ from what is stored."""
    if layout.kind.shows_records and layout.length > numbered_seeds:
        for start in range(numbered_seeds // SEED_CHUNK * SEED_CHUNK, layout.length, SEED_CHUNK):
            numbers = np.arange(start, min(start + SEED_CHUNK, layout.length))
            key = f"{layout.kind.last_dimension}/c.{start // SEED_CHUNK}"
            storage.put(key, chunks.encode(numbers, (SEED_CHUNK,), 0))
    documents = draft(layout)
    for key in sorted(documents, key=lambda key: key.endswith(ROOT)):
        if storage.get(key) != documents[key]:
            storage.put(key, documents[key])


def _convert(cube: StoredCube, layout: Layout) -> None:
    """Write what a new layout needs of the stored trials. It counts once the root is committed."""
    gained = [each for each in layout.variables if each.name not in cube.layout.records]
    for region in layout.regions():
        if (outcomes := cube.read_trials(region)).state.any():
            if gained:
                cube.unsettle()
                outcomes.values |= Outcomes.blank(gained, *outcomes.state.shape).values
                outcomes.state[outcomes.state == State.DONE] = State.INCOMPLETE
                outcomes.state[outcomes.state == State.ABSTAINED] = State.NOT_COMPUTED
            for name, content in layout.chunk_format(region).encode(outcomes).items():
                cube.storage.put(layout.key(name, region), content)


def _delete_chunks(storage: Storage, layout: Layout, names: Collection[str]) -> None:
    """Remove those chunks of some arrays that have a layout's kind of name."""
    for key in list(storage.keys()) if names else ():
        name, _, index = key.partition("/")
        is_chunk = name in names and _ARRAY_KEY.fullmatch(key) and index != ROOT
        if is_chunk and index[0].isdigit() == (name in layout.renamed):
            storage.delete(key)


def _erase(storage: Storage) -> None:
    """Remove a cube's arrays and nothing else. `state` goes first, so that a kill leaves no false result."""
    keys = [key for key in storage.keys() if _ARRAY_KEY.fullmatch(key)]  # noqa: SIM118
    groups = {key.partition("/")[0] for key in keys if key.endswith(ROOT) and _is_group(storage.get(key))}
    keys = [key for key in keys if key.partition("/")[0] not in {*groups, PRIVATE}]
    if (root := read_root(storage)) is not None:
        root["attributes"]["summaries_current"] = 0
        storage.put(ROOT, json.dumps(root).encode())
    for key in [*(key for key in keys if _RECORDS.match(key)), ROOT, CPU_TIME, *keys]:
        storage.delete(key)


def _is_group(document: bytes | None) -> bool:
    """Another cube, or someone's own group, may lie inside a cube's folder."""
    try:
        return bool(json.loads(document or b"")["node_type"] == "group")
    except (ValueError, KeyError, TypeError):
        return False
