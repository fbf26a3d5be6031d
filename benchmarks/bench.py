"""What the benchmarks share: their options, and a daemon in a folder of its own."""

import argparse
import contextlib
import os
import tempfile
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
