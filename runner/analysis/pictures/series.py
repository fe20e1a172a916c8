"""What a picture draws of one quantity: its numbers in each cell, its scale, and the marks that it needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from runner.analysis.cell_rows import flat
from runner.analysis.describing import DOUBT, statuses
from runner.analysis.labels import search_of
from runner.analysis.pictures.scales import Scale, round_scale
from runner.analysis.quantities import Quantity, bounds_of, quantities
from runner.core.intervals import Numbers
from runner.cube.reading import manifest_of

_WIDE = 8
"""Estimates whose sizes differ by this factor do not share a linear axis well."""
_FARTHEST = 4
"""An interval that ends beyond so many times the largest estimate runs off the panel."""
_NEAR = 0.1
"""The axis of a rate goes on to 0, or to 1, from this near."""
MOST_MARKERS = 40
"""A curve of more points has markers and bars only where a point stands alone."""
_DASHES = ((5, 2), (5, 2, 1, 2), (2.5, 2.5), (9, 2), (5, 2, 1, 2, 1, 2), (9, 2, 3, 2))
_DOTS = (1, 1.65)


class Mark(NamedTuple):
    glyph: str
    meaning: str
    on_top: bool = False
    """Where it stands in a cell that has no value."""


MARKS = {
    "pending": Mark("○", "pending"),
    "partial": Mark("◐", "partial"),
    "failed": Mark("✕", "failed"),
    "infeasible": Mark("⊘", "infeasible"),
    "excluded": Mark("E", "excluded"),
    "never": Mark("N", "never reached in the range", on_top=True),
    "always": Mark("A", "always reached in the range"),
    "several": Mark("S", "several crossings"),
    "undecided": Mark("?", "undecided"),
    "empty": Mark("□", "no trial has a value"),
    "infinite": Mark("∞", "infinite", on_top=True),
    "zero": Mark("▽", "≤ 0 (in a curve, at its upper limit)"),
}
"""For each status but done and found, and for the estimates that a scale cannot show."""
UNFINISHED = "•"
"""In a heat map, where a curve has a pale bar."""


class Overlay(NamedTuple):
    name: str
    title: str
    is_bound: bool
    """Otherwise it is a control."""
    dashes: tuple[float, ...]
    values: Numbers


@dataclass(frozen=True)
class Series:
    """Arrays have one entry a cell, in the order of `table`'s rows. The properties are what is drawn."""

    quantity: Quantity
    estimate: Numbers
    interval: Numbers
    """(2, cells)."""
    unfinished: Numbers
    """(2, cells): the range that unfinished trials leave open, or NaN."""
    doubtful: NDArray[np.bool_]
    statuses: NDArray[Any]
    overlays: list[Overlay]
    is_log: bool
    is_wide: bool
    """Whether the estimates do not share a linear scale well."""
    spread: list[Numbers] = field(default_factory=list)
    """For boxes, the ends of the whiskers and of the box, in ascending order."""

    def is_usually_log(self, *, in_map: bool) -> bool:
        return self.is_log or (self.is_wide and in_map)

    @property
    def is_usually_free(self) -> bool:
        """Whether panels of curves need an axis each."""
        return self.is_wide and not self.is_log

    def drawable(self, values: Numbers) -> Numbers:
        return np.where(np.isfinite(values) & ((values > 0) | (not self.is_log)), values, np.nan)

    def ends(self, values: Numbers) -> Numbers:
        """Return the ends of bars. An infinite one runs off the panel."""
        return np.where((values <= 0) & self.is_log, -np.inf, values)

    @cached_property
    def values(self) -> Numbers:
        return self.drawable(self.estimate)

    @cached_property
    def bands(self) -> Numbers:
        return self.ends(self.interval) + 0 * self.values

    @cached_property
    def marks(self) -> NDArray[Any]:
        """A key of `MARKS`, or ""."""
        words = np.select([np.isnan(self.estimate), np.isinf(self.estimate)], ["empty", "infinite"], "")
        words = np.where(np.isin(self.statuses, list(MARKS)), self.statuses, words)
        return np.where((self.estimate <= 0) & self.is_log, "zero", words)

    @cached_property
    def heights(self) -> Numbers:
        """Where a curve's marks stand. NaN puts one in a strip outside the scale."""
        return self.drawable(np.where(self.marks == "zero", self.interval[1], self.estimate))

    @cached_property
    def glyphs(self) -> NDArray[Any]:
        """All the marks of a heat map's cell."""
        cells = zip(self.marks, self.doubtful.tolist(), np.isnan(self.unfinished[0]).tolist(), strict=True)
        return np.array(
            [
                (MARKS[word].glyph if word else "") + (DOUBT if doubt else "") + ("" if done else UNFINISHED)
                for word, doubt, done in cells
            ]
        )

    @cached_property
    def reach(self) -> Numbers:
        """(2, cells): the least and the most that the value axis must hold for each cell, or NaN.

        A painter gives it the least and the most over its cells, or failing any those of `shades`.
        """
        beside = [*self.spread, *(each.values for each in self.overlays)]
        drawn = self.drawable(np.vstack([self.heights, self.bands, self.unfinished, *beside]))
        low, high = np.fmin.reduce(drawn), np.fmax.reduce(drawn)
        if self._is_plain_rate:
            low, high = (
                np.where(low < _NEAR, np.minimum(low, 0), low),
                np.where(high > 1 - _NEAR, np.maximum(high, 1), high),
            )
        return np.array([low, high])

    @property
    def _is_plain_rate(self) -> bool:
        return self.quantity.is_rate and not self.is_log

    @cached_property
    def shades(self) -> Scale:
        """The scale of a heat map's colours. Its ticks are the levels of contour lines."""
        values = self.values[~np.isnan(self.values)]
        low, high = (0, 1) if self._is_plain_rate else (values.min(), values.max()) if values.size else (1, 1)
        if low == high:
            low, high = low - (abs(low) / 2 or 1), high + (abs(high) / 2 or 1)
        return round_scale(np.array([low, high], np.float64), is_log=self.is_log)


