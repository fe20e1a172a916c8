"""Where a cube's bytes live. Every write replaces one whole key, or does not happen."""

import contextlib
import fcntl
import json
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from zarr.abc.store import Store
from zarr.storage import LocalStore

from runner.core.errors import AxiomsweepError, CubeLockedError, InputError

Location = str | os.PathLike[str]

PRIVATE = "_axiomsweep"
"""The subgroup for the lock and unfinished writes. Stray files in the root would make some readers warn."""
PRIVATE_GROUP = b'{"zarr_format": 3, "node_type": "group", "attributes": {}}'


@dataclass(frozen=True)
class Holder:
    """The process that is writing a cube."""

    host: str
    pid: int

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    @classmethod
    def this_process(cls) -> "Holder":
        return cls(socket.gethostname(), os.getpid())


class Storage(Protocol):
    """A flat store of keys such as "hit/c.0.0". `str` of it is the location as the user would type it."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, content: bytes) -> None: ...

    def delete(self, key: str) -> None: ...

    def keys(self) -> Iterator[str]: ...

    def zarr(self) -> Store:
        """Return a read-only view for Zarr and xarray."""

    def lock(self) -> AbstractContextManager[None]:
        """Become the only writer and mark the place with PRIVATE, or raise CubeLockedError."""

    def holder(self) -> Holder | None:
        """Return the live writer, if there is one. This needs only read access and never keeps one out."""


def storage_at(location: Location) -> Storage:
    if str(location).startswith("s3://"):
        try:
            from runner.cube.s3 import S3Storage
        except ImportError:
            raise InputError("A cube on S3 needs the s3 extra: install axiomsweep[s3].") from None
        return S3Storage(str(location))
    if "://" in str(location):
        scheme = str(location).partition("://")[0]
        raise InputError(f"A cube is a folder on this machine or at s3://bucket/path, not at {scheme}://.")
    return LocalStorage(Path(location).expanduser())


@dataclass(frozen=True)
class LocalStorage:
    folder: Path

    def __str__(self) -> str:
        return str(self.folder)

    def get(self, key: str) -> bytes | None:
        try:
            return (self.folder / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def put(self, key: str, content: bytes) -> None:
        target, partial = self.folder / key, self.folder / PRIVATE / "partial"
        try:
            target.parent.mkdir(exist_ok=True)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            with contextlib.suppress(OSError):
                partial.unlink()
            raise AxiomsweepError(
                f"{self} cannot be written: {error.strerror}. What it holds is safe; run again to resume."
            ) from error

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)
        if "/" in key:
            with contextlib.suppress(OSError):
                (self.folder / key).parent.rmdir()

    def keys(self) -> Iterator[str]:
        if self.folder.is_file():
            yield self.folder.name
        for parent, folders, files in os.walk(self.folder):
            folders.sort(key=lambda name: name != PRIVATE)
            yield from (Path(parent, name).relative_to(self.folder).as_posix() for name in files)

    def zarr(self) -> Store:
        return LocalStore(self.folder, read_only=True)

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        # Testing a flock means taking it. So writers compete for `lock`, and onlookers test only `holder`.
        with contextlib.ExitStack() as stack:
            try:
                (self.folder / PRIVATE).mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((self.folder / PRIVATE / "lock").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                sign = stack.enter_context((self.folder / PRIVATE / "holder").open("wb", buffering=0))
                sign.write(json.dumps(vars(Holder.this_process())).encode())
                os.fsync(sign.fileno())
                fcntl.flock(sign, fcntl.LOCK_EX)
            except BlockingIOError:
                raise CubeLockedError(
                    f"{self} is being written by {self.holder() or 'another run'}."
                ) from None
            except OSError as error:
                raise InputError(f"{self} cannot be written: {error.strerror}.") from None
            self.put(f"{PRIVATE}/zarr.json", PRIVATE_GROUP)
            yield

    def holder(self) -> Holder | None:
        with contextlib.suppress(OSError, ValueError), (self.folder / PRIVATE / "holder").open("rb") as sign:
            try:
                fcntl.flock(sign, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return Holder(**json.load(sign))
        return None
