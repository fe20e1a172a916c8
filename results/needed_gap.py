"""How much of the variational criterion's gap is needed before no transform overturns an optimum."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

import runner
from results.publishing import save_figure, save_table, swept

LEVEL = 0.05
"""The needed ratio is where the rate of violations falls below this."""


def crossing(overturned: np.ndarray, optima: np.ndarray, ratios: np.ndarray) -> float:
    """Return the ratio at which the best falling curve passes LEVEL, interpolated in the ratio's logarithm.

    No single cell of 100 seeds shows safely that its rate is below the level. The fit pools those at 0.
    """
    known = optima > 0
    rates = isotonic_regression(overturned[known] / optima[known], weights=optima[known], increasing=False).x
    above = int((rates >= LEVEL).sum())
    if above in (0, len(rates)):
        return np.nan
    pair = [above, above - 1]
    return float(np.exp(np.interp(LEVEL, rates[pair], np.log(ratios[known][pair]))))


def needed(cube: xr.Dataset) -> xr.DataArray:
    """Return the needed ratio, among the optimal partitions if the cube says which they are."""
    fragile = cube["fragile"].where(cube["optimal"] == 1) if "optimal" in cube else cube["fragile"]
    counts = fragile.sum("seed"), fragile.count("seed")
    return xr.apply_ufunc(crossing, *counts, cube["gap"], input_core_dims=[["gap"]] * 3, vectorize=True)


def law(cube: xr.Dataset) -> xr.DataArray:
    """Fit needed ratio = factor · m^power for each kind of data and n, by least squares on the logarithms."""
    x, y = np.log(cube["smallest_size"]), np.log(needed(cube))
    power = ((x - x.mean()) * y).sum("smallest_size", skipna=False) / ((x - x.mean()) ** 2).sum()
    factor = np.exp(y.mean("smallest_size") - power * x.mean())
    misfit = abs(np.exp(y) / (factor * cube["smallest_size"] ** power) - 1).max("smallest_size")
    return xr.concat([factor, power, misfit], pd.Index(["factor", "power", "misfit"], name="term"))


def _bootstrapped(cube: xr.Dataset, statistic: Callable[[xr.Dataset], xr.DataArray]) -> pd.DataFrame:
    found = runner.bootstrap(cube, statistic)
    return found[["estimate", "lo", "hi"]].reset_coords(drop=True).to_dataframe()


def _needed_table(cube: xr.Dataset) -> pd.DataFrame:
    """Widen each interval to ratios that were tried, since the bootstrap is blind to the interpolation."""
    table, tried = _bootstrapped(cube, needed), np.array([0, *cube["gap"].values, np.inf])
    table["lo"] = tried[np.searchsorted(tried, table["lo"].clip(lower=0) * (1 + 1e-9), "right") - 1]
    table["hi"] = tried[np.searchsorted(tried, table["hi"] * (1 - 1e-9))]
    return table


def _proved(cube: xr.Dataset) -> pd.DataFrame:
    """Return the largest ratio with a proved violation, and what the search saw at the ratios above it."""
    optimal = cube["optimal"] == 1
    broken = (optimal & (cube["fragile"] == 1)).any("seed")
    largest = cube["gap"].where(broken).max("gap")
    columns = {
        "largest_violated": largest,
        "optimal_above": optimal.where(cube["gap"] > largest).sum(["seed", "gap"]),
        "unproved": (cube["fragile"].notnull() & cube["optimal"].isnull()).sum(["seed", "gap"]),
    }
    return xr.Dataset(columns).reset_coords(drop=True).to_dataframe()


def _draw(table: pd.DataFrame) -> Figure:
    figure = Figure((9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    m = np.geomspace(2, 32)
    for axes, (data, rows) in zip(panels, table.groupby("data"), strict=True):
        axes.plot(m, np.ones_like(m), "k:", label="proved enough: the paper")
        axes.plot(m, np.sqrt((m + 1) / (2 * m)), "k--", label="proved enough: sharp")
        for place, (n, part) in enumerate(rows.groupby("n")):
            x, colour = part["smallest_size"] * 1.05 ** (place - 1), f"C{place}"
            axes.vlines(x, part["lo"], part["hi"], colour)
            axes.plot(x, part["estimate"], "o-", color=colour, ms=3, lw=1, label=f"searched: n = {n:,}")
        worst = rows.groupby("smallest_size")["largest_violated"].max()
        axes.plot(worst, "kx", label="proved too little: the largest violated")
        axes.set(title=data, xlabel="m, the size of the smallest cluster", xscale="log", yscale="log")
        axes.set_xticks(worst.index, worst.index)
        axes.set_yticks(ticks := [0.05, 0.1, 0.2, 0.5, 1], ticks)
        axes.minorticks_off()
    panels[0].set_ylabel("variational ratio")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def rebuild() -> None:
    for name in ("needed_gap", "needed_gap_varied", "needed_gap_unproved"):
        cube = swept(name).load()
        table, is_proved = _needed_table(cube), "optimal" in cube
        table = (table.join(_proved(cube)) if is_proved else table).reset_index()
        save_table(name, table)
        rates = runner.table(cube, variables=["fragile"], where="optimal" if is_proved else None)
        save_table(f"{name}_rates", rates[rates["fragile_trials"] > 0])
        if name == "needed_gap":
            fit = _bootstrapped(cube, law).reset_index()
            save_table("needed_gap_law", fit)
            save_figure(name, _draw(table))
