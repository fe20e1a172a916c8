"""The classes of transforms, each a list of rules that can be tested on the data before and after.

A rule yields each trial that breaks it, with words for how. Only a comparison of rankings holds a table.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from runner.clustering.geometry.forms import in_form
from runner.clustering.geometry.gaps import squared_smallest
from runner.clustering.geometry.problem import Problem
from runner.clustering.lazy import lazy
from runner.clustering.partitions.cost import centroids
from runner.clustering.transforms.pairs import Factors, factors, misordered, slack
from runner.clustering.transforms.tabular import smallest_within
from runner.core.errors import AxiomsweepError, IncompatibleError
from runner.core.registry import Configured
from runner.kernels.compiling import TIE, Flags, Floats, Indices, Labels

Breaches = Iterator[tuple[int, str]]
_GROUPS = {True: (slice(-1), "within a cluster"), False: (slice(-1, None), "between clusters")}


class ClassViolationError(AxiomsweepError):
    """A transform left the class that it declares."""


@dataclass
class _Change:
    before: Problem
    after: Problem
    labels: Labels

    @lazy
    def factors(self) -> Factors:
        return factors(self.before, self.after, self.labels)

    @lazy
    def slack(self) -> Floats:
        return slack(self.before) + slack(self.after)

    def means(self) -> tuple[Floats, Floats]:
        return centroids(self.before.points, self.labels), centroids(self.after.points, self.labels)

    def at_rows(self, by_cluster: Floats) -> Floats:
        """Give each row its cluster's vector: from (trials, clusters, dim) to (trials, dim, n)."""
        return np.take_along_axis(by_cluster.transpose(0, 2, 1), self.labels[:, np.newaxis], axis=2)

    def beyond_rounding(self, errors: Floats) -> list[tuple[int, int]]:
        """Return each trial whose errors (trials, dim, places) are not all rounding, and its worst place."""
        worst = np.nan_to_num(np.abs(errors)).max(axis=1)
        return [(int(at), int(worst[at].argmax())) for at in np.flatnonzero(worst.max(axis=1) > self.slack)]


def _distance(pair: Indices) -> str:
    return f"the distance of rows {pair[0]} and {pair[1]}"


def _none_grows(change: _Change, within: bool) -> Breaches:
    groups, where = _GROUPS[within]
    most, pairs = change.factors.most[:, groups], change.factors.pairs[:, groups, 1]
    for at in zip(*np.nonzero(most > 1), strict=True):
        yield at[0], f"{_distance(pairs[at])}, {where}, grew by {100 * (most[at] ** 0.5 - 1):.3g}%"


def _none_falls(change: _Change, within: bool) -> Breaches:
    groups, where = _GROUPS[within]
    least, pairs = change.factors.least[:, groups], change.factors.pairs[:, groups, 0]
    for at in zip(*np.nonzero(least < 1), strict=True):
        yield at[0], f"{_distance(pairs[at])}, {where}, fell by {100 * (1 - least[at] ** 0.5):.3g}%"


def _uneven(found: Factors) -> Flags:
    """Tell for each trial and cluster that no one positive factor fits all its pairs."""
    return np.asarray((found.most > found.least) | np.isinf(found.most))[:, :-1]


def _one_factor(change: _Change) -> Breaches:
    least, most, pairs = change.factors
    for trial in np.flatnonzero(most.max(axis=1) > least.min(axis=1)):
        first, second = pairs[trial, least[trial].argmin(), 0], pairs[trial, most[trial].argmax(), 1]
        yield int(trial), f"{_distance(first)} and {_distance(second)} changed by different factors"


def _one_factor_a_cluster(change: _Change) -> Breaches:
    for trial, cluster in zip(*np.nonzero(_uneven(change.factors)), strict=True):
        yield trial, f"the distances in cluster {cluster} changed by different factors"


def _one_factor_on_excess(change: _Change) -> Breaches:
    floors = smallest_within(change.before.data, change.labels, False)
    uneven = _uneven(factors(change.before, change.after, change.labels, floors))
    for trial, cluster in zip(*np.nonzero(uneven), strict=True):
        yield trial, f"the excesses over the smallest d² in cluster {cluster} changed by different factors"


def _smallest_stays(change: _Change) -> Breaches:
    old, new = np.sqrt(squared_smallest(change.before)), np.sqrt(squared_smallest(change.after))
    for trial in np.flatnonzero(new < old * (1 - TIE) - change.slack):
        yield int(trial), f"the smallest distance fell from {old[trial]:.6g} to {new[trial]:.6g}"


def _centroids_stay(change: _Change) -> Breaches:
    old, new = change.means()
    for trial, cluster in change.beyond_rounding((new - old).transpose(0, 2, 1)):
        yield trial, f"the centroid of cluster {cluster} moved"


def _centroids_keep_apart(change: _Change) -> Breaches:
    old, new = change.means()
    for cluster in range(1, old.shape[1]):
        was, now = (np.linalg.norm(means[:, :cluster] - means[:, [cluster]], axis=2) for means in (old, new))
        for trial, other in zip(
            *np.nonzero(now < was * (1 - TIE) - change.slack[:, np.newaxis]), strict=True
        ):
            yield trial, f"the centroids of clusters {other} and {cluster} came closer"


