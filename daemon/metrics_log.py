"""Writing each update's scalars to metrics.csv and to TensorBoard."""

import os
import time
from collections.abc import Mapping, Sequence

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from acres_rl.daemon.run_folder import RunFolder


class MetricsLog:
    """Opens both as they were after `update`: later rows belong to work that is about to be repeated."""

    def __init__(self, folder: RunFolder, names: Sequence[str], update: int, env_steps: int) -> None:
        self._names = names
        self._table = folder.metrics.open("a+b", buffering=0)
        self._table.truncate(_size_through(folder, update))
        if not self._table.seek(0, os.SEEK_END):
            self._write_row("update", "env_steps", *names)
        folder.tensorboard.mkdir(exist_ok=True)
        path = folder.tensorboard / f"events.out.tfevents.{time.time():.6f}"
        self._events = RecordWriter(path.open("wb", buffering=0))
        self._write_event(Event(file_version="brain.Event:2"))
        # TensorBoard drops what it has from this step on.
        self._write_event(Event(step=env_steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def append(self, update: int, env_steps: int, scalars: Mapping[str, float]) -> None:
        cells = (f"{scalars[name]:.9g}" if name in scalars else "" for name in self._names)
        self._write_row(str(update), str(env_steps), *cells)
        values = [Summary.Value(tag=name, simple_value=value) for name, value in scalars.items()]
        self._write_event(Event(step=env_steps, summary=Summary(value=values)))

    def make_durable(self) -> None:
        os.fsync(self._table.fileno())

    def _write_row(self, *cells: str) -> None:
        self._table.write(",".join(cells).encode() + b"\n")

    def _write_event(self, event: Event) -> None:
        event.wall_time = time.time()
        self._events.write(event.SerializeToString())


def _size_through(folder: RunFolder, update: int) -> int:
    size = 0
    with folder.metrics.open("rb") as table:
        for line in table:
            number = line.partition(b",")[0]
            if not line.endswith(b"\n") or (size and not (number.isdigit() and int(number) <= update)):
                break
            size += len(line)
    return size
