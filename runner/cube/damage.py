"""Finds a cube's damaged, missing and wrong files, and turns what they held back into pending work."""

import json
from dataclasses import dataclass, field, replace

import xarray as xr

from runner.cube import chunks
from runner.cube.chunks import Region
from runner.cube.layout import ROOT, SEED_CHUNK, draft
from runner.cube.storage import Storage, StorageError, missing
from runner.cube.storage.patched import Patched
from runner.cube.stored import StoredCube, WrongSummary
from runner.cube.writer import write_structure


@dataclass
class Damage:
    """What `verify` found wrong with a cube.

    >>> from pathlib import Path
    >>> written = Path("results/hits.zarr/hit/c.0.0.0").write_text("not a chunk")
    >>> runner.verify("results/hits.zarr").files
    {'hit/c.0.0.0': 'damaged'}
    """

    checked: int = 0
    """How many files were read."""
    files: dict[str, str] = field(default_factory=dict)
    """What is wrong with each file: "damaged", "missing", or "wrong" if it holds one of `summaries`."""
    lost: list[Region] = field(default_factory=list)
    """The chunks whose trials must be computed again."""
    summaries: list[WrongSummary] = field(default_factory=list)
    """Those that do not follow from the trials, each with its name, place, and stored and computed value."""


def find_damage(cube: StoredCube) -> Damage:
    """Test the checksum of every file. If all are there and sound, compute the summaries again."""
    layout, damage = cube.layout, Damage()
    structure = list(draft(layout))
    if cube.shows_records:
        structure += [f"{cube.last_dimension}/c.{at}" for at in range(-(-layout.length // SEED_CHUNK))]
    records = {layout.key(name, region): region for region in layout.regions() for name in layout.records}
    stored = cube.storage.present([*structure, *layout.cell_keys(), *records])
    damage.checked = len(stored)
    damage.files = {key: "damaged" for key in sorted(stored) if _is_damaged(cube.storage, key)}
    sound = replace(cube, storage=Patched(cube.storage, dict.fromkeys(damage.files)))
    required = [*structure, *(layout.cell_keys() if cube.manifest.summaries_current else ())]
    absent = [key for key in (*required, *sound.required_keys()) if key not in stored]
    damage.files |= dict.fromkeys(sorted(missing(cube.storage, absent)), "missing")
    damage.lost = list({str(records[key]): records[key] for key in damage.files if key in records}.values())
    if not damage.files:
        damage.summaries = cube.wrong_summaries()
        damage.files = {each.key: "wrong" for each in damage.summaries}
    return damage


def unreadable(dataset: xr.Dataset) -> Damage:
    """Read every array of a copy that xarray saved. It leaves out empty chunks, so none can be missed."""
    damage = Damage(checked=len(dataset.variables))
    for name, array in dataset.data_vars.items():
        try:
            array.count().compute()
        except (ValueError, RuntimeError, OSError):
            damage.files[str(name)] = "damaged"
    return damage


def _is_damaged(storage: Storage, key: str) -> bool:
    """Damage is deleted, so it counts only if a second read gives the same wrong bytes."""
    content = storage.get(key)
    if content is not None and _is_sound(key, content):
        return False
    if content is None or storage.get(key) != content:
        raise StorageError(f"{storage} gave different answers for {key}, so it is left alone. Try again.")
    return True


def _is_sound(key: str, content: bytes) -> bool:
    try:
        if key.endswith(ROOT):
            return isinstance(json.loads(content), dict)
        chunks.checked(content)
    except (ValueError, RuntimeError):
        return False
    return True


def repair(cube: StoredCube, damage: Damage) -> None:
    """Forget the lost chunks, and rebuild all that follows from the root and from the sound ones."""
    layout = cube.layout
    broken = {key: key.partition("/")[0] for key, fault in damage.files.items() if fault != "wrong"}
    facts = [name for name in layout.manifest.facts if name in broken.values()]
    cube.update(summaries_current=False, facts_lost=bool(facts) or layout.manifest.facts_lost)
    for region in damage.lost:
        for name in reversed(layout.records):
            cube.storage.delete(layout.key(name, region))
    for key, name in broken.items():
        if name in layout.cell_arrays and not key.endswith(ROOT):
            cube.storage.delete(key)
    write_structure(cube.storage, layout)
    cube.write_cells({name: cube.read_cells(name) for name in layout.manifest.facts})
    cube.mend()
    cube.settle(cube.summarise())
