"""The command `show`, and the table that ends a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from runner.cli.app import CubePath, app


def print_summary(path: str, labels: Mapping[str, Sequence[Any]]) -> None:
    """Print the headline of the cells with these labels, shortened to fit a screen."""
    from runner.cube.layout import variables_of
    from runner.cube.reading import open_cube

    cube = open_cube(path).sel({axis: list(values) for axis, values in labels.items()})
    columns = [*variables_of(cube.attrs)[0].summaries, "trials"]
    summary = cube[columns].reset_coords(drop=True)
    print((summary if labels else summary.expand_dims("cell")).to_dataframe().to_string(max_rows=20))


@app.command()
def show(cube: CubePath) -> None:
    """Print rates with their intervals, one row a cell."""
    print_summary(cube, {})
