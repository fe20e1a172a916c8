"""A figure of an exact width: a title, panels, legends and a caption, stacked as tall as they need."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from runner.analysis.pictures.curves import Entry
from runner.analysis.pictures.fitting import wrap
from runner.analysis.pictures.style import literal

_MARGIN = 3
"""In points, as all lengths here are."""


class ShownFigure(Figure):
    """A figure that a notebook draws, also where pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=130)
        return picture.getvalue()


class Page:
    def __init__(self, inches: float) -> None:
        self.figure = ShownFigure(figsize=(inches, inches), layout="constrained")
        FigureCanvasAgg(self.figure)  # which keeps one renderer for all the measuring
        self._engine: Any = self.figure.get_layout_engine()
        self.width = 72 * inches - 2 * _MARGIN
        self._above: list[Any] = []
        self._below: list[Any] = []

    def add_title(self, text: str) -> None:
        self._above.append(title := self.figure.suptitle("", y=1, va="top", in_layout=False))
        wrap(title, text, self.width)

    def add_caption(self, text: str) -> None:
        look = {"va": "top", "ha": "left", "fontsize": "small", "alpha": 0.8, "in_layout": False}
        self._below.append(caption := self.figure.supxlabel("", x=_MARGIN / self.width, y=0, **look))
        wrap(caption, text, self.width)

    def add_legend(self, title: str, entries: list[Entry]) -> None:
        """Add a legend under the panels, in as few rows as fit."""
        for rows in range(1, len(entries) + 1):
            columns = -(-len(entries) // rows)
            legend = legend_of(
                self.figure, title, entries, loc="upper center", ncols=columns, borderaxespad=0
            )
            if columns == 1 or self._size(legend)[0] <= self.width:
                break
            legend.remove()
        legend.set_in_layout(False)
        self._below.append(legend)

    def lay_out(self, panels_height: float) -> None:
        """Do as `stack`, and place the panels now, which otherwise waits until the figure is drawn."""
        self.stack(panels_height)
        self._engine.execute(self.figure)

    def stack(self, panels_height: float) -> None:
        """Give the panels, with their ticks and labels, so much height, and stack the rest around them."""
        above, below = (
            [self._size(each)[1] + _MARGIN for each in part] for part in (self._above, self._below)
        )
        total = sum(above) + panels_height + sum(below)
        self.figure.set_figheight(total / 72)
        for title in self._above:
            title.set_y(1 - _MARGIN / total)
        for at, artist in enumerate(self._below):
            top = sum(below[at:]) / total
            if isinstance(artist, Legend):
                artist.set_bbox_to_anchor((0.5, top))
            else:
                artist.set_y(top)
        self._engine.set(rect=(0, sum(below) / total, 1, panels_height / total))

    def _size(self, artist: Any) -> tuple[float, float]:
        width, height = artist.get_window_extent().size * 72 / self.figure.dpi
        return width, height


def legend_of(owner: Figure | Axes, title: str, entries: list[Entry], **options: Any) -> Legend:
    size = matplotlib.rcParams["legend.title_fontsize"] or matplotlib.rcParams["legend.fontsize"]
    legend = owner.legend(
        [line for line, _ in entries],
        ["-"] * len(entries),
        title=literal(title) or None,
        title_fontsize=size,
        handlelength=2.4,
        handletextpad=0.5,
        columnspacing=1,
        labelspacing=0.3,
        **options,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(literal(label))  # set here, because a legend drops labels that start with _
    return legend
