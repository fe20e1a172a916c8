"""From the user's choice of where to run to a way of reaching the workers."""

import contextlib
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.core.errors import InputError
from runner.core.sweep import Sweep
from runner.engine.clusters import local_client, local_cores
from runner.engine.driver import Connect
from runner.engine.progress import Reporter

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Placement:
    """Where the user asked for the trials to run."""

    client: "Client | None" = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers: {self.workers} is out of range. It needs at least 1.")

    @property
    def cores(self) -> int:
        return self.workers or local_cores()


def connection(sweep: Sweep, placement: Placement, reporter: Reporter) -> Connect:
    """Return how to reach the workers, should there be work."""
    if (client := placement.client) is not None:
        return lambda: contextlib.nullcontext(client)
    return functools.partial(local_client, placement.workers, processes=sweep.foreign)
