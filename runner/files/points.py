"""Which columns of a sheet are the points' features."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from runner.core.errors import InputError
from runner.files.numbers import is_missing, is_number, is_value, starts_as_number
from runner.files.options import Options, option, quoted
from runner.files.sheet import ID_HEADING, NAME_HEADING, NO_NAME, TEXT, Sheet, counts_up

_LABEL_TITLES = ("label", "labels", "class", "cluster", "target")
_WEIGHT_TITLES = ("weights", "sample_weight", "sample_weights")
_DATE = re.compile(
    r"(\d{4}([-/])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3(\d\d){1,2}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"([ T].*)?|NaT"
)


def set_row_names_aside(sheet: Sheet, options: Options) -> Sheet:
    """Take away the first column if the user says so, and any first ones with a heading that is none."""
    if sheet.target is not None or sheet.holds == "distances" or options.row_names is False:
        return sheet
    # Where an index names the rows already, that is what the user means, unless the first column does too.
    if options.row_names and (sheet.row_names is None or (sheet.holds is None and _names_rows(sheet))):
        sheet = sheet.with_row_names()
    while sheet.names and any(sheet.names[1:]) and NO_NAME.fullmatch(sheet.names[0]):
        sheet = sheet.with_row_names()
    return sheet


def choose_features(
    sheet: Sheet, taken: Mapping[int, str], options: Options, *, labelled: bool
) -> tuple[list[int], list[int]]:
    """Return the features, and the columns of text that are passed over.

    taken: the columns of the labels and the weights.
    """
    if options.columns is not None:
        features, text = [_pick(sheet, str(word), taken) for word in options.columns], []
        if len(set(features)) < len(features):
            raise InputError(f"columns: a column is given twice in {', '.join(map(str, options.columns))}.")
    else:
        others = [column for column in range(len(sheet.columns)) if column not in taken]
        features = [column for column in others if not _is_text(sheet, column)]
        text = sorted(set(others) - set(features))
        for column in text:
            _check_remarks(sheet, column, labelled=labelled)
        if options.row_names is not False and sheet.holds is None and len(features) > 1:
            _refuse_row_numbers(sheet, features, options)
        if not labelled:
            _refuse_labels(sheet, features)
        if "weights" not in taken.values():
            _refuse_weights(sheet, features)
    if not features:
        raise InputError(f"{sheet.file} has no column left for the points' coordinates.")
    return features, text


def _pick(sheet: Sheet, word: str, taken: Mapping[int, str]) -> int:
    column = sheet.named(word)
    if column is None:
        column = sheet.numbered(word)
    if column is None:
        raise InputError(f"columns: {quoted(word)} is not a column of {sheet.file}. {sheet.choices(word)}")
    if column in taken:
        raise InputError(
            f"columns: {sheet.title(column)} holds the {taken[column]}, so it cannot be a feature too."
        )
    return column


def _names_rows(sheet: Sheet) -> bool:
    """Tell whether the first column looks like the rows' names or numbers."""
    first = sheet.columns[0]
    if NAME_HEADING.fullmatch(sheet.name(0)):
        return True
    if sheet.rows < 3 or not counts_up(first):
        return False
    return bool(re.fullmatch("0[0-9]+", str(first[0]))) or (sheet.rows >= 10 and float(first[0]) in (0, 1))


def _refuse_row_numbers(sheet: Sheet, features: Sequence[int], options: Options) -> None:
    as_feature = f"{option('row_names', False)} for a feature"
    if options.row_names is None and features[0] == 0 and _names_rows(sheet):
        raise InputError(
            f"{sheet.file}: {sheet.title(0)} looks like the rows' numbers or names. Say "
            f"{option('row_names', True)} to set it aside, or {as_feature}."
        )
    for column in features if sheet.names else ():
        if ID_HEADING.fullmatch(sheet.name(column)):
            raise InputError(
                f"{sheet.file}: {sheet.title(column)} looks like the rows' numbers or names. "
                f"To leave it out, list the features in {option('columns')}, or say {as_feature}."
            )


