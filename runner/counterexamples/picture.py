"""A witness as a picture of before and after."""

import itertools
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from runner.analysis.pictures.points import draw_points
from runner.analysis.pictures.style import literal
from runner.clustering.geometry.problem import Problem
from runner.clustering.partitions.comparing import matched
from runner.counterexamples.text import headline, number, partition_text, settings_text
from runner.counterexamples.witness import Witness
from runner.kernels.compiling import Flags, Floats, Labels

_MOST_IN_A_RING = 7
_MOST_NAMED = 26
_CHANGED = "#B2182B"


def draw_witness(witness: Witness) -> Figure:
    """Points on a line or in the plane lie where they are. A small table is a ring with its distances."""
    case, names, costs = witness.case, witness.names(), witness.costs()
    is_flat = not case.is_table and max(case.before.shape[1], case.after.shape[1]) <= 2
    is_line = is_flat and case.before.shape[1] == case.after.shape[1] == 1
    is_ring = not is_flat and case.count <= _MOST_IN_A_RING + 1
    figure = _titled_figure(witness, 2.4 if is_line else 3.4)
    panels = figure.subplots(*((2, 1) if is_line else (1, 2)), sharex=is_flat, sharey=is_flat)

    count = case.count
    angles = np.pi / 2 + np.pi / count + 2 * np.pi * np.arange(count) / count
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    sides = zip(("before", "after"), (case.before, case.after), (witness.before, witness.after), strict=True)
    for place, (side, values, distances) in enumerate(sides):
        panel, rows = panels[place], (np.arange(case.n), case.points)[place]
        originals = np.unique(rows, return_index=True)[1]
        if is_flat:
            positions = np.pad(case.real(values), ((0, 0), (0, 2 - values.shape[1])))
        else:
            positions = ring[rows] if is_ring else Problem.of_table(distances**2).points[0, :2].T
        if is_ring:
            was = np.pad(witness.before, (0, count - case.n), constant_values=np.nan)[np.ix_(rows, rows)]
            _draw_edges(panel, positions, distances, ~np.isclose(distances, was, atol=0), originals.tolist())
        copies = [int((rows == rows[each]).sum()) for each in originals]
        shown = [
            names[place][row] + f" ×{many}" * (many > 1) for row, many in zip(originals, copies, strict=True)
        ]
        _draw_points(panel, positions[originals], _colours(witness, side)[originals], shown, is_ring)
        panel.set_title(_title(witness, side, costs), fontsize=9, y=1)  # a search for its place is slow
        _frame(panel, is_line, is_flat)
        if is_ring:
            panel.set(xlim=(-1.15, 1.15), ylim=(ring[:, 1].min() - 0.3, ring[:, 1].max() + 0.3))
    if not is_flat:
        note = "Lines are marked with distances, in red if changed, and are not to scale."
        figure.supxlabel(note if is_ring else "The two principal axes of each side.", fontsize=8, color="0.4")
    return figure


def _titled_figure(witness: Witness, height: float) -> Figure:
    """Return a figure whose panels are `height` inches high. Fixed margins halve the time to save it."""
    parts = (headline(witness), witness.change, settings_text(witness))
    lines = [line for part in parts for line in textwrap.wrap(part, 95, max_lines=3)]
    above, below = 0.75 + 0.18 * len(lines), 0.45
    whole = above + height + below
    figure = Figure(figsize=(8.6, whole))
    figure.set_layout_engine("none")
    figure.subplots_adjust(0.07, below / whole, 0.96, 1 - above / whole, wspace=0.15, hspace=1.2)
    figure.suptitle(literal("\n".join(lines)), y=1 - 0.1 / whole, fontsize=10)
    return figure


def _colours(witness: Witness, side: str) -> Labels:
    """A cluster after has the colour of the cluster before with which it shares most."""
    if side == "before":
        return witness.answer_before
    if witness.answer_after is None:
        return np.full(len(witness.rows), -1, np.int32)
    return matched(witness.answer_after, np.append(witness.answer_before, -1)[witness.rows])


def _title(witness: Witness, side: str, costs: dict[str, dict[str, float | None]] | None) -> str:
    other = "after" if side == "before" else "before"
    answer = partition_text(getattr(witness, f"answer_{side}"), witness.names()[side == "after"])
    if costs is None:
        return f"{side.capitalize()}: {answer}"
    parts = [
        f"{words} {cost:.6g}"
        for words, cost in (
            ("k-means cost", costs[f"answer_{side}"][side]),
            (f"the answer {other} would cost", costs[f"answer_{other}"][side]),
        )
        if cost is not None
    ]
    return f"{side.capitalize()}: {answer}\n{'; '.join(parts)}"


def _draw_edges(panel: Axes, positions: Floats, distances: Floats, changed: Flags, rows: list[int]) -> None:
    for row, other in itertools.combinations(rows, 2):
        is_changed = changed[row, other]
        panel.plot(
            *positions[[row, other]].T, color=_CHANGED if is_changed else "0.75", linewidth=1, zorder=1
        )
        is_diagonal = np.allclose(positions[row], -positions[other])  # those cross at their middles
        share = 0.3 if is_diagonal else 0.5
        x, y = positions[row] + share * (positions[other] - positions[row])
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        text, colour = number(float(f"{distances[row, other]:.4g}")), _CHANGED if is_changed else "0.15"
        panel.text(x, y, text, ha="center", va="center", fontsize=10, color=colour, bbox=box)


def _draw_points(panel: Axes, positions: Floats, labels: Labels, names: list[str], is_ring: bool) -> None:
    draw_points(
        panel, positions, labels, 180 if is_ring else 70 if len(names) <= _MOST_NAMED else 16, zorder=3
    )
    for name, position in zip(names, positions, strict=True) if len(names) <= _MOST_NAMED else ():
        offset = tuple(20 * position) if is_ring else (0, 12)
        panel.annotate(
            name, position, offset, textcoords="offset points", ha="center", va="center", fontsize=11
        )


def _frame(panel: Axes, is_line: bool, is_flat: bool) -> None:
    panel.margins(0.05 if is_line else 0.15)
    if is_line:
        panel.set(yticks=[], ylim=(-0.5, 1.5))
        panel.spines[["left", "top", "right"]].set_visible(False)
        panel.tick_params(labelbottom=True)
        return
    panel.set_aspect("equal")
    if is_flat:
        panel.grid(color="0.92")
    else:
        panel.set_axis_off()
