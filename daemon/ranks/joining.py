"""The process of any rank but the first."""

import contextlib
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import msgspec
import torch
from msgspec.structs import replace

from acres_rl.daemon.ranks import meeting
from acres_rl.learners import hardware
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.learners.ranks.orders import follow
from acres_rl.learners.ranks.wire import Ranks, distributed
from acres_rl.protocol.errors import RankLostError, bad_input
from acres_rl.protocol.lifeline import end_with_the_parent
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.steered import TrainingTask
from acres_rl.sim.tasks import open_task
from acres_rl.sim.workers import Workers

RETRY_S, CONNECT_S, LAST_WORD_S = 0.5, 10.0, 5.0


def join(host: str, port: int, local_rank: int, local_size: int, lost: Callable[[], None]) -> None:
    """Trains as a rank of another machine until the run ends. It calls `lost` if the first rank is."""
    line = _connected(host, port)
    threading.Thread(target=_watch, args=(line, lost), daemon=True).start()
    store, config = _welcomed(host, port)
    if (rank := config.ranks.local + store.add(meeting.JOINED, 1) - 1) >= config.ranks.size:
        raise bad_input(
            f"The run at {host}:{port} has all of its {config.ranks.size} ranks. Raise ranks.remote."
        )
    # What the run says of its own machine does not hold for this one.
    if config.device != "auto":
        config = replace(config, device=hardware.device_here(config.device).type)
    try:
        _train(store, meeting.on_own_device(config, local_rank), rank, line.getsockname()[0], local_size)
    except RankLostError:
        lost()


def _connected(host: str, port: int) -> socket.socket:
    while True:
        with contextlib.suppress(OSError):
            return socket.create_connection((host, port), CONNECT_S)
        time.sleep(RETRY_S)


def _watch(line: socket.socket, lost: Callable[[], None]) -> None:
    """gloo would wait for ever on a machine that has gone silent. This idle connection is probed."""
    line.settimeout(None)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 5), (socket.TCP_KEEPINTVL, 5), (socket.TCP_KEEPCNT, 3)):
        line.setsockopt(socket.IPPROTO_TCP, option, value)
    with contextlib.suppress(OSError):
        line.recv(1)
    # A run that ends says so first.
    time.sleep(LAST_WORD_S)
    lost()


def _welcomed(host: str, port: int) -> tuple[Any, Config]:
    store = distributed.TCPStore(host, port, timeout=meeting.STORE_TIMEOUT, wait_for_workers=False)
    welcome = msgspec.json.decode(store.get(meeting.WELCOME), type=meeting.Welcome)
    if welcome.code != meeting.code_version():
        raise bad_input(f"The run at {host}:{port} has another version of ACRES. Install the same one here.")
    return store, msgspec.json.decode(welcome.config, type=Config)


def _train(store: Any, config: Config, rank: int, own_host: str, local_size: int) -> None:
    store.add(meeting.READY, 1)
    ranks = Ranks(store, rank, config.ranks.size, own_host, torch.device(config.device))
    workers = Workers(config.env.workers, sharers=local_size)
    with tempfile.NamedTemporaryFile() as data:
        Path(data.name).write_bytes(ranks.announced(None, bytes))
        task = cast(TrainingTask, open_task(config, Path(data.name), workers))
    follow(PpoLearner(task, config, workers, time.perf_counter, ranks), ranks)


def main(host: str, port: str, rank: str) -> None:
    end_with_the_parent()
    store, config = _welcomed(host, int(port))
    with contextlib.suppress(RankLostError):
        _train(store, meeting.on_own_device(config, int(rank)), int(rank), host, config.ranks.local)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
