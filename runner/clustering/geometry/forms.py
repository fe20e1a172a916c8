"""Gives each method the form of the data that it declares, and refuses where that would change a distance."""

from dataclasses import replace

import numpy as np

from runner.clustering.geometry.problem import NOT_EUCLIDEAN, Problem, Source, Table, check_table_size
from runner.core.capabilities import Form, Takes
from runner.core.errors import IncompatibleError
from runner.core.parameters import Parameter
from runner.core.registry import Configured, declare
from runner.kernels.randomness import Draws

declare(
    Parameter(
        "embed",
        str,
        None,
        "lingoes: a method of points gets any table as points, by a constant added to every squared distance",
        choices=("lingoes",),
        essential=True,
    )
)


def takes_of(bound: Configured) -> Takes:
    takes = bound.method.can.takes
    return takes(**bound.arguments) if callable(takes) else takes


def forms_of(bound: Configured) -> set[Form]:
    """Return the forms that a method takes, with those of all that it uses."""
    return {takes_of(each).form for each in bound.walk()}


def in_form(batch: Problem, form: Form) -> Problem:
    """Return the data as a method of this form gets them: with the same distances, unless `batch.embeds`."""
    if isinstance(batch, Table):
        return batch.embedded if form == "points" or (form == "either" and batch.embeds) else batch
    return Table(batch.table, batch.weights, embeds=batch.embeds) if form == "table" else batch


def with_embedding(source: Source) -> Source:
    """Return the same data, from a user who has asked for the Lingoes shift."""
    return replace(source.mapped(lambda batch: batch.embeddable), embeds=True)


def is_euclidean(source: Source) -> bool:
    """Tell whether every data set is known to have the distances of points."""
    if not source.is_table or source.is_euclidean:
        return True
    batch = source.draw(Draws(0, 0, np.zeros(1, np.int64)))[0] if source.is_constant else None
    return isinstance(batch, Table) and batch.is_euclidean


def has_points(source: Source) -> bool:
    return source.embeds or is_euclidean(source)


def check_fit(source: Source, bound: Configured, data: str = "the data are") -> None:
    """Raise InfeasibleError unless a method, and each that it uses, can run on some data.

    data: how a message brings them up.
    """
    for each in bound.walk():
        (form, takes_weights), method = takes_of(each), each.method
        if source.is_weighted and not takes_weights:
            advice = ". A plug-in gets them if it has an argument `weights`" if method.can.isolated else ""
            raise IncompatibleError(f"the {method.kind} {method.name} does not take weighted points{advice}")
        if form == "table":
            check_table_size(source)
        elif form == "points" and method.kind != "measure" and not has_points(source):
            raise IncompatibleError(
                f"the {method.kind} {method.name} needs points, and {data} {NOT_EUCLIDEAN}"
            )
        if method.check:
            method.check(source, **each.arguments)
