"""Driving one episode in each environment to its end, and scoring the lot."""

from collections.abc import Generator
from typing import TypeVar

import msgspec
import numpy as np

from acres_rl.sim import stepping
from acres_rl.sim.arrays import Integers
from acres_rl.sim.task import Driver, Outcomes, Simulator, TaskSpec

Result = TypeVar("Result")


def drive_to_the_end(simulator: Simulator, driver: Driver) -> Generator[int, None, Outcomes]:
    """Yields the number of episodes that have ended, after each step."""
    stepping.begin(simulator)
    ended = 0
    while ended < len(simulator.state):
        ended += len(stepping.advance(simulator, driver.act(simulator.observation), restart=False).ended)
        yield ended
    return simulator.outcomes(simulator.state)


def completed(work: Generator[object, None, Result]) -> Result:
    """Runs pausable work without a pause."""
    while True:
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


class Scores(msgspec.Struct):
    """A driver's results. The intervals are 95 %: Wilson's for success, Student's for the means."""

    episodes: int
    successes: int
    means: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    endings: dict[str, int]


def score(spec: TaskSpec, outcomes: Outcomes) -> Scores:
    from scipy import stats

    episodes = len(outcomes.ending)
    successes = int(spec.ends_as("success", outcomes.ending).sum())
    wilson = stats.binomtest(successes, episodes).proportion_ci(method="wilson")
    intervals = {"success": (float(wilson.low), float(wilson.high))}
    if episodes > 1:
        margins = stats.t.ppf(0.975, episodes - 1) * stats.sem(outcomes.measures, axis=0)
        for name, mean, margin in zip(spec.measures, outcomes.measures.mean(axis=0), margins):
            intervals[name] = (float(mean - margin), float(mean + margin))
    return Scores(episodes, successes, means(spec, outcomes), intervals, ending_counts(spec, outcomes.ending))
