"""A table whose rows come and go, while the cursor stays on its own."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from acres_rl.protocol import wording

Key = TypeVar("Key")


class Listing(DataTable[Text], Generic[Key]):
    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable")
        self._names = columns
        self._shown: dict[Key, list[Text]] = {}

    @property
    def chosen(self) -> Key | None:
        return list(self._shown)[self.cursor_row] if self._shown else None

    def show(self, rows: Mapping[Key, Sequence[str | Text]]) -> None:
        wanted = {
            key: [cell if isinstance(cell, Text) else Text(wording.printable(cell)) for cell in cells]
            for key, cells in rows.items()
        }
        # Textual measures columns later, and may keep cells that it has drawn too narrow meanwhile.
        widths = [
            max(text.cell_len for text in column) for column in zip(map(Text, self._names), *wanted.values())
        ]
        if list(wanted) != list(self._shown) or widths != [column.width for column in self.columns.values()]:
            chosen = self.chosen
            self.clear(columns=True)
            for name, width in zip(self._names, widths):
                self.add_column(name, width=width)
            self.add_rows(wanted.values())
            self.move_cursor(row=list(wanted).index(chosen) if chosen is not None and chosen in wanted else 0)
        else:
            for row, (old_cells, cells) in enumerate(zip(self._shown.values(), wanted.values())):
                for column, (old, cell) in enumerate(zip(old_cells, cells)):
                    if (old, old.style) != (cell, cell.style):
                        self.update_cell_at(Coordinate(row, column), cell)
        self._shown = wanted
