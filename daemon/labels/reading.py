"""Stored segments as learners take them."""

from collections.abc import Iterator, Mapping

import numpy as np

from acres_rl.daemon.database import transaction
from acres_rl.daemon.labels.store import SCHEMA, LabelStore, stacked
from acres_rl.learners.corrections import Correction, Take
from acres_rl.sim.snapshots import Snapshot


def read_corrections(
    store: LabelStore, wanted: Mapping[int, tuple[int, int]]
) -> Iterator[tuple[int, Correction]]:
    """Takes each segment's frames and the update since which it has had them. It skips those not stored."""
    with transaction(store.path, SCHEMA) as database:
        database.row_factory = None
        for segment, (frames, update) in wanted.items():
            heading = database.execute(
                "SELECT key, operator, replay, context, row FROM segments JOIN situations ON id = segment "
                "WHERE id = ?",
                (segment,),
            ).fetchone()
            rows = database.execute(
                "SELECT reward, step - step_shown, observation, action, policy_action FROM frames "
                "WHERE segment = ? ORDER BY step LIMIT ?",
                (segment, frames),
            ).fetchall()
            if heading and rows:
                (key, operator, replay, *situation), (reward, delay, *blobs) = heading, zip(*rows)
                observation, action, policy_action = map(stacked, blobs)
                take = Take(key, operator, bool(replay), observation, action, policy_action, np.array(delay))
                yield segment, Correction(take, Snapshot(*situation), np.array(reward), update)
