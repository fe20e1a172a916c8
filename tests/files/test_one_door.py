"""The same data in any form give a sweep and `certify` the same data set, or the same question."""

import functools
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.io import mmwrite, savemat
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import runner
from runner.files import formats
from runner.files.reading import read_dataset
from runner.spec.experiment import load_sweep

POINTS = np.array([[x + far, y] for far in (0, 10) for y in range(3) for x in range(2)], float)
GROUPS = np.repeat([0, 1], 6)
OPTIMUM = 11  # each group of six costs 6 × ¼ across and 4 × 1 along
FRAME = pd.DataFrame(POINTS, columns=["x", "y"])
TABLE = squareform(pdist(POINTS))


@pytest.fixture(autouse=True)
def _each_file_is_unpacked_once(monkeypatch):
    """That starts a process, and most tests read their file three or four times."""
    monkeypatch.setattr(formats, "_unpacked", functools.cache(formats._unpacked))


def saved(name, save):
    def form(frame):
        save(frame, name)
        return name

    return form


WITH_NAMES = {
    "CSV": saved("data.csv", lambda frame, name: frame.to_csv(name, index=False)),
    "Parquet": saved("data.parquet", lambda frame, name: frame.to_parquet(name)),
    "workbook": saved("data.xlsx", lambda frame, name: frame.to_excel(name, index=False)),
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow": pa.Table.from_pandas,
}
NUMBERS_ONLY = {
    "NPY": saved("data.npy", lambda frame, name: np.save(name, frame.to_numpy(float))),
    "MATLAB": saved("data.mat", lambda frame, name: savemat(name, {"X": frame.to_numpy(float)})),
    "savetxt": saved("data.txt", lambda frame, name: np.savetxt(name, frame.to_numpy(float))),
    "Matrix Market": saved("data.mtx", lambda frame, name: mmwrite(name, csr_array(frame.to_numpy(float)))),
    "array": lambda frame: frame.to_numpy(float),
    "sparse": lambda frame: csr_array(frame.to_numpy(float)),
}
FORMS = WITH_NAMES | NUMBERS_ONLY


def experiment(data, **fixed):
    fixed = {"data": data, "seeding": "maximin", **fixed}
    return {"measure": "recovery", "seeds": 2, "fixed": fixed, "record": ["cost"]}


def swept(data, **options):
    """Return the values and the labels that a sweep's trials get."""
    sweep = load_sweep(experiment(data, k=2, **options))
    stages = sweep.measure.stages(next(sweep.cells([0])), 0, 0)
    return stages["data"].array[0], stages["planted"][0]


def both_refuse(data, message, **options):
    with pytest.raises(runner.InputError, match=message):
        runner.certify(data, k=2, **options)
    with pytest.raises(runner.InputError, match=message):
        load_sweep(experiment(data, k=2, **options))


@pytest.mark.parametrize("form", FORMS)
def test_points_and_their_labels(form):
    data = FORMS[form](FRAME.assign(group=GROUPS))
    values, labels = swept(data, labels=-1)
    assert np.array_equal(values.T, POINTS) and np.array_equal(labels, GROUPS)
    found = runner.certify(data, labels=-1)
    assert (found.verdict, found.cost) == ("optimal", OPTIMUM)


def test_every_form_resumes_one_cube(run):
    for number, form in enumerate(FORMS.values()):
        cube = run(experiment(form(FRAME), labels=GROUPS), seeds=number + 1)
        assert (cube["trials"], cube["cost_mean"]) == (number + 1, OPTIMUM)


@pytest.mark.parametrize("form", FORMS)
def test_minus_one_is_noise(form):
    frame = FRAME.assign(group=GROUPS)
    frame.loc[12] = [5.0, 40.0, -1]
    data = FORMS[form](frame)
    assert swept(data, labels=-1)[1].tolist() == [*GROUPS, -1]
    assert runner.certify(data, labels=-1).cost == OPTIMUM


@pytest.mark.parametrize("form", FORMS)
def test_row_numbers_are_asked_about(form):
    data = FORMS[form](FRAME.reset_index(names="count"))
    both_refuse(data, "looks like the rows' numbers.*row_names")
    assert runner.certify(data, k=2, row_names=True).cost == OPTIMUM
    assert len(swept(data, row_names=False)[0]) == 3


