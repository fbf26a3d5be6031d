"""One run as the daemon holds it: its status in memory, and its trainer process if it has one."""

import asyncio
import contextlib
import logging
from concurrent.futures import ThreadPoolExecutor

import psutil
from msgspec.structs import asdict, replace

from acres_rl.daemon.child import Child
from acres_rl.daemon.events import EventLog
from acres_rl.daemon.labels.keeper import LabelKeeper
from acres_rl.daemon.labels.store import SegmentNews
from acres_rl.daemon.messages import (
    Accepted,
    Answer,
    FromTrainer,
    Happening,
    Order,
    Refused,
    Report,
    ToTrainer,
)
from acres_rl.daemon.metrics_table import MetricsTable
from acres_rl.daemon.planning import Plan
from acres_rl.daemon.run_folder import RunFolder, without_trainer
from acres_rl.protocol import requests, wording
from acres_rl.protocol.errors import AcresError
from acres_rl.protocol.status import ACTIVE_STATES, EventKind, State, Status

SAMPLE_S = 1.0
DYING_S = 0.5
# An fsync must not delay an answer. One thread keeps the writes in order.
STATUS_WRITER = ThreadPoolExecutor(1, "status-writer")

log = logging.getLogger(__name__)


class SupervisedRun:
    def __init__(self, folder: RunFolder, events: EventLog) -> None:
        self.folder = folder
        self.status = folder.resting_status()
        self.metrics = MetricsTable(folder.metrics)
        self.labels = LabelKeeper(self)
        self._events = events
        self._attending: asyncio.Task[None] | None = None
        self._accepted: asyncio.Future[None]
        self._child: Child
        self._ending: tuple[State, str] | None = None
        events.open(folder)

    @property
    def active(self) -> bool:
        return self._attending is not None and not self._attending.done()

    async def start(self, plan: Plan) -> None:
        """Returns once the trainer has checked its input and owns the folder."""
        self._accepted, self._ending = asyncio.Future(), None
        self._attending = asyncio.create_task(self._attend(plan))
        await self._accepted

    async def order(self, wish: ToTrainer) -> Answer | None:
        """Returns once the order has taken effect, or with None once the trainer has ended."""
        if not await self._has_trainer():
            return None
        if isinstance(wish, requests.Stop) and self.status.state == "starting":
            # It has learnt nothing yet that a checkpoint lacks.
            await self.kill("")
            return None
        return await self._child.ask(wish)

    async def order_if_training(self, wish: ToTrainer) -> None:
        """Does not wait for a trainer that is still starting, which obeys when it can."""
        if self.status.state in ("running", "paused"):
            await self.order(wish)
        elif await self._has_trainer():
            self._child.send(Order(0, wish))

    def announce(self, kind: EventKind, message: str) -> None:
        self._events.add(self.folder, self.status, kind, message)

    async def kill(self, reason: str) -> None:
        if await self._has_trainer() and self._attending:
            self._ending = self._ending or ("stopped", reason)
            self._child.kill()
            await asyncio.shield(self._attending)

    async def settle(self) -> None:
        """Gives a trainer that has just been killed the time to be seen dead."""
        if self._attending:
            await asyncio.wait([self._attending], timeout=DYING_S)

    async def _has_trainer(self) -> bool:
        if self.active:
            await asyncio.wait([self._accepted])
        return self.active and not self._accepted.exception()

    async def _attend(self, plan: Plan) -> None:
        """Lives as long as the trainer. The run's last state shows only once its lock is free again."""
        refusal = AcresError(
            "failed", f"The trainer of {self.folder.name} did not start. The daemon's log says why."
        )
        child = None
        try:
            child = self._child = await Child.spawn("acres_rl.daemon.trainer_process", self.folder)
            child.send(plan)
            sampling = asyncio.create_task(self._sample())
            async for message in child.messages(FromTrainer):
                if isinstance(message, Refused):
                    refusal = AcresError(message.code, message.message)
                elif isinstance(message, SegmentNews):
                    self.labels.take(message)
                else:
                    self._hear(message)
            death = f"the trainer {await child.cause_of_death()}; resuming goes on from the last checkpoint"
            sampling.cancel()
            if self._accepted.done():
                await self._end(*(self._ending or ("failed", death)))
        finally:
            if not self._accepted.done():
                self._accepted.set_exception(refusal)
            if child:
                child.dismiss()

    def _hear(self, message: Accepted | Report | Happening) -> None:
        if isinstance(message, Accepted):
            self._become(replace(self.status, state="starting", reason="", pid=self._child.pid))
            self._accepted.set_result(None)
        elif isinstance(message, Happening):
            self.announce(message.kind, message.message)
        elif message.state in ACTIVE_STATES:
            if self.status.state == "starting":
                # The trainer may have cut metrics.csv back.
                self.metrics = MetricsTable(self.folder.metrics)
            status = replace(self._updated(message), state=message.state, reason=message.reason)
            rests = message.state == "paused" or message.reason
            self._become(replace(status, steps_per_s=0.0) if rests else status)
        else:
            self.status, self._ending = self._updated(message), (message.state, message.reason)

    def _updated(self, report: Report) -> Status:
        return replace(self.status, **asdict(report.progress)) if report.progress else self.status

    def _become(self, status: Status) -> None:
        changed, self.status = status.state != self.status.state, status
        if changed:
            self.announce("state", wording.state(status))
            STATUS_WRITER.submit(self._store, status)

    async def _end(self, state: State, reason: str) -> None:
        status = without_trainer(replace(self.status, state=state, reason=reason))
        await asyncio.wrap_future(STATUS_WRITER.submit(self._store, status))
        self._become(status)

    async def _sample(self) -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._child.pid)
            while True:
                cpu_percent, memory_bytes = process.cpu_percent(), process.memory_info().rss
                if self._accepted.done():
                    self.status = replace(self.status, cpu_percent=cpu_percent, memory_bytes=memory_bytes)
                if self.status.state == "running":
                    STATUS_WRITER.submit(self._store, self.status)
                await asyncio.sleep(SAMPLE_S)

    def _store(self, status: Status) -> None:
        try:
            self.folder.write_status(status)
        except OSError as error:
            log.warning("Cannot store the status of %s: %s", self.folder.name, error)
