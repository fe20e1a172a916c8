"""k-means++ with other weights: a power of D, less the smallest squared distance, or without the largest."""

from runner.clustering.algorithms.lloyd.trimmed import iterate_trimmed
from runner.clustering.data.family import share_of
from runner.clustering.geometry.gaps import squared_smallest
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.seeding.by_distance import Rule, by_distance
from runner.clustering.seeding.classic import one_pass_a_seed
from runner.core.capabilities import OF_ANY_DATA, OF_DISTANCES, Capabilities, Takes
from runner.core.errors import InfeasibleError
from runner.core.parameters import Limits, Parameter
from runner.core.registry import declare, register
from runner.kernels.compiling import Floats, Indices, Labels
from runner.kernels.randomness import Draws

declare(
    Parameter("alpha", float, 2.0, "the power of D in d-alpha's weights", Limits(0, 1e4), symbol="α"),
    Parameter(
        "trim",
        float,
        0.05,
        "the share of the rows, the farthest, that trimmed seeding and its updates ignore",
        Limits(0, 1, open_high=True),
    ),
)


@register("seeding", "d-alpha", can=OF_ANY_DATA, cost=lambda source, **_: 2e-8 * source.n * source.k)
def d_alpha(batch: Problem, k: int, draws: Draws, *, alpha: float) -> Indices:
    """k-means++ with the weights D^`alpha`. A row that lies on a seed has none."""
    return by_distance(batch, draws.uniform(k), Rule(power=alpha / 2))


@register(
    "seeding",
    "residual",
    can=OF_DISTANCES,
    cost=lambda source: 5e-8 * source.n * source.dim + one_pass_a_seed(source),
)
def residual(batch: Problem, k: int, draws: Draws) -> Indices:
    """k-means++ with the weights max(D² − σ², 0), where σ is the smallest distance between two rows."""
    return by_distance(batch, draws.uniform(k), Rule(floors=squared_smallest(batch)))


def _check_trim(source: Source, *, trim: float) -> None:
    if source.n - share_of(source.n, trim) < source.k:
        raise InfeasibleError(f"trim={trim:g} leaves fewer than k={source.k} of the n={source.n} rows")


def _iterate(points: Floats, centres: Floats, *, trim: float) -> tuple[Labels, Indices]:
    return iterate_trimmed(points, centres, share_of(points.shape[2], trim))


@register(
    "seeding",
    "trimmed",
    check=_check_trim,
    cost=lambda source, **_: 1e-8 * source.n * source.k + one_pass_a_seed(source),
    can=Capabilities(takes=Takes("distances"), iterate=_iterate),
)
def trimmed(batch: Problem, k: int, draws: Draws, *, trim: float) -> Indices:
    """k-means++ in which the `trim` share of largest D² get no weight, chosen anew at each step."""
    return by_distance(batch, draws.uniform(k), Rule(trimmed=share_of(batch.n, trim)))
