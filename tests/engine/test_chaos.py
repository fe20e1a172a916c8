"""Whatever happens to its workers, a run ends with the same cube, or says why it cannot."""

import concurrent.futures
import contextlib
import time

import pytest
from distributed import Client

import runner
from runner.core.errors import AxiomsweepError
from runner.engine import dispatch, watchdog
from runner.engine.planner import Count
from runner.engine.progress import Reporter, Situation
from runner.workflows.connecting import Placement
from tests.engine import chaos
from tests.support import HITS, assert_same_cube, run_sweep, until


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for each in chaos.HURRIED:
        monkeypatch.setattr(*each)


def test_random_schedules_end_with_the_reference_cube(run, tmp_path):
    cubes = [run(each, tmp_path / f"reference{at}.zarr") for at, each in enumerate(chaos.EXPERIMENTS)]

    def go_through(seed):
        chaos.go_through(seed, tmp_path, lambda each: cubes[chaos.EXPERIMENTS.index(each)])

    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(go_through, range(4)))


def tasks_of(scene):
    return list(scene.client.cluster.scheduler.tasks.values())


def test_a_task_that_was_repeated_outlives_both_its_workers(run):
    with chaos.staged(HITS, "chaos.zarr", seconds=1.5) as (scene, running):
        scene.add()
        until(lambda: any(each.state == "processing" and each.dependencies for each in tasks_of(scene)))
        scene.freeze(next(iter(scene.good)))
        scene.add()  # however late it joins, the run cannot have ended
        until(lambda: any(each.worker_restrictions for each in tasks_of(scene)))
        scene.kill(*scene.good, *scene.frozen)
        scene.add()
        running.result(60)
    assert_same_cube("chaos.zarr", run(HITS))


def test_the_good_workers_beside_a_refused_one_can_be_replaced(run):
    with chaos.staged(HITS, "chaos.zarr", seconds=1.5) as (scene, running):
        scene.add_refused(), scene.add()
        until(lambda: any(each.worker_restrictions for each in tasks_of(scene)))
        scene.retire(next(iter(scene.good)))
        scene.add()
        running.result(60)
    assert_same_cube("chaos.zarr", run(HITS))


@pytest.mark.parametrize("lost", [1, 99])
def test_work_that_nobody_runs_is_sent_again_and_then_given_up(lost, client, run, monkeypatch, capsys):
    reference, submit, rounds = run(HITS), dispatch.Dispatcher._submit, []

    def nowhere(self, graph, workers, priority):
        """The first jobs wait for a resource that no worker has, and so do all their tasks."""
        if "_job-" in next(iter(graph)) and (rounds.append(1) or len(rounds) <= lost):
            return [self._client.submit(time.sleep, 0, resources={"absent": 1}, pure=False)]
        return submit(self, graph, workers, priority)

    monkeypatch.setattr(dispatch.Dispatcher, "_submit", nowhere)
    monkeypatch.setattr(watchdog, "QUIET_SECONDS", 0.2)
    with (
        pytest.raises(AxiomsweepError, match=r"(?s)stalled.*3 more times")
        if lost > 1
        else contextlib.nullcontext()
    ):
        assert_same_cube(runner.run(HITS, "again.zarr", client=client), reference)
    assert "Sending the work again" in capsys.readouterr().err


def test_a_long_trial_is_no_stall(client, monkeypatch, capsys):
    monkeypatch.setattr(watchdog, "QUIET_SECONDS", 0.2)
    sweep = chaos.napping({"measure": "seeding-hit", "seeds": 1}, 2)
    assert run_sweep(sweep, "cube.zarr", Placement(client=client), Reporter()).computed == 1
    assert "again" not in capsys.readouterr().err


def test_workers_that_never_answer_are_named(monkeypatch):
    monkeypatch.setattr(watchdog, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(watchdog, "_SILENT_ROUNDS", 3)
    with chaos.staged(HITS, "chaos.zarr") as (scene, running):
        scene.add()
        ((child, address),) = scene.good.items()
        scene.freeze(child)
        with pytest.raises(AxiomsweepError, match=f"1 worker did not answer: {address}"):
            running.result(60)


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        (Situation(2, 0, ""), "left"),
        (Situation(2, 0, "", 75), "no result for 0:01:15"),
        (Situation(0, 0, ""), "waiting"),
    ],
)
def test_no_time_left_is_told_while_nothing_comes(situation, expected):
    reporter, count, paces = Reporter(quiet=True), Count(100, 1, 0, 100, 1), []
    reporter.on_pace = paces.append
    reporter.show(count, situation)
    count.advance(50, 0, 50)
    reporter.publish(count, situation)
    assert expected in reporter._line(count, situation)
    assert (
        ("left" in reporter._line(count, situation))
        == (paces[0].seconds_left is not None)
        == (expected == "left")
    )


def test_a_scheduler_that_lacks_axiomsweep_is_named(start):
    from tests.engine.servers import scheduler

    _, address = scheduler(start, "--preload", "import sys; sys.modules['runner'] = None")
    with (
        Client(address, set_as_default=False) as client,
        pytest.raises(AxiomsweepError, match=r"scheduler.*runner"),
    ):
        runner.run(HITS, client=client, progress=False)


def test_a_timer_that_ran_out_as_our_cluster_closed_is_not_reported(caplog):
    with Placement().connect() as pool:
        timers = [pool.client.loop.asyncio_loop.create_future() for _ in range(2)]
        timers[0].set_exception(TimeoutError())
        timers[1].set_exception(KeyError("a fault"))
    timers.clear()
    reports = [each.exc_info[0] for each in caplog.records if "never retrieved" in each.message]
    assert reports == [KeyError]
