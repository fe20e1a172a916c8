"""Runs on a real scheduler whose workers are killed, frozen, retired, refused and added at random.

`python -m tests.engine.chaos FIRST LAST` goes through those seeds' schedules.
"""

import asyncio
import concurrent.futures
import contextlib
import logging
import os
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from distributed import Client, LocalCluster, Worker

from runner.cli import main
from runner.engine import dispatch, progress, slow_trials, watchdog, worker
from runner.engine.progress import Reporter
from runner.measures.batched import BatchedMeasure
from runner.spec.experiment import load_sweep
from runner.workflows.connecting import Placement
from tests.engine.forking import forked
from tests.support import HITS, assert_same_cube, run_sweep, until

EXPERIMENTS = [HITS, HITS | {"keep": "summaries"}, HITS | {"stop": {"half_width": 0.09}, "seeds": 400}]
_LOCAL = {"processes": False, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
HURRIED = [
    (watchdog, "QUIET_SECONDS", 2.0),
    (dispatch, "_RETRY_SECONDS", 0.2),
    (dispatch, "_SLACK_SECONDS", 2),
]


def napping(experiment, seconds):
    """Return a sweep whose trials take about so many seconds together."""
    sweep = load_sweep(experiment)
    nap = seconds / sweep.size / min(sweep.seeds, 120)

    class Napping(BatchedMeasure):
        def profile(self, cell):
            return super().profile(cell)._replace(seconds=nap + 1e-5)

        def compute(self, cells, seeds, root_seed):
            time.sleep(nap * len(cells) * len(seeds))
            return super().compute(cells, seeds, root_seed)

    return replace(
        sweep, measure=Napping(sweep.measure.name, sweep.measure.variables, sweep.measure.registry)
    )


def hurried_command():
    """Be the command line, but name a slow trial within a second."""
    slow_trials._LONG_SECONDS, slow_trials._LOOK_SECONDS, progress._LINE_SECONDS = 0.5, 0.2, 0.2
    main()


def work():
    """Be a worker, with another version of NumPy if the command line says so."""
    _, address, numpy = sys.argv
    logging.disable(logging.CRITICAL)
    if numpy == "other":
        worker.fingerprint()["numpy"] = "0.1"

    async def serve():
        async with Worker(
            address, nthreads=1, host="127.0.0.1", memory_limit=0, dashboard_address="127.0.0.1:0"
        ) as each:
            await each.finished()

    asyncio.run(serve())
    os._exit(0)


class Scene:
    """One run, and what happens to its workers. Each group holds their processes, with their addresses."""

    def __init__(self, client):
        self.client = client
        self.good, self.frozen, self.refused, self.retired = {}, {}, {}, {}

    def add(self):
        self._start(self.good, "same")

    def add_refused(self):
        self._start(self.refused, "other")

    def _start(self, group, numpy):
        before = set(self.client.nthreads())
        child = forked("tests.engine.chaos:work", self.client.scheduler.address, numpy, log=os.devnull)
        group[child] = None
        group[child] = until(lambda: set(self.client.nthreads()) - before, seconds=60).pop()

    def kill(self, *children):
        for child in children:
            child.kill()
            child.wait()
            for group in (self.good, self.frozen, self.refused, self.retired):
                group.pop(child, None)

    def freeze(self, child):
        child.suspend()
        self.frozen[child] = self.good.pop(child)

    def thaw(self, child):
        child.resume()
        self.good[child] = self.frozen.pop(child)

    def retire(self, child):
        self.retired[child] = address = self.good.pop(child)
        retiring = self.client.cluster.scheduler.retire_workers([address], close_workers=True)
        asyncio.run_coroutine_threadsafe(retiring, self.client.cluster.loop.asyncio_loop)

    def act(self, rng):
        """Do one random thing."""
        steps = [self.add] * 3 + [self.add_refused, lambda: self.kill(*self.good, *self.frozen)]
        for group, deeds in [
            (self.good, [self.kill, self.freeze, self.freeze, self.retire]),
            (self.frozen, [self.kill, self.thaw]),
            (self.refused, [self.kill]),
        ]:
            steps += [lambda deed=deed, group=group: deed(rng.choice(list(group))) for deed in deeds if group]
        rng.choice(steps)()


@contextlib.contextmanager
def staged(experiment, out, seconds=4):
    """Yield a scene with no worker yet, and the future of its run."""
    with (
        LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **_LOCAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        scene, pool = Scene(client), concurrent.futures.ThreadPoolExecutor(1)
        sweep = napping(experiment, seconds)
        try:
            yield scene, pool.submit(run_sweep, sweep, out, Placement(client=client), Reporter(quiet=True))
        finally:
            scene.kill(*scene.good, *scene.frozen, *scene.refused, *scene.retired)
            pool.shutdown(wait=False)


def go_through(seed, folder, reference):
    """Play one schedule. reference: gives the cube of an experiment that nothing disturbs."""
    rng, out = random.Random(seed), Path(folder, f"{seed}.zarr")
    experiment = rng.choice(EXPERIMENTS)
    with staged(experiment, out) as (scene, run):
        scene.add()
        for _ in range(rng.randrange(5, 14)):
            time.sleep(rng.expovariate(4))
            scene.act(rng)
        if not scene.good:
            scene.add()
        assert run.result(timeout=150).failed == 0
    assert_same_cube(out, reference(experiment))


if __name__ == "__main__":
    import runner

    for module, name, value in HURRIED:
        setattr(module, name, value)
    with tempfile.TemporaryDirectory() as folder:
        cubes = [runner.run(each, f"{folder}/{at}", progress=False) for at, each in enumerate(EXPERIMENTS)]

        def attempt(seed):
            started = time.monotonic()
            try:
                go_through(seed, folder, lambda experiment: cubes[EXPERIMENTS.index(experiment)])
            except Exception as error:
                print(f"seed {seed}: {error!r}", flush=True)
                return False
            print(f"seed {seed}: the reference cube, in {time.monotonic() - started:.0f} s", flush=True)
            return True

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            passed = list(pool.map(attempt, range(int(sys.argv[1]), int(sys.argv[2]) + 1)))
    print(f"{sum(passed)} of {len(passed)} runs ended with the reference cube.", flush=True)
    os._exit(not all(passed))
