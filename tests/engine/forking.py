"""Real processes that start at once, as forks of an interpreter that has already imported what they need.

The server reads a line of JSON for each request, and answers with one.
"""

import atexit
import contextlib
import ctypes
import functools
import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from runner.spec.experiment import load_sweep
from tests.support import HITS, QUICK, ROOT

AXIOMSWEEP, DASK = "runner.cli:main", "dask.cli:run_cli"
_SLOW_TO_IMPORT = (
    "dask.array",
    "dask.cli",
    "dask_jobqueue",
    "distributed.cli.dask_scheduler",
    "distributed.cli.dask_worker",
    "distributed.dashboard.scheduler",
    "runner.analysis.opening",
    "runner.cli",
    "runner.engine.dispatch",
    "runner.workflows.submitting",
)
_NEW_MOUNTS, _ALL_PRIVATE = 0x20000, 0x44000


class Forker:
    def __init__(self, before=(), env=None):
        """before: a command that runs the server, perhaps as another user."""
        self._env, self._turn = QUICK | (env or {}), threading.Lock()
        self._server = subprocess.Popen(
            [*before, sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | self._env,
        )

    def ask(self, **request):
        with self._turn:
            print(json.dumps(request), file=self._server.stdin, flush=True)
            return json.loads(self._server.stdout.readline())

    def start(self, main, *words, log="log.txt", env=None, cwd=".", hide=None):
        """Call a function, such as "runner.cli:main", with these words as its command line.

        hide: a folder that it must not see, which takes root.
        """
        Path(log).open("a").close()
        pid = self.ask(
            main=main,
            words=[str(word) for word in words],
            log=str(Path(log).absolute()),
            env=os.environ | self._env | (env or {}),
            cwd=str(Path(cwd).absolute()),
            hide=hide and str(hide),
        )
        return Child(self, pid)

    def close(self):
        self._server.communicate()


class Child(psutil.Process):
    """As a context, it is ended afterwards, with its own children."""

    def __init__(self, forker, pid):
        super().__init__(pid)
        self._forker, self._code = forker, None

    def wait(self, timeout=60):
        """Return the exit code, or None if the process goes on."""
        deadline = time.monotonic() + timeout
        while self._code is None:
            self._code = self._forker.ask(poll=self.pid)
            if self._code is None:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.01)
        return self._code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(psutil.Error):
            for each in [*self.children(recursive=True), self]:
                with contextlib.suppress(psutil.Error):
                    each.kill()
        self.wait()


@functools.cache
def _shared():
    atexit.register((forker := Forker()).close)
    return forker


def forked(main, *words, **options):
    """Start a process from the one server of this process. The arguments are those of `Forker.start`."""
    return _shared().start(main, *words, **options)


def _become(main, words, log, env, cwd, hide):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    if hide:
        libc = ctypes.CDLL(None)
        assert libc.unshare(_NEW_MOUNTS) == libc.mount(b"none", b"/", None, _ALL_PRIVATE, None) == 0
        assert libc.mount(b"none", os.fsencode(hide), b"tmpfs", 0, None) == 0
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:1] = env.get("PYTHONPATH", str(ROOT)).split(os.pathsep)
    sys.argv = [main.partition(".")[0], *words]
    sys.exit(pkgutil.resolve_name(main)())


def _serve():
    for name in _SLOW_TO_IMPORT:
        importlib.import_module(name)
    sweep = load_sweep(HITS)
    sweep.measure.compute(list(sweep.cells([0, 1])), range(2), 0)
    gc.freeze()
    os.fsync = lambda _: None  # only a power cut could show the difference
    for request in map(json.loads, sys.stdin):
        if "poll" in request:
            has_ended, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if has_ended else None
        elif (answer := os.fork()) == 0:
            _become(**request)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
