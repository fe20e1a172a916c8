"""Computes a task in a child process, so that a trial that crashes takes no worker with it.

A task runs this way after its worker was lost. If it was innocent it just completes.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import IO, Any, cast

import cloudpickle

from runner.core.errors import AxiomsweepError
from runner.core.measure import Measure, Outcomes
from runner.core.parameters import Cell
from runner.engine.tasks import Block, Computed, Job, compute_block, error_text

_FINISHED = 97
"""The exit code of a fork that has answered every request. A plug-in may well exit with 0."""


def compute_apart(job: Job, blocks: Sequence[Block]) -> list[Computed]:
    with contextlib.closing(_Apart(job.measure)) as measure:
        return [compute_block(job._replace(measure=cast(Measure, measure)), block) for block in blocks]


class _Apart:
    """Stands in for a measure. A crash becomes an error, which `compute_block` traces to single trials."""

    def __init__(self, measure: Measure) -> None:
        self.variables = measure.variables
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
        self._server = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        _send(cast(IO[bytes], self._server.stdin), measure)
        pickle.load(cast(IO[bytes], self._server.stdout))

    def compute(self, cells: Sequence[Cell], seeds: range, root_seed: int) -> Outcomes:
        _send(cast(IO[bytes], self._server.stdin), (cells, seeds, root_seed))
        reply = pickle.load(cast(IO[bytes], self._server.stdout))
        if not isinstance(reply, Outcomes):
            raise AxiomsweepError(reply)
        return reply

    def close(self) -> None:
        self._server.communicate()


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    """Answer requests from a fork, and fork again after each crash, which spares the imports."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a plug-in prints must not get among the replies
    measure: Measure = pickle.load(sys.stdin.buffer)
    _send(replies, "ready")  # only now come requests, so that no fork inherits a buffered part of one
    while True:
        if (child := os.fork()) == 0:
            _answer(measure, replies)
            os._exit(_FINISHED)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code == _FINISHED:
            return
        cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
        _send(replies, f"The trial crashed its process ({cause}).")


def _answer(measure: Measure, replies: IO[bytes]) -> None:
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            _send(replies, measure.compute(*request))
        except (Exception, SystemExit) as error:
            _send(replies, error_text(error))


if __name__ == "__main__":
    _serve()
