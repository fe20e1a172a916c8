"""Each format that data may come in, told by its content and read by its library."""

import contextlib
import csv
import io
import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from runner.core.errors import InputError, suggest
from runner.files import arff, libsvm, phylip, storage, tsplib, unpacking
from runner.files.frames import sheet_of
from runner.files.numbers import is_number
from runner.files.options import Options, option, quoted
from runner.files.sheet import TEXT, Sheet
from runner.files.text import Text, decode

_UNSUPPORTED = {
    b"\x89HDF": "an HDF5 file",
    b"MATLAB 7.3": "in MATLAB's HDF5 format, unlike what `save -v7` writes",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
}
_OCTAVE_TYPE = re.compile(r"^# name: .*[\r\n]+# type: ([\w ]+)", re.MULTILINE)


def load(path: Path, options: Options, spoken_for: Collection[str] = ()) -> Sheet | Text:
    """Return a file's columns if its format defines them, and otherwise its text.

    spoken_for: names that, in a file of several arrays, mean the labels or the weights.
    """
    file, content = path.name, storage.read_bytes(path)
    for signature, kind in _UNSUPPORTED.items():
        if content.startswith(signature):
            raise InputError(f"{file} is {kind}. Save the data as CSV, NPY or Parquet.")
    if content.startswith(b"\x93NUMPY"):
        with _read_as(file, "a whole NPY file of plain numbers or text"):
            return _sheet(file, np.load(io.BytesIO(content), allow_pickle=False))
    if content.startswith(b"PK\x03\x04") and _is_npz(file, content):
        with _read_as(file, "a whole NPZ file of plain numbers or text"):
            return _one_of(file, dict(np.load(io.BytesIO(content), allow_pickle=False)), options, spoken_for)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        with _read_as(file, "a readable workbook"):
            return _workbook(file, _unpacked("workbook", content), options)
    if content.startswith(b"MATLAB 5"):
        with _read_as(file, "a readable MATLAB file"):
            return _one_of(file, _unpacked("MATLAB", content), options, spoken_for)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content):
        from runner.files import parquet  # its library is large

        with _read_as(file, "a readable Parquet file"):
            return parquet.read(file, _unpacked("Parquet", content))
    text = decode(file, content, options.encoding)
    if text.top.lstrip().startswith("%%MatrixMarket"):
        with _read_as(file, "a readable Matrix Market file"):
            return _matrix_market(text)
    return arff.read(text) if arff.SIGNATURE.search(text.top) else text


def recognise(text: Text, options: Options) -> Sheet | None:
    """Read text that is TSPLIB, LIBSVM or PHYLIP, unless the user has described its layout otherwise."""
    if options.skip_rows or options.skip_footer or text.delimiter:
        return None
    if _OCTAVE_TYPE.search(text.top) and (kinds := _OCTAVE_TYPE.findall(text.content)) != ["matrix"]:
        raise InputError(
            f"{text.file} holds Octave's variables, of type {quoted(', '.join(kinds))}. "
            "Save one full matrix by itself, or all with `save -v7`."
        )
    picks_columns = options.columns is not None
    if tsplib.SIGNATURE.search(text.top):
        sheet = tsplib.read(text)
        numbered = sheet.holds == "points" and options.row_names is None and not picks_columns
        return sheet.with_row_names() if numbered else sheet
    if libsvm.has_signature(text.top):
        return libsvm.read(text)
    return None if options.header or options.row_names is False or picks_columns else phylip.read(text)


def load_bundled(source: str) -> Sheet:
    """Return a set that comes with scikit-learn, with its labels in the last column."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{source.removeprefix('sklearn:')}")()
    labels = np.asarray(bunch.target_names)[bunch.target].astype(TEXT)
    names = [*bunch.feature_names, "target"]
    return Sheet(source, [*bunch.data.T, labels], names, holds="points", target=len(names) - 1)


@contextlib.contextmanager
def _read_as(file: str, kind: str) -> Iterator[None]:
    """Blame the file for whatever its library raises, since none has one class of errors for damage."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise InputError(f"{file} is not {kind}: {quoted(error)}.") from error