@pytest.mark.parametrize("form", FORMS)
def test_a_square_table_is_asked_about(form):
    data = FORMS[form](pd.DataFrame(TABLE).add_prefix("p"))
    both_refuse(data, "like a table of distances")
    assert runner.certify(data, labels=GROUPS, distances=True).cost == pytest.approx(OPTIMUM)
    assert swept(data, distances=True)[0] == pytest.approx(TABLE**2)


@pytest.mark.parametrize("form", FORMS)
def test_a_missing_value_is_named_or_dropped(form):
    data = FORMS[form](pd.concat([FRAME, pd.DataFrame({"x": [5.0], "y": [np.nan]})], ignore_index=True))
    both_refuse(data, "row 13 has no value")
    assert runner.certify(data, labels=[*GROUPS, 0], drop_missing=True).cost == OPTIMUM
    assert np.array_equal(swept(data, drop_missing=True)[0].T, POINTS)


@pytest.mark.parametrize("form", FORMS)
def test_weights_are_read_and_checked(form):
    weights = np.array([2.5, 0, *[1] * 10])
    dataset = read_dataset(FORMS[form](FRAME.assign(w=weights)), weights=-1, labels=GROUPS)
    assert np.array_equal(dataset.values, POINTS[weights > 0])
    assert (dataset.weights.tolist(), dataset.labels.tolist()) == ([2.5, *[1] * 10], GROUPS[1:].tolist())
    for wrong, message in [(-1, "row 2 has the weight -1"), (np.nan, "row 2 has no weight")]:
        weights[1] = wrong
        both_refuse(FORMS[form](FRAME.assign(w=weights)), message, weights=-1)


@pytest.mark.parametrize("form", WITH_NAMES)
@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"target": GROUPS}, {}, '"target" seems to hold labels'),
        ({"sample_weight": GROUPS + 1}, {}, "seems to hold the points' weights"),
        ({"group": list("ab" * 6)}, {}, '"group" holds text'),
        ({"patient_id": [7, 7, 9] * 4}, {}, '"patient_id" looks like the rows'),
        (
            {"group": ["Oak", *["oak"] * 5, *["elm"] * 6]},
            {"labels": "group"},
            '"Oak" and "oak".*case_sensitive',
        ),
    ],
)
def test_a_doubtful_column_is_asked_about(form, more, options, message):
    both_refuse(WITH_NAMES[form](FRAME.assign(**more)), message, **options)


@pytest.mark.parametrize("form", WITH_NAMES)
def test_dates_and_remarks_are_left_out_and_truth_values_count(form):
    frame = FRAME.assign(
        day=pd.date_range("2024-01-01", periods=12),
        remark=pd.array(["wet", None] * 6, "string"),
        far=GROUPS == 1,
        group=pd.Categorical(["elm"] * 6 + ["oak"] * 6),
    ).astype({"y": "Int64"})
    dataset = read_dataset(WITH_NAMES[form](frame), labels="group")
    assert np.array_equal(dataset.values, np.column_stack([POINTS, GROUPS]))
    assert (dataset.feature_names, dataset.label_names) == (("x", "y", "far"), ("elm", "oak"))
    assert np.array_equal(read_dataset(WITH_NAMES[form](frame[["day", "x", "y"]])).values, POINTS)


@pytest.mark.parametrize("form", ["Parquet", "pandas", "Arrow"])
@pytest.mark.parametrize("row_names", [None, True])
@pytest.mark.parametrize("levels", [["key"], ["key", "group"]])
def test_an_index_is_no_feature(form, row_names, levels):
    frame = FRAME.assign(key=np.arange(12) ** 2, group=GROUPS).set_index(levels)
    dataset = read_dataset(WITH_NAMES[form](frame), labels="group", row_names=row_names)
    assert np.array_equal(dataset.values, POINTS) and np.array_equal(dataset.labels, GROUPS)


def test_an_index_that_was_saved_and_read_back_is_no_feature():
    once = pd.read_csv(io.StringIO(FRAME.to_csv()))
    for frame in (once, pd.read_csv(io.StringIO(once.to_csv())), pl.read_csv(FRAME.to_csv().encode())):
        assert np.array_equal(read_dataset(frame).values, POINTS)


