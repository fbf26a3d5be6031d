"""Curves over a run's steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text
from textual.widget import Widget

from acres_rl.console.braille import Canvas
from acres_rl.protocol import wording
from acres_rl.protocol.status import EventKind, Series

LARGEST = 1e300
ROWS_PER_LABEL = 4
# A mark's colour, and its share of the chart's height.
MARK_LOOKS = {"stage": ("grey42", 1.0), "setting": ("orange3", 0.15), "label": ("gold1", 0.15)}


class Mark(NamedTuple):
    """The step at which something changed."""

    step: int
    kind: EventKind


class Curve(NamedTuple):
    series: Series
    colour: str
    label: str = ""


class Chart(Widget):
    """With `shares`, the values are from 0 to 1."""

    def __init__(self, title: str, id: str, shares: bool = False) -> None:
        super().__init__(id=id, classes="panel")
        self.border_title = self.subject = title
        self.logarithmic, self.remark = False, ""
        self._shares = shares
        self._curves: Sequence[Curve] = ()
        self._marks: Sequence[Mark] = ()
        self._last_step = 0

    def show(
        self, curves: Sequence[Curve], marks: Sequence[Mark], last_step: int, unit: str = "steps"
    ) -> None:
        scaled = (
            curve._replace(series=_logarithm(curve.series)) if self.logarithmic else curve for curve in curves
        )
        self._curves, self._marks = [curve for curve in scaled if curve.series.values], marks
        self._last_step = max([last_step, *(curve.series.env_steps[-1] for curve in self._curves)])
        legend = [(f" {curve.label}", curve.colour) for curve in self._curves if curve.label]
        self.border_title = Text.assemble(wording.printable(self.subject), *legend)
        extent = f"0 to {wording.count(self._last_step)} {unit}" if self._curves else ""
        self.border_subtitle = ", ".join(filter(None, (self.remark, extent)))
        self.refresh()

    def render(self) -> Text:
        width, height = self.size
        if not self._curves or not height:
            return Text("no values above zero" if self.logarithmic else "no data yet", "dim")
        values = [np.nan_to_num(curve.series.values).clip(-LARGEST, LARGEST) for curve in self._curves]
        low, high = (0.0, 1.0) if self._shares else _range_of(np.concatenate(values))
        labels = self._labels(low, high, height)
        margin = max(map(len, labels))
        canvas, end = Canvas(max(width - margin - 1, 1), height), max(self._last_step, 1)
        for kind, (colour, share) in MARK_LOOKS.items():
            places = np.array([min(mark.step / end, 1) for mark in self._marks if mark.kind == kind])
            feet = np.column_stack([places, np.ones_like(places)]) * canvas.corner
            canvas.strokes(feet, feet * (1, 1 - share), colour)
        # Where curves share a cell, the first one's colour shows.
        for curve, curve_values in zip(self._curves[::-1], values[::-1]):
            canvas.line(
                np.divide(curve.series.env_steps, end), (curve_values - low) / (high - low), curve.colour
            )
        return Text("\n").join(
            Text.assemble((f"{label:>{margin}} ", "dim"), *row) for label, row in zip(labels, canvas.rows())
        )

    def _labels(self, low: float, high: float, height: int) -> list[str]:
        """Gives a label for each row from the top, most of them empty."""
        labels = [""] * height
        for share in np.linspace(
            0, 1, 5 if height > 4 * ROWS_PER_LABEL else 3 if height > ROWS_PER_LABEL else 2
        ):
            value = low + share * (high - low)
            value = 10 ** min(value, 308) if self.logarithmic else value
            figure = wording.count(value) if 100 <= abs(value) < 1e12 else f"{value:.3g}"
            labels[round((1 - share) * (4 * height - 1)) // 4] = f"{value:.0%}" if self._shares else figure
        return labels


def _logarithm(series: Series) -> Series:
    positive = np.flatnonzero(np.greater(series.values, 0))
    updates, steps = (np.take(column, positive).tolist() for column in (series.update, series.env_steps))
    return Series(updates, steps, np.log10(np.take(series.values, positive)).tolist())


def _range_of(values: np.ndarray) -> tuple[float, float]:
    """Never gives a range so narrow that rounding errors would look like a curve."""
    low, high = float(values.min()), float(values.max())
    margin = max(1e-3 * abs(high), 1e-12)
    return (low, high) if high - low > margin else (low - 10 * margin, high + 10 * margin)
