"""What every kind of stored cube can do. It is as its last committed root describes it.

The methods that write need the storage's lock.
"""

import abc
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runner.core.errors import AxiomsweepError, InputError
from runner.core.identity import Label
from runner.core.measure import Outcomes
from runner.cube import chunks
from runner.cube.chunks import Region
from runner.cube.encoding import Encoded
from runner.cube.layout import ROOT, Array, Cells, Layout, root_document
from runner.cube.manifest import Manifest
from runner.cube.storage import PRIVATE, Storage, missing

if TYPE_CHECKING:
    from runner.cube.sources import Source

BIRTH = f"{PRIVATE}/birth"
"""Random bytes that differ for each cube that is created at one place."""
TOLERANCE = 1e-9
"""Floats from two types of CPU that differ by less than this share are the same result."""
Summaries = dict[str, NDArray[Any]]


class DamagedCubeError(AxiomsweepError):
    """Some of a cube's bytes are missing, or are not those that were written."""

    def __init__(self, storage: Storage, key: str) -> None:
        super().__init__(
            f"{storage} is damaged at {key}. `axiomsweep verify --repair` makes such trials pending."
        )


class WrongSummary(NamedTuple):
    """A stored summary of one cell that does not follow from the cube's trials, tallies or probes."""

    name: str
    place: Mapping[str, Label]
    stored: float | str
    computed: float | str
    key: str
    """Of the chunk that holds it."""


class Kept(NamedTuple):
    """Single trials of the cells that share chunks. Every array is (cells, trials)."""

    seeds: NDArray[np.int64]
    outcomes: Outcomes
    searched: NDArray[Any] | None = None
    """The value of a threshold's parameter."""


