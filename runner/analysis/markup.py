"""Tables for a terminal, Markdown, LaTeX and spreadsheets. In each, a user's text stays text."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

if TYPE_CHECKING:  # each child process of an audit imports this module, and has no use for pandas
    import pandas as pd

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "-": "-{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "÷": r"$\div$",
    "†": r"$\dagger$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "Γ": r"$\Gamma$",
    **{
        char: f"$\\{name}$"
        for char, name in zip(
            "αβγδελμρσ",
            ["alpha", "beta", "gamma", "delta", "epsilon", "lambda", "mu", "rho", "sigma"],
            strict=True,
        )
    },
}
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(e[-+]?\d+)?")
_NUMBERS = re.compile(r"(?:[-+\d.,e \[\]()†∞]|inf\b)+")


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_text: Sequence[bool]
    """For each column. The others hold numbers and intervals."""
    note: str = ""
    marked: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each number that gets a star, and bold type where there is any."""


def one_line(text: str) -> str:
    """Return text with nothing in it that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text).strip()


def hanging(lead: str, text: str, width: int) -> str:
    """Return text that is wrapped beside a lead. A path or a name stays whole."""
    return textwrap.TextWrapper(
        width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    ).fill(text)


def _body(sheet: Sheet, escaped: Callable[[str, bool], str], mark: str) -> list[list[str]]:
    rows = [list(map(escaped, row, sheet.is_text)) for row in sheet.rows]
    for row, column in sheet.marked:
        rows[row][column] = mark.format(rows[row][column])
    return rows


def as_plain(sheet: Sheet) -> str:
    rows = [list(map(one_line, sheet.header)), *_body(sheet, lambda text, _: one_line(text), "* {}")]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, is_text: bool) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if is_text else space + cell

    rows.insert(1, ["─" * width for width in widths])
    lines = ["  ".join(map(padded, row, widths, sheet.is_text)).rstrip() for row in rows]
    return "\n".join(filter(None, [one_line(sheet.title), *lines, one_line(sheet.note)]))


def as_markdown(sheet: Sheet) -> str:
    def escaped(text: str, is_text: bool = True) -> str:
        return re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", one_line(text)) if is_text else text

    rule = [":--" if is_text else "--:" for is_text in sheet.is_text]
    rows = [map(escaped, sheet.header), rule, *_body(sheet, escaped, r"\* **{}**")]
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(
        filter(None, [sheet.title and f"**{escaped(sheet.title)}**", body, escaped(sheet.note)])
    )


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(char, char) for char in one_line(text))
    return escaped if "--" in text else escaped.replace("-{}", "-")


def as_latex(sheet: Sheet) -> str:
    """Return a table that needs the booktabs package and nothing else."""

    def escaped(text: str, is_text: bool = True) -> str:
        if is_text or not _NUMBERS.fullmatch(text):
            return latex_text(text)
        text = (
            re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot10^{\1\2}", text).replace("inf", "∞").replace("∞", r"\infty")
        )
        text = text.replace("†", r"^\dagger").replace(" [", r"\;[").replace(" (", r"\;(")
        return f"${re.sub(r',(?=[0-9])', '{,}', text)}$"

    rows = [map(escaped, sheet.header), *_body(sheet, escaped, r"{{*}}\,{{\boldmath{}}}")]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    title = sheet.title.strip()
    stop = "." if title and not re.search(r"[.?!][\"'”’)]*$", title) else ""
    caption = escaped(f"{title}{stop} {sheet.note}")
    columns = "".join("l" if is_text else "r" for is_text in sheet.is_text)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
    lines += [r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def as_csv(frame: "pd.DataFrame") -> str:
    text = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.assign(
        **{name: column.map(inert, na_action="ignore") for name, column in text.items()}
    ).rename(columns=inert)
    return str(safe.to_csv(index=False, lineterminator="\n")).removesuffix("\n")


def inert(text: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    is_formula = (
        isinstance(text, str)
        and text.lstrip().startswith(("=", "+", "-", "@"))
        and not _NUMBER.fullmatch(text)
    )
    return f"'{text}" if is_formula else text


MARKUPS: dict[str, Callable[[Sheet], str]] = {"table": as_plain, "markdown": as_markdown, "latex": as_latex}
