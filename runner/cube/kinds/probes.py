"""The cube of a threshold search. It keeps each cell's probes along `step`, and their crossing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from runner.core.measure import Outcomes, State, Variable
from runner.core.revisions import UNDER, revision_of
from runner.core.sweep import Sweep, excluded
from runner.core.tally import KEPT
from runner.core.threshold_search import MAX_STEPS, Crossing, Probe, Search
from runner.cube.chunks import Region, extent
from runner.cube.layout import STATE, Array, Cells, Layout, arrays_of
from runner.cube.manifest import Manifest
from runner.cube.stored import TOLERANCE, Kept, StoredCube, Summaries

OUTCOME = "outcome"
PROBES = (
    Variable("probe", float, "the value of the searched parameter"),
    Variable("probe_seeds", int, "how many seeds the probe took, following on from the step before"),
    Variable("probe_confirms", bool, "the probe tested an end of the final interval"),
    Variable("probe_trials", int, "the probe's trials with a result, and those that ran out of budget"),
    Variable(
        "probe_successes", int, "the probe's trials in which the headline variable is true, or is taken to be"
    ),
    Variable(
        "probe_sample", int, "its first trials' headlines, in base 3 from the lowest digit: none, no, yes"
    ),
)
"""The stored fields of a Probe, in order."""
_RESULTS = {
    OUTCOME: "found, never, always, several, undecided, infeasible or failed; empty until the search ends",
    "threshold": "where the rate crosses the level",
    "threshold_lo": "its interval's lower end",
    "threshold_hi": "its interval's upper end",
}
"""The stored fields of a Crossing, in order."""
_UNPROBED = ("", "infeasible", "failed")
"""The outcomes that do not follow from the probes."""


class Probes(StoredCube):
    name = "threshold"
    wording = "a threshold search"
    last_dimension = "step"
    can_merge = False
    unit = "cells"

    @staticmethod
    def records(manifest: Manifest) -> dict[str, Array]:
        return arrays_of(manifest.variables) | {"state": STATE}

    @classmethod
    def cell_arrays(cls, manifest: Manifest) -> dict[str, Array]:
        return {name: Array("" if name == OUTCOME else np.nan, text) for name, text in _RESULTS.items()}

    @classmethod
    def searching(cls, manifest: Manifest, both_ends: Sweep) -> Layout:
        """Return the layout of a new cube. Precision and seeds only add probes, so they may change."""
        search, headline, identity = Search.of(both_ends), manifest.variables[0].name, manifest.identity
        find = search.find
        ends = [int(end) if search.whole_numbers else end for end in find.between]
        definitions = {
            **identity.definitions,
            "search": f"{headline} = {find.rate} by {find.parameter} in {ends}",
            f"search rule{UNDER}measure {identity.measure}": revision_of("search rule"),
        }
        labels = both_ends.without(find.parameter).labels
        manifest = replace(
            manifest,
            kind=cls.name,
            identity=replace(identity, definitions=definitions),
            axes=tuple(labels),
            variables=PROBES,
            facts=_RESULTS,
            find=find,
            headline=headline,
        )
        return cls.fresh(manifest, labels, MAX_STEPS)

    def read_probes(self) -> dict[int, list[Probe]]:
        """Return the probes of each numbered cell."""
        found = {}
        for cells in self.cell_regions():
            outcomes = self.read_chunk(self.whole(cells))
            for row, number in enumerate(self.layout.numbers(cells).tolist()):
                steps = int((outcomes.state[row] == State.DONE).sum())
                fields = (
                    outcomes.values[each.name][row, :steps].astype(each.type).tolist() for each in PROBES
                )
                found[number] = list(map(Probe, *fields))
        return found

    def write_probes(self, cells: Region, probes: Mapping[int, Sequence[Probe]]) -> None:
        numbers = self.layout.numbers(cells).tolist()
        outcomes = Outcomes.blank(PROBES, len(numbers), self.layout.length)
        for row, number in enumerate(numbers):
            for step, probe in enumerate(probes[number]):
                outcomes.state[row, step] = State.DONE
                for variable, value in zip(PROBES, probe, strict=True):
                    outcomes.values[variable.name][row, step] = value
        self.write_chunk(self.whole(cells), outcomes)

    def results_with(self, crossings: Mapping[int, Crossing]) -> Summaries:
        """Return the stored results with some cells' replaced, in the order of writing: the outcome last."""
        arrays = {name: self.read_cells(name) for name in _RESULTS}
        for number, crossing in crossings.items():
            for array, value in zip(arrays.values(), crossing, strict=True):
                array.flat[number] = value
        return dict(reversed(arrays.items()))

    def summary_names(self) -> list[str]:
        return list(_RESULTS)

    def summarise(self) -> Summaries:
        stored = [self.read_cells(name) for name in _RESULTS]
        searches = list(dict.fromkeys(run.search for run in reversed(self.manifest.runs)))
        return self.results_with(
            {
                number: _crossing(Crossing(*(each.item(number) for each in stored)), probes, searches)
                for number, probes in self.read_probes().items()
            }
        )

    def required_keys(self) -> list[str]:
        layout, every = self.layout, list(self.layout.regions())
        states = self.storage.present([layout.key("state", each) for each in every])
        ended = np.zeros(layout.shape, np.bool_)
        if self.manifest.summaries_current:
            ended = ~np.isin(self.read_cells(OUTCOME), _UNPROBED)
        required = [each for each in every if layout.key("state", each) in states or ended[each[:-1]].any()]
        return [layout.key(name, region) for region in required for name in layout.records]

    def progress(self) -> tuple[int, int, int]:
        outcomes, left_out = self.read_cells(OUTCOME), excluded(self.manifest.exclude, self.layout.labels)
        failed, ended = int(np.sum(outcomes == "failed")), np.asarray(outcomes != "")
        return int(ended.sum()) - failed, int((ended | ~left_out).sum()), failed

    def with_results(self) -> Cells:
        found = np.zeros(self.layout.shape, np.bool_)
        for cells in self.cell_regions():
            found[cells] = self.read_state(self.whole(cells)).any(axis=1).reshape(extent(cells))
        return found

    def kept(self, cells: Region, count: int) -> Kept:
        probes = self.read_chunk(self.whole(cells)).values
        taken, samples = (
            np.maximum(probes[name], 0).astype(np.int64) for name in ("probe_seeds", "probe_sample")
        )
        firsts, rows = taken.cumsum(axis=1) - taken, len(taken)
        digits = (samples[..., np.newaxis] // 3 ** np.arange(KEPT) % 3).reshape(rows, -1)
        state = np.where(digits > 0, State.DONE, State.NOT_COMPUTED).astype(np.int8)
        searched = np.nan_to_num(probes["probe"]).repeat(KEPT, axis=1)
        if any(run.search and run.search.whole_numbers for run in self.manifest.runs):
            searched = searched.astype(np.int64)
        numbers = (firsts[..., np.newaxis] + np.arange(KEPT)).reshape(rows, -1)
        return Kept(numbers, Outcomes(state, {self.manifest.headline: digits - 1}), searched)

    def forget(self, dropped: Cells) -> Cells:
        self._blank_cells(dropped, list(_RESULTS))  # the results go before the probes from which they follow
        self._blank_rows(dropped)
        return np.asarray(self.with_results() | (self.read_cells(OUTCOME) != ""))


def _crossing(stored: Crossing, probes: Sequence[Probe], searches: Sequence[Search | None]) -> Crossing:
    """Return the stored crossing if some run's search gives it, and else what the latest one gives."""
    if stored.outcome in _UNPROBED or not probes:
        return Crossing(stored.outcome if stored.outcome in _UNPROBED else "")
    found = []
    for search in searches:
        if search is None:  # its settings are unknown
            return stored
        if isinstance(crossing := search.advance(probes), Crossing):
            is_near = np.allclose(crossing[1:], stored[1:], rtol=TOLERANCE, atol=0, equal_nan=True)
            if crossing.outcome == stored.outcome and is_near:
                return stored
            found.append(crossing)
    return found[0] if found else Crossing("")
