"""One sorted cube from several. A parameter that they fix at different values becomes an axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from runner.core.dependencies import Dependency
from runner.core.errors import IdentityError, InputError
from runner.core.identity import DATA_ID, Label, Setting, as_labels
from runner.core.options import option
from runner.cube import provenance
from runner.cube.cpu_time import write_cpu_time
from runner.cube.data_ids import named_like
from runner.cube.extension import differences, extended
from runner.cube.kinds.counted import WANTED
from runner.cube.layout import Cells, Layout
from runner.cube.manifest import REASONS, Reasons, Submitted
from runner.cube.opening import read_root
from runner.cube.sources import Source
from runner.cube.storage import Storage
from runner.cube.stored import StoredCube
from runner.cube.writer import open_for_writing


def merge_cubes(cubes: Sequence[StoredCube], target: Storage, *, overwrite: bool = False) -> None:
    """Write the union of some cubes. If any two disagree about a trial, nothing is written."""
    if read_root(target) is not None and not overwrite:
        raise InputError(
            f"{target} is already a cube. Name another, or use {option('overwrite', True)} to discard it."
        )
    for cube in cubes:
        cube.refuse_if_lost()
        if not cube.can_merge:
            raise InputError(f"{cube.storage} holds thresholds, whose searches cannot be combined.")
    layout, lifted = _union(cubes)
    layout = layout.with_manifest(**_history(cubes), dependencies=_dependencies(cubes, lifted))
    sources = [Source(cube, own, layout) for cube, own in zip(cubes, lifted, strict=True)]
    for _ in layout.kind.merged(sources, layout):  # any conflict shows before anything is written
        pass
    wanted = np.max([source.cell_array(WANTED, 0) for source in sources], axis=0)
    with open_for_writing(target, layout, overwrite=overwrite) as merged:
        facts = {
            name: np.fmax.reduce([each.cell_array(name, np.nan) for each in sources])
            for name in layout.manifest.facts
        }
        merged.write_cells(facts | {WANTED: wanted})
        write_cpu_time(merged, np.sum([source.cpu_time() for source in sources], axis=0))
        for region, encoded in layout.kind.merged(sources, layout):
            merged.write_encoded(region, encoded)
        summaries = merged.summarise()
        merged.settle(
            summaries,
            merging=False,
            noted_reasons=_reasons(sources, "noted_reasons", wanted > 0),
            failed_reasons=_reasons(sources, "failed_reasons", summaries["failed"] > 0),
            infeasible_reasons=_reasons(sources, "infeasible_reasons", summaries["infeasible"] > 0),
        )


def _union(cubes: Sequence[StoredCube]) -> tuple[Layout, list[Layout]]:
    """Return the merged layout, and each cube's with the merged axes."""
    identities = [cube.layout.identity for cube in cubes]
    layouts = [
        cube.layout.with_manifest(identity=named_like(cube.layout.identity, identities)) for cube in cubes
    ]
    axes: dict[str, list[Label]] = {}
    for layout in layouts:
        for axis, labels in layout.labels.items():
            axes.setdefault(axis, []).extend(labels)
    fixed: list[dict[str, Label]] = [{} for _ in cubes]
    for name in dict.fromkeys(name for layout in layouts for name in layout.identity.settings):
        settings = {
            at: each.identity.settings[name]
            for at, each in enumerate(layouts)
            if name in each.identity.settings
        }
        if name != DATA_ID and not any(setting.along for setting in settings.values()):
            values = [setting.values[()] for setting in settings.values()]
            if name in axes or len(set(values)) > 1:
                labels = as_labels([*values, *axes.get(name, ())])
                axes.setdefault(name, []).extend(labels[: len(values)])
                for at, label in zip(settings, labels, strict=False):
                    fixed[at][name] = label
    lifted = [_lift(*each, axes, layouts) for each in zip(cubes, layouts, fixed, strict=True)]
    union = lifted[0]
    for cube, layout in zip(cubes[1:], lifted[1:], strict=True):
        if found := differences(union, layout):
            lines = [
                f"{cube.storage} was computed with {now}, and a cube before it with {was}."
                for was, now, _ in found
            ]
            raise IdentityError("\n".join(lines))
        union = extended(union, layout)
    ordered = {
        axis: each if isinstance(each[0], str) else tuple(sorted(each)) for axis, each in union.labels.items()
    }
    manifest = replace(union.manifest, axes=tuple(ordered))
    return union.kind.fresh(manifest, ordered, union.length), lifted


