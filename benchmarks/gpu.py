"""Training rates on a GPU and on the same machine's cores, and the memory that a pause gives back."""

import torch

from acres_rl.protocol import Client

from bench import options, scratch_daemon, steps_per_s

CONV = {"network.kind": "conv"}
# The convolutions and the paper's network would take minutes for each update on a CPU.
TRIALS = {
    "conv": ("ppo_deployable", CONV, ["cuda"]),
    "conv_float32": ("ppo_deployable", CONV | {"network.amp_bf16": False}, ["cuda"]),
    "compact": ("ppo_deployable", {}, ["cuda", "cpu"]),
    "compact_256": ("ppo_deployable", {"network.hidden": [256, 256]}, ["cuda", "cpu"]),
    "urban_driver": ("urban_driver", {}, ["cuda", "cpu"]),
    "urban_driver_paper": ("urban_driver_paper", {}, ["cuda"]),
}


def used_gb() -> float:
    free, total = torch.cuda.mem_get_info()
    return (total - free) / 1e9


def trial(client: Client, name: str, device: str, seconds: float, **source: str | None) -> str:
    (preset, settings, _), run, idle_gb = TRIALS[name], f"{name}-{device}", used_gb()
    client.start(run, config=preset, set=settings, device=device, **source)
    rate, training_gb = steps_per_s(client, run, seconds), used_gb() - idle_gb
    client.pause(run)
    paused_gb = used_gb() - idle_gb
    client.stop(run, now=True)
    return f"{name:<20} {device:<5} {rate:>9,.0f} steps/s  {training_gb:.1f} GB, {paused_gb:.1f} GB paused"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--logs", help="a folder of driving logs; without it, Urban Driver is left out")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=TRIALS)
    parser.add_argument("--seconds", type=float, default=10, help="for which each is timed")
    given = parser.parse_args()
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    with scratch_daemon() as client:
        for name in given.only:
            is_urban = name.startswith("urban")
            source = {"logs": given.logs} if is_urban else {"farm": given.farm}
            for device in TRIALS[name][2] if given.logs or not is_urban else ():
                print(trial(client, name, device, given.seconds, **source), flush=True)


if __name__ == "__main__":
    main()
