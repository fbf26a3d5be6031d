"""What the screens of one run share: its headline and events, and the keys that lead between them."""

from collections import deque
from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from acres_rl.console import panels
from acres_rl.console.chart import Chart, Curve, Mark
from acres_rl.console.dialogs import Choose
from acres_rl.console.drive import Drive
from acres_rl.console.keyed_screen import KeyBar, Rows
from acres_rl.console.link import Link
from acres_rl.console.live_screen import LiveScreen
from acres_rl.console.steering import SILENCE_S
from acres_rl.protocol import requests, wording
from acres_rl.protocol.driving import Failure
from acres_rl.protocol.status import Event, Status

KEPT_EVENTS = 200


class RunScreen(LiveScreen):
    """A subclass implements `body` and `fetch_more`."""

    # With priority, the screen changes before the next key is routed, however fast that follows.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t,T", "take_wheel", "drive", priority=True, tooltip="Take the wheel in a fresh episode"),
        Binding(
            "f,F", "app.show('failures')", "failures", priority=True, tooltip="Open the inbox of failures"
        ),
        Binding("m,M", "app.show('metrics')", "metrics", priority=True, tooltip="Browse every scalar"),
        Binding(
            "l,L",
            "app.show('labels')",
            "labels",
            priority=True,
            tooltip="List the labels, and see if they helped",
        ),
        Binding("a,A", "app.show('audit')", "audit", priority=True, tooltip="Audit each operator's labels"),
        Binding(
            "s,S",
            "app.show('settings')",
            "settings",
            priority=True,
            tooltip="Change a setting while the run trains",
        ),
        Binding("g,G", "stage", "stage", priority=True, tooltip="Go to another stage"),
        Binding(
            "o,O,escape,backspace",
            "app.pop_screen",
            "back",
            priority=True,
            tooltip="Go back, or to the list of runs",
        ),
    ]

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link)
        self.run = run
        self.status: Status | None = None
        self.events = deque[Event](maxlen=KEPT_EVENTS)
        self._marks = deque[Mark](maxlen=KEPT_EVENTS)
        self._headline = Rows("headline")

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def fetch_more(self, status: Status) -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self._headline.show([Text(f" {self.run}", "bold")])
        yield self._headline
        yield Static(id="trouble")
        yield from self.body()
        yield KeyBar()

    def chosen_run(self) -> str:
        return self.run

    async def fetch(self) -> None:
        cursor = self.events[-1].id if self.events else 0
        self.status, news = await self.link.poll(
            lambda client: (client.status(self.run), client.events(cursor, run=self.run))
        )
        self.events += news.events
        self._marks += (
            Mark(event.env_steps, event.kind) for event in news.events if event.kind in ("setting", "label")
        )
        self._headline.show([panels.headline(self.status, self.size.width)])
        await self.fetch_more(self.status)

    def marks(self, status: Status) -> list[Mark]:
        return [*(Mark(span.began_at, "stage") for span in status.stages if span.began_at), *self._marks]

    def plot(self, chart: Chart, curves: Sequence[Curve], status: Status) -> None:
        """An imitation run's curves go by its rounds, each of which is an update."""
        if status.round:
            chart.show(list(map(_by_round, curves)), [], status.round.number, "rounds")
        else:
            chart.show(curves, self.marks(status), status.env_steps)

    def action_take_wheel(self) -> None:
        self.take_wheel()

    def take_wheel(self, failure: Failure | None = None, segment: int | None = None) -> None:
        request = requests.TakeOver(
            self.run,
            self.link.operator,
            "clock",
            failure.id if failure else None,
            segment,
            silence_s=SILENCE_S,
        )
        self.app.push_screen(Drive(self.link.endpoint, request, failure))

    def action_stage(self) -> None:
        def go(index: int | None) -> None:
            if index is not None:
                self.order(f"Going to stage {index}", lambda client: client.stage(self.run, index))

        if self.status and self.status.stages:
            names = [
                f"{index} {wording.printable(span.name)}" for index, span in enumerate(self.status.stages)
            ]
            self.app.push_screen(Choose("go to stage", names, self.status.stage.index), go)


def _by_round(curve: Curve) -> Curve:
    return curve._replace(
        series=replace(curve.series, env_steps=[update - 1 for update in curve.series.update])
    )
