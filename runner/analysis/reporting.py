"""A cube as one HTML page that needs no network."""

import importlib.resources
import json
import os
from pathlib import Path
from typing import Any

import jinja2
import vl_convert
import xarray as xr

from runner.analysis import describing
from runner.analysis.bounds import VERDICTS, check, verdict_counts
from runner.analysis.chart import chart
from runner.analysis.selecting import Cube, Selection, axes_of, label_text, labels_of, selected
from runner.core.errors import InputError, writing
from runner.cube import provenance

MAX_REPORTED_CELLS = 250_000
_EXAMPLES = 5


def report(cube: Cube, out: str | os.PathLike[str], *, sel: Selection = ()) -> Path:
    """Write a page on which a reader picks axes and slices, with the verdicts, methods and provenance."""
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name ends in .html.")
    dataset = selected(cube, sel)
    if (cells := describing.statuses(dataset).size) > MAX_REPORTED_CELLS:
        raise InputError(
            f"A report holds up to {MAX_REPORTED_CELLS:,} cells, and these are {cells:,}. Select fewer."
        )
    has_bounds = describing.bounds_of(dataset) and {"hit", "miss"} & describing.quantities(dataset).keys()
    verdicts = check(dataset) if has_bounds else xr.Dataset()
    template = importlib.resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = (
        jinja2.Environment(autoescape=True, trim_blocks=True)
        .from_string(template)
        .render(
            attributes=dataset.attrs,
            facts=[
                describing.conditions(dataset, axes_of(dataset)),
                describing.sample_size(dataset),
                describing.caveats(dataset),
            ],
            library=vl_convert.javascript_bundle(),  # type: ignore[call-arg]
            chart=chart(dataset),
            words=VERDICTS,
            bounds=[
                (name, verdicts[name].attrs, counts) for name, counts in verdict_counts(verdicts).items()
            ],
            missing=_missing(dataset),
            methods=describing.methods_paragraph(dataset),
            runs=provenance.runs(dataset.attrs),
            definitions=json.loads(dataset.attrs["identity"])["definitions"],
        )
    )
    with writing(path):
        path.write_text(page, "utf-8")
    return path


def _missing(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """Return each reason why cells are infeasible or failed, with a count and some of those cells."""
    axes = json.loads(dataset.attrs["axes"])
    present = {axis: set(labels_of(dataset, axis)) for axis in axes if axis in dataset.coords}
    groups: dict[tuple[str, str], list[str]] = {}
    for state in ("infeasible", "failed"):
        for place, reason in provenance.reasons(dataset.attrs, state).items():
            labels = dict(zip(axes, place, strict=True))
            if all(labels[axis] in kept for axis, kept in present.items()):
                cell = ", ".join(f"{axis} = {label_text(label)}" for axis, label in labels.items())
                groups.setdefault((state, reason), []).append(cell)
    return [
        {"state": state, "reason": reason, "count": len(cells), "examples": cells[:_EXAMPLES]}
        for (state, reason), cells in groups.items()
    ]
