"""Dask places the work, and no one worker can hold a run up."""

import concurrent.futures
import ctypes
import json
import logging
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from distributed import Client, LocalCluster, get_worker
from distributed.core import Status
from distributed.diagnostics.plugin import SchedulerPlugin

import runner
from runner.core.errors import AxiomsweepError
from runner.engine import dispatch, roster
from runner.engine.progress import Reporter
from runner.measures.batched import BatchedMeasure
from runner.spec.experiment import load_sweep
from runner.workflows.connecting import place
from tests.engine.forking import forked
from tests.engine.servers import scheduler
from tests.support import HITS, assert_same_cube, run_sweep, until, write

_LOCAL = {"processes": False, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def cluster_of(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, silence_logs=logging.CRITICAL, memory_limit=0, **_LOCAL
    )


@pytest.fixture
def three():
    with cluster_of(3) as cluster, Client(cluster, set_as_default=False) as client:
        yield client
        for worker in cluster.workers.values():
            vars(worker).get("gate", threading.Event()).set()


def paced(experiment, nap=0.0, name="paced", **options):
    """Return a sweep whose trials also sleep, longer on a worker with `slowness`, or wait at its `gate`."""

    class Paced(BatchedMeasure):
        def profile(self, cell):
            return super().profile(cell)._replace(seconds=nap + 1e-5)

        def compute(self, cells, seeds, root_seed):
            own = vars(get_worker())
            own["tasks_begun"] = own.get("tasks_begun", 0) + 1
            if "gate" in own:
                own["gate"].wait()
            time.sleep(nap * len(cells) * len(seeds) * own.get("slowness", 1))
            return super().compute(cells, seeds, root_seed)

    sweep = load_sweep(experiment, **options)
    return replace(
        sweep, name=name, measure=Paced(sweep.measure.name, sweep.measure.variables, sweep.measure.registry)
    )


def run_on(client, sweep, out="paced.zarr", reporter=None):
    return run_sweep(sweep, out, place(client), reporter or Reporter(quiet=True))


class _Tasks(SchedulerPlugin):
    def __init__(self, scheduler):
        self.scheduler, self.seen = scheduler, {}

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing":
            task = self.scheduler.tasks[key]
            self.seen[key] = (
                task.prefix.name,
                task.worker_restrictions,
                {each.prefix.name for each in task.dependencies},
            )


def test_two_sweeps_share_a_cluster_as_named_graphs_with_no_pins(three, run):
    tasks = _Tasks(three.cluster.scheduler)
    three.cluster.scheduler.add_plugin(tasks)
    sweeps = {name: paced(HITS | {"root_seed": len(name)}, 0.01, name) for name in ("first", "my-second")}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run_on(three, sweeps[name], f"{name}.zarr"), sweeps))
    for name in sweeps:
        assert_same_cube(f"{name}.zarr", run(HITS | {"root_seed": len(name)}, overwrite=True))
    free = {(name, *needs) for name, workers, needs in tasks.seen.values() if not workers}
    assert {("first_trials", "first_trials_job"), ("my_second_trials", "my_second_trials_job")} <= free
    assert all(worker.tasks_begun for worker in three.cluster.workers.values())
    until(lambda: not three.cluster.scheduler.tasks)


def test_an_adaptive_cluster_starts_from_nothing_and_grows_to_its_limit():
    with cluster_of(0) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=8, interval="200ms")

        class Watcher(Reporter):
            def show(self, count, situation):
                if situation.workers == 8:
                    raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            run_on(client, paced(HITS, 0.01, seeds=6000), reporter=Watcher(quiet=True))
        assert 0 < runner.open_cube("paced.zarr")["trials"].sum() < 24_000


def test_a_slow_worker_leaves_the_same_cube_and_the_others_do_its_share(three, run):
    slow, *others = three.cluster.workers.values()
    slow.slowness = 15
    run_on(three, paced(HITS, 0.003, seeds=200))
    assert_same_cube("paced.zarr", run(HITS, seeds=200))
    assert all(0 < slow.tasks_begun < each.tasks_begun for each in others)


@pytest.mark.parametrize("keep", ["trials", "summaries"])
def test_a_running_task_that_never_ends_is_repeated_also_under_stop(three, run, keep):
    three.cluster.workers[0].gate = threading.Event()
    experiment = HITS | {"seeds": 4000, "stop": {"half_width": 0.03}, "keep": keep}
    report = run_on(three, paced(experiment, 2e-4))
    assert three.cluster.workers[0].tasks_begun == 1
    assert report.computed == run(experiment)["trials"].sum()
    assert runner.table("paced.zarr").equals(runner.table("cube.zarr"))


