"""The Metrics screen: every scalar, with a filter, smoothing, a log scale and other runs."""

from typing import ClassVar

import numpy as np
from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from acres_rl.console.chart import Chart, Curve
from acres_rl.console.dialogs import ChooseSeveral
from acres_rl.console.link import Link
from acres_rl.console.listing import Listing
from acres_rl.console.run_screen import RunScreen
from acres_rl.protocol import Client
from acres_rl.protocol.status import Series, Status

CURVE_POINTS = 1000
# Each is the share of the curve's points that a mean takes in.
SMOOTHINGS = (0.0, 0.01, 0.03, 0.1, 0.25)
RUN_COLOURS = ("cyan", "gold1", "medium_purple1", "green3", "red1", "orange3", "deep_sky_blue1", "grey70")


class Metrics(RunScreen):
    BAR = ("slash", "plus", "minus", "y", "v", "o", "f", "l", "s")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "filter", tooltip="Filter the names; enter ends the typing"),
        Binding("plus,equals_sign", "smooth(1)", "smoother", tooltip="Smooth more, or less"),
        Binding("minus", "smooth(-1)", "rawer", tooltip="Smooth more, or less"),
        Binding("y,Y", "log", "log", tooltip="Use a log scale, or a linear one"),
        Binding("v,V", "overlay", "other runs", tooltip="Lay other runs over this one"),
    ]
    AUTO_FOCUS = "Listing"

    def __init__(self, link: Link, run: str) -> None:
        super().__init__(link, run)
        self._names: list[str] = []
        self._others: list[str] = []
        self._series: dict[str, Series] = {}
        self._smoothing, self._log = 0, False
        self._table, self._chart = Listing[str](("scalar",)), Chart("", "scalar")
        self._filter = Input(placeholder="/ filters", compact=True)
        self._table.show_header = False

    def body(self) -> ComposeResult:
        with Horizontal():
            with Vertical(id="names"):
                yield self._filter
                yield self._table
            with Vertical():
                yield self._chart
                yield Static(id="hint")

    async def fetch_more(self, status: Status) -> None:
        if not self._names:
            self._names = await self.link.poll(
                lambda client: client.metrics(self.run, [], preview=True).names
            )
            self.on_input_changed()
        name, runs = self._table.chosen, [self.run, *self._others]
        series = await self.link.poll(lambda client: _curves(client, runs, name)) if name else {}
        if name == self._table.chosen and (series != self._series or name != self._chart.subject):
            self._series = series
            self._draw()

    def on_input_changed(self) -> None:
        words = self._filter.value.lower().split()
        self._table.show(
            {name: (name,) for name in self._names if all(word in name.lower() for word in words)}
        )
        self.fetch_now()

    def on_input_submitted(self) -> None:
        self._table.focus()

    def on_data_table_row_highlighted(self) -> None:
        self.fetch_now()

    def action_filter(self) -> None:
        self._filter.focus()

    def action_smooth(self, change: int) -> None:
        self._smoothing = min(max(self._smoothing + change, 0), len(SMOOTHINGS) - 1)
        self._draw()

    def action_log(self) -> None:
        self._log = not self._log
        self._draw()

    def action_overlay(self) -> None:
        self.attempt(self._choose_others())

    async def _choose_others(self) -> None:
        names = [status.run for status in await self.link.poll(Client.runs) if status.run != self.run]
        if not names:
            self.say("There is no other run.")
        elif (
            chosen := await self.app.push_screen_wait(ChooseSeveral("other runs", names, self._others))
        ) is not None:
            self._others = chosen
            self.fetch_now()

    def _draw(self) -> None:
        curves = [
            Curve(
                smoothed(series, self._smoothing),
                RUN_COLOURS[index % len(RUN_COLOURS)],
                run if self._others else "",
            )
            for index, (run, series) in enumerate(self._series.items())
        ]
        own = self._series.get(self.run, Series([], [], []))
        curves += [Curve(own, "grey30")] if self._smoothing and not self._others else []
        self._chart.subject, self._chart.logarithmic = self._table.chosen or "no name matches", self._log
        self._chart.remark = ", ".join(
            ["smoothed " + "+" * self._smoothing] * bool(self._smoothing) + ["log"] * self._log
        )
        if self.status:
            self.plot(self._chart, curves, self.status)
        values = own.values
        figures = f"last {values[-1]:.4g}  low {min(values):.4g}  high {max(values):.4g}" if values else ""
        self.query_one("#hint", Static).update(Text(figures), layout=False)


def smoothed(series: Series, level: int) -> Series:
    """Gives centred means, over fewer points towards the ends."""
    if not (level and series.values):
        return series
    reach = max(round(SMOOTHINGS[level] * len(series.values) / 2), level)
    window, centre = np.full(2 * reach + 1, 1 / (2 * reach + 1)), slice(reach, -reach)
    means = (
        np.convolve(series.values, window)[centre] / np.convolve(np.ones(len(series.values)), window)[centre]
    )
    return replace(series, values=means.tolist())


def _curves(client: Client, runs: list[str], name: str) -> dict[str, Series]:
    present = {status.run for status in client.runs()} if len(runs) > 1 else runs
    return {
        run: client.metrics(run, [name], max_points=CURVE_POINTS, preview=True).series[name]
        for run in runs
        if run in present and name in client.metrics(run, [], preview=True).names
    }
