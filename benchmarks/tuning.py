"""Searches for the reference driver's gains, for the cost J on training fields.

It is the cross-entropy method, with new seeds for each generation, so that no single failure decides it.
It drives missions in segments, which is many times quicker. A failed segment is charged as a failed mission.
"""

import argparse

import numpy as np
from msgspec.structs import replace

from acres_rl.protocol.settings.drivers import ReferenceSettings
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation
from acres_rl.sim.scouting.farm.building import cached_farm
from acres_rl.sim.scouting.farm.survey import read_survey
from acres_rl.sim.scouting.reference import ReferenceDriver
from acres_rl.sim.scouting.simulator import FAILURE_TIME_FACTOR
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.workers import Workers

MISSIONS = 24
STAGE = StageSettings(
    "tuning", missions="segment", max_fields=8, plans=MISSIONS, conditions=("dry", "wet", "hardware_shift")
)
# Each gain's first mean and deviation. They are plain pure pursuit, not the defaults that the search gave.
START = {
    "lookahead_m": (1.5, 0.6),
    "lookahead_s": (0.6, 0.2),
    "pivot_m": (1.2, 0.5),
    "yaw_gain": (0.3, 0.3),
    "lateral_mps2": (2.6, 0.4),
    "braking_mps2": (2.2, 0.6),
    "reaction_s": (0.3, 0.2),
}
POPULATION, KEPT, LEAST_GAIN = 16, 5, 0.01


class Farm:
    def __init__(self, file: str) -> None:
        config = override(Config(), {"farm.file": file, "env.shield": True})
        self._task = ScoutingTask(cached_farm(read_survey(config.farm), config.farm), config, Workers())
        self._roster = self._task.roster(self._task.courses.training(STAGE)[0].courses)

    def cost(self, gains: ReferenceSettings, seed: int) -> float:
        """Gives J for each nominal second."""
        task, nominal_s = self._task, self._roster.bank.routes["nominal_s"].sum()
        driver = ReferenceDriver(gains, task.config.vehicle)
        outcomes = evaluation.completed(
            evaluation.drive_to_the_end(task.judging(self._roster, STAGE, seed=(seed,)), driver)
        )
        failures = (~task.spec.ends_as("success", outcomes.ending)).sum()
        cost = outcomes.measures[:, task.spec.measures.index("cost")].sum()
        cost += failures * (FAILURE_TIME_FACTOR - 1) * nominal_s / MISSIONS
        return float(cost / nominal_s / len(STAGE.conditions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farm", action="append", default=[""], help="a farm beside the built-in one")
    parser.add_argument("--generations", type=int, default=10)
    arguments = parser.parse_args()
    farms = list(map(Farm, arguments.farm))
    random, (mean, deviation) = np.random.default_rng(0), np.transpose(list(START.values()))
    for generation in range(arguments.generations):
        drawn = random.normal(mean, deviation, (POPULATION, len(START))).clip(min=LEAST_GAIN)
        gains = [replace(ReferenceSettings(), **dict(zip(START, row))) for row in drawn.tolist()]
        costs = np.array([[farm.cost(one, generation) for farm in farms] for one in gains]).mean(axis=1)
        best = drawn[costs.argsort()[:KEPT]]
        # Measured from the old mean, the deviation stays wide along a slope.
        deviation = (deviation + np.sqrt(((best - mean) ** 2).mean(axis=0))) / 2
        mean = best.mean(axis=0)
        print(dict(zip(START, mean.round(2).tolist())), f"J {np.sort(costs)[:KEPT].mean():.4f}", flush=True)


if __name__ == "__main__":
    main()
