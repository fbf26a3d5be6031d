"""Choosing the device, the precision and the threads."""

import torch

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import Config

WIDEST_SMALL_MLP, WIDEST_SMALL_POINTNET = 128, 32


def is_small(config: Config) -> bool:
    """Whether the network trains quickest on a CPU, and there in float32."""
    if config.learner == "urban_driver" and config.urban_driver.width > WIDEST_SMALL_POINTNET:
        return False
    return config.network.kind == "compact" and max(config.network.hidden) <= WIDEST_SMALL_MLP


def choose_device(config: Config) -> torch.device:
    if config.device == "auto":
        return device_here("cpu" if is_small(config) else "cuda")
    device = torch.device(config.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise bad_input(
            f"torch sees {torch.cuda.device_count()} GPUs here, so there is no {device}. Use --device cpu."
        )
    return device


def device_here(elsewhere: str) -> torch.device:
    """Gives any GPU that is here, unless the run was kept to the CPU."""
    return torch.device("cuda" if elsewhere != "cpu" and torch.cuda.is_available() else "cpu")


def choose_precision(device: torch.device, allow_bfloat16: bool) -> torch.dtype:
    """Gives bfloat16 only where the hardware computes in it: emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if allow_bfloat16 and native else torch.float32


def use_single_threaded_operators() -> None:
    """Leaves sharing out to `Workers`: OpenMP's threads spin, and crawl beside any other busy process."""
    torch.set_num_threads(1)


def free_cached_memory() -> None:
    torch.cuda.empty_cache()
