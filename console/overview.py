"""The Overview screen: one run's curves, curriculum, endings and events."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from acres_rl.console import panels
from acres_rl.console.chart import Chart, Curve
from acres_rl.console.link import Link
from acres_rl.console.run_screen import RunScreen
from acres_rl.protocol import Client, wording
from acres_rl.protocol.status import Metrics, Series, Status

CURVE_POINTS = 240
# Redrawing curves costs more than the rest, and that time is taken from training.
POLLS_PER_REDRAW = 2
NO_SERIES = Series([], [], [])
# The charts that an imitation run puts to another use, with their subject and scalar.
ROUND_CHARTS = {
    "return": ("labelled frames", "imitation/labelled_frames"),
    "rate": ("steps lost", "imitation/steps_lost"),
}


class Overview(RunScreen):
    BAR = ("p", "r", "t", "f", "m", "l", "x", "s", "g", "o")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e,E", "swap_curves", "endings", tooltip="Show endings over time, or the return again"),
    ]
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]  # noqa: RUF012

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._series: dict[str, Series] = {}
        self._drawn: tuple[int, int] | None = None
        self._polls = 0

    def body(self) -> ComposeResult:
        with Horizontal(id="upper"):
            yield Chart("success", shares=True, id="success")
            yield Chart("return", id="return")
            yield Chart("failures", shares=True, id="endings-swapped")
            yield panels.titled("curriculum")
        with Horizontal(id="middle"):
            yield Chart("failures", shares=True, id="endings-over-time")
            yield Chart("steps a second", id="rate")
        with Horizontal(id="lower"):
            yield panels.titled("endings")
            yield panels.titled("events")

    async def fetch_more(self, status: Status) -> None:
        self._show_panels()
        self._polls += 1
        due = self._polls % POLLS_PER_REDRAW == 0 or not wording.is_training(status) or not self._series
        if due and (news := (status.update, len(self.marks(status)))) != self._drawn:
            metrics = await self.link.poll(lambda client: self._curves(client, status))
            self._series, self._drawn = metrics.series, None if metrics.preview else news
            self._show_curves(status)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_panels)

    def action_swap_curves(self) -> None:
        self.toggle_class("swapped")

    def _curves(self, client: Client, status: Status) -> Metrics:
        wanted = {"window/success", "window/return", "charts/steps_per_s"}
        wanted |= {name for _, name in ROUND_CHARTS.values()}
        wanted |= {f"window_endings/{name}" for name in status.endings}
        names = wanted.intersection(client.metrics(self.run, [], preview=True).names)
        return client.metrics(self.run, sorted(names), max_points=CURVE_POINTS, preview=True)

    def _show_panels(self) -> None:
        if (status := self.status) is None:
            return
        curriculum, endings, events = (
            self.query_one(f"#{name}", Static) for name in ("curriculum", "endings", "events")
        )
        if status.round:
            curriculum.border_title = wording.stage(status)
            curriculum.update(panels.round_measures(status.round, curriculum.size.width), layout=False)
        else:
            curriculum.update(panels.curriculum(status, *curriculum.size), layout=False)
        endings.border_title = f"endings, last {status.window.episodes}"
        endings.update(panels.endings(status, endings.size.width), layout=False)
        width, height = (max(length, 1) for length in events.size)
        recent = list(self.events)[-height:]
        lines = [line for event in recent for line in panels.event_line(event).wrap(self.app.console, width)]
        events.update(Text("\n").join(lines[-height:]), layout=False)

    def _show_curves(self, status: Status) -> None:
        failures = [
            Curve(series, colour, wording.ending(name))
            for name, colour in panels.ending_colours(status).items()
            if name != "success"
            and any((series := self._series.get(f"window_endings/{name}", NO_SERIES)).values)
        ]
        charts = {
            "success": [Curve(self._series.get("window/success", NO_SERIES), "green3")],
            "return": [Curve(self._series.get("window/return", NO_SERIES), "cyan")],
            "rate": [Curve(self._series.get("charts/steps_per_s", NO_SERIES), "yellow")],
            "endings-over-time": failures,
            "endings-swapped": [curve._replace(label="") for curve in failures],
        }
        for name, curves in charts.items():
            chart = self.query_one(f"#{name}", Chart)
            if status.round and name in ROUND_CHARTS:
                chart.subject, scalar = ROUND_CHARTS[name]
                curves = [curves[0]._replace(series=self._series.get(scalar, NO_SERIES))]
            self.plot(chart, curves, status)
