"""What a cube estimates, and what each estimate means."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import xarray as xr

from runner.analysis.labels import axis_title, search_of
from runner.core.bounds import Bound
from runner.core.errors import InputError, suggest
from runner.core.meanings import Meaning
from runner.core.measure import Variable
from runner.cube.reading import manifest_of

_SEARCHED = (
    "Each runs between two probes on fresh seeds that exact binomial tests place on opposite sides of "
    "the level."
)
_EXACT = "They are Clopper–Pearson intervals."
_PAIRED = "They are Bonett and Price's adjusted Wald intervals for paired rates."
_BOUNDED = (
    "They are valid for any distribution in the variable's range: each is the overlap of Hoeffding's "
    "interval and Maurer and Pontil's empirical Bernstein interval, both at half the error rate."
)
_SKEWED = (
    "They are Student's t intervals corrected for skew, which are approximate, and leave room for costly "
    "trials that are too rare to have been drawn."
)
APPROXIMATE = "They are Student's t intervals, which are approximate."


@dataclass(frozen=True)
class Quantity:
    """An estimate in every cell."""

    name: str
    columns: tuple[str, ...]
    """The names of the estimate and of its interval's ends, if it has an interval."""
    title: str
    summary: str
    method: str
    """A sentence on how its intervals are made."""
    meaning: Meaning = field(default_factory=Meaning)
    is_rate: bool = False
    count: str | None = None
    """The name of its own count of trials."""
    doubtful: str | None = None
    """The name of the flags of the intervals that cannot be trusted."""
    unfinished: tuple[str, ...] = ()
    """If some trials failed or ran out of budget: the names of their count, and of their range."""
    level: float | None = None
    """Of a quantile."""
    digits: int = 0
    """How many are printed, if no interval decides that."""
    note: str = ""
    """What a caption must say of it."""
    is_complement: bool = False
    """Whether it is 1 − the variable's rate."""

    @property
    def is_approximate(self) -> bool:
        return self.method in (APPROXIMATE, _SKEWED)


Derived = tuple[Quantity, dict[str, Any]]
"""A further quantity, with the arrays that a Dataset needs for it."""


def quantities(dataset: xr.Dataset) -> dict[str, Quantity]:
    """Return all that a cube estimates, the headline first."""
    if find := search_of(dataset):
        name, level = (
            axis_title(dataset, find.parameter),
            f"{manifest_of(dataset).headline} rate = {find.rate:g}",
        )
        columns = ("threshold", "threshold_lo", "threshold_hi")
        summary = f"the {name} at which the {level}"
        return {"threshold": Quantity("threshold", columns, f"{name} at {level}", summary, _SEARCHED)}
    found = {
        each.name: _quantity(dataset, each)
        for each in manifest_of(dataset).variables
        if all(name in dataset for name in each.summaries)
    }
    if not found:
        raise InputError("This Dataset has none of its cube's summaries.")
    return found


def chosen(dataset: xr.Dataset, names: Sequence[str] = ()) -> list[Quantity]:
    """Return the named quantities, or the headline. Each is followed by its companion."""
    known, wanted = quantities(dataset), []
    for name in names or [next(iter(known))]:
        if name not in known:
            raise InputError(f'"{name}" is not a variable of this cube. {suggest(name, known)}')
        wanted += [each for each in (name, known[name].meaning.companion) if each in known]
    return [known[name] for name in dict.fromkeys(wanted)]


def complements(dataset: xr.Dataset, rates: Sequence[Quantity]) -> tuple[xr.Dataset, list[Quantity]]:
    """Return 1 − each rate, and a Dataset that has it. The ends of intervals and ranges change places."""
    found = []
    for rate in rates:
        estimate, low, high = rate.columns
        sources = {f"1-{name}": name for name in (estimate, high, low, *reversed(rate.unfinished[1:]))}
        dataset = dataset.assign({new: 1 - dataset.variables[old] for new, old in sources.items()})
        columns, ends = tuple(sources)[:3], tuple(sources)[3:]
        unfinished = rate.unfinished[:1] + ends
        found.append(
            replace(
                rate, title=f"1 − {rate.title}", columns=columns, unfinished=unfinished, is_complement=True
            )
        )
    return dataset, found


def bounds_of(dataset: xr.Dataset) -> dict[str, tuple[Bound, Quantity]]:
    """Return each bound that has values here, with the quantity that a user named, or the first that fits."""
    found: dict[str, tuple[Bound, Quantity]] = {}
    known = quantities(dataset).values()
    for name, bound in manifest_of(dataset).bounds.items():
        named = [each for each in known if each.name in bound.of and bound.standing == "conjectured"]
        for each in (*named, *known):
            if name in dataset and bound.view(each.name, each.meaning):
                found.setdefault(name, (bound, each))
    return found


def _quantity(dataset: xr.Dataset, variable: Variable) -> Quantity:
    is_rate = variable.type is bool
    count, doubtful, unfinished = (variable.column(part) for part in ("trials", "doubtful", "unfinished"))
    method = _EXACT if is_rate else _BOUNDED if variable.meaning.is_bounded else APPROXIMATE
    method = _SKEWED if variable.meaning.unseen and not is_rate else method
    ran_out = unfinished in dataset and bool(dataset[unfinished].any())
    return Quantity(
        variable.name,
        variable.summaries,
        dataset.attrs.get("compared") or (f"{variable.name} rate" if is_rate else f"mean {variable.name}"),
        variable.summary,
        _PAIRED if dataset.attrs.get("paired") == "rates" else method,
        variable.meaning,
        is_rate,
        next((name for name in (count, "trials") if name in dataset), None),
        doubtful if doubtful in dataset else None,
        (unfinished, variable.column("least"), variable.column("most")) if ran_out else (),
    )
