"""The files that others' code is seen to read in a child process, and the packages that it imports.

Python reports each file that it opens. One that a compiled library or another program opens is not seen.
"""

import contextlib
import os
import re
import stat
import sys
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

import platformdirs

from runner.plugins.modules import is_served, is_users_file
from runner.plugins.packages import packages_of
from runner.plugins.sources import content_digest

ELSEWHERE = "…/"
"""Stands before the name of a file that is far from both the experiment's folder and the working folder."""

_OPENING = {"open", "sqlite3.connect", "ctypes.dlopen"}
_SPAWNING = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn"}
_READERS_OF_SOURCE = {"linecache", "tokenize", "importlib._bootstrap_external", "_frozen_importlib_external"}
_SYSTEM = re.compile(r"/(proc|sys|dev(?!/shm/)|etc|(usr/)?lib(32|64|exec)?|usr/share|System)/")
"""People do keep data in /dev/shm."""
_MOST_CLIMBED = 2
_CLOCK_TICK = 0.01
"""A file's time stamp can lag behind the clock by so many seconds."""


class Seen(NamedTuple):
    kind: Literal["package", "file"]
    name: str
    version: str
    path: str = ""


class Usage:
    def __init__(self) -> None:
        self._is_watching = False
        self.folders: list[Path] = []
        """Those of the experiments whose code is loaded."""
        self.trial: tuple[int, int] | None = None
        """The row and the seed that are running."""
        self._seen: dict[Seen, tuple[int, int] | None] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._written: set[str] = set()
        self._writable: set[str] = set()
        """Opened to read and write, as `np.memmap` does. They count as written once they have changed."""
        self._spawned: float | None = None
        self._modules_before = 0
        self._imported: list[str] = []

    def start(self) -> None:
        sys.addaudithook(self._hear)

    def watch(self) -> None:
        self._is_watching = True
        self._modules_before = len(sys.modules)

    def stop_watching(self) -> None:
        self._is_watching = False
        self._spawned = None
        if len(sys.modules) > self._modules_before:
            self._imported += list(sys.modules)[self._modules_before :]

    def add_packages(self, packages: dict[str, str]) -> None:
        for name, version in packages.items():
            self._seen.setdefault(Seen("package", name, version), None)

    def report(self) -> dict[Seen, tuple[int, int] | None]:
        """Return all that this process has used, each with its first trial if that was since the last report.

        Earlier uses are told again, since the code may have kept what it read.
        """
        imported, self._imported = self._imported, []
        if imported:
            self.add_packages(packages_of(imported))
            for name in imported:
                file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
                if isinstance(file, str) and not is_served(name):
                    self._read(file)
        for path in self._writable - self._written:
            with contextlib.suppress(OSError):
                status = os.stat(path)  # noqa: PTH116
                if self._stamps.get(path) != (status.st_ctime_ns, status.st_size):
                    self._written.add(path)
        found = {each: trial for each, trial in self._seen.items() if each.path not in self._written}
        self._seen = dict.fromkeys(found)
        self.trial = None
        return found

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_watching:
            return
        if event in _SPAWNING:
            self._spawned = self._spawned or time.time() - _CLOCK_TICK
        elif event in _OPENING and isinstance(arguments[0], str | bytes | os.PathLike):
            file = os.fsdecode(arguments[0])
            flags = arguments[2] if event == "open" else 0
            if flags & os.O_RDWR:
                self._writable.add(os.path.abspath(file))  # noqa: PTH100
            if flags & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND):
                self._written.add(os.path.abspath(file))  # noqa: PTH100
            elif sys._getframe(1).f_globals.get("__name__") not in _READERS_OF_SOURCE:
                self._is_watching = False
                try:
                    self._read(file)
                finally:
                    self._is_watching = True
        elif event == "os.rename" and isinstance(arguments[1], str | bytes | os.PathLike):
            self._written.add(os.path.abspath(os.fsdecode(arguments[1])))  # noqa: PTH100

    def _read(self, file: str) -> None:
        """Note a file, unless it is the system's, or the code or a program that it started has made it."""
        path = os.path.abspath(file)  # noqa: PTH100  # a trial may open a file each time, and Path is slow
        try:
            status = os.stat(path)  # noqa: PTH116
            if self._spawned and status.st_ctime >= self._spawned:
                self._written.add(path)
            if path in self._written or self._stamps.get(path) == (
                stamp := (status.st_ctime_ns, status.st_size)
            ):
                return
            if path in self._writable and path in self._stamps:
                self._written.add(path)
            self._stamps[path] = stamp
            if stat.S_ISREG(status.st_mode) and _is_input(path):
                seen = Seen("file", self._name(file), content_digest(Path(path)), path)
                self._seen.setdefault(seen, self.trial)
        except (OSError, ValueError):  # the code gets the same error, and what it makes of that is its own
            return

    def _name(self, file: str) -> str:
        path = Path(os.path.normpath(file))
        if not path.is_absolute():
            return str(path)
        names = (nearby(path, folder) for folder in (*self.folders, Path.cwd()))
        return next(filter(None, names), ELSEWHERE + path.name)


def nearby(path: Path, folder: Path) -> str | None:
    """Return a path from a folder, unless that would show where on the machine either lies."""
    name = os.path.relpath(path, folder)
    climbed = Path(name).parts.count("..")
    return name if climbed <= _MOST_CLIMBED and len(folder.parts) - climbed > (2 if climbed else 1) else None


def _is_input(path: str) -> bool:
    """Libraries keep caches and settings of their own, which come and go."""
    kept = (os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir(), platformdirs.user_config_dir())
    is_cache = {"__pycache__", "joblib"} & set(Path(path).parts) or any(
        Path(path).is_relative_to(each) for each in kept if each
    )
    return is_users_file(path) and not (is_cache or _SYSTEM.match(path))


own = Usage()
