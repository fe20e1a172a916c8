"""A batch of trials as named stages. A protocol says how each is made, and quantities read them."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.lazy import lazy
from runner.clustering.partitions.answer import Answer, answer_cost
from runner.clustering.partitions.comparing import Comparison, clusters_among, compare
from runner.clustering.partitions.cost import OUT_OF_BUDGET
from runner.clustering.seeding.seeds import Seeds, as_rows, seeds_cost
from runner.core.registry import Method
from runner.kernels.compiling import Flags, Floats, Indices, Labels
from runner.measures.sample import Sample

Result = TypeVar("Result")


class Lack(NamedTuple):
    """The trials in which a stage has no result. Whatever needs that stage is missing there.

    None stands for no trial, which is the usual case and then costs nothing.
    """

    missing: Flags
    out_of_budget: Flags
    """Those of them that a larger budget would have settled."""

    @classmethod
    def where(cls, missing: Flags, *, for_budget: bool = False) -> "Lack | None":
        return cls(missing, missing & for_budget) if np.count_nonzero(missing) else None


def in_turn(earlier: Lack | None, later: Lack | None) -> Lack | None:
    """Add what a later stage lacks where an earlier one has a result."""
    if earlier is None or later is None:
        return earlier or later
    return Lack(
        earlier.missing | later.missing, earlier.out_of_budget | (later.out_of_budget & ~earlier.missing)
    )


class Partial(NamedTuple, Generic[Result]):
    """A value for each trial, some of which only stand in for one that is missing."""

    value: Result
    lack: Lack | None


class stage(Generic[Result]):
    """A stage that returns a Partial. It reads as the value, and `Trial.lack` tells the rest."""

    def __init__(self, compute: Callable[[Any], Partial[Result]]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__
        self._key = f"stage {compute.__name__}"

    def __get__(self, trial: "Trial | None", owner: type | None = None) -> Result:
        return self if trial is None else self.of(trial).value  # type: ignore[return-value]

    def of(self, trial: "Trial") -> Partial[Result]:
        done = vars(trial)
        if self._key not in done:
            done[self._key] = self.compute(trial)
        found: Partial[Result] = done[self._key]
        return found


class _Stages:
    """What a protocol may define, and a quantity may then read."""

    seeds: lazy[Seeds]
    """The rows or the centres that a seeding chose."""
    passes: lazy[Indices]
    """How often the algorithm assigned every point."""
    reference: lazy[Labels]
    """The partition against which an answer or a rival is judged."""
    first: lazy[Answer]
    """The reference with its noise points, where a second run is judged against it."""
    transformed: lazy[Problem]
    """The data after a transform with respect to the reference."""
    reply: lazy[Answer]
    """The algorithm's answer, with its noise points."""
    answer: lazy[Labels]
    """Its labels, which may be to decline."""
    partition: lazy[Labels]
    """The answer, for quantities that say nothing of a trial that declined."""
    preserved: lazy[Flags]
    """Whether the answer keeps the reference, in the sense of the protocol's property."""
    control: lazy[Flags]
    """Whether the rerun on untouched data answers the reference."""
    margins: lazy[Floats]
    """The worst rival's cost less the reference's, after the transform that favours it."""
    miss_sample: lazy[Floats]
    """A rare-event estimator's sample of the chance that a seeding misses a cluster."""
    expected_answer_cost: lazy[Floats]
    """The expectation of `answer_cost` over the seeding's randomness."""


@dataclass(eq=False)
class Trial(_Stages):
    """The base of every protocol. A stage runs when it is first read, and at most once.

    A protocol is a subclass whose keyword-only fields are its parameters, and which defines some stages.
    """

    sample: Sample
    _: KW_ONLY
    embed: str | None
    """A parameter of every measure. It has already been applied to the sample."""

    LABELLED: ClassVar[tuple[str, ...]] = ("planted",)
    """The stages that need data with true labels."""
    SHOWN: ClassVar[tuple[str, ...]] = ()
    """The stages that a replay lays open, besides the data and their labels."""

    @staticmethod
    def check_quantity(source: Source, quantity: Method, **parameters: Any) -> None:
        """Raise InfeasibleError if, with these parameters, a stage that the quantity needs cannot be had."""

    @staticmethod
    def lone_seeding(**parameters: Any) -> str:
        """Return the built-in seeding whose one run gives `seeds`, if any. Theory's bounds speak of that."""
        return ""

    def lack(self, name: str) -> Lack | None:
        """Return where a stage has no result, if anywhere."""
        own = getattr(type(self), name, None)
        return own.of(self).lack if isinstance(own, stage) else None

    @property
    def data(self) -> Problem:
        return self.sample.batch

    @property
    def planted(self) -> Labels:
        return self.sample.labels

    @property
    def clustered(self) -> Problem:
        """The data on which the answer was given."""
        return self.data

    @lazy
    def comparison(self) -> Comparison:
        """The answer against the reference."""
        return compare(self.answer, self.reference, self.data.weights)

    @lazy
    def seed_rows(self) -> Indices:
        return as_rows(self.data, self.seeds)

    @lazy
    def clusters_hit(self) -> Labels:
        return clusters_among(self.planted, self.seed_rows)

    @lazy
    def seeds_cost(self) -> Floats:
        return seeds_cost(self.data, self.seeds)

    @lazy
    def answer_cost(self) -> Floats:
        return answer_cost(self.clustered, self.reply)

    def of_clustered(self, key: Hashable, compute: Callable[[Problem], Result]) -> Result:
        """Return a function of the clustered data, which cells share while those are untouched."""
        batch = self.clustered
        return self.sample.once(key, lambda: compute(batch)) if batch is self.data else compute(batch)

    def shown(self) -> dict[str, Any]:
        stages = {name: getattr(self, name) for name in ("data", "planted", *self.SHOWN)}
        has_noise = "answer" in stages and self.reply.noise is not None
        return stages | ({"noise": self.reply.noise} if has_noise else {})


def shown_seeds(name: str, batch: Problem, seeds: Seeds | None) -> dict[str, Seeds]:
    """Return the seeds' rows and, if they are centres, those too."""
    if seeds is None:
        return {}
    centres = {name.replace("seeds", "centres"): batch.in_place(seeds)} if seeds.ndim == 3 else {}  # type: ignore[arg-type]
    return {name: as_rows(batch, seeds)} | centres


def unanswered(labels: Labels) -> Lack | None:
    """Return where an algorithm gave no partition."""
    missing = labels[:, 0] < 0
    return Lack(missing, labels[:, 0] == OUT_OF_BUDGET) if np.count_nonzero(missing) else None


def unfinished(labels: Labels) -> Lack | None:
    """Return where an algorithm ran out of budget. To decline is an answer."""
    return Lack.where(labels[:, 0] == OUT_OF_BUDGET, for_budget=True)
