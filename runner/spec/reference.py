"""The registry as tables, for `list` and for the manual. The first row of each is its header."""

from runner.core.identity import as_text
from runner.core.parameters import Limits, Parameter
from runner.core.registry import Registry

Rows = list[tuple[str, ...]]


def method_rows(registry: Registry, kind: str) -> Rows:
    rows: Rows = [("Name", "What it does", "Parameters")]
    for name in registry.names(kind):
        method = registry.methods[kind, name]
        variables = ", ".join(variable.name for variable in method.traits.get("variables", ()))
        summary = f"{method.summary} Records {variables}." if variables else method.summary
        rows.append((name, summary, ", ".join(method.parameters)))
    return rows


def parameter_rows(registry: Registry) -> Rows:
    rows: Rows = [("Name", "Default", "Meaning")]
    for name, parameter in sorted(registry.parameters.items()):
        default = "" if parameter.default is None else as_text(parameter.default)
        rows.append((", ".join([name, *parameter.aliases]), default, parameter.summary + _allowed(parameter)))
    return rows


def _allowed(parameter: Parameter) -> str:
    if parameter.choices:
        return f" ({', '.join(parameter.choices)})"
    if parameter.limits == Limits():
        return ""
    return f" ({parameter.limits.describe('each' if parameter.many else parameter.symbol or parameter.name)})"
