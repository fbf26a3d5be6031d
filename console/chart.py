"""Curves over a run's steps. The one place that knows textual-plot."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget

from acres_rl.protocol import wording
from acres_rl.protocol.status import Series

LARGEST = 1e15
# Below this, textual-plot has no room inside its frame, and divides by zero.
LEAST_WIDTH, LEAST_HEIGHT = 14, 6


class Curve(NamedTuple):
    series: Series
    colour: str
    label: str = ""


class Ticks(NumericAxisFormatter):
    """Round ticks, as few as fit, with short labels."""

    def __init__(self, most: int, as_percent: bool = False) -> None:
        self._most, self._as_percent = max(most, 2), as_percent

    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        ticks = [tick for tick in super().get_ticks(min_, max_) if min_ <= tick <= max_]
        return ticks[:: max(-(-len(ticks) // self._most), 1)]

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        if self._as_percent:
            return [f"{100 * tick:.3g}%" for tick in ticks]
        return [
            wording.count(tick).replace(".0", "") if abs(tick) >= 100 else f"{round(tick, 9):.3g}"
            for tick in ticks
        ]


class Chart(Vertical):
    def __init__(self, title: str, shares: bool = False, id: str | None = None) -> None:
        super().__init__(id=id)
        self._title, self._shares = title, shares
        self._curves: Sequence[Curve] = ()
        self._marks: Sequence[int] = ()
        self._last_step = 0
        self._heading = Static(classes="heading")
        self._plot = PlotWidget(allow_pan_and_zoom=False)
        self._plot.can_focus = False

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._plot

    def on_mount(self) -> None:
        self._plot.margin_top, self._plot.margin_bottom, self._plot.margin_left = 0, 1, 6

    def on_resize(self) -> None:
        self._draw()

    def show(self, curves: Sequence[Curve], marks: Sequence[int], last_step: int) -> None:
        """`marks` are the steps at which something changed."""
        if (curves, marks, last_step) != (self._curves, self._marks, self._last_step):
            self._curves, self._marks, self._last_step = curves, marks, last_step
            self._draw()

    def _draw(self) -> None:
        legend = (
            Text(f"  {wording.printable(curve.label)}", curve.colour) for curve in self._curves if curve.label
        )
        self._heading.update(Text.assemble((self._title, "bold"), *legend))
        plot = self._plot
        plot.visible = self.size.width >= LEAST_WIDTH and self.size.height >= LEAST_HEIGHT
        plot.clear()
        drawn = []
        for curve in self._curves:
            values = [min(max(value, -LARGEST), LARGEST) for value in curve.series.values]
            plot.plot(curve.series.env_steps, values, curve.colour, HiResMode.BRAILLE)
            drawn += values
        end = max(
            [self._last_step, 10, *(step for curve in self._curves for step in curve.series.env_steps[-1:])]
        )
        for step in self._marks:
            if 0 < step <= end:
                plot.add_v_line(step, "grey50")
        plot.set_xlimits(0, 1.01 * end)
        plot.set_ylimits(*((0, 1.001) if self._shares else padded_range(drawn)))
        plot.set_x_formatter(Ticks((self.size.width - plot.margin_left) // 7))
        plot.set_y_formatter(Ticks(self.size.height // 2, self._shares))


def padded_range(values: Sequence[float]) -> tuple[float, float]:
    """textual-plot raises on a range that is nearly empty."""
    low, high = min(values, default=0.0), max(values, default=1.0)
    margin = max(0.05 * (high - low), 0.01 * abs(high), 1e-3)
    return low - margin, high + margin
