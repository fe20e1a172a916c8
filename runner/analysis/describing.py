"""What every table, figure and report says about a cube: its conditions, caveats and methods."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from runner.analysis.labels import (
    INNER,
    axes_of,
    axis_title,
    distinct,
    is_set,
    is_used,
    label_text,
    labels_of,
    search_of,
)
from runner.analysis.outdated import outdated
from runner.analysis.quantities import Quantity, chosen
from runner.analysis.summarising import INCOMPLETE
from runner.core.errors import counted
from runner.core.sweep import excluded
from runner.cube.kinds.probes import OUTCOME
from runner.cube.reading import manifest_of

DOUBT = "†"
RARE = "_rare"
"""Of a comparison: the `rare_cells` of either side."""
_LOPSIDED = 4
_MOST_GROUPS = 12


def settings(dataset: xr.Dataset, *, defaults: bool = False) -> dict[str, xr.DataArray]:
    """Return each parameter's value as text, which is empty in the cells that do not use it.

    They are all that the user set, and the usual ones, but for axes of several values. With `defaults` all.
    """
    notations, found = manifest_of(dataset).notations, {}
    stated = [name for name, each in notations.items() if each.stated or defaults]
    added = [str(name) for name in dataset.coords if name not in (*notations, *INNER)]
    for name in dict.fromkeys([*manifest_of(dataset).axes, *stated, *added]):
        if name in dataset.coords and dataset.sizes.get(name, 1) == 1:
            values = dataset.variables[name].to_base_variable()
            texts = [label_text(each) if is_set(each) else "" for each in np.ravel(values.values).tolist()]
            own = xr.Variable(values.dims, np.array(texts, object).reshape(values.shape))
            if not (used := is_used(dataset, name)).values.all():
                own = own.where(used, "")
            own = own.isel({axis: 0 for axis in own.dims if (own == own.isel({axis: 0})).values.all()})
            found[name] = xr.DataArray(own, {axis: dataset[axis].values for axis in own.dims})
    return found


def essential(dataset: xr.Dataset) -> list[str]:
    """Return the parameters without which the results have no one meaning."""
    return [
        name
        for name, each in manifest_of(dataset).notations.items()
        if each.essential and name in dataset.coords and distinct(dataset, name)
    ]


def conditions(dataset: xr.Dataset, shown: Sequence[str] = (), *, defaults: bool = False) -> str:
    """Return the `settings` that are not `shown` as axes, such as "n = 200, rerun = same-seed"."""
    parts = [
        setting_text(axis_title(dataset, name), texts)
        for name, texts in settings(dataset, defaults=defaults).items()
        if name not in shown
    ]
    return "; ".join(filter(None, [", ".join(filter(None, parts)), dataset.attrs.get("sides")]))


def setting_text(title: str, texts: xr.DataArray) -> str:
    """Return "n = 60", or if not all cells have that value, "restarts = 1 (plain) / 100 (best)"."""
    labels = [labels_of(texts, str(axis)) for axis in texts.dims]
    groups: dict[str, list[str]] = {}
    for index, text in np.ndenumerate(texts.values):
        names = (label_text(each[at]) for each, at in zip(labels, index, strict=True))
        groups.setdefault(text, []).append(" ".join(names))
    is_everywhere = groups.pop("", None) is None
    if not groups:
        return ""
    values = _values(list(groups))
    if sum(map(len, groups.values())) <= _MOST_GROUPS and not (is_everywhere and len(groups) == 1):
        values = " / ".join(
            value if is_everywhere and names == [value] else f"{value} ({', '.join(names)})"
            for value, names in groups.items()
        )
    elif len(groups) > 1:
        values += f", by {' and '.join(map(str, texts.dims))}"
    elif not is_everywhere:
        values += " where it applies"
    return f"{title} = {values}"


def statuses(dataset: xr.Dataset) -> xr.DataArray:
    """Return each cell's word: done, partial, pending, excluded, infeasible, failed or a search's outcome."""
    if search_of(dataset):
        outcome = dataset[OUTCOME]
        blank = (outcome.isnull() | (outcome == "")).values
        cases = [blank & _is_excluded(dataset, outcome), blank]
        return outcome.copy(data=np.select(cases, ["excluded", "pending"], outcome.values.astype(object)))
    trials = dataset["trials"]
    failed, infeasible, abstained, wanted, incomplete = (
        dataset.variables.get(name, xr.Variable((), 0)).set_dims(trials.sizes).values
        for name in ("failed", "infeasible", "abstained", "seeds_wanted", INCOMPLETE)
    )
    ran, wanted = trials.values + abstained, np.minimum(wanted, dataset.sizes.get("seed", wanted))
    # Two finished cells may have no pair, as under a condition.
    is_pending = (ran == 0) & ((incomplete > 0) | ("compared" not in dataset.attrs))
    is_excluded = (ran == 0) & _is_excluded(dataset, trials)
    cases = [infeasible > 0, failed > 0, is_excluded, is_pending, (ran < wanted) | (incomplete > 0)]
    words = ["infeasible", "failed", "excluded", "pending", "partial"]
    return trials.copy(data=np.select(cases, words, "done").astype(object))


def reasons(dataset: xr.Dataset) -> xr.DataArray:
    """Return why each cell is infeasible or excluded, or the first error of its trials, or else ""."""
    words = statuses(dataset)
    texts = {state: _noted(dataset, state, words) for state in ("infeasible", "failed")}
    texts["excluded"] = np.array("the experiment's `exclude` covers it", object)
    return words.copy(data=np.select([words.values == each for each in texts], list(texts.values()), ""))


def _noted(dataset: xr.Dataset, state: str, like: xr.DataArray) -> NDArray[Any]:
    """Return the reason that the cube stores for each "infeasible", "failed" or "noted" cell."""
    manifest, labels = manifest_of(dataset), _labels(dataset)
    places = {axis: {label: at for at, label in enumerate(each)} for axis, each in labels.items()}
    found = np.full([len(each) for each in labels.values()], "", object)
    for place, reason in getattr(manifest, f"{state}_reasons").items():
        cell = dict(zip(manifest.axes, place, strict=True))
        if all(cell[axis] in places[axis] for axis in places):
            found[tuple(places[axis][cell[axis]] for axis in places)] = reason
    return _shaped(xr.Variable(list(labels), found), like)


def _is_excluded(dataset: xr.Dataset, like: xr.DataArray) -> NDArray[np.bool_]:
    labels = _labels(dataset)
    return _shaped(xr.Variable(list(labels), excluded(manifest_of(dataset).exclude, labels)), like)


def _labels(dataset: xr.Dataset) -> dict[str, tuple[Any, ...]]:
    axes = [axis for axis in manifest_of(dataset).axes if axis in dataset.coords]
    return {axis: tuple(labels_of(dataset, axis)) for axis in axes}


def _shaped(values: xr.Variable, like: xr.DataArray) -> NDArray[Any]:
    """Return an array over the sweep's axes in the shape of one over the cells."""
    chosen_axes = [axis for axis in values.dims if axis not in like.dims]
    return np.asarray(values.squeeze(chosen_axes).set_dims(like.sizes))


