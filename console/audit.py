"""The Audit screen: each operator's lag and worth, and where operators disagree."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from acres_rl.console import panels
from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.run_screen import RunScreen
from acres_rl.protocol import label_wording
from acres_rl.protocol.status import Status


class Audit(RunScreen):
    BAR = ("l", "f", "t", "o", "m", "p", "r")

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._table = Listing[str](label_wording.AUDIT_COLUMNS)
        self._audited: object = None
        self._is_asking = False

    def body(self) -> ComposeResult:
        yield self._table
        yield Static(Text("Reading the labels…"), id="hint")
        with VerticalScroll():
            yield panels.titled("disagreements")

    async def fetch_more(self, status: Status) -> None:
        labelled = [event.id for event in self.events if event.kind == "label"][-1:]
        if (news := (labelled, status.round)) != self._audited and not self._is_asking:
            self._audited, self._is_asking = news, True
            self.attempt(self._ask())

    async def _ask(self) -> None:
        try:
            audit = await self.link.order(lambda client: client.audit_labels(self.run))
        finally:
            self._is_asking = False
        if self.is_attached:
            self._table.show({one.operator: label_wording.audit_row(one) for one in audit.operators})
            self.query_one("#hint", Static).update(Text(label_wording.audit_remark(audit)))
            self.query_one("#disagreements", Static).update(
                Text("\n".join(label_wording.disagreements(audit)))
            )
