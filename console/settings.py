"""The Settings screen: those that can change while the run trains."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from acres_rl.console.dialogs import AskValue
from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.run_screen import RunScreen
from acres_rl.protocol import wording
from acres_rl.protocol.status import SettingValue, Status


class Settings(RunScreen):
    BAR = ("enter", "g", "m", "o", "p", "r")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "change", "change", priority=True, tooltip="Change the setting that ↑ and ↓ choose"),
    ]

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._settings: dict[str, SettingValue] = {}
        self._table = Listing[str](("setting", "value"))
        self._read_after: list[int] | None = None

    def body(self) -> ComposeResult:
        yield self._table
        yield Static(id="hint")

    async def fetch_more(self, status: Status) -> None:
        if (
            last_change := [event.id for event in self.events if event.kind == "setting"][-1:]
        ) != self._read_after:
            settings = await self.link.poll(lambda client: client.settings(self.run))
            self._settings, self._read_after = {one.key: one for one in settings if one.live}, last_change
            self._table.show({key: (key, str(one.value)) for key, one in self._settings.items()})

    def on_data_table_row_highlighted(self) -> None:
        if key := self._table.chosen:
            self.query_one("#hint", Static).update(Text(wording.printable(self._settings[key].meaning)))

    def on_data_table_row_selected(self) -> None:
        self.action_change()

    def action_change(self) -> None:
        def change(value: str | None) -> None:
            if value and key:
                self.order(f"Setting {key}", lambda client: client.set(self.run, [f"{key}={value}"]))

        if key := self._table.chosen:
            self.app.push_screen(
                AskValue(key, self._settings[key].meaning, str(self._settings[key].value)), change
            )
