"""Which rows of a text file of points are its title, its header, its data and its footer."""

import re
from collections import Counter

import numpy as np

from runner.core.errors import InputError, counted
from runner.files.delimited import Grid
from runner.files.numbers import is_missing, is_number
from runner.files.options import Options, option, quoted
from runner.files.sheet import Sheet, all_differ, counts_up

_TOP = 100  # rows in which a title and a header are sought
_STARTS_AS_NUMBER = re.compile(r"[-+−(<>$€£']*\.?\d")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def lay_out(grid: Grid, options: Options) -> Sheet:
    grid = without_footer(grid, options)
    sample = [grid.row(index) for index in range(max(0, len(grid) - 50), len(grid))]
    width = Counter(len(row) for row in reversed(sample)).most_common(1)[0][0]
    numeric = [column for column in range(width) if _mostly_numbers(sample, column)]
    if not numeric:
        raise InputError(
            f"{grid.file} has no column of numbers: line {grid.lines[-1]} starts with "
            f"{quoted(sample[-1][0])}. If its columns were not told apart, set `delimiter` (--delimiter)."
        )
    header, start = _find_header(grid, numeric, options)
    if start == len(grid):
        raise InputError(f"{grid.file} has a header but no data.")
    if titles := (start if header is None else header):
        grid = grid.noting(f"{counted(titles, 'title line')} skipped")
    body = grid.between(start)
    names = None if header is None else grid.row(header)
    if names is None and options.header is None:
        body = _without_size_line(body, options)
        names = _names_in_comment(body)
        if names is None:
            _refuse_doubtful_top(grid.between(0, start), body, numeric, options)
    return _to_sheet(body, names, None if header is None else int(grid.widths[header]))


def without_footer(grid: Grid, options: Options) -> Grid:
    """Drop notes that stand apart below the data, and refuse a row of totals."""
    if options.skip_footer is not None:
        return grid
    stop = len(grid)
    while stop > 1 and len(grid) - stop < _TOP and _is_prose(grid.row(stop - 1), grid.delimiter):
        stop -= 1
    if 1 < stop < len(grid) and grid.lines[stop] > grid.lines[stop - 1] + 1:
        grid = grid.between(0, stop).noting(f"{counted(len(grid) - stop, 'footer line')} skipped")
    for column, cell in enumerate(grid.row(len(grid) - 1)):
        if _SUMMARY.fullmatch(cell) and np.count_nonzero(grid.cells[:, column] == cell) == 1 < len(grid):
            raise InputError(
                f"{grid.file}:{grid.lines[-1]}: the last row, {quoted(cell)}, looks like a summary of the "
                f"others. Say {option('skip_footer', 1)} to leave it out, or {option('skip_footer', 0)}."
            )
    return grid


def _is_prose(row: list[str], delimiter: str | None) -> bool:
    """Tell whether a row is a line of words, which a space for a delimiter cuts into many cells."""
    filled = [cell for cell in row if cell]
    if is_missing(filled[0]) or _STARTS_AS_NUMBER.match(filled[0]):
        return False
    return len(filled) == 1 or (delimiter == " " and 2 * sum(map(is_number, filled)) < len(filled))


def _mostly_numbers(rows: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and not is_missing(row[column])]
    return bool(cells) and (is_number(cells[-1]) or 2 * sum(map(is_number, cells)) >= len(cells))


def _find_header(grid: Grid, numeric: list[int], options: Options) -> tuple[int | None, int]:
    """Return the header's row, if there is one, and the first row of data."""
    if options.header and options.skip_rows is not None:
        return 0, 1
    top = [grid.cells[index, numeric].tolist() for index in range(min(len(grid), _TOP))]
    first = next((index for index, cells in enumerate(top) if _is_data(cells)), len(top))
    if options.header is not False:
        for index in reversed(range(first)):
            if _is_header(grid, index, numeric):
                return index, index + 1
    start = 0
    while start < first and _is_title(grid, start, numeric):
        start += 1
    corner = start + 1 < len(grid) and _numbers_under_empty_corner(grid.between(start))
    return (start, start + 1) if options.header or (corner and options.header is None) else (None, start)


def _is_data(cells: list[str]) -> bool:
    return any(map(is_number, cells)) and all(is_number(cell) or is_missing(cell) for cell in cells)


