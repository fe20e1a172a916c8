"""A measure whose trials run in child processes wherever they use code that is not ours."""

import functools
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runner.core.bounds import Bound
from runner.core.dependencies import Used
from runner.core.errors import AxiomsweepError
from runner.core.meanings import PRICES
from runner.core.measure import Measure, Outcomes, Profile, State, Variable
from runner.core.parameters import Cell
from runner.core.registry import Registry
from runner.core.supervision import RunningTrial, raise_if_abandoned, reporting
from runner.plugins import board, usage
from runner.plugins.child import error_text
from runner.plugins.errors import ChildLostError, PluginError
from runner.plugins.supervisor import Child, Supervisor, supervisor_of

_held: list[Measure] = []
"""In a child, the measure that it computes."""


class _Failure(NamedTuple):
    message: str
    culprit: board.Shown | None


class _Attempt(NamedTuple):
    """The outcomes of the cells that were finished, in order, and any failure in the next one."""

    finished: Outcomes | None
    failure: _Failure | None = None
    used: tuple[Used, ...] = ()


class _UnloadableError(PluginError):
    """This machine cannot load the measure's code, so no trial can run."""


@dataclass(frozen=True)
class SupervisedMeasure:
    """`compute` marks each trial that raises, crashes or runs past the timeout, and finishes the others."""

    measure: Measure
    registry: Registry
    job: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.measure.variables

    @property
    def fact_names(self) -> Mapping[str, str]:
        return self.measure.fact_names

    @property
    def bounds(self) -> Mapping[str, Bound]:
        return self.measure.bounds

    def profile(self, cell: Cell) -> Profile:
        return self.measure.profile(cell)

    def facts(self, cell: Cell) -> Mapping[str, float]:
        if ("data", cell.get("data")) not in self._isolated or self.fact_names.keys().isdisjoint(PRICES):
            return self.measure.facts(cell)
        try:  # these facts are worked out on drawn data
            return self._supervisor.call("The data", self.measure.facts, cell)
        except AxiomsweepError:  # the trials will tell why
            return {}

    def prepare(self) -> None:
        with self._supervisor.child() as child:
            self._load(child)

    def compute(self, cells: Sequence[Cell], seeds: range, root_seed: int) -> Outcomes:
        outcomes = Outcomes.blank(self.variables, len(cells), len(seeds))
        isolated = [self.is_isolated(cell) for cell in cells]
        for wanted, attempt in ((False, self._attempt_here), (True, self._attempt_in_child)):
            rows = [row for row, each in enumerate(isolated) if each == wanted]
            try:
                _fill(outcomes, cells, rows, seeds, functools.partial(attempt, root_seed=root_seed))
            except _UnloadableError as error:
                for row in rows:
                    outcomes.state[row, outcomes.state[row] == State.NOT_COMPUTED] = State.FAILED
                    outcomes.errors.setdefault(row, str(error))
        return outcomes

    def stages(self, cell: Cell, seed: int, root_seed: int) -> Mapping[str, Any]:
        return self._supervisor.call(f"Seed {seed}", self.measure.stages, cell, seed, root_seed)

    @property
    def _supervisor(self) -> Supervisor:
        return supervisor_of(self.registry)

    @functools.cached_property
    def _isolated(self) -> list[tuple[str, str]]:
        return [key for key, method in self.registry.methods.items() if method.can.isolated]

    def is_isolated(self, cell: Cell) -> bool:
        always = {("measure", self.name), *(("quantity", each.name) for each in self.variables)}
        return any((kind, name) in always or name == cell.get(kind) for kind, name in self._isolated)

    def _load(self, child: Child) -> None:
        if child.holds != self.job:
            try:
                child.call(_hold, self.measure)
            except AxiomsweepError as error:
                raise _UnloadableError(str(error)) from None
            child.holds = self.job

    def _attempt_here(self, cells: Sequence[Cell], seeds: range, root_seed: int) -> _Attempt:
        try:
            return _Attempt(self.measure.compute(cells, seeds, root_seed))
        except Exception as error:
            return _Attempt(None, _Failure(error_text(error), None))

    def _attempt_in_child(self, cells: Sequence[Cell], seeds: range, root_seed: int) -> _Attempt:
        supervisor = self._supervisor

        def running() -> RunningTrial | None:
            if (shown := child.board.read()) is None:
                return None
            usual = child.board.usual or supervisor.usual
            return RunningTrial(cells[shown.row], shown.seed, shown.seconds, usual, self.job)

        while True:
            with supervisor.child() as child, reporting(running):
                self._load(child)
                if not child.close.alive:  # the rehearsal had left it with a leak
                    continue
                try:
                    return child.call(_compute_held, cells, seeds, root_seed, timeout=supervisor.timeout)
                except ChildLostError as error:
                    return _Attempt(None, _Failure(str(error), child.culprit))