@dataclass
class StoredCube(abc.ABC):
    storage: Storage
    layout: Layout
    arrays: Mapping[str, Any]
    """Each array's metadata, as the root repeats them."""

    name: ClassVar[str]
    """The attribute `kind`."""
    wording: ClassVar[str]
    """What makes a cube of this kind, for a message."""
    last_dimension: ClassVar[str]
    shows_records: ClassVar[bool] = True
    """Whether readers get the arrays along the last dimension, which then has a coordinate."""
    can_gain: ClassVar[bool] = False
    """Whether it can gain variables, and a new grid of chunks."""
    can_merge: ClassVar[bool] = True
    unit: ClassVar[str] = "trials"
    """What `progress` counts."""

    @staticmethod
    @abc.abstractmethod
    def records(manifest: Manifest) -> dict[str, Array]:
        """Return the arrays along the last dimension, in the order of writing."""

    @classmethod
    @abc.abstractmethod
    def cell_arrays(cls, manifest: Manifest) -> dict[str, Array]:
        """Return the arrays over the axes alone."""

    @classmethod
    def fresh(cls, manifest: Manifest, labels: Mapping[str, tuple[Label, ...]], length: int) -> Layout:
        """Return the layout of a new cube. A cell lies in one chunk, unless the kind says otherwise."""
        shape = [len(each) for each in labels.values()]
        grid = (*chunks.trial_chunks(shape)[:-1], length)
        return Layout(cls, manifest, labels, length, grid, chunks.cell_chunks(shape))

    @classmethod
    def merged(cls, sources: Sequence["Source"], layout: Layout) -> Iterator[tuple[Region, Encoded]]:
        """Yield the chunks of the union of some cubes, or raise IdentityError where they conflict."""
        raise NotImplementedError

    @abc.abstractmethod
    def summary_names(self) -> list[str]:
        """Return the arrays over the axes that follow from the records."""

    @abc.abstractmethod
    def summarise(self) -> Summaries:
        """Compute those arrays from the records, holding one chunk at a time."""

    @abc.abstractmethod
    def required_keys(self) -> list[str]:
        """Return the keys of the records that the cube's other files speak of, without reading any."""

    @abc.abstractmethod
    def progress(self) -> tuple[int, int, int]:
        """Return how much is done, is wanted and has failed."""

    @abc.abstractmethod
    def with_results(self) -> Cells:
        """Return the cells that have trials with a result, from few chunks."""

    @abc.abstractmethod
    def kept(self, cells: Region, count: int) -> Kept:
        """Return single trials of the cells that share chunks, of which about so many are wanted a cell."""

    @abc.abstractmethod
    def forget(self, dropped: Cells) -> Cells:
        """Blank some cells, and return those that the identity must still describe."""

    def mend(self) -> None:  # noqa: B027
        """Restore what `summarise` needs, after damaged chunks have been deleted."""

    @property
    def manifest(self) -> Manifest:
        return self.layout.manifest

    def refuse_if_lost(self) -> None:
        """Raise DamagedCubeError where a chunk is missing that the cube's other files speak of."""
        if self.manifest.summaries_current:
            self._require(self.layout.cell_keys())
        self._require(self.required_keys())

    def _require(self, keys: list[str]) -> None:
        if lost := missing(self.storage, keys):
            raise DamagedCubeError(self.storage, min(lost))

    def wrong_summaries(self) -> list[WrongSummary]:
        """Return the stored summaries that differ from those computed now. Stale ones are never read."""
        if not self.manifest.summaries_current:
            return []
        layout, found, computed = self.layout, [], self.summarise()
        # A mean near zero is rounded on the scale of its values, which its interval shows.
        widths = {
            name: np.nan_to_num(computed[each.summaries[2]] - computed[each.summaries[1]], posinf=0)
            for each in layout.variables
            if each.estimate in computed
            for name in (*each.summaries, each.column("least"), each.column("most"))
        }
        for name, right in computed.items():
            agree = (stored := self.read_cells(name)) == right
            if right.dtype.kind == "f":
                agree = np.isclose(stored, right, TOLERANCE, TOLERANCE * widths.get(name, 0), equal_nan=True)
            for number in np.flatnonzero(np.logical_not(agree)).tolist():
                key = layout.key(
                    name, tuple(slice(at, None) for at in np.unravel_index(number, layout.shape))
                )
                found.append(
                    WrongSummary(name, layout.labels_of(number), stored.item(number), right.item(number), key)
                )
        return found

    def checksum(self, summaries: Mapping[Any, Any]) -> str:
        """Return a checksum of all summaries, from which a reader can tell that someone has edited them."""
        total = 0
        for name in self.summary_names():
            kind = type(self.layout.cell_arrays[name].fill)
            values = np.asarray(summaries[name], object if kind is str else kind)
            total = zlib.crc32(str(values.tolist()).encode() if kind is str else values.tobytes(), total)
        return f"{total:08x}"

    def cell_regions(self) -> Iterator[Region]:
        """Yield the cells that share each column of chunks."""
        return chunks.regions(self.layout.shape, self.layout.chunks[:-1])

    def seed_regions(self, cells: Region, seeds: int) -> Iterator[Region]:
        """Yield those cells' chunks, as far as they hold any of the first `seeds` seeds."""
        return self.layout.regions((*cells, slice(0, seeds)))

    def whole(self, cells: Region) -> Region:
        """Return all the records of some cells. That is one chunk, unless they are trials."""
        return (*cells, slice(0, self.layout.length))

    def read_cells(self, name: str) -> NDArray[Any]:
        """Return a whole array over the axes."""
        layout, array = self.layout, self.layout.cell_arrays[name]
        values = np.full(layout.shape, array.fill, array.dtype)
        try:
            return chunks.read_into(values, layout.cell_chunks, lambda region: self.read_bytes(name, region))
        except InputError:
            raise
        except (ValueError, RuntimeError):
            raise DamagedCubeError(self.storage, name) from None

    def read_state(self, region: Region) -> NDArray[np.int8]:
        """Return one chunk's states as (cells, seeds)."""
        form, content = self.layout.chunk_format(region), self.read_bytes("state", region)
        if content is None:
            return np.zeros((math.prod(form.extent[:-1]), form.extent[-1]), np.int8)
        return form.array(content, np.dtype(np.int8))

    def read_encoded(self, region: Region) -> Encoded:
        """Return one chunk's arrays. The state is read first, as a live writer stores it last."""
        *names, last = self.layout.records
        if (state := self.read_bytes(last, region)) is None:
            return {}
        encoded = {}
        for name in names:
            if (content := self.read_bytes(name, region)) is None:
                self._require([self.layout.key(name, region)])  # it may only be denied
                raise DamagedCubeError(self.storage, self.layout.key(name, region))
            encoded[name] = content
        return encoded | {last: state}

    def read_chunk(self, region: Region) -> Outcomes:
        return self.layout.chunk_format(region).decode(self.read_encoded(region))

    def read_trials(self, region: Region) -> Outcomes:
        """Return the trials of any box of cells and seeds, which may span chunks or pass the cube's ends."""
        layout, wanted = self.layout, chunks.extent(region)
        outcomes = Outcomes.blank(layout.variables, math.prod(wanted[:-1]), wanted[-1])
        for own in layout.regions(region):
            stored = self.read_chunk(own)
            outcomes.put(chunks.shared(region, own), stored.part(chunks.shared(own, region)))
        return outcomes

    def read_bytes(self, name: str, region: Region) -> bytes | None:
        """Return one array's chunk, with its checksum tested, or None if there is none."""
        key = self.layout.key(name, region)
        content = self.storage.get(key)
        try:
            if content is not None:
                chunks.checked(content)
        except (ValueError, RuntimeError):
            raise DamagedCubeError(self.storage, key) from None
        return content

    def update(self, **changes: Any) -> None:
        """Commit some fields of the manifest."""
        self.layout = self.layout.with_manifest(**changes)
        self.storage.put(ROOT, root_document(self.layout, self.arrays))

    def unsettle(self) -> None:
        """Commit that the summaries are stale. This comes before any record changes."""
        if self.manifest.summaries_current:
            self.update(summaries_current=False)

    def settle(self, summaries: Summaries, **changes: Any) -> None:
        """Store the summaries, and then commit that they are current."""
        self.write_cells(summaries)
        self.update(summaries_current=True, summaries_checksum=self.checksum(summaries), **changes)

    def write_chunk(self, region: Region, outcomes: Outcomes) -> None:
        self.write_encoded(region, self.layout.chunk_format(region).encode(outcomes))

    def write_encoded(self, region: Region, encoded: Encoded) -> None:
        for name, content in encoded.items():
            self.storage.put(self.layout.key(name, region), content)

    def write_cells(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Replace whole arrays over the axes, in the order given."""
        layout = self.layout
        for name, values in arrays.items():
            for key, content in layout.encoded(
                name, values, layout.cell_chunks, layout.cell_arrays[name]
            ).items():
                self.storage.put(key, content)

    def _blank_cells(self, dropped: Cells, names: Sequence[str]) -> None:
        fills = {name: self.layout.cell_arrays[name].fill for name in names}
        self.write_cells(
            {name: np.where(dropped, fill, self.read_cells(name)) for name, fill in fills.items()}
        )

    def _blank_rows(self, dropped: Cells) -> None:
        layout = self.layout
        for region in layout.regions():
            rows = np.ravel(dropped[region[:-1]])
            if rows.any() and self.read_bytes(layout.variables[0].name, region) is not None:
                outcomes = self.read_chunk(region)
                outcomes.put(rows, Outcomes.blank(layout.variables, 1, 1))
                encoded = layout.chunk_format(region).encode(outcomes)
                self.write_encoded(region, dict(reversed(encoded.items())))  # `state` first