def test_a_search_goes_on_past_a_task_that_never_ends(three, client):
    three.cluster.workers[0].gate = threading.Event()
    experiment = {"measure": "seeding-hit", "seeds": 5000, "sweep": {"k": [2, 3]}, "fixed": {"n": 20}}
    experiment["find"] = {"parameter": "gap", "between": [0.25, 32], "rate": 0.95, "precision": 0.3}
    run_sweep(
        paced(experiment, 1e-4, searching=True),
        "paced.zarr",
        place(three),
        Reporter(quiet=True),
        searching=True,
    )
    assert_same_cube("paced.zarr", runner.threshold(experiment, "cube.zarr", client=client, progress=False))


def test_retiring_workers_cost_nothing_and_a_paused_one_is_named(three, run, monkeypatch):
    monkeypatch.setattr(roster, "_PAUSE_SECONDS", 1.5)
    cluster, reporter, notes = three.cluster, Reporter(), []
    reporter.note = notes.append
    first, second, third = cluster.workers.values()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(run_on, three, paced(HITS, 0.01, seeds=400), reporter=reporter)
        until(lambda: vars(first).get("tasks_begun"))
        cluster.loop.add_callback(setattr, second, "status", Status.paused)
        three.retire_workers([first.address])
        until(lambda: notes or running.done())
        third.slowness = 0
        assert running.result().failed == 0
    assert_same_cube("paced.zarr", run(HITS, seeds=400))
    assert f"{second.address} has paused" in str(notes) and first.address not in str(notes)


def test_a_worker_that_holds_the_gil_stops_nothing(start, run):
    _, address = scheduler(start)
    for _ in range(3):
        start("worker", address)
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(3)
        deaf = client.submit(lambda: ctypes.PyDLL(None).sleep(600))
        until(lambda: any(client.processing().values()))
        runner.run(HITS, "cube.zarr", client=client, seeds=20_000, progress=False)
        assert deaf.status == "pending"
    assert_same_cube("cube.zarr", run(HITS, "laptop.zarr", seeds=20_000))


def test_a_segfault_kills_no_worker(three):
    Path("crash.py").write_text(
        "import ctypes, runner\n@runner.measure('crash')\n"
        "def crash(rng):\n    return {'x': ctypes.string_at(0) if rng.random() < 0.1 else 1.0}\n"
    )
    before = set(three.nthreads())
    cube = runner.run({"measure": "crash", "seeds": 30, "plugins": "crash.py"}, client=three, progress=False)
    assert 0 < cube["failed"] == 30 - cube["trials"] < 15 and "SIGSEGV" in cube.attrs["failed_reasons"]
    assert set(three.nthreads()) == before


def test_results_that_cannot_be_fetched_are_an_error(client, monkeypatch):
    monkeypatch.setattr(dispatch, "_RETRY_SECONDS", 0.05)

    def gather(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(Client, "gather", gather)
    with pytest.raises(AxiomsweepError, match=r"could not be fetched.*no route"):
        runner.run(HITS, client=client, progress=False)


def test_a_hung_trial_is_named_and_ctrl_c_answers_at_once():
    Path("hang.py").write_text(
        "import time, runner\n@runner.measure('hang')\n"
        "def hang(rng, nap=0.0):\n    time.sleep(nap if rng.random() < 0.05 else 0)\n    return {'x': 1.0}\n"
    )
    write({"measure": "hang", "seeds": 200, "plugins": "hang.py", "sweep": {"nap": [0, 900]}})
    with forked("tests.engine.chaos:hurried_command", "run", "sweep.yaml") as driver:
        until(lambda: "of nap=900.0 has run" in Path("log.txt").read_text())
        driver.terminate()
        assert driver.wait(60) == 130
    assert "Stopping" in Path("log.txt").read_text()
    assert json.loads(runner.open_cube("results/sweep.zarr").attrs["runs"])[-1]["status"] == "interrupted"


def test_a_lazy_cube_has_the_tasks_of_a_run_sized_by_cost():
    def tasks(n):
        graph = runner.lazy({"measure": "recovery", "seeds": 2000, "fixed": {"n": n}})["ari"].data.dask
        return sum(str(key).startswith("experiment_trials-") for key in graph)

    assert tasks(100) == 1 and tasks(10**6) >= 10
