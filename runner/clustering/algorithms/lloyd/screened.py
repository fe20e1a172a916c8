"""Lloyd's assignment in many dimensions, by a screen's bounds. The labels are those of `nearest.assign`."""

import numpy as np

from runner.clustering.algorithms.lloyd.moves import Clusters, move_point
from runner.clustering.geometry.nearest import BEYOND_TIES, compared, lead
from runner.clustering.geometry.screen import (
    Screen,
    at_least,
    at_most,
    distances_to_rows,
    score,
    set_centres,
)
from runner.clustering.geometry.sketch import ROWS
from runner.kernels.compiling import Floats, Indices, Singles, inline, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    gather,
    load,
    load_inside,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    repeat,
    where,
    widened,
)

_AHEAD = 8


@step
def reassign_by_screen(
    centres: Floats,
    clusters: Clusters,
    screen: Screen,
    trial: int,
    rows: Indices,
    expiry: Floats,
    drift: float,
) -> bool:
    """Move some rows to their nearest centres, renew their bounds, and tell whether any moved.

    A row whose label is negative is only given one.
    """
    labels, exact, unit = clusters[0], screen.sketch.exact[trial], 1 / screen.sketch.scales[trial]
    moves, movers = screen.moves, 0
    set_centres(screen, trial, centres)
    for first in range(0, len(rows), WIDTH):
        half, count = first % ROWS, min(WIDTH, len(rows) - first)
        if half == 0:
            score(screen, trial, rows, first, len(centres))
        eight = load(rows, first)
        lengths = gather(screen.sketch.lengths[trial], eight)
        nearest, least, second = _two_least(screen.scores[: len(centres)], half)
        reach = at_most(screen, least, lengths, nearest)
        leads = lead(reach, at_least(second, lengths)) * unit
        for lane in range(WIDTH):
            if lane < count:
                expiry[np.uint64(eight[lane])] = leads[lane] + drift
        settled = bits((leads > 0.0) & (nearest == gather(labels, eight)))
        others = ~settled & ((1 << count) - 1)
        while others:
            lane, others = lowest_bit(others), others & (others - 1)
            row, best = np.uint64(eight[lane]), nearest[lane]
            if not leads[lane] > 0:
                best, ahead = _decide(centres, screen, trial, row, half + lane, reach[lane])
                expiry[row] = ahead + drift
            if labels[row] < 0:
                labels[row] = best
            elif labels[row] != best:
                moves[movers, 0], moves[movers, 1], movers = row, best, movers + 1
    for place in range(movers):  # in a loop of their own, their coordinates can be fetched ahead
        coming = exact[moves[min(place + _AHEAD, movers - 1), 0]]
        for axis in range(0, min(len(coming), _AHEAD * WIDTH), WIDTH):
            prefetch(coming, axis)
        move_point(moves[place, 0], exact[moves[place, 0]], moves[place, 1], clusters)
    return movers > 0


@inline
def _two_least(scores: Singles, start: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return for eight points the centre with the least score, that score and the next."""
    nearest, number = repeat(np.uint32(0)), repeat(np.uint32(0))
    least = second = repeat(np.float32(np.inf))
    for centre in range(len(scores)):
        own = load_inside(scores[centre], start)
        nearest, number = where(own < least, number, nearest), number + 1
        least, second = minimum(own, least), minimum(maximum(own, least), second)
    return widened(nearest), least, second


@inline
def _decide(
    centres: Floats, screen: Screen, trial: int, row: np.uint64, column: int, reach: float
) -> tuple[int, float]:
    """Measure a row against the centres that may be within its reach. Return the nearest, and its lead."""
    length, count, floor = repeat(screen.sketch.lengths[trial, row]), 0, np.inf
    for centre in range(len(centres)):
        bound = at_least(repeat(screen.scores[centre, column]), length)[0]
        if bound <= reach * BEYOND_TIES:
            screen.listed[count], count = centre, count + 1
        else:
            floor = min(floor, bound)
    among, found = screen.listed[:count], (repeat(0), repeat(np.inf), repeat(np.inf))
    for first in range(0, count, WIDTH):
        squared = distances_to_rows(centres, among, first, screen.sketch.exact[trial, row])
        for lane in range(min(WIDTH, count - first)):
            found = compared(found, np.uint64(among[first + lane]), repeat(squared[lane]))
    nearest, least, second = found
    return nearest[0], lead(least, minimum(second, floor / screen.sketch.scales[trial] ** 2))[0]
