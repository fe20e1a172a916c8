"""A cube of an earlier release, as today's would have stored it. No other module knows of those releases.

Release 0.1 wrote format 1 without the attribute `meanings`. Release 0.2 wrote format 1 with it, and format 2
for tallies. What they lack is made in memory, and is stored only once something else is written to the cube.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from runner.core.bounds import Bound
from runner.core.meanings import (
    MERGE_COST,
    MERGE_RATIO,
    MISS_COST,
    MISS_PASSES,
    MISS_RATIO,
    Meaning,
    Notation,
)
from runner.core.measure import State
from runner.core.revisions import ADAPTER, UNDER
from runner.core.sweep import COUNTS
from runner.core.tally import STATES, Sum, Tally
from runner.cube import chunks
from runner.cube.encoding import OUT_OF_BUDGET
from runner.cube.kinds.probes import OUTCOME, PROBES, Probes
from runner.cube.kinds.tallies import TALLY, Tallies
from runner.cube.layout import ROOT, Layout, array_documents
from runner.cube.manifest import FORMAT_VERSION
from runner.cube.storage.patched import Patched
from runner.cube.stored import DamagedCubeError, StoredCube

if TYPE_CHECKING:
    import xarray as xr

Attributes = Mapping[Any, Any]

_FIRST_MEASURES = ("seeding-hit", "seeding-miss", "recovery", "preservation", "fragility")
"""Of release 0.1. No plug-in could take their names."""
_RATIO = Meaning((0, None), "lower", unseen=(0, MERGE_RATIO))
_MEANINGS = {
    "hit": Meaning(better="higher", bounds="mean", expected="hit_chance"),
    "clusters_hit": Meaning((0, "k"), "higher"),
    "miss": Meaning((0, None), "lower", "log", unseen=(0, 0), bounds="complement"),
    "ari": Meaning((-0.5, 1), "higher"),
    "ami": Meaning((None, 1), "higher", unseen=(1, 0)),
    "explained": Meaning((0, 1), "higher"),
    "noise_share": Meaning((0, 1), "lower"),
    "clusters": Meaning((0, None), unseen=(1, 1)),
    "centroid_index": Meaning((0, None), "lower", unseen=(1, 1)),
    "iterations": Meaning((1, None), "lower", unseen=(1, MISS_PASSES)),
    "cost": replace(_RATIO, unseen=(0, MERGE_COST), expected="expected_cost"),
    "seeding_cost": replace(_RATIO, unseen=(0, MISS_COST), expected="expected_seeding_cost"),
    "seeding_ratio": replace(_RATIO, unseen=(0, MISS_RATIO), expected="expected_seeding_ratio"),
    "planted_ratio": _RATIO,
    "optimum_ratio": _RATIO,
    "cost_ratio": replace(_RATIO, unseen=(1, MERGE_RATIO)),
    "preserved": Meaning(better="higher", companion="control"),
    "fragile": Meaning(better="lower"),
    "margin": Meaning(better="higher", unseen=(MERGE_COST, MERGE_COST)),
}
"""Of the built-ins of both releases, but for the other rates and the criteria's ratios. Their cubes lack the
facts that some of these name, so those intervals are open."""

_WIDE_GAP = "bound_wide_gap_published"
_GAP_UNITS = {
    "radius": "radii",
    "variational": "variational ratio",
    "residual": "residual ratio",
    "absolute": "× the absolute gap",
}
_NOTATIONS = {
    "shrink": Notation("λ", ("lambda", "λ"), stated=True),
    "gap": Notation(unit_from="gap_unit", units=_GAP_UNITS, stated=True),
    "reference": Notation(stated=True, essential=True),
    "rerun": Notation(stated=True, essential=True),
}
_CRITERIA = "variational residual sharp absolute perfect-ball nice-ball core takeover perfect nice"
_CALLS = {
    "algorithm elbow": ["algorithm lloyd"],
    "algorithm range-k": ["algorithm lloyd"],
    "algorithm exact": [
        *("criterion sharp", "criterion absolute", "seeding maximin", "algorithm lloyd", "algorithm kernel")
    ],
    "quantity fragile": ["transform worst-case"],
    "quantity margin": ["transform worst-case"],
    "quantity optimal": ["algorithm exact"],
    **{
        f"quantity {name.replace('-', '_')}{ending}": [f"criterion {name}"]
        for name in _CRITERIA.split()
        for ending in ("", "_ratio")
    },
}
"""The methods that each called in release 0.1, whose cubes name none of them."""


def attributes_of(stored: Attributes) -> Attributes:
    """Return a root's attributes in today's form."""
    if stored.get("format_version") == FORMAT_VERSION:
        return stored
    found = {name: each for name, each in stored.items() if name not in ("upgraded", "merged_from")}
    identity, variables = json.loads(stored["identity"]), json.loads(stored["variables"])
    names = [*json.loads(stored["axes"]), *identity["settings"]]
    definitions = _all_definitions(identity["definitions"], stored)
    # It is not known which method took which parameter, so each may have taken any.
    methods = [
        key.partition(UNDER)[0] for key in definitions if UNDER not in key or key.startswith("quantity ")
    ]
    identity |= {"definitions": definitions, "parameters": dict.fromkeys(methods, names)}
    if _is_first(stored):
        # These cubes do not tell what the user set, so captions give every parameter.
        notations = {name: _NOTATIONS.get(name, Notation(stated=True)) for name in names}
        meanings: dict[str, Any] = {"variables": {}, "parameters": notations}
    else:
        meanings = json.loads(stored["meanings"])
    declared = meanings["variables"]
    meanings["variables"] = {
        each["name"]: _meaning(each, declared.get(each["name"], {}), stored, definitions)
        for each in variables
    }
    if stored.get("kind") == Probes.name:
        sample = PROBES[-1]
        variables.append({"name": sample.name, "type": "int", "summary": sample.summary, "small": False})
        meanings["variables"][sample.name] = Meaning()
    facts = json.loads(stored.get("facts", "{}"))
    bounds = {name: _bound(name, text) for name, text in facts.items() if name.startswith("bound_")}
    changed = {"identity": identity, "variables": variables, "meanings": meanings, "bounds": bounds}
    return found | {name: json.dumps(value, default=asdict) for name, value in changed.items()}


def _bound(name: str, text: Any) -> Bound:
    """All were on the chance of a hit, and the first word of a summary was the standing."""
    standing, _, summary = text.partition(": ")
    words, published, _ = name.removeprefix("bound_").partition("_published")
    title = f"{words.replace('_', ' ')} bound"
    if published:
        title += ", as reconstructed" if name == _WIDE_GAP else ", published"
    relation: Any = "equals" if standing == "exact" else "at_least"
    return Bound(("hit",), relation, name, "true", standing, summary, title)


def _meaning(variable: Attributes, declared: Attributes, stored: Attributes, definitions: Attributes) -> Any:
    name, measure = variable["name"], f"measure {stored['measure']}"
    if stored.get("kind") == Probes.name:
        return Meaning()
    keys = (measure, f"quantity {name}", f"quantity {name}{UNDER}{measure}")
    if all(definitions.get(key, "revision").startswith("revision") for key in keys):
        return _MEANINGS.get(
            name, Meaning(better="higher", unseen=None if variable["type"] == "bool" else (0, 0))
        )
    # "higher" was stored too where a plug-in had declared nothing.
    better = "lower" if declared.get("better") == "lower" else None
    return {**declared, "better": better, "unseen": (0, MISS_COST) if declared.get("witness") else None}


def with_arrays(cube: StoredCube, stored: Attributes) -> StoredCube:
    """Return a cube with the metadata of the arrays that it lacks, or that have a new shape."""
    layout = cube.layout
    if stored["format_version"] == FORMAT_VERSION:
        return cube
    names = [name for name in (*layout.records, *layout.cell_arrays) if name not in cube.arrays]
    if names and not (_is_first(stored) or isinstance(cube, Probes | Tallies)):
        raise KeyError(names[0])
    if isinstance(cube, Tallies):
        width = cube.fresh(cube.manifest, layout.labels, 0).length
        layout, names = replace(layout, length=width, chunks=(*layout.chunks[:-1], width)), [*names, TALLY]
    if not (names or _has_other_intervals(cube) or _WIDE_GAP in cube.arrays):
        return cube
    arrays = {name: each for name, each in array_documents(layout).items() if name in names}
    patched = Patched(
        cube.storage, {f"{name}/{ROOT}": json.dumps(each).encode() for name, each in arrays.items()}
    )
    return type(cube)(patched, layout, {**cube.arrays, **arrays})


def fill_arrays(cube: StoredCube, earlier: Layout, stored: Attributes) -> None:
    """Give those arrays their values. A damaged chunk is left as it is, for `verify` to find."""
    if not isinstance(cube.storage, Patched):
        return
    for region in cube.layout.regions():
        with contextlib.suppress(DamagedCubeError):
            if isinstance(cube, Tallies):
                _widen_tally(cube, earlier, region)
            elif cube.read_bytes("state", region) is not None:
                _add_record(cube, region)
    if _WIDE_GAP in cube.arrays and (tables := _table_cells(cube)).any():
        with contextlib.suppress(DamagedCubeError):
            cube.write_cells({_WIDE_GAP: np.where(tables, np.nan, cube.read_cells(_WIDE_GAP))})
    if (_is_first(stored) or _has_other_intervals(cube)) and cube.manifest.summaries_current:
        try:
            _renew_summaries(cube)
        except DamagedCubeError:
            cube.layout = cube.layout.with_manifest(summaries_current=False)
    cube.storage.writes_through = True


def with_budget_marks(dataset: "xr.Dataset") -> "xr.Dataset":
    """Return a Dataset that plain xarray has read with the array OUT_OF_BUDGET, if its trials need one."""
    if not _is_first(dataset.attrs) or "budget" not in dataset.coords or "state" not in dataset:
        return dataset
    solving = _solving_cells(dataset.attrs["measure"], lambda name: dataset.get(name, ""))
    return dataset.assign({OUT_OF_BUDGET: (dataset["state"] == State.ABSTAINED) & solving})


def _is_first(attributes: Attributes) -> bool:
    return "meanings" not in attributes


def _has_other_intervals(cube: StoredCube) -> bool:
    """Tell whether today's summaries differ from those of release 0.2."""
    manifest = cube.manifest
    counts_failures = manifest.budgeted and bool(manifest.failed_reasons) and not isinstance(cube, Probes)
    return (
        isinstance(cube, Tallies)
        or counts_failures
        or any(each.meaning.unseen for each in manifest.variables)
    )


