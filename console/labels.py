"""The Labels screen: each operator's segments, and whether they helped."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.run_screen import RunScreen
from acres_rl.console.verdict import Verdict
from acres_rl.protocol import Client, label_wording
from acres_rl.protocol.driving import Segment
from acres_rl.protocol.status import Status


class Labels(RunScreen):
    BAR = ("enter", "u", "a", "f", "t", "o", "m", "p", "r")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open", "watch", priority=True, tooltip="Open the segment where it began; r replays it"
        ),
        Binding("u,U", "undo", "drop/restore", tooltip="Drop the segment from training, or restore it"),
    ]

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._segments: dict[int, Segment] | None = None
        self._table = Listing[int](label_wording.SEGMENT_COLUMNS)
        self._verdict = Verdict(link)

    def body(self) -> ComposeResult:
        yield self._table
        yield Static(id="hint")
        yield self._verdict

    async def fetch_more(self, status: Status) -> None:
        labels = await self.link.poll(lambda client: client.labels(self.run))
        segments = {one.id: one for one in sorted(labels.segments, key=lambda one: (one.operator, -one.id))}
        if segments != self._segments:
            self._segments = segments
            self._table.show(
                {
                    one.id: [
                        Text(cell, "dim strike" if one.dropped else "")
                        for cell in label_wording.segment_row(one)
                    ]
                    for one in segments.values()
                }
            )
            hint = (
                label_wording.labels_total(labels)
                if segments
                else "No labels yet. f opens the failures to correct."
            )
            self.query_one("#hint", Static).update(Text(hint))
        self._verdict.follow(status, labels.frames)

    def on_data_table_row_selected(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if (chosen := self._table.chosen) is not None:
            self.take_wheel(segment=chosen)

    def action_undo(self) -> None:
        if self._segments and (chosen := self._table.chosen) is not None:
            dropped = self._segments[chosen].dropped
            doing, verb = (
                ("Restoring", Client.restore_labels) if dropped else ("Dropping", Client.drop_labels)
            )
            self.order(f"{doing} segment {chosen}", lambda client: verb(client, self.run, chosen))
