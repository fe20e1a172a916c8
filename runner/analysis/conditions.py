"""Formulas on a cube: conditions on its trials, and the values of its bounds."""

from collections.abc import Collection
from typing import Any

import numpy as np
import xarray as xr

from runner.analysis.labels import canonical, distinct, label_text
from runner.analysis.summarising import budget_marks, need_trials, values_of
from runner.core.errors import InputError, suggest
from runner.core.formulas import Formula, Term
from runner.core.options import option
from runner.cube.encoding import OUT_OF_BUDGET
from runner.cube.reading import manifest_of, with_manifest


def conditioned(dataset: xr.Dataset, text: str) -> xr.Dataset:
    """Return a Dataset whose variables have values only in the trials that meet a condition."""
    need_trials(dataset, "A condition")
    variables = {each.name: each for each in manifest_of(dataset).variables if each.name in dataset}
    condition = Formula.parse(text)
    met = _value(dataset, condition, variables)
    if not any(term.name in variables for term in condition.terms):
        raise InputError(f'"{text}" names no variable of a trial. Choose cells with {option("sel")}.')
    condition.check_truths([name for name, each in variables.items() if each.type is bool], is_condition=True)
    changed = {name: values_of(dataset, name).where(met == 1) for name in variables}
    if (marks := budget_marks(dataset)) is not None:  # with a larger budget, an unknown one might be met
        changed[OUT_OF_BUDGET] = marks & (met != 0)
    earlier = dataset.attrs.get("where")
    return (
        without_bounds(dataset)  # they speak of all trials
        .assign(changed)
        .assign_attrs(where=f"({earlier}) and ({condition.text})" if earlier else condition.text)
    )


def with_bounds(dataset: xr.Dataset) -> xr.Dataset:
    """Give each bound its value in each cell. It is NaN where the premise fails, or there is no number."""
    found = {}
    for name, bound in manifest_of(dataset).bounds.items():
        formula, when = Formula.parse(bound.formula), Formula.parse(bound.when)
        terms = (*formula.terms, *when.terms)
        if "trials" in dataset and all(canonical(dataset, each.name) in dataset for each in terms):
            cells = dataset.variables["trials"].sizes
            value, applies = (_value(dataset, each).set_dims(cells).values for each in (formula, when))
            value = np.where((applies == 1) & np.isfinite(value), value, np.nan)
            found[name] = xr.Variable(tuple(cells), value, {"long_name": bound.summary})
    return dataset.assign(found)


def without_bounds(dataset: xr.Dataset) -> xr.Dataset:
    return with_manifest(dataset.drop_vars(manifest_of(dataset).bounds, errors="ignore"), bounds={})


def _value(dataset: xr.Dataset, formula: Formula, variables: Collection[str] = ()) -> Any:
    operands = [_operand(dataset, term, variables) for term in formula.terms]
    return xr.as_variable(
        xr.apply_ufunc(formula.value, *operands, dask="parallelized", output_dtypes=[float])
    )


def _operand(dataset: xr.Dataset, term: Term, variables: Collection[str]) -> Any:
    name = canonical(dataset, term.name)
    if name not in (*variables, *dataset.coords, *manifest_of(dataset).facts) or name not in dataset:
        raise InputError(f'"{name}" is not a variable of this cube. {suggest(name, variables)}')
    values = (
        values_of(dataset, name).variable if name in variables else dataset.variables[name]
    ).to_base_variable()
    if values.dtype.kind in "iufb":
        if term.label is not None:
            raise InputError(f"{name} is a number. Leave out the quotes.")
        return values
    labels = [label_text(each) for each in distinct(dataset, name)]
    if term.label is None and not {"true", "false"}.issuperset(labels):
        raise InputError(f"{name} is no number. Test it as in {name} == '{labels[0]}'.")
    return (values == (term.label or "true")).where(values != "")