def _is_header(grid: Grid, index: int, numeric: list[int]) -> bool:
    row = grid.row(index)
    cells = [row[column] for column in numeric if column < len(row)]
    words = [cell for cell in cells if not is_missing(cell) and not _STARTS_AS_NUMBER.match(cell)]
    numbers = [cell for cell in cells if is_number(cell)]
    # pandas numbers the columns that have no name: 0, 1, label.
    if not words or (numbers and not (len(numbers) > 1 and numbers[0] == "0" and counts_up(numbers))):
        return False
    if len(row) > numeric[-1]:
        return grid.delimiter != " " or len(row) == grid.widths[-1] or _has_row_names(grid, index)
    return len(row) == grid.widths[-1] - 1 and _has_row_names(grid, index)


def _has_row_names(grid: Grid, header: int) -> bool:
    """Tell whether this is how R's write.table saves: names of rows first, with no name above them."""
    if header + 1 == len(grid) or grid.widths[header] != grid.widths[-1] - 1:
        return False
    first = grid.cells[header + 1 :, 0]
    return all_differ(first) and (not is_number(first[0]) or (first[0] == "1" and counts_up(first)))


def _is_title(grid: Grid, index: int, numeric: list[int]) -> bool:
    row = grid.row(index)
    if grid.delimiter == " " and len(row) == grid.widths[-1]:
        return False
    return _is_prose(row, grid.delimiter) and (
        len(numeric) == 1 or len(row) <= numeric[-1] or grid.delimiter == " "
    )


def _numbers_under_empty_corner(grid: Grid) -> bool:
    """Tell whether this is how pandas saves an array: ",0,1" above the rows' numbers."""
    row = grid.row(0)
    numbers = [cell for cell in row if is_number(cell)]
    return (
        not row[0]
        and numbers[:1] == ["0"]
        and counts_up(numbers)
        and all_differ(grid.cells[:, 0])
        and (bool(np.strings.isdigit(grid.cells[1:, 0]).all()) and len(grid) > 2)
    )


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


def _refuse_doubtful_top(titles: Grid, body: Grid, numeric: list[int], options: Options) -> None:
    """Refuse a file with no header of words, if it may have one all the same."""
    pairs = body.delimiter == "," and body.cells.shape[1] == 2 and not options.delimiter
    if pairs and len(titles) and np.strings.isdigit(np.strings.lstrip(body.cells, "-")).all():
        raise InputError(
            f"{body.file}:{body.lines[0]}: {quoted(','.join(body.row(0)))} may be one number or two. "
            f"Say {option('decimal', 'comma')} for one, or {option('delimiter', 'comma')} for two."
        )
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


def _to_sheet(body: Grid, names: list[str] | None, header_width: int | None) -> Sheet:
    filled = np.flatnonzero((body.cells != "").any(axis=0))
    width = int(filled[-1]) + 1
    usual = int(np.bincount(body.widths).argmax()) if len(body) > 2 else int(body.widths[-1])
    # An empty cell at the end of a row is a missing value or padding; a row of another length is a fault.
    uneven = (body.widths < min(usual, width)) | (body.cells[:, usual:] != "").any(axis=1)
    if uneven.any():
        raise _uneven(body, int(uneven.argmax()), min(usual, width))
    if names is not None:
        if header_width == width - 1:
            names = ["", *names]
        if len(names) > usual or (header_width or width) < width - 1:
            raise InputError(
                f"{body.file}: the header has {counted(len(names), 'name')}, and the rows below it have "
                f"{counted(width, 'value')}. "
                f"If it is a title, say {option('skip_rows', int(body.lines[0]) - 1)}."
            )
        width = max(width, len(names))
        names = [*names, *[""] * (width - len(names))]
    used = sorted({*filled.tolist(), *(column for column, name in enumerate(names or ()) if name)})
    return Sheet(
        body.file,
        columns=[body.cells[:, column] for column in used],
        names=names and [names[column] for column in used],
        lines=body.lines,
        delimiter=body.delimiter,
        notes=body.notes,
    )


def _uneven(body: Grid, row: int, width: int) -> InputError:
    if len(body) > 2 and counts_up(np.sort(body.widths)):
        hint = f"If this is a triangle of distances, say {option('distances', True)}."
    elif row == 0:
        hint = f"If it is no part of the data, say {option('skip_rows', int(body.lines[0]))}."
    elif row == len(body) - 1:
        hint = f"If it is a footer, say {option('skip_footer', 1)}."
    else:
        hint = "Correct it or, if the columns were told apart wrongly, set `delimiter` (--delimiter)."
    return InputError(
        f"{body.file}:{body.lines[row]}: row {row + 1} has {counted(int(body.widths[row]), 'value')}, "
        f"and other rows have {width}. {hint}"
    )
