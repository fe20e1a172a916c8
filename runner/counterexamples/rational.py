"""The k-means optimum of a few points in exact arithmetic, with nothing taken from the solver."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from runner.kernels.compiling import Floats, Labels

Table = Sequence[Sequence[Fraction]]
"""Of squared distances."""
MOST_ROWS = 14


def exact_table(values: Floats, is_table: bool) -> Table:
    """Return the squared distances of points or of plain distances, taking numbers as they print."""
    rows = [[Fraction(repr(value)) for value in row] for row in values.tolist()]
    if is_table:
        return [[each**2 for each in row] for row in rows]
    return [[total((x - y) ** 2 for x, y in zip(p, q, strict=True)) for q in rows] for p in rows]


def total(values: Iterable[Fraction]) -> Fraction:
    return sum(values, Fraction(0))


def cost_of(table: Table, weights: Sequence[Fraction], labels: Sequence[int]) -> Fraction:
    clusters = ([row for row, own in enumerate(labels) if own == label] for label in set(labels))
    return total(
        total(weights[i] * weights[j] * table[i][j] for i, j in itertools.combinations(rows, 2))
        / total(weights[row] for row in rows)
        for rows in clusters
    )


def optimum(table: Table, weights: Sequence[Fraction], k: int) -> tuple[Fraction, int]:
    """Return the least cost of k clusters, and how many partitions have it."""
    # Whole numbers add far faster than fractions, so all are brought to one denominator.
    unit = math.lcm(*(each.denominator for each in itertools.chain(weights, *table)))
    masses = [int(each * unit) for each in weights]
    sizes, sums = [0], [0]  # of each set of rows, which is a number's bits
    for mass, distances in zip(masses, table, strict=True):
        to_set = [0]
        for other, distance in zip(masses[: len(sizes).bit_length() - 1], distances, strict=False):
            term = mass * other * int(distance * unit)
            to_set += [each + term for each in to_set]
        sums += [old + new for old, new in zip(sums, to_set, strict=True)]
        sizes += [each + mass for each in sizes]
    common = math.lcm(*set(sizes[1:]))
    costs = [each * (common // (size or 1)) for each, size in zip(sums, sizes, strict=True)]

    @functools.cache
    def cheapest(rows: int, k: int) -> tuple[int, int]:
        if k == 1:
            return costs[rows], 1
        least = count = 0
        rest = others = rows & (rows - 1)
        while rest:  # each way to leave rows out of the lowest row's cluster
            if rest.bit_count() >= k - 1:
                cost, ways = cheapest(rest, k - 1)
                cost += costs[rows ^ rest]
                if not count or cost <= least:
                    least, count = cost, ways + count * (cost == least)
            rest = (rest - 1) & others
        return least, count

    least, count = cheapest(len(costs) - 1, k)
    return Fraction(least, common * unit**2), count


def is_unique_optimum(values: Floats, is_table: bool, labels: Labels) -> bool:
    """Tell whether every other partition into as many clusters costs more."""
    table, weights, own = exact_table(values, is_table), [Fraction(1)] * len(values), labels.tolist()
    return optimum(table, weights, len(set(own))) == (cost_of(table, weights, own), 1)
