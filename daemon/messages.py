"""What the daemon and a trainer tell each other, as lines of JSON on a socket pair."""

from typing import Literal

import msgspec

from acres_rl.protocol.errors import ErrorCode
from acres_rl.protocol.status import EventKind, Progress, State

Verb = Literal["pause", "resume", "stop", "checkpoint"]


class Order(msgspec.Struct):
    number: int
    verb: Verb


class Accepted(msgspec.Struct, tag=True):
    """The input is good, and the run folder exists."""


class Refused(msgspec.Struct, tag=True):
    code: ErrorCode
    message: str


class Report(msgspec.Struct, tag=True):
    """`obeyed` is the number of the last order that has taken effect."""

    state: State
    reason: str = ""
    progress: Progress | None = None
    obeyed: int = 0


class Happening(msgspec.Struct, tag=True):
    kind: EventKind
    message: str


FromTrainer = Accepted | Refused | Report | Happening


def as_line(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"