def _table_cells(cube: StoredCube) -> Any:
    """Tell which cells have tables for data, on which the published wide-gap bound was stored too."""
    parameter = cube.layout.parameter
    is_shifted = np.asarray(parameter("lingoes"), np.float64) > 0
    return is_shifted | (parameter("data") == "random-table") | parameter("distances").astype(bool)


def _solving_cells(measure: str, parameter: Callable[[str], Any]) -> Any:
    """Tell in which cells a trial that abstained is taken to have run out of budget, as no cause was kept."""
    return ((parameter("algorithm") == "exact") & (measure in _FIRST_MEASURES)) | (measure == "separation")


def _add_record(cube: StoredCube, region: chunks.Region) -> None:
    layout, extent = cube.layout, chunks.extent(region)
    if isinstance(cube, Probes):
        name, values = PROBES[-1].name, np.full(extent, -1, PROBES[-1].dtype)
    elif OUT_OF_BUDGET in layout.records:
        solving = np.asarray(_solving_cells(layout.identity.measure, layout.parameter))[region[:-1]]
        abstained = cube.read_state(region).reshape(extent) == State.ABSTAINED
        name, values = OUT_OF_BUDGET, abstained & np.asarray(solving)[..., np.newaxis]
    else:
        return
    cube.write_encoded(region, {name: chunks.encode(values, layout.chunks, layout.records[name].fill)})