def test_frames_as_analysis_leaves_them():
    levels = FRAME.assign(group=GROUPS)
    levels.columns = pd.MultiIndex.from_tuples([("place", "x"), ("place", "y"), ("group", "")])
    mixed = FRAME.assign(group=[1] * 6 + ["other"] * 6)
    objects = FRAME.assign(group=GROUPS, note=pd.NA).astype(object).drop(columns="note")
    for frame in (levels, mixed, objects, objects.sample(frac=1, random_state=0)):
        assert runner.certify(frame, labels="group").cost == OPTIMUM
    objects.loc[3, "x"] = pd.NA
    both_refuse(objects, 'row 4 has no value in column "x"', labels="group")


def test_labels_of_a_series_in_another_order_are_refused():
    frame = FRAME.assign(group=GROUPS).set_axis(list("abcdefghijkl"))
    assert runner.certify(frame[["x", "y"]], labels=frame["group"]).cost == OPTIMUM
    both_refuse(frame[["x", "y"]], "another order", labels=frame["group"][::-1])


def test_pdist_gives_a_table():
    assert np.array_equal(read_dataset(pdist(POINTS), distances=True).values, TABLE)
    assert swept(pdist(POINTS), distances=True)[0] == pytest.approx(TABLE**2)


def test_a_masked_value_is_missing():
    with pytest.raises(runner.InputError, match="row 2 has no value"):
        read_dataset(np.ma.masked_equal([[1, 2], [3, -99]], -99))


def test_the_users_array_is_neither_kept_nor_changed():
    points = POINTS.copy()
    dataset = read_dataset(points, standardise="range")
    assert np.array_equal(points, POINTS) and not np.shares_memory(read_dataset(points).values, points)
    assert np.array_equal(dataset.values, POINTS / [11, 2])


@pytest.mark.parametrize(
    ("options", "message"), [({"skip_rows": 1}, "for a file"), ({"label": 1}, '"labels"')]
)
def test_an_option_that_cannot_apply_is_refused(options, message):
    with pytest.raises(runner.InputError, match=message):
        runner.certify(POINTS, k=2, **options)


def test_a_workbook_has_titles_and_sheets():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame([["Survey of 2024"]]).to_excel(book, sheet_name="trees", index=False, header=False)
        FRAME.to_excel(book, sheet_name="trees", startrow=2, startcol=1)
        pd.DataFrame(["Measured by hand"], columns=["Notes"]).to_excel(book, sheet_name="notes", index=False)
        (FRAME / 3).to_excel(book, sheet_name="thirds", index=False)
    both_refuse("book.xlsx", '2 sheets, "trees, thirds".*`sheet: "trees"`')
    assert np.array_equal(read_dataset("book.xlsx", sheet="trees").values, POINTS)
    assert read_dataset("book.xlsx", sheet="thirds").values == pytest.approx(POINTS / 3, rel=1e-15)


def test_a_workbooks_numbers_are_never_in_doubt_as_its_text_may_be():
    pd.DataFrame({"x": [1.231, 4]}).to_excel("numbers.xlsx", index=False)
    assert read_dataset("numbers.xlsx").values.tolist() == [[1.231], [4]]
    pd.DataFrame({"x": ["0,5", "2"], "w": ["1.231", "4"]}).to_excel("text.xlsx", index=False)
    assert read_dataset("text.xlsx", weights="w").weights.tolist() == [1231, 4]


@pytest.mark.parametrize("name", ["all.mat", "all.npz"])
def test_labels_and_weights_may_be_other_arrays_of_the_file(name):
    arrays = {"X": POINTS, "y": GROUPS + 1, "w": np.full(12, 2.0), "k": 2}
    savemat(name, arrays) if name == "all.mat" else np.savez(name, **arrays)
    both_refuse(name, "3 arrays")
    dataset = read_dataset(name, labels="y", weights="w")
    assert np.array_equal(dataset.values, POINTS) and np.array_equal(dataset.labels, GROUPS)
    assert dataset.weights.tolist() == [2] * 12
    assert read_dataset(name, sheet="X").labels is None
