"""What the top of a text file may hide when it has no header of words."""

import numpy as np

from runner.core.errors import InputError, counted
from runner.files.delimited import Grid
from runner.files.numbers import is_number
from runner.files.options import Options, option, quoted
from runner.files.sheet import counts_up


def examine_top(
    body: Grid, numeric: list[int], options: Options, *, titled: bool
) -> tuple[Grid, list[str] | None]:
    """Return the rows of data and any names that a comment gives, or refuse a file that is in doubt."""
    body = _without_size_line(body, options)
    names = _names_in_comment(body)
    if names is None:
        if options.delimiter is None and options.decimal is None:
            _refuse_split_decimals(body, titled=titled)
        _refuse_numbered_header(body, numeric)
    return body, names


def _names_in_comment(body: Grid) -> list[str] | None:
    fits = len(body.comment) == body.widths[0] and not any(map(is_number, body.comment))
    return list(body.comment) if fits else None


def _without_size_line(body: Grid, options: Options) -> Grid:
    """Deal with a first line such as "75 2" above 75 rows of 2."""
    if len(body) < 3 or options.skip_rows is not None:
        return body
    first, width = body.row(0), len(body.row(1))
    sizes = [[str(len(body) - 1), str(columns)] for columns in (width, width - 1)]
    if first not in sizes and first != sizes[0][:1]:
        return body
    if len(first) < width:
        return body.between(1).noting("the line that gives the size skipped")
    raise InputError(
        f"{body.file}:{body.lines[0]}: {quoted(' '.join(first))} may be a point, or the size of the "
        f"{counted(len(body) - 1, 'row')} below it. Say {option('skip_rows', int(body.lines[0]))} to leave "
        f"it out, or {option('header', False)} if it is a point."
    )


def _refuse_split_decimals(body: Grid, *, titled: bool) -> None:
    """Refuse rows such as "3,25" if something suggests that they are one column with decimal commas."""
    if body.delimiter != "," or body.cells.shape[1] != 2 or (np.strings.find(body.cells, ".") >= 0).any():
        return
    whole, fraction = body.cells.T
    if not (np.strings.isdecimal(np.strings.lstrip(whole, "-")) & (fraction >= "0") & (fraction < ":")).all():
        return
    digits = np.strings.str_len(fraction)
    if (
        titled
        or (whole == "-0").any()
        or (digits > 11).any()
        or (np.strings.startswith(fraction, "0") & (digits > 1)).any()
    ):
        raise InputError(
            f"{body.file}:{body.lines[0]}: {quoted(','.join(body.row(0)))} may be one number or two. "
            f"Say {option('decimal', 'comma')} for one, or {option('delimiter', 'comma')} for two."
        )


def _refuse_numbered_header(body: Grid, numeric: list[int]) -> None:
    """Refuse a first row such as 0, 1, 2 or 2019, 2020 that is unlike the rows below it."""
    first = body.cells[0, numeric].tolist()
    if len(body) < 10 or not all(cell.isdecimal() and len(cell) < 10 for cell in first):
        return
    if not counts_up(first) or (len(first) == 1 and first != ["0"]):
        return
    for column, cell in zip(numeric, first, strict=True):
        below = body.cells[1:, column]
        whole = [float(other) for other in below[np.strings.isdecimal(np.strings.lstrip(below, "-"))]]
        if 2 * len(whole) < len(below) or (
            len(first) > 1 and not min(whole) - 1 <= int(cell) <= max(whole) + 1
        ):
            raise InputError(
                f"{body.file}:{body.lines[0]}: {quoted(', '.join(body.row(0)))} may be a point, or the "
                f"columns' names. Say {option('header', True)} or {option('header', False)}."
            )
