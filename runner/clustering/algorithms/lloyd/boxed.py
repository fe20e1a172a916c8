"""Lloyd's assignment in few dimensions, where the box around 64 consecutive points rules out most centres.

That pays when neighbouring rows lie near each other, as in generated data and in most benchmark files. In any
order of the rows the labels are those of `nearest.assign`.
"""

import numpy as np

from runner.clustering.algorithms.lloyd.moves import BLOCK, Clusters, move_point
from runner.clustering.geometry.distances import plus_square
from runner.clustering.geometry.nearest import BEYOND_TIES, lead, two_nearest
from runner.kernels.compiling import Floats, Indices, Labels, allocating, inline
from runner.kernels.lanes import (
    WIDTH,
    bits,
    largest,
    load,
    load_inside,
    lowest_bit,
    maximum,
    minimum,
    positions,
    repeat,
    smallest,
    store,
    store_inside,
    where,
)

_WORTH_A_SHORTLIST = 24
"""A shortlist takes about as long as measuring eight points against so many centres."""

Boxes = tuple[Floats, Floats, Floats, Indices, Floats, Labels]
"""Each block's box (blocks + 1, dim, 2), the centres as columns (dim, k padded), their distances to a box,
the numbers of all centres and of those on a shortlist (2, k), and a block of gathered points with its labels.
"""


