"""The Runs screen: every run, and starting a new one."""

from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable, Footer, Static

from acres_rl.console import panels
from acres_rl.console.dialogs import AskNewRun, NewRun
from acres_rl.console.link import Link
from acres_rl.console.live_screen import LiveScreen
from acres_rl.console.overview import Overview
from acres_rl.protocol import Client, wording
from acres_rl.protocol.settings.loading import DEFAULT_PRESET
from acres_rl.protocol.status import Hello, Status

SPARK_CELLS = 12
COLUMNS = (*wording.RUN_COLUMNS, "trend")


class Runs(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True, tooltip="Open the run that ↑ and ↓ choose"),
        Binding("n,N", "new", "new run", tooltip="Start a run from a preset"),
    ]

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._hello: Hello | None = None
        self._names: list[str] = []
        self._trends: dict[str, tuple[int, list[float]]] = {}
        self._table = DataTable[Text](cursor_type="row", cursor_foreground_priority="renderable")

    def compose(self) -> ComposeResult:
        yield Static(Text(" ACRES", "bold"), id="headline")
        yield Static(id="trouble")
        yield self._table
        yield Static(id="hint")
        yield Footer(show_command_palette=False)

    def chosen_run(self) -> str | None:
        return self._names[self._table.cursor_row] if self._names else None

    async def fetch(self) -> None:
        if any(isinstance(screen, Overview) for screen in self.app.screen_stack):
            return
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
        table, chosen = self._table, self.chosen_run()
        names = [status.run for status in statuses]
        if names != self._names or not table.columns:
            table.clear(columns=True).add_columns(*((name, name) for name in COLUMNS))
            for name in names:
                table.add_row(*[Text()] * len(COLUMNS), key=name)
            table.move_cursor(row=names.index(chosen) if chosen in names else 0)
            self._names = names
        for status in statuses:
            cells = [Text(wording.printable(cell)) for cell in wording.run_row(status)]
            cells[COLUMNS.index("state")] = panels.state_badge(status)
            cells.append(panels.sparkline(self._trends.get(status.run, (0, []))[1]))
            for column, cell in zip(COLUMNS, cells):
                if table.get_cell(status.run, column) != cell:
                    table.update_cell(status.run, column, cell, update_width=True)
        reasons = [
            f"{status.run}: {status.reason}" for status in statuses if status.run == chosen and status.reason
        ]
        hint = "".join(reasons) if statuses else "No runs yet. Press n to start one."
        self.query_one("#hint", Static).update(Text(wording.printable(hint)))


def _trend(client: Client, status: Status) -> tuple[int, list[float]]:
    """Gives the update, and the success rate at even steps up to it."""
    series = client.metrics(status.run, ["window/success"], max_points=20 * SPARK_CELLS).series[
        "window/success"
    ]
    steps = np.linspace(0, status.env_steps, SPARK_CELLS + 1)[1:]
    return status.update, np.interp(steps, series.env_steps, series.values).tolist() if series.values else []
