"""The console application."""

import asyncio
import signal

from textual.app import App

from acres_rl.console.link import Link
from acres_rl.console.overview import Overview
from acres_rl.console.runs import Runs

LEAVING_S = 2


class Console(App[None]):
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    TITLE = "ACRES"

    def __init__(self, endpoint: str, run: str | None = None) -> None:
        super().__init__()
        self._link, self._first_run = Link(endpoint), run

    def get_default_screen(self) -> Runs:
        return Runs(self._link)

    def on_mount(self) -> None:
        if self._first_run:
            self.push_screen(Overview(self._link, self._first_run))
        if not self.is_headless:
            # Unhandled, these would leave the terminal in the alternate screen.
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._leave)

    def _leave(self) -> None:
        # Once the terminal has gone, Textual can wait for ever to write to it. The alarm ends the process.
        signal.alarm(LEAVING_S)
        self.exit()


def run_console(endpoint: str, run: str | None) -> None:
    Console(endpoint, run).run()
