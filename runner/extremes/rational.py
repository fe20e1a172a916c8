"""Quantities of a few points in rational arithmetic, with nothing taken from the kernels."""

import collections
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

from runner.core.formulas import Term
from runner.counterexamples.rational import Table, cost_of, exact_table, optimum, total
from runner.extremes.candidates import Candidates
from runner.extremes.objective import Objective, Reading

Rows = tuple[int, ...]
_MOST_SETS = 300
_MOST_DISTINCT = 11
_MOST_DRAWS = 10


def recomputed(objective: Objective, one: Candidates) -> dict[Term, Fraction | float]:
    """Return the terms that can be had exactly, taking numbers as they print. A root of one is a float."""
    data, found = _Data(one), {}
    for term, reading in objective.readings.items():
        if term not in objective.sampled:
            try:
                found[term] = _value(data, reading, objective, one)
            except (_OutOfReachError, ZeroDivisionError):
                continue
    return found


class _OutOfReachError(Exception):
    pass


class _Data:
    def __init__(self, one: Candidates) -> None:
        assert one.labels is not None
        self.table, self.rows = exact_table(one.points[0], False), range(one.shape.n)
        weights = [1] * one.shape.n if one.weights is None else one.weights[0].tolist()
        self.weights = [Fraction(repr(each)) for each in weights]
        self.labels: list[int] = one.labels[0].tolist()

    def cost(self, labels: Sequence[int], table: Table | None = None) -> Fraction:
        return cost_of(table or self.table, self.weights, labels)

    def seeds_cost(self, seeds: Rows) -> Fraction:
        return total(self.weights[row] * min(self.table[seed][row] for seed in seeds) for row in self.rows)

    def optimum(self, k: int) -> Fraction:
        """Some optimum keeps coincident points together, so each place counts once."""
        places: dict[int, Fraction] = collections.defaultdict(Fraction)
        for row in self.rows:
            places[self.table[row].index(0)] += self.weights[row]
        if len(places) > _MOST_DISTINCT:
            raise _OutOfReachError
        table = [[self.table[row][other] for other in places] for row in places]
        return optimum(table, list(places.values()), min(k, len(places)))[0]

    def seed_sets(self, reading: Reading, objective: Objective) -> dict[Rows, Fraction]:
        """Return the chance of each set of seeds."""
        k, seeding = (
            reading.cell["k"],
            objective.registry.bind("seeding", reading.cell["seeding"], reading.cell),
        )
        name = seeding.built_in
        draws = (seeding.arguments["greedy_draws"] or 2 + int(math.log(k))) if name == "greedy" else 1
        is_known = name in ("uniform", "kmeans++", "greedy") and draws <= _MOST_DRAWS
        if not is_known or math.comb(len(self.rows), min(k, len(self.rows) // 2)) > _MOST_SETS:
            raise _OutOfReachError
        sets: dict[Rows, Fraction] = {(): Fraction(1)}
        for _ in range(k):
            grown: dict[Rows, Fraction] = collections.defaultdict(Fraction)
            for seeds, chance in sets.items():
                for row, following in self._next_seed(seeds, name == "uniform", draws).items():
                    grown[tuple(sorted((*seeds, row)))] += chance * following
            sets = grown
        return sets

    def _next_seed(self, seeds: Rows, is_uniform: bool, draws: int) -> dict[int, Fraction]:
        masses = {row: self.weights[row] for row in self.rows if row not in seeds}
        if seeds and not is_uniform:
            masses = {
                row: each * min(self.table[seed][row] for seed in seeds) for row, each in masses.items()
            }
        chances = {row: each / total(masses.values()) for row, each in masses.items()}
        if draws == 1 or not seeds:
            return chances
        costs, kept = {row: self.seeds_cost((*seeds, row)) for row in chances}, {}
        for row in filter(chances.get, chances):
            tied = total(chances[other] for other in chances if costs[other] == costs[row])
            worse = total(chances[other] for other in chances if costs[other] > costs[row])
            kept[row] = ((tied + worse) ** draws - worse**draws) * chances[row] / tied
        return kept

    def squared_variational_ratio(self) -> Fraction:
        pairs = itertools.combinations(self.rows, 2)
        gaps = [self.table[i][j] for i, j in pairs if self.labels[i] != self.labels[j]]
        if not gaps:
            raise _OutOfReachError
        return min(gaps) / (2 * self.cost(self.labels))

    def margin(self, rival: Sequence[int], shrink: Fraction) -> Fraction:
        """Return a rival's cost less the true partition's, after the Kleinberg transform that favours it."""
        ours, theirs, table = self.labels, list(rival), [list(row) for row in self.table]
        for i, j in itertools.permutations(self.rows, 2):
            is_together = ours[i] == ours[j] and theirs[i] == theirs[j]
            if is_together and theirs.count(theirs[i]) < ours.count(ours[i]):
                table[i][j] *= shrink**2
        return self.cost(theirs, table) - self.cost(ours, table)


def _value(data: _Data, reading: Reading, objective: Objective, one: Candidates) -> Fraction | float:
    name, cell, clusters = reading.variable.name, reading.cell, set(data.labels)
    if objective.registry.methods["quantity", name].can.isolated:
        raise _OutOfReachError
    match name:
        case "expected_seeding_cost" | "expected_seeding_ratio":
            sets = data.seed_sets(reading, objective)
            cost = total(chance * data.seeds_cost(seeds) for seeds, chance in sets.items())
            return cost if name == "expected_seeding_cost" else cost / data.optimum(cell["k"])
        case "hit_chance" | "miss":
            sets = data.seed_sets(reading, objective)
            hit = total(sets[seeds] for seeds in sets if {data.labels[row] for row in seeds} == clusters)
            return hit if name == "hit_chance" else 1 - hit
        case "optimal":
            return Fraction(data.cost(data.labels) <= data.optimum(len(clusters)))
        case "variational":
            has_pairs = min(map(data.labels.count, clusters)) >= 2
            return Fraction(has_pairs and data.squared_variational_ratio() > 1)
        case "variational_ratio":
            return math.sqrt(data.squared_variational_ratio())
        case "margin" | "fragile" if cell["reference"] == "planted":
            rival = reading.measure_of(one, objective.registry).stages(cell, 0, 0)["rival"][0].tolist()
            margin = data.margin(rival, Fraction(repr(cell["shrink"])))
            return margin if name == "margin" else Fraction(margin < 0)
    raise _OutOfReachError
