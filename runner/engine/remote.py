"""Questions to a Dask cluster that never make the driver wait, since any one worker may not answer."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Iterable
from typing import Any

from distributed import Client

Answer = concurrent.futures.Future[Any]


def ask(
    client: Client, seconds: float, method: Callable[..., Any], *arguments: Any, **options: Any
) -> Answer:
    """Call an asynchronous method on the client's own loop, with a deadline, which Dask's calls lack."""

    async def call() -> Any:
        return await asyncio.wait_for(method(*arguments, **options), seconds)

    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(call(), loop.asyncio_loop)


class Inquiry:
    """Calls one function on workers. Each is asked on its own, and has one question open at most."""

    def __init__(self, client: Client, function: Callable[..., Any], *arguments: Any) -> None:
        self._client = client
        self._question = function, *arguments
        self.open: dict[str, Answer] = {}

    def put_to(self, workers: Iterable[str], seconds: float) -> None:
        for address in set(workers) - self.open.keys():
            self.open[address] = ask(
                self._client, seconds, self._client.run, *self._question, workers=[address], on_error="return"
            )

    def replies(self) -> dict[str, Any]:
        """Take what the function has given or raised so far, by address. A silence is an OSError."""
        done = {address: self.open.pop(address) for address, each in list(self.open.items()) if each.done()}
        return {
            address: OSError()
            if each.cancelled()
            else each.exception() or each.result().get(address, OSError())
            for address, each in done.items()
        }
