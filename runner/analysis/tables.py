"""A cube's estimates, one row a cell."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from runner.analysis import describing
from runner.analysis.cell_rows import cell_texts, rows_of
from runner.analysis.labels import axes_of, axis_title, distinct, grouped_parameters, is_set, label_text
from runner.analysis.markup import MARKUPS, Sheet, as_csv
from runner.analysis.quantities import Quantity
from runner.analysis.selecting import Cube, Selection, selected
from runner.analysis.statistics import Baseline, statistics
from runner.analysis.wide_tables import wide_frame, wide_sheet
from runner.core.errors import InputError, counted, suggest

FORMATS = (*MARKUPS, "csv", "json")


class ShownText(str):
    """Text that a prompt or a notebook lays out, without quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def table(
    cube: Cube,
    *,
    sel: Selection = (),
    variables: Sequence[str] = (),
    where: str | None = None,
    quantiles: Sequence[float] = (),
    wide: str | None = None,
    stats: Sequence[str] = (),
    relative_to: Baseline | None = None,
    wins: str | None = None,
) -> pd.DataFrame:
    """Return one row for each cell: its labels, estimates with their intervals, bounds, counts and status.

    cube: a Dataset from `run`, `open_cube` or xarray, or a cube's path.
    sel: the labels to keep, such as `{"k": [2, 4], "seeding": "greedy", "gap": slice(1, 4)}`.
    variables: the variables to give; by default all.
    where: a condition on a trial, such as "clusters_hit >= 2". Only the trials that meet it count.
    quantiles: levels, such as `[0.5, 0.9]`, to give in place of means.
    wide: an axis whose values become columns.
    stats: any of mean, sd, min, max, median and cpu, which is the CPU seconds of a trial.
    relative_to: a baseline, such as `{"seeding": "kmeans++"}`, by whose mean each cell's is divided.
    wins: an axis. Each of its values gets the share of seeds in which it beats all the others.

    >>> frame = runner.table("results/hits.zarr", sel={"seeding": "kmeans++"})
    >>> frame[["gap", "hit_rate", "hit_lo", "hit_hi"]].round(3)
       gap  hit_rate  hit_lo  hit_hi
    0  0.5     0.573   0.542   0.604
    1  2.0     0.776   0.749   0.801
    2  8.0     0.970   0.957   0.980
    """
    asked: dict[str, Any] = {"quantiles": quantiles, "stats": stats, "relative_to": relative_to, "wins": wins}
    dataset, wanted = statistics(selected(cube, sel, where), variables, every=True, **asked)
    return wide_frame(dataset, wanted, wide) if wide else rows_of(dataset, wanted)


def show(
    cube: Cube,
    format: str = "table",
    *,
    sel: Selection = (),
    variables: Sequence[str] = (),
    rows: int | None = None,
    where: str | None = None,
    quantiles: Sequence[float] = (),
    wide: str | None = None,
    stats: Sequence[str] = (),
    relative_to: Baseline | None = None,
    wins: str | None = None,
) -> str:
    """Return `table` as text.

    format: table, markdown or latex, which round to the intervals and by default give the headline; or csv
    or json, which give every digit of every variable.
    rows: in the rounded formats, unless `wide`, show no more rows than this, evenly spread.

    >>> print(runner.show("results/hits.zarr", wide="seeding"))
    gap              kmeans++                     greedy
    ───  ────────────────────  ─────────────────────────
    0.5  0.573 [0.541, 0.604]     * 0.902 [0.881, 0.920]
    2    0.776 [0.748, 0.802]  * 0.9930 [0.9856, 0.9972]
    8    0.970 [0.957, 0.980]  * 1.0000 [0.9963, 1.0000]
    The hit rate, by seeding. ...
    """
    if format not in FORMATS:
        raise InputError(f'"{format}" is not a format. {suggest(format, FORMATS)}')
    asked: dict[str, Any] = {"quantiles": quantiles, "stats": stats, "relative_to": relative_to, "wins": wins}
    if format in MARKUPS:
        dataset, wanted = statistics(selected(cube, sel, where), variables, **asked)
        sheet = wide_sheet(dataset, wanted, wide) if wide else long_sheet(dataset, wanted, rows)
        return ShownText(MARKUPS[format](sheet))
    frame = table(cube, sel=sel, variables=variables, where=where, wide=wide, **asked)
    if format == "csv":
        return as_csv(frame)
    finite = frame.replace([np.inf, -np.inf], np.nan)
    return json.dumps(
        finite.astype(object).where(finite.notna(), None).to_dict("records"), ensure_ascii=False
    )


class Column(NamedTuple):
    title: str
    texts: list[str]
    is_text: bool = False


def long_sheet(dataset: xr.Dataset, wanted: list[Quantity], most: int | None = None) -> Sheet:
    frame = rows_of(dataset, wanted)
    notes, rows = describing.caption(dataset, labelled(dataset), wanted), frame
    if most is not None and len(frame) > most:
        notes.append(f"{most} of {counted(len(frame), 'cell')}; `axiomsweep show` prints them all")
        rows = frame.iloc[np.linspace(0, len(frame) - 1, most).round().astype(int)]
    columns = label_columns(dataset, rows) + value_columns(wanted, frame, rows)
    header, texts, is_text = zip(*columns, strict=True)
    note = " ".join(f"{each}." for each in notes)
    return Sheet(dataset.attrs.get("description", ""), header, list(zip(*texts, strict=True)), is_text, note)


def labelled(dataset: xr.Dataset) -> list[str]:
    """Return the axes and parameters that have a column."""
    varied = [name for name in grouped_parameters(dataset) if len(distinct(dataset, name)) > 1]
    return axes_of(dataset) + varied


def label_columns(dataset: xr.Dataset, rows: pd.DataFrame) -> list[Column]:
    return [
        Column(
            axis_title(dataset, name),
            [label_text(each) if is_set(each) else "" for each in rows[name].tolist()],
            rows[name].dtype.kind not in "if",
        )
        for name in labelled(dataset)
    ]


def value_columns(wanted: list[Quantity], frame: pd.DataFrame, rows: pd.DataFrame) -> list[Column]:
    """Return the estimates, counts and status in some rows. The whole frame decides which counts matter."""
    own_counts = [each.count for each in wanted if each.count]
    is_one_count = all(frame[name].equals(frame[own_counts[0]]) for name in own_counts)
    counts = {"trials": own_counts[0]} if own_counts and is_one_count else {}
    counts |= {name: name for name in ("abstained", "failed") if name in frame and frame[name].any()}
    if wanted[0].meaning.companion and "abstained" in frame:
        counts.setdefault("abstained", "abstained")
    columns = []
    for each in wanted:
        columns += [Column(title, texts) for title, texts in cell_texts(rows, each).items()]
        is_last = each is [other for other in wanted if other.name == each.name][-1]
        if is_last and each.count and not is_one_count:
            columns.append(Column("trials", [f"{count:,.0f}" for count in rows[each.count]]))
    columns += [Column(title, [f"{count:,.0f}" for count in rows[name]]) for title, name in counts.items()]
    if not rows["status"].isin(["done", "found"]).all():
        columns.append(Column("status", rows["status"].tolist(), is_text=True))
    return columns