def default_variable(dataset: xr.Dataset) -> tuple[str, bool]:
    """Return the variable that the experiment's `figure` asks for, and whether it asks for 1 − rate."""
    figure, known = manifest_of(dataset).figure, quantities(dataset)
    name = figure["variable"] if figure.get("variable") in known else next(iter(known))
    return name, bool(figure.get("miss"))


def series_of(dataset: xr.Dataset, shown: list[Quantity], *, bounds: bool = True) -> Series:
    """shown: a quantity, and then any companion."""
    quantity, *companions = shown

    def numbers(name: str) -> Numbers:
        return flat(dataset, dataset[name]).astype(np.float64)

    estimate, *interval = map(numbers, quantity.columns)
    unfinished = np.full_like(interval, np.nan)
    if quantity.unfinished:
        count, *ends = map(numbers, quantity.unfinished)
        unfinished = np.where(count > 0, ends, np.nan)
    flip = "1 − " if quantity.is_complement else ""
    overlays = [
        Overlay(each.columns[0], flip + each.name, False, _DOTS, numbers(each.columns[0]))
        for each in companions
    ]
    for name, (bound, _) in bounds_of(dataset).items() if bounds and not quantity.level else ():
        # A bound that the range implies says nothing. One with no result beside it would pass for the result.
        view, values = bound.view(quantity.name, quantity.meaning), numbers(name)
        floor = 0 if quantity.is_rate or view == "complement" else quantity.meaning.range[0]
        is_idle = bound.relation == "at_least" and floor is not None and values <= floor
        values = np.where(is_idle | np.isnan(estimate), np.nan, values)
        if view and not np.isnan(values).all():
            is_flipped = (view == "complement") != quantity.is_complement
            column, values = (f"1-{name}", 1 - values) if is_flipped else (name, values)
            overlays.append(Overlay(column, bound.title, True, _DASHES[len(overlays) % len(_DASHES)], values))
    sizes = estimate[np.isfinite(estimate)]
    is_wide = bool(sizes.size and 0 < _WIDE * sizes.min() < sizes.max())
    is_log = (
        quantity.is_complement or quantity.meaning.scale == "log" or (is_wide and bool(search_of(dataset)))
    )
    if quantity.meaning.facts and sizes.size:  # room for rare trials would flatten every curve
        reach, (low, high) = _FARTHEST * np.abs(sizes).max(), interval
        interval = [np.where(low < -reach, -np.inf, low), np.where(high > reach, np.inf, high)]
    return Series(
        quantity,
        estimate,
        np.array(interval),
        unfinished,
        numbers(quantity.doubtful) == 1 if quantity.doubtful else np.zeros(len(estimate), bool),
        flat(dataset, statuses(dataset)),
        overlays,
        is_log,
        is_wide and not (is_log or quantity.is_rate or quantity.meaning.is_bounded),
    )
