"""Measures an update's compute and traffic with one and two ranks, and projects them to more."""

import time
from typing import NamedTuple

import psutil

from acres_rl.learners.networks import network_for
from acres_rl.protocol import Client
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.scouting.spec import SPEC

from bench import options, scratch_daemon

CONFIG, UPDATES = Config(), 40
SAMPLES, GRADIENTS = (
    CONFIG.env.num_envs * CONFIG.ppo.rollout_steps,
    CONFIG.ppo.epochs * CONFIG.ppo.minibatches,
)
GRADIENT_BYTES = GRADIENTS * 4 * sum(one.numel() for one in network_for(SPEC, CONFIG).parameters())
# What an update waits for besides its gradients: five averages, three gatherings and three orders.
COLLECTIVES = 2 * (GRADIENTS + 5) + 3 + 3
LINK_BYTES_PER_S, HOP_S = 10e9 / 8, 50e-6


class Update(NamedTuple):
    seconds: float
    traffic_bytes: float


def measured(client: Client, farm: str | None, ranks: int) -> Update:
    """Each rank has one thread and the default's environments. Nothing else may use the loopback."""
    settings = {"ranks.local": ranks, "env.workers": 1, "env.num_envs": ranks * CONFIG.env.num_envs}
    client.start(
        run := f"ranks{ranks}", farm=farm, set=settings | {"curriculum.stages.0.min_env_steps": 10**9}
    )

    def at(update: int) -> tuple[int, float, int]:
        status = client.wait(run, env_steps=update * ranks * SAMPLES)
        return status.update, time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    before, after = at(3), at(3 + UPDATES)
    client.stop(run)
    updates, seconds, traffic_bytes = (last - first for first, last in zip(before, after))
    return Update(seconds / updates, traffic_bytes / updates)


def main() -> None:
    farm = options(__doc__).parse_args().farm
    with scratch_daemon() as client:
        one, two = (measured(client, farm, ranks) for ranks in (1, 2))
    gathered_bytes = two.traffic_bytes - 2 * GRADIENT_BYTES
    print(f"an update takes one rank {one.seconds:.3f} s, and two {two.seconds:.3f} s")
    print(
        f"a rank sends {GRADIENT_BYTES / 1e6:.1f} MB of gradients and {gathered_bytes / 1e6:.1f} MB of state"
    )
    for ranks in (8, 64):
        # A ring takes 2 (n - 1) hops, and carries a tensor about twice over each link.
        hops_s = COLLECTIVES * 2 * (ranks - 1) * HOP_S
        bytes_s = (2 * GRADIENT_BYTES + (ranks - 1) * gathered_bytes) / LINK_BYTES_PER_S
        seconds = two.seconds + hops_s + bytes_s
        print(
            f"projected for {ranks} ranks: {ranks * SAMPLES / seconds:,.0f} steps/s, "
            f"{ranks * one.seconds / seconds:.1f} times one; hops {hops_s:.2f} s, bytes {bytes_s:.2f} s"
        )


if __name__ == "__main__":
    main()
