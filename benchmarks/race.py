"""Training time from random weights to 95 % on transits, beside Stable-Baselines3.

Now and then, off the clock, the mean action drives 200 transits that training never sees.
"""

import itertools
import math
import random
import statistics
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from acres_rl.daemon.child import take_a_trainer_s_environment
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation
from acres_rl.sim.scouting.farm.building import cached_farm
from acres_rl.sim.scouting.farm.survey import read_survey
from acres_rl.sim.scouting.spec import SUCCESS
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.workers import Workers

from bench import options
from peer import scouting_peer

TRANSITS, MOST_FAILED, JUDGED_EVERY_STEPS = 200, 10, 16_384


class Settings(NamedTuple):
    """`own_choice` is `ppo.clip_apart` for ACRES, and tanh in place of ReLU for the peer."""

    environments: int
    rollout: int
    minibatch: int
    epochs: int
    learning_rate: float
    gamma: float
    clip: float
    entropy: float
    width: int
    own_choice: bool

    def changes(self) -> dict[str, object]:
        return {
            "env.num_envs": self.environments,
            "ppo.rollout_steps": self.rollout // self.environments,
            "ppo.minibatches": self.rollout // self.minibatch,
            "ppo.epochs": self.epochs,
            "ppo.learning_rate": self.learning_rate,
            "ppo.gamma": self.gamma,
            "ppo.clip": self.clip,
            "ppo.entropy_weight": self.entropy,
            "network.hidden": [self.width] * 2,
            "ppo.clip_apart": self.own_choice,
        }


CHOICES = (
    (64, 128, 256, 512),
    (2048, 4096, 8192, 16_384),
    (512, 1024, 2048),
    (2, 3, 4),
    (1.5e-3, 3e-3, 6e-3),
    (0.95, 0.97, 0.99),
    (0.2, 0.35),
    (0.001, 0.01),
    (32, 64),
    (False, True),
)
# Each round of a search keeps this many settings, and tries each on this many further seeds.
ROUNDS = ((48, 2), (12, 4), (4, 10))


def own(task: ScoutingTask, config: Config, updates: int, threads: int) -> Iterator[object]:
    task = ScoutingTask(task.farm, config, workers := Workers(threads))
    learner, numbers = PpoLearner(task, config, workers, time.perf_counter), itertools.count(1)
    while True:
        yield learner.driver
        for index in itertools.islice(numbers, updates):
            evaluation.completed(learner.update(index))


def peer(
    task: ScoutingTask, config: Config, updates: int, threads: int, helped: bool = False
) -> Iterator[object]:
    model = scouting_peer(config.farm.file, config, threads, tanh=config.ppo.clip_apart, least_spreads=helped)

    class Driver:
        name = "peer"

        def act(self, observation: np.ndarray) -> np.ndarray:
            return model.predict(model.env.normalize_obs(observation), deterministic=True)[0]

    while True:
        yield Driver
        model.learn(updates * model.n_steps * model.n_envs, reset_num_timesteps=False)


TRAINERS = {"ACRES": own, "peer": peer, "helped": partial(peer, helped=True)}
# By --search, on the built-in farm. The peer then got whichever finalist was best on the race's own seeds.
BEST = {
    "ACRES": Settings(128, 2048, 512, 3, 6e-3, 0.97, 0.35, 0.01, 32, True),
    "peer": Settings(64, 2048, 512, 2, 6e-3, 0.97, 0.35, 0.01, 32, True),
    "helped": Settings(128, 4096, 512, 2, 3e-3, 0.97, 0.35, 0.001, 32, True),
}


class Result(NamedTuple):
    seconds: float
    steps: int
    passed: bool

    def __str__(self) -> str:
        return f"{'over ' * (not self.passed)}{self.seconds:.2f} s ({self.steps:,})"


@cache
def judging_task(farm: str) -> ScoutingTask:
    config = override(Config(), {"farm.file": farm, "validation.transits": TRANSITS})
    return ScoutingTask(cached_farm(read_survey(config.farm), config.farm), config, Workers())


def passes(task: ScoutingTask, driver) -> bool:
    simulator = task.validation(task.config.curriculum.stages[0])
    steps = evaluation.drive_to_the_end(simulator, driver)
    return all((simulator.state["ending"] > SUCCESS).sum() <= MOST_FAILED for _ in steps)


def race(name: str, settings: Settings | None, farm: str, seed: int, threads: int, most_s: float) -> Result:
    task = judging_task(farm)
    config = override(task.config, {"seed": seed} | (settings.changes() if settings else {}))
    samples = config.env.num_envs * config.ppo.rollout_steps
    training = TRAINERS[name](task, config, updates := max(JUDGED_EVERY_STEPS // samples, 1), threads)
    next(training)
    seconds, steps, passed = 0.0, 0, False
    while not passed and seconds < most_s:
        began, driver = time.perf_counter(), next(training)
        seconds, steps = seconds + time.perf_counter() - began, steps + updates * samples
        passed = passes(task, driver())
    return Result(seconds, steps, passed)


def search(name: str, farm: str, most_s: float) -> None:
    """Halves the field again and again. A try that gives up counts double."""
    draw, seeds = random.Random(0), itertools.count(100)
    field = [*BEST.values(), *(Settings(*map(draw.choice, CHOICES)) for _ in range(ROUNDS[0][0]))]
    times: dict[Settings, list[float]] = {settings: [] for settings in field}
    for kept, tries in ROUNDS:
        field = list(dict.fromkeys(field))[:kept]
        for seed, settings in itertools.product(itertools.islice(seeds, tries), field):
            result = race(name, settings, farm, seed, 1, most_s)
            times[settings].append(result.seconds * (2 - result.passed))
        field.sort(key=lambda settings: statistics.geometric_mean(times[settings]))
        for settings in field[:4]:
            print(f"{statistics.geometric_mean(times[settings]):.2f} s: {tuple(settings)}", flush=True)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--same", action="store_true", help="give all the defaults, to compare the steps")
    parser.add_argument("--search", choices=TRAINERS, help="look for one trainer's best settings")
    parser.add_argument("--most", type=float, default=60, help="seconds after which a try gives up")
    given = parser.parse_args()
    farm = given.farm or ""
    for name in TRAINERS:
        race(name, BEST[name], farm, 0, 1, math.ulp(0))
    if given.search:
        search(given.search, farm, given.most)
        return
    for name, threads in itertools.product(TRAINERS, (2,) if given.same else (1, 2)):
        settings = None if given.same else BEST[name]
        results = [race(name, settings, farm, seed, threads, given.most) for seed in given.seeds]
        seconds, steps, _ = np.mean(results, axis=0)
        print(f"{name}, {threads} threads: {seconds:.2f} s and {steps:,.0f} steps;", *results, flush=True)


if __name__ == "__main__":
    take_a_trainer_s_environment()
    main()
