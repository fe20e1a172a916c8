"""Trials that crash, hang or leak harm no other trial and no process of ours."""

import os
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from runner.core.errors import AxiomsweepError, InputError
from runner.core.measure import State
from runner.core.supervision import Abandoned, abandon_when, job_of, prepare, running_trials
from runner.engine.survey import survey
from runner.spec.experiment import load_sweep
from runner.workflows import timing
from tests.engine.forking import AXIOMSWEEP, DASK, forked
from tests.support import free_port, process, until, write

UNRULY = """\
import ctypes, os, re, subprocess, time
import runner
kept = []

def misbehave(how):
    if how == "segfault":
        ctypes.string_at(0)
    if how == "exit":
        os._exit(0)
    if how == "raise":
        raise KeyboardInterrupt("unlucky")
    if how == "hang":
        helper = subprocess.Popen(["sleep", "600"])
        os.symlink(f"{os.getpid()} {helper.pid}", f"hung-{os.getpid()}")
        re.match("(a+)+b", "a" * 99)  # it holds the GIL
    if how == "leak":
        kept.append(b"x" * 2**24)
        time.sleep(0.01)
    if how == "sleep":
        time.sleep(0.2)

@runner.measure("unruly")
def unruly(rng, how="", share=0.0):
    if (number := rng.random()) < share:
        misbehave(how)
    return {"number": number, "process": os.getpid(), "kept": len(kept)}

@runner.seeding("unruly")
def seeding(points, k, rng, how="", share=0.0):
    if rng.random() < share:
        misbehave(how)
    return range(k)

@runner.data("unruly")
def data(n, k, rng, how="", share=0.0):
    misbehave(how)
"""


def experiment(how, shares, **top):
    Path("unruly.py").write_text(UNRULY)
    sections = {"sweep": {"share": shares}, "fixed": {"how": how}}
    return {"measure": "unruly", "plugins": "unruly.py", "seeds": 20, **sections, **top}


def compute(sweep, seeds=range(20)):
    return sweep.measure.compute(list(sweep.cells(np.arange(sweep.size))), seeds, 0)


def hung():
    return [
        psutil.Process(int(pid)) for link in Path().glob("hung-*") for pid in str(link.readlink()).split()
    ]


def have_ended(processes):
    try:
        return not any(each.is_running() and each.status() != "zombie" for each in processes)
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("how", "error"),
    [
        ("segfault", "unruly.py:7: The trial crashed its process (SIGSEGV)."),
        ("exit", "unruly.py:9: The trial crashed its process (exit code 0)."),
        ("raise", "KeyboardInterrupt: unlucky"),
        ("hang", "unruly.py:15: The trial ran past the timeout of 0.3 s."),
    ],
)
def test_only_the_guilty_trials_fail(how, error):
    shares, seeds = [0, 0.2, 0.001, 0.1], range(5, 25)
    numbers = compute(load_sweep(experiment("", shares)), seeds).values["number"]
    outcomes = compute(load_sweep(experiment(how, shares, timeout=0.3)), seeds)
    guilty = numbers < np.array(shares)[:, None]
    assert (outcomes.state == np.where(guilty, State.FAILED, State.DONE)).all()
    assert (outcomes.values["number"] == numbers)[~guilty].all()
    assert outcomes.errors == {1: error, 3: error}


def test_a_crash_within_a_batch_spares_the_batch():
    def outcomes(how):
        sweep = experiment(how, [0.2], measure="seeding-hit")
        return compute(load_sweep(sweep, {"seeding": ["unruly", "greedy"]}), range(40))

    whole, crashed = outcomes(""), outcomes("segfault")
    done = crashed.state == State.DONE
    assert (crashed.state == outcomes("raise").state).all() and 25 < done[0].sum() < 40 == done[1].sum()
    assert (crashed.values["hit"] == whole.values["hit"])[done].all()


