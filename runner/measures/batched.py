"""Runs a measure's protocol over batches of trials, for the engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from runner.clustering.bounds import BOUNDS, bound_values
from runner.clustering.geometry.forms import check_fit, forms_of, has_points, with_embedding
from runner.clustering.geometry.problem import Points, Source
from runner.clustering.lazy import lazy
from runner.core.bounds import Bound
from runner.core.errors import InfeasibleError
from runner.core.meanings import MERGE_COST, MERGE_RATIO, MISS_RATIO
from runner.core.measure import Outcomes, Profile, State, Variable
from runner.core.parameters import Cell
from runner.core.registry import Configured, Method, Registry
from runner.kernels.clock import working_seconds
from runner.kernels.compiling import Flags
from runner.kernels.randomness import Draws, Stream
from runner.measures.quantities import offered
from runner.measures.sample import Sample, require_labels
from runner.measures.trial import Partial, Trial
from runner.measures.unseen import FACTS, prices_of_a_miss

_BATCH_BYTES = 2**22
"""A batch stays in cache from stage to stage, yet its kernels outlast the Python between them."""
_LARGE_BLOCK = 31 * 2**20
_OF_A_METHOD = {"seeds", "partition"}
_COPIES = 6
"""About how many arrays the size of its data a trial holds at once."""
_CONSTANT = "every seed draws the same data set, so trials differ only in the methods' own random draws"
_NO_BALLS = "the table is not known to be Euclidean, so the criteria of balls need `embed: lingoes`"
_UNRECOVERABLE = (
    "the true labels are no fixed point of Lloyd's iteration, "
    "so `recovered` is always 0 for k-means: see `located`"
)


@dataclass(frozen=True)
class BatchedMeasure:
    """A protocol together with the methods that its cells may name."""

    name: str
    variables: tuple[Variable, ...]
    registry: Registry

    @property
    def fact_names(self) -> Mapping[str, str]:
        prices = {name: FACTS[name] for each in self.variables for name in each.meaning.facts}
        if prices or any(map(self._may_pay_for_a_miss, self.variables)):
            prices[MISS_RATIO] = FACTS[MISS_RATIO]  # by which a user's own or derived mean is doubted
        bounds = {name: each.summary for name, each in self.bounds.items()}
        return {"min_size": "the size of the smallest true cluster", **bounds, **prices}

    def _may_pay_for_a_miss(self, variable: Variable) -> bool:
        """Tell whether a mean sees what a method did, and declares no limit to a rare trial."""
        is_limited = variable.type is bool or variable.meaning.is_bounded or variable.meaning.unseen
        return not is_limited and bool(
            _OF_A_METHOD & {*self.registry.methods["quantity", variable.name].can.needs}
        )

    @lazy
    def bounds(self) -> Mapping[str, Bound]:
        """The theory's bounds on the recorded variables."""
        found: dict[str, Bound] = {}
        for each in self.variables:
            is_ours = not self.registry.methods["quantity", each.name].can.isolated
            name = each.name if is_ours else ""  # a user's quantity may have a built-in's name
            found |= {key: bound for key, bound in BOUNDS.items() if bound.view(name, each.meaning)}
        return found

    def profile(self, cell: Cell) -> Profile:
        source = self._source(cell)
        seconds = 2e-7 + 5e-10 * source.n * source.dim
        protocol = self._protocol(cell)
        quantities = self._quantities(cell)
        for quantity in (each.method for each in quantities):
            if not source.sizes and self._needs_labels(quantity):
                require_labels(source, f"{self.name}'s {quantity.name}", self._without_labels)
            self._trial_class.check_quantity(source, quantity, **protocol.arguments)
        for bound in (protocol, *quantities):
            check_fit(source, bound)
        for bound in (*protocol.walk(), *quantities):
            if bound.method.cost:
                seconds += bound.method.cost(source, **bound.arguments)
        notes = [_CONSTANT] * source.is_constant
        if source.strays and self.name == "recovery" and self.variables[0].name == "recovered":
            notes.append(_UNRECOVERABLE)
        if self.name == "separation" and not has_points(source):
            notes.append(_NO_BALLS)
        note, family = ". There ".join(notes), (self._data(cell).key(), source.embeds)
        return Profile(seconds, _COPIES * _trial_bytes(source, [protocol]), family, note)

    def advising(self, cells: Sequence[Cell]) -> tuple[Variable, ...]:
        """Return the variables, of which each names its expected form only if that would refuse no cell."""
        known = {
            each.name: each for each in offered(self.registry.methods["measure", self.name], self.registry)
        }
        named = {each.meaning.expected for each in self.variables}
        feasible = list(filter(self._is_feasible, cells)) if any(named) else []
        possible = {
            name
            for name in named & known.keys()
            if name and all(map(replace(self, variables=(known[name],))._is_feasible, feasible))
        }
        return tuple(
            each
            if each.meaning.expected in possible
            else replace(each, meaning=replace(each.meaning, expected=None))
            for each in self.variables
        )

    def _is_feasible(self, cell: Cell) -> bool:
        try:
            return bool(self.profile(cell))
        except InfeasibleError:
            return False

    def facts(self, cell: Cell) -> Mapping[str, float]:
        source, protocol = self._data(cell)(), self._protocol(cell)
        facts: dict[str, float] = (
            {"min_size": min(source.sizes)} if source.sizes and not source.sizes_vary else {}
        )
        if wanted := self.fact_names.keys() & FACTS.keys():
            if (key := self._data(cell).key()) not in self._prices:
                self._prices[key] = prices_of_a_miss(source)
            prices = self._prices[key]
            if (algorithm := protocol.arguments.get("algorithm")) and algorithm.method.can.optimal:
                prices = prices | {MERGE_COST: 0.0, MERGE_RATIO: 1.0, MISS_RATIO: 1.0}  # it never misses
            elif self._trial_class.clustered is not Trial.clustered:
                prices = prices | {MERGE_COST: np.nan}  # a transform can widen the gaps without limit
            facts |= {name: prices[name] for name in wanted}
        return facts | bound_values(source, self._trial_class.lone_seeding(**protocol.arguments), self.bounds)

    @lazy
    def _prices(self) -> dict[tuple[Any, ...], dict[str, float]]:
        """By the data, which many cells share."""
        return {}

    def compute(self, cells: Sequence[Cell], seeds: range, root_seed: int) -> Outcomes:
        # Once it has freed a large block, glibc keeps smaller ones. Else each batch pays for fresh pages.
        np.empty(_LARGE_BLOCK, np.int8)
        protocols = [self._protocol(cell) for cell in cells]
        quantities = [self._quantities(cell) for cell in cells]
        outcomes = Outcomes.blank(self.variables, len(cells), len(seeds))
        outcomes.state[:] = State.DONE
        seconds = [0.0] * len(cells)
        for columns, sample in self._samples(cells[0], protocols, seeds, root_seed):
            clock = working_seconds()
            for row, protocol in enumerate(protocols):
                self._record(protocol(sample), quantities[row], outcomes, (row, columns))
                started, clock = clock, working_seconds()
                seconds[row] += clock - started
        outcomes.cpu = np.array([(each, len(seeds)) for each in seconds])
        return outcomes

    def stages(self, cell: Cell, seed: int, root_seed: int) -> Mapping[str, Any]:
        protocol = self._protocol(cell)
        ((_, sample),) = self._samples(cell, [protocol], range(seed, seed + 1), root_seed)
        trial: Trial = protocol(sample)
        return {name: _in_place(each) for name, each in trial.shown().items()}

    def _quantities(self, cell: Cell) -> list[Configured]:
        return [self.registry.bind("quantity", variable.name, cell) for variable in self.variables]

    @property
    def _trial_class(self) -> type[Trial]:
        return cast(type[Trial], self.registry.methods["measure", self.name].protocol)

    def _needs_labels(self, quantity: Method) -> bool:
        return any(stage in self._trial_class.LABELLED for stage in quantity.can.needs)

    @lazy
    def _without_labels(self) -> str:
        names = [
            each.name
            for each in offered(self.registry.methods["measure", self.name], self.registry)
            if not self._needs_labels(self.registry.methods["quantity", each.name])
        ]
        return f", or `record` only what needs none ({', '.join(names)})" if names else ""

    def _data(self, cell: Cell) -> Configured:
        return self.registry.bind("data", cell["data"], cell)

    def _source(self, cell: Cell) -> Source:
        source: Source = self._data(cell)()
        return with_embedding(source) if self._protocol(cell).arguments["embed"] else source

    def _protocol(self, cell: Cell) -> Configured:
        return self.registry.bind("measure", self.name, cell)

    def _samples(
        self, cell: Cell, protocols: Sequence[Configured], seeds: range, root_seed: int
    ) -> Iterator[tuple[slice, Sample]]:
        source = self._source(cell)
        numbers = np.arange(seeds.start, seeds.stop)
        size = max(_BATCH_BYTES // _trial_bytes(source, protocols), 1)
        for first in range(0, len(seeds), size):
            columns = slice(first, first + size)
            batch, labels = source.draw(Draws(root_seed, Stream.DATA, numbers[columns]))
            yield columns, Sample(source, batch, labels, numbers[columns], root_seed)

    def _record(
        self, trial: Trial, quantities: list[Configured], outcomes: Outcomes, where: tuple[int, slice]
    ) -> None:
        """Store each quantity, missing where a stage of its own is. With all missing, a trial abstains."""
        stages = dict.fromkeys(stage for each in quantities for stage in each.method.can.needs)
        lacks = {stage: trial.lack(stage) for stage in stages}
        abstained: Flags | bool = True
        for variable, quantity in zip(self.variables, quantities, strict=True):
            values = outcomes.values[variable.name][where]
            result = quantity(trial)
            values[:], own = result if isinstance(result, Partial) else (result, None)
            missing: Flags | bool = False
            for lack in (own, *map(lacks.get, quantity.method.can.needs)):
                if lack:
                    missing = missing | lack.missing
                    values[lack.missing] = variable.missing
                    if lack.out_of_budget.any():
                        outcomes.budget_marks()[where] |= lack.out_of_budget
            abstained = abstained & missing
        if abstained is not False:
            outcomes.state[where][abstained] = State.ABSTAINED


def _in_place(stage: Any) -> Any:
    """Put points where the user had them."""
    if isinstance(stage, Points) and stage.origin is not None:
        return replace(stage, array=np.ascontiguousarray(stage.coordinates), origin=None)
    return stage


def _trial_bytes(source: Source, protocols: Sequence[Configured]) -> int:
    """Return the size of one trial's data, as a table if any method needs one."""
    tabular = any("table" in forms_of(each) for each in protocols)
    return 8 * source.n * (max(source.n, source.dim) if tabular else source.dim)