def _clusters_translate(change: _Change) -> Breaches:
    old, new = change.means()
    for trial, row in change.beyond_rounding(
        change.after.points - change.before.points - change.at_rows(new - old)
    ):
        yield trial, f"row {row} did not move as its cluster's centroid did"


def _one_cluster_contracts(change: _Change) -> Breaches:
    moves = change.after.points - change.before.points
    cluster = np.take_along_axis(change.labels, np.abs(moves).max(axis=1).argmax(axis=1)[:, np.newaxis], 1)
    inward = (change.at_rows(change.means()[0]) - change.before.points) * (change.labels == cluster)[
        :, np.newaxis
    ]
    spread = np.maximum((inward**2).sum(axis=(1, 2), keepdims=True), np.finfo(float).tiny)
    share = np.clip((moves * inward).sum(axis=(1, 2), keepdims=True) / spread, 0, 1)
    for trial, row in change.beyond_rounding(moves - share * inward):
        yield trial, f"row {row} is not where shrinking cluster {cluster[trial, 0]} alone would put it"


def _ranking(change: _Change, trial: int, pairs: Indices, relative: bool) -> Breaches:
    old, new = (batch.table[trial, pairs[:, 0], pairs[:, 1]] for batch in (change.before, change.after))
    shorter, longer = misordered(old, new, relative)
    if shorter >= 0:
        how = "changed order or grew in ratio" if relative else "changed order"
        yield trial, f"{_distance(pairs[shorter])} and {_distance(pairs[longer])} {how}"


def _pairs_among(count: int) -> Indices:
    return np.transpose(np.triu_indices(count, 1))


def _order_stays(change: _Change) -> Breaches:
    pairs = _pairs_among(change.before.n)
    for trial in range(len(change.labels)):
        yield from _ranking(change, trial, pairs, False)


def _ratios_shrink(change: _Change) -> Breaches:
    """A cluster that shrank by one factor keeps every ratio, so it needs no ranking and no table."""
    for trial, cluster in zip(*np.nonzero(_uneven(change.factors)), strict=True):
        members = np.flatnonzero(change.labels[trial] == cluster)
        yield from _ranking(change, trial, members[_pairs_among(len(members))], True)


_inner_shrink, _inner_stay = (functools.partial(rule, within=True) for rule in (_none_grows, _none_falls))
_cross_stay, _cross_grow = (functools.partial(rule, within=False) for rule in (_none_grows, _none_falls))
_KLEINBERG = (_inner_shrink, _cross_grow)

CLASSES: dict[str, tuple[Callable[[_Change], Breaches], ...]] = {
    "scale": (_one_factor,),
    "Kleinberg": _KLEINBERG,
    "inner": (*_KLEINBERG, _cross_stay),
    "outer": (*_KLEINBERG, _inner_stay),
    "relative": (*_KLEINBERG, _ratios_shrink),
    "lower-bounded": (*_KLEINBERG, _smallest_stays),
    "lower-bounded relative": (*_KLEINBERG, _smallest_stays, _ratios_shrink),
    "excess-shrink": (*_KLEINBERG, _one_factor_on_excess),
    "order-preserving": (_order_stays,),
    "centric": (_one_cluster_contracts,),
    "inner-cluster": (_centroids_stay, _inner_shrink),
    "inner proportional": (_centroids_stay, _inner_shrink, _one_factor_a_cluster),
    "motion": (_clusters_translate, _centroids_keep_apart),
}


def violations(name: str, before: Problem, after: Problem, labels: Labels) -> dict[int, str]:
    """Return the trials whose change is not of the named class, each with the first rule that it breaks."""
    finite = np.isfinite(after.array).all(axis=(1, 2))
    found = {int(trial): "the result is not finite" for trial in np.flatnonzero(~finite)}
    change = _Change(before, after, labels)
    for rule in CLASSES[name]:
        for trial, how in rule(change):
            found.setdefault(int(trial), how)
    return found


def belongs(name: str, before: Problem, after: Problem, labels: Labels) -> Flags:
    """Tell for each trial whether its change is of the named class."""
    return ~np.isin(np.arange(len(before)), list(violations(name, before, after, labels)))


def class_of(transform: Configured) -> str:
    """Return the class that a transform declares, or raise IncompatibleError."""
    if transform.method.can.stays_in is None:
        raise IncompatibleError(f"the transform {transform.method.name} declares no class to verify")
    return transform.method.can.stays_in


def verify(transform: Configured, before: Problem, after: Problem, labels: Labels, valid: Flags) -> None:
    """Raise ClassViolationError if a valid trial left the transform's class.

    A transform of points acts on a table's embedding, and is judged against that.
    """
    name, trials = class_of(transform), np.flatnonzero(valid)
    if after is before or not len(trials):
        return
    if before.is_table and not after.is_table:
        before = in_form(before, "points")
    if found := violations(name, before[trials], after[trials], labels[trials]):
        raise ClassViolationError(
            f'The transform {transform.method.name} left the class "{name}": {found[min(found)]}.'
        )
