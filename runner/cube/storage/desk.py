"""The folder that makes a process the writer of a cube on a disk.

It holds the lease, and every file passes through it on its way into or out of the cube, by an open handle. A
folder can be renamed to its place only once the former one is removed. So of several runs one gets it, and
the file system itself refuses whatever the former writer still tries.
"""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from runner.cube.storage import WRITE_FAILED

DESK, LEASE = "writer", "lease"
_STAGED, _WRITING, _FAILED = "partial", "writing", Path(WRITE_FAILED).name
_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Desk:
    def __init__(self, private: int) -> None:
        """private: the open folder in which it lies."""
        self._private = private
        self._handle: int | None = None

    @property
    def was_taken(self) -> bool:
        return self._handle is not None

    def take(self, lease: bytes, former: bytes | None) -> bool:
        """Replace the folder that holds a former lease, or none. Tell whether no other run came first."""
        new = _staged_name()
        os.mkdir(new, dir_fd=self._private)
        try:
            with folder([new], self._private) as handle:
                _create(LEASE, handle, lease)
                _create(_WRITING, handle, b"")
            with contextlib.suppress(FileNotFoundError), folder([DESK], self._private) as old:
                if _lease_in(old) not in (former, None):
                    return False
                self._remove(old)
            os.rename(new, DESK, src_dir_fd=self._private, dst_dir_fd=self._private)
            with folder([DESK], self._private) as handle:
                if _lease_in(handle) != lease:
                    return False
                self._handle = os.dup(handle)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT):
                return False
            raise
        finally:
            shutil.rmtree(new, ignore_errors=True, dir_fd=self._private)
        for name in os.listdir(self._private):  # noqa: PTH208
            if name.startswith(_STAGED):
                shutil.rmtree(name, ignore_errors=True, dir_fd=self._private)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(_FAILED, dir_fd=self._private)
        return True

    def is_at(self, path: str) -> bool:
        try:
            return self._handle is not None and os.path.samestat(os.lstat(path), os.fstat(self._handle))
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE):
                return False
            raise

    def renew(self, lease: bytes) -> None:
        with self._staging() as staged:
            _create(staged, self._open, lease)
            os.replace(staged, LEASE, src_dir_fd=self._open, dst_dir_fd=self._open)

    def put(self, name: str, parent: int, content: bytes) -> None:
        with self._staging() as staged:
            _create(staged, self._open, content, durable=True)
            os.replace(staged, name, src_dir_fd=self._open, dst_dir_fd=parent)
        _sync_folder(parent)  # or a power cut could keep a later write and lose this one

    def delete(self, name: str, parent: int) -> None:
        with self._staging() as staged:
            os.replace(name, staged, src_dir_fd=parent, dst_dir_fd=self._open)
        _sync_folder(parent)

    def mark_failed(self) -> None:
        with contextlib.suppress(OSError):  # a new name needs no space
            os.replace(_WRITING, _FAILED, src_dir_fd=self._open, dst_dir_fd=self._private)

    def leave(self) -> None:
        with contextlib.suppress(OSError):  # the lease then lapses
            self._remove(self._open)

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)

    @property
    def _open(self) -> int:
        assert self._handle is not None
        return self._handle

    def _remove(self, handle: int) -> None:
        """Empty this very folder. Another's that has taken its name is never empty, and so stays."""
        for name in os.listdir(handle):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=handle)
        os.rmdir(DESK, dir_fd=self._private)

    @contextlib.contextmanager
    def _staging(self) -> Iterator[str]:
        name = _staged_name()
        try:
            yield name
        finally:
            with contextlib.suppress(OSError):
                os.unlink(name, dir_fd=self._open)


@contextlib.contextmanager
def folder(names: list[str], parent: int, *, create: bool = False) -> Iterator[int]:
    """Open a folder below another, through no link."""
    with contextlib.ExitStack() as stack:
        for name in names:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=parent)
                    _sync_folder(parent)
            parent = os.open(name, _FOLDER, dir_fd=parent)
            stack.callback(os.close, parent)
        yield parent


def _staged_name() -> str:
    return f"{_STAGED}-{uuid.uuid4().hex}"


def _lease_in(desk: int) -> bytes | None:
    try:
        with os.fdopen(os.open(LEASE, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=desk), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _create(name: str, parent: int, content: bytes, *, durable: bool = False) -> None:
    with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent), "wb") as file:
        file.write(content)
        if durable:
            file.flush()
            _sync(file.fileno())


def _sync(handle: int) -> None:
    import fcntl

    # On macOS, fsync leaves the bytes in the drive's cache. Not every file system there can do better.
    if hasattr(fcntl, "F_FULLFSYNC"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def _sync_folder(handle: int) -> None:
    try:
        _sync(handle)
    except OSError as error:  # some network file systems cannot, and have no need to
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise
