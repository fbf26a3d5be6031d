"""The Failures screen: the inbox, grouped by ending and place."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from acres_rl.console import panels
from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.run_screen import RunScreen
from acres_rl.console.verdict import Verdict
from acres_rl.protocol import wording
from acres_rl.protocol.driving import Failure
from acres_rl.protocol.status import Status

# The list holds still for this long after it was drawn or moved in, so that Enter opens what was meant.
STILL_S = 10.0


class Failures(RunScreen):
    BAR = ("enter", "right", "t", "l", "m", "o", "p", "r")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True, tooltip="Open the failure that ↑ and ↓ choose"),
        Binding(
            "right", "skip(1)", "next ending", priority=True, tooltip="Go to the next or the previous ending"
        ),
        Binding("left", "skip(-1)", priority=True, tooltip="Go to the next or the previous ending"),
    ]

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._failures: dict[int, Failure] = {}
        self._table = Listing[int](("ending", "place", "update", "done", "episode"))
        self._verdict = Verdict(link)
        self._still_until = 0.0
        self._opens_when_listed = False

    def body(self) -> ComposeResult:
        yield self._table
        yield Static(id="hint")
        yield self._verdict

    async def fetch_more(self, status: Status) -> None:
        if time.monotonic() >= self._still_until or not self._failures:
            failures = await self.link.poll(lambda client: client.failures(self.run, warm_up=True))
            self._still_until = time.monotonic() + STILL_S
            self._failures, colours = (
                {failure.id: failure for failure in _grouped(failures)},
                panels.ending_colours(status),
            )
            self._table.show({failure.id: _row(failure, colours) for failure in self._failures.values()})
            counts = Counter(wording.ending(failure.ending) for failure in failures).most_common()
            hint = ", ".join(f"{count} {ending}" for ending, count in counts) or "No failures yet."
            self.query_one("#hint", Static).update(Text(hint))
            if self._opens_when_listed:
                self.action_open()
        self._verdict.follow(status, [event.id for event in self.events if event.kind == "label"][-1:])

    def on_screen_resume(self) -> None:
        self._still_until = 0.0

    def on_data_table_row_highlighted(self) -> None:
        self._still_until = time.monotonic() + STILL_S

    def on_data_table_row_selected(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        # Enter may be typed ahead of the list.
        self._opens_when_listed = not self._table.columns
        if (chosen := self._table.chosen) is not None:
            self.take_wheel(self._failures[chosen])

    def action_skip(self, direction: int) -> None:
        endings = [failure.ending for failure in self._failures.values()]
        if groups := list(dict.fromkeys(endings)):
            group = groups.index(endings[self._table.cursor_row]) + direction
            self._table.move_cursor(row=endings.index(groups[group % len(groups)]))


def _grouped(failures: Sequence[Failure]) -> list[Failure]:
    """Puts the commonest ending first, and within it the commonest place."""
    endings = Counter(failure.ending for failure in failures)
    places = Counter((failure.ending, failure.place) for failure in failures)
    return sorted(
        failures,
        key=lambda one: (-endings[one.ending], one.ending, -places[one.ending, one.place], one.place),
    )


def _row(failure: Failure, colours: dict[str, str]) -> list[str | Text]:
    ending = Text(wording.ending(failure.ending), colours.get(failure.ending, ""))
    return [ending, failure.place, str(failure.update), "✓" * failure.corrected, failure.episode]
