"""What a measure's protocol works on: one batch of trials."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from runner.clustering.geometry.forms import in_form
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.partitions.answer import Answer, answer_of
from runner.clustering.separation.partition import Partition
from runner.core.errors import IncompatibleError
from runner.core.registry import Configured
from runner.kernels.compiling import Indices, Labels
from runner.kernels.randomness import Draws, Stream

Result = TypeVar("Result")


@dataclass(slots=True)
class Sample:
    """The data of some seeds, shared by every cell that draws the same."""

    source: Source
    batch: Problem
    labels: Labels
    """The true labels (trials, n)."""
    seeds: Indices
    root_seed: int
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def draws(self, stream: Stream) -> Draws:
        return Draws(self.root_seed, stream, self.seeds)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Compute something that other cells will ask for under the same key. Nobody may write to it."""
        if key not in self._shared:
            self._shared[key] = compute()
        return cast(Result, self._shared[key])

    def answer(self, algorithm: Configured) -> Answer:
        """Return an algorithm's answer for the untouched data."""
        arguments = algorithm, self.batch, self.source.k, self.draws(Stream.ALGORITHM)
        return self.once(("answer", algorithm.key()), lambda: answer_of(*arguments))

    def embedded(self) -> "Sample":
        """Return the same trials with the points of their tables."""
        return self.once("embedded", lambda: replace(self, batch=in_form(self.batch, "points"), _shared={}))

    def partition(self) -> Partition:
        """Return the true partition, with all that has been worked out about it."""
        return self.once("partition", lambda: Partition(self.batch, self.labels))


def require_labels(source: Source, purpose: str, otherwise: str = "") -> None:
    if not source.sizes:
        raise IncompatibleError(
            f"{purpose} needs the true clusters: name a column or a file under `labels`{otherwise}"
        )


def require_partition(source: Source, purpose: str) -> None:
    require_labels(source, purpose)
    if source.noise:
        raise IncompatibleError(f"{purpose} needs a partition of all the points, and some are noise")
