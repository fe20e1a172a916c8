"""Keeps every trial. A worker that computes all of a request sends its chunk ready to be written.

The results of smaller tasks are joined here, and written when the chunk is full or at a commit.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from runner.core.measure import Outcomes, State
from runner.core.sweep import Sweep
from runner.core.tally import Tally
from runner.cube.chunks import Region
from runner.cube.kinds.trials import Trials
from runner.engine.cells import Numbers
from runner.engine.planner import Request
from runner.engine.stores.store import Store
from runner.engine.survey import Survey
from runner.engine.tasks import Chunk, Computed


@dataclass(eq=False)
class _OpenChunk:
    group: int
    region: Region
    awaited: int = 0
    is_last: bool = False
    """Whether all that this run wants of it has been asked for."""
    outcomes: Outcomes | None = None
    """Its trials, once they are being joined here."""
    changed: bool = False
    sent_for: range | None = None
    """The seeds for which a worker was last sent it to fill, unless it has changed here since."""


class TrialStore(Store[Trials]):
    def __init__(self, sweep: Sweep, survey: Survey, cube: Trials) -> None:
        super().__init__(sweep, survey, cube)
        self._open: dict[tuple[int, int], _OpenChunk] = {}
        self._summed: dict[int, tuple[Tally, int]] = {}
        """By group: the tally of its first chunks, and the seed at which they end."""
        self._ahead: dict[tuple[int, int], tuple[Tally, int]] = {}
        """The same for chunks that were finished before an earlier one."""
        self._looked: dict[int, tuple[Tally, int]] = {}

    def missing(self, group: int, rows: NDArray[np.bool_], seeds: range) -> Numbers:
        counts = np.where(rows, len(range(max(seeds.start, self.cube.layout.length), seeds.stop)), 0)
        for region, part in self._regions(group, seeds):
            for run, lacking in self._runs(region, rows, part).items():
                counts[lacking] += len(run)
        return counts

    def requests(self, group: int, rows: NDArray[np.bool_], seeds: range) -> Iterator[Request]:
        feasible = self.feasible[self.numbers[group]]
        for region, part in self._regions(group, seeds):
            runs = {run: np.array(lacking) for run, lacking in self._runs(region, rows, part).items()}
            if not runs:
                continue
            chunk = self._open.setdefault((group, region[-1].start), _OpenChunk(group, region))
            chunk.is_last = not self.sweep.stop and part.stop == min(region[-1].stop, self.sweep.seeds)
            chunk.awaited += sum(len(run) * int(feasible[lacking].sum()) for run, lacking in runs.items())
            for run, lacking in runs.items():
                if not feasible[lacking].all():
                    where = lacking[~feasible[lacking]], _columns(region, run)
                    # A cell can be infeasible for a new variable alone, and then its stored values stay.
                    state = self._trials(chunk).state
                    state[where] = np.where(
                        state[where] == State.INCOMPLETE, State.INCOMPLETE, State.INFEASIBLE
                    )
                    chunk.changed, chunk.sent_for = True, None
            self._close_if_full(chunk)
            for run, lacking in runs.items():
                if len(lacking := lacking[feasible[lacking]]):
                    keep = functools.partial(self._keep, chunk)
                    to_fill = functools.partial(self._for_worker, chunk, run) if len(runs) == 1 else None
                    yield self._request(self.numbers[group][lacking], run, keep, chunk=to_fill)

    def tally(self, group: int, seeds: int) -> tuple[Tally, NDArray[np.bool_]]:
        variables, rows = self.cube.layout.variables, len(self.numbers[group])
        tally, start = self._looked.get(group) or (Tally.empty(variables, rows), 0)
        for region, part in self._regions(group, range(start, seeds)):
            chunk = self._open.get((group, region[-1].start))
            outcomes = chunk.outcomes if chunk and chunk.outcomes else self.cube.read_chunk(region)
            tally.merge(Tally.of(variables, outcomes.part(np.s_[:, _columns(region, part)])))
        self._looked[group] = tally, seeds
        return tally, np.ones(rows, np.bool_)

    def close_group(self, group: int) -> None:
        self._looked.pop(group, None)
        for key in [key for key in self._open if key[0] == group]:
            self._write(self._open.pop(key))

    def commit(self) -> None:
        self.store_targets()
        for chunk in self._open.values():
            self._write(chunk)

    def _tallies(self) -> Iterable[Tally]:
        for group, cells in enumerate(self.groups):
            yield self.cube.tally(
                cells, int(self._stored_targets[self.numbers[group]].max()), self._summed.get(group)
            )

    def _regions(self, group: int, seeds: range) -> Iterator[tuple[Region, range]]:
        """Yield each chunk that holds some of these seeds, with those seeds."""
        for region in self.cube.layout.regions((*self.groups[group], slice(seeds.start, seeds.stop))):
            if part := range(max(region[-1].start, seeds.start), min(region[-1].stop, seeds.stop)):
                yield region, part

    def _runs(self, region: Region, rows: NDArray[np.bool_], seeds: range) -> dict[range, list[int]]:
        """Return each unbroken range of seeds that some rows lack or have failed, with those rows."""
        if (content := self.cube.read_bytes("state", region)) is None:
            return {seeds: np.flatnonzero(rows).tolist()} if rows.any() else {}
        state = self.cube.layout.chunk_format(region).array(content, np.dtype(np.int8))[
            :, _columns(region, seeds)
        ]
        missing = (
            (state == State.NOT_COMPUTED) | (state == State.FAILED) | (state == State.INCOMPLETE)
        ) & rows[:, np.newaxis]
        lacking, edges = np.nonzero(np.diff(missing, axis=1, prepend=False, append=False))
        runs: dict[range, list[int]] = {}
        for row, first, end in zip(
            lacking[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True
        ):
            runs.setdefault(seeds[first:end], []).append(row)
        return runs

    def _for_worker(self, chunk: _OpenChunk, seeds: range, numbers: Numbers) -> Chunk:
        form = self.cube.layout.chunk_format(chunk.region)
        stored = form.encode(chunk.outcomes) if chunk.outcomes else self.cube.read_encoded(chunk.region)
        chunk.sent_for = seeds
        return Chunk(form, stored, self.rows(chunk.group, numbers), _columns(chunk.region, seeds))

    def _keep(self, chunk: _OpenChunk, numbers: Numbers, seeds: range, computed: Computed) -> None:
        where, tally = (self.rows(chunk.group, numbers), _columns(chunk.region, seeds)), None
        chunk.awaited -= len(numbers) * len(seeds)
        if computed.encoded and chunk.sent_for == seeds and not chunk.awaited:
            self._before_writing(chunk.group, chunk.region[-1].start)
            self.cube.write_encoded(chunk.region, computed.encoded)
            chunk.outcomes, chunk.changed, tally = None, False, computed.tally
        else:
            form = self.cube.layout.chunk_format(chunk.region)
            self._trials(chunk).renew(
                where, computed.outcomes or form.decode(computed.encoded or {}).part(where)
            )
            chunk.changed = True
        chunk.sent_for = None
        self._close_if_full(chunk, tally)

    def _trials(self, chunk: _OpenChunk) -> Outcomes:
        chunk.outcomes = chunk.outcomes or self.cube.read_chunk(chunk.region)
        return chunk.outcomes

    def _write(self, chunk: _OpenChunk) -> None:
        if chunk.changed:
            self._before_writing(chunk.group, chunk.region[-1].start)
            self.cube.write_chunk(chunk.region, self._trials(chunk))
            chunk.changed = False

    def _close_if_full(self, chunk: _OpenChunk, tally: Tally | None = None) -> None:
        if chunk.awaited:
            return
        self._write(chunk)
        group, seeds, variables = chunk.group, chunk.region[-1], self.cube.layout.variables
        del self._open[group, seeds.start]
        # Tallies are added in seed order, so that their bits do not depend on the workers.
        if chunk.is_last and (seeds.start == 0 or not self._resumed[self.numbers[group]].any()):
            self._ahead[group, seeds.start] = tally or Tally.of(variables, self._trials(chunk)), seeds.stop
            total, end = self._summed.get(group) or (Tally.empty(variables, len(self.numbers[group])), 0)
            while (group, end) in self._ahead:
                later, end = self._ahead.pop((group, end))
                total.merge(later)
            self._summed[group] = total, end


def _columns(region: Region, seeds: range) -> slice:
    return slice(seeds.start - region[-1].start, seeds.stop - region[-1].start)
