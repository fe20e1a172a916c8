"""The commands `generate` and `augment`."""

import collections
import sys
from pathlib import Path
from typing import Any

from runner.cli.app import REQUIRED, command, option, repeated, switch
from runner.cli.certifying import CLUSTERS, FILE, JOB, READING
from runner.core.errors import counted

_SEED = option("--seed", int, "N", "The seed number.", 0)
_FORMAT = option("--format", str, "NAME", "Of a folder's sets: csv or npy.", "csv")
_OVERWRITE = switch("--overwrite", "Replace files that are there.")


@command(
    JOB,
    option("-o --out", Path, "PATH", "A CSV or NPY file, or with --count a folder.", REQUIRED),
    repeated("--set", "NAME=VALUE", "A parameter of the data, as in an experiment."),
    _SEED,
    option("--count", int, "N", "Write a folder of so many sets, from --seed on."),
    option("--labels", str, "NAME", "planted or optimum. By default optimum with --count."),
    _FORMAT,
    repeated("--plugins", "FILE", "A file that defines a data family."),
    _OVERWRITE,
)
def generate(out: Path, **options: Any) -> None:
    """Write labelled data from any family, with a record of its parameters, cost and certificate."""
    from runner.datasets import generating

    made = generating.generate(out, **options)
    if isinstance(made, list):
        proved = sum(each.record["verdict"] == "optimal" for each in made)
        print(
            f"Wrote {counted(len(made), 'set')} and record.json to {out}. "
            f"In {'each' if proved == len(made) else f'{proved:,}'}, the labels are the proved optimum."
        )
        return
    record = made.record
    print(
        f"{counted(len(made.labels), 'point')} in {counted(int(made.labels.max()) + 1, 'cluster')}, at "
        f"a cost of {record['cost']:.12g}."
    )
    if record["certificate"]:
        print(f"The labels are optimal. Certificate: {record['certificate']}.")
    else:
        standing = (
            "A cheaper partition exists" if record["verdict"] == "not-optimal" else "They are not certified"
        )
        advice = (
            "With noise they cannot be."
            if made.labels.min() < 0
            else "For a known optimum: --labels optimum, or --set gap_unit=variational --set gap=1.1"
        )
        print(f"The labels are the planted ones. {standing}. {advice}")
    print(f"Wrote {', '.join(map(str, made.files))}")


@command(
    JOB,
    FILE,
    option("-o --out", Path, "DIR", "The folder for the new sets.", REQUIRED),
    CLUSTERS,
    option("--count", int, "N", "How many sets to write.", 10),
    option("--shrink --lambda", float, "λ", "The smallest factor by which a cluster may shrink.", 0.5),
    option("--transform", str, "NAME", "centric, kleinberg, or auto for both where both apply.", "auto"),
    switch("--separate", "First move the clusters apart just enough for a certificate."),
    _SEED,
    _FORMAT,
    _OVERWRITE,
    *READING,
)
def augment(file: str, out: Path, k: int | None, count: int, **options: Any) -> None:
    """Write many labelled sets from one, by transforms that provably keep its optimum."""
    from runner.analysis.markup import one_line
    from runner.datasets import augmenting, certifying

    dataset = certifying.to_certify(file, k, **{each.name: options.pop(each.name) for each in READING})
    print(f"Read {one_line(dataset.description)}", file=sys.stderr)
    records = [each.record for each in augmenting.augmented(dataset, out, k, count, **options)]
    if (spread := records[0]["spread"]) > 1:
        print(f"The clusters were first moved apart, by a factor of {spread:.4g}.")
    kinds = ", ".join(
        f"{number:,} {kind}"
        for kind, number in collections.Counter(each["transform"] for each in records).items()
    )
    print(
        f"Wrote {counted(count, 'set')} ({kinds}) and record.json to {out}. In each, the labels are "
        "the optimum."
    )
