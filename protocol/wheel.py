"""A takeover from Python: it keeps the lease, the sequence numbers and the frame last seen."""

from collections.abc import Sequence
from itertools import count
from typing import Protocol, Self

from acres_rl.protocol import requests
from acres_rl.protocol.codec import Result
from acres_rl.protocol.driving import Frame, Lease, Released, Shown


class Caller(Protocol):
    def call(self, request: requests.Request, kind: type[Result]) -> Result: ...


class Wheel:
    """As a context manager, it releases the lease at the end. `labelled` is then the frames kept."""

    def __init__(self, client: Caller, opened: Lease) -> None:
        self._client, self._sequence = client, count(1)
        self.opened, self.lease, self.controls, self.frame = (
            opened,
            opened.lease,
            opened.controls,
            opened.frame,
        )
        self.labelled: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def drive(self, command: Sequence[float] | None, once: bool = False, advise: bool = False) -> Frame:
        """Takes one number for each control, or None to let the policy drive."""
        numbers = None if command is None else [float(number) for number in command]
        return self._steer(
            requests.Drive(self.lease, next(self._sequence), self.frame.id, numbers, once, advise)
        )

    def rewind(self, steps: int) -> Frame:
        return self._steer(requests.Rewind(self.lease, steps))

    def freeze(self) -> Frame:
        return self._steer(requests.Freeze(self.lease))

    def undo(self) -> Frame:
        return self._steer(requests.Undo(self.lease))

    def replay(self) -> Frame:
        return self._steer(requests.Replay(self.lease))

    def time_scale(self, scale: float) -> Frame:
        return self._steer(requests.SetTimeScale(self.lease, scale))

    def release(self) -> int:
        if self.labelled is None:
            self.labelled = self._client.call(requests.Release(self.lease), Released).labelled
        return self.labelled

    def _steer(self, request: requests.Steering) -> Frame:
        self.frame = self._client.call(request, Shown).frame
        return self.frame
