"""What the daemon adds to the bare loop, and how a step's cost and the memory grow with a run's size."""

import itertools
import statistics
import subprocess
import sys
import time
from pathlib import Path

from acres_rl.daemon.child import take_a_trainer_s_environment
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.protocol import Client
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.evaluation import completed
from acres_rl.sim.scouting.farm.building import cached_farm
from acres_rl.sim.scouting.farm.survey import read_survey
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.workers import Workers

from bench import options, scratch_daemon

TURNS, UPDATES_A_TURN, TIMED_STEPS = 60, 8, 2**19


class Bare:
    def __init__(self, farm: str | None, environments: int = 1024) -> None:
        config, workers = (
            override(Config(), {"farm.file": farm or "", "env.num_envs": environments}),
            Workers(),
        )
        task = ScoutingTask(cached_farm(read_survey(config.farm), config.farm), config, workers)
        self.learner, self.numbers = PpoLearner(task, config, workers, time.perf_counter), itertools.count(1)
        self.samples = environments * config.ppo.rollout_steps
        self.step_us(1)

    def step_us(self, updates: int) -> float:
        began = time.perf_counter()
        for index in itertools.islice(self.numbers, updates):
            completed(self.learner.update(index))
        return 1e6 * (time.perf_counter() - began) / (updates * self.samples)


def overhead(client: Client, farm: str | None) -> None:
    """The two take turns at the very same updates, since the machine's speed drifts."""
    bare, ratios = Bare(farm), []
    began = time.perf_counter()
    client.start("a", farm=farm, set={"curriculum.stages.0.min_env_steps": 10**9})
    client.wait("a", env_steps=1)
    print(f"warm start to the first update: {time.perf_counter() - began:.1f} s")
    for _ in range(TURNS):
        before = client.pause("a")
        bare_us = bare.step_us(UPDATES_A_TURN)
        client.resume("a")
        first = client.wait("a", env_steps=before.env_steps + 1)
        began = time.perf_counter()
        last = client.wait("a", env_steps=first.env_steps + UPDATES_A_TURN * bare.samples)
        ratios.append(1e6 * (time.perf_counter() - began) / (last.env_steps - first.env_steps) / bare_us)
    added, error = statistics.geometric_mean(ratios) - 1, statistics.stdev(ratios) / TURNS**0.5
    print(f"the daemon adds {added:.1%}, with a standard error of {error:.1%}")
    print(f"the trainer holds {last.memory_bytes / 1e9:.2f} GB")
    seconds = []
    for _ in range(10):
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("acres"), "ctl", "a", "status"], check=True, capture_output=True
        )
        seconds.append(time.perf_counter() - began)
    print(f"`acres ctl a status` in training: {statistics.median(seconds):.2f} s, {max(seconds):.2f} at most")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("others", nargs="*", help="further farms, for the cost of a step")
    given = parser.parse_args()
    with scratch_daemon() as client:
        overhead(client, given.farm)
    sizes = [(given.farm, count) for count in (256, 1024, 4096, 16_384)] + [
        (farm, 1024) for farm in given.others
    ]
    for farm, count in sizes:
        bare = Bare(farm, count)
        cost_us = bare.step_us(max(TIMED_STEPS // bare.samples, 1))
        print(f"{Path(farm or 'built-in').name}, {count} environments: {cost_us:.2f} µs a step", flush=True)


if __name__ == "__main__":
    take_a_trainer_s_environment()
    main()
