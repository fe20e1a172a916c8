"""From a name in an experiment to a method and a measure."""

from pathlib import Path

from runner.core.errors import suggest
from runner.core.measure import Measure, Variable
from runner.core.registry import Method, Registry
from runner.measures.batched import BatchedMeasure
from runner.measures.real_data import real_data
from runner.spec.values import Mistake


def find_method(registry: Registry, kind: str, name: str, folder: Path) -> Method:
    """Return the named method, adding it to the registry if it is a file. Raise Mistake if there is none."""
    if (kind, name) not in registry.methods:
        is_path = any(mark in name for mark in "./\\") or (folder / name[:200]).is_file()
        if kind != "data" or not is_path:
            noun = {"data": "a data family or a file", "algorithm": "an algorithm"}.get(kind, f"a {kind}")
            raise Mistake(f'"{name}" is not {noun}. {suggest(name, registry.names(kind))}')
        registry.add(real_data(name, folder))
    return registry.methods[kind, name]


def first_methods(measure: Method) -> tuple[str, ...]:
    """Return the kinds of method that a measure uses without naming them among its parameters."""
    return ("data",)


def make_measure(method: Method, variables: tuple[Variable, ...], registry: Registry) -> Measure:
    return BatchedMeasure(method.name, variables, registry)
