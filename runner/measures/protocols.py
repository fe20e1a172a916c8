"""The protocols of the measures that run a method once. Those that run it again are the `properties`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from runner.clustering.algorithms.lloyd.iteration import descend
from runner.clustering.geometry.problem import Source
from runner.clustering.geometry.spanning import check_pairwise_size, every_pair
from runner.clustering.lazy import lazy
from runner.clustering.parameters import STRENGTH
from runner.clustering.partitions.answer import Answer
from runner.clustering.partitions.cost import cost
from runner.clustering.seeding.seeds import Seeds
from runner.clustering.transforms.rivals import STARTS, greedy_rivals
from runner.core.capabilities import OF_ANY_DATA
from runner.core.parameters import Cell
from runner.core.registry import Configured, Refinement, register
from runner.kernels.compiling import Floats, Indices, Labels
from runner.kernels.randomness import Stream
from runner.measures.properties.second_run import ReferenceTrial
from runner.measures.quantities import variables
from runner.measures.quantities.separation import NAMES
from runner.measures.sample import Sample, require_labels, require_partition
from runner.measures.stages import ExpectingTrial, SolvedTrial, check_seeding, require_provable
from runner.measures.trial import Lack, Partial, shown_seeds, stage, unanswered, unfinished


def _check_fragility(source: Source, *, reference: str, **_: object) -> None:
    check_pairwise_size(source)
    if reference == "planted":
        require_partition(source, "reference: planted")


def _refine_fragility(given: Cell) -> Refinement:
    return Refinement(unused=("algorithm",) if given.get("reference") == "planted" else ())


@register(
    "measure",
    "fragility",
    variables=variables("fragile", "margin"),
    limits=STRENGTH,
    check=_check_fragility,
    cost=lambda source, **_: STARTS * every_pair(source) / 2,
    refine=_refine_fragility,
)
class Fragility(ReferenceTrial, SolvedTrial):
    """Take a partition Γ and search for a rival that the worst-case transform makes cheaper."""

    def __init__(
        self, sample: Sample, *, algorithm: Configured, reference: str, shrink: float, embed: str | None
    ) -> None:
        super().__init__(sample, algorithm=algorithm, embed=embed)
        self.is_planted = reference == "planted"
        self._shrink = shrink

    @stage
    def margins(self) -> Partial[Floats]:
        return Partial(self._search[1], unanswered(self.first.labels))

    @lazy
    def _search(self) -> tuple[Labels, Floats]:
        return greedy_rivals(self.data, self.reference, self._shrink)

    def shown(self) -> dict[str, Any]:
        seeds = shown_seeds("seeds", self.data, self.first.seeds)
        return super().shown() | {"reference": self.reference, "rival": self._search[0]} | seeds


@register(
    "measure",
    "recovery",
    variables=variables("recovered", "located", "ari", "cost", "explained", "clusters"),
    can=OF_ANY_DATA,
)
@dataclass(eq=False, kw_only=True)
class Recovery(ExpectingTrial):
    """Draw data and run the algorithm."""

    algorithm: Configured

    LABELLED = ("planted", "reference")
    SHOWN = ("answer",)

    @lazy
    def reference(self) -> Labels:
        return self.planted

    @lazy
    def reply(self) -> Answer:
        return self.sample.answer(self.algorithm)

    @stage
    def answer(self) -> Partial[Labels]:
        return Partial(self.reply.labels, unfinished(self.reply.labels))

    @stage
    def partition(self) -> Partial[Labels]:
        return Partial(self.answer, unanswered(self.answer))

    @stage
    def seeds(self) -> Partial[Seeds]:
        seeds, trials = self.reply.seeds, len(self.data)
        lack = Lack.where(np.full(trials, seeds is None))
        return Partial(np.zeros((trials, 1), np.int64) if seeds is None else seeds, lack)

    @stage
    def passes(self) -> Partial[Indices]:
        passes = np.full(len(self.data), -1) if self.reply.passes is None else self.reply.passes
        return Partial(passes, Lack.where(passes < 0))

    @lazy
    def expected_answer_cost(self) -> Floats:
        options = {name: self.algorithm.arguments[name] for name in ("seeding", "empty")}
        return self._expected(lambda batch, seeds: cost(batch, descend(batch, seeds, **options)[0]))

    def shown(self) -> dict[str, Any]:
        return super().shown() | shown_seeds("seeds", self.data, self.reply.seeds)


@dataclass(eq=False)
class SeedingTrial(ExpectingTrial):
    """A trial of one seeding."""

    _: KW_ONLY
    seeding: Configured


@register("measure", "seeding-hit", variables=variables("hit", "clusters_hit"), can=OF_ANY_DATA)
class SeedingHit(SeedingTrial):
    """Draw data and seed them."""

    @lazy
    def seeds(self) -> Seeds:
        seeds: Seeds = self.seeding(self.data, self.sample.source.k, self.sample.draws(Stream.ALGORITHM))
        return seeds

    def shown(self) -> dict[str, Any]:
        return super().shown() | shown_seeds("seeds", self.data, self.seeds)


def _check_miss(source: Source, *, seeding: Configured, **_: object) -> None:
    require_labels(source, "seeding-miss")
    check_seeding(source, seeding, "seeding-miss", of_hits=True)


@register(
    "measure",
    "seeding-miss",
    variables=variables("miss"),
    check=_check_miss,
    cost=lambda source, **_: 2e-9 * source.n * source.dim * source.k,
    can=OF_ANY_DATA,
)
class SeedingMiss(SeedingTrial):
    """Draw data, and sample the chance that seeding them misses a cluster by a rare-event estimator."""

    @lazy
    def miss_sample(self) -> Floats:
        return self.chances.miss


def _check_separation(source: Source, **_: object) -> None:
    require_provable(source, "separation")


@register(
    "measure", "separation", variables=variables("optimal", *NAMES), check=_check_separation, cost=every_pair
)
@dataclass(eq=False)
class Separation(SolvedTrial):
    """Draw data and test the true partition."""

    _: KW_ONLY
    budget: int
    """Only `optimal` spends it, but every cube of this measure has it."""
