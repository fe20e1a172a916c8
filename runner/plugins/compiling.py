"""Compiles a plug-in with `compiled=True` into a loop over the trials of a batch."""

import contextlib
import functools
import hashlib
import inspect
import itertools
import random
import re
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted, overload, register_jitable

from runner.kernels.caching import Cache
from runner.plugins import board, compiled_rng
from runner.plugins.board import KEY_STEP, SEED, STARTED, USUAL
from runner.plugins.bytecode import names_used, plain_instructions
from runner.plugins.compiled_rng import rewind
from runner.plugins.errors import PluginError
from runner.plugins.fingerprints import Fingerprint, is_users, name_of_generator
from runner.plugins.functions import PluginFunction
from runner.plugins.modules import is_users_file

Loop = Callable[..., tuple[list[np.ndarray], list[np.ndarray]]]

_OWN_SOURCE = [Path(file).read_text("utf-8") for file in (__file__, compiled_rng.__file__, board.__file__)]
_kinds: dict[Any, Any] = {}
_CLOCK = time.CLOCK_MONOTONIC
_read_clock = numba.types.ExternalFunction("clock_gettime", numba.int32(numba.int32, numba.intp))


def loop_for(plugin: PluginFunction, columns: int | None, arguments: tuple[Any, ...]) -> Loop:
    """Return the loop for arguments of these types and, if given, for data of just so many columns."""
    if (kinds := _kinds.get(outline := _outline(arguments))) is None:
        kinds = _kinds[outline] = (numba.typeof(arguments),)
    loop = _compile(plugin.function, plugin.bundle.definition, str(plugin), columns, kinds)
    if isinstance(loop, str):
        raise PluginError(loop)
    return loop


def _outline(value: Any) -> Any:
    """Return what decides a value's type in Numba. Building the type takes a tenth of a batch's time."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if type(value) is tuple:
        return tuple(map(_outline, value))
    return compiled_rng.Rng if isinstance(value, compiled_rng.Rng) else numba.typeof(value)


@functools.cache
def _compile(function: Any, definition: str, subject: str, columns: int | None, kinds: Any) -> Loop | str:
    """Return the code, or why there is none. A failure is remembered too, since it takes as long."""
    try:
        digest = _digest(function, definition, columns)
        # Stored code is linked by name, so two different loops must never share one.
        mark = digest or f"{id(function)}_{columns}"
        jitted = _jitted(function, mark, reached := dict[Any, Any]())
        loop = numba.njit(
            _renamed(_over_trials(jitted, columns, any(map(_may_draw_globally, reached))), mark, {})
        )
        if digest:
            loop._cache = Cache("plugin", digest)
        with _checked_bounds():
            compiled: Loop = loop.compile(kinds)
    except Exception as error:  # Numba's own classes do not cover code that it cannot read
        return _explained(error, subject)
    return compiled


def _over_trials(function: Any, columns: int | None, seeds_globals: bool) -> Any:
    def loop(arguments: Any) -> Any:
        data, k, rng, further, memory, seeds, key, answered, shown, spent, now = arguments
        if columns is not None and data.shape[2] != columns:  # this tells LLVM the number
            raise ValueError("the data have another number of columns")
        results, clock = [], np.empty(2, np.int64)
        offset = now - _seconds(clock)
        for trial in range(len(data)):
            rewind(memory, seeds[trial])
            if seeds_globals:  # it takes as long as a small trial
                own_key = (key + seeds[trial] * KEY_STEP) & 0xFFFFFFFF
                np.random.seed(own_key)  # noqa: NPY002
                random.seed(own_key ^ 1 << 31)
            shown[SEED] = seeds[trial]
            shown[STARTED] = started = _seconds(clock) + offset - spent[trial]
            result = function(data[trial], k, rng, *_own(further, trial))
            answered[trial] = result is not None
            if result is not None:
                results.append(_as_array(result))
            shown[STARTED] = 0
            shown[USUAL] = spent[trial] = _seconds(clock) + offset - started
        return _stacked(results, len(data))

    return loop


@register_jitable  # type: ignore[untyped-decorator]
def _stacked(results: Any, trials: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the results and no stack or, if all have one shape, the first and one stack (trials, size).

    Python takes as long to receive an array as a small trial takes.
    """
    stacks, alike = [], len(results) == trials
    for each in results:
        alike &= each.shape == results[0].shape
    if alike:
        stack = np.empty((trials, results[0].size), results[0].dtype)
        for trial in range(trials):
            for place, number in enumerate(results[trial].flat):
                stack[trial, place] = number
        stacks.append(stack)
    return results[:1] if alike else results, stacks


@register_jitable  # type: ignore[untyped-decorator]
def _seconds(clock: Any) -> Any:
    _read_clock(_CLOCK, clock.ctypes.data)
    return clock[0] + 1e-9 * clock[1]


