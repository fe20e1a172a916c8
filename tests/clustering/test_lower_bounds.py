"""Each lower bound, forced to run on small awkward data, against enumeration in extended precision."""

import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest

from runner.clustering.geometry.problem import Points, Table
from runner.clustering.optimum.effort import effort_of
from runner.clustering.optimum.frame import Frame
from runner.clustering.optimum.prices.bound import Relaxation
from runner.clustering.optimum.prices.constraints import Constrained
from runner.clustering.optimum.prices.pair_branching import branch_on_pairs, children
from runner.clustering.optimum.semidefinite import admissible, semidefinite_bounds
from runner.clustering.optimum.spectral import halved_table, least_product, spectral_bound
from runner.clustering.optimum.standing import Standing
from tests.clustering.exhaustive import pair_weights, partitions, weighted_costs

CASES = 10_000
POINTS = ("normal", "grid", "polygon", "near tie", "offset", "far apart", "tiny", "huge")
TABLES = ("wild", "shifted", "huge entries", "tiny table")


def drawn(kind, rng, n):
    shape = (rng.integers(1, 4), n)
    normal, grid = rng.normal(size=shape), rng.integers(0, 3, shape).astype(float)
    squares = rng.integers(0, 6, (n, n)) ** 2.0

    def wild():
        upper = squares * (np.arange(n)[:, None] < np.arange(n))
        return upper + upper.T

    return {
        "normal": lambda: normal,
        "grid": lambda: grid,
        "polygon": lambda: np.array([wave(2 * np.pi * np.arange(n) / n) for wave in (np.cos, np.sin)]),
        "near tie": lambda: grid + 1e-9 * normal,
        "offset": lambda: normal + 1e12,
        "far apart": lambda: normal + 1e13 * (np.arange(n) % 2),
        "tiny": lambda: grid * 1e-140,
        "huge": lambda: normal * 1e120,
        "wild": wild,
        "shifted": lambda: wild() + 1e3 * (1 - np.eye(n)),
        "huge entries": lambda: np.where(wild() == 25, 1e30, wild()),
        "tiny table": lambda: wild() * 1e-280,
    }[kind]()


@functools.cache
def weights(n, k):
    together = pair_weights(partitions(n, k)) > 0
    return (together / together.sum(axis=2, keepdims=True).astype(np.longdouble) / 2).reshape(-1, n * n)


class Stubborn(Standing):
    """Keeps its first partition, so that only a false bound could close the gap of a second-best one."""

    def offer(self, labels):
        return self.labels is None and super().offer(labels)


def cases(kinds, count):
    """Yield standings with the costs of all partitions. A third hold the second best, a fifth weights."""
    rng, made = np.random.default_rng(len(kinds)), 0
    for kind in itertools.cycle(kinds):
        n, k = int(rng.integers(5, 8)), int(rng.integers(2, 5))
        array = drawn(kind, rng, n)
        exact = array.astype(np.longdouble)
        table = exact if kind in TABLES else ((exact[:, :, None] - exact[:, None]) ** 2).sum(axis=0)
        masses = rng.choice([1e-9, 1, 1e9]) * np.exp(2 * rng.normal(size=(1, n))) if made % 5 == 4 else None
        costs = (
            weights(n, k) @ table.ravel()
            if masses is None
            else weighted_costs(table, partitions(n, k), masses[0])
        )
        dearer = np.where(costs > costs.min() * (1 + 1.01e-10), costs, np.inf)
        if costs.min() == 0 or dearer.min() == np.inf:
            continue
        is_best, standing = (
            made % 3 > 0,
            Stubborn((Table if kind in TABLES else Points)(array[None], masses), k),
        )
        standing.offer(partitions(n, k)[(costs if is_best else dearer).argmin()])
        yield standing, costs, is_best
        if (made := made + 1) == count:
            return


def frame_of(standing):
    return Frame.of(standing.batch, standing.cost)


@pytest.fixture(scope="module")
def on_points():
    return list(cases(POINTS, CASES))


@pytest.fixture(scope="module")
def on_tables():
    return list(cases(TABLES, CASES))


@pytest.fixture(scope="module")
def frames(on_points):
    return [frame_of(standing) for standing, _, _ in on_points]


def afresh(shared):
    """Return copies of some cases, which a search may change."""
    return [(replace(standing, effort=effort_of()), *rest) for standing, *rest in shared]