@allocating
def room_for_boxes(dim: int, n: int, k: int) -> Boxes:
    padded = -(-k // WIDTH) * WIDTH
    columns = np.empty((dim, padded))
    columns.fill(np.inf)
    among = np.empty((2, k), np.int64)
    for cluster in range(k):
        among[0, cluster] = cluster
    return (
        np.empty((-(-n // BLOCK) + 1, dim, 2)),
        columns,
        np.empty(padded),
        among,
        np.zeros((dim, BLOCK)),
        np.empty(BLOCK, np.int32),
    )


@inline
def assign_in_boxes(points: Floats, centres: Floats, labels: Labels, boxes: Boxes) -> None:
    """Enclose the blocks of new points, and label each point by its nearest centre."""
    corners, columns, floors, among, _, _ = boxes
    _transpose(centres, columns)
    for block in range(len(corners) - 1):
        first, end = block * BLOCK, min((block + 1) * BLOCK, len(labels))
        _enclose(points, first, end, corners[block])
        count = _shortlist(corners[block], columns, len(centres), floors, among[1])[0]
        if count == 1:
            for start in range(first, end, WIDTH):
                store(labels, start, repeat(among[1, 0]))
            continue
        for start in range(first, end, WIDTH):
            store(labels, start, two_nearest(points, start, centres, among[1, :count])[0])


@inline
def reassign_in_boxes(
    points: Floats, centres: Floats, clusters: Clusters, boxes: Boxes, expiry: Floats, drift: float
) -> bool:
    """Move each eight points with an expired bound to their nearest centres. Tell whether any moved."""
    corners, columns, floors, among, _, _ = boxes
    _transpose(centres, columns)
    labels, moved = clusters[0], False
    for block in range(len(corners) - 1):
        first, end, due, work = block * BLOCK, min((block + 1) * BLOCK, len(labels)), 0, 0
        for eight in range(BLOCK // WIDTH):
            expired = bits(load_inside(expiry, first + eight * WIDTH) <= drift) != 0
            due, work = due | expired << eight, work + expired * len(centres)
        if not due:
            continue
        listed, floor = among[0, : len(centres)], np.inf
        if work > _WORTH_A_SHORTLIST:
            count, reach, floor = _shortlist(corners[block], columns, len(centres), floors, among[1])
            listed = among[1, :count]
            if count == 1 and end - first == BLOCK and _all_in(labels, first, listed[0]):
                for offset in range(0, BLOCK, WIDTH):
                    store_inside(expiry, first + offset, lead(repeat(reach), repeat(floor)) + drift)
                continue
        while due:
            start, due = first + lowest_bit(due) * WIDTH, due & (due - 1)
            nearest, least, second = two_nearest(points, start, centres, listed)
            inside = positions(start) < end
            store_inside(expiry, start, where(inside, lead(least, minimum(second, floor)) + drift, np.nan))
            movers = bits((nearest != load(labels, start)) & inside)
            while movers:
                lane, movers, moved = lowest_bit(movers), movers & (movers - 1), True
                row = np.uint64(start + lane)
                move_point(row, points[:, row], nearest[lane], clusters)
    return moved


@inline
def _all_in(labels: Labels, first: int, cluster: int) -> bool:
    differences = 0
    for offset in range(BLOCK):
        differences |= labels[np.uint64(first + offset)] ^ cluster
    return differences == 0


@inline
def reassign_gathered(
    points: Floats,
    centres: Floats,
    clusters: Clusters,
    boxes: Boxes,
    rows: Indices,
    expiry: Floats,
    drift: float,
) -> bool:
    """Do as `reassign_in_boxes` for some rows, gathered into blocks of their own, and renew their bounds."""
    corners, columns, floors, among, gathered, known = boxes
    _transpose(centres, columns)
    labels, moved = clusters[0], False
    for first in range(0, len(rows), BLOCK):
        own = rows[first : first + BLOCK]
        for place in range(len(own)):
            known[place] = labels[np.uint64(own[place])]
        for axis in range(len(points)):
            for place in range(len(own)):
                gathered[axis, place] = points[axis, np.uint64(own[place])]
        _enclose(gathered, 0, len(own), corners[-1])
        count, _, floor = _shortlist(corners[-1], columns, len(centres), floors, among[1])
        for start in range(0, len(own), WIDTH):
            nearest, least, second = two_nearest(gathered, start, centres, among[1, :count])
            store_inside(gathered[0], start, lead(least, minimum(second, floor)) + drift)
            movers = bits((nearest != load(known, start)) & (positions(start) < len(own)))
            while movers:
                lane, movers, moved = lowest_bit(movers), movers & (movers - 1), True
                move_point(own[start + lane], points[:, own[start + lane]], nearest[lane], clusters)
        for place in range(len(own)):
            expiry[np.uint64(own[place])] = gathered[0, place]
    return moved


@inline
def _enclose(points: Floats, first: int, end: int, box: Floats) -> None:
    for axis in range(len(points)):
        low = high = repeat(points[axis, np.uint64(first)])
        if end - first == BLOCK:
            for offset in range(0, BLOCK, WIDTH):
                x = load_inside(points[axis], first + offset)
                low, high = minimum(low, x), maximum(high, x)
        else:
            for start in range(first, end, WIDTH):
                x = where(positions(start) < end, load(points[axis], start), low)
                low, high = minimum(low, x), maximum(high, x)
        box[axis, 0], box[axis, 1] = smallest(low), largest(high)


@inline
def _transpose(centres: Floats, columns: Floats) -> None:
    for axis in range(len(columns)):
        for cluster in range(len(centres)):
            columns[axis, cluster] = centres[cluster, axis]


@inline
def _shortlist(
    box: Floats, columns: Floats, k: int, floors: Floats, among: Indices
) -> tuple[int, float, float]:
    """List in `among` the centres that may be nearest to a point of the box (dim, 2).

    Return their number and two squared distances: one centre has all the box within the first, and no
    centre off the list comes nearer to it than the second.
    """
    reaches = repeat(np.inf)
    for start in range(0, k, WIDTH):
        near = far = repeat(0.0)
        for axis in range(len(box)):
            at = load_inside(columns[axis], start)
            below, above = box[axis, 0] - at, at - box[axis, 1]
            near = plus_square(near, maximum(maximum(below, above), 0.0))
            far = plus_square(far, minimum(below, above))
        store_inside(floors, start, near)
        reaches = minimum(far, reaches)
    count, reach, others = 0, smallest(reaches), repeat(np.inf)
    for start in range(0, k, WIDTH):
        near = load_inside(floors, start)
        possible = (near <= reach * BEYOND_TIES) & (positions(start) < k)
        others, listed = minimum(where(possible, np.inf, near), others), bits(possible)
        while listed:
            among[np.uint64(count)], count = start + lowest_bit(listed), count + 1
            listed &= listed - 1
    return count, reach, smallest(others)
