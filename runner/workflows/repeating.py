"""Before a cube is reused, extended or merged: would today's code repeat its trials?

The cube's identity has already been compared. This finds the changes that no hash of the code shows.
"""

import collections
import contextlib
import itertools
import os
import random
import shlex
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from runner.core.dependencies import Dependency, Used
from runner.core.errors import IdentityError, InputError
from runner.core.registry import Method, Registry
from runner.core.revisions import UNDER
from runner.cube.layout import Cells
from runner.cube.provenance import replaced
from runner.cube.sampling import sample
from runner.cube.stored import StoredCube
from runner.plugins.packages import installed_version
from runner.plugins.sources import content_digest
from runner.plugins.supervisor import bundles_of
from runner.plugins.usage import ELSEWHERE
from runner.spec.rehearsal import MOST_BYTES
from runner.workflows.recomputing import Case, Recomputer, compare

_FEWEST, _MOST, _SECONDS = 2, 64, 0.4
"""Each method gets the fewest trials, and then more for so many seconds."""
_MOST_IN_ALL = 1024


def check_repeats(cube: StoredCube, registry: Registry, *, built_ins: bool, last: str) -> dict[str, str]:
    """Raise IdentityError unless the registry's methods give the stored trials, as far as can be seen.

    built_ins: whether to replay the cells that run nobody else's code, too.
    last: the last sentence of a refusal.

    Return the hash of each file that others' code is known to read, by its path.
    """
    own, absent = _users_of_code(cube, registry)
    if not (built_ins or own.any()):
        return {}
    recomputer, has_run = Recomputer(cube.manifest, registry), cube.with_results()
    dependencies = cube.manifest.dependencies if (own & has_run).any() else ()
    known, changes, unfound = _look_up(dependencies, registry)
    keys: Collection[str] = _code_of(cube)
    if not changes:
        cases = _cases(cube, recomputer, (own | built_ins) & ~absent)
        found = compare(cases)
        used = found.used.union(*(_used_by(each, recomputer) for each in unfound))
        known |= {each.path: each.version for each in used if each.path}
        changes = [_change(*each) for each in replaced(dependencies, used)]
        if found.differences and not changes:
            case, difference = found.differences[0]
            keys = [f"{each.kind} {each.name}" for each in case.others_code]
            changes = [f"trials that today's code does not repeat. At {difference}"]
    if changes:
        lines = [f"{cube.storage} was computed with {each}." for each in changes]
        raise IdentityError(
            "\n".join([*lines, f"To go on, undo what has changed.{_dropping(cube, keys)}", last])
        )
    return known


def _code_of(cube: StoredCube) -> list[str]:
    """Return the keys of a cube's definitions that are others' code."""
    definitions = cube.manifest.identity.definitions
    return [key for key, each in definitions.items() if each.startswith(("code ", "object "))]


def _users_of_code(cube: StoredCube, registry: Registry) -> tuple[Cells, Cells]:
    """Return the cells that run others' code which the registry has, and those that run any other."""
    own, absent = np.zeros(cube.layout.shape, np.bool_), np.zeros(cube.layout.shape, np.bool_)
    for key in _code_of(cube):
        kind, _, name = key.partition(UNDER)[0].partition(" ")
        method = registry.methods.get((kind, name))
        if method and method.definition == cube.manifest.identity.definitions[key]:
            own |= cube.layout.users(key)
        else:
            absent |= cube.layout.users(key)
    return own, absent


def _look_up(
    dependencies: Iterable[Dependency], registry: Registry
) -> tuple[dict[str, str], list[str], list[Dependency]]:
    """Return the files that are as they were, what has changed, and the dependencies that cannot be found."""
    folders = {Path.cwd()} | {each.folder for each in bundles_of(registry)}
    known, changes, unfound = dict[str, str](), [], []
    for each in dependencies:
        if each.kind == "package":
            today = {"": version} if (version := installed_version(each.name)) else {}
        else:
            paths = (
                []
                if each.name.startswith(ELSEWHERE)
                else [Path(os.path.normpath(folder / each.name)) for folder in folders]
            )
            today = {str(path): content_digest(path) for path in paths if path.is_file()}
            known |= today
        if not today:
            unfound.append(each)
        elif each.version not in today.values():
            changes.append(_change(each, min(today.values())))
    return known, changes, unfound


def _used_by(dependency: Dependency, recomputer: Recomputer) -> list[Used]:
    """The cube holds no paths, so run the trial that first used something, and see what it uses now."""
    with contextlib.suppress(InputError):
        return recomputer.compute(recomputer.cell(dependency.cell), dependency.seed).used
    return []


def _change(dependency: Dependency, today: str) -> str:
    if dependency.kind == "package":
        return f"{dependency.name} {dependency.version}, which its code imports, and this machine has {today}"
    return f"other contents of {dependency.name}, which its code reads"


def _cases(cube: StoredCube, recomputer: Recomputer, cells: Cells) -> Iterator[Case]:
    """Yield trials of each method in turn, until the time is up."""
    trials = sample(cube, min(_MOST * (1 + len(_code_of(cube))), _MOST_IN_ALL), cells)
    random.Random(0).shuffle(trials)
    by_methods: dict[tuple[Method, ...], list[Case]] = collections.defaultdict(list)
    for trial in trials:
        with contextlib.suppress(InputError):  # such as a data file that this experiment does not name
            case = Case(trial, recomputer, recomputer.cell(trial.place))
            by_methods[case.others_code or tuple(recomputer.methods(case.cell))].append(case)
    deadline = np.inf
    for number, cases in enumerate(itertools.islice(itertools.zip_longest(*by_methods.values()), _MOST)):
        if number == 1:  # the first round has loaded the code
            deadline = time.monotonic() + _SECONDS
        for case in filter(None, cases):
            if number >= _FEWEST and time.monotonic() > deadline:
                return
            if recomputer.measure.profile(case.cell).memory <= MOST_BYTES:
                yield case


def _dropping(cube: StoredCube, keys: Collection[str]) -> str:
    """Say how to forget just the cells that ran some code, if that leaves any."""
    selections = [cube.layout.selection_of(key) for key in keys]
    users = np.logical_or.reduce([cube.layout.users(key) for key in keys]) if keys else True
    if np.all(users):
        return ""
    commands = [
        f"`{shlex.join(['axiomsweep', 'drop', str(cube.storage), '--sel', '='.join(each)])}`"
        for each in selections
        if each
    ]
    return f" Or keep the other cells, and first run {' and '.join(commands)}."
