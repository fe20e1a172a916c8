"""The commands that read a cube: `show`, `plot`, `report`, `check` and `replay`."""

import hashlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from runner.cli.app import CUBE, JSON, REQUIRED, SET, argument, command, option, repeated, switch
from runner.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

_JOB = "Read its results"
_MOST_REFUTED = 20

_SEL = repeated("--sel", "NAME=VALUE", "Keep only these values of an axis.")
_DIFFERENCE = option(
    "--difference", str, "AXIS=A,B", "Give A minus B, paired seed by seed, in place of both."
)
_WHERE = option(
    "--where", str, "CONDITION", 'Count only the trials that meet it, such as "clusters_hit >= 2".'
)
_QUANTILES = option("--quantiles", str, "LEVELS", "Give these quantiles, such as 0.5,0.9.")


def _numbers(text: str | None, flag: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")] if text else []
    except ValueError:
        raise InputError(f'{flag} takes numbers with commas between them, and not "{text}".') from None


def _opened(
    cube: str, sel: list[str], where: str | None, compared: str | None, variable: str | None
) -> "xr.Dataset":
    from runner.analysis.differences import difference
    from runner.analysis.labels import labels_of
    from runner.analysis.selecting import places_matching, selected

    dataset = selected(cube, sel, where)
    if compared is None:
        return dataset
    name, _, values = compared.partition("=")
    axis, places = places_matching(dataset, name.strip(), [values])
    labels = [labels_of(dataset, axis)[place] for place in places]
    if len(labels) != 2:
        raise InputError(f"--difference needs two values of {axis}, as in {axis}=A,B.")
    return difference(dataset, axis, labels[0], labels[1], variable=variable)


@command(
    _JOB,
    CUBE,
    _SEL,
    option("--format", str, "NAME", "table, csv, json, markdown or latex.", "table"),
    repeated("--variable", "NAME", "A variable to give. Repeat it for more."),
    _DIFFERENCE,
    _WHERE,
    _QUANTILES,
    option("--wide", str, "AXIS", "Give each of its values a column, and mark the best of each row."),
    option("--stats", str, "NAMES", "Any of mean,sd,min,max,median,cpu."),
    option("--relative-to", str, "AXIS=VALUE", "Divide each mean by this baseline's, paired."),
    option(
        "--wins", str, "AXIS", "Give the share of seeds in which each of its values beats all the others."
    ),
)
def show(
    cube: str, sel: list[str], where: str | None, difference: str | None, variable: list[str], **options: Any
) -> None:
    """Print rates with their intervals, one row a cell."""
    from runner.analysis import tables

    if difference and len(variable) > 1:
        raise InputError("--difference takes one --variable.")
    dataset = _opened(cube, sel, where, difference, variable[0] if variable else None)
    options["quantiles"] = _numbers(options["quantiles"], "--quantiles")
    options["stats"] = options["stats"] or ()
    print(tables.show(dataset, variables=() if difference else variable, **options))


@command(
    _JOB,
    CUBE,
    option("-o --out", Path, "FILE", "A PDF, SVG or PNG file.", REQUIRED),
    _SEL,
    option("--x", str, "AXIS", "The axis that runs along the figure."),
    option("--y", str, "AXIS", "A second axis, which makes a heat map."),
    option("--hue", str, "AXIS", "The axis that colours the curves."),
    option("--col", str, "AXIS", "The axis that gives the columns of panels."),
    option("--row", str, "AXIS", "The axis that gives the rows of panels."),
    option("--variable", str, "NAME", "What to draw, if not the headline."),
    switch("--miss/--no-miss", "Draw 1 − rate on a logarithmic axis.", None),
    switch("--bounds/--no-bounds", "Overlay the bounds on the variable.", True),
    _DIFFERENCE,
    _WHERE,
    option("--quantile", float, "LEVEL", "Draw this quantile, such as 0.9, and not the mean."),
    switch("--distribution", "Draw boxes and whiskers."),
    switch("--log-x/--linear-x", "The scale of the horizontal axis.", None),
    switch("--log-y/--linear-y", "The scale of the values, or of their colours.", None),
    switch("--free-y/--shared-y", "Give each panel a y axis of its own.", None),
    option("--contours", str, "LEVELS", "A heat map's contour lines, such as 0.5,0.9, or none."),
    option("--width", float, "INCHES", "Such as 3.3 for a column, or 7 for a page."),
    switch("--title/--no-title", "Put the experiment's description above the figure.", True),
    switch("--caption/--no-caption", "Put the held values and the cautions under it.", True),
)
def plot(
    cube: str, sel: list[str], where: str | None, difference: str | None, variable: str | None, **options: Any
) -> None:
    """Draw curves, a heat map or box plots, as PDF, SVG or PNG."""
    from runner.analysis.markup import one_line
    from runner.analysis.pictures import figure
    from runner.analysis.pictures.view import PARTS, choose_view

    dataset = _opened(cube, sel, where, difference, variable)
    if (levels := options["contours"]) is not None:
        options["contours"] = [] if levels == "none" else _numbers(levels, "--contours")
    figure.plot(dataset, variable=None if difference else variable, **options)
    for held in choose_view(dataset, {part: options[part] for part in PARTS}).held:
        if len(held.labels) > 1:
            text = f"It shows {held.name}={held.texts[-1]} alone. Pick another with --sel {held.name}=VALUE."
            print(one_line(text), file=sys.stderr)
    print(f"Figure: {options['out']}")


@command(_JOB, CUBE, option("-o --out", Path, "FILE.html", "The page.", REQUIRED), _SEL, _WHERE, _QUANTILES)
def report(quantiles: str | None, **options: Any) -> None:
    """Write one self-contained HTML page, on which a reader picks the axes and slices."""
    from runner.analysis.pictures.report import report

    print(f"Report: {report(quantiles=_numbers(quantiles, '--quantiles'), **options)}")


@command(
    _JOB,
    argument("cube", str, "CUBE", "A cube, or an experiment whose cube is in results/."),
    _SEL,
    option("--experiment", Path, "FILE", "Judge this experiment's `bounds` on the stored results."),
    JSON,
)
def check(cube: str, sel: list[str], experiment: Path | None, as_json: bool) -> None:
    """Test the theory's bounds and your own against the results. Exits with 1 if a proved one is refuted."""
    from runner.analysis import bounds
    from runner.analysis.markup import Sheet, as_plain

    if Path(cube).suffix.lower() in (".yaml", ".yml"):
        cube, experiment = str(Path("results", f"{Path(cube).stem}.zarr")), experiment or Path(cube)
    dataset = bounds.with_conjectures(_opened(cube, sel, None, None, None), experiment)
    verdicts = bounds.check(dataset)
    counts = bounds.verdict_counts(verdicts)
    standing = {name: verdicts[name].attrs["standing"] for name in counts}
    header = ["bound", "standing", *(word.replace("_", " ") for word in bounds.VERDICTS)]
    rows = [
        [name, standing[name], *(f"{count:,}" for count in each.values())] for name, each in counts.items()
    ]
    note = "Counted in cells. The verdicts hold all at once, at the cube's confidence."
    if "bound_wide_gap_published" in counts:
        note += " bound_wide_gap_published is as reconstructed."
    print(
        json.dumps(counts) if as_json else as_plain(Sheet("", header, rows, [True, True, *[False] * 4], note))
    )
    if not as_json and (cells := bounds.refuted_cells(dataset, verdicts, _MOST_REFUTED)):
        total = sum(each["refuted"] for each in counts.values())
        note = f"{len(cells):,} of {total:,}. Name the others with --sel." if total > len(cells) else ""
        header = ["bound", "cell", "its value", "estimate", "interval"]
        print(f"\n{as_plain(Sheet('Refuted', header, cells, [True, True, False, False, False], note))}")
    if broken := [
        name for name, each in counts.items() if each["refuted"] and standing[name] in ("exact", "proved")
    ]:
        print(
            f"Refuted although proved: {', '.join(broken)}. Try another root_seed; if it stays, it is "
            "a fault.",
            file=sys.stderr,
        )
        raise typer.Exit(1)


@command(
    _JOB,
    CUBE,
    _SEL,
    option("--seed", int, "N", "The trial's seed number."),
    switch(
        "--first-failure",
        "Take the first selected trial whose headline is the failure, or for a mean the worst.",
    ),
    option("--where", str, "CONDITION", "What the trial must meet, and with --minimise its witness too."),
    option("--experiment", Path, "FILE", "Needed for plug-ins, estimators and data files."),
    SET,
    option("-o --out", Path, "DIR", "Where the files go. By default, a folder in results/."),
    switch("--minimise", "Shrink a lost answer to a counterexample of few points."),
    JSON,
)
def replay(
    cube: str, sel: list[str], seed: int | None, out: Path | None, as_json: bool, **options: Any
) -> None:
    """Compute one trial again, check it against the cube, and save its data and a picture."""
    from runner.analysis.labels import label_text
    from runner.analysis.markup import one_line
    from runner.workflows import replaying

    which = hashlib.sha256(repr((sel or None, seed)).encode()).hexdigest()[:6]
    out = out or Path("results", f"{Path(cube).name.removesuffix('.zarr')}.replay-{which}")
    found = replaying.replay(cube, sel, seed, out=out, **options)
    if as_json:
        record = {name: getattr(found, name) for name in ("cell", "seed", "state", "values", "error")}
        record["values"] = {name: None if value != value else value for name, value in found.values.items()}
        record["files"] = list(map(str, found.files))
        print(json.dumps(record | ({"witness": found.witness.to_json()} if found.witness else {})))
        return
    place = [f"{axis}={label_text(label)}" for axis, label in found.cell.items()]
    print(one_line(", ".join([*place, f"seed {found.seed}"])))
    results = [
        f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {label_text(value)}"
        for name, value in found.values.items()
    ]
    opening = "As stored" if found.compared else "Computed again"
    print(f"{opening}: {', '.join(results) or found.state}. {found.error}".strip())
    if found.witness:
        print(f"\n{found.witness}\n")
    for file in found.files:
        print(f"Wrote {file}")
