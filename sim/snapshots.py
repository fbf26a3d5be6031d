"""One environment's state in a form that outlasts its simulator."""

import io

import numpy as np
from msgspec import Struct

from acres_rl.sim.arrays import Rows
from acres_rl.sim.records import as_bytes, columns_of


class Snapshot(Struct, frozen=True):
    """`context` is what the row refers to, in the task's own format. `row` is a `.npy` file."""

    context: bytes
    row: bytes

    @classmethod
    def of(cls, context: bytes, row: Rows) -> "Snapshot":
        stream = io.BytesIO()
        np.save(stream, row)
        return cls(context, stream.getvalue())

    def rows(self) -> Rows:
        rows: Rows = np.load(io.BytesIO(self.row))
        return rows


def converted(rows: Rows, layout: np.dtype[np.void]) -> Rows:
    """Copies rows into another layout by their fields' names. Fields that they lack are zero."""
    result = np.zeros(len(rows), layout)
    if rows.dtype == layout:
        as_bytes(result)[:] = as_bytes(rows)
        return result
    stored = columns_of(rows)
    for name, column in columns_of(result).items():
        if name in stored:
            column[...] = stored[name]
    return result
