"""The command `certify`, and the options of the commands that read a user's data file."""

import decimal
import inspect
import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.cli.app import JSON, argument, command, option
from runner.core.errors import InputError, counted
from runner.core.parameters import Parameter
from runner.files.options import FOR_ALL, FOR_FILES

if TYPE_CHECKING:
    from runner.datasets.certifying import Certification
    from runner.datasets.structure import Structure
    from runner.datasets.time_limit import Progress


def _reading_option(own: Parameter) -> inspect.Parameter:
    name = own.name.replace("_", "-")
    flags = f"--{name}/--no-{name}" if own.type is bool and own.default is None else f"--{name}"
    text = f"{own.summary[0].upper()}{own.summary[1:]}{'. Put commas between' if own.many else ''}."
    split = (
        (lambda words: None if words is None else [each.strip() for each in words.split(",")])
        if own.many
        else None
    )
    return option(
        flags, own.type, None, text, own.default, callback=split, rich_help_panel="Reading the file"
    )


JOB = "Work on one data set"
FILE = argument("file", str, "FILE", "Points or distances, in any format that the manual lists.")
CLUSTERS = option("-k --k", int, "K", "The number of clusters, if there are no labels.")
_STANDARDISE = Parameter("standardise", str, None, "scale each feature: z-score or range")
READING = [_reading_option(each) for each in (*FOR_ALL, _STANDARDISE, *FOR_FILES)]


@command(
    JOB,
    FILE,
    CLUSTERS,
    option("--k-max", int, "K", "In place of -k: list the values of k that have structure."),
    option("--budget", int, "NODES", "Stop after this much work, and not after a minute.", min=1),
    option("--tolerance", float, "GAP", "Stop once the optimality gap is this small: 0.01 is 1%.", 1e-10),
    option("--time-limit", float, "SECONDS", "Stop after this long. The default is 60."),
    option("--plot", Path, "FILE", "Draw the result, as PDF, SVG or PNG."),
    JSON,
    *READING,
)
def certify(
    file: str, k: int | None, k_max: int | None, plot: Path | None, as_json: bool, **reading: Any
) -> None:
    """Decide whether a partition of your data is the global k-means optimum."""
    from runner.analysis.markup import one_line
    from runner.counterexamples.progress import progress
    from runner.datasets import certifying, structure

    limits = {name: reading.pop(name) for name in ("budget", "tolerance", "time_limit")}
    if k is not None and k_max is not None:
        raise InputError("Give either -k or --k-max.")
    if plot:
        from runner.analysis.pictures.style import check_picture_path

        check_picture_path(plot)
    found: Certification | Structure
    interruption = None
    if k_max is not None:
        found = structure.find_structure(file, k_max, **reading)
    else:
        steps: list[Progress] = []
        try:
            with progress(lambda: _so_far(steps)):
                found = certifying.certify(file, k, progress=steps.append, **limits, **reading)
        except certifying.Interrupted as caught:
            found, interruption = caught.found, caught
    print(f"Read {one_line(found.read)}", file=sys.stderr)
    if isinstance(found, structure.Structure):
        print(json.dumps({"structure": found.ks, "criteria": found.met}) if as_json else _structure(found))
    else:
        given = k is None or reading["labels"] is not None
        print(json.dumps(found.to_json()) if as_json else _explained(found, given))
    if plot:
        _draw(found, file, plot)
        print(f"Figure: {plot}", file=sys.stderr)
    if interruption:
        raise interruption


