"""A trainer's end of its link to the daemon. What it reports also goes to train.log."""

import os
import queue
import socket
import threading
import time
from typing import TextIO

import msgspec

from acres_rl.daemon.messages import FromTrainer, Happening, Order, as_line
from acres_rl.daemon.planning import Plan
from acres_rl.protocol.status import EventKind


class TrainerLink:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lines = connection.makefile("rb")
        self.plan = msgspec.json.decode(self._lines.readline(), type=Plan)
        self.orders = queue.SimpleQueue[Order]()
        self.log_file: TextIO | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: FromTrainer) -> None:
        self._connection.sendall(as_line(message))

    def announce(self, kind: EventKind, message: str) -> None:
        self.log(message)
        self.send(Happening(kind, message))

    def warn(self, message: str) -> None:
        self.announce("notice", message)

    def log(self, line: str) -> None:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=self.log_file, flush=True)

    def _listen(self) -> None:
        try:
            for line in self._lines:
                self.orders.put(msgspec.json.decode(line, type=Order))
        finally:
            # The daemon is gone. An orphan would hold the run's lock, and a resume is exact anyway.
            os._exit(1)
