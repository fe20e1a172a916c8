"""A cube as a figure for a paper."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from runner.analysis import describing
from runner.analysis.cell_rows import flat
from runner.analysis.pictures.curves import Curves
from runner.analysis.pictures.fitting import Size, fit_ticks, size_of, wrap
from runner.analysis.pictures.heat_maps import HeatMaps
from runner.analysis.pictures.page import Page, legend_of
from runner.analysis.pictures.scales import scale_of
from runner.analysis.pictures.series import default_variable, series_of
from runner.analysis.pictures.style import check_picture_path, house_style, is_default, save_picture
from runner.analysis.pictures.view import View, cells_in_view, choose_view, left_out, placed_cells
from runner.analysis.quantities import complements
from runner.analysis.selecting import Cube, Selection, selected
from runner.analysis.statistics import statistics
from runner.core.errors import InputError
from runner.core.options import option

_MOST_PANELS = 100
_WIDTHS = (2, 40)
_NARROWEST_PANEL = 1.3
"""In inches, with 8-point type."""
_BOX = (0.5, 0.05, 0.25, 0.75, 0.95)


@dataclass(frozen=True)
class _Panel:
    axes: Axes
    grid: NDArray[np.int64]
    title: str
    has_x_labels: bool = True
    has_y_labels: bool = True


def plot(
    cube: Cube,
    out: str | os.PathLike[str] | None = None,
    *,
    sel: Selection = (),
    x: str | None = None,
    y: str | None = None,
    hue: str | None = None,
    col: str | None = None,
    row: str | None = None,
    variable: str | None = None,
    miss: bool | None = None,
    bounds: bool = True,
    where: str | None = None,
    quantile: float | None = None,
    distribution: bool = False,
    log_x: bool | None = None,
    log_y: bool | None = None,
    free_y: bool | None = None,
    contours: Sequence[float] | None = None,
    width: float | None = None,
    title: bool | str = True,
    caption: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a cube in your Matplotlib style, and save the figure if `out` names a PDF, SVG or PNG file.

    x, hue, col, row: the axes, or parameters set in groups, that run along the figure, colour the curves and
    make the panels. By default they come from the experiment's `figure`, and then from the cube's shape. Of
    an axis that is left over the last value is shown, and the caption says so.
    y: a second axis, which makes a heat map.
    variable: what to draw, if not the headline.
    miss: draw 1 − rate on a logarithmic axis.
    bounds: overlay the bounds on the variable.
    where: a condition on a trial, such as "clusters_hit >= 2".
    quantile: a level, such as 0.9, to draw in place of the mean.
    distribution: draw boxes and whiskers.
    log_x, log_y: a logarithmic x axis, and a logarithmic axis or colour scale of the values.
    By default the values decide.
    free_y: an axis for each panel. By default the values decide.
    contours: the levels of a heat map's contour lines, or `[]` for none.
    width: in inches. The height follows.
    title: a text in place of the experiment's description, or False.
    ax: draw one panel there, with its legend and without title or caption.

    >>> figure = runner.plot("results/hits.zarr", "hits.pdf", x="gap", hue="seeding", width=3.3)
    >>> figure.axes[0].get_ylabel()
    'hit rate'
    """
    if out is not None:
        check_picture_path(Path(out))
    if width is not None and (ax is not None or not _WIDTHS[0] <= width <= _WIDTHS[1]):
        raise InputError(f"A width is from {_WIDTHS[0]} to {_WIDTHS[1]} inches, and `ax` has one already.")
    dataset = selected(cube, sel, where)
    view = choose_view(dataset, {"x": x, "y": y, "hue": hue, "col": col, "row": row})
    _check_view(view, has_ax=ax is not None, distribution=distribution, contours=contours)
    if distribution and quantile is not None:
        raise InputError(f"Give {option('quantile')} or {option('distribution')}, and not both.")
    omitted = [note for each in view.parts.values() if (note := left_out(each))]
    dataset, view = cells_in_view(dataset, view)
    levels = _BOX if distribution else () if quantile is None else (quantile,)
    default, wants_miss = default_variable(dataset)
    dataset, shown = statistics(dataset, variable or ([] if levels else default), quantiles=levels)
    spread = [flat(dataset, dataset[each.columns[0]]) for each in shown[1 : len(levels)]]
    shown = shown[:1] if levels else shown
    if miss and not shown[0].is_rate and shown[0].meaning.scale != "log":
        raise InputError(f"A miss axis shows 1 − rate, and {shown[0].name} is no rate.")
    if shown[0].is_rate and (wants_miss if miss is None else miss):
        dataset, shown = complements(dataset, shown)
    series, is_map = series_of(dataset, shown, bounds=bounds), "y" in view.parts
    series = replace(series, is_log=series.is_usually_log(in_map=is_map) if log_y is None else log_y)
    if distribution:
        series = replace(series, quantity=replace(shown[0], title=shown[0].name), spread=spread)
    grid, along = placed_cells(dataset, view), scale_of(view.parts.get("x"), log_x)
    painter = (
        HeatMaps(view, series, along, scale_of(view.parts["y"]), contours)
        if is_map
        else Curves(view, series, along)
    )
    if ax is not None:
        figure = _draw_in(ax, painter, grid[0, 0])
    else:
        notes = describing.caption(dataset, [each.name for each in view.parts.values()], shown) + omitted
        is_free = not is_map and (series.is_usually_free if free_y is None else free_y)
        if not isinstance(title, str):
            title = dataset.attrs.get("description", "") if title else ""
        with house_style():
            figure = _draw_page(painter, grid, width, str(title), notes if caption else None, is_free)
    if out is not None:
        save_picture(figure, Path(out), dpi=300)
    return figure


