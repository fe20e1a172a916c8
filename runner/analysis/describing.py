"""What every table, figure and report says about a cube: its quantities, conditions and methods."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from runner.analysis.selecting import axes_of, label_text, labels_of
from runner.core.errors import InputError, counted, suggest
from runner.cube import provenance
from runner.cube.layout import OUTCOME, variables_of

MEANING = ("reference", "rerun")
"""The parameters without which "preserved" has no one meaning."""
_USUAL = ("data", "n", "k", "dim", "gap", "gap_unit", "algorithm", "seeding", "transform", "shrink")


@dataclass(frozen=True)
class Quantity:
    """An estimate with an interval in every cell."""

    name: str
    columns: tuple[str, str, str]
    """The names of the estimate and of its interval's ends."""
    title: str
    summary: str
    is_rate: bool = False


def quantities(dataset: xr.Dataset) -> dict[str, Quantity]:
    """Return all that a cube estimates, the headline first."""
    if OUTCOME in dataset:
        find = json.loads(dataset.attrs["find"])
        name, level = axis_title(find["parameter"]), f"{dataset.attrs['headline']} rate = {find['rate']:g}"
        columns = ("threshold", "threshold_lo", "threshold_hi")
        return {
            "threshold": Quantity(
                "threshold", columns, f"{name} at {level}", f"the {name} at which the {level}"
            )
        }
    found = {}
    for each in variables_of(dataset.attrs):
        if all(name in dataset for name in each.summaries):
            is_rate = each.type is bool
            title = dataset.attrs.get("compared") or (f"{each.name} rate" if is_rate else f"mean {each.name}")
            found[each.name] = Quantity(each.name, each.summaries, title, each.summary, is_rate)
    if not found:
        raise InputError("This Dataset has none of its cube's summaries.")
    return found


def chosen(dataset: xr.Dataset, names: Sequence[str] = ()) -> list[Quantity]:
    """Return the named quantities, or the headline. `control` always comes with `preserved`."""
    known = quantities(dataset)
    for name in names:
        if name not in known:
            raise InputError(f'"{name}" is not a variable of this cube. {suggest(name, known)}')
    wanted = list(names) or [next(iter(known))]
    if "preserved" in wanted and "control" in known:
        wanted.insert(wanted.index("preserved") + 1, "control")
    return [known[name] for name in dict.fromkeys(wanted)]


def bounds_of(dataset: xr.Dataset) -> list[str]:
    return [
        name
        for name in json.loads(dataset.attrs.get("facts", "{}"))
        if name.startswith("bound_") and name in dataset
    ]


def bound_title(name: str) -> str:
    """Return "ball bound, published" for bound_ball_published."""
    words, published, _ = name.removeprefix("bound_").partition("_published")
    standing = (
        ", as reconstructed" if name == "bound_wide_gap_published" else ", published" if published else ""
    )
    return f"{words.replace('_', ' ')} bound{standing}"


def axis_title(name: str) -> str:
    return "λ" if name == "shrink" else name


def settings(dataset: xr.Dataset) -> dict[str, str]:
    """Return each parameter that has one value in all the cells that use it."""
    found = {}
    for name in dataset.coords:
        values = (
            {each for each in np.ravel(dataset[name].values[...]).tolist() if each == each and each != ""}
            if name not in ("seed", "step")
            else set()
        )
        if len(values) == 1:
            found[str(name)] = label_text(values.pop())
    return found


def conditions(dataset: xr.Dataset, shown: Sequence[str] = ()) -> str:
    """Return the main parameters that are not `shown` as axes, such as "n = 200, rerun = same-seed"."""
    fixed = settings(dataset)
    if fixed.get("gap_unit") == "radius":
        del fixed["gap_unit"]
    names = dict.fromkeys([*json.loads(dataset.attrs["axes"]), *_USUAL, *MEANING])
    parts = [f"{axis_title(name)} = {fixed[name]}" for name in names if name in fixed and name not in shown]
    for name in MEANING:
        if (
            name in dataset.coords
            and name not in fixed
            and name not in dataset.dims
            and dataset[name].ndim == 1
        ):
            pairs = zip(labels_of(dataset, str(dataset[name].dims[0])), labels_of(dataset, name), strict=True)
            parts.append(f"{name} = {' / '.join(f'{value} ({label})' for label, value in pairs if value)}")
    return ", ".join(parts)


