"""Powers and logarithms, eight at a time. The system's are not vector code, and round as the CPU does."""

import math

from runner.kernels.compiling import Floats, inline, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    largest,
    load_inside,
    maximum,
    multiply_add,
    reinterpret,
    repeat,
    sqrt,
    store_inside,
    where,
)

ONE = 0x3FF0000000000000
"""The bits of 1.0."""
_ARTANH = tuple(1 / (2 * i + 1) for i in reversed(range(10)))
_EXPONENTIAL = tuple(1 / math.factorial(i) for i in reversed(range(13)))
_TO_WHOLE = 1.5 * 2.0**52
"""Adding this rounds to a whole number, and leaves it in the lowest bits."""
_MOST_MULTIPLIED = 8


@inline
def series(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Return a polynomial's value. The highest power's coefficient comes first."""
    value = repeat(coefficients[0])
    for index in range(1, len(coefficients)):
        value = multiply_add(value, x, coefficients[index])
    return value


@inline
def log(x: Lanes) -> Lanes:
    """Return ln x = e·ln 2 + 2·artanh((m − 1)/(m + 1)), where x = m·2^e and m is near 1."""
    pattern = reinterpret(x)
    exponent = reinterpret((pattern >> 52) | 0x4330000000000000) - (2.0**52 + 1023)
    mantissa = reinterpret((pattern & 0xFFFFFFFFFFFFF) | ONE)
    high = mantissa > math.sqrt(2.0)
    mantissa, exponent = where(high, mantissa * 0.5, mantissa), where(high, exponent + 1.0, exponent)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return multiply_add(exponent, math.log(2.0), (z + z) * series(_ARTANH, z * z))


@step
def raise_shares(values: Floats, power: float) -> None:
    """Replace each positive value by a power of its share of the largest, which cannot overflow.

    values: padded to whole lanes.
    """
    most = repeat(1e-300)
    for start in range(0, len(values), WIDTH):
        most = maximum(most, load_inside(values, start))
    unit, halves = 1 / largest(most), int(min(2 * power, 2 * _MOST_MULTIPLIED))
    if halves == 2 * power:
        for start in range(0, len(values), WIDTH):
            value = load_inside(values, start)
            raised = sqrt(value * unit) if halves % 2 else repeat(1.0)
            for _ in range(halves // 2):
                raised *= value * unit
            store_inside(values, start, where(value > 0, raised, 0.0))
        return
    for start in range(0, len(values), WIDTH):
        value = load_inside(values, start)
        store_inside(values, start, where(value > 0, log(value * unit) * power, -math.inf))
    for start in range(0, len(values), WIDTH):  # in two passes, the CPU overlaps more of the long series
        store_inside(values, start, _exp(load_inside(values, start)))


@inline
def _exp(x: Lanes) -> Lanes:
    """Return eˣ = 2ⁿ·eʳ for x ≤ 0, where r is near 0."""
    whole = multiply_add(x, 1 / math.log(2.0), _TO_WHOLE)
    rest = multiply_add(whole - _TO_WHOLE, -math.log(2.0), x)
    return where(x > -708.0, series(_EXPONENTIAL, rest) * reinterpret((reinterpret(whole) + 1023) << 52), 0.0)