def _check_view(view: View, *, has_ax: bool, distribution: bool, contours: Sequence[float] | None) -> None:
    count, most = view.size("col") * view.size("row"), 1 if has_ax else _MOST_PANELS
    if count > most:
        names = " and ".join(view.parts[part].name for part in ("col", "row") if view.size(part) > 1)
        raise InputError(
            f"This view has {count:,} panels, and {'`ax` holds' if has_ax else 'the limit is'} {most}. "
            f"Select fewer values of {names}."
        )
    if distribution and "y" in view.parts:
        raise InputError(f"A heat map cannot show distributions. Choose one {option('quantile')}.")
    if contours and "y" not in view.parts:
        raise InputError("Contour lines need a heat map. Name its second axis with --y.")


def _draw_in(axes: Axes, painter: Curves | HeatMaps, grid: NDArray[np.int64]) -> Figure:
    painter.draw([(axes, grid)])
    if isinstance(painter, HeatMaps):
        painter.colour_bar([axes], below=False)
        painter.annotate([(axes, grid)], size_of(axes))
    _label([_Panel(axes, grid, "")], painter, size_of(axes), longest=max(size_of(axes)) / 2)
    legends = painter.legends()
    if entries := [entry for _, each in legends for entry in each]:
        legend_of(axes, legends[0][0], entries)
    figure: Any = axes.figure
    return figure.figure  # type: ignore[no-any-return]  # of a subfigure, the whole


