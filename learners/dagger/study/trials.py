"""Running the study's rows over several seeds, in a process for each core."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from acres_rl.learners.dagger.rounds import Rounds
from acres_rl.learners.dagger.study.recipes import Changes, Row
from acres_rl.protocol.settings import loading
from acres_rl.sim import evaluation
from acres_rl.sim.slalom.simulator import step_limit
from acres_rl.sim.slalom.task import SlalomTask

Measures = dict[str, float]


class Trial(NamedTuple):
    """One seed of the rows that share their changes. A seed draws the demonstrations and all else."""

    changes: Changes
    seed: int
    rows: list[Row]


def trials_of(rows: Iterable[Row], seeds: Sequence[int]) -> list[Trial]:
    sharing: dict[str, list[Row]] = {}
    for row in rows:
        sharing.setdefault(repr(row.changes), []).append(row)
    return [Trial(some[0].changes, seed, some) for some in sharing.values() for seed in seeds]


def run_all(trials: Sequence[Trial]) -> Iterator[dict[str, Measures]]:
    """The first runs here, so that the other processes start with its kernels."""
    yield run(trials[0])
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("fork")) as pool:
        yield from pool.map(run, trials[1:])


def run(trial: Trial) -> dict[str, Measures]:
    results: dict[str, Measures] = {}
    for number, (rounds, crashes) in enumerate(rounds_of(trial.changes, trial.seed)):
        if due := [row.name for row in trial.rows if row.round == number]:
            outcomes, measures, _ = evaluation.completed(rounds.judge())
            scores = evaluation.means(SlalomTask.spec, outcomes)
            config = rounds.config
            setting = {"step_limit": step_limit(float(config.slalom.posts)), "demonstration_crashes": crashes}
            if config.dagger.labeller in ("simulated_late", "simulated_takeover"):
                setting["reaction_s"] = config.dagger.simulated.reaction_s
            results |= dict.fromkeys(due, scores | measures | setting | {"runs": len(outcomes.ending)})
        if len(results) == len(trial.rows):
            break
    return results


def rounds_of(changes: Changes, seed: int) -> Iterator[tuple[Rounds, float]]:
    """Gives the learner after each fit, and the share of demonstrations that touched a post."""
    config = loading.override(
        loading.configure(loading.read_differences("dagger_slalom")), {**changes, "seed": seed}
    )
    rounds = Rounds(SlalomTask(config.slalom), config, config.curriculum.stages[0])
    shown = evaluation.completed(rounds.demonstrate()).outcomes
    while True:
        evaluation.completed(rounds.fit())
        yield rounds, float(SlalomTask.spec.ends_as("failure", shown.ending).mean())
        evaluation.completed(rounds.collect())
