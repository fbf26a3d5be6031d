"""Parsing metrics.csv a piece at a time, so that other requests get their turn."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Parsing this much takes about a millisecond.
CHUNK_BYTES = 2**16
LONGEST_ROW_BYTES = 2**14

# (rows, 1 + columns): each row's offset in the file, and then its cells, with NaN for an empty one.
Table = NDArray[np.float64]


def read_header(path: Path) -> tuple[list[str], int]:
    """Gives the columns' names and the offset of the first row, or nothing if there is no header yet."""
    if not path.is_file():
        return [], 0
    with path.open("rb") as table:
        line = table.readline()
    return (line.decode("utf-8-sig").strip().split(","), len(line)) if line.endswith(b"\n") else ([], 0)


def read_rows(path: Path, offset: int, end: float = np.inf) -> Iterator[tuple[Table, int]]:
    """Gives whole rows from an offset on, with the offset after them, until that passes `end`."""
    with path.open("rb") as table:
        while table.seek(offset) < end and (lines := _whole(table.readlines(CHUNK_BYTES))):
            offsets = offset + np.cumsum([0, *map(len, lines)])
            offset = int(offsets[-1])
            yield np.column_stack([offsets[:-1], _parsed(lines)]), offset


def sample_rows(path: Path, offset: int, count: int) -> Table:
    """Gives evenly spaced rows from an offset on, and the last one."""
    with path.open("rb") as table:
        lines, last = [], max(path.stat().st_size - LONGEST_ROW_BYTES, offset)
        for place in np.linspace(offset, last, count, dtype=int).tolist():
            table.seek(place - 1)
            table.readline()
            lines.append(table.readline())
        rows = _parsed(_whole(lines) + _whole(table.readlines())[-1:])
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    return np.column_stack([np.zeros(len(rows)), rows])


def _whole(lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if line.endswith(b"\n")]


def _parsed(lines: list[bytes]) -> Table:
    text = b"".join(lines).replace(b"\r", b"").replace(b",\n", b",nan\n")
    # Twice, since neighbouring matches overlap.
    text = text.replace(b",,", b",nan,").replace(b",,", b",nan,")
    return np.loadtxt(text.decode().splitlines(), delimiter=",", ndmin=2)
