"""Each reader's input with its bytes changed at random: it is read rightly, or refused in plain words."""

import contextlib
import gzip
import io
import random
import re
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from runner.core.errors import InputError
from runner.engine.clusters.options import job_script
from runner.files.reading import read_dataset
from runner.spec.document import Problems, parse_yaml
from runner.spec.experiment import load_sweep
from runner.spec.profiles import load_profile
from runner.workflows.submitting import driver_options
from tests.support import parquet

CASES = 120
MOST_SECONDS = 5
MOST_BYTES = 200e6
PIECES = [
    *(bytes([each]) for each in b",;\t \n\r\"'019.-e:#%{}[]&*!?\\\0\x1b\xff"),
    *(b"9999999", b"1e999", b"nan", b"\\e[2J", b"null", "é²".encode()),
]
POINTS = [[1.25, 2.5], [9.75, 8.5], [3.25, 4.5], [7.25, 6.5]]
TABLE = [[0, 3.5, 7.25, 9.75], [3.5, 0, 4.5, 8.5], [7.25, 4.5, 0, 5.25], [9.75, 8.5, 5.25, 0]]


def rows(form, values=POINTS):
    return "".join(form.format(*row, n=index + 1, c=index % 2 + 1) for index, row in enumerate(values))


def saved(save, array):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


TEXTS = {
    "CSV": ("Title\nx,y,kind\n" + rows("{},{},k{c}\n"), {"labels": "kind"}),
    "spaces": (rows(" {}  {}\n"), {}),
    "ARFF": (
        "@relation r\n@attribute x real\n@attribute y real\n@attribute c {1,2}\n@data\n"
        + rows("{},{},{c}\n"),
        {"labels": "c"},
    ),
    "TSPLIB": ("NAME: t\nDIMENSION: 4\nNODE_COORD_SECTION\n" + rows("{n} {} {}\n") + "EOF\n", {}),
    "LIBSVM": (rows("{c} 1:{} 2:{}\n"), {}),
    "square": (",a1,a2,a3,a4\n" + rows("a{n},{},{},{},{}\n", TABLE), {"distances": True}),
    "triangle": ("3.5\n7.25 4.5\n9.75 8.5 5.25\n", {"distances": True}),
    "PHYLIP": ("4\n11\n12 3.5\n13 7.25 4.5\n14 9.75 8.5\n 5.25\n", {"distances": True}),
    "TSPLIB table": (
        "DIMENSION: 4\nEDGE_WEIGHT_FORMAT: LOWER_ROW\nEDGE_WEIGHT_SECTION\n3.5 7.25 4.5\n9.75 8.5 5.25\n",
        {"distances": True},
    ),
}
BINARIES = {
    "NPY": lambda: saved(np.save, POINTS),
    "NPZ": lambda: saved(np.savez_compressed, POINTS),
    "gzip": lambda: gzip.compress(rows("{},{}\n").encode(), mtime=0),
    "Parquet": lambda: parquet(**dict(zip("xy", np.array(POINTS).T.copy(), strict=True))),
}
LABELS = {
    "column": b"kind\nleft\nright\nleft\nright\n",
    "named rows": b'"","x"\n"1",1\n"2",2\n"3",1\n"4",2\n',
    "partition": b"VQ PARTITIONING 2.0\n2\n4\n-----\n1\n2\n1\n2\n",
    "NPY": saved(np.save, [1, 2, 1, 2]),
}
EXPERIMENT = b"""description: "A sweep"
measure: seeding-hit
seeds: 100
stop: {half_width: 0.05}
sweep:
  gap: {from: 1, to: 4, num: 3, scale: log}
  seeding: [uniform, "kmeans++"]
  shape:
    "small": &s {n: 20, k: 2}
    large: {<<: *s, n: 40}
fixed: {dim: 2}
"""
CLUSTER = b"""default: hpc
profiles:
  hpc:
    kind: slurm
    adapt: {minimum: 1, maximum: 8}
    timeout: 60
    options: {cores: 2, memory: 4GB, walltime: "1-02:00:00", worker_extra_args: ["--x"]}
    driver: {mem: 2G, requeue: false}
"""


def changed(content, generator):
    content = bytearray(content)
    for _ in range(generator.choice([1, 1, 2, 4])):
        start = generator.randrange(len(content) + 1)
        piece = generator.choice([b"", generator.choice(PIECES), generator.randbytes(1)])
        content[start : start + generator.choice([0, len(piece), 1, 9])] = piece
    return bytes(content)


