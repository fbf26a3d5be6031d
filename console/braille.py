"""Drawing lines in braille: each character cell is two dots wide and four high, and has one style."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

BLANK = 0x2800
DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


class Canvas:
    def __init__(self, columns: int, rows: int) -> None:
        self._dots = np.zeros((rows, columns), int)
        self._styles = np.full((rows, columns), "", object)

    def line(self, x: NDArray[np.float64], y: NDArray[np.float64], style: str) -> None:
        """Joins points whose coordinates run from 0 to 1, rightwards and upwards."""
        rows, columns = self._dots.shape
        across, down = np.clip(x, 0, 1) * (2 * columns - 1), np.clip(1 - y, 0, 1) * (4 * rows - 1)
        travelled = np.cumsum(np.hypot(np.diff(across, prepend=across[:1]), np.diff(down, prepend=down[:1])))
        stations = np.union1d(np.arange(0, travelled[-1], 0.7), travelled)
        column, row = (np.interp(stations, travelled, axis).round().astype(int) for axis in (across, down))
        np.bitwise_or.at(self._dots, (row // 4, column // 2), DOT_BITS[row % 4, column % 2])
        self._styles[row // 4, column // 2] = style

    def rows(self) -> list[Text]:
        """Merges runs of one style, which keeps the bytes sent to a terminal few."""
        return [
            Text.assemble(
                *(
                    ("".join(chr(BLANK + bits) if bits else " " for bits, _ in cells), style)
                    for style, cells in groupby(zip(dots, styles), lambda cell: cell[1])
                )
            )
            for dots, styles in zip(self._dots.tolist(), self._styles.tolist())
        ]