def _own(arguments: Any, trial: int) -> Any:
    """Return a tuple of arguments, with each array replaced by one trial's row of it."""


@overload(_own)
def _choose_own(arguments, trial):  # type: ignore[no-untyped-def]  # Numba compares signatures
    if not len(arguments):
        return lambda arguments, trial: ()
    if isinstance(arguments[0], numba.types.Array):
        return lambda arguments, trial: (arguments[0][trial],) + _own(arguments[1:], trial)  # noqa: RUF005
    return lambda arguments, trial: (arguments[0],) + _own(arguments[1:], trial)  # noqa: RUF005


def _as_array(result: Any) -> Any:
    """Return a result that is not None as an array."""


@overload(_as_array)
def _choose_as_array(result):  # type: ignore[no-untyped-def]
    kind = getattr(result, "type", result)  # that of a result which may be None
    if kind == numba.none:
        return lambda result: np.empty(0)
    if isinstance(kind, numba.types.Array):
        return lambda result: _present(result)
    return lambda result: np.array(_present(result))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _present(typing: Any, result: Any) -> Any:
    kind = getattr(result, "type", result)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, kind, values[0])
        return values[0]

    return kind(kind), lower


def _jitted(function: Any, mark: str, done: dict[Any, Any]) -> Any:
    """Return a compiled copy of a function, which calls such copies of the user's other functions."""
    function = getattr(function, "py_func", function)
    if function not in done:
        names = dict(function.__globals__)
        copy = _renamed(function, f"{mark}_{len(done)}", names)
        done[function] = numba.njit(copy, forceinline=not done)
        for name in names_used(function.__code__, "LOAD_GLOBAL"):
            if _is_users_function(names.get(name)):
                names[name] = _jitted(names[name], mark, done)
    return done[function]


def _renamed(function: Any, mark: str, names: dict[str, Any]) -> Any:
    """Copy a function. It takes keyword-only arguments by position too, as the loop passes them."""
    code, arguments = function.__code__, inspect.signature(function, follow_wrapped=False).parameters.values()
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    defaults = tuple(each.default for each in arguments if each.default is not each.empty)
    copy = types.FunctionType(code, names or function.__globals__, None, defaults, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{mark}"
    return copy


def _may_draw_globally(function: Any) -> bool:
    """Tell whether a function names a global generator, or holds compiled code that we cannot see into."""
    for value in map(function.__globals__.get, names_used(function.__code__, "LOAD_GLOBAL")):
        is_unseen = is_jitted(value) or (inspect.ismodule(value) and is_users(value.__name__))
        if (
            is_unseen
            or value is random
            or value is np.random
            or name_of_generator(getattr(value, "__self__", None))
        ):
            return True
    return bool(function.__closure__) or _asks_for_random(function.__code__)


def _asks_for_random(code: types.CodeType) -> bool:
    """Tell `np.random` from `rng.random`."""
    steps = itertools.pairwise(plain_instructions(code))
    if any(before[0] == "LOAD_GLOBAL" and after == ("LOAD_ATTR", "random") for before, after in steps):
        return True
    return any(_asks_for_random(each) for each in code.co_consts if isinstance(each, types.CodeType))


def _is_users_function(value: object) -> bool:
    return (inspect.isfunction(value) or is_jitted(value)) and is_users(value.__module__)


def _digest(function: Any, definition: str, columns: int | None) -> str | None:
    """Hash all that the code is made from, or return None if that cannot be known.

    Numba freezes the values of globals, which the same source may read from elsewhere another time.
    """
    try:
        fingerprint = Fingerprint(function, "")
    except PluginError:
        return None
    if any(map(is_users, fingerprint.imports)):
        return None
    return hashlib.sha256(repr((fingerprint.digest, definition, columns, _OWN_SOURCE)).encode()).hexdigest()[
        :32
    ]


@contextlib.contextmanager
def _checked_bounds() -> Iterator[None]:
    """Unlike the option of one function, this reaches all that it calls."""
    usual, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, 1
    try:
        yield
    finally:
        numba.config.BOUNDSCHECK = usual


def _explained(error: Exception, subject: str) -> str:
    """Cut Numba's pages down to the cause and the user's line. It tells the innermost of both first."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    named = re.findall(r'File "(.*)", line (\d+):', text)  # Numba makes every path relative
    places = [(file, line) for file, line in named if is_users_file(str(Path(file).resolve()))]
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    cause = lines[0] if lines else type(error).__name__
    if call := re.search(r">>> (.*)", text):
        reason = re.search(r"TypingError: (?!Failed in)(.*)", text)
        cause = reason[1] if reason else f"Numba has no {call[1]}"
    if not places:
        return f"{subject} cannot be compiled: {cause}"
    return f"{':'.join(places[0])}: this line cannot be compiled: {cause}"
