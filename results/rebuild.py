"""Rebuild every figure and table in this folder: `make results`. Cubes that exist are reused."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.optimize import brentq

import runner
from runner.clustering import bounds
from runner.clustering.data.layout import geometric_sizes

HERE = Path(__file__).parent
RATES = (0.5, 0.95, 0.99)


def swept(name: str) -> xr.Dataset:
    return runner.run(HERE / "experiments" / f"{name}.yaml", HERE / f"{name}.zarr")


def publish(name: str, cube: xr.Dataset, mark: Callable[[Figure], None] = lambda _: None) -> None:
    figure = runner.plot(cube)
    mark(figure)
    figure.savefig(HERE / "figures" / f"{name}.png", dpi=100)
    runner.table(cube).to_csv(HERE / "tables" / f"{name}.csv", index=False, float_format="%.6g")


def line(axes, x: float, text: str) -> None:
    axes.axvline(x, color="0.35", lw=0.8, ls="--")
    axes.text(
        x, 0.97, text, transform=axes.get_xaxis_transform(), rotation=90, ha="right", va="top", fontsize=7
    )


def first_experiment() -> None:
    cube = runner.run(HERE.parent / "experiments/seeding_hits.yaml", HERE / "seeding_hits.zarr")
    publish("first_experiment", cube.sel(n=1000))


def violations() -> None:
    def mark(figure: Figure) -> None:
        for axes in figure.axes:
            smallest = int(axes.get_title().replace("\n", " ").rpartition("+")[2])
            line(axes, np.sqrt((smallest + 1) / (2 * smallest)), "sharp")
            line(axes, 1, "the paper")

    publish("violations", swept("violations"), mark)


def fragility() -> None:
    def mark(figure: Figure) -> None:
        for axes in figure.axes:
            line(axes, np.sqrt(1 / 2), "sharp, large m")
            line(axes, np.sqrt(3 / 4), "sharp, m = 2")
            line(axes, 1, "the paper")

    publish("fragility", swept("fragility"), mark)


def gap_asked_by_bound(cell: xr.Dataset, rate: float) -> float:
    sizes = geometric_sizes(int(cell["n"]), int(cell["k"]), float(cell["size_ratio"]))
    return (
        brentq(lambda gap: bounds.ball(sizes, (gap + 1) ** 2 / 2, gap**2 / 2) - rate, 1e-12, 1e4)
        if bounds.ball(sizes, 0.5, 1e-24) < rate
        else 0.0
    )


def seeding_gaps() -> None:
    for rate in RATES:
        name, find = (
            f"seeding_gaps_{rate}",
            {"parameter": "gap", "between": [0.05, 256], "rate": rate, "precision": 0.05},
        )
        cube = runner.threshold(
            HERE / "experiments/seeding_gaps.yaml", HERE / f"{name}.zarr", set={"find": find}
        )
        asked = [gap_asked_by_bound(cube.sel(case=case), rate) for case in cube["case"].values]

        def mark(figure: Figure, asked: list[float] = asked) -> None:
            (axes,) = figure.axes
            axes.plot(
                np.arange(len(asked)) - 0.075,
                asked,
                "_",
                color="black",
                ms=12,
                label="what the proved bound asks of kmeans++",
            )
            axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(0, 0.97))
            axes.margins(y=0.2)

        publish(name, cube, mark)
        table = runner.table(cube)
        table["asked_by_bound_ball"] = np.where(
            table["seeding"] == "kmeans++", np.repeat(asked, cube.sizes["seeding"]), np.nan
        )
        table.to_csv(HERE / "tables" / f"{name}.csv", index=False, float_format="%.6g")


def greedy() -> None:
    def mark(figure: Figure) -> None:
        for axes in figure.axes:
            axes.axhline(0, color="0.35", lw=0.8)

    publish("greedy", runner.difference(swept("greedy"), "seeding", "greedy", "kmeans++"), mark)


def axioms() -> None:
    for name in ("axioms", "richness"):
        publish(name, swept(name))


def noise() -> None:
    def mark(figure: Figure) -> None:
        for axes in figure.axes:
            line(axes, bounds.TOLERATED_NOISE / 4, "1 : 3.56")

    publish("noise", swept("noise"), mark)


if __name__ == "__main__":
    for folder in ("figures", "tables"):
        (HERE / folder).mkdir(exist_ok=True)
    for part in (first_experiment, violations, fragility, seeding_gaps, greedy, axioms, noise):
        part()
