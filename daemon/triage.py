"""Choosing which of training's failures the inbox lists: recent ones, of as many kinds as there are."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from acres_rl.daemon.inbox import Case, Inbox
from acres_rl.protocol.driving import Failure
from acres_rl.protocol.errors import AcresError
from acres_rl.sim.recorder import Mishap
from acres_rl.sim.task import Task

CAPACITY = 80
RECENT_UPDATES = 25
STORE_EVERY_S = 5.0


class Triage:
    def __init__(self, inbox: Inbox, task: Task, warn: Callable[[str], None]) -> None:
        self._inbox, self._task = inbox, task
        try:
            stored = inbox.listing()
        except AcresError as error:
            warn(f"{error} A new inbox starts.")
            inbox.path.unlink()
            stored = []
        # Oldest first. A failure has its mishap until it is stored.
        self._listed: list[tuple[Failure, Mishap | None]] = [(failure, None) for failure in stored[::-1]]
        self._store_at = 0.0

    def add(self, mishaps: Sequence[Mishap], stage: int, update: int) -> None:
        spec = self._task.spec
        for mishap in mishaps:
            ending, place = spec.endings[mishap.ending].name, self._task.place(mishap.end)
            episode, seconds = (
                mishap.simulator.describe(mishap.end),
                round(len(mishap.actions) * spec.step_s, 3),
            )
            self._listed.append((Failure(0, ending, place, episode, stage, update, seconds), mishap))
            if len(self._listed) > CAPACITY:
                del self._listed[least_missed([failure for failure, _ in self._listed])]
        if time.monotonic() >= self._store_at:
            self.store()

    def store(self) -> None:
        arrivals = [
            Case(failure, mishap.simulator.snapshot(mishap.start), mishap.actions)
            for failure, mishap in self._listed
            if mishap
        ]
        if arrivals:
            self._inbox.renew([failure.id for failure, mishap in self._listed if not mishap], arrivals)
            self._listed = [(failure, None) for failure, _ in self._listed]
            self._store_at = time.monotonic() + STORE_EVERY_S


def least_missed(failures: Sequence[Failure]) -> int:
    """Picks the first failure if it is no longer recent, or else the first of the commonest kind."""
    if failures[0].update <= failures[-1].update - RECENT_UPDATES:
        return 0
    ((ending, _),) = Counter(failure.ending for failure in failures).most_common(1)
    ((place, _),) = Counter(failure.place for failure in failures if failure.ending == ending).most_common(1)
    return next(index for index, one in enumerate(failures) if (one.ending, one.place) == (ending, place))
