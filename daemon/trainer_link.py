"""A trainer's link to the daemon. What it reports also goes to train.log."""

import time
from typing import TextIO

import msgspec

from acres_rl.daemon.messages import Happening, ToTrainer
from acres_rl.daemon.parent_link import ParentLink
from acres_rl.daemon.planning import Plan
from acres_rl.protocol.status import EventKind


class TrainerLink(ParentLink[ToTrainer]):
    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self.plan = msgspec.json.decode(self._lines.readline(), type=Plan)
        self.log_file: TextIO | None = None
        self.listen(ToTrainer)

    def announce(self, kind: EventKind, message: str) -> None:
        self.log(message)
        self.send(Happening(kind, message))

    def warn(self, message: str) -> None:
        self.announce("notice", message)

    def log(self, line: str) -> None:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=self.log_file, flush=True)
