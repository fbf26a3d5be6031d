"""The events of all runs: kept in each run's folder, and handed to clients by cursor."""

import asyncio
import contextlib
import time
from collections import deque

import msgspec

from acres_rl.daemon.messages import as_line
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.protocol.status import Event, EventKind, Events, Status

KEPT_EVENTS = 1000


class EventLog:
    """Ids are microseconds of the clock, so a client's cursor stays good when the daemon restarts."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[Event]] = {}
        self._last_id = 0
        self._arrival = asyncio.Event()

    def open(self, folder: RunFolder) -> None:
        recent = self._recent[folder.name] = deque(maxlen=KEPT_EVENTS)
        with contextlib.suppress(OSError), folder.events.open("rb") as lines:
            for line in deque(lines, KEPT_EVENTS):
                # A crash can tear a line.
                with contextlib.suppress(msgspec.DecodeError):
                    recent.append(
                        msgspec.structs.replace(msgspec.json.decode(line, type=Event), run=folder.name)
                    )
                    self._last_id = max(self._last_id, recent[-1].id)

    def forget(self, run: str) -> None:
        self._recent.pop(run, None)

    def add(self, folder: RunFolder, status: Status, kind: EventKind, message: str) -> None:
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        event = Event(self._last_id, time.time(), folder.name, kind, message, status.update, status.env_steps)
        self._recent[folder.name].append(event)
        # On a full disk, clients must still hear why the run has failed.
        with contextlib.suppress(OSError), folder.events.open("ab") as lines:
            lines.write(as_line(event))
        self._arrival.set()
        self._arrival = asyncio.Event()

    async def since(self, cursor: int, wait_s: float, run: str | None) -> Events:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while not self._after(cursor, run):
                    await self._arrival.wait()
        events = self._after(cursor, run)[:KEPT_EVENTS]
        return Events(events, events[-1].id if events else cursor)

    def _after(self, cursor: int, run: str | None) -> list[Event]:
        logs = [recent for name, recent in self._recent.items() if run in (None, name)]
        return sorted(
            (event for recent in logs for event in recent if event.id > cursor), key=lambda event: event.id
        )