def _refuse_labels(sheet: Sheet, features: Sequence[int]) -> None:
    for name in map(sheet.name, features):
        if name.casefold() in _LABEL_TITLES:
            raise InputError(
                f"{sheet.file}: the column {quoted(name)} seems to hold labels. "
                f"Say {option('labels', name)}, or name the features under {option('columns')}."
            )


def _refuse_weights(sheet: Sheet, features: Sequence[int]) -> None:
    """`weight` may well be a feature beside `height`, but not beside x1 and x2, as our own files have it."""
    names = list(map(sheet.name, features))
    are_axes = sum(bool(re.fullmatch(r"[xyz]|x\d+", name.casefold())) for name in names) == len(names) - 1 > 0
    for name in names:
        if name.casefold() in _WEIGHT_TITLES or (name.casefold() == "weight" and are_axes):
            raise InputError(
                f"{sheet.file}: the column {quoted(name)} seems to hold the points' weights. "
                f"Say {option('weights', name)}, or name the features under {option('columns')}."
            )


def _is_text(sheet: Sheet, column: int) -> bool:
    cells = sheet.columns[column]
    if cells.dtype != TEXT:
        return False
    # Outside delimited text, a column of text is declared as such, even if its words are 1, 2 and 3.
    if sheet.lines is None:
        return True
    if is_number(cells[-1]):
        return False
    words = [cell for cell in set(cells.tolist()) if not is_missing(cell)]
    return not (words and all(map(is_value, words))) and not any(map(is_number, words))


def _check_remarks(sheet: Sheet, column: int, *, labelled: bool) -> None:
    """Refuse a column of text if it could be the labels, or numbers in some disguise."""
    words = [cell for cell in dict.fromkeys(sheet.columns[column].tolist()) if not is_missing(cell)]
    if not words:
        raise InputError(
            f"{sheet.file}: {sheet.title(column)} has no values. "
            f"To leave it out, list the features in {option('columns')}."
        )
    if all(map(_DATE.fullmatch, words)):
        return
    # Some names start with a digit, as the gene 6PGD does. Spoilt numbers, such as "3 cm", mostly do.
    are_names = NAME_HEADING.fullmatch(sheet.name(column)) or 2 * sum(map(starts_as_number, words)) < len(
        words
    )
    if labelled and sheet.names and are_names:
        return
    ways = [] if labelled else [f"if it holds the labels, say {option('labels', quoted(sheet.name(column)))}"]
    if column == 0 and sheet.row_names is None:
        ways.append(f"if it names the rows, say {option('row_names', True)}")
    ways.append(f"to leave it out, list the features in {option('columns')}")
    advice = "; ".join(ways)
    raise InputError(
        f"{sheet.file}: {sheet.title(column)} holds text or categories, such as {quoted(words[0])}. "
        f"{advice[0].upper()}{advice[1:]}."
    )


def refuse_header_as_point(sheet: Sheet, label_column: int) -> None:
    """Refuse a first row such as "400, 410, species", whose label is the only one that never recurs."""
    if sheet.names is not None or sheet.lines is None or sheet.rows < 10:
        return
    first, *others = sheet.columns[label_column].tolist()
    if (
        first not in others
        and not is_number(first)
        and not is_missing(first)
        and min(Counter(others).values()) > 1
    ):
        raise InputError(
            f"{sheet.place(0)} is the only one labelled {quoted(first)}, so it may hold the columns' names. "
            f"Say {option('header', True)} or {option('header', False)}."
        )


def refuse_table(sheet: Sheet, values: NDArray[np.float64]) -> None:
    """Refuse points that have every mark of a distance table."""
    if len(values) < 3 or values.shape[0] != values.shape[1] or values.diagonal().any() or not values.any():
        return
    if (values >= 0).all() and np.allclose(values, values.T):
        raise InputError(
            f"{sheet.file} is square and symmetric with zeros on its diagonal, like a table of distances. "
            f"Say {option('distances', True)} or, if its rows are points, list their {option('columns')}."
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
