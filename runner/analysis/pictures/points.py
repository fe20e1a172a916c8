"""Pictures of single data sets: their points side by side, coloured by a partition."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import linalg

from runner.analysis.pictures.style import COLOURS, SHAPES
from runner.clustering.geometry.eigen import largest_eigenpairs
from runner.clustering.geometry.problem import NOISE, Problem
from runner.clustering.geometry.tables import gram
from runner.clustering.partitions.comparing import matched
from runner.kernels.compiling import Floats, Indices, Labels

_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Panel:
    """One data set. Panels of equal n are taken to show the same rows, and share a view and their colours."""

    title: str
    data: Problem
    """Points or a table. Its first trial is drawn."""
    labels: ArrayLike
    """(n,). Negative labels are drawn in grey."""
    seeds: ArrayLike = ()
    """Rows to mark with a star."""
    ringed: ArrayLike = ()
    """Rows to mark with a ring, such as those that changed cluster."""
    weights: ArrayLike | None = None
    """(n,). For a few points: they are written beside them, or if all are 1, how many coincide."""


def draw_panels(panels: Sequence[Panel], title: str = "") -> Figure:
    """Return the panels in a row, or in two if there are more than three."""
    columns = len(panels) if len(panels) <= 3 else math.ceil(len(panels) / 2)
    rows = math.ceil(len(panels) / columns)
    places = _places([panel.data for panel in panels])
    width, height = np.ptp(np.concatenate(places), axis=0)
    inches = 7.0 if columns == 1 else 4.4
    tall = inches * float(np.clip(height / width if width else 1, 0.4, 0.9))
    figure = Figure(figsize=(inches * columns, (tall + 0.7) * rows + 0.5), layout="constrained")
    first = np.asarray(panels[0].labels)
    for number, (panel, place) in enumerate(zip(panels, places, strict=True)):
        axes = figure.add_subplot(rows, columns, number + 1)
        _draw(axes, panel, place, matched(np.asarray(panel.labels), first))
        if panel.data.n == panels[0].data.n:
            axes.update_datalim(np.concatenate([each for each in places if len(each) == panel.data.n]))
    if title:
        lines = (textwrap.fill(line, int(12 * inches * columns)) for line in title.splitlines())
        figure.suptitle("\n".join(lines), fontsize=10, parse_math=False)
    return figure


def draw_trial(stages: Mapping[str, Any], title: str) -> Figure:
    """Draw what a measure made in one trial. Stars are seeds, and rings mark points that changed cluster."""
    data, own = (
        stages["data"],
        {name: each[0] for name, each in stages.items() if not isinstance(each, Problem)},
    )
    if "noise" in own:
        own["answer"] = np.where(own["noise"], NOISE, own["answer"])
    seeds = own.get("seeds", ())
    if "reference" not in own:
        panels = [
            Panel("the true clusters" + (" and the seeds" if len(seeds) else ""), data, own["planted"], seeds)
        ]
        if "answer" in own:
            panels.append(
                Panel("the answer", data, own["answer"], ringed=changed_rows(own["answer"], own["planted"]))
            )
        return draw_panels(panels, title)
    name = "answer" if "answer" in own else "rival"
    panels = [Panel("before, with Γ", data, own["reference"], seeds)]
    if changed := stages.get("changed"):
        return draw_panels([*panels, _changed_panel(changed, own)], title)
    if after := stages.get("transformed"):
        panels.append(Panel("after, with Γ", after, own["reference"]))
    moved = changed_rows(own[name], own["reference"])
    panels.append(
        Panel(
            f"the {name}; ringed points left Γ", after or data, own[name], own.get("rerun_seeds", ()), moved
        )
    )
    return draw_panels(panels, title)


def _changed_panel(changed: Problem, own: Mapping[str, Any]) -> Panel:
    """Show all that the second run got, in the colours of Γ."""
    rows = own["changed_rows"]
    was = np.where(rows >= 0, own["reference"][rows], NOISE)
    is_added = (rows < 0) | (np.arange(len(rows)) >= len(own["reference"]))
    title = "after, with the answer; ringed points left Γ" + (", and stars are new" if is_added.any() else "")
    answer = own["changed_answer"]
    return Panel(title, changed, matched(answer, was), np.flatnonzero(is_added), changed_rows(answer, was))


def changed_rows(labels: Labels, others: Labels) -> Indices:
    return np.flatnonzero((matched(labels, others) != others) & (others >= 0) & (labels >= 0))


def draw_points(axes: Axes, places: Floats, labels: Labels, area: float, **look: Any) -> None:
    """Give each cluster a colour and a shape. Negative labels are grey dots."""
    styles = np.where(labels >= 0, labels % (len(COLOURS) * len(SHAPES)), -1)
    for style in np.unique(styles).tolist():
        colour, shape = (
            (COLOURS[style % len(COLOURS)], SHAPES[style % len(SHAPES)]) if style >= 0 else ("0.65", ".")
        )
        x, y = places[styles == style].T
        axes.scatter(x, y, area, colour, marker=shape, linewidths=0, rasterized=len(places) > 5000, **look)


def _draw(axes: Axes, panel: Panel, place: Floats, labels: Labels) -> None:
    n = len(place)
    shown = np.sort(np.random.default_rng(0).permutation(n)[:_MOST_POINTS])
    size = float(np.clip(1500 / n, 3, 36))
    draw_points(axes, place[shown], labels[shown], size)
    x, y = place[np.asarray(panel.ringed, int)[:_MOST_POINTS]].T
    axes.scatter(x, y, 3.5 * size, facecolors="none", edgecolors="black", linewidths=0.6)
    x, y = place[np.asarray(panel.seeds, int)].T
    axes.scatter(x, y, 150, "black", marker="*", edgecolors="white", linewidths=0.7)
    if panel.weights is not None:
        _label_weights(axes, place, np.asarray(panel.weights))

    sample = f" ({_MOST_POINTS:,} of {n:,} points)" if n > _MOST_POINTS else ""
    axes.set_title(textwrap.fill(panel.title + sample, 52), fontsize=9.5, parse_math=False)
    dim = panel.data.array.shape[1]
    if panel.data.is_table or dim > 2:
        name = "classical scaling, axis" if panel.data.is_table else "principal axis"
        axes.set(xlabel=f"{name} 1", ylabel=f"{name} 2")
    elif dim == 2:
        axes.set(xlabel="x", ylabel="y")
    else:
        axes.set(xlabel="x", yticks=[])
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set_fontsize(8)
    axes.tick_params(labelsize=8)
    axes.set_aspect("equal", adjustable="datalim")


def _label_weights(axes: Axes, place: Floats, weights: Floats) -> None:
    """Points that the eye cannot tell apart share a label, which lists their weights."""
    near = np.linalg.norm(place[:, np.newaxis] - place, axis=2) <= np.ptp(place, axis=0).max() / 50
    firsts = near.argmax(axis=1)
    for first in np.unique(firsts):
        own = weights[firsts == first]
        if len(own) > 1 or weights.max() > 1:
            text = " + ".join(f"{each:,.7g}" for each in own) if weights.max() > 1 else f"{len(own)} points"
            axes.annotate(
                text, tuple(place[first]), (0, 6), textcoords="offset points", ha="center", fontsize=8
            )
    axes.margins(0.12)


def _places(batches: Sequence[Problem]) -> list[Floats]:
    """Return each data set in the plane (n, 2), all seen from the first one's side."""
    places: list[Floats] = []
    view: tuple[Floats, Floats] | None = None
    for batch in batches:
        values = batch.array[0]
        if batch.is_table:
            place = _scaled_classically(values)
            if places and len(places[0]) == batch.n:
                middle = places[0].mean(axis=0)
                place = place @ linalg.orthogonal_procrustes(place, places[0] - middle)[0] + middle
        elif len(values) <= 2:
            place = np.pad(values, ((0, 2 - len(values)), (0, 0))).T
        else:
            if view is None or len(view[0]) != len(values):
                centre = values.mean(axis=1)
                sample = values[:, :: math.ceil(batch.n / _MOST_POINTS)].T - centre
                directions = np.linalg.svd(sample, full_matrices=False)[2][:2]
                view = centre, np.pad(directions, ((0, 2 - len(directions)), (0, 0))).T
            place = (values.T - view[0]) @ view[1]
        places.append(place)
    return places


def _scaled_classically(squared: Floats) -> Floats:
    """Return the plane points whose distances come closest to a table's, by Torgerson's scaling."""
    n = len(squared)
    values, vectors = largest_eigenpairs(gram(squared), min(n, 2))
    place = (vectors * np.sqrt(values.clip(0)))[:, ::-1]
    return np.pad(place, ((0, 0), (0, 2 - place.shape[1])))
