"""The collectives between ranks: over gloo, and over NCCL for gradients where each rank has a GPU."""

import contextlib
import os
import socket
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed
from torch import Tensor

from acres_rl.learners.ranks.packing import packed, unpacked
from acres_rl.learners.team import Team
from acres_rl.protocol.errors import RankLostError

# A pause may last any time. It is for the daemon to notice a hang.
FOR_EVER = timedelta(days=3650)

Value = TypeVar("Value")
distributed: Any = torch.distributed


class CalledOffError(Exception):
    """Some rank cannot finish the update. It names what was not finite, or nothing if it gave up."""


class Ranks(Team):
    """Each collective of an update begins with a roll call, at which any rank can call the update off."""

    def __init__(self, store: Any, rank: int, size: int, host: str, device: torch.device) -> None:
        self.rank, self.size, self.in_update = rank, size, False
        # gloo's threads inherit this. Otherwise they preempt the holder of a lock, and then spin on it.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        options = distributed.ProcessGroupGloo._Options()
        options._devices, options._timeout = (
            [distributed.ProcessGroupGloo.create_device(hostname=host)],
            FOR_EVER,
        )
        with _connected():
            self._gloo = distributed.ProcessGroupGloo(
                distributed.PrefixStore("gloo", store), rank, size, options
            )
        gpus = self._collected(f"{socket.gethostname()} {device}" if device.type == "cuda" else "", str)
        self._nccl = None
        if self.announced(len(set(gpus) - {""}) == size, bool):
            if host.startswith("127."):
                os.environ["NCCL_SOCKET_IFNAME"] = "lo"
            torch.cuda.set_device(device)
            self._nccl = distributed.ProcessGroupNCCL(distributed.PrefixStore("nccl", store), rank, size)

    def average(self, tensor: Tensor) -> Tensor:
        self.roll_call()
        group, total = (self._nccl, tensor) if self._nccl and tensor.is_cuda else (self._gloo, tensor.cpu())
        with _connected():
            group.allreduce([total]).wait()
        return tensor.copy_(total / self.size)

    def gathered(self, value: Value, kind: type[Value]) -> list[Value]:
        self.roll_call()
        return self._collected(value, kind)

    def roll_call(self, calling_off: str | None = None) -> None:
        objections = torch.tensor([int(calling_off is not None)])
        with _connected():
            self._gloo.allreduce([objections]).wait()
        if objections:
            self.in_update = False
            raise CalledOffError(max(self._collected(calling_off or "", str)))

    def announced(self, value: object, kind: Any) -> Any:
        """Gives the first rank's value to all. It first calls off an update that it has left unfinished."""
        if self.in_update:
            with contextlib.suppress(CalledOffError):
                self.roll_call("")
        content = _as_tensor(value)
        with _connected():
            self._gloo.broadcast(size := torch.tensor([len(content)]), 0).wait()
            self._gloo.broadcast(content := content.new_empty(int(size)) if self.rank else content, 0).wait()
        return unpacked(content.numpy().tobytes(), kind) if self.rank else value

    def _collected(self, value: Value, kind: type[Value]) -> list[Value]:
        values = [value]
        with _connected():
            if self.rank:
                for part in (torch.tensor([len(content := _as_tensor(value))]), content):
                    self._gloo.send([part], 0, 0).wait()
            for other in range(1, 1 if self.rank else self.size):
                self._gloo.recv([size := torch.tensor([0])], other, 0).wait()
                self._gloo.recv([content := torch.empty(int(size), dtype=torch.uint8)], other, 0).wait()
                values.append(unpacked(content.numpy().tobytes(), kind))
        return values


def _as_tensor(value: object) -> Tensor:
    return torch.frombuffer(bytearray(packed(value)), dtype=torch.uint8)


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLostError(str(error)) from None
