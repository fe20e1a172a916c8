"""The cube that keeps every trial, along `seed`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runner.core.errors import IdentityError
from runner.core.identity import Label
from runner.core.measure import Outcomes, State
from runner.core.tally import Tally
from runner.cube.chunks import Region, extent, trial_chunks
from runner.cube.encoding import OUT_OF_BUDGET, Encoded
from runner.cube.kinds.counted import WANTED, Counted
from runner.cube.layout import STATE, Array, Cells, Layout, arrays_of
from runner.cube.manifest import Manifest
from runner.cube.sampling import RAN
from runner.cube.sources import Source, described
from runner.cube.stored import TOLERANCE, Kept

_SETTLED = (State.DONE, State.INFEASIBLE, State.ABSTAINED)
_WORTH = np.zeros(len(State), np.int8)
_WORTH[[State.FAILED, State.INCOMPLETE, *_SETTLED]] = 1, 2, 3, 3, 3
"""By state: which of two copies of a trial a merge takes."""
_SEEDS_A_CHUNK = 16
"""A sample reads a cell's first and last chunk, and another for so many further seeds."""


class Trials(Counted):
    name = "sweep"
    wording = "keep=trials"
    last_dimension = "seed"
    can_gain = True

    @staticmethod
    def records(manifest: Manifest) -> dict[str, Array]:
        marks = {OUT_OF_BUDGET: Array(False, "a value of the trial is missing because its budget ran out")}
        return arrays_of(manifest.variables) | (marks if manifest.budgeted else {}) | {"state": STATE}

    @classmethod
    def fresh(cls, manifest: Manifest, labels: Mapping[str, tuple[Label, ...]], length: int) -> Layout:
        layout = super().fresh(manifest, labels, length)
        return replace(layout, chunks=trial_chunks(layout.shape))

    def tally(self, cells: Region, seeds: int, known: tuple[Tally, int] | None = None) -> Tally:
        """known: that of the first chunks, and the seed at which those end, which spares reading them."""
        tally, start = known or (Tally.empty(self.layout.variables, math.prod(extent(cells))), 0)
        for region in self.layout.regions((*cells, slice(start, seeds))):
            tally.merge(Tally.of(self.layout.variables, self.read_chunk(region)))
        return tally

    def required_keys(self) -> list[str]:
        layout, wanted, vouched = self.layout, self.read_cells(WANTED), self._vouched_seeds()
        columns = [list(self.seed_regions(cells, int(wanted[cells].max()))) for cells in self.cell_regions()]
        states = self.storage.present([layout.key("state", each) for column in columns for each in column])
        required = []
        for cells, column in zip(self.cell_regions(), columns, strict=True):
            stored = [each for each in column if layout.key("state", each) in states]
            # An absent state is also what unfinished work looks like, so only the counts can tell.
            too_few = sum(extent(each)[-1] for each in stored) < vouched[cells].max()
            required += column if too_few else stored
        return [layout.key(name, region) for region in required for name in layout.records]

    def with_results(self) -> Cells:
        if self.manifest.summaries_current:
            return super().with_results()
        found = np.zeros(self.layout.shape, np.bool_)
        for cells in self.cell_regions():
            first = self.read_state(next(self.seed_regions(cells, 1)))
            found[cells] = np.isin(first, RAN).any(axis=1).reshape(extent(cells))
        return found

    def kept(self, cells: Region, count: int) -> Kept:
        layout = self.layout
        column = list(layout.regions(self.whole(cells)))
        states = self.storage.present([layout.key("state", each) for each in column])
        column = [each for each in column if layout.key("state", each) in states]
        places = np.linspace(0, len(column) - 1, min(len(column), 2 + count // _SEEDS_A_CHUNK))
        column = [column[round(at)] for at in places]
        ranges = [np.arange(each[-1].start, each[-1].stop) for each in column]
        numbers = np.concatenate([np.zeros(0, np.int64), *ranges])
        outcomes, start = Outcomes.blank(layout.variables, math.prod(extent(cells)), len(numbers)), 0
        for region, own in zip(column, ranges, strict=True):
            outcomes.put(np.s_[:, start : start + len(own)], self.read_chunk(region))
            start += len(own)
        return Kept(np.broadcast_to(numbers, outcomes.state.shape), outcomes)

    @classmethod
    def merged(cls, sources: Sequence[Source], layout: Layout) -> Iterator[tuple[Region, Encoded]]:
        wanted = np.max([source.cell_array(WANTED, 0) for source in sources], axis=0)
        for region in layout.regions():
            if region[-1].start >= wanted[region[:-1]].max():
                continue
            merged = sources[0].trials(region)
            for source in sources[1:]:
                other = source.trials(region)
                _refuse_conflicts(merged, other, source, region)
                taken = _WORTH[other.state] > _WORTH[merged.state]
                merged.put(taken, other.part(taken))
            if merged.state.any():
                yield region, layout.chunk_format(region).encode(merged)

    def _ends(self, cells: Region) -> NDArray[np.int64]:
        ends = np.zeros(math.prod(extent(cells)), np.int64)
        for region in self.seed_regions(cells, self.layout.length):
            known = self.read_state(region) != State.NOT_COMPUTED
            ends = np.where(known.any(axis=1), region[-1].stop - known[:, ::-1].argmax(axis=1), ends)
        return ends


def _refuse_conflicts(ours: Outcomes, theirs: Outcomes, source: Source, region: Region) -> None:
    settled = np.isin(ours.state, _SETTLED) & np.isin(theirs.state, _SETTLED)
    pairs = [("state", ours.state, theirs.state, settled)]
    for variable in source.merged.variables:
        first, second = ours.values[variable.name], theirs.values[variable.name]
        both = ~np.isnan(first + second) if variable.type is float else np.minimum(first, second) >= 0
        pairs.append((variable.name, first, second, settled | both))
    for name, first, second, compared in pairs:
        clash = compared & ~np.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)
        if clash.any():
            row, column = np.argwhere(clash)[0]
            cell = described(source.merged, source.merged.numbers(region[:-1])[row])
            trial = ", ".join([*cell, f"seed {region[-1].start + column}"])
            raise IdentityError(
                f"{source.cube.storage} has {name}={second[row, column]} at {trial}, where a cube before it "
                f"has {first[row, column]}. Results that conflict are never merged."
            )
