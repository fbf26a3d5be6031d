"""What the first rank and the others agree on when they meet."""

from datetime import timedelta
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from acres_rl import learners
from acres_rl.learners.hardware import choose_device
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.kernels import SIM, source_digest

# Keys of the store: a `Welcome`, the count of ranks from other machines, and that of all but the first.
WELCOME, JOINED, READY = "welcome", "joined", "ready"
STORE_TIMEOUT = timedelta(seconds=30)


class Welcome(msgspec.Struct):
    code: str
    config: msgspec.Raw


def code_version() -> str:
    return source_digest(SIM) + source_digest(Path(learners.__file__).parent)


def on_own_device(config: Config, local_rank: int) -> Config:
    """A machine's ranks take its GPUs in turn, from the one that the run names."""
    if (device := choose_device(config)).type == "cuda":
        return replace(
            config, device=f"cuda:{((device.index or 0) + local_rank) % torch.cuda.device_count()}"
        )
    return replace(config, device="cpu")