def statuses(dataset: xr.Dataset) -> xr.DataArray:
    """Return a word for each cell: done, partial, pending, infeasible or failed, or a search's outcome."""
    if OUTCOME in dataset:
        outcome = dataset[OUTCOME]
        return outcome.copy(data=np.where(outcome.values == "", "pending", outcome.values.astype(object)))
    none = xr.zeros_like(dataset["trials"])
    failed, infeasible, abstained, wanted = (
        dataset.get(name, none).values for name in ("failed", "infeasible", "abstained", "seeds_wanted")
    )
    ran, wanted = dataset["trials"].values + abstained, np.minimum(wanted, dataset.sizes.get("seed", wanted))
    cases = [infeasible > 0, failed > 0, ran == 0, ran < wanted]
    return none.copy(
        data=np.select(cases, ["infeasible", "failed", "pending", "partial"], "done").astype(object)
    )


def caveats(dataset: xr.Dataset) -> str:
    """Return what a reader must know of the cells and trials that have no result."""
    words, counts = np.unique(statuses(dataset).values.astype(str), return_counts=True)
    parts = [
        f"{counted(int(count), 'cell')} {word}"
        for word, count in zip(words, counts, strict=True)
        if word not in ("done", "found")
    ]
    if abstained := int(dataset["abstained"].sum()) if "abstained" in dataset else 0:
        parts.append(f"{counted(abstained, 'trial')} abstained")
    return ", ".join(parts)


def sample_size(dataset: xr.Dataset) -> str:
    """Return the intervals' level and the number of trials behind them."""
    level = f"{100 * dataset.attrs['confidence']:g}% intervals"
    trials = dataset["trials"].values[dataset["trials"].values > 0] if "trials" in dataset else np.zeros(0)
    if not trials.size:
        return level
    span = f"{trials.min():,}" + (f" to {trials.max():,}" if trials.max() > trials.min() else "")
    return f"{level}, {span} trials a cell"


def methods_paragraph(dataset: xr.Dataset) -> str:
    """Return a paragraph for a paper that says how these numbers were made."""
    versions, headline = json.loads(dataset.attrs.get("versions", "{}")), chosen(dataset)[0]
    swept = [f"{axis_title(axis)} ({_values(labels_of(dataset, axis))})" for axis in axes_of(dataset)]
    fixed = [
        f"{axis_title(name)} = {value}"
        for name, value in settings(dataset).items()
        if name not in dataset.dims
    ]
    if OUTCOME in dataset:
        intervals = (
            "Each runs between two probes on fresh seeds that exact binomial tests place on opposite "
            "sides of the level."
        )
    else:
        intervals = (
            "They are Clopper–Pearson intervals for rates and Student's t intervals for means, over the "
            "trials that did not abstain."
        )
    stops = [run["stop"] for run in provenance.runs(dataset.attrs) if run["stop"]]
    sentences = [
        (
            f"We ran the {dataset.attrs['measure']} measure of axiomsweep {versions.get('axiomsweep', '')}"
        ).rstrip()
        + f" and report the {headline.title} ({headline.summary}).",
        f"We varied {'; '.join(swept)}." if swept else "",
        f"The other parameters were {', '.join(fixed)}." if fixed else "",
        f"Random numbers came from the Philox generator with root seed {dataset.attrs['root_seed']}, "
        "and every cell used the same seeds, so cells are correlated.",
        *(
            f"A cell stopped at the first of a fixed series of seed counts at which it met {key} = {value:g}."
            for stop in stops[-1:]
            for key, value in stop.items()
        ),
        f"We give {sample_size(dataset)}. {intervals}",
        f"Without a full result: {caveats(dataset)}." if caveats(dataset) else "",
    ]
    return " ".join(filter(None, sentences))


def shortened(text: str, width: int = 40) -> str:
    return text if len(text) <= width else textwrap.wrap(text, width - 1)[0] + "…"


def _values(labels: Sequence[object]) -> str:
    texts = [label_text(label) for label in labels]
    return ", ".join(texts) if len(texts) <= 12 else f"{len(texts):,} values from {texts[0]} to {texts[-1]}"
