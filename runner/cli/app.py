"""The application, how a command is declared, and the options that several commands share.

An option reaches its command as a keyword that is named as in Python, so most are simply handed on.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Function = Callable[..., None]
REQUIRED = inspect.Parameter.empty

app = typer.Typer(
    help="Sweep clustering experiments over parameters and seeds, and analyse the stored cubes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(
    job: str, *parameters: inspect.Parameter, name: str | None = None
) -> Callable[[Function], Function]:
    """Make a function a command with these parameters, which --help lists under the heading `job`."""

    def add(function: Function) -> Function:
        vars(function)["__signature__"] = inspect.Signature(parameters)
        function.__annotations__ = {each.name: each.annotation for each in parameters}
        return app.command(name, rich_help_panel=job)(function)

    return add


def argument(
    name: str, kind: Any, metavar: str | None, text: str, default: Any = REQUIRED
) -> inspect.Parameter:
    return _parameter(name, kind, typer.Argument(metavar=metavar, help=text), default)


def option(
    flags: str, kind: Any, metavar: str | None, text: str, default: Any = None, *, name: str = "", **more: Any
) -> inspect.Parameter:
    """flags: such as "-o --out" or "--title/--no-title". Without `name`, the first long one is it."""
    name = name or flags.partition("--")[2].split()[0].partition("/")[0].replace("-", "_")
    return _parameter(name, kind, typer.Option(*flags.split(), metavar=metavar, help=text, **more), default)


def switch(flags: str, text: str, default: bool | None = False, **more: Any) -> inspect.Parameter:
    return option(flags, bool, None, text, default, **more)


def repeated(flags: str, metavar: str, text: str, default: Any = (), **more: Any) -> inspect.Parameter:
    return option(flags, list[str], metavar, text, default, show_default=False, **more)


def _parameter(name: str, kind: Any, info: Any, default: Any) -> inspect.Parameter:
    annotation = Annotated[kind, info]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


EXPERIMENT = argument("experiment", Path, "EXPERIMENT", "The experiment's YAML file.")
CUBE = argument("cube", str, "CUBE", "A stored cube.")
OUT = option("--out", str, "CUBE", "The cube. By default it goes in results/.")
SET = repeated("--set", "NAME=VALUE", "Change a parameter. A YAML list or range makes an axis.")
OVERWRITE = switch("--overwrite", "Discard the cube that is there.")
JSON = switch("--json", "Print JSON in place of text.", name="as_json")
OF_A_RUN = (
    option("--seeds", int, "N", "Trials in each cell, in place of the file's."),
    SET,
    option("--workers", int, "N", "How many local cores to use, or the size of a named profile."),
    option("--cluster", Path, "FILE", "The cluster file. By default, ./cluster.yaml."),
    option("--profile", str, "NAME", "Which of its profiles to use."),
)


def _print_version(wanted: bool) -> None:
    if wanted:
        import importlib.metadata

        print(f"axiomsweep {importlib.metadata.version('axiomsweep')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
