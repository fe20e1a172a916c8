"""What is shown of each variable: its mean, quantiles, other statistics, ratios to a baseline, and wins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from runner.analysis.differences import ratios, wins
from runner.analysis.labels import axis_title, label_text, labels_of, search_of, values_by_group
from runner.analysis.opening import cpu_seconds
from runner.analysis.quantiles import quantiles_of, with_quantiles
from runner.analysis.quantities import APPROXIMATE, Derived, Quantity, chosen, quantities
from runner.analysis.selecting import by_name, places_matching
from runner.analysis.summarising import need_trials, over_cells, tally_of, values_of
from runner.core.errors import InputError, suggest
from runner.core.meanings import Meaning
from runner.core.measure import Variable
from runner.core.options import option
from runner.cube.reading import manifest_of

STATS = ("mean", "sd", "min", "max", "median", "cpu")
Baseline = str | Mapping[str, Any]


def statistics(
    dataset: xr.Dataset,
    names: Sequence[str] = (),
    *,
    every: bool = False,
    quantiles: Sequence[float] = (),
    stats: Sequence[str] = (),
    relative_to: Baseline | None = None,
    wins: str | None = None,
) -> tuple[xr.Dataset, list[Quantity]]:
    """Return what is asked for of the named variables, by default their means, and a Dataset that has it.

    every: without names, take all the variables that fit, and not only the first.
    """
    names = [names] if isinstance(names, str) else names
    stats = [each.strip() for each in stats.split(",")] if isinstance(stats, str) else list(stats)
    levels = list(dict.fromkeys(np.ravel(quantiles).tolist()))
    if wrong := [each for each in stats if each not in STATS]:
        raise InputError(f'"{wrong[0]}" is not a statistic. {suggest(wrong[0], STATS)}')
    if wrong := [each for each in levels if not (isinstance(each, int | float) and 0 < each < 1)]:
        raise InputError(f"A quantile's level lies between 0 and 1, as 0.5 does. {wrong[0]} does not.")
    if stats or relative_to or wins:
        if search_of(dataset) or "compared" in dataset.attrs:
            raise InputError(
                "A threshold or a difference has no statistics but its estimate and its interval."
            )
    elif levels and not names and not (names := with_quantiles(dataset)[: None if every else 1]):
        raise InputError("This cube has only variables that are yes or no, and they have no quantiles.")
    stats = list(dict.fromkeys(stats or ["mean"] * (not (relative_to or levels))))
    levels = [each for each in levels if each != 0.5 or "median" not in stats]

    means = chosen(dataset, names or (list(quantities(dataset)) if every else ()))
    companions = {each.meaning.companion for each in means}
    found: list[Derived] = []
    for mean in means:
        must_fit = (names or not every) and mean.name not in companions
        for stat in stats:
            if stat == "mean":
                found.append((mean, {}))
            elif stat in ("sd", "min", "max"):
                found.append(_plain(dataset, mean, stat))
            elif stat == "median" and (must_fit or not mean.is_rate):
                found += quantiles_of(dataset, mean, [0.5])
        if levels and (must_fit or not mean.is_rate):
            found += quantiles_of(dataset, mean, levels)
        if relative_to:
            found.append(_ratio(dataset, mean, relative_to))
        if wins and (must_fit or mean.meaning.better):
            found.append(_wins(dataset, mean, wins))
    if "cpu" in stats:
        timed = Quantity("cpu", ("cpu_seconds",), "CPU s a trial", "", "", digits=3)
        found.append((timed, {"cpu_seconds": cpu_seconds(dataset).variable}))

    for quantity, arrays in found:
        for name in arrays.keys() & dataset.variables.keys():
            if name in dataset.coords or "seed" in dataset[name].dims:
                raise InputError(f"The name {name} is taken, and the {quantity.title} needs it.")
        dataset = dataset.assign(arrays)
    return dataset, [quantity for quantity, _ in found]


def _derived(mean: Quantity, title: str, part: str, arrays: Sequence[Any], **fields: Any) -> Derived:
    """Return a further quantity of a variable, from an estimate and any interval. It has no best."""
    named = dict(zip((f"{mean.name}_{part}{end}" for end in ("", "_lo", "_hi")), arrays, strict=False))
    return replace(
        Quantity(mean.name, tuple(named), title, mean.summary, "", count=mean.count), **fields
    ), named


def _plain(dataset: xr.Dataset, mean: Quantity, stat: str) -> Derived:
    name = mean.name
    stored = next(each for each in manifest_of(dataset).variables if each.name == name).column(stat)
    if name not in dataset and stored in dataset:
        values = dataset[stored].variable
    else:
        need_trials(dataset, f"The {stat}")
        if stat == "sd":
            tally, cells = tally_of(dataset, [Variable(name, float, "")])
            values = over_cells({name: tally.standard_deviation(name)}, cells)[name]
        else:
            trials = values_of(dataset, name).astype(np.float64).variable
            found = getattr(trials.fillna(np.inf if stat == "min" else -np.inf), stat)("seed")
            values = found.where(trials.notnull().any("seed")).compute()
    return _derived(mean, f"{stat} {name}", stat, [values], digits=3 if stat == "sd" else 5)


def _ratio(dataset: xr.Dataset, mean: Quantity, baseline: Baseline) -> Derived:
    need_trials(dataset, "A paired ratio")
    (name, wanted), *others = by_name(dataset, baseline).items()
    axis, places = places_matching(dataset, name, wanted)
    if others or len(places) != 1:
        raise InputError(f"{option('relative_to')} needs one value of one axis, such as {axis}=VALUE.")
    title = f"{mean.title} ÷ {label_text(labels_of(dataset, axis)[places[0]])}'s"
    meaning = Meaning(unseen=mean.meaning.unseen, expected=mean.meaning.expected)
    note = "A ratio is of the means over the seeds that both sides have"
    arrays = ratios(dataset, mean, axis, places[0])
    ratio, named = _derived(mean, title, "relative", arrays, meaning=meaning, method=APPROXIMATE, note=note)
    if not mean.doubtful:
        return ratio, named
    doubts, name = dataset[mean.doubtful].variable, f"{mean.name}_relative_doubtful"
    return replace(ratio, doubtful=name), named | {name: doubts | doubts.isel({axis: places[0]})}


def _wins(dataset: xr.Dataset, mean: Quantity, name: str) -> Derived:
    need_trials(dataset, "The share of wins")
    axis, _ = values_by_group(dataset, name)
    if not mean.meaning.better:
        raise InputError(
            f"{mean.name} has no declared direction, so nothing wins. Give its Meaning a `better`."
        )
    note = (
        f"To win a seed is to have a {mean.meaning.better} {mean.name} than every other "
        f"{axis_title(dataset, axis)}. Nobody wins a tie"
    )
    return _derived(mean, f"share of {mean.name} wins", "wins", wins(dataset, mean, axis), note=note)
