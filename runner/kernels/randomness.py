"""Random numbers that are a pure function of (root seed, stream, seed number, restart, index).

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The root seed is its key, and the other
four numbers are its counter. The logarithm, sine and cosine are series of our own, because the system's are
not vector code and round differently from one CPU to the next.
"""

import enum
import math
from dataclasses import dataclass, replace

import numpy as np

from runner.kernels.compiling import Floats, Indices, inline, kernel, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    load,
    multiply_add,
    positions,
    reinterpret,
    repeat,
    sqrt,
    store,
)
from runner.kernels.powers import ONE, log, series

Address = tuple[int, int, int]
"""The root seed, the stream and the restart, as kernels take them."""

_Words = tuple[Lanes, Lanes, Lanes, Lanes]
_WORD = 0xFFFFFFFF
_SINE = tuple((-1) ** i / math.factorial(2 * i + 1) for i in reversed(range(6)))
_COSINE = tuple((-1) ** i / math.factorial(2 * i) for i in reversed(range(7)))
"""Both are good to 10⁻¹¹, a hundredth of the step between two angles of 32 bits."""
_PARTS = 256


class Stream(enum.IntEnum):
    """The separate sources of randomness in one trial."""

    DATA = 0
    ALGORITHM = 1
    TRANSFORM = 2
    RERUN = 3