def test_the_timeout_is_for_each_trial_and_is_no_part_of_the_identity(run):
    run(experiment("sleep", [1], seeds=2))
    cube = run(experiment("sleep", [1], seeds=12), set={"timeout": 0.9})
    assert cube["trials"] == 12
    assert (compute(load_sweep(experiment("sleep", [1], timeout=0.9)), range(6)).state == State.DONE).all()


def test_a_plug_ins_own_timeout_keeps_its_meaning():
    Path("own.py").write_text(
        "import runner\n@runner.measure('own')\ndef own(rng, timeout=1.0):\n    return {'got': timeout}\n"
    )
    sweep = load_sweep({"measure": "own", "plugins": "own.py", "seeds": 1}, {"timeout": [2, 3]})
    assert compute(sweep, range(1)).values["got"].tolist() == [[2], [3]]


def test_a_child_is_kept_unless_it_leaks():
    sound = load_sweep(experiment("", [1]))
    (child,) = {*compute(sound).values["process"].flat, *compute(sound).values["process"].flat}
    assert child != os.getpid()
    leaky = compute(load_sweep(experiment("leak", [1])), range(45))
    assert (leaky.state == State.DONE).all() and leaky.values["kept"].max() < 45
    process = psutil.Process(int(child))
    del sound
    until(lambda: have_ended([process]), 20)


def test_a_running_trial_can_be_named_and_abandoned():
    sweep, unwanted = load_sweep(experiment("hang", [0, 0.1])), threading.Event()
    numbers = compute(load_sweep(experiment("", [0]))).values["number"][0]

    def work():
        with abandon_when(unwanted.is_set):
            compute(sweep)

    with ThreadPoolExecutor() as pool:
        future = pool.submit(work)
        try:
            processes = until(hung)
            (trial,) = until(lambda: [each for each in running_trials() if each.seconds > 0.3])
        finally:
            unwanted.set()
        with pytest.raises(Abandoned):
            future.result(20)
    assert (trial.cell["share"], trial.seed) == (0.1, np.argmax(numbers < 0.1))
    assert trial.job == job_of(sweep.measure) and trial.usual < trial.seconds
    until(lambda: have_ended(processes), 20)
    assert running_trials() == []


@pytest.mark.parametrize("fixed", [{}, {"seeding": "unruly"}, {"data": "unruly"}])
def test_an_exit_in_the_rehearsal_is_an_error_with_its_line(fixed):
    with pytest.raises(InputError, match=r"unruly.py:9: .*exit code 0"):
        load_sweep(experiment("exit", [1], measure="seeding-hit" if fixed else "unruly"), fixed)


def test_an_exit_while_the_file_loads_is_an_error_with_its_line():
    sweep = experiment("", [1])
    Path("unruly.py").write_text("import os\nos._exit(0)\n")
    with pytest.raises(InputError, match=r"unruly.py:2: .*exit code 0"):
        load_sweep(sweep)


def test_a_machine_that_cannot_load_the_code_says_why():
    sweep = experiment("", [0, 1])
    Path("unruly.py").write_text("import os\nassert not os.path.exists('elsewhere'), 'no licence'\n" + UNRULY)
    loaded = load_sweep(sweep)
    loaded.measure.registry.supervisor.dismiss()
    Path("elsewhere").touch()
    with pytest.raises(AxiomsweepError, match=r"unruly.py:2: AssertionError: no licence"):
        prepare(loaded.measure)
    assert "no licence" in compute(loaded).errors[1]


def test_plan_times_a_plug_in(cli):
    printed = cli("plan", write(experiment("sleep", [0, 1], seeds=18_000)), "--workers", 1)
    assert re.search(r"roughly [1-9]:\d\d:\d\d", printed.out)


def test_no_process_outlives_a_driver_that_is_killed():
    with forked(AXIOMSWEEP, "run", write(experiment("hang", [0, 1]))) as driver:
        processes = until(hung) + driver.children(recursive=True)
        driver.send_signal(signal.SIGKILL)
        until(lambda: have_ended(processes), 20)


