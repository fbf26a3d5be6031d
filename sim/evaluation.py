"""Driving one episode in each environment to its end, and scoring the lot."""

from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from acres_rl.sim import stepping
from acres_rl.sim.arrays import Integers
from acres_rl.sim.task import Driver, Outcomes, Simulator, TaskSpec

Result = TypeVar("Result")


def drive_to_the_end(simulator: Simulator, driver: Driver) -> Generator[None, None, Outcomes]:
    """Yields after each step, where a pause is safe."""
    stepping.begin(simulator)
    ended = 0
    while ended < len(simulator.state):
        ended += len(stepping.advance(simulator, driver.act(simulator.observation), restart=False).ended)
        yield
    return simulator.outcomes(simulator.state)


def completed(
    work: Generator[object, None, Result], between_steps: Callable[[], None] = lambda: None
) -> Result:
    """Runs pausable work to its end."""
    while True:
        between_steps()
        try:
            next(work)
        except StopIteration as end:
            result: Result = end.value
            return result


def means(spec: TaskSpec, outcomes: Outcomes) -> dict[str, float]:
    """Gives the success rate, the mean return and the mean of each of the task's measures."""
    return {
        "success": float(spec.ends_as("success", outcomes.ending).mean()),
        "return": float(outcomes.terms.sum(axis=1).mean()),
        **dict(zip(spec.measures, outcomes.measures.mean(axis=0).tolist())),
    }


def ending_counts(spec: TaskSpec, codes: Integers) -> dict[str, int]:
    counts = np.bincount(codes, minlength=len(spec.endings))
    return {ending.name: int(count) for ending, count in zip(spec.endings, counts)}
