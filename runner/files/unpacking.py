"""The libraries that some damage to a file can crash, each run in a process of its own.

This script takes a format, the most rows and the most values, and turns the file on stdin into a pickle on
stdout. It imports little, to start quickly.
"""

import io
import math
import pickle
import sys


def _parquet(content: bytes, most_rows: int, most_values: int) -> bytes:
    """Return an Arrow stream, which ends soon after either limit is passed."""
    from arro3.core import Table
    from arro3.io import read_parquet, write_ipc_stream

    reader, batches, rows = read_parquet(content), [], 0
    schema = reader.schema
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        if rows > most_rows or rows * len(schema) > most_values:
            break
    stream = io.BytesIO()
    write_ipc_stream(Table.from_batches(batches, schema=schema), stream, compression=None)
    return stream.getvalue()


def _matlab(content: bytes, most_rows: int, most_values: int) -> dict[str, object]:
    """Return the variables, dense. A vector has one dimension."""
    from scipy.io import loadmat, whosmat
    from scipy.sparse import issparse

    shapes = {name: shape for name, shape, _ in whosmat(io.BytesIO(content)) if not name.startswith("__")}
    if sum(map(math.prod, shapes.values())) > most_values:
        raise ValueError(f"it has more than {most_values:,} values, the limit")
    variables = loadmat(io.BytesIO(content), simplify_cells=True)
    found = {name: variables[name] for name in shapes if name in variables}
    for name, matrix in found.items():
        if issparse(matrix):
            matrix.tocsc().check_format(full_check=True)
            found[name] = matrix.toarray()
    return found


def _workbook(content: bytes, most_rows: int, most_values: int) -> dict[str, object]:
    """Return the rows of each sheet that has any."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    if sum((each.end[0] + 1) * (each.end[1] + 1) for each in sheets.values() if each.end) > most_values:
        raise ValueError(f"it has more than {most_values:,} cells, the limit")
    return {name: each.to_python(skip_empty_area=False) for name, each in sheets.items() if each.height}


if __name__ == "__main__":
    unpack = {"Parquet": _parquet, "MATLAB": _matlab, "workbook": _workbook}[sys.argv[1]]
    pickle.dump(unpack(sys.stdin.buffer.read(), *map(int, sys.argv[2:])), sys.stdout.buffer, protocol=5)