def survivors(content, read):
    """Return the changed copies that are accepted, with what was read. Any error but ours fails the test."""
    generator, path, accepted = random.Random(0), Path("input"), []
    path.write_bytes(content)
    read(path)  # it is valid, and imports what the reader needs
    tracemalloc.start()
    try:
        for _ in range(CASES):
            path.write_bytes(copy := changed(content, generator))
            began = time.process_time()
            try:
                accepted.append((copy, read(path)))
            except InputError as error:
                assert str(error).replace("\n", "").isprintable(), copy
                assert 10 < len(str(error)) < 5000, copy
            except Exception as error:
                error.add_note(repr(copy))
                raise
            assert time.process_time() - began < MOST_SECONDS, copy
            assert tracemalloc.get_traced_memory()[1] < MOST_BYTES, copy
    finally:
        tracemalloc.stop()
    assert 0 < len(accepted) < CASES
    return accepted


def reader(**options):
    def read(path):
        data = read_dataset(path.name, folder=Path(), **options)
        assert np.isfinite(data.values).all()
        assert data.description.isprintable()
        assert data.labels is None or len(data.labels) == len(data.values)
        assert not data.is_table or np.array_equal(data.values, data.values.T)
        return data

    return read


def numbers_in(content):
    """Return whatever any stretch of the bytes spells, with either decimal mark or with digits grouped."""
    found = {0.0}
    for word in re.findall(rb"[-+\d.,' eEdD]+", content):
        for start in range(len(word)):
            for piece in (word[start:stop] for stop in range(start + 1, len(word) + 1)):
                piece = re.sub(rb"[dD]", b"e", piece).translate(None, b"' ")
                for spelling in (piece.replace(b",", b""), piece.replace(b".", b"").replace(b",", b".")):
                    with contextlib.suppress(ValueError):
                        found.add(float(spelling))
    return found


@pytest.mark.parametrize("name", TEXTS)
def test_changed_text_gives_only_numbers_that_it_holds(name):
    text, options = TEXTS[name]
    for copy, data in survivors(text.encode(), reader(**options)):
        assert set(data.values.ravel()) <= numbers_in(copy), copy


@pytest.mark.parametrize("name", TEXTS)
def test_a_changed_number_is_read_in_its_own_place(name):
    text, options = TEXTS[name]
    generator, clean = random.Random(0), np.array(TABLE if options.get("distances") else POINTS)
    for old in np.unique(clean[clean > 0]).tolist():
        new = generator.choice([str(generator.randrange(1, 5)), f"{generator.uniform(0, 99):.3e}"])
        Path("input").write_text(text.replace(str(old), new))
        assert np.array_equal(
            reader(**options)(Path("input")).values, np.where(clean == old, float(new), clean)
        )


@pytest.mark.parametrize("name", BINARIES)
def test_changed_binary_data(name, monkeypatch):
    monkeypatch.setenv("RUST_BACKTRACE", "0")  # one takes longer than all the rest of a reading
    content = BINARIES[name]()
    if name == "gzip":
        content += b"\0" * 40  # padding, so that some changes leave it whole
    for copy, data in survivors(content, reader()):
        if name in ("NPZ", "gzip"):  # they have checksums
            assert data.values.tolist() == POINTS, copy
        elif name == "NPY":
            assert np.array_equal(data.values, np.load(io.BytesIO(copy)).reshape(data.values.shape)), copy


@pytest.mark.parametrize("name", LABELS)
def test_changed_labels(name):
    Path("points").write_text(rows("{},{}\n"))
    for copy, data in survivors(LABELS[name], lambda _: reader(labels="input")(Path("points"))):
        assert data.values.tolist() == POINTS, copy


def test_a_changed_experiment():
    for copy, sweep in survivors(EXPERIMENT, load_sweep):
        assert sweep.seeds > 0, copy


def test_a_changed_cluster_file():
    def read(path):
        profile = load_profile(path)
        return job_script(profile), driver_options(profile)

    for copy, (script, _) in survivors(CLUSTER, read):
        assert script.startswith("#!"), copy


@pytest.mark.parametrize("opening", ["[", "{a: ", "- ", "? "])
def test_deep_nesting_is_refused_within_the_cap(opening):
    began = time.process_time()
    with pytest.raises(InputError, match="nested more than 20 deep"):
        parse_yaml("sweep:\n  " + opening * 3000, "deep.yaml", Problems())
    assert time.process_time() - began < 1


def test_terminal_escapes_in_yaml_stay_text(cli, run):
    Path("sweep.yaml").write_text(
        'measure: seeding-hit\nseeds: 2\ndescription: "\\e]0;title\\a"\n'
        'sweep: {shape: {"\\e[2Jred\\x9b": {n: 20}, plain: {n: 30}}}\n'
    )
    run("sweep.yaml")
    printed = [
        cli("plan", "sweep.yaml"),
        cli("show", "cube.zarr"),
        cli("plan", "sweep.yaml", '--set=k="\\e"'),
    ]
    assert r"\x1b[2Jred" in printed[1].out
    assert all((each.out + each.err).replace("\n", "").isprintable() for each in printed)
