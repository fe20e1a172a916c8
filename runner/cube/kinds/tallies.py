"""The cube of `keep: summaries`. It keeps the tally of each cell's first seeds, as one row of numbers."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from runner.core.errors import IdentityError
from runner.core.identity import Label
from runner.core.measure import Outcomes, State
from runner.core.tally import KEPT, Tally
from runner.cube import chunks
from runner.cube.chunks import Region
from runner.cube.encoding import Encoded
from runner.cube.kinds.counted import FIRSTS, Counted
from runner.cube.layout import Array, Cells, Layout
from runner.cube.manifest import Manifest
from runner.cube.sampling import RAN
from runner.cube.sources import Source, described
from runner.cube.stored import TOLERANCE, Kept, Summaries

TALLY = "_tally"


class Tallies(Counted):
    name = "summaries"
    wording = "keep=summaries"
    last_dimension = "_sum"
    shows_records = False

    @staticmethod
    def records(manifest: Manifest) -> dict[str, Array]:
        return {TALLY: Array(np.nan, "the sums from which every summary follows")}

    @classmethod
    def summary_arrays(cls, manifest: Manifest) -> dict[str, Array]:
        spreads = {each.column("sd"): "the standard deviation of its trials" for each in manifest.variables}
        further = {name: Array(np.nan, text) for name, text in (FIRSTS | spreads).items()}
        return super().summary_arrays(manifest) | further

    @classmethod
    def fresh(cls, manifest: Manifest, labels: Mapping[str, tuple[Label, ...]], length: int) -> Layout:
        return super().fresh(manifest, labels, _blank_row(manifest).size)

    def tally(self, cells: Region, seeds: int = 0) -> Tally:
        blank, region = _blank_row(self.manifest), self.whole(cells)
        rows = np.full((math.prod(chunks.extent(cells)), 1), np.nan)
        if (content := self.read_bytes(TALLY, region)) is not None:
            rows = self.layout.chunk_format(region).array(content, np.dtype(np.float64))
        # The cells that an axis has gained since are filled with NaN.
        return Tally.from_rows(self.layout.variables, np.where(np.isnan(rows[:, :1]), blank, rows))

    def _summaries_of(self, tally: Tally) -> Summaries:
        spreads = {each.column("sd"): tally.standard_deviation(each.name) for each in self.layout.variables}
        return super()._summaries_of(tally) | dict(zip(FIRSTS, tally.firsts, strict=True)) | spreads

    def write_tally(self, cells: Region, tally: Tally) -> None:
        self.write_encoded(
            self.whole(cells), _encoded(self.layout, cells, tally.as_rows(self.layout.variables))
        )

    def required_keys(self) -> list[str]:
        vouched = self._vouched_seeds()
        begun = [cells for cells in self.cell_regions() if vouched[cells].any()]
        return [self.layout.key(TALLY, self.whole(cells)) for cells in begun]

    def kept(self, cells: Region, count: int) -> Kept:
        tally = self.tally(cells)
        assert tally.kept is not None
        state, *columns = tally.kept.T
        values = {
            each.name: column.astype(each.dtype)
            for each, column in zip(self.layout.variables, columns, strict=True)
        }
        numbers = np.tile(np.arange(KEPT + 1), (len(state), 1))
        numbers[:, -1] = tally.states.sum(axis=0) - 1
        state[numbers[:, -1] < KEPT, -1] = State.NOT_COMPUTED  # the last is one of the first
        return Kept(numbers, Outcomes(state.astype(np.int8), values))

    @classmethod
    def merged(cls, sources: Sequence[Source], layout: Layout) -> Iterator[tuple[Region, Encoded]]:
        """Each cube holds a cell's first seeds, so the one with the most holds all that the others do."""
        rows = _rows_of(sources[0])
        for source in sources[1:]:
            others = _rows_of(source)
            ours, theirs = (Tally.from_rows(layout.variables, each) for each in (rows, others))
            if (clash := _conflicts(ours, theirs)).any():
                raise IdentityError(
                    f"{source.cube.storage} and a cube before it disagree about the same seeds of the cell "
                    f"({', '.join(described(layout, clash.argmax()))}). "
                    "Results that conflict are never merged."
                )
            ran = [each.states.sum(axis=0) - each.count(State.FAILED) for each in (ours, theirs)]
            taken = (ran[1] > ran[0]) | ~ours.states.any(axis=0)
            rows[taken] = others[taken]
        for region in layout.regions():
            yield region, _encoded(layout, region[:-1], rows[layout.numbers(region[:-1])])

    def _ends(self, cells: Region) -> NDArray[np.int64]:
        return np.asarray(self.tally(cells).states.sum(axis=0))

    def _blank_rows(self, dropped: Cells) -> None:
        for cells in self.cell_regions():
            if dropped[cells].any():
                self.write_tally(cells, self.tally(cells).clear(np.ravel(dropped[cells])))


def _blank_row(manifest: Manifest) -> NDArray[np.float64]:
    return Tally.empty(manifest.variables, 1, resumable=True).as_rows(manifest.variables)


def _encoded(layout: Layout, cells: Region, rows: NDArray[np.float64]) -> Encoded:
    return {TALLY: chunks.encode(rows.reshape(*chunks.extent(cells), -1), layout.chunks, np.nan)}


def _rows_of(source: Source) -> NDArray[np.float64]:
    """Return a cube's row for each merged cell."""
    cube, variables = source.cube, source.merged.variables
    assert isinstance(cube, Tallies)
    order = [0, *(1 + [each.name for each in cube.layout.variables].index(each.name) for each in variables)]
    rows = np.empty((math.prod(cube.layout.shape), cube.layout.length))
    for cells in cube.cell_regions():
        tally = cube.tally(cells)
        assert tally.kept is not None
        tally.kept = tally.kept[:, :, order]
        rows[cube.layout.numbers(cells)] = tally.as_rows(variables)
    return np.where(source.present.reshape(-1, 1), rows[source.numbers.ravel()], _blank_row(cube.manifest))


def _conflicts(ours: Tally, theirs: Tally) -> NDArray[np.bool_]:
    def agree(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)

    seeds = [each.states.sum(axis=0) for each in (ours, theirs)]
    firsts = [np.where(each.firsts[0] < np.minimum(*seeds), each.firsts[0], -1) for each in (ours, theirs)]
    clash = firsts[0] != firsts[1]
    for name in ours.sums:
        first, second = (np.array(each.moments(name)[:2]) for each in (ours, theirs))
        clash |= (seeds[0] == seeds[1]) & ~agree(first, second).all(axis=0)
    clash &= ours.count(State.FAILED) + theirs.count(State.FAILED) == 0
    assert ours.kept is not None and theirs.kept is not None
    first, second = ours.kept[:KEPT], theirs.kept[:KEPT]
    both = np.isin(first[:, :, 0], RAN) & np.isin(second[:, :, 0], RAN)
    return np.asarray(clash | (both & ~agree(first, second).all(axis=2)).any(axis=0))
