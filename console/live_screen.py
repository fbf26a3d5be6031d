"""What the main screens share: polling, the loss of the daemon, and the keys that control a run."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from acres_rl.console.dialogs import Confirm, Help
from acres_rl.console.link import Link
from acres_rl.protocol import AcresError, Client, wording
from acres_rl.protocol.status import Status

POLL_S = 0.5


class LiveScreen(Screen[None]):
    """A subclass composes a `Static` with the id `trouble`, and implements `fetch` and `chosen_run`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p,P", "pause", "pause", tooltip="Save a checkpoint and pause"),
        Binding("r,R", "resume", "resume", tooltip="Resume a paused, stopped or failed run"),
        Binding("c,C", "checkpoint", "checkpoint", show=False, tooltip="Save a checkpoint now"),
        Binding("x,X", "stop", "stop", tooltip="Save and stop the run, after asking"),
        Binding("q,Q", "app.quit", "detach", tooltip="Leave the console; training goes on"),
        Binding("ctrl+c,ctrl+q", "app.quit", show=False, tooltip="Leave the console; training goes on"),
        Binding("question_mark", "help", "help", tooltip="List the keys"),
    ]

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self._stale = asyncio.Event()

    async def fetch(self) -> None:
        """Asks the daemon, and shows the answer."""
        raise NotImplementedError

    def chosen_run(self) -> str | None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.run_worker(self._keep_fetching())

    def order(self, doing: str, ask: Callable[[Client], Status]) -> None:
        async def work() -> None:
            try:
                await self.link.order(ask)
            except AcresError as error:
                self.notify(wording.printable(str(error)), severity="error", timeout=10, markup=False)
            self._stale.set()

        self.notify(wording.printable(doing), timeout=1.5, markup=False)
        # The app's worker, so that leaving this screen does not hide a refusal.
        self.app.run_worker(work())

    def action_pause(self) -> None:
        self._control("Pausing", Client.pause)

    def action_resume(self) -> None:
        self._control("Resuming", Client.resume)

    def action_checkpoint(self) -> None:
        self._control("Saving", Client.checkpoint)

    def action_stop(self) -> None:
        if run := self.chosen_run():
            question = Confirm(f"Stop {run}? It saves first, and can be resumed.")
            self.app.push_screen(
                question, lambda yes: self._control("Stopping", Client.stop, run) if yes else None
            )

    def action_help(self) -> None:
        self.app.push_screen(
            Help([active.binding for active in self.active_bindings.values() if active.node is self])
        )

    def _control(self, doing: str, verb: Callable[[Client, str], Status], run: str | None = None) -> None:
        if name := run or self.chosen_run():
            self.order(f"{doing} {name}", lambda client: verb(client, name))

    async def _keep_fetching(self) -> None:
        trouble = self.query_one("#trouble", Static)
        while True:
            self._stale.clear()
            try:
                await self.fetch()
                trouble.display = False
            except AcresError as error:
                gone = error.code in ("no_daemon", "timeout")
                message = (
                    "The daemon is gone. Reconnecting; this is the last picture." if gone else str(error)
                )
                trouble.update(Text(wording.printable(message)))
                trouble.display = True
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), POLL_S)