def test_a_nannys_worker_survives_a_crash_and_a_hung_child_ends_with_the_driver():
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    loopback = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    env = {"DASK_SCHEDULER_ADDRESS": address}
    with (
        forked(DASK, "scheduler", f"--port={port}", *loopback, log="scheduler.txt"),
        process(sys.executable, "-m", "dask", "worker", address, "--nthreads=2", *loopback, log="worker.txt"),
    ):
        with forked(AXIOMSWEEP, "run", write(experiment("segfault", [0, 0.2])), env=env) as driver:
            assert driver.wait(120) == 1
        assert "SIGSEGV" in Path("log.txt").read_text()
        with forked(AXIOMSWEEP, "run", write(experiment("hang", [0, 1]), "hang.yaml"), env=env) as driver:
            processes = until(hung)
            driver.send_signal(signal.SIGKILL)
            until(lambda: have_ended(processes), 60)
        assert Path("worker.txt").read_text().count("Start worker at") == 1


FORKS = """\
import os, sys, runner

@runner.measure("forks")
def forks(rng, how="", offset=0):
    number, code = rng.random(), 0
    if how and number < 0.3:
        if (copy := os.fork()) == 0:
            return {"exits": lambda: sys.exit(3), "raises": lambda: 1 / 0, "returns": dict}[how]()
        code = os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1])
    return {"number": number + offset, "code": code}
"""


@pytest.mark.parametrize(("how", "code"), [("exits", 3), ("raises", 1), ("returns", 0)])
def test_a_forked_copy_ends_as_in_a_script_and_never_answers(how, code):
    Path("forks.py").write_text(FORKS)
    sweep = {"measure": "forks", "seeds": 20, "plugins": "forks.py", "sweep": {"offset": [0, 10]}}
    plain, forked = compute(load_sweep(sweep)), compute(load_sweep(sweep, {"how": how}))
    assert (forked.state == State.DONE).all() and (forked.values["number"] == plain.values["number"]).all()
    assert (forked.values["code"] == code * (plain.values["number"][0] < 0.3)).all()


def test_a_daemon_lives_as_long_as_the_run_and_no_longer():
    Path("daemon.py").write_text(
        "import functools, subprocess, psutil, runner\n"
        "COMMAND = 'setsid sleep 600 >/dev/null 2>&1 & echo $!'\n"
        "start = functools.cache(lambda: int(subprocess.getoutput(COMMAND)))\n"
        "@runner.measure('daemon')\n"
        "def daemon(rng):\n    return {'daemon': psutil.Process(start()).pid}\n"
    )
    sweep = load_sweep({"measure": "daemon", "seeds": 1, "plugins": "daemon.py"})
    daemon = psutil.Process(int(compute(sweep).values["daemon"][0, 0]))
    try:
        compute(load_sweep(experiment("segfault", [0.2])))
        assert not have_ended([daemon])
        del sweep
        until(lambda: have_ended([daemon]), 20)
    finally:
        if daemon.is_running():
            daemon.kill()


def test_compiling_is_no_part_of_a_timed_trial(monkeypatch):
    Path("mine.py").write_text(
        "import numpy as np, runner\n@runner.seeding('mine', compiled=True)\n"
        "def mine(points, k, rng, stride: int = 1):\n    return np.arange(k) * stride\n"
    )
    sweep = load_sweep({"measure": "seeding-hit", "seeds": 1, "plugins": "mine.py"}, {"seeding": "mine"})
    sweep.measure.registry.supervisor.dismiss()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("nothing-compiled").absolute()))
    monkeypatch.setattr(timing, "_COMPILING", 1000)
    cells, is_bound = timing.timed(sweep, survey(sweep), seconds=0.5)
    assert not is_bound and cells.seconds[0] < 0.05