def advance(standing, bounds, steps, costs, is_best):
    """Take some steps of a bound, and check it."""
    for _ in itertools.islice(bounds, steps):
        if standing.closed:
            break
    assert standing.bound <= costs.min(), standing
    assert is_best or not standing.closed, standing


def test_the_price_bound_is_never_too_high_and_proves_most_optima(on_points, frames):
    tried = afresh(on_points)
    for (standing, *known), frame in zip(tried, frames, strict=True):
        advance(standing, branch_on_pairs(standing, frame), 3, *known)
    assert np.mean([standing.closed for standing, _, is_best in tried if is_best]) > 0.8


def test_the_semidefinite_bound_is_never_too_high_and_mostly_near(on_points, on_tables):
    tried = afresh(on_points[CASES // 3 :] + on_tables[: CASES // 3])
    for standing, *known in tried:
        advance(standing, semidefinite_bounds(standing), 11, *known)
    assert np.mean([standing.bound > 0.95 * standing.cost for standing, _, is_best in tried if is_best]) > 0.5


def test_the_semidefinite_bound_stays_below_the_optimum_as_it_converges():
    closed = 0
    for standing, costs, is_best in cases(POINTS + TABLES, 60):
        for _ in semidefinite_bounds(standing):
            pass
        assert standing.bound <= costs.min() and (is_best or not standing.closed)
        closed += standing.closed
    assert closed > 10


def test_the_spectral_bounds_are_never_too_high(on_points, frames, on_tables):
    near = 0
    for (standing, costs, _), frame in zip(on_points, frames, strict=True):
        bound = spectral_bound(frame, standing.k)
        assert bound <= costs.min()
        near += bound > costs.min() / 2
    assert near > CASES / 20
    rng = np.random.default_rng(0)
    for standing, costs, _ in on_tables:
        roots = np.sqrt(standing.batch.masses[0])
        halved, exponent = halved_table(standing.batch, standing.cost)
        for matrix in (
            halved,
            halved - admissible(rng.normal(size=halved.shape) / 10, roots / roots[:, None]),
        ):
            assert np.ldexp(least_product(matrix, standing.k, roots), exponent) <= costs.min()


def test_each_branch_is_bounded_by_the_best_partition_in_it():
    rng, tight = np.random.default_rng(0), 0
    for standing, costs, _ in cases(("normal", "polygon", "offset", "far apart"), 400):
        frame, every = frame_of(standing), partitions(standing.batch.n, standing.k)
        node = Relaxation.around_best(standing, frame, Constrained.free(frame))
        for _ in range(2):
            first, second = sorted(rng.choice(len(node.prices), 2, replace=False))
            rows = [(node.problem.groups == each).argmax() for each in (first, second)]
            apart = rng.integers(2)
            allowed = (every[:, rows[0]] != every[:, rows[1]]) == apart
            if allowed.any():
                node, every, costs = children(node, first, second)[apart], every[allowed], costs[allowed]
        standing.cost = float(costs.min()) * 1.001  # a goal that is just out of reach
        for _ in itertools.islice(node.rounds(0.1), 8):
            pass
        assert node.bound <= costs.min()
        tight += node.bound > 0.99 * costs.min()
    assert tight > 250


def test_branching_closes_what_prices_alone_cannot():
    """Half of each side of two pentagons is a fractional partition into five, cheaper than any true one."""
    pentagon = drawn("polygon", np.random.default_rng(0), 5)
    points = np.hstack([pentagon, pentagon + 10])
    costs = weights(10, 5) @ ((points[:, :, None] - points[:, None]) ** 2).sum(axis=0).ravel()
    standing = Standing(Points(points[None]), 5)
    standing.offer(partitions(10, 5)[costs.argmin()])
    frame = frame_of(standing)
    root = Relaxation.around_best(standing, frame, Constrained.free(frame))
    assert len(list(itertools.islice(root.rounds(0.1), 100))) < 100
    halves_of_sides = 5 * (2 * np.sin(np.pi / 5)) ** 2 / 2
    assert 0.95 * halves_of_sides < root.bound <= halves_of_sides < 0.95 * costs.min()
    for _ in itertools.islice(branch_on_pairs(standing, frame), 3000):
        pass
    assert standing.closed and standing.bound <= costs.min()
