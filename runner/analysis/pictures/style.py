"""What all pictures share: their colours, their file formats, and text that is never read as a formula."""

import contextlib
import functools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib import colors
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextPath

from runner.analysis.markup import latex_text
from runner.core.errors import InputError, writing

if TYPE_CHECKING:  # it brings xarray and Dask, which a picture of points does not need
    from runner.analysis.fields import Field

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A900")
"""Okabe and Ito's colour-blind safe palette, with a darker yellow."""
_MORE_COLOURS = ("#332288", "#882255", "#555555", "#8C510A", "#7FBC41")
SHAPES = "os^Dv"
_FORMATS = (".pdf", ".svg", ".png")
_HOUSE_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


def house_style() -> contextlib.AbstractContextManager[None]:
    """Apply our settings wherever the user has left Matplotlib's own."""
    ours = {key: value for key, value in _HOUSE_STYLE.items() if is_default(key)}
    if not is_default("font.size"):
        ours = {key: value for key, value in ours.items() if not key.endswith("tick.labelsize")}
    return matplotlib.rc_context(ours)


def is_default(key: Any) -> bool:
    return bool(matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key])


def palette(field: "Field | None", preferred: Sequence[Any] = COLOURS) -> list[str]:
    """Return a colour of its own for each label."""
    count = len(field.labels) if field else 1
    if count <= len(preferred):
        found = preferred[:count]
    elif field and field.is_numeric:
        found = list(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count)))
    elif count <= len(COLOURS + _MORE_COLOURS):
        found = (COLOURS + _MORE_COLOURS)[:count]
    else:
        found = list(matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, count)))
    return [colors.to_hex(each) for each in found]


def in_legend(field: "Field") -> list[int]:
    """Return the places of the labels that a legend gives: all names, and a dozen numbers at most."""
    count = len(field.labels)
    places = np.linspace(0, count - 1, min(count, 12) if field.is_numeric else count)
    return [round(each) for each in places]


@functools.cache
def glyph_marker(glyph: str) -> Outline:
    """Return a character as a marker, from the font that comes with Matplotlib, as the user's may lack it."""
    outline = TextPath((0, 0), glyph, prop=FontProperties(family="DejaVu Sans"), usetex=False)
    return Outline(outline.vertices - outline.get_extents().get_points().mean(axis=0), outline.codes)


def literal(text: str) -> str:
    """Keep Matplotlib, or LaTeX if the user's style calls it, from typesetting a user's text."""
    if matplotlib.rcParams["text.usetex"]:
        return "\n".join(map(latex_text, text.split("\n")))
    return text.replace("$", r"\$")


def check_picture_path(path: Path) -> None:
    """Refuse a name that no picture can have, before any work is done for it."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a picture's name ends in {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}.")


def save_picture(figure: Figure, path: Path, dpi: int = 150) -> None:
    check_picture_path(path)
    # Journals ask for TrueType fonts, and an SVG keeps its text as text.
    for_print = matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"})
    with writing(path), for_print, warnings.catch_warnings():
        warnings.filterwarnings("once", "Glyph")
        figure.savefig(path, dpi=dpi if is_default("savefig.dpi") else None)
