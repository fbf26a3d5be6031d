"""Drawing in braille: each character cell is two dots wide and four high, and has one style."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

BLANK, SPACE = 0x2800, ord(" ")
DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])

Dots = NDArray[np.float64]
# Text and its style.
Run = tuple[str, str]


class Canvas:
    """Coordinates are in dots, rightwards and downwards from the top left one."""

    def __init__(self, columns: int, rows: int) -> None:
        self._dots = np.zeros((rows, columns), int)
        self._letters = np.full((rows, columns), SPACE)
        self._inks = np.zeros((rows, columns), int)
        self._styles = {"": 0}
        self.corner = np.array([2 * columns - 1, 4 * rows - 1])

    def line(self, x: Dots, y: Dots, style: str) -> None:
        """Joins points whose coordinates run from 0 to 1, rightwards and upwards."""
        points = np.clip(np.column_stack([x, 1 - y]), 0, 1) * self.corner
        self.strokes(points, np.concatenate([points[1:], points[-1:]]), style)

    def strokes(self, starts: Dots, ends: Dots, style: str, covering: bool = False) -> None:
        """Draws segments, each (x, y) to (x, y), as far as they are on the canvas."""
        along = np.where(np.abs(ends - starts) < 1e-9, 1e-9, ends - starts)
        low, high = (-0.49 - starts) / along, (self.corner + 0.49 - starts) / along
        enter = np.minimum(low, high).max(axis=1, initial=0)
        inside = np.maximum(low, high).min(axis=1, initial=1) - enter
        counts = np.where(inside >= 0, np.ceil(inside * np.abs(along).max(axis=1)) + 1, 0).astype(int)
        segment = np.repeat(np.arange(len(counts)), counts)
        rank = np.arange(len(segment)) - (counts.cumsum() - counts)[segment]
        share = enter[segment] + rank * (inside / np.maximum(counts - 1, 1))[segment]
        x, y = (starts[segment] + share[:, None] * along[segment]).round().astype(int).T
        cells = y // 4, x // 2
        if covering:
            self._dots[cells] = 0
        np.bitwise_or.at(self._dots, cells, DOT_BITS[y % 4, x % 2])
        self._inks[cells] = self._ink(style)

    def fill(self, starts: Dots, ends: Dots, pattern: str, style: str) -> None:
        """Covers the cells whose centres the segments enclose. The pattern shifts by half from row to row."""
        rows, columns = self._dots.shape
        levels = 4 * np.arange(rows)[:, None] + 1.5
        row, edge = np.nonzero((starts[:, 1] <= levels) != (ends[:, 1] <= levels))
        (x0, y0), (x1, y1) = starts[edge].T, ends[edge].T
        crossing = x0 + (levels[row, 0] - y0) * (x1 - x0) / (y1 - y0)
        crossings = np.zeros((rows, columns + 1), np.uint8)
        np.add.at(crossings, (row, np.ceil((crossing - 0.5) / 2).clip(0, columns).astype(int)), 1)
        row, column = cells = np.nonzero(np.bitwise_xor.accumulate(crossings[:, :-1], axis=1) & 1)
        self._letters[cells] = np.array(list(map(ord, pattern)))[
            (column + row * (len(pattern) // 2)) % len(pattern)
        ]
        self._dots[cells], self._inks[cells] = 0, self._ink(style)

    def rows(self) -> list[list[Run]]:
        """Merges runs of one style, blanks included, which keeps the bytes sent to a terminal few."""
        letters = np.where(self._dots, BLANK + self._dots, self._letters)
        rows, columns = letters.shape
        inked = np.maximum.accumulate(np.where(letters != SPACE, np.arange(columns), -1), axis=1)
        first = (letters != SPACE).argmax(axis=1)[:, None]
        inks = np.take_along_axis(np.where(letters != SPACE, self._inks, 0), np.maximum(inked, first), axis=1)
        texts, styles = letters.astype(np.uint32).view(f"U{columns}")[:, 0].tolist(), list(self._styles)
        cuts: list[list[int]] = [[0] for _ in range(rows)]
        for row, column in np.argwhere(inks[:, 1:] != inks[:, :-1]).tolist():
            cuts[row].append(column + 1)
        return [
            [(text[start:end], styles[row_inks[start]]) for start, end in pairwise([*row_cuts, columns])]
            for text, row_inks, row_cuts in zip(texts, inks.tolist(), cuts)
        ]

    def _ink(self, style: str) -> int:
        return self._styles.setdefault(style, len(self._styles))
