"""A user's file of methods: the decorators that it uses, and how its source travels and runs."""

import contextlib
import contextvars
import functools
import hashlib
import linecache
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from runner.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Defined = dict[tuple[str, str], Callable[..., Any]]

_DEFINED: contextvars.ContextVar[Defined | None] = contextvars.ContextVar("defined", default=None)


class PluginError(InputError):
    """Code that is not ours raised, or returned what it must not. The message names the author's line."""


def _decorator(kind: str, name: str) -> Callable[[Function], Function]:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f'give the method a name, as in @runner.{kind}("my-{kind}")')

    def decorate(function: Function) -> Function:
        defined = _DEFINED.get()
        if defined is not None and defined.setdefault((kind, name), function) is not function:
            raise ValueError(f'the {kind} "{name}" is defined twice')
        return function

    return decorate


def seeding(name: str) -> Callable[[Function], Function]:
    """Name a function of (points, k, rng) that returns k row numbers. Its file goes under `plugins`."""
    return _decorator("seeding", name)


def algorithm(name: str) -> Callable[[Function], Function]:
    """Name a function of (points, k, rng) that returns a label for each row, or None to decline."""
    return _decorator("algorithm", name)


def transform(name: str) -> Callable[[Function], Function]:
    """Name a function of (points, labels, shrink, rng) that returns the moved points, or None to abstain."""
    return _decorator("transform", name)


def data(name: str) -> Callable[[Function], Function]:
    """Name a function of (n, k, rng) that returns points (n, dim) and their labels."""
    return _decorator("data", name)


def measure(name: str) -> Callable[[Function], Function]:
    """Name a function of (rng) that returns a dict of numbers, the headline first, or None to abstain."""
    return _decorator("measure", name)


@dataclass(frozen=True)
class PluginFile:
    """It is pickled as its source, and runs once in each process, as a module named by its hash."""

    name: str
    source: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @functools.cached_property
    def functions(self) -> Defined:
        return _run(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.name, self.source)

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an exception into a PluginError that names the last line of this file that it passed."""
        try:
            yield
        except SyntaxError as error:
            raise PluginError(f"{self.name}:{error.lineno}: SyntaxError: {error.msg}") from None
        except (Exception, SystemExit) as error:
            lines = [
                line
                for frame, line in traceback.walk_tb(error.__traceback__)
                if frame.f_code.co_filename == self.name
            ]
            where = f"{self.name}:{lines[-1]}" if lines else self.name
            raise PluginError(f"{where}: {type(error).__name__}: {error}") from error


@functools.cache
def _run(file: PluginFile) -> Defined:
    module, defined = types.ModuleType(f"axiomsweep_plugin_{file.digest[:16]}"), Defined()
    module.__file__, sys.modules[module.__name__] = file.name, module
    linecache.cache[file.name] = (len(file.source), None, file.source.splitlines(keepends=True), file.name)
    token = _DEFINED.set(defined)
    try:
        with file.blamed(), contextlib.redirect_stdout(sys.stderr):
            exec(compile(file.source, file.name, "exec", dont_inherit=True), vars(module))
    finally:
        _DEFINED.reset(token)
    return defined


def _arrive(name: str, source: str) -> PluginFile:
    """Run the file at once, so that a worker that lacks one of its imports is kept out of the run."""
    file = PluginFile(name, source)
    _run(file)
    return file