def _fill(
    outcomes: Outcomes,
    cells: Sequence[Cell],
    rows: list[int],
    seeds: range,
    attempt: Callable[[Sequence[Cell], range], _Attempt],
) -> None:
    """Compute some rows. After a failure the rest is tried in halves, so that little is computed twice."""
    pending = [(rows, seeds)] if rows and seeds else []
    while pending:
        rows, some = pending.pop()
        finished, failure, used = attempt([cells[row] for row in rows], some)
        count = 0 if finished is None else len(finished.state)
        if finished is not None:
            outcomes.put((rows[:count], slice(some.start - seeds.start, some.stop - seeds.start)), finished)
        if count:
            outcomes.used += [each._replace(row=rows[each.row]) for each in used]
        if failure is None:
            pending += _halves(rows[count:], some)
            continue
        raise_if_abandoned()
        message, culprit = failure
        if culprit and culprit.seed not in some:
            culprit = None
        if culprit is None and (len(rows) - count, len(some)) == (1, 1):
            culprit = board.Shown(count, some.start, 0)
        if culprit is None:
            pending += _halves(rows[count:], some)
            continue
        row, column = rows[culprit.row], some.index(culprit.seed)
        outcomes.state[row, culprit.seed - seeds.start] = State.FAILED
        outcomes.errors.setdefault(row, message[:1000])
        pending += _halves(rows[culprit.row + 1 :], some)
        pending += _halves([row], some[column + 1 :])
        pending += [each for each in [([row], some[:column]), (rows[count : culprit.row], some)] if all(each)]


def _halves(rows: list[int], seeds: range) -> Iterator[tuple[list[int], range]]:
    """Yield the later half of some trials, and then the earlier."""
    if len(rows) > 1:
        yield from ((part, seeds) for part in (rows[len(rows) // 2 :], rows[: len(rows) // 2]))
    elif rows:
        yield from ((rows, part) for part in (seeds[len(seeds) // 2 :], seeds[: len(seeds) // 2]) if part)


def _hold(measure: Measure) -> None:
    _held[:] = [measure]


def _compute_held(cells: Sequence[Cell], seeds: range, root_seed: int) -> _Attempt:
    """Runs in the child. What was used before these trials is put down to the first of them."""
    usage.own.report()
    attempt, used = _compute_cells(cells, seeds, root_seed), []
    for (kind, name, version, path), trial in usage.own.report().items():
        row, seed = trial if trial and trial[1] in seeds else (0, seeds.start)
        used.append(Used(kind, name, version, row, seed, path))
    return attempt._replace(used=tuple(used))


def _compute_cells(cells: Sequence[Cell], seeds: range, root_seed: int) -> _Attempt:
    """Go cell by cell, so that the board can name a trial's cell."""
    (measure,), own = _held, board.own
    assert own is not None
    outcomes = Outcomes.blank(measure.variables, len(cells), len(seeds))
    for row, cell in enumerate(cells):
        # Only a request that can still be halved is given up for a leak.
        own.begin(row, may_stop_early=row > 0 or len(seeds) > 1)
        try:
            outcomes.put(slice(row, row + 1), measure.compute([cell], seeds, root_seed))
        except BaseException as error:
            if isinstance(error, board.Leaked):
                return _Attempt(outcomes.part(slice(row)))
            return _Attempt(outcomes.part(slice(row)), _Failure(error_text(error), own.read()))
    return _Attempt(outcomes)
