"""Several drivers on the same episodes, with intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from acres_rl.sim import evaluation
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.suites import Trial
from acres_rl.sim.task import Driver, Outcomes, Simulator, Task, TaskSpec

# These are JSON for users, whose keys are the task's own measures.
Scores = dict[str, Any]
Result = dict[str, str | float]

YARDSTICK = "reference"


class Entrant(NamedTuple):
    """A driver, and the task as it sees it: with its own inputs, and behind its own shield."""

    task: Task
    driver: Driver


class Comparison(NamedTuple):
    """Each driver's scores over the trials that count, with each trial's under `trials`; a row an episode."""

    spec: TaskSpec
    scores: dict[str, Scores]
    episodes: list[Result]


def compare(trials: Mapping[str, Trial], entrants: Sequence[Entrant]) -> Comparison:
    spec, episodes = entrants[0].task.spec, list[Result]()
    outcomes: dict[str, dict[str, Outcomes]] = {driver.name: {} for _, driver in entrants}
    for task, driver in entrants:
        for name, trial in trials.items():
            simulator = trial.open(task)
            outcomes[driver.name][name] = ended = evaluation.completed(
                evaluation.drive_to_the_end(simulator, driver)
            )
            episodes += [{"driver": driver.name, "trial": name, **row} for row in _rows(simulator, ended)]

    def scores_on(names: Sequence[str], driver: str) -> Scores:
        kinds = [trial.kind for trial in trials.values()]
        slots = ((trials[name], np.arange(len(outcomes[driver][name].ending))) for name in names)
        courses = np.concatenate(
            [slot % one.courses * len(kinds) + kinds.index(one.kind) for one, slot in slots]
        )
        own, rival = (
            Outcomes(*map(np.concatenate, zip(*(outcomes[who][name] for name in names))))
            for who in (driver, YARDSTICK if YARDSTICK in outcomes else driver)
        )
        against = {"against_reference": differences(spec, own, rival, courses)}
        return score(spec, own, courses) | (against if YARDSTICK in outcomes.keys() - {driver} else {})

    counted = [name for name, trial in trials.items() if not trial.apart]
    scores = {
        driver: scores_on(counted, driver) | {"trials": {name: scores_on([name], driver) for name in trials}}
        for driver in outcomes
    }
    return Comparison(spec, scores, episodes)


def score(spec: TaskSpec, outcomes: Outcomes, courses: Integers) -> Scores:
    """Gives means and 95 % intervals: Wilson's for success, and Student's over courses for the measures."""
    succeeded = spec.ends_as("success", outcomes.ending)
    return {
        "episodes": len(succeeded),
        "successes": int(succeeded.sum()),
        "success": float(succeeded.mean()),
        **dict(zip(spec.measures, outcomes.measures.mean(axis=0).tolist())),
        "intervals": {
            "success": evaluation.success_interval(succeeded),
            **_intervals(spec.measures, outcomes.measures, courses),
        },
        "endings": evaluation.ending_counts(spec, outcomes.ending),
    }


def differences(spec: TaskSpec, own: Outcomes, rival: Outcomes, courses: Integers) -> Scores:
    """Pairs each episode with the rival's of the same course and seed."""
    ours, theirs = (
        np.column_stack([spec.ends_as("success", one.ending), one.measures]) for one in (own, rival)
    )
    names, gaps = ("success", *spec.measures), ours - theirs
    return {**dict(zip(names, gaps.mean(axis=0).tolist())), "intervals": _intervals(names, gaps, courses)}


def mean_interval(values: Floats) -> tuple[float, float]:
    margin = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def _intervals(names: Sequence[str], values: Floats, courses: Integers) -> dict[str, tuple[float, float]]:
    """Episodes on one course are not independent, so each course counts once. One alone gives no interval."""
    _, course, counts = np.unique(courses, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return {}
    return {
        name: mean_interval(np.bincount(course, column) / counts) for name, column in zip(names, values.T)
    }


def _rows(simulator: Simulator, outcomes: Outcomes) -> Iterator[Result]:
    spec, places = simulator.spec, simulator.ended_at(simulator.state).tolist()
    for slot, (ending, measures) in enumerate(zip(outcomes.ending, outcomes.measures.tolist())):
        yield {
            "course": simulator.describe(simulator.state[slot : slot + 1]),
            "ending": spec.endings[ending].name,
            **dict(zip(spec.measures, measures)),
            **dict(zip(("x_m", "y_m"), places[slot])),
        }
