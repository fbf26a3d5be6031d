"""Several drivers on the same episodes, with intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from acres_rl.protocol import wording
from acres_rl.sim import evaluation
from acres_rl.sim.arrays import Floats
from acres_rl.sim.task import Driver, Outcomes, Simulator, TaskSpec

# These are JSON for users, whose keys are the task's own measures.
Scores = dict[str, Any]
Result = dict[str, str | float]


class Comparison(NamedTuple):
    """Each driver's scores over all trials, with each trial's under `trials`; and a row an episode."""

    spec: TaskSpec
    scores: dict[str, Scores]
    episodes: list[Result]


def compare(trials: Mapping[str, Callable[[], Simulator]], drivers: Sequence[Driver]) -> Comparison:
    """Each trial makes a new simulator, always seeded alike."""
    scores, episodes = {}, list[Result]()
    for driver in drivers:
        outcomes = {}
        for trial, make_simulator in trials.items():
            simulator = make_simulator()
            spec = simulator.spec
            outcomes[trial] = evaluation.completed(evaluation.drive_to_the_end(simulator, driver))
            episodes += [
                {"driver": driver.name, "trial": trial, **row} for row in _rows(simulator, outcomes[trial])
            ]
        together = Outcomes(*map(np.concatenate, zip(*outcomes.values())))
        by_trial = {trial: score(spec, some) for trial, some in outcomes.items()}
        scores[driver.name] = {**score(spec, together), "trials": by_trial}
    return Comparison(spec, scores, episodes)


def score(spec: TaskSpec, outcomes: Outcomes) -> Scores:
    """Gives means and 95 % intervals: Wilson's for success, and Student's for the measures."""
    episodes = len(outcomes.ending)
    succeeded = spec.ends_as("success", outcomes.ending)
    intervals = {"success": evaluation.success_interval(succeeded)}
    if episodes > 1:
        intervals |= dict(zip(spec.measures, map(mean_interval, outcomes.measures.T)))
    return {
        "episodes": episodes,
        "successes": int(succeeded.sum()),
        **evaluation.means(spec, outcomes),
        "intervals": intervals,
        "endings": evaluation.ending_counts(spec, outcomes.ending),
    }


def mean_interval(values: Floats) -> tuple[float, float]:
    margin = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def as_markdown(comparison: Comparison) -> list[str]:
    spec = comparison.spec
    rows = [["trial", "driver", "success", "95 % interval", *spec.measures]]
    failures = []
    for trial in next(iter(comparison.scores.values()))["trials"]:
        for driver, overall in comparison.scores.items():
            scores = overall["trials"][trial]
            success = (
                f"{scores['successes']}/{scores['episodes']}",
                wording.interval(*scores["intervals"]["success"]),
            )
            rows.append([trial, driver, *success, *(f"{scores[name]:.2f}" for name in spec.measures)])
            counts = [(scores["endings"][ending.name], ending) for ending in spec.endings]
            if failed := [
                f"{count} {ending.name}" for count, ending in counts if count and ending.kind != "success"
            ]:
                failures.append(f"- {driver} on {trial}: {', '.join(failed)}")
    return [*markdown_table(rows), "", "Failures:", *failures] if failures else markdown_table(rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |" for row in ruled]


def _rows(simulator: Simulator, outcomes: Outcomes) -> Iterator[Result]:
    spec = simulator.spec
    for slot, (ending, measures) in enumerate(zip(outcomes.ending, outcomes.measures.tolist())):
        yield {
            "course": simulator.describe(simulator.state[slot : slot + 1]),
            "ending": spec.endings[ending].name,
            **dict(zip(spec.measures, measures)),
        }