def _draw_page(
    painter: Curves | HeatMaps,
    grid: NDArray[np.int64],
    inches: float | None,
    title: str,
    notes: list[str] | None,
    is_free: bool,
) -> Figure:
    view, em = painter.view, matplotlib.rcParams["font.size"]
    narrowest = _NARROWEST_PANEL + 0.3 * is_free
    if "x" in view.parts and (not view.parts["x"].is_numeric or "y" in view.parts):
        narrowest = max(narrowest, min(view.size("x") * (0.33 if "y" in view.parts else 0.12), 3))
    narrowest *= em / 8
    if inches is None:
        natural = 0.6 + max(2.6, narrowest) * min(view.size("col"), 4)
        inches = (
            max(natural, 6.4) if is_default("figure.figsize") else matplotlib.rcParams["figure.figsize"][0]
        )
    page = Page(inches)
    panels, rows = _add_panels(page.figure, view, grid, max(int((inches - 0.5) / narrowest), 1), is_free)
    every = [each.axes for each in panels]
    grids = [(each.axes, each.grid) for each in panels]
    for sharing in [[each] for each in grids] if is_free else [grids]:
        painter.draw(sharing)
    if isinstance(painter, HeatMaps):
        painter.colour_bar(every, below=inches < 5 or rows > 1)
    if title:
        page.add_title(title)
    for heading, entries in painter.legends():
        if entries:
            page.add_legend(heading, entries)

    # The labels' room depends on the panels' size, and that on the labels. Two rounds settle it.
    longest, size = min(0.3 * page.width, 14 * em), _panel_size(painter, every[0], em)
    height = rows * (size[1] + 30 * em)
    _label(panels, painter, size, longest)
    for _ in range(2):
        page.lay_out(height)
        size = _panel_size(painter, every[0], em)
        height += rows * (size[1] - size_of(every[0])[1])
        has_all_names = _label(panels, painter, size, longest)
    if isinstance(painter, HeatMaps):
        painter.annotate(grids, size)
    if notes is not None:
        notes = [*notes, *painter.notes, *["Only some of the axis's labels fit"] * (not has_all_names)]
        page.add_caption(" ".join(f"{each}." for each in notes))
    page.stack(height)
    return page.figure


def _panel_size(painter: Curves | HeatMaps, axes: Axes, em: float) -> Size:
    """Return a panel's present width, and the height that suits it."""
    width = size_of(axes)[0]
    height = min(max(0.7 * width, 10 * em), 27 * em)
    if isinstance(painter, HeatMaps):
        lines = max(painter.lines_in_a_cell, not painter.view.parts["y"].is_numeric)
        height = max(height, min(painter.view.size("y") * (1.1 * lines + 0.3) * em, 70 * em))
    return width, height


def _add_panels(
    figure: Figure, view: View, grid: NDArray[np.int64], most_columns: int, is_free: bool
) -> tuple[list[_Panel], int]:
    """Return the panels and the number of their rows. A row of the view that is too long is wrapped."""
    lines = math.ceil(view.size("col") / most_columns)
    columns, rows = math.ceil(view.size("col") / lines), lines * view.size("row")
    slots = {
        (row * lines + col // columns, col % columns): (row, col) for row, col in np.ndindex(grid.shape[:2])
    }
    spec, panels = figure.add_gridspec(rows, columns), list[_Panel]()
    for (line, column), place in slots.items():
        first = panels[0].axes if panels else None
        axes = figure.add_subplot(spec[line, column], sharex=first, sharey=None if is_free else first)
        title = ", ".join(
            describing.shortened(view.parts[part].phrases[at], 60)
            for part, at in zip(("row", "col"), place, strict=True)
            if part in view.parts
        )
        panel = _Panel(
            axes, grid[place], title, not any(at > line and c == column for at, c in slots), column == 0
        )
        axes.tick_params(
            which="both", labelbottom=panel.has_x_labels, labelleft=panel.has_y_labels or is_free
        )
        panels.append(panel)
    return panels, rows


def _label(panels: list[_Panel], painter: Curves | HeatMaps, size: Size, longest: float) -> bool:
    """Fit titles, labels and names to panels of some size. Tell whether every name has a tick."""
    parts, has_all_names = painter.view.parts, True
    for panel in panels:
        axes, (width, height) = panel.axes, size
        if panel.title:
            wrap(axes.title, panel.title, width)
        if panel.has_x_labels and "x" in parts:
            wrap(axes.xaxis.label, parts["x"].heading, width)
            has_all_names &= fit_ticks(axes, "x", painter.x, width, longest)
        if panel.has_y_labels and isinstance(painter, HeatMaps):
            wrap(axes.yaxis.label, parts["y"].heading, height)
            has_all_names &= fit_ticks(axes, "y", painter.y, height, longest)
        elif panel.has_y_labels:
            wrap(axes.yaxis.label, painter.series.quantity.title, height)
    return has_all_names