def _lift(
    cube: StoredCube,
    layout: Layout,
    fixed: dict[str, Label],
    axes: dict[str, list[Label]],
    every: list[Layout],
) -> Layout:
    """Give a cube all the axes. Its results hold for every value of a parameter that it does not use."""
    labels = {}
    groups = {
        axis
        for each in every
        for name, setting in each.identity.settings.items()
        if name != DATA_ID
        for axis in setting.along
    }
    for axis, every_label in axes.items():
        if axis in layout.labels or axis in fixed:
            labels[axis] = layout.labels.get(axis) or (fixed[axis],)
        elif axis in groups or axis in layout.identity.settings:
            raise IdentityError(
                f"{cube.storage} lacks the axis {axis}, and has no single value to put on it."
            )
        else:
            labels[axis] = tuple(dict.fromkeys(every_label))
    settings = {name: setting for name, setting in layout.identity.settings.items() if name not in fixed}
    if ids := settings.get(DATA_ID):
        along = tuple(
            axis for axis in axes if axis in ids.along or (axis in fixed and axis in layout.identity.locators)
        )
        settings[DATA_ID] = Setting(along, ids.spread(along, labels))
    return replace(layout, labels=labels).with_manifest(identity=replace(layout.identity, settings=settings))


def _history(cubes: Sequence[StoredCube]) -> dict[str, Any]:
    """Return the fields of the merged manifest that are not simply the first cube's."""
    every = [cube.manifest for cube in cubes]
    runs = {repr(run): run for manifest in every for run in manifest.runs}
    return {
        "exclude": tuple(each for manifest in every for each in manifest.exclude),
        "bounds": {name: each for manifest in every for name, each in manifest.bounds.items()},
        "experiment": "\n---\n".join(dict.fromkeys(manifest.experiment for manifest in every)),
        "studies": tuple({repr(each): each for manifest in every for each in manifest.studies}.values()),
        "versions": provenance.versions(),
        "runs": tuple(sorted(runs.values(), key=lambda run: run.started)),
        "submission": Submitted(),
        "facts_lost": any(manifest.facts_lost for manifest in every),
        "merging": True,
        "others": {},
        **{name: {} for name in REASONS},
    }


def _dependencies(cubes: Sequence[StoredCube], lifted: Sequence[Layout]) -> tuple[Dependency, ...]:
    """Unite what the cubes' code used."""
    united: dict[tuple[str, str, str], Dependency] = {}
    for cube, layout in zip(cubes, lifted, strict=True):
        for each, version in provenance.replaced(united.values(), cube.manifest.dependencies):
            name = each.name.rpartition("/")[2]
            which = f"{name} {version}" if each.kind == "package" else f"a file {name}"
            other = each.version if each.kind == "package" else "other contents"
            raise IdentityError(
                f"{cube.storage} was computed with {which}, and a cube before it with {other}. "
                "Compute one of them again, with what the other used."
            )
        added = {axis: labels[0] for axis, labels in layout.labels.items()}
        for each in cube.manifest.dependencies:
            united.setdefault(
                (each.kind, each.name, each.version), replace(each, cell={**added, **each.cell})
            )
    return tuple(united.values())


def _reasons(sources: Sequence[Source], name: str, marked: Cells) -> Reasons:
    found = {}
    for source in sources:
        reasons = getattr(source.cube.manifest, name)
        for number in np.flatnonzero(marked & source.present).tolist() if reasons else ():
            if reason := reasons.get(source.cube.layout.place(int(source.numbers.flat[number]))):
                found[source.merged.place(number)] = reason
    return found
