"""Trials that raise or crash, and drivers that are interrupted or killed."""

import json
import re
import signal
from pathlib import Path

import pytest

import runner
from tests.engine.forking import AXIOMSWEEP, forked
from tests.support import QUICK, assert_same_cube, listening, stored_trials, until, write

FLAKY = """\
import os
import runner

@runner.measure("flaky")
def flaky(rng, how="", share=0.0):
    number = rng.random()
    if number < share and os.path.exists("broken"):
        if how == "raise":
            raise ValueError("unlucky")
        if how == "crash" and os.getpid() != int(open("broken").read()):
            os.kill(os.getpid(), 9)
    return {"number": number}
"""


def flaky(how, shares, seeds=60):
    Path("flaky.py").write_text(FLAKY)
    return write(
        {
            "measure": "flaky",
            "plugins": "flaky.py",
            "seeds": seeds,
            "sweep": {"share": shares},
            "fixed": {"how": how},
        }
    )


@pytest.mark.parametrize(
    ("how", "error"),
    [("raise", "flaky.py:9: ValueError: unlucky"), ("crash", "crashed its process (SIGKILL)")],
)
def test_only_the_guilty_trials_fail_and_a_rerun_tries_only_those(how, error, cli, run):
    whole = run(flaky(how, [0, 0.1]), "whole.zarr")
    guilty = whole["number"] < whole["share"]
    Path("broken").write_text(str(runner.cube.storage.Holder.this_process().pid))
    printed = cli("run", "sweep.yaml", "--json")
    assert (printed.code, json.loads(printed.out)["failed"]) == (1, guilty.sum())
    assert error in printed.err
    assert ((runner.open_cube("results/sweep.zarr")["state"] == 3) == guilty).all()
    assert runner.status("results/sweep.zarr").state == "failed"
    Path("broken").unlink()
    mended = run("sweep.yaml", "results/sweep.zarr")
    assert json.loads(mended.attrs["runs"])[-1]["computed"] == guilty.sum() > 0
    assert_same_cube(mended, whole)


@pytest.mark.parametrize(("shares", "stops"), [([1, 2], True), ([1, 0], False)])
def test_a_run_stops_early_only_if_everything_fails(shares, stops, client):
    from runner.engine.progress import Reporter
    from runner.spec.experiment import load_sweep
    from runner.workflows.connecting import place
    from tests.support import run_sweep

    sweep = load_sweep(flaky("raise", shares, 10**6 if stops else 3000))
    Path("broken").write_text("0")
    report = run_sweep(sweep, "cube.zarr", place(client), Reporter(quiet=True))
    assert (report.computed, report.reused) == (0 if stops else 3000, 0)
    assert 0 < report.failed < 500_000


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_driver_keeps_its_work_and_leaves_no_worker(ending, travelling, run):
    with forked(AXIOMSWEEP, "run", "sweep.yaml", "--out", "cube.zarr", env={"NAP": "0.1"}) as driver:
        until(lambda: stored_trials("cube.zarr"))
        assert listening(driver) == {"127.0.0.1"}
        workers = driver.children()
        driver.send_signal(ending)
        assert driver.wait(60) == (130 if ending == signal.SIGINT else -9)
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))
    if ending == signal.SIGINT:
        assert "To resume:\n  axiomsweep run sweep.yaml --out cube.zarr" in Path("log.txt").read_text()
        assert "Traceback" not in Path("log.txt").read_text()
    assert runner.status("cube.zarr").state == ("interrupted" if ending == signal.SIGINT else "dead")
    assert 0 < stored_trials("cube.zarr") < 2000
    assert (runner.open_cube("cube.zarr")["trials"] > 0).all()  # every cell is begun before any is refined
    assert_same_cube(run("sweep.yaml"), travelling)


def test_a_submitted_run_is_detached_can_be_cancelled_and_resumes(travelling, cli, monkeypatch):
    for name, value in (QUICK | {"NAP": "0.1"}).items():
        monkeypatch.setenv(name, value)
    assert cli("submit", "sweep.yaml", "--workers", 1).code == 0
    try:
        assert cli("submit", "sweep.yaml").code == 1
        until(lambda: runner.status("results/sweep.zarr").done)
        assert json.loads(cli("status", "results/sweep.zarr", "--json").out)["state"] == "running"
        until(lambda: runner.status("results/sweep.zarr").rate)
        assert re.search(r"1 worker, \d+ trials/s, 0:\d\d:\d\d left", cli("status", "results/sweep.zarr").out)
    finally:
        assert cli("cancel", "results/sweep.zarr").out.startswith("interrupted: ")
    monkeypatch.delenv("NAP")
    log = runner.submit("sweep.yaml", workers=1).log
    until(lambda: runner.status("results/sweep.zarr").state not in ("queued", "running"))
    assert cli("status", "results/sweep.zarr").out.startswith("finished: 2,000 of 2,000 trials")
    until(lambda: "Cube: results/sweep.zarr" in log.read_text())
    assert_same_cube("results/sweep.zarr", travelling)
