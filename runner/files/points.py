"""Which columns of a sheet are the points' features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from runner.core.errors import InputError
from runner.files.numbers import is_missing, is_number
from runner.files.options import Options, option, quoted
from runner.files.sheet import TEXT, Sheet, all_differ, counts_up

# What R, pandas and readr write above the rows' names.
_NO_NAME = frozenset({"", "unnamed: 0", "__index_level_0__", "rownames", "row.names", "...1"})
_IDENTIFIERS = frozenset({"id", "index", "idx", "row", "no", "no.", "nr", "#"})


def set_row_names_aside(sheet: Sheet, options: Options) -> Sheet:
    unnamed = bool(sheet.names) and sheet.names is not None and sheet.names[0].casefold() in _NO_NAME
    if options.row_names or (options.row_names is None and unnamed and len(sheet.columns) > 1):
        return sheet.with_row_names()
    return sheet


def choose_features(
    sheet: Sheet, words: Sequence[str] | None, label_column: int | None, options: Options
) -> list[int]:
    """Return the columns that the user picks, or else all but the labels."""
    if words is not None:
        features = [_pick(sheet, str(word), label_column) for word in words]
        if len(set(features)) < len(features):
            raise InputError(f"columns: a column is given twice in {', '.join(map(str, words))}.")
    else:
        features = [column for column in range(len(sheet.columns)) if column != label_column]
        if options.row_names is None and len(features) > 1 and features[0] == 0:
            _refuse_row_numbers(sheet)
        for column in features:
            _refuse_text(sheet, column, labelled=label_column is not None)
    if not features:
        raise InputError(f"{sheet.file} has no column left for the points' coordinates.")
    return features


def _pick(sheet: Sheet, word: str, label_column: int | None) -> int:
    column = sheet.named(word)
    if column is None:
        column = sheet.numbered(word)
    if column is None:
        raise InputError(f"columns: {quoted(word)} is not a column of {sheet.file}. {sheet.choices(word)}")
    if column == label_column:
        raise InputError(f"columns: {sheet.title(column)} holds the labels, so it cannot be a feature too.")
    return column


def _refuse_row_numbers(sheet: Sheet) -> None:
    first = sheet.columns[0]
    if sheet.lines is None and sheet.names is None:
        return
    named = sheet.name(0).casefold() in _IDENTIFIERS and all_differ(first)
    if named or (sheet.rows >= 10 and str(first[0]) in ("0", "1") and counts_up(first)):
        raise InputError(
            f"{sheet.file}: {sheet.title(0)} looks like the rows' numbers or names. Say "
            f"{option('row_names', True)} to set it aside, or {option('row_names', False)} for a feature."
        )


def _refuse_text(sheet: Sheet, column: int, *, labelled: bool) -> None:
    cells = sheet.columns[column]
    if cells.dtype != TEXT:
        return
    sample = [cell for cell in cells[-50:].tolist() if not is_missing(cell)]
    # Outside delimited text, a column of text is declared as such, even if its words are 1, 2 and 3.
    if not sample or (sheet.lines is not None and any(map(is_number, sample))):
        return
    ways = [] if labelled else [f"if it holds the labels, say {option('labels', quoted(sheet.name(column)))}"]
    if column == 0 and sheet.row_names is None:
        ways.append(f"if it names the rows, say {option('row_names', True)}")
    ways.append("to leave it out, list the features in `columns` (--columns)")
    advice = "; ".join(ways)
    raise InputError(
        f"{sheet.file}: {sheet.title(column)} holds text or categories, such as {quoted(sample[-1])}. "
        f"{advice[0].upper()}{advice[1:]}."
    )


def refuse_table(sheet: Sheet, values: NDArray[np.float64]) -> None:
    """Refuse points that have every mark of a distance table."""
    if len(values) < 3 or values.shape[0] != values.shape[1] or values.diagonal().any() or not values.any():
        return
    if (values >= 0).all() and np.allclose(values, values.T):
        raise InputError(
            f"{sheet.file} is square and symmetric with zeros on its diagonal, like a table of distances. "
            f"Say {option('distances', True)} or, if its rows are points, list their `columns` (--columns)."
        )


def missing_value(sheet: Sheet, features: Sequence[int], values: NDArray[np.float64]) -> InputError:
    gaps = np.isnan(values)
    row, position = np.argwhere(gaps)[0]
    others = int(gaps.any(axis=1).sum()) - 1
    more = f" Rows with missing values: {others + 1:,} of {len(values):,}." if others else ""
    return InputError(
        f"{sheet.place(row)} has no value in {sheet.title(features[position])}.{more} "
        f"Say {option('drop_missing', True)} to leave such rows out."
    )
