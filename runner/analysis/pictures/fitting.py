"""Text wrapped to a width, and ticks turned or thinned until they stand apart. Sizes are in points."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from runner.analysis.pictures.scales import Scale
from runner.analysis.pictures.style import literal

Size = tuple[float, float]
_SMALLEST_TYPE = 6


def text_width(text: str, font: FontProperties) -> float:
    advance = _advances(font.copy())
    return 1.04 * max(sum(map(advance, line)) for line in text.split("\n"))  # hinting widens small type


@functools.lru_cache(maxsize=16)
def _advances(font: FontProperties) -> Callable[[str], float]:
    """Return what gives the room that a character takes. Measuring whole lines would be far slower."""

    def width(text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(f"|{text}|", font, False)[0])

    return functools.cache(lambda character: width(character) - width(""))


def size_of(axes: Axes) -> Size:
    scale = 72 / axes.figure.dpi
    return axes.bbox.width * scale, axes.bbox.height * scale


def wrap(artist: Text, text: str, width: float) -> None:
    """Give an artist a text, in lines no wider than `width`. A name stays with its value if it can."""
    font, lines = artist.get_fontproperties(), [""]
    pieces = text.replace(" = ", "\0=\0").split()
    while pieces:
        piece = pieces.pop(0)
        plain = piece.replace("\0", " ")
        if len(piece) > 1 and text_width(plain, font) > width:
            pieces[:0] = (
                piece.split("\0") if "\0" in piece else [piece[: len(piece) // 2], piece[len(piece) // 2 :]]
            )
        elif text_width(joined := f"{lines[-1]} {plain}".strip(), font) <= width:
            lines[-1] = joined
        else:
            lines.append(plain)
    artist.set_text(literal("\n".join(lines).strip()))


def set_scale(axes: Axes, which: str, scale: Scale) -> None:
    axis = getattr(axes, f"{which}axis")
    if scale.is_log:
        getattr(axes, f"set_{which}scale")("log")
    axis.set_ticks(scale.ticks if scale.is_numeric else [])
    axis.set_minor_locator(ticker.NullLocator())
    if not scale.is_numeric:
        axis.grid(False)


def fit_ticks(axes: Axes, which: str, scale: Scale, length: float, longest: float) -> bool:
    """Label an axis, with no label longer than `longest`. Tell whether there was room for every name."""
    axis = getattr(axes, f"{which}axis")
    font = axis.majorTicks[0].label1.get_fontproperties().copy()
    span, size = np.ptp(scale.spread(axis.get_view_interval())), font.get_size_in_points()
    step = length * np.diff(scale.spread(scale.ticks)).min(initial=span) / span
    texts = [_cut(text, font, longest) for text in scale.labels]
    room = max(text_width(text, font) for text in texts) + size / 2
    look: dict[str, Any] = {"rotation": 0, "ha": "center", "va": "top"} if which == "x" else {}
    if which == "y" or room > step * scale.stride:
        size = float(np.clip(step / 1.15, min(size, _SMALLEST_TYPE), size))
        look = {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"} if look else {}
        room = 1.1 * size
    stride = int(np.ceil(room / step))
    axis.set_ticks(scale.ticks[::stride], [literal(text) for text in texts[::stride]], fontsize=size, **look)
    return stride == 1 or scale.is_numeric


def _cut(text: str, font: FontProperties, longest: float) -> str:
    """Cut the middle out of a long name, since names often differ only at an end."""
    text = " ".join(text.split())
    if (width := text_width(text, font)) <= longest:
        return text
    half = max(int(len(text) * longest / width) // 2, 1)
    return f"{text[:half]}…{text[-half:]}"
