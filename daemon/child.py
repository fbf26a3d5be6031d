"""A trainer or a drive process, as the daemon holds it."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from acres_rl.daemon.messages import Answer, Order, as_line
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.protocol.errors import AcresError

# The workers are the only parallelism, and glibc would hand each large tensor back to the kernel.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
LONGEST_LINE = 2**24

log = logging.getLogger(__name__)


def take_a_trainer_s_environment() -> None:
    """Starts this process again, unless it has it already."""
    if not ENVIRONMENT.items() <= os.environ.items():
        start_again()


def start_again() -> None:
    """The same process starts afresh, so its parent sees no failure. torch's sockets would outlast that."""
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            os.set_inheritable(int(descriptor.name), int(descriptor.name) <= 2)
    os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)


class Child:
    def __init__(
        self, process: asyncio.subprocess.Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self.pid = process.pid
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Future[Answer | None]] = {}
        self.dismissed = False

    @classmethod
    async def spawn(cls, module: str, folder: RunFolder) -> "Child":
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", module, folder.path.parent, folder.name, str(theirs.fileno())),
                env=os.environ | ENVIRONMENT,
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Ctrl-C at a daemon in the foreground must not reach trainers before they have saved.
                start_new_session=True,
            )
        return cls(process, *await asyncio.open_unix_connection(sock=ours, limit=LONGEST_LINE))

    def send(self, message: msgspec.Struct) -> None:
        if not self._writer.is_closing():
            self._writer.write(as_line(message))

    async def ask(self, wish: msgspec.Struct) -> Answer | None:
        """Raises a refusal. Gives None if the child is dismissed before it has answered."""
        if self.dismissed:
            return None
        number = next(self._numbers)
        answered = self._waiting[number] = asyncio.Future()
        self.send(Order(number, wish))
        if (answer := await answered) and answer.error:
            raise AcresError(answer.error.code, answer.error.message)
        return answer

    async def messages(self, kinds: Any) -> AsyncIterator[Any]:
        """Gives all but answers until the link closes, which ends a child that is still there."""
        decoder = msgspec.json.Decoder(kinds | Answer)
        with (
            contextlib.suppress(ConnectionError, asyncio.IncompleteReadError),
            contextlib.closing(self._writer),
        ):
            try:
                while True:
                    message = decoder.decode(await self._reader.readuntil())
                    if isinstance(message, Answer):
                        self._settle(message.number, message)
                    else:
                        yield message
            except msgspec.DecodeError:
                log.exception("Cannot understand process %d", self.pid)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()

    async def cause_of_death(self) -> str:
        code = await self._process.wait()
        return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"

    def dismiss(self) -> None:
        self.dismissed = True
        for number in list(self._waiting):
            self._settle(number, None)

    def _settle(self, number: int, answer: Answer | None) -> None:
        if (answered := self._waiting.pop(number, None)) and not answered.done():
            answered.set_result(answer)