def _widen_tally(cube: Tallies, earlier: Layout, region: chunks.Region) -> None:
    """A row held the states, the firsts and one block of sums for each variable. It kept no trial."""
    if (content := cube.read_bytes(TALLY, region)) is None:
        return
    try:
        rows = earlier.chunk_format((*region[:-1], slice(0, earlier.length))).array(content, np.dtype(float))
    except ValueError:  # a writer was killed after it had stored the wider rows
        return
    tally = Tally.empty(earlier.variables, len(rows), resumable=True)
    held = ~np.isnan(rows[:, 0])
    states, firsts, sums = np.split(rows[held].T, [len(STATES), len(STATES) + 2])
    tally.states[:, held], tally.firsts[:, held] = states, firsts
    for variable, own in zip(
        earlier.variables, sums.reshape(len(earlier.variables), len(Sum), -1), strict=True
    ):
        tally.sums[variable.name][:, held, 0] = own
    cube.write_tally(region[:-1], tally)


def _renew_summaries(cube: StoredCube) -> None:
    if not isinstance(cube, Probes):
        # Its intervals of means could cover far less than they said. Its counts stay, and show any loss.
        cube.write_cells({name: each for name, each in cube.summarise().items() if name not in COUNTS})
        cube.layout = cube.layout.with_manifest(summaries_checksum="")
    elif not cube.layout.shape:  # only one letter of a lone outcome was kept
        outcome = cube.read_cells(OUTCOME).item()
        words = {word[0]: word for word in ("never", "always", "undecided", "infeasible")}
        words["f"] = "found" if np.isfinite(cube.read_cells("threshold")) else "failed"
        cube.write_cells({OUTCOME: np.array(words.get(outcome, outcome), object)})


def _all_definitions(stored: Mapping[str, str], attributes: Attributes) -> dict[str, str]:
    """Add what a method called without its cube's saying so. All of that had its first revision."""
    measure = f"measure {attributes['measure']}"
    recorded = [each["name"] for each in json.loads(attributes["variables"])]
    if attributes.get("kind") == Probes.name:
        recorded = [attributes["headline"]]
    found = dict(stored)
    for key, definition in stored.items():
        method, _, caller = key.partition(UNDER)
        kind, _, name = method.partition(" ")
        if kind in ("file", "search"):
            continue
        if definition.startswith("revision "):
            called = [f"quantity {each}" for each in recorded] if key == measure else []
            called += _CALLS.get(key, [])
            called += [f"{ADAPTER} file"] if kind == "data" and f"file {name}" in stored else []
            for each in called:
                called += [further for further in _CALLS.get(each, []) if further not in called]
        else:
            called = [f"{ADAPTER} {kind}"]
        for each in called:
            found.setdefault(f"{each}{UNDER}{caller or key}", "revision 1")
        if kind == "algorithm" and "." in name and not definition.startswith("revision "):
            # Release 0.2 hashed code where release 0.1 hashed text.
            is_later = not _is_first(attributes) and not definition.startswith("sha256 ")
            found.setdefault(f"{ADAPTER} estimator{UNDER}{key}", f"revision {1 + is_later}")
    if attributes.get("kind") == Probes.name:
        found.setdefault(f"search rule{UNDER}{measure}", "revision 1")
    return found
