"""One chunk of trials as the bytes of its arrays. Workers make these, so they name no storage."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.core.measure import Outcomes, State, Variable
from runner.cube import chunks

OUT_OF_BUDGET = "_out_of_budget"
Encoded = dict[str, bytes]
"""By array, in the order in which they must be written. A chunk that was never written has none."""


def record_of(outcomes: Outcomes, name: str) -> NDArray[Any]:
    """Return the array of some trials that a cube keeps under this name."""
    if name == OUT_OF_BUDGET:
        return outcomes.budget_marks()
    return outcomes.state if name == "state" else outcomes.values[name]


@dataclass(frozen=True)
class ChunkFormat:
    variables: tuple[Variable, ...]
    fills: dict[str, Any]
    """Of each array, in the order of writing."""
    shape: tuple[int, ...]
    extent: tuple[int, ...]
    """The part of `shape` that lies within the cube."""

    def encode(self, outcomes: Outcomes) -> Encoded:
        return {
            name: chunks.encode(record_of(outcomes, name).reshape(self.extent), self.shape, fill)
            for name, fill in self.fills.items()
        }

    def decode(self, encoded: Encoded) -> Outcomes:
        """Return the trials that `state` says are there, as (cells, seeds)."""
        outcomes = Outcomes.blank(self.variables, int(np.prod(self.extent[:-1])), self.extent[-1])
        if "state" not in encoded:
            return outcomes
        outcomes.state = self.array(encoded["state"], np.dtype(np.int8))
        done = (outcomes.state == State.DONE) | (outcomes.state == State.INCOMPLETE)
        for variable in self.variables if done.any() else ():
            np.copyto(
                outcomes.values[variable.name], self.array(encoded[variable.name], variable.dtype), where=done
            )
        if OUT_OF_BUDGET in encoded:
            ran = done | (outcomes.state == State.ABSTAINED)
            outcomes.out_of_budget = ran & self.array(encoded[OUT_OF_BUDGET], np.dtype(np.bool_))
        return outcomes

    def array(self, content: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
        values = chunks.decode(content, self.shape, dtype, self.extent)
        return np.ascontiguousarray(values).reshape(-1, self.extent[-1])
