"""Reading metrics.csv as it grows, and thinning its series so that spikes survive."""

import asyncio
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.requests import GetMetrics
from acres_rl.protocol.status import Metrics, Series

# Parsing this much takes about a millisecond, after which other requests get their turn.
CHUNK_BYTES = 2**16


class MetricsTable:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._reading = asyncio.Lock()
        self._offset = 0
        self._names: list[str] = []
        self._rows = 0
        self._columns = np.zeros((2, 0))

    async def query(self, request: GetMetrics) -> Metrics:
        async with self._reading:
            try:
                await self._catch_up()
            except ValueError:
                raise bad_input(
                    f"{self._path} has been edited, and is no longer a table of numbers."
                ) from None
        updates, env_steps, *columns = self._columns[:, : self._rows]
        known = dict(zip(self._names[2:], columns))
        if known and (unknown := [name for name in request.names or () if name not in known]):
            raise bad_input(
                f"{request.run} has no scalar {unknown[0]!r}. `names: []` lists those that it has."
            )
        first = int(np.searchsorted(updates, request.since, side="right"))
        series = {}
        for name in known if request.names is None else request.names:
            values = known.get(name, updates[:0])
            present = first + np.flatnonzero(np.isfinite(values[first:]))
            rows = present[thinned(values[present], request.max_points)]
            steps = (column[rows].astype(int).tolist() for column in (updates, env_steps))
            series[name] = Series(next(steps), next(steps), values[rows].tolist())
            await asyncio.sleep(0)
        return Metrics(series, list(known), int(updates[-1]) if len(updates) else 0)

    async def _catch_up(self) -> None:
        if not self._path.is_file():
            return
        with self._path.open("rb") as table:
            table.seek(self._offset)
            while lines := [line for line in table.readlines(CHUNK_BYTES) if line.endswith(b"\n")]:
                self._take(lines)
                self._offset = table.seek(self._offset + sum(map(len, lines)))
                await asyncio.sleep(0)

    def _take(self, lines: list[bytes]) -> None:
        if not self._names:
            self._names = lines[0].decode("utf-8-sig").strip().split(",")
            self._columns, lines = np.zeros((len(self._names), 0)), lines[1:]
        rows = [[float(cell or b"nan") for cell in line.strip().split(b",")] for line in lines]
        end = self._rows + len(rows)
        if end > self._columns.shape[1]:
            self._columns = np.pad(self._columns, ((0, 0), (0, end)))
        self._columns[:, self._rows : end] = np.transpose(rows)
        self._rows = end


def thinned(values: NDArray[np.float64], max_points: int) -> NDArray[np.intp]:
    """Gives the indices of the lowest and highest value of each stretch, and of the last where it fits."""
    if len(values) <= max_points:
        return np.arange(len(values))
    width = math.ceil(len(values) / max((max_points - 1) // 2, 1))
    stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = width * np.arange(len(stretches))
    extremes = [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), [len(values) - 1]]
    return np.unique(np.concatenate(extremes)[:max_points])
