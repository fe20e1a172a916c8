"""Tasks on a Dask cluster: the job goes to each worker once, and results come back as they finish."""

import contextlib
import functools
import queue
import uuid
from collections.abc import Iterator
from typing import Any

import cloudpickle
from distributed import Client, Future, WorkerPlugin, get_worker

from runner.engine.packing import Task
from runner.engine.tasks import Block, Computed, Job, compute_block


class _JobPlugin(WorkerPlugin):
    """Carries a job to every worker, those that join later included."""

    def __init__(self, job: Job) -> None:
        self.pickled = cloudpickle.dumps(job)

    @functools.cached_property
    def job(self) -> Job:
        job: Job = cloudpickle.loads(self.pickled)
        return job


def _run(plugin: str, blocks: "_Opaque") -> list[Computed]:
    carrier: Any = get_worker().plugins[plugin]
    return [compute_block(carrier.job, block) for block in blocks.content]


class _Opaque:
    """Keeps Dask from searching thousands of cells for futures."""

    def __init__(self, content: list[Block]) -> None:
        self.content = content


class Dispatcher:
    def __init__(self, client: Client, plugin: str) -> None:
        self._client, self._plugin = client, plugin
        self._running: dict[Future[Any], Task] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    def __len__(self) -> int:
        """Return the number of tasks that have been submitted and not collected."""
        return len(self._running)

    def threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, task: Task) -> None:
        blocks = _Opaque([piece.block() for piece in task])
        future = self._client.submit(_run, self._plugin, blocks, key=f"trials-{uuid.uuid4().hex}")
        self._running[future] = task
        future.add_done_callback(self._finished.put)

    def collect(self, timeout: float) -> list[tuple[Task, list[Computed]]]:
        """Return the tasks that have finished, waiting up to `timeout` seconds for the first."""
        futures = []
        with contextlib.suppress(queue.Empty):
            futures.append(self._finished.get(timeout=timeout))
            while True:
                futures.append(self._finished.get_nowait())
        results = self._client.gather(futures) if futures else []
        return [(self._running.pop(future), result) for future, result in zip(futures, results, strict=True)]

    def cancel(self) -> None:
        self._client.cancel(list(self._running))


@contextlib.contextmanager
def dispatching(client: Client, job: Job) -> Iterator[Dispatcher]:
    """Lend a client to one run, and leave nothing of the run on its cluster."""
    name = f"axiomsweep-{uuid.uuid4().hex}"
    client.register_plugin(_JobPlugin(job), name=name)
    dispatcher = Dispatcher(client, name)
    try:
        yield dispatcher
    finally:
        dispatcher.cancel()
        client.unregister_worker_plugin(name)
