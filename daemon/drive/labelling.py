"""Turning the steps that a person drives into segments of labels."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from acres_rl.daemon.labels.store import Heading, Label, SegmentNews
from acres_rl.sim.snapshots import Snapshot
from acres_rl.sim.task import Simulator

# The last moments before a failure are not learnt from.
HELD_OUT_S = 2.0


@dataclass
class Draft:
    key: str
    first_step: int
    frames: int = 0
    trained: int = 0
    ending: str | None = None


class Labelling:
    """A label is pending until it is confirmed: only a later command shows that the person was there.

    While `replay` is set, the person's commands are not carried out, so no failure is theirs.
    """

    def __init__(
        self, lease: str, heading: Heading, simulator: Simulator, send: Callable[[SegmentNews], None]
    ) -> None:
        self._lease, self._heading, self._simulator, self._send = lease, heading, simulator, send
        self._held_out = round(HELD_OUT_S / heading.step_s)
        self._drafts: list[Draft] = []
        self._sealed = 0
        self._opened = 0
        self._open: Draft | None = None
        self.pending: list[Label] = []
        self.replay = False

    @property
    def frames(self) -> int:
        return sum(draft.frames for draft in self._drafts)

    def confirm(self) -> None:
        if not self.pending:
            return
        labels, self.pending = self.pending, []
        opening = None if self._open else self._begin(labels[0])
        draft = self._drafts[-1]
        draft.frames += len(labels)
        # Whether a failure follows is not known yet, and after a crash of ours it never will be.
        draft.trained = max(draft.frames - self._held_out * (not self.replay), 0)
        self._send(replace(_news(draft), labels=labels, opening=opening))

    def close(self, ending: str | None = None, failed_at: int | None = None) -> None:
        """Ends the open segment. What is still pending is no label."""
        draft, self._open, self.pending = self._open, None, []
        if draft:
            safe = draft.frames
            if failed_at is not None and not self.replay:
                safe = failed_at - self._held_out - draft.first_step
            draft.trained, draft.ending = min(max(safe, 0), draft.frames), ending
            self._send(replace(_news(draft), closed=True))

    def withdraw_from(self, step: int) -> None:
        for draft in self._drafts[self._sealed :]:
            if (frames := max(step - draft.first_step, 0)) < draft.frames:
                draft.frames, draft.trained, draft.ending = frames, min(draft.trained, frames), None
                self._send(replace(_news(draft), closed=True))
        self._drafts = [draft for draft in self._drafts if draft.frames]

    def undo(self) -> int | None:
        """Drops the last segment. Gives its first step, if it lies on the way that the vehicle has come."""
        if not self._drafts:
            return None
        draft = self._drafts.pop()
        self._send(replace(_news(draft), closed=True, undone=True))
        was_sealed, self._sealed = len(self._drafts) < self._sealed, min(self._sealed, len(self._drafts))
        return None if was_sealed else draft.first_step

    def seal(self) -> None:
        """The episode starts again, so no rewind reaches the segments so far."""
        self._sealed = len(self._drafts)

    def _begin(self, first: Label) -> tuple[Heading, Snapshot]:
        self._opened += 1
        self._open = Draft(f"{self._lease}/{self._opened}", first.step)
        self._drafts.append(self._open)
        row = np.frombuffer(first.state, self._simulator.state.dtype)
        return replace(self._heading, time=time.time(), replay=self.replay), self._simulator.snapshot(row)


def _news(draft: Draft) -> SegmentNews:
    return SegmentNews(draft.key, draft.frames, draft.trained, draft.ending)
