"""The failure inbox on disk. The trainer writes it; nothing that is learnt depends on it."""

import hashlib
import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import convert

from acres_rl.daemon.database import transaction
from acres_rl.protocol.driving import Failure
from acres_rl.protocol.errors import bad_input
from acres_rl.sim.arrays import Floats
from acres_rl.sim.snapshots import Snapshot

# A failure that has left the list can still be opened for a while: somebody may be looking at it.
LINGERING = 600
SCHEMA = """
CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT, ending TEXT, place TEXT, episode TEXT, stage INTEGER,
    "update" INTEGER, seconds REAL, listed INTEGER, context BLOB, actions BLOB, row BLOB
);
CREATE TABLE contexts (digest BLOB PRIMARY KEY, context BLOB)
"""
DESCRIPTION = 'id, ending, place, episode, stage, "update", seconds'


class Case(NamedTuple):
    """A failure, the state some seconds before it, and the actions from there."""

    failure: Failure
    start: Snapshot
    actions: Floats


class Inbox:
    def __init__(self, path: Path) -> None:
        self.path = path

    def listing(self) -> list[Failure]:
        """Lists them newest first."""
        with transaction(self.path, SCHEMA) as database:
            rows = database.execute(f"SELECT {DESCRIPTION} FROM failures WHERE listed ORDER BY id DESC")
            return convert(list(map(dict, rows)), list[Failure])

    def case(self, failure: int) -> Case:
        with transaction(self.path, SCHEMA) as database:
            row = database.execute(
                f"SELECT {DESCRIPTION}, contexts.context, row, actions "
                "FROM failures JOIN contexts ON digest = failures.context WHERE id = ?",
                (failure,),
            ).fetchone()
        if row is None:
            raise bad_input(
                f"The inbox has no failure {failure}, or no longer. `failures` lists what it has."
            )
        start = Snapshot(row["context"], row["row"])
        return Case(convert(dict(row), Failure), start, np.load(io.BytesIO(row["actions"])))

    def renew(self, kept: Collection[int], arrivals: Sequence[Case]) -> None:
        """Lists the failures `kept` and the arrivals, whose ids it fills in."""
        with transaction(self.path, SCHEMA, write=True) as database:
            database.execute(
                f"UPDATE failures SET listed = 0 WHERE listed AND id NOT IN ({','.join(map(str, kept))})"
            )
            for failure, start, actions in arrivals:
                digest, stream = hashlib.sha256(start.context).digest(), io.BytesIO()
                np.save(stream, actions)
                database.execute("INSERT OR IGNORE INTO contexts VALUES (?,?)", (digest, start.context))
                described = (failure.ending, failure.place, failure.episode, failure.stage, failure.update)
                added = database.execute(
                    "INSERT INTO failures VALUES (NULL,?,?,?,?,?,?,1,?,?,?)",
                    (*described, failure.seconds, digest, stream.getvalue(), start.row),
                )
                failure.id = added.lastrowid or 0
            database.execute(
                "DELETE FROM failures WHERE NOT listed AND id < (SELECT max(id) FROM failures) - ?",
                (LINGERING,),
            )
            database.execute("DELETE FROM contexts WHERE digest NOT IN (SELECT context FROM failures)")
