"""Functions, estimators and arrays that a notebook or a script holds."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import axiomsweep
import runner
from runner.claims.ledger import CLAIMS
from runner.plugins.decorators import SESSION
from tests.support import ROOT, write

LINE, LABELS = np.array([[0.0], [1], [10], [12]]), np.array([0, 0, 1, 1])
CELL = """
import numpy as np
import runner

ROWS, SHIFT = np.array([0, 1]), 0

def helper(points):
    return np.argsort(points[:, 0])[:: helper.step]

helper.step = 1

@runner.seeding("mine")
def mine(points, k, rng):
    return [helper(points)[row + SHIFT] for row in ROWS]
"""


@pytest.fixture(autouse=True)
def _fresh_session():
    SESSION.clear()
    yield
    SESSION.clear()


def on_line(record, **fixed):
    return {"measure": "recovery", "seeds": 3, "record": record, "fixed": {"data": (LINE, LABELS)} | fixed}


def test_a_function_enters_the_identity_with_all_that_it_refers_to(run):
    experiment = on_line(["seeding_cost"], seeding="mine")
    exec(CELL, {"__name__": "__main__"})
    assert run(experiment)["seeding_cost_mean"] == 81 + 121
    exec(CELL.replace("def mine(points, k, rng):", '\n\ndef mine(points, k, rng):\n    "Words."'), {})
    assert run(experiment, seeds=5)["trials"] == 5
    for edit in [
        ("[0, 1]", "[0, 3]"),
        ("]), 0", "]), 1"),
        ("step = 1", "step = -1"),
        ("argsort(points", "argsort(-points"),
    ]:
        exec(CELL.replace(*edit), {})
        with pytest.raises(runner.IdentityError, match=r"seeding mine(.|\n)*Use `out`.*`overwrite=True`"):
            run(experiment)
    assert run(experiment, overwrite=True)["seeding_cost_mean"] == 81 + 100
    with pytest.raises(runner.InputError, match='seeding "mine" lives in this program'):
        runner.submit(write({"measure": "seeding-hit", "seeds": 1, "fixed": {"seeding": "mine", "k": 2}}))


def test_what_a_hash_cannot_capture_is_refused_with_the_reason(run):
    generator = np.random.default_rng(0)

    @runner.seeding("stateful")
    def stateful(points, k, rng):
        return generator.choice(len(points), k)

    with pytest.raises(runner.PluginError, match=r"refers to generator, a Generator.*argument rng"):
        run(on_line(["hit"], seeding=stateful))
    with pytest.raises(runner.InputError, match=r"Mark it with @runner\.seeding"):
        run(on_line(["hit"], seeding=lambda points, k, rng: range(k)))


def test_a_quantity_sees_the_data_the_seeds_and_the_answer(run):
    @runner.quantity("spread")
    def spread(points, seeds, power=2.0):
        return (np.abs(points - seeds.T).min(axis=1) ** power).sum()

    @runner.quantity("right")
    def right(answer, labels):
        return ((answer == answer[0]) == (labels == labels[0])).all()

    record = ["recovered", "seeding_cost", "spread", "right"]
    cube = run(
        on_line(record, seeding="uniform"),
        seeds=20,
        set={"algorithm": ["lloyd", "linkage-k"], "power": [0, 2]},
    )
    assert (cube["spread"].sel(power=2) == cube["seeding_cost"].sel(power=2)).sel(algorithm="lloyd").all()
    assert cube["spread_mean"].sel(power=0, algorithm="lloyd") == 4
    assert cube["spread"].sel(algorithm="linkage-k").isnull().all()
    assert (cube["right_rate"] == cube["recovered_rate"]).all()


def test_a_quantity_that_always_fails_is_refused_before_the_run(run):
    runner.quantity("wrong")(lambda answer: "many")
    with pytest.raises(runner.PluginError, match="returned 'many', which is not a number"):
        run(on_line(["wrong"]))


def test_an_instance_gets_k_and_the_seed_of_the_trial_as_its_class_does(run):
    experiment = {"measure": "recovery", "seeds": 6, "sweep": {"k": [2, 5]}, "fixed": {"n": 40, "gap": -1.5}}
    by_class = run(
        experiment, "class.zarr", set={"algorithm": "sklearn.cluster.KMeans", "estimator_init": "random"}
    )
    own = KMeans(9, init="random", random_state=1)
    pipeline = make_pipeline(StandardScaler(with_std=False), own)
    cube = run(experiment, set={"algorithm": [own, pipeline]})
    assert cube["algorithm"].size == 2 and (own.n_clusters, own.random_state) == (9, 1)
    for label in cube["algorithm"].values:
        assert cube["cost"].sel(algorithm=label).values == pytest.approx(by_class["cost"].values)
    assert run(experiment, seeds=7, set={"algorithm": [KMeans(init="random")]})["algorithm"].size == 2


def test_an_instance_may_take_a_table_or_be_of_a_class_of_ones_own(run):
    class Halves(BaseEstimator):
        def __init__(self, at=5):
            self.at = at

        def fit_predict(self, points):
            return (points[:, 0] > self.at).astype(int)

    algorithms = [AgglomerativeClustering(metric="precomputed", linkage="single"), Halves(), Halves(0.5)]
    cube = run(on_line(["recovered"]), set={"algorithm": algorithms})
    assert cube["recovered_rate"].values.tolist() == [1, 1, 0]


def test_arrays_and_frames_are_data_and_enter_the_identity(run):
    frame = pd.DataFrame({"x": LINE[:, 0], "kind": list("aabb")})
    forms = [
        {},
        {"data": LINE, "labels": LABELS},
        {"data": LINE, "labels": LABELS.tolist()},
        {"data": frame, "labels": "kind"},
        {"data": csr_array(LINE), "k": 2},
        {"data": LINE[:, 0], "k": 2},
    ]
    for number, form in enumerate(forms):
        experiment = on_line(["cost"], seeding="maximin", **form)
        assert run(experiment, f"{number}.zarr")["cost_mean"] == 2.5
    assert runner.replay("5.zarr", seed=0, experiment=experiment).values == {"cost": 2.5}
    with pytest.raises(runner.IdentityError, match="data=array 4 "):
        run(experiment, "5.zarr", set={"data": LINE[:, 0] + 1})
    with pytest.raises(runner.InputError, match=r'column "kind".*`labels'):
        run(on_line(["cost"], data=frame, k=2))
    with pytest.raises(runner.InputError, match=r"shape \(1, 4, 1\)"):
        run(on_line(["cost"], data=LINE[None], k=2))


def test_results_are_short_and_both_packages_are_one(run):
    experiment = {"measure": "recovery", "seeds": 4, "fixed": {"n": 300}}
    assert isinstance(plan := runner.plan(experiment, "cube.zarr"), runner.Plan) and plan.left == 4
    cube = run(experiment, seeds=1)
    assert runner.plan(experiment, "cube.zarr").left == 3
    assert len(repr(runner.replay(cube, seed=0))) < 300 > len(repr(runner.generate()))
    with pytest.raises(runner.InputError, match="either `seed` or `first_failure=True`"):
        runner.replay(cube)
    assert all(getattr(axiomsweep, name) is getattr(runner, name) for name in runner.__all__)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert axiomsweep.__version__ == runner.__version__ == version
    assert f"version: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert [entry["id"].partition("/")[0] for entry in runner.ledger(min(CLAIMS))] == ["discrepancy"]
