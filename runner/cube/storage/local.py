"""A cube in a folder. No link leads a read or a write out of it."""

import contextlib
import itertools
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from runner.core.errors import CubeLockedError, InputError
from runner.cube.storage import MOST_BYTES, PRIVATE, PRIVATE_GROUP, Holder, StorageError, key_parts
from runner.cube.storage.desk import DESK, LEASE, Desk, folder
from runner.cube.storage.lease import Lease, Version

_ABSENT = (FileNotFoundError, NotADirectoryError)


class LocalStorage:
    def __init__(self, folder: Path, name: str = "") -> None:
        """name: what messages call it, if not its folder."""
        self.folder = folder
        self._name = name or str(folder)
        self._real = Path(os.path.realpath(folder))
        self._lease = Lease(self)
        self._hold: tuple[int, Desk] | None = None
        """The folders that were locked, as open handles. Whatever takes their names later is out of reach."""

    def __str__(self) -> str:
        return self._name

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalStorage, (self._real,)

    def get(self, key: str) -> bytes | None:
        # Every open reads dozens of keys, and pathlib and realpath would take longer than that does.
        *folders, named = itertools.accumulate([str(self._real), *key_parts(self, key)], os.path.join)
        path = os.path.realpath(named) if any(map(os.path.islink, [*folders, named])) else named
        if path != named and not Path(path).is_relative_to(self._real):
            raise InputError(
                f"{self} has a link at {key} that leads out of it. Copy it with `cp -rL`, if you trust it."
            )
        try:
            found = os.stat(path)  # noqa: PTH116
            if not stat.S_ISREG(found.st_mode) or found.st_size > MOST_BYTES:
                raise InputError(f"{self} has something at {key} that is no plain file of a cube.")
            return Path(path).read_bytes()
        except OSError as error:
            if isinstance(error, _ABSENT) and not os.path.islink(named):  # noqa: PTH114
                return None
            raise self._unreadable(key, error) from None

    def keys(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            if not isinstance(error, _ABSENT):
                raise self._unreadable(os.path.relpath(error.filename, self._real), error)

        if os.path.isfile(self._real):  # noqa: PTH113
            yield self._real.name
        for parent, folders, files in os.walk(self._real, onerror=refuse):
            folders.sort(key=lambda name: name != PRIVATE)
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(self._real).parts)
            yield from (prefix + name for name in files)

    def present(self, keys: Collection[str]) -> set[str]:
        return set(filter(self._has, keys))

    def _has(self, key: str) -> bool:
        try:
            os.lstat(f"{self._real}/{key}")
        except _ABSENT:
            return False
        except OSError as error:
            raise self._unreadable(key, error) from None
        return True

    def _unreadable(self, key: str, error: OSError) -> StorageError:
        return StorageError(f"{self} cannot be read at {key[:80]}: {error.strerror}.")

    def put(self, key: str, content: bytes) -> None:
        *folders, name = key_parts(self, key)
        with self._writing() as (root, desk), folder(folders, root, create=True) as parent:
            desk.put(name, parent, content)

    def delete(self, key: str) -> None:
        *folders, name = key_parts(self, key)
        with self._writing() as (root, desk):
            if not self._has(key):
                return
            with folder(folders, root) as parent:
                desk.delete(name, parent)
            if len(folders) == 1:
                with contextlib.suppress(OSError):
                    os.rmdir(folders[0], dir_fd=root)

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        if os.name != "posix":
            raise InputError("Cubes can be read on this system, and written only on Linux or macOS.")
        if self._hold is not None:
            raise CubeLockedError(f"{self} is being written by {Holder.this_process()}.")
        with contextlib.ExitStack() as stack:
            try:
                self._real.mkdir(parents=True, exist_ok=True)
                root = os.open(self._real, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, root)
                desk = Desk(stack.enter_context(folder([PRIVATE], root, create=True)))
                self._hold = root, stack.enter_context(contextlib.closing(desk))
                stack.callback(setattr, self, "_hold", None)
                stack.enter_context(self._lease.held())
            except OSError as error:
                private = self._real / PRIVATE
                is_link = any(map(os.path.islink, (private, private / str(error.filename))))
                cause = f"{error.filename} in it is a link" if is_link else error.strerror
                raise InputError(f"{self} cannot be written: {cause}.") from None
            self.put(f"{PRIVATE}/zarr.json", PRIVATE_GROUP)
            yield

    def holder(self) -> Holder | None:
        return self._lease.holder()

    def place(self) -> str:
        try:
            return str(self._real.stat().st_ino)
        except _ABSENT:
            return ""
        except OSError as error:
            raise self._unreadable(".", error) from None

    def read_lease(self) -> Version | None:
        content = self.get(f"{PRIVATE}/{DESK}/{LEASE}")
        return None if content is None else Version(content, content.hex())

    def swap_lease(self, content: bytes, tag: str | None) -> str | None:
        assert self._hold is not None
        desk = self._hold[1]
        if not desk.was_taken:
            return content.hex() if desk.take(content, None if tag is None else bytes.fromhex(tag)) else None
        try:
            self._check(desk)
            desk.renew(content)
        except OSError as error:
            raise StorageError(f"{self} cannot be written: {error.strerror}.") from None
        return content.hex()

    def end_lease(self, tag: str) -> None:
        assert self._hold is not None
        self._check(desk := self._hold[1])
        desk.leave()

    def _check(self, desk: Desk) -> None:
        try:
            is_ours = desk.is_at(f"{self._real}/{PRIVATE}/{DESK}")
        except OSError as error:
            raise self._unreadable(PRIVATE, error) from None
        if not is_ours:
            raise CubeLockedError(f"{self} was removed, moved or taken over, so this run writes no more.")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[tuple[int, Desk]]:
        if self._hold is None:
            raise CubeLockedError(f"{self} is not locked by this run.")
        root, desk = self._hold
        self._check(desk)
        try:
            yield root, desk
        except OSError as error:
            self._check(desk)
            desk.mark_failed()
            raise StorageError(
                f"{self} cannot be written: {error.strerror}. What it holds is safe; run again to resume."
            ) from error
