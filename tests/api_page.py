"""The entries of docs/api.md, made from the public names' signatures and docstrings."""

import ast
import dataclasses
import inspect
import itertools
import re

import runner

_NAMED = re.compile(r"^(\w+(?:, \w+)*): ", re.MULTILINE)


def api_entry(name):
    """Return a function's call and summary, or a record's summary and fields."""
    thing = getattr(runner, name)
    summary, _, rest = inspect.cleandoc(thing.__doc__).partition(">>>")[0].partition("\n\n")
    if dataclasses.is_dataclass(thing):
        fields = _documented(rest) or _fields(thing)
        return "\n".join([f"- `{name}`: {_escaped(summary)}", *_field_items(fields)])
    if inspect.isclass(thing) and issubclass(thing, Exception | list):
        bases = ", ".join(each.__name__ for each in thing.__bases__)
        return f"- `{name}({bases})`: {_escaped(summary)}"
    signature = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = signature.replace(parameters=bare, return_annotation=signature.empty)
    return f"- `{name}{call}`\\\n  {_escaped(summary)}"


def _documented(prose):
    """Return the fields that a docstring describes, in lines such as `interval, seeds: …`."""
    _, *parts = _NAMED.split(prose)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _fields(record):
    """Return each public field and property of a dataclass, with the docstring that it has."""
    body = ast.parse(inspect.getsource(record)).body[0].body
    found = {}
    for node, after in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            found[node.target.id] = after.value.value if isinstance(after, ast.Expr) else ""
        elif isinstance(node, ast.FunctionDef) and isinstance(vars(record)[node.name], property):
            found[node.name] = ast.get_docstring(node) or ""
    return found


def _field_items(fields):
    items = [f"  - `{name}`: {_escaped(text)}" for name, text in fields.items() if text]
    if others := [f"`{name}`" for name, text in fields.items() if not text]:
        items.append(f"  - {', '.join(others)}")
    return items


def _escaped(text):
    return re.sub(r"(`[^`]*`)|([<*])", lambda match: match[1] or f"\\{match[2]}", " ".join(text.split()))
