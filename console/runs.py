"""The Runs screen: every run, and starting a new one."""

from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from acres_rl.console import panels
from acres_rl.console.dialogs import AskNewRun, NewRun
from acres_rl.console.keyed_screen import KeyBar
from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.live_screen import LiveScreen
from acres_rl.console.overview import Overview
from acres_rl.protocol import Client, wording
from acres_rl.protocol.settings.loading import DEFAULT_PRESET
from acres_rl.protocol.status import Hello, Status

SPARK_CELLS = 12
COLUMNS = (*wording.RUN_COLUMNS, "trend")


class Runs(LiveScreen):
    BAR = ("enter", "n", "p", "r", "x")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True, tooltip="Open the run that ↑ and ↓ choose"),
        Binding("n,N", "new", "new run", tooltip="Start a run from a preset"),
    ]

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._hello: Hello | None = None
        self._trends: dict[str, tuple[int, list[float]]] = {}
        self._table = Listing[str](COLUMNS)

    def compose(self) -> ComposeResult:
        yield Static(Text(" ACRES", "bold"), id="headline")
        yield Static(id="trouble")
        yield self._table
        yield Static(id="hint")
        yield KeyBar()

    def chosen_run(self) -> str | None:
        return self._table.chosen

    async def fetch(self) -> None:
        self._hello, statuses = await self.link.poll(lambda client: (client.hello(), client.runs()))
        folder = wording.printable(self._hello.runs_folder)
        self.query_one("#headline", Static).update(Text.assemble((" ACRES  ", "bold"), f"runs in {folder}"))
        self._show(statuses)
        if outdated := [
            status for status in statuses if self._trends.get(status.run, (0,))[0] != status.update
        ]:
            self._trends |= await self.link.poll(
                lambda client: {one.run: _trend(client, one) for one in outdated}
            )
            self._show(statuses)

    def on_data_table_row_selected(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if run := self.chosen_run():
            self.app.push_screen(Overview(self.link, run))

    def action_new(self) -> None:
        def start(new: NewRun | None) -> None:
            if new:
                farm = new.farm or None
                self.order(
                    f"Starting {new.name}",
                    lambda client: client.start(new.name, config=new.preset, farm=farm),
                )

        if self._hello:
            self.app.push_screen(AskNewRun(self._hello.presets, DEFAULT_PRESET), start)

    def _show(self, statuses: list[Status]) -> None:
        rows: dict[str, list[str | Text]] = {}
        for status in statuses:
            cells = rows[status.run] = [
                *wording.run_row(status),
                panels.sparkline(self._trends.get(status.run, (0, []))[1]),
            ]
            cells[COLUMNS.index("state")] = panels.state_badge(status)
        self._table.show(rows)
        chosen = self._table.chosen
        reasons = [
            f"{status.run}: {status.reason}" for status in statuses if status.run == chosen and status.reason
        ]
        hint = "".join(reasons) if statuses else "No runs yet. Press n to start one."
        self.query_one("#hint", Static).update(Text(wording.printable(hint)))


def _trend(client: Client, status: Status) -> tuple[int, list[float]]:
    """Gives the update, and the success rate at even steps up to it."""
    metrics = client.metrics(status.run, ["window/success"], max_points=20 * SPARK_CELLS, preview=True)
    series = metrics.series["window/success"]
    steps = np.linspace(0, status.env_steps, SPARK_CELLS + 1)[1:]
    return status.update, np.interp(steps, series.env_steps, series.values).tolist() if series.values else []