@dataclass(frozen=True, slots=True)
class Draws:
    """One stream of random numbers for each trial of a batch. Asking twice gives the same numbers."""

    root_seed: int
    stream: int
    seeds: Indices
    restart: int = 0

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, trials: slice | Indices) -> "Draws":
        return replace(self, seeds=np.ascontiguousarray(self.seeds[trials]))

    @property
    def address(self) -> Address:
        return self.root_seed, int(self.stream), self.restart

    def at_restart(self, restart: int) -> "Draws":
        return replace(self, restart=restart)

    def part(self, number: int) -> "Draws":
        """Return an independent stream, numbered from 1 to 255. Parts may have parts, three deep."""
        return replace(self, stream=(self.stream % 16) + 16 * (self.stream // 16 * _PARTS + number))

    def uniform(self, count: int) -> Floats:
        """Return (trials, count) numbers in [0, 1). A larger count only adds columns."""
        return _uniform(self.address, self.seeds, count)

    def normal(self, count: int) -> Floats:
        """Return (trials, count) standard normal numbers, made of the same bits as `uniform`'s."""
        return _normal(self.address, self.seeds, count)

    def permutation(self, count: int) -> Indices:
        """Return (trials, count) row orders, from a part of the stream that is kept for shuffling."""
        return _permutation(self.part(_PARTS - 1).address, self.seeds, count)

    def generator(self, trial: int) -> np.random.Generator:
        """Return one trial's stream as a NumPy generator, for code that is not ours."""
        counter = [0, self.restart, int(self.seeds[trial]), int(self.stream)]
        return np.random.Generator(np.random.Philox(counter=counter, key=self.root_seed))


@inline
def philox(address: Address, seed: int, index: Lanes) -> _Words:
    """Return the four 32-bit words of each lane's counter (index, restart, seed, stream)."""
    key, stream, restart = address
    keys = key & _WORD, (key >> 32) & _WORD
    # Restarts stay below 2²⁴, which leaves a byte for the upper part of a seed of up to 2⁴⁰.
    words = index, repeat(restart | (seed >> 32) << 24), repeat(seed), repeat(stream)
    zero = np.int64(0)  # a literal would have each call compiled by itself
    # Written out, the rounds' keys are computed once for a whole row. LLVM would keep a loop.
    words = _two_rounds(_two_rounds(_two_rounds(words, keys, zero), keys, zero + 2), keys, zero + 4)
    a, b, c, d = _two_rounds(_two_rounds(words, keys, zero + 6), keys, zero + 8)
    return a & _WORD, b & _WORD, c & _WORD, d & _WORD


@inline
def _two_rounds(words: _Words, keys: tuple[int, int], done: np.int64) -> _Words:
    a, b, c, d = words
    for number in range(done, done + 2):
        low_key, high_key = keys[0] + number * 0x9E3779B9, keys[1] + number * 0xBB67AE85
        # The multiplier ignores a lane's upper half, so the words need no mask until the end.
        first, second = (a & _WORD) * 0xD2511F53, (c & _WORD) * 0xCD9E8D57
        a, b, c, d = (second >> 32) ^ (b ^ low_key), second, (first >> 32) ^ (d ^ high_key), first
    return a, b, c, d


@inline
def _fraction(word: Lanes) -> Lanes:
    """Return (word + ½) / 2³², which is never 0 or 1."""
    return reinterpret((word << 20) | (ONE + (1 << 19))) - 1.0


@inline
def _on_circle(radius: Lanes, word: Lanes) -> tuple[Lanes, Lanes]:
    """Return the point at `radius` whose angle the word picks uniformly."""
    quarter = (_fraction(word) - 0.5) * (math.pi / 2)  # a quarter of the angle, where the series are short
    x, y = series(_COSINE, quarter * quarter), quarter * series(_SINE, quarter * quarter)
    x, y = multiply_add(y * -2.0, y, 1.0), (x + x) * y
    return radius * multiply_add(y * -2.0, y, 1.0), radius * ((x + x) * y)


@step
def fill_uniform(row: Floats, address: Address, seed: int) -> None:
    """Fill a row with numbers in [0, 1) of 52 bits each."""
    for start in range(0, len(row), 2 * WIDTH):
        a, b, c, d = philox(address, seed, positions(start // 2))
        store(row, start, reinterpret((a << 20) | (b >> 12) | ONE) - 1.0)
        store(row, start + WIDTH, reinterpret((c << 20) | (d >> 12) | ONE) - 1.0)


@step
def fill_normal(row: Floats, address: Address, seed: int, first_index: int) -> None:
    """Fill a row with standard normal numbers by Box and Muller's method, four to each counter."""
    for start in range(0, len(row), 4 * WIDTH):
        a, b, c, d = philox(address, seed, positions(first_index + start // 4))
        w, x = _on_circle(sqrt(log(_fraction(a)) * -2.0), b)
        y, z = _on_circle(sqrt(log(_fraction(c)) * -2.0), d)
        store(row, start, w)
        store(row, start + WIDTH, x)
        store(row, start + 2 * WIDTH, y)
        store(row, start + 3 * WIDTH, z)


@step
def fill_disc(points: Floats, address: Address, seed: int) -> None:
    """Fill points (2, n) uniformly in the unit disc, two to each counter.

    The words wait in the rows, because the CPU overlaps the turns of two short loops and not of one long.
    """
    xs, ys = points[0], points[1]
    for start in range(0, len(xs), 2 * WIDTH):
        a, b, c, d = philox(address, seed, positions(start // 2))
        store(xs, start, reinterpret(a))
        store(ys, start, reinterpret(b))
        store(xs, start + WIDTH, reinterpret(c))
        store(ys, start + WIDTH, reinterpret(d))
    for start in range(0, len(xs), WIDTH):
        x, y = _on_circle(sqrt(_fraction(reinterpret(load(xs, start)))), reinterpret(load(ys, start)))
        store(xs, start, x)
        store(ys, start, y)


@kernel
def _uniform(address: Address, seeds: Indices, count: int) -> Floats:
    numbers = np.empty((len(seeds), count))
    for trial in range(len(seeds)):
        fill_uniform(numbers[trial], address, seeds[trial])
    return numbers


@kernel
def _normal(address: Address, seeds: Indices, count: int) -> Floats:
    numbers = np.empty((len(seeds), count))
    for trial in range(len(seeds)):
        fill_normal(numbers[trial], address, seeds[trial], 0)
    return numbers


@kernel
def _permutation(address: Address, seeds: Indices, count: int) -> Indices:
    """Return the stable argsort of uniform numbers. Dealt into as many bins, they are nearly in order."""
    orders = np.empty((len(seeds), count), np.int64)
    numbers, starts = np.empty(count), np.empty(count + 1, np.uint32)
    for trial in range(len(seeds) if count else 0):
        order = orders[trial]
        fill_uniform(numbers, address, seeds[trial])
        starts.fill(0)
        for place in range(count):
            starts[np.uint32(np.int64(numbers[place] * count) + 1)] += 1
        reached = 0
        for each in range(count):
            reached += starts[each]
            starts[each] = reached
        for place in range(count):
            own = np.uint32(np.int64(numbers[place] * count))
            order[starts[own]] = place
            starts[own] += 1
        held, most = order[0], numbers[order[0]]
        for rank in range(count - 1):  # one pass of a bubble sort has no branch, and leaves little to insert
            place = order[np.uint64(rank + 1)]
            number = numbers[np.uint64(place)]
            swap = (held ^ place) & -np.int64(number < most)
            order[rank], held, most = held ^ swap, place ^ swap, max(most, number)
        order[count - 1], most = held, 0.0
        for rank in range(count):
            place, at = order[rank], rank
            number = numbers[np.uint64(place)]
            if number < most:
                while at and numbers[np.uint64(order[at - 1])] > number:
                    order[at], at = order[at - 1], at - 1
                order[at] = place
            most = max(most, number)
    return orders
