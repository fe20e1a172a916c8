"""The commands `merge`, `drop` and `verify`, and `pack` and `reproduce`."""

import json
import math
from pathlib import Path
from typing import Any

import typer

from runner.cli.app import CUBE, JSON, OVERWRITE, REQUIRED, SET, argument, command, option, repeated, switch
from runner.core.errors import counted

_CHANGING = "Change or repair a cube"
_SHARING = "Share it"
_MOST_LINES = 20


@command(
    _CHANGING,
    argument("cubes", list[str], "CUBE...", "The cubes to combine."),
    option("-o --out", str, "CUBE", "The new cube.", REQUIRED),
    OVERWRITE,
    option("--experiment", Path, "FILE", "One with their plug-ins, to replay some trials."),
)
def merge(cubes: list[str], out: str, **options: Any) -> None:
    """Combine cubes into one sorted cube. Fixed values that differ become axes."""
    from runner.workflows import maintaining

    merged = maintaining.merge(cubes, out, **options)
    sizes = " × ".join(f"{name} ({size:,})" for name, size in merged.sizes.items()) or "one cell"
    print(f"{counted(int(merged['trials'].sum()), 'trial')} over {sizes}.\nCube: {out}")


@command(_CHANGING, CUBE, repeated("--sel", "NAME=VALUE", "The cells to forget.", REQUIRED))
def drop(cube: str, sel: list[str]) -> None:
    """Forget some cells, so that a mended plug-in or file is run again while the others stay."""
    from runner.workflows import maintaining

    print(
        f"{counted(maintaining.drop(cube, sel), 'cell')} dropped. Run the experiment to compute them again."
    )


@command(
    _CHANGING, CUBE, switch("--repair", "Make the lost trials pending again, and store the summaries anew.")
)
def verify(cube: str, repair: bool) -> None:
    """Check every file of a cube, and its summaries against its trials. Exits with 1 if damage remains."""
    from runner.workflows import maintaining

    found = maintaining.verify(cube, repair=repair)
    lines = [f"{fault}: {key}" for key, fault in found.files.items() if fault != "wrong"]
    for each in found.summaries:
        cell = ", ".join(f"{axis}={label}" for axis, label in each.place.items()) or "its one cell"
        lines.append(f"wrong: {each.name} is {each.stored!r} at {cell}, and should be {each.computed!r}")
    for line in lines[:_MOST_LINES]:
        print(line)
    if len(lines) > _MOST_LINES:
        print(f"… and {len(lines) - _MOST_LINES:,} more.")
    lost = f"{counted(len(found.lost), 'chunk')} of trials"
    if not found.files:
        print(f"{cube} is sound: {counted(found.checked, 'file')} checked.")
    elif found.summaries and repair:
        print("Repaired: the summaries now follow from the trials.")
    elif found.summaries:
        print("The summaries do not follow from the stored trials, so one or the other was edited.")
        print("`axiomsweep reproduce` checks the trials, and --repair stores their summaries anew.")
        raise typer.Exit(1)
    elif repair:
        print(f"Repaired, with {lost} pending. Run the experiment again to complete the cube.")
    else:
        print(f"{counted(len(found.files), 'file')} at fault, and {lost} lost. --repair makes those pending.")
        raise typer.Exit(1)


@command(
    _SHARING,
    CUBE,
    option("-o --out", Path, "FILE.zip", "The pack.", REQUIRED),
    repeated("--search", "DIR", "A folder to look through for files that have moved."),
    switch("--overwrite", "Replace the file that is there."),
)
def pack(**options: Any) -> None:
    """Zip a cube with its experiment, plug-ins, data and versions, so that anyone can reproduce it."""
    from runner.workflows import packing

    print(packing.pack(**options))


@command(
    _SHARING,
    argument("cube", str, "CUBE_OR_PACK", "A stored cube, or a pack."),
    option("--sample", int, "N", "How many trials to compute again.", 200),
    switch("--trust", "Run the plug-ins and estimators of a pack."),
    option("--experiment", Path, "FILE", "For a cube with plug-ins, estimators or data files."),
    SET,
    JSON,
)
def reproduce(as_json: bool, **options: Any) -> None:
    """Compute a sample of trials and all summaries again. Exits with 1 if any differs."""
    from runner.workflows import reproducing

    found = reproducing.reproduce(**options)
    if as_json:
        differences = [
            {
                key: str(value) if isinstance(value, float) and not math.isfinite(value) else value
                for key, value in each._asdict().items()
            }
            for each in found.differences
        ]
        print(json.dumps({"agrees": found.agrees, **vars(found), "differences": differences}))
    else:
        print(found)
    if not found.agrees:
        raise typer.Exit(1)
