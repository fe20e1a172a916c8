"""The commands `new` and `schema`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.app import app
from runner.core.errors import InputError, writing


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")] = Path(
        "experiment.yaml"
    ),
    measure: Annotated[str, typer.Option(metavar="NAME", help="What it measures.")] = "seeding-hit",
) -> None:
    """Write a starter experiment, and beside it the schema that gives completion in editors."""
    from runner.spec.starter import SCHEMA_FILE, starter

    text = starter(measure)
    if file.exists():
        raise InputError(f"{file} exists, and is left alone. Name another file.")
    with writing(file):
        file.write_text(text, "utf-8")
        file.with_name(SCHEMA_FILE).write_text(_schema(), "utf-8")
    print(
        f"Wrote {file} and {file.with_name(SCHEMA_FILE)}.\nNext: "
        f"{shlex.join(['axiomsweep', 'run', str(file)])}"
    )


@app.command()
def schema() -> None:
    """Print the JSON Schema of an experiment file."""
    print(_schema())


def _schema() -> str:
    from runner.measures.catalogue import built_in
    from runner.spec.schema import experiment_schema

    return json.dumps(experiment_schema(built_in()), indent=1)
