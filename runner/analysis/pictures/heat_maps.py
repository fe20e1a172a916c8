"""Panels of heat maps in the units of their axes, with each cell's number or with contour lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.font_manager import FontProperties

from runner.analysis.describing import DOUBT
from runner.analysis.pictures.curves import Cells, Entry, glyph_look, mark_entries
from runner.analysis.pictures.fitting import Size, set_scale, text_width
from runner.analysis.pictures.scales import Scale
from runner.analysis.pictures.series import UNFINISHED, Series
from runner.analysis.pictures.style import literal
from runner.analysis.pictures.view import View
from runner.core.errors import InputError
from runner.core.intervals import Numbers

_MOST_NUMBERED = 400
_TYPE_SIZES = (7, 6, 5.5)
_SPACE = 0.3
"""Between neighbouring numbers, as a share of the type's size."""


@dataclass
class HeatMaps:
    view: View
    series: Series
    x: Scale
    y: Scale
    contours: Sequence[float] | None
    """None draws round levels in the maps of two numeric axes whose cells have no room for numbers."""

    def __post_init__(self) -> None:
        self._is_surface = all(each.is_numeric and len(each.places) > 1 for each in (self.x, self.y))
        if self.contours and not self._is_surface:
            raise InputError("Contour lines need numbers along both x and y, with two values or more.")
        series, quantity = self.series, self.series.quantity
        self.notes: list[str] = []
        self._norm = (colors.LogNorm if series.is_log else colors.Normalize)(*series.shades.places)
        self._map = matplotlib.colormaps[matplotlib.rcParams["image.cmap"]].with_extremes(bad="0.9")
        self._is_dark = (
            self._map(self._norm(np.ma.masked_invalid(series.values)))[:, :3] @ [0.3, 0.59, 0.11] < 0.5
        )
        self._perfect = 0 if quantity.is_complement else 1
        self._control = next(
            (each for each in series.overlays if quantity.is_rate and not each.is_bound), None
        )
        has_room = len(self.x.places) * len(self.y.places) <= _MOST_NUMBERED
        self._texts = [self._text(cell) for cell in range(len(series.values))] if has_room else []

    @property
    def lines_in_a_cell(self) -> int:
        return max((text.count("\n") + 1 for text in self._texts), default=0)

    def draw(self, panels: list[tuple[Axes, Cells]]) -> None:
        """Each panel has the numbers of its cells as (y, x)."""
        x, y = self.x.edges, self.y.edges
        for axes, grid in panels:
            set_scale(axes, "x", self.x)
            set_scale(axes, "y", self.y)
            axes.grid(False)
            is_large = grid.size > _MOST_NUMBERED
            axes.pcolormesh(x, y, self._values(grid), cmap=self._map, norm=self._norm, rasterized=is_large)
            axes.set(xlim=x[[0, -1]], ylim=y[[0, -1] if self.y.is_numeric else [-1, 0]])

    def colour_bar(self, panels: list[Axes], *, below: bool) -> None:
        bar = panels[0].figure.colorbar(
            ScalarMappable(self._norm, self._map),
            ax=panels,
            **({"location": "bottom", "aspect": 35, "pad": 0.02} if below else {"aspect": 25, "pad": 0.02}),
        )
        bar.set_label(literal(self.series.quantity.title))
        bar.set_ticks(self.series.shades.ticks.tolist(), labels=list(map(literal, self.series.shades.labels)))
        bar.minorticks_off()
        bar.ax.grid(False)

    def legends(self) -> list[tuple[str, list[Entry]]]:
        return [("", mark_entries(self.series.marks))]

    def annotate(self, panels: list[tuple[Axes, Cells]], panel: Size) -> None:
        """Add what depends on the cells' final size: numbers if they fit, or else contour lines."""
        x, y = (np.diff(each.spread(each.edges)) for each in (self.x, self.y))
        smallest = panel[0] * x.min() / x.sum(), panel[1] * y.min() / y.sum()
        size = None if self.contours else self._type_size(*smallest)  # lines would cross the numbers
        for axes, grid in panels:
            if size:
                self._numbers(axes, grid, size)
            self._marks(axes, grid, max(0.8 * min(smallest), 1.5), is_numbered=bool(size))
            if self._is_surface and (self.contours or (self.contours is None and not size)):
                self._contour(axes, grid)
        if self._control and (np.abs(self._control.values - self._perfect) > 0).any():
            where = "In brackets" if size else "Not shown, for lack of room"
            self.notes.append(f"{where}: the {self._control.title}, where it is not {self._perfect}")
        elif self._control:
            self.notes.append(f"Every {self._control.title} is {self._perfect}")
        if not np.isnan(self.series.unfinished).all():
            self.notes.append("Under a value: that range" if size else "Dots: those cells")

    def _type_size(self, width: float, height: float) -> float | None:
        if not (lines := self.lines_in_a_cell):
            return None
        widest = max(text_width(text, FontProperties(size=10)) for text in set(self._texts)) / 10 + _SPACE
        return next(
            (size for size in _TYPE_SIZES if widest * size < width and 1.2 * lines * size < height), None
        )

    def _values(self, grid: Cells) -> Numbers:
        return np.where(grid >= 0, self.series.values[grid], np.nan)

    def _numbers(self, axes: Axes, grid: Cells, size: float) -> None:
        x, y = _middles(self.x).tolist(), _middles(self.y).tolist()
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size, "in_layout": False}
        for (row, column), cell in np.ndenumerate(grid):
            if cell >= 0 and (text := self._texts[cell]):
                ink = "white" if self._is_dark[cell] else "black"
                axes.text(x[column], y[row], literal(text), color=ink, **look)

    def _marks(self, axes: Axes, grid: Cells, room: float, *, is_numbered: bool) -> None:
        is_bare = np.isnan(self._values(grid)) | (not is_numbered)
        glyphs, is_dark = np.where((grid >= 0) & is_bare, self.series.glyphs[grid], ""), self._is_dark[grid]
        x, y = _middles(self.x), _middles(self.y)
        for glyph in filter(None, np.unique(glyphs).tolist()):
            look = glyph_look(glyph, min(2 if glyph == UNFINISHED else 6 * len(glyph), room))
            for ink, shade in (("white", is_dark), ("black", ~is_dark)):
                rows, columns = np.nonzero((glyphs == glyph) & shade)
                if rows.size:
                    axes.plot(x[columns], y[rows], color=ink, **look)

    def _contour(self, axes: Axes, grid: Cells) -> None:
        values = np.ma.masked_invalid(self._values(grid))
        wanted = self.contours or self.series.shades.ticks.tolist()
        levels = sorted({each for each in wanted if values.count() and values.min() < each < values.max()})
        if levels:
            look: dict[str, Any] = {"colors": "black", "linewidths": 0.6, "linestyles": "solid"}
            lines = axes.contour(self.x.places, self.y.places, values, levels, **look)
            halo = [patheffects.withStroke(linewidth=1.5, foreground="white")]
            lines.set_path_effects(halo)  # type: ignore[arg-type]
            for label in axes.clabel(lines, fmt="%g", fontsize="small", inline_spacing=3):
                label.set(path_effects=halo, in_layout=False)

    def _text(self, cell: int) -> str:
        series = self.series
        if not np.isfinite(series.estimate[cell]):
            return ""
        if series.marks[cell] == "zero":
            lines = ["", ""]  # which leave the middle to its mark
        else:
            lines = [self._number(series.estimate[cell]) + DOUBT * bool(series.doubtful[cell])]
            lines += [series.marks[cell]] if series.marks[cell] else []
        if not np.isnan(series.unfinished[0, cell]):
            lines.append("–".join(map(self._number, series.unfinished[:, cell])))
        if self._control and abs(self._control.values[cell] - self._perfect) > 0:
            lines.append(f"({self._number(self._control.values[cell])})")
        return "\n".join(lines).rstrip()

    def _number(self, value: float) -> str:
        """A rate reads 0 or 1 only if it is exactly that."""
        if not self.series.quantity.is_rate or value in (0, 1) or (self.series.is_log and value < 0.5):
            return (
                f"{value:.2g}" if abs(value) < 10 else f"{value:.0f}" if abs(value) < 1e5 else f"{value:.3g}"
            )
        return "<0.01" if value < 0.005 else ">0.99" if value >= 0.995 else f"{value:.2f}"


def _middles(scale: Scale) -> Numbers:
    edges = scale.spread(scale.edges)
    return scale.unspread((edges[:-1] + edges[1:]) / 2)
