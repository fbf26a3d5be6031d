"""What the benchmarks share: their options, a daemon in a folder of its own, and a run's rate."""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from acres_rl.protocol import Client
from acres_rl.protocol.launch import daemon_listens


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--farm", help="a farm file; without it, the built-in farm")
    return parser


@contextlib.contextmanager
def scratch_daemon() -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as runs:
        os.environ["ACRES_RUNS"] = runs
        with Client() as client:
            try:
                yield client
            finally:
                if daemon_listens(Path(runs)):
                    client.shutdown()


def steps_per_s(client: Client, run: str, seconds: float) -> float:
    """Times whole updates by the wall clock, with their metrics and checkpoints, after two to warm up."""
    first = client.wait(run, env_steps=client.wait(run, env_steps=1).env_steps + 1)
    began = time.perf_counter()
    time.sleep(seconds)
    last = client.wait(run, env_steps=client.status(run).env_steps + 1)
    return (last.env_steps - first.env_steps) / (time.perf_counter() - began)
