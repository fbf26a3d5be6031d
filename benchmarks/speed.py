"""Simulator steps a second, and training steps a second beside Stable-Baselines3."""

import itertools
import statistics
import time

from acres_rl.protocol import Client
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.gym import scouting_batch
from acres_rl.sim.scouting.reference import ReferenceDriver

from bench import options, scratch_daemon, steps_per_s
from peer import peer_steps_per_s

OWN_S, PEER_UPDATES = 7.0, 10
RUN_NUMBERS = itertools.count()


def simulator_steps_per_s(farm: str | None, environments: int, workers: int) -> float:
    """Times Gymnasium's vector `step`, with resets and all 360 beams. The reference driver steers."""
    env = scouting_batch(environments, farm or "", settings={"env.workers": workers})
    driver = ReferenceDriver(Config().reference, Config().vehicle)
    observation, _ = env.reset(seed=0)
    seconds = []
    for _ in range(800):
        actions = driver.act(observation)
        began = time.perf_counter()
        observation, *_ = env.step(actions)
        seconds.append(time.perf_counter() - began)
    return environments / statistics.fmean(seconds[200:])


def training_steps_per_s(client: Client, farm: str | None, settings: dict[str, object]) -> float:
    client.start(run := f"run{next(RUN_NUMBERS)}", farm=farm, set=settings, device="cpu")
    rate = steps_per_s(client, run, OWN_S)
    client.stop(run)
    return rate


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    farm = arguments.farm
    for environments, workers in ((1, 1), (64, 1), (1024, 1), (1024, 2), (16_384, 2)):
        rate = simulator_steps_per_s(farm, environments, workers)
        print(
            f"simulator, {environments:>6} environments, {workers} threads {rate:>12,.0f} steps/s", flush=True
        )

    with scratch_daemon() as client:
        trainers = {
            "ACRES, defaults": lambda: training_steps_per_s(client, farm, {}),
            "ACRES, 2 ranks": lambda: training_steps_per_s(client, farm, {"ranks.local": 2}),
            "ACRES, 1 thread": lambda: training_steps_per_s(client, farm, {"env.workers": 1}),
            "Stable-Baselines3, 1 thread": lambda: peer_steps_per_s(farm, 1, PEER_UPDATES),
            "Stable-Baselines3, 2 threads": lambda: peer_steps_per_s(farm, 2, PEER_UPDATES),
        }
        rounds = [{name: measure() for name, measure in trainers.items()} for _ in range(arguments.rounds)]
    rates = {name: sorted(one[name] for one in rounds) for name in trainers}
    peer = max(statistics.median(some) for name, some in rates.items() if name.startswith("Stable"))
    for name, some in rates.items():
        rate = statistics.median(some)
        spread = f"{some[0]:,.0f} to {some[-1]:,.0f}"
        print(f"{name:<30} {rate:>9,.0f} steps/s ({spread})  {rate / peer:.2f} x the peer")


if __name__ == "__main__":
    main()
