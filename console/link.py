"""The console's link to the daemon. Requests run on threads, so no key ever waits for one."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from acres_rl.protocol import Client

POLL_TIMEOUT_S = 5.0

Result = TypeVar("Result")


class Link:
    def __init__(self, endpoint: str, operator: str) -> None:
        self.endpoint, self.operator = endpoint, operator
        self._poller = Client(endpoint, POLL_TIMEOUT_S)
        self._polling = threading.Lock()

    async def poll(self, ask: Callable[[Client], Result]) -> Result:
        """Asks quick questions, all over one connection."""

        def work() -> Result:
            with self._polling:
                return ask(self._poller)

        return await _on_a_thread(work)

    async def order(self, ask: Callable[[Client], Result]) -> Result:
        """Gives an order over a connection of its own, since it may take long to take effect."""

        def work() -> Result:
            with Client(self.endpoint) as client:
                return ask(client)

        return await _on_a_thread(work)


async def _on_a_thread(work: Callable[[], Result]) -> Result:
    """Unlike `asyncio.to_thread`, this does not keep the console from closing."""
    future = Future[Result]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
