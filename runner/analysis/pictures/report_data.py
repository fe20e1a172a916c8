"""What the report's script is given: the same fields, scales and series that a figure is painted from."""

import base64
import gzip
import itertools
import json
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from runner.analysis import describing
from runner.analysis.cell_rows import flat, plain
from runner.analysis.fields import Field, fields_of, parameters_set_by
from runner.analysis.labels import axes_of, axis_title
from runner.analysis.pictures.scales import MOST_TICKS, Scale, can_be_log, log_ticks, scale_of
from runner.analysis.pictures.series import MARKS, MOST_MARKERS, Series, default_variable, series_of
from runner.analysis.pictures.style import in_legend, palette
from runner.analysis.pictures.view import View, choose_view, left_out
from runner.analysis.quantities import Quantity, chosen, complements, quantities
from runner.analysis.report_table import comparisons, table_of
from runner.analysis.statistics import statistics

_MOST_PARAMETERS = 6
"""Of those that one axis's groups set, so many are offered, and any three at a time."""


def packed(dataset: xr.Dataset, verdicts: xr.Dataset, levels: Sequence[float]) -> str:
    """Return the page's data, compressed and in Base64: a line for each distinct array, and then JSON."""
    view = choose_view(dataset, {})
    variable, miss = default_variable(dataset)
    offered = [chosen(dataset, [name]) for name in quantities(dataset)]
    if len(levels):
        dataset, quantiles = statistics(dataset, every=True, quantiles=levels)
        offered += [[each] for each in quantiles]
    description = {
        "axes": [_axis(dataset, axis, view) for axis in axes_of(dataset)],
        "start": {
            "variable": variable,
            "miss": miss,
            "parts": {part: each.name for part, each in view.parts.items()},
        },
        "variables": [_variable(dataset, shown, verdicts) for shown in offered],
        "settings": [_setting(dataset, *each) for each in describing.settings(dataset).items()],
        "title": dataset.attrs.get("description", ""),
        "marks": {word: mark._asdict() for word, mark in MARKS.items()},
        "no_field": {"scale": _scale(scale_of(None)), "colours": palette(None)},
        "most": {"markers": MOST_MARKERS, "ticks": MOST_TICKS},
    }
    arrays: dict[Hashable, tuple[int, NDArray[Any]]] = {}

    def line_of(array: NDArray[Any]) -> dict[str, int]:
        key = (array.dtype, array.tobytes()) if array.dtype.kind in "if" else tuple(array.tolist())
        return {"$line": arrays.setdefault(key, (len(arrays), array))[0]}

    last = json.dumps(description, default=line_of)
    text = "\n".join(
        [*(json.dumps(each.tolist(), separators=(",", ":")) for _, each in arrays.values()), last]
    )
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _axis(dataset: xr.Dataset, axis: str, view: View) -> dict[str, Any]:
    """Return an axis's fields for each choice of the parameters that may stand in for it."""
    parameters = parameters_set_by(dataset, axis)
    in_view = [each.name for each in view.parts.values() if each.name in parameters]
    names = list(dict.fromkeys([*in_view, *parameters]))[:_MOST_PARAMETERS]
    choices = [
        each for count in range(max(3, len(in_view)) + 1) for each in itertools.combinations(names, count)
    ]
    return {
        "size": dataset.sizes[axis],
        "parameters": names,
        "arrangements": [
            {
                "named": choice,
                "fields": [_field(each) for each in fields_of(dataset, choice).values() if each.axis == axis],
            }
            for choice in choices
        ],
    }


def _field(field: Field) -> dict[str, Any]:
    names = ("name", "title", "heading", "texts", "phrases", "codes")
    return {name: getattr(field, name) for name in names} | {
        "scales": [_scale(scale_of(field, is_log)) for is_log in (False, True)[: 1 + can_be_log(field)]],
        "is_log": scale_of(field).is_log,
        "colours": palette(field),
        "in_legend": in_legend(field),
        "left_out": left_out(field),
    }


def _scale(scale: Scale) -> dict[str, Any]:
    """Return a scale in lengths along its axis, so that the script need not know how values are spread."""
    lengths = {name: scale.spread(getattr(scale, name)) for name in ("places", "edges", "ticks")}
    return vars(scale) | lengths | {"stride": scale.stride}


def _setting(dataset: xr.Dataset, name: str, texts: xr.DataArray) -> dict[str, Any]:
    """Return a parameter's value in each cell, and what a caption says if those of a view differ."""
    title = axis_title(dataset, name)
    by_group = describing.setting_text(title, texts)
    return {"name": name, "title": title, "texts": flat(dataset, texts), "by_group": by_group}


def _variable(dataset: xr.Dataset, shown: list[Quantity], verdicts: xr.Dataset) -> dict[str, Any]:
    """Return a quantity's words, and its forms: itself, and for a rate also 1 − rate."""
    quantity, forms = shown[0], []
    compared = comparisons(dataset, quantity)
    for own, wanted in [(dataset, shown), *([complements(dataset, shown)] if quantity.is_rate else [])]:
        series = series_of(own, wanted)
        bounds = {each.name: each.values for each in series.overlays if each.is_bound}
        forms.append(
            {
                "title": wanted[0].title,
                "is_log": [series.is_usually_log(in_map=each) for each in (False, True)],
                "series": [_series(replace(series, is_log=each)) for each in (False, True)],
                "table": table_of(own, wanted, compared, verdicts, bounds),
            }
        )
    notes = [describing.sample_size(dataset, shown), describing.searched_range(dataset)]
    return {
        "name": quantity.columns[0] if quantity.level else quantity.name,
        "forms": forms,
        "sides": dataset.attrs.get("sides"),
        "notes": list(filter(None, notes + describing.cautions(dataset, shown))),
        "methods": describing.methods_paragraph(dataset, quantity),
    }


def _series(series: Series) -> dict[str, Any]:
    names = ("values", "heights", "marks", "glyphs", "is_log", "is_usually_free")
    overlays = [each._asdict() | {"values": series.drawable(each.values)} for each in series.overlays]
    unbounded = replace(series, overlays=[each for each in series.overlays if not each.is_bound])
    drawn = np.append(series.reach, 1)
    ladder = log_ticks(np.nanmin(drawn), np.nanmax(drawn)) if series.is_log else []
    return {name: getattr(series, name) for name in names} | {
        "bands": list(series.bands),
        "unfinished": list(series.ends(series.unfinished)),
        "reach": [list(each.reach) for each in (unbounded, series)],
        "doubtful": np.where(series.doubtful, describing.DOUBT, ""),
        "overlays": overlays,
        "shades": _scale(series.shades),
        "ladder": [[[tick, plain(tick, 3).replace("-", "−")] for tick in each.tolist()] for each in ladder],
    }
