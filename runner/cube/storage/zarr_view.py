"""Any storage as a read-only store for Zarr and xarray, which passes on only metadata that are harmless."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any, cast

from zarr.core.buffer import Buffer, cpu
from zarr.storage import MemoryStore

from runner.cube.metadata import DOCUMENTS, check_document
from runner.cube.storage import Storage


class ZarrView(MemoryStore):
    def __init__(self, storage: Storage) -> None:
        super().__init__(cast(Any, _Files(storage)), read_only=True)

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(self, *arguments: Any, **options: Any) -> Buffer | None:
        """A storage blocks, so each read has a thread."""
        return await asyncio.to_thread(asyncio.run, super().get(*arguments, **options))


class _Files(Mapping[str, Buffer]):
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def __getitem__(self, key: str) -> Buffer:
        if (content := self._storage.get(key)) is None:
            raise KeyError(key)
        if key.rpartition("/")[2] in DOCUMENTS:
            check_document(self._storage, content)
        return cpu.Buffer.from_bytes(content)

    def __iter__(self) -> Iterator[str]:
        return self._storage.keys()

    def __len__(self) -> int:
        return sum(1 for _ in self)
