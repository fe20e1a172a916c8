import collections
import gc

import numpy as np
import pytest

import runner
from runner.engine.packing import Packer
from runner.engine.planner import Request
from runner.engine.tasks import Block
from runner.engine.threads import Threads


@pytest.mark.parametrize("blind", [False, True])
def test_every_trial_is_packed_once_into_tasks_of_about_the_budget(blind):
    seconds, numbers = np.geomspace(1e-6, 1e-2, 12), np.arange(12)
    request = Request(numbers, [{}] * 12, range(5, 2005), seconds, numbers // 2, numbers * 0)
    packer, seen, lengths = Packer(blind), collections.Counter(), []
    requests = [request]
    while task := packer.task(1.0, lambda: requests.pop() if requests else None):
        for piece in task.pieces:
            seen.update((row, seed) for row in piece.rows.tolist() for seed in piece.seeds)
            packer.learn(piece, [3 * seconds[rows].sum() * len(piece.seeds) for rows in piece.families])
        lengths.append(3 * sum(piece.guess for piece in task.pieces))
    assert seen == {(row, seed): 1 for row in range(12) for seed in range(5, 2005)}
    assert max(lengths) < 1.1
    assert np.median(lengths) > 0.8


@pytest.mark.parametrize(("unsplit", "tasks"), [(0, 10), (9, 10), (11, 1)])
def test_a_chunk_is_split_only_if_it_is_long_enough(unsplit, tasks):
    one = np.arange(1)
    requests = [Request(one, [{}], range(80), np.array([0.125]), one, one, chunk=lambda _: None)]
    packer = Packer(caution=1)
    packed = iter(lambda: packer.task(1.0, lambda: requests.pop() if requests else None, unsplit), None)
    assert len(list(packed)) == tasks


def test_threads_that_start_together_are_given_tasks_of_different_lengths(monkeypatch):
    trials, submit = [], Threads.submit

    def counting(self, tasks):
        trials.extend(sum(len(piece.seeds) for piece in task.pieces) for task in tasks)
        submit(self, tasks)

    monkeypatch.setattr(Threads, "submit", counting)
    runner.run({"measure": "seeding-hit", "seeds": 20_000}, "cube.zarr", workers=8, progress=False)
    assert sum(trials) == 20_000
    assert np.diff(trials[:8]).min() > trials[7] / 10


def test_the_cluster_keeps_no_cells_of_finished_tasks(run):
    def blocks():
        gc.collect()
        return sum(type(each) is Block for each in gc.get_objects())

    before = blocks()
    cube = run({"measure": "seeding-hit", "seeds": 50, "sweep": {"gap": [1, 2]}})
    assert cube.trials.sum() == 100
    assert blocks() <= before