def caveats(dataset: xr.Dataset) -> str:
    """Return what a reader must know of the cells and trials that have no result."""
    words, counts = np.unique(statuses(dataset).values.astype(str), return_counts=True)
    parts = [
        f"{counted(int(count), 'cell')} {'with several crossings' if word == 'several' else word}"
        for word, count in zip(words, counts, strict=True)
        if word not in ("done", "found")
    ]
    abstained = dataset.get("abstained", 0)
    if "probe_trials" in dataset:
        abstained = dataset["probe_seeds"] - dataset["probe_trials"]
    if count := int(np.nansum(abstained)):
        parts.append(f"{counted(count, 'trial')} abstained")
    return ", ".join(parts)


def sample_size(dataset: xr.Dataset, shown: Sequence[Quantity]) -> str:
    """Return the intervals' level, and the number of trials behind each quantity."""
    level = f"{100 * dataset.attrs['confidence']:g}% intervals"
    approximate = [each.name for each in shown if each.is_approximate]
    if approximate:
        is_all = len(approximate) == sum(not each.digits for each in shown)
        level = (
            f"Approximate {level}"
            if is_all
            else f"{level}, approximate for {', '.join(dict.fromkeys(approximate))}"
        )
    spans: dict[str, list[str]] = {}
    for each in shown:
        if each.count and (trials := dataset[each.count].values[dataset["trials"].values > 0]).size:
            span = f"{int(trials.min()):,}" + (
                f" to {int(trials.max()):,}" if trials.max() > trials.min() else ""
            )
            spans.setdefault(span, []).append(each.name)
    if len(spans) > 1:
        return f"{level}. Trials a cell: " + "; ".join(
            f"{span} for {', '.join(dict.fromkeys(names))}" for span, names in spans.items()
        )
    has_intervals = not all(each.digits for each in shown)
    return ", ".join([*[level] * has_intervals, *(f"{span} trials a cell" for span in spans)])


def searched_range(dataset: xr.Dataset) -> str:
    """Return the range to which a threshold search's "never" and "always" refer."""
    if not (find := search_of(dataset)):
        return ""
    low, high = map(label_text, find.between)
    return f"Searched for {axis_title(dataset, find.parameter)} from {low} to {high}"