def _sheet(file: str, array: Any) -> Sheet:
    if array.ndim:
        storage.check_size(file, array.shape[0], array.shape[1] if array.ndim > 1 else 1)
    return sheet_of(array, file)


def _is_npz(file: str, content: bytes) -> bool:
    with _read_as(file, "a readable workbook or NPZ file"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        storage.check_unpacked_size(file, sum(member.file_size for member in archive.infolist()))
        return all(name.endswith(".npy") for name in archive.namelist())


def _chosen(file: str, names: list[str], noun: str, options: Options) -> str:
    """Return the name of the one sheet or array that is meant."""
    if not names:
        raise InputError(f"{file} holds no data.")
    if options.sheet in names:
        return str(options.sheet)
    if options.sheet is not None:
        advice = suggest(options.sheet, [quoted(name)[1:-1] for name in names])
        raise InputError(f"sheet: {file} has no {noun} {quoted(options.sheet)} with data. {advice}")
    if len(names) > 1:
        raise InputError(
            f"{file} holds {len(names):,} {noun}s, {quoted(', '.join(names))}. "
            f"Name the one with the data, as in {option('sheet', quoted(names[0]))}."
        )
    return names[0]


def _one_of(file: str, arrays: Mapping[str, Any], options: Options, spoken_for: Collection[str]) -> Sheet:
    """Return the array of the data, with those of the labels and the weights beside it."""
    names = [name for name in arrays if name not in spoken_for and np.ndim(arrays[name])]
    name = _chosen(file, names, "array", options)
    beside = {other: _sheet(f"{file}'s {other}", arrays[other]) for other in arrays if other in spoken_for}
    sheet = replace(_sheet(file, arrays[name]), beside=beside)
    return sheet.noting(f"array {quoted(name)}") if len(arrays) > 1 else sheet


def _unpacked(kind: str, content: bytes) -> Any:
    """Return what `unpacking` makes of a file in a process of its own, or raise ValueError."""
    command = [sys.executable, "-P", unpacking.__file__, kind, str(storage.MAX_ROWS), str(storage.MAX_CELLS)]
    child = subprocess.run(command, input=content, capture_output=True, check=False)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].rpartition("Error: ")[2]
        raise ValueError(said if child.returncode == 1 else "it is damaged, or too large")
    return pickle.loads(child.stdout)


def _matrix_market(text: Text) -> Sheet:
    from scipy.io import mminfo, mmread

    content = "".join(f"{line}\n" for _, line in text.filled_lines()).encode()
    rows, columns, entries, *_ = mminfo(io.BytesIO(content))
    storage.check_size(text.file, rows, columns)
    if entries > rows * columns:
        raise ValueError("it has more entries than cells")
    return _sheet(text.file, mmread(io.BytesIO(content))).noting("Matrix Market")


def _workbook(file: str, sheets: Mapping[str, list[list[object]]], options: Options) -> Text:
    """Return a sheet as delimited text, since people lay out both alike: with titles, units and notes."""
    names = list(sheets)
    if options.sheet is None:  # a sheet with no number in it is only notes
        names = [name for name in names if _has_numbers(sheets[name])] or names
    name, stream = _chosen(file, names, "sheet", options), io.StringIO()
    csv.writer(stream, delimiter=";").writerows(map(_as_text, row) for row in sheets[name])
    return Text(file, stream.getvalue(), (f"sheet {quoted(name)}",), delimiter=";")


def _has_numbers(rows: Iterable[Iterable[object]]) -> bool:
    return any(is_number(str(cell)) for row in rows for cell in row)


def _as_text(cell: object) -> str:
    """Write a number so that it can be read in one way only: 1.231 might be a thousand and more."""
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
