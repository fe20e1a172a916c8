"""One process a worker that forks the children, and kills each as soon as the worker lets go of it.

It runs none of the users' code, so it can always act. It has done our imports, so a child starts in
milliseconds. `multiprocessing` cannot do this job: a Dask worker under a nanny is a daemon, which may have no
children there, and its children would import the user's script again.

A child's *lifeline* is a socket between the worker and the server. The server sends the child's exit code on
it, and kills the child when the worker's end closes, as it does when the worker dies in any way.
"""

import contextlib
import ctypes
import gc
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Sequence

import psutil

from runner.core.errors import AxiomsweepError

_MODULE = __name__
_IDLE_SECONDS = 120
"""How long the server stays without a child. It takes seconds to start."""
_ENDING_SECONDS = 5
_PR_SET_CHILD_SUBREAPER = 36
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_lock = threading.Lock()
_servers: dict[int, socket.socket] = {}
"""By our process id, since a forked worker must not use its parent's."""


def environment() -> dict[str, str]:
    """Return a child's variables. It has one core, so its libraries get one thread."""
    return (
        os.environ | _ONE_THREAD | {"PYTHONHASHSEED": "0"}
    )  # or the order of a set of texts would not repeat


def fork(descriptors: Sequence[int]) -> tuple[socket.socket, int]:
    """Start a child that runs `child.serve` on copies of the descriptors. Return its lifeline and its id."""
    with _lock:
        for _ in range(2):  # the server may have just left for want of work
            if os.getpid() not in _servers:
                _servers[os.getpid()] = _start_server()
            ours, theirs = socket.socketpair()
            with contextlib.suppress(OSError):
                with theirs:
                    socket.send_fds(_servers[os.getpid()], [b"."], [theirs.fileno(), *descriptors])
                if (child := receive_number(ours)) is not None:
                    return ours, child
            ours.close()
            _servers.pop(os.getpid()).close()
    raise AxiomsweepError("A process for the plug-ins could not be started. Its error is on stderr.")


def receive_number(lifeline: socket.socket) -> int | None:
    """Return the next number from the server, or None if that has gone."""
    message = lifeline.recv(4, socket.MSG_WAITALL)
    return int.from_bytes(message, signed=True) if message else None


def _start_server() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, str(theirs.fileno()), str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=environment() | {"PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # out of reach of Ctrl-C, and of a kill of the worker's group
        )
    threading.Thread(target=server.wait, name="axiomsweep-forkserver", daemon=True).start()
    return ours


class _Server:
    def __init__(self, requests: socket.socket, worker: int) -> None:
        self._requests = requests
        self._worker = worker
        self._lifelines: dict[int, socket.socket] = {}
        self._woken, self._waker = socket.socketpair()

    def serve(self) -> None:
        adopt_orphans()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        needed = time.monotonic()
        try:
            # A process that the worker forked may hold the sockets open, hence the look at the parent.
            while os.getppid() == self._worker and time.monotonic() < needed + _IDLE_SECONDS:
                ready = self._wait()
                if self._woken.fileno() in ready:
                    self._woken.recv(4096)
                    self._reap()
                    self._end_orphans()
                for child in [child for child, line in self._lifelines.items() if line.fileno() in ready]:
                    self._end(child)
                if self._requests.fileno() in ready and not self._fork():
                    return
                if self._lifelines:
                    needed = time.monotonic()
        finally:
            for child in list(self._lifelines):
                self._end(child)
            deadline = time.monotonic() + _ENDING_SECONDS
            while self._end_orphans() and time.monotonic() < deadline:
                time.sleep(0.01)
                self._reap()

    def _wait(self) -> set[int]:
        poll = select.poll()
        for each in (self._requests, self._woken, *self._lifelines.values()):
            poll.register(each, select.POLLIN)
        return {descriptor for descriptor, _ in poll.poll(1000)}

    def _fork(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._requests, 1, 8)
        if not message:
            return False
        lifeline = socket.socket(fileno=descriptors.pop(0))
        if (child := os.fork()) == 0:
            try:
                lifeline.close()
                self._become_child(descriptors)
            except BaseException:
                traceback.print_exc()
            finally:
                os.kill(os.getpid(), signal.SIGKILL)  # whatever threads and exit handlers it has gained
        os.setpgid(child, child)  # a group of its own, so that what it starts ends with it
        for descriptor in descriptors:
            os.close(descriptor)
        self._lifelines[child] = lifeline
        _send_number(lifeline, child)
        return True

    def _become_child(self, descriptors: list[int]) -> None:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        for each in (self._requests, self._woken, self._waker, *self._lifelines.values()):
            each.close()
        adopt_orphans()  # so that a daemon of its code lives as long as it does
        from runner.plugins import child

        child.serve(*descriptors)

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._lifelines:
                    _send_number(self._lifelines[ended[0]], os.waitstatus_to_exitcode(ended[1]))
                    self._end(ended[0])

    def _end_orphans(self) -> bool:
        """Kill what an ended child has left, even in a session of its own. Tell whether there was any."""
        orphans = [each for each in psutil.Process().children() if each.pid not in self._lifelines]
        for each in orphans:
            with contextlib.suppress(psutil.Error):
                each.kill()
        return bool(orphans)

    def _end(self, child: int) -> None:
        kill(child)
        self._lifelines.pop(child).close()


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends. Only Linux can do that."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill(child: int) -> None:
    """Kill a child, and the processes that it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)


def _send_number(lifeline: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        lifeline.sendall(number.to_bytes(4, signed=True))


def main() -> None:
    from runner.plugins.child import warm_up

    warm_up()
    gc.freeze()  # or a child's first collection would copy all of the server's memory
    _Server(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])).serve()
    os._exit(0)  # the interpreter's own clean-up would hold the user's terminal for a while


if __name__ == "__main__":
    main()