def cautions(dataset: xr.Dataset, shown: Sequence[Quantity], *, of_intervals: bool = True) -> list[str]:
    """Return a sentence, without its full stop, for each reason not to take some quantities at face value."""
    where = dataset.attrs.get("where")
    found = [f"Only trials where {where}"] if where else []
    explained = set()
    for each in shown:
        unfinished = int(dataset[each.unfinished[0]].sum()) if each.unfinished else 0
        failed = min(int(dataset["failed"].sum()), unfinished) if "failed" in dataset else 0
        if (
            each.count
            and (count := int((dataset["trials"] - dataset[each.count]).sum())) > unfinished - failed
        ):
            found.append(
                f"That leaves {each.name} with {int(dataset[each.count].sum()):,} of "
                f"{counted(int(dataset['trials'].sum()), 'trial')}"
                if where
                else f"{each.name} has no value in {count:,} of the trials that ran"
            )
        if unfinished:
            causes = (("failed", failed > 0), ("ran out of budget", failed < unfinished))
            cause = " or ".join(words for words, applies in causes if applies)
            found.append(
                f"{each.name} {cause} in {counted(unfinished, 'trial')}. Its interval leaves them "
                "out, and its range counts them both ways"
            )
        found += [each.note] if each.note else []
        if each.name not in explained and (rare := _rare_trials(dataset, each)):
            found += rare
            explained.add(each.name)
    if of_intervals and any(each.doubtful and dataset[each.doubtful].any() for each in shown):
        found.append(
            f"{DOUBT} This interval cannot be trusted: a few trials carry the variance, costly ones may be "
            "too rare to have been drawn, or values leave the declared range"
        )
    if manifest_of(dataset).noted_reasons:
        notes = Counter(filter(None, _noted(dataset, "noted", statuses(dataset)).ravel()))
        found += [f"In {counted(count, 'cell')} {note}" for note, count in notes.items()]
    if revisions := outdated(dataset):
        found.append("These results may be outdated, since methods that they used have been revised")
    for sentence, methods in revisions.items():
        found.append(
            f"For the {shortened(', '.join(dict.fromkeys(methods)), 80)}: {sentence.removesuffix('.')}"
        )
    return list(dict.fromkeys(found))


def rare_cells(dataset: xr.Dataset, quantity: Quantity) -> xr.DataArray:
    """Tell where an interval reaches much farther one way, and by more than a hundredth of the mean."""
    estimate, low, high = (dataset[name] for name in quantity.columns)
    shorter = np.minimum(high - estimate, estimate - low)
    return (high - low > (1 + _LOPSIDED) * shorter) & (high - low - shorter > abs(estimate) / 100)


def _rare_trials(dataset: xr.Dataset, quantity: Quantity) -> list[str]:
    """Explain the intervals that are mostly room for trials that were not drawn."""
    if not quantity.meaning.facts or quantity.level:
        return []
    _, low, high = (dataset[name] for name in quantity.columns)
    is_lopsided = dataset[RARE] if RARE in dataset else rare_cells(dataset, quantity)
    if not (count := int(is_lopsided.sum())):
        return []
    sentence = (
        f"In {counted(count, 'cell')} costly trials may be too rare to have been drawn, so the mean of "
        f"{dataset.attrs.get('of', quantity.name)} may be far off. Its interval "
        + ("is open where their cost is not known" if np.isinf(high - low).any() else "allows for them")
    )
    expected = quantity.meaning.expected
    return [f"{sentence}. For a narrow one, record {expected}" if expected else sentence]


def caption(dataset: xr.Dataset, axes: Sequence[str], shown: Sequence[Quantity]) -> list[str]:
    """Return the sentences under a table or a figure that has these axes and quantities."""
    parts = [
        conditions(dataset, axes),
        sample_size(dataset, shown),
        searched_range(dataset),
        caveats(dataset),
        *cautions(dataset, shown),
    ]
    return [part for part in parts if part]


def methods_paragraph(dataset: xr.Dataset, headline: Quantity | None = None) -> str:
    """Return a paragraph for a paper that says how these numbers were made."""
    versions, headline = manifest_of(dataset).versions, headline or chosen(dataset)[0]
    axes = axes_of(dataset)
    swept = [f"{axis_title(dataset, axis)} ({_values(labels_of(dataset, axis))})" for axis in axes]
    fixed = conditions(dataset, axes, defaults=True)
    stops = [run.stop for run in manifest_of(dataset).runs if run.stop]
    sizes = sample_size(dataset, [headline])
    sentences = [
        (
            f"We ran the {dataset.attrs['measure']} measure of axiomsweep {versions.get('axiomsweep', '')}"
        ).rstrip()
        + f" and report the {headline.title} ({headline.summary}).",
        f"We varied {'; '.join(swept)}." if swept else "",
        f"The other parameters were {fixed}." if fixed else "",
        f"Random numbers came from the Philox generator with root seed {dataset.attrs['root_seed']}, "
        "and every cell used the same seeds, so cells are correlated.",
        f"{searched_range(dataset)}." if search_of(dataset) else "",
        "A pair is one seed with a value on both sides." if "compared" in dataset.attrs else "",
        *(
            f"A cell stopped at the first of a fixed series of seed counts at which it met {key} = {value:g}."
            for stop in stops[-1:]
            for key, value in stop.items()
        ),
        f"We give {sizes[0].lower()}{sizes[1:]}. {headline.method}",
        f"Without a full result: {caveats(dataset)}." if caveats(dataset) else "",
        *(f"{each}." for each in cautions(dataset, [headline])),
    ]
    return " ".join(filter(None, sentences))


def shortened(text: str, width: int = 40) -> str:
    return text if len(text) <= width else textwrap.wrap(text, width - 1)[0] + "…"


def _values(labels: Sequence[object]) -> str:
    texts = [label_text(label) for label in labels]
    return ", ".join(texts) if len(texts) <= 12 else f"{len(texts):,} values from {texts[0]} to {texts[-1]}"
