"""One run as the daemon holds it: its status in memory, and its trainer process if it has one."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psutil
from msgspec.structs import asdict, replace

from acres_rl.daemon.events import EventLog
from acres_rl.daemon.messages import Accepted, FromTrainer, Happening, Order, Refused, Report, Verb, as_line
from acres_rl.daemon.metrics_table import MetricsTable
from acres_rl.daemon.planning import Plan
from acres_rl.daemon.run_folder import RunFolder, without_trainer
from acres_rl.protocol import wording
from acres_rl.protocol.errors import AcresError
from acres_rl.protocol.status import ACTIVE_STATES, State, Status

SAMPLE_S = 1.0
DYING_S = 0.5
# The workers are the only parallelism, and glibc would hand each large tensor back to the kernel.
TRAINER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
# An fsync must not delay an answer. One thread keeps the writes in order.
STATUS_WRITER = ThreadPoolExecutor(1, "status-writer")

log = logging.getLogger(__name__)


class SupervisedRun:
    def __init__(self, folder: RunFolder, events: EventLog) -> None:
        self.folder = folder
        self.status = folder.resting_status()
        self.metrics = MetricsTable(folder.metrics)
        self._events = events
        self._attending: asyncio.Task[None] | None = None
        self._accepted: asyncio.Future[None]
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self._orders_given = 0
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

    async def order(self, verb: Verb) -> None:
        """Returns once the order has taken effect, or the trainer has ended."""
        if not await self._has_trainer():
            return
        if verb == "stop" and self.status.state == "starting":
            # It has learnt nothing yet that a checkpoint lacks.
            await self.kill("")
            return
        self._orders_given += 1
        obeyed = self._waiting[self._orders_given] = asyncio.Future()
        self._writer.write(as_line(Order(self._orders_given, verb)))
        await obeyed

    async def kill(self, reason: str) -> None:
        if await self._has_trainer() and self._attending:
            self._ending = self._ending or ("stopped", reason)
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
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
        try:
            reader = await self._spawn(plan)
            sampling = asyncio.create_task(self._sample())
            refusal = await self._listen(reader) or refusal
            code = await self._process.wait()
            sampling.cancel()
            if self._accepted.done():
                await self._end(*(self._ending or ("failed", _cause_of_death(code))))
        finally:
            if not self._accepted.done():
                self._accepted.set_exception(refusal)
            self._acknowledge(self._orders_given)

    async def _listen(self, reader: asyncio.StreamReader) -> AcresError | None:
        """Hears the trainer out. Closing the link ends a trainer that is still there."""
        with (
            contextlib.suppress(ConnectionError, asyncio.IncompleteReadError),
            contextlib.closing(self._writer),
        ):
            try:
                while True:
                    message = msgspec.json.decode(await reader.readuntil(), type=FromTrainer)
                    if isinstance(message, Refused):
                        return AcresError(message.code, message.message)
                    self._hear(message)
            except msgspec.DecodeError:
                log.exception("Cannot understand the trainer of %s", self.folder.name)
        return None

    async def _spawn(self, plan: Plan) -> asyncio.StreamReader:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "acres_rl.daemon.trainer_process"),
                *(self.folder.path.parent, self.folder.name, str(theirs.fileno())),
                env=os.environ | TRAINER_ENVIRONMENT,
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Ctrl-C at a daemon in the foreground must not reach trainers before they have saved.
                start_new_session=True,
            )
        reader, self._writer = await asyncio.open_unix_connection(sock=ours, limit=2**22)
        self._writer.write(as_line(plan))
        return reader

    def _hear(self, message: Accepted | Report | Happening) -> None:
        if isinstance(message, Accepted):
            self._become(replace(self.status, state="starting", reason="", pid=self._process.pid))
            self._accepted.set_result(None)
        elif isinstance(message, Happening):
            self._events.add(self.folder, self.status, message.kind, message.message)
        elif message.state in ACTIVE_STATES:
            if self.status.state == "starting":
                # The trainer may have cut metrics.csv back.
                self.metrics = MetricsTable(self.folder.metrics)
            status = replace(self._updated(message), state=message.state, reason=message.reason)
            self._become(replace(status, steps_per_s=0.0) if message.state == "paused" else status)
            self._acknowledge(message.obeyed)
        else:
            self.status, self._ending = self._updated(message), (message.state, message.reason)

    def _updated(self, report: Report) -> Status:
        return replace(self.status, **asdict(report.progress)) if report.progress else self.status

    def _become(self, status: Status) -> None:
        changed, self.status = status.state != self.status.state, status
        if changed:
            self._events.add(self.folder, status, "state", wording.state(status))
            STATUS_WRITER.submit(self._store, status)

    async def _end(self, state: State, reason: str) -> None:
        status = without_trainer(replace(self.status, state=state, reason=reason))
        await asyncio.wrap_future(STATUS_WRITER.submit(self._store, status))
        self._become(status)

    def _acknowledge(self, last_order: int) -> None:
        for number in [number for number in self._waiting if number <= last_order]:
            if not (obeyed := self._waiting.pop(number)).done():
                obeyed.set_result(None)

    async def _sample(self) -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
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


def _cause_of_death(code: int) -> str:
    cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
    return f"the trainer {cause}; resuming goes on from the last checkpoint"
