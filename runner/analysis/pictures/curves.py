"""Panels of curves with their intervals, or of boxes that show distributions."""

from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from runner.analysis.describing import DOUBT, shortened
from runner.analysis.pictures.fitting import set_scale
from runner.analysis.pictures.scales import Scale, round_scale
from runner.analysis.pictures.series import MARKS, MOST_MARKERS, Series
from runner.analysis.pictures.style import COLOURS, SHAPES, glyph_marker, in_legend, is_default, palette
from runner.analysis.pictures.view import View
from runner.core.intervals import Numbers

Entry = tuple[Line2D, str]
Cells = NDArray[np.int64]
_LONE_BOUNDS = "*pPXhd"
"""Hollow markers for a bound that has no neighbour to make a line with. None looks like an interval's end."""
_STRIP = 0.12
"""The share of a panel's height that is kept clear for the marks of cells with no value."""
_BOXES = "Boxes span the quartiles, whiskers the 5% and 95% quantiles, and the interval is the median's"


@dataclass
class Curves:
    view: View
    series: Series
    x: Scale

    def __post_init__(self) -> None:
        self._hue = self.view.parts.get("hue")
        cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)
        self._colours = palette(self._hue, COLOURS if is_default("axes.prop_cycle") else cycle)
        self._ink = matplotlib.rcParams["text.color"]
        self._is_joined = self.x.is_numeric and not self.series.spread
        self._overlay_looks: dict[str, dict[str, Any]] = {}
        self.notes = [] if np.isnan(self.series.unfinished).all() else ["Pale bars: that range"]
        if self.series.spread:
            self.notes.append(_BOXES)

    def draw(self, panels: list[tuple[Axes, Cells]]) -> None:
        """Draw panels that share a y axis. Each has the numbers of its cells as (curves, places)."""
        for axes, _ in panels:
            set_scale(axes, "x", self.x)
            if self.series.is_log:
                axes.set_yscale("log")
        cells = np.concatenate([grid[grid >= 0] for _, grid in panels])
        scale = self._value_scale(panels[0][0], cells)
        bare = cells[np.isnan(self.series.heights[cells])]
        sides = {int(MARKS[word].on_top) for word in self.series.marks[bare]}
        ends = scale.spread(scale.places)
        limits = scale.unspread(ends + _STRIP * np.ptp(ends) * np.array([-(0 in sides), 1 in sides]))
        for axes, grid in panels:
            for number, row in enumerate(grid):
                self._curve(axes, row, number, scale.places)
            self._cells_without_value(axes, grid)
            for side in sides:  # shaded and without ticks, so that a mark's height is not read as a value
                axes.axhspan(*sorted([scale.places[side], limits[side]]), color=self._ink, alpha=0.07, lw=0)
            if sides or scale.is_log:
                axes.set_yticks(scale.ticks)
                axes.yaxis.set_minor_locator(ticker.NullLocator())
            if scale.is_log:
                powers = ticker.LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf))
                axes.yaxis.set_major_formatter(powers if "e" in "".join(scale.labels) else "{x:g}")
            if not self.x.is_numeric:
                axes.set_xlim(*self.x.edges[[0, -1]])
        panels[0][0].set_ylim(*limits, auto=None)

    def _value_scale(self, axes: Axes, cells: Cells) -> Scale:
        """Return a scale that holds some cells, and whatever else the caller has drawn on these axes."""
        reach = self.series.reach[:, cells]
        values = self.series.shades.places if np.isnan(reach).all() else reach[~np.isnan(reach)]
        axes.update_datalim(np.column_stack([np.ones_like(values), values]), updatex=False)
        axes.autoscale_view(scalex=False)
        return round_scale(np.array(axes.get_ybound()), is_log=self.series.is_log)

    def legends(self) -> list[tuple[str, list[Entry]]]:
        """Return the title and the entries of the legend of colours, and of the one of lines and marks."""
        hue, curves = self._hue, []
        if hue:
            for at in in_legend(hue):
                line = Line2D([], [], color=self._colours[at], marker=SHAPES[at % len(SHAPES)])
                curves.append((line, shortened(hue.texts[at])))
        others = [
            (Line2D([], [], color=self._ink, **look), look["label"]) for look in self._overlay_looks.values()
        ]
        return [(hue.heading if hue else "", curves), ("", others + mark_entries(self.series.marks))]

    def _curve(self, axes: Axes, row: Cells, number: int, limits: Numbers) -> None:
        series, colour, cells = self.series, self._colours[number], row[row >= 0]
        x, left, right = self._places(number)[:, row >= 0]
        axes.update_datalim(np.column_stack([x, np.ones_like(x)]), updatey=False)

        def ends(values: Numbers) -> Numbers:
            return np.clip(series.ends(values[..., cells]), limits[0], limits[1])

        values, (low, high) = series.values[cells], ends(series.bands)
        is_sparse = len(x) <= MOST_MARKERS or not self._is_joined
        has_marker = (is_sparse | _is_lone(values)) & ~np.isnan(values)
        axes.plot(
            x,
            values,
            color=colour,
            marker=SHAPES[number % len(SHAPES)],
            markevery=(has_marker & (series.marks[cells] == "")).tolist(),
            ls="-" if self._is_joined else "",
            zorder=3,
            ms=2.5
            if self.series.spread or len(x) > MOST_MARKERS / 2
            else matplotlib.rcParams["lines.markersize"],
        )
        if self._is_joined:
            # Cut off at the panel's edge, a band would seem to end there.
            far = (
                limits * [1e-30, 1e30] if series.is_log else limits + 100 * np.ptp(limits) * np.array([-1, 1])
            )
            held = axes.dataLim.frozen()
            axes.fill_between(x, *np.clip(series.bands[:, cells], *far), color=colour, alpha=0.2, lw=0)
            axes.dataLim.set(held)
        _bars(
            axes,
            x,
            np.where(has_marker, low, np.nan),
            high,
            color=colour,
            lw=1.6 if self.series.spread else 0.9,
        )
        _bars(axes, x, *ends(series.unfinished), color=colour, lw=5, alpha=0.25)
        if self.series.spread:
            first, lower, upper, last = map(ends, self.series.spread)
            _bars(axes, x, first, last, color=colour, lw=0.5)
            for at in np.flatnonzero(~np.isnan(lower)):
                look: dict[str, Any] = {"facecolor": (colour, 0.25), "edgecolor": colour, "lw": 0.6}
                axes.fill_between([left[at], right[at]], lower[at], upper[at], **look)
        self._overlays(axes, x, cells, colour)
        self._marks(axes, x, cells, colour)

    def _overlays(self, axes: Axes, x: Numbers, cells: Cells, colour: str) -> None:
        for at, overlay in enumerate(self.series.overlays):
            values, look = self.series.drawable(overlay.values[cells]), dict[str, Any]()
            is_lone = _is_lone(values) if self._is_joined else ~np.isnan(values)
            if (~np.isnan(values) & ~is_lone).any():
                look |= {"ls": (0, overlay.dashes), "lw": 0.8 if overlay.is_bound else 1.1}
            if is_lone.any():
                look |= {"marker": _LONE_BOUNDS[at % len(_LONE_BOUNDS)], "ms": 6, "mfc": "none", "mew": 0.5}
            if look:
                axes.plot(x, values, color=colour, markevery=is_lone.tolist(), **{"ls": "", **look})
                self._overlay_looks.setdefault(overlay.name, {"ls": "", "label": overlay.title}).update(look)

    def _marks(self, axes: Axes, x: Numbers, cells: Cells, colour: str) -> None:
        """Draw the status of cells with a value, and the daggers."""
        marks, heights = self.series.marks[cells], self.series.heights[cells]
        for word in dict.fromkeys(marks[marks != ""]):
            if (placed := (marks == word) & ~np.isnan(heights)).any():
                axes.plot(x[placed], heights[placed], color=colour, zorder=4, **glyph_look(MARKS[word].glyph))
        if (has := self.series.doubtful[cells] & ~np.isnan(heights)).any():
            beside = axes.transData + ScaledTranslation(4 / 72, 4 / 72, axes.figure.dpi_scale_trans)
            daggers = Line2D(x[has], heights[has], color=colour, **glyph_look(DOUBT, 5))
            axes.add_artist(daggers).set(transform=beside, clip_on=False, in_layout=False)

    def _cells_without_value(self, axes: Axes, grid: Cells) -> None:
        """Mark them side by side in the strips: in a curve's colour, or in ink if several share the mark."""
        marks = np.where((grid >= 0) & np.isnan(self.series.heights[grid]), self.series.marks[grid], "")
        alike: dict[tuple[str, str, float], list[float]] = {}
        for place, words in zip(self.x.places, marks.T.tolist(), strict=True):
            for on_top in (False, True):
                row = [word for word in dict.fromkeys(words) if word and MARKS[word].on_top == on_top]
                for at, word in enumerate(row):
                    colour = self._ink if words.count(word) > 1 else self._colours[words.index(word)]
                    alike.setdefault((word, colour, at - (len(row) - 1) / 2), []).append(place)
        for (word, colour, side), places in alike.items():
            aside = ScaledTranslation(side * 7 / 72, 0, axes.figure.dpi_scale_trans)
            height = 1 - 0.42 * _STRIP if MARKS[word].on_top else 0.42 * _STRIP  # with one strip or two
            line = Line2D(
                places, [height] * len(places), color=colour, zorder=4, **glyph_look(MARKS[word].glyph)
            )
            line.set(transform=axes.get_xaxis_transform() + aside, clip_on=False, in_layout=False)
            axes.add_artist(line)

    def _places(self, number: int) -> Numbers:
        """Return a curve's places, and the left and right sides of its boxes. Unjoined curves stand apart."""
        if self._is_joined:
            return np.tile(self.x.places, (3, 1))
        places, count = self.x.spread(self.x.places), len(self._colours)
        slot = 0.7 * (np.diff(places).min() if len(places) > 1 else 1) / count
        return self.x.unspread(places + slot * (number - (count - 1) / 2 + np.array([[0], [-0.4], [0.4]])))


def _bars(axes: Axes, x: Numbers, low: Numbers, high: Numbers, **look: Any) -> None:
    if (has := ~np.isnan(low + high)).any():
        axes.vlines(x[has], low[has], high[has], **look)


def glyph_look(glyph: str, size: float = 6) -> dict[str, Any]:
    return {"marker": glyph_marker(glyph), "ms": size, "mew": 0.2, "ls": ""}


def mark_entries(marks: NDArray[Any]) -> list[Entry]:
    ink, present = matplotlib.rcParams["text.color"], set(marks.tolist())
    return [
        (Line2D([], [], color=ink, **glyph_look(mark.glyph)), mark.meaning)
        for word, mark in MARKS.items()
        if word in present
    ]


def _is_lone(values: Numbers) -> NDArray[np.bool_]:
    has = np.pad(~np.isnan(values), 1)
    return np.asarray(has[1:-1] & ~has[:-2] & ~has[2:])
