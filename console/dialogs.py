"""Questions and help, over the main screens."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Label, Select, Static

from acres_rl.protocol.wording import printable


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y,Y", "dismiss(True)"), ("n,N,q,Q,escape", "dismiss(False)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = printable(question)

    def compose(self) -> ComposeResult:
        yield Static(
            Text.assemble(self._question, "\n\n", ("y", "bold"), " yes    ", ("n", "bold"), " no"),
            classes="dialog",
        )


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("question_mark,q,Q,escape,enter", "dismiss")]

    def __init__(self, bindings: Sequence[Binding]) -> None:
        super().__init__()
        self._explained = [binding for binding in bindings if binding.tooltip and not binding.key.isupper()]

    def compose(self) -> ComposeResult:
        keys: dict[str, list[str]] = {}
        for binding in self._explained:
            keys.setdefault(binding.tooltip, []).append(self.app.get_key_display(binding))
        table = Table.grid(padding=(0, 2))
        for meaning, names in keys.items():
            table.add_row(Text(" ".join(names), "bold"), Text(meaning))
        panel = Static(table, classes="dialog")
        panel.border_title, panel.border_subtitle = "keys", "q closes"
        yield panel


class NewRun(NamedTuple):
    name: str
    preset: str
    farm: str


class AskNewRun(ModalScreen[NewRun | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,ctrl+c", "dismiss")]

    def __init__(self, presets: dict[str, str], preset: str) -> None:
        super().__init__()
        self._presets, self._preset = presets, preset

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False) as form:
            form.border_title, form.border_subtitle = "new run", "tab moves, enter starts, esc cancels"
            yield Label("Name")
            yield Input(id="name", compact=True)
            yield Label("Preset")
            options = [(Text(printable(f"{name}: {about}")), name) for name, about in self._presets.items()]
            yield Select(options, value=self._preset, allow_blank=False, compact=True)
            yield Label("Farm file")
            yield Input(id="farm", placeholder="empty for the built-in farm", compact=True)
            yield Button("Start", variant="primary", compact=True)

    def on_input_submitted(self) -> None:
        self.on_button_pressed()

    def on_button_pressed(self) -> None:
        name, farm = (self.query_one(field, Input).value.strip() for field in ("#name", "#farm"))
        if name:
            self.dismiss(NewRun(name, str(self.query_one(Select).value), farm))
        else:
            self.query_one("#name").focus()