def _explained(found: "Certification", given: bool) -> str:
    import numpy as np

    from runner.analysis.markup import Sheet, as_plain
    from runner.clustering.partitions.comparing import matched

    sizes = ", ".join(f"{size:,}" for size in np.bincount(found.labels)[:20]) + ", …" * (found.k > 20)
    lines = [
        f"The {'given' if given else 'best found'} partition has {counted(found.k, 'cluster')} (sizes "
        f"{sizes}) and costs {found.cost:.12g}."
    ]
    if found.cheaper_labels is not None:
        moved = int((matched(found.cheaper_labels, found.labels) != found.labels).sum())
        lines.append(
            f"not-optimal: moving {counted(moved, 'point')} gives a partition that costs "
            f"{found.cheaper_cost:.12g}. --json lists it."
        )
    elif found.certificate:
        searched = found.certificate == "exact"
        proof = "The search" if searched else f"The {found.certificate} criterion"
        margin = " by more than 1e-10 of that cost" if searched else ""
        lines.append(f"optimal: {proof} proves that no partition into as many clusters is cheaper{margin}.")
    else:
        lines.append(
            f"undecided: No cheaper partition was found, but nothing proves that there is none: "
            f"{found.reason}."
        )
    lines.append(_bounded(found))
    if found.data and found.data.weights is not None:
        return "\n".join([*lines, "No separation criterion takes weights, so none was tried."])
    answers = {True: "yes", False: "no", None: "unknown"}
    rows = [
        [
            name,
            "" if math.isnan(each.ratio) else f"{each.ratio:.4g}",
            answers[each.holds] if each.tried else "not tried",
            answers[each.exists],
        ]
        for name, each in found.criteria.items()
    ]
    header = ["criterion", "ratio", "met", f"met by any {found.k}-partition"]
    note = "A criterion needs a ratio above 1. The first four prove optimality."
    return "\n".join([*lines, "", as_plain(Sheet("", header, rows, [True, False, True, True], note))])


def _bounded(found: "Certification") -> str:
    from runner.clustering.optimum.standing import gap_between
    from runner.kernels.compiling import TIE

    line = (
        f"The lower bound is {rounded_down(found.lower_bound)}, so this partition is within "
        f"{share_rounded_up(found.optimality_gap)} of the optimum."
    )
    if found.cheaper_cost is None:
        return line
    gap = gap_between(found.lower_bound, found.cheaper_cost)
    return f"{line} The cheaper one is {'optimal' if gap <= TIE else 'within ' + share_rounded_up(gap)}."


def _structure(found: "Structure") -> str:
    from runner.analysis.markup import Sheet, as_plain

    rows = [[str(k), ", ".join(met)] for k, met in found.met.items() if met]
    if found.ks:
        verdict = (
            f"The data have structure at k = {', '.join(map(str, found.ks))}: clusters so far apart that "
            "they are provably optimal."
        )
    else:
        verdict = (
            f"No k up to {max(found.met, default=1)} has structure: it is proved that no variational, "
            "residual or sharp partition exists."
        )
    return "\n\n".join(
        [verdict, *([as_plain(Sheet("", ["k", "criteria met"], rows, [False, True]))] if rows else [])]
    )


def _draw(found: "Certification | Structure", name: str, path: Path) -> None:
    import numpy as np

    from runner.analysis.pictures.points import Panel, changed_rows, draw_panels
    from runner.analysis.pictures.style import save_picture
    from runner.datasets.structure import Structure

    assert found.data is not None
    if isinstance(found, Structure):
        panels = [Panel(f"k = {k}: {found.met[k][0]}", found.data, found.labels[k]) for k in found.ks[:6]]
        panels = panels or [Panel("no structure", found.data, np.zeros(found.data.n, np.int32))]
    else:
        proof = f" ({found.certificate})" if found.certificate else ""
        panels = [Panel(f"{found.verdict}{proof}, cost {found.cost:.6g}", found.data, found.labels)]
        if found.cheaper_labels is not None:
            title = f"cheaper, cost {found.cheaper_cost:.6g}; ringed points moved"
            moved = changed_rows(found.cheaper_labels, found.labels)
            panels.append(Panel(title, found.data, found.cheaper_labels, ringed=moved))
    save_picture(draw_panels(panels, Path(name).name), path)


def rounded_down(bound: float) -> str:
    """Bounds round down and gaps up, so that what is printed stays true."""
    return f"{float(decimal.Context(12, decimal.ROUND_FLOOR).create_decimal(bound)):.12g}"


def share_rounded_up(gap: float) -> str:
    """Return a gap with two digits, as a percentage unless it is tiny."""
    share = float(decimal.Context(2, decimal.ROUND_CEILING).create_decimal(repr(gap)))
    return f"{100 * share:.3g}%" if share >= 1e-6 or share == 0 else f"{share:.2g}"


def _so_far(steps: "list[Progress]") -> str:
    if not steps:
        return "looking for a first partition"
    seconds, cost, bound = steps[-1]
    gap = share_rounded_up(1 - bound / cost if cost else 0.0)
    return f"{seconds:.0f} s: cost {cost:.12g}, lower bound {rounded_down(bound)}, gap {gap}"
