"""Each format that data may come in, told by its content and read by one library."""

import glob
import io
import re
import tempfile
from pathlib import Path

import numpy as np

from runner.core.errors import InputError
from runner.files import storage
from runner.files.options import quoted
from runner.files.sheet import TEXT, Column, Sheet
from runner.files.text import Text, decode

_ARFF = re.compile(r"^[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_UNSUPPORTED = {
    b"PK\x03\x04": "a workbook, an NPZ file or another ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB ": "a MATLAB file",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
}
_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def load(path: Path, encoding: str | None) -> Sheet | Text:
    """Return a file's columns if its format defines them, and otherwise its text."""
    content = storage.read_bytes(path)
    if content.startswith(b"\x93NUMPY"):
        return _npy(path.name, content)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content):
        return _parquet(path.name, content)
    for signature, kind in _UNSUPPORTED.items():
        if content.startswith(signature):
            raise InputError(f"{path.name} is {kind}. Save the data as CSV, NPY or Parquet.")
    text = decode(path.name, content, encoding)
    return _arff(path.name, text.content) if _ARFF.search(text.content[:100_000]) else text


def load_bundled(source: str) -> Sheet:
    """Return a set that comes with scikit-learn, with its labels in the last column."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{source.removeprefix('sklearn:')}")()
    labels = np.asarray(bunch.target_names)[bunch.target].astype(TEXT)
    return Sheet(source, [*bunch.data.T, labels], [*bunch.feature_names, "target"])


def _column(file: str, values: Column) -> Column:
    if values.dtype.kind in "iuf":
        return np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.asarray(values)
    if values.dtype.kind in "cV":
        raise InputError(
            f"{file} holds values of type {values.dtype}, and only real numbers can be clustered."
        )
    if values.dtype.kind == "b":
        return _column(file, values.astype(np.int8))
    cells = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in values.tolist()]
    return np.array(["" if cell is None else str(cell).strip() for cell in cells], dtype=TEXT)


def _sheet(file: str, columns: list[Column], names: list[str] | None) -> Sheet:
    if not columns or not len(columns[0]):
        raise InputError(f"{file} holds no data.")
    return Sheet(file, [_column(file, column) for column in columns], names)


def _npy(file: str, content: bytes) -> Sheet:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
        if array.dtype.kind == "U":
            array = array.astype(TEXT)
    except Exception as error:  # a damaged header raises whatever Python's own parser raises
        raise InputError(f"{file} is not a whole NPY file of plain numbers or text: {error}.") from error
    if array.dtype.names and array.ndim == 1 and not any(array[name].ndim > 1 for name in array.dtype.names):
        return _sheet(file, [array[name] for name in array.dtype.names], list(array.dtype.names))
    if array.ndim == 1:
        return _sheet(file, [array], None)
    if array.ndim != 2:
        raise InputError(f"{file} has the shape {array.shape}. Save it with one row for each point.")
    storage.check_size(file, *array.shape)
    return _sheet(file, list(array.T), None)


def _parquet(file: str, content: bytes) -> Sheet:
    import duckdb

    # DuckDB takes a path for a pattern or a URL, so it sees only a copy with a plain name.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        copy = Path(folder, "data.parquet")
        copy.write_bytes(content)
        try:
            table = database.read_parquet(glob.escape(str(copy)), hive_partitioning=False)
            storage.check_size(file, *table.shape)
            columns = dict(table.fetchnumpy())
        except duckdb.Error as error:
            raise InputError(f"{file} is a damaged or incomplete Parquet file.") from error
    names = sorted(columns, key=lambda name: name != "__index_level_0__")  # pandas stores row names last
    return _sheet(file, [np.asanyarray(columns[name]) for name in names], names)


def _arff(file: str, text: str) -> Sheet:
    from scipy.io import arff

    storage.check_lines(file, text)
    try:
        records, header = arff.loadarff(io.StringIO(text, newline=None))
    except (arff.ArffError, ValueError, NotImplementedError, IndexError, StopIteration) as error:
        raise InputError(
            f"{file} cannot be read as ARFF: {quoted(error)}. It must be dense, with numeric attributes "
            "and nominal ones in ASCII; otherwise save it as CSV."
        ) from error
    names = header.names()
    return _sheet(file, [records[name] for name in names], [name.strip("'\"") for name in names])
