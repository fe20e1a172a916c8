"""How worker jobs are kept, on a mock queue with a mock clock."""

import itertools
import threading
from types import SimpleNamespace

import pytest

from runner.core.errors import AxiomsweepError
from runner.engine.clusters import backoff, jobs
from runner.engine.clusters.commands import CommandError
from runner.engine.clusters.queues import SLURM, Job, Standing

DAY = 24 * 3600


class Queue:
    def __init__(self):
        self.now = 0
        self.refusal = None
        self.polls, self.attempts = [], []
        self.live, self.serving = {}, set()
        self.stop = threading.Event()
        self.jobs = jobs.WorkerJobs(self, lambda: [f"{name}-0" for name in self.serving], poll=3)

    def submit(self, name):
        self.attempts.append(self.now)
        if self.refusal:
            raise CommandError(self.refusal)
        self.live[name] = SLURM.job("PENDING", "Priority")

    def look_up(self, names):
        self.polls.append(self.now)
        return {name: self.live.get(name, Job(Standing.ENDED)) for name in names}

    def cancel(self, names):
        for name in names:
            self.live.pop(name, None)

    def id_of(self, name):
        return name

    def wait(self, seconds, size):
        for _ in range(seconds // 3):
            self.jobs.keep(size)
            self.now += 3


@pytest.fixture
def queue(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: made.now)
    monkeypatch.setattr(backoff, "time", clock)
    monkeypatch.setattr(jobs, "time", clock)
    made = Queue()
    return made


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def test_jobs_that_wait_for_a_day_are_asked_after_twice_a_minute_and_running_ones_never(queue):
    queue.wait(DAY, size=2)
    assert len(queue.polls) == pytest.approx(2 * 24 * 60, rel=0.01)
    assert max(gaps(queue.polls)) <= 30 and len(queue.attempts) == 2
    queue.serving, queue.polls = set(queue.live), []
    queue.wait(600, size=2)
    assert not queue.polls


def test_a_job_that_ends_after_a_long_wait_is_replaced_at_once(queue):
    queue.wait(600, size=1)
    queue.serving = set(queue.live)
    queue.wait(3, size=1)
    queue.serving, queue.live = set(), {}
    queue.wait(3, size=1)
    assert len(queue.live) == 1


def test_a_full_queue_is_spared_and_gets_the_jobs_within_five_minutes_of_having_room(queue):
    queue.refusal = "sbatch: error: QOSMaxSubmitJobPerUserLimit"
    queue.wait(1800, size=2)
    assert len(queue.attempts) < 15
    queue.refusal = None
    queue.wait(300, size=2)
    assert len(queue.live) == 2


def test_a_queue_that_stays_full_ends_the_run_after_about_an_hour(queue):
    queue.refusal = "sbatch: error: QOSMaxSubmitJobPerUserLimit"
    with pytest.raises(AxiomsweepError, match="QOSMaxSubmitJobPerUserLimit"):
        queue.wait(DAY, size=2)
    assert queue.now == pytest.approx(3600, rel=0.25)


def test_shrinking_cancels_the_jobs_that_wait_before_those_that_work(queue):
    queue.wait(3, size=4)
    queue.serving = set(list(queue.live)[1::2])
    queue.wait(3, size=2)
    assert set(queue.live) == queue.serving


def test_a_refusal_ends_the_run_only_if_it_has_no_job(queue):
    queue.wait(3, size=1)
    queue.refusal = "sbatch: error: AssocMaxSubmitJobLimit"
    queue.wait(9000, size=2)
    queue.live.clear()
    with pytest.raises(AxiomsweepError, match="AssocMaxSubmitJobLimit"):
        queue.wait(600, size=2)


def test_a_reason_ends_the_run_only_if_it_lasts_and_holds_for_every_job(queue):
    invalid = SLURM.job("PENDING", "InvalidAccount")
    queue.wait(3, size=2)
    queue.live["job0"] = invalid
    queue.wait(600, size=2)
    queue.live["job1"] = invalid
    queue.wait(45, size=2)
    with pytest.raises(AxiomsweepError, match="InvalidAccount"):
        queue.wait(60, size=2)


def test_a_faulty_node_is_not_tried_for_ever(queue):
    queue.wait(3, size=2)
    queue.serving = {"job0"}
    for _ in range(200):
        queue.live = {"job0": queue.live["job0"]}
        queue.wait(3, size=2)
        if queue.now == 60:
            tried = len(queue.attempts)
    assert 2 < tried == len(queue.attempts) < 10
    queue.serving = set()
    queue.live.clear()
    queue.wait(3, size=2)
    assert len(queue.live) == 2
