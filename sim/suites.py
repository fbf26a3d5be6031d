"""The episodes that `acres eval` drives: a farm's transits and loops, or runs of the slalom."""

import difflib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import StageSettings
from acres_rl.sim.scouting.farm import paths
from acres_rl.sim.scouting.task import TRANSIT_SEEDS, ScoutingTask
from acres_rl.sim.slalom.task import SlalomTask
from acres_rl.sim.task import JUDGING_SEED, Simulator, Task

NOISE_SCALES = {"off": {"": 0.0}, "on": {"": 1.0}, "both": {", no noise": 0.0, ", noise": 1.0}}
MAX_EPISODES = 100_000
SLALOM_RUNS = 200


class Suite(NamedTuple):
    title: str
    trials: dict[str, Callable[[], Simulator]]
    notices: list[str]


def suite_of(
    task: Task, split: str, field_names: Sequence[str], transits: int, runs: int, noise: str
) -> Suite:
    if isinstance(task, ScoutingTask):
        return _farm_suite(task, split, field_names, transits, runs, noise)
    assert isinstance(task, SlalomTask)
    if field_names:
        raise bad_input("The slalom has no fields. Leave --fields out.")
    _check_size(runs * SLALOM_RUNS)
    seed = (*JUDGING_SEED, TRANSIT_SEEDS[split])
    trials: dict[str, Callable[[], Simulator]] = {
        f"runs{label}": partial(task.judging, runs * SLALOM_RUNS, scale, seed)
        for label, scale in NOISE_SCALES[noise].items()
    }
    return Suite(f"the slalom of {task.settings.posts} posts, gust {noise}", trials, [])


def _farm_suite(
    task: ScoutingTask, split: str, field_names: Sequence[str], transits: int, runs: int, noise: str
) -> Suite:
    """Takes the split's transits, and both ways round the named fields, or else round the split's."""
    fields = [_field_named(task, name) for name in field_names] or task.fields(split)
    notices = [] if fields else [f"The farm has no {split} field, so the loops are those of all fields."]
    loops = paths.laps(task.farm, fields or task.fields("all"))
    _check_size(runs * (transits + len(loops)))
    kinds = {"transits": task.transits(split, transits, StageSettings("").home_share), "loops": loops}
    trials: dict[str, Callable[[], Simulator]] = {
        kind + label: partial(task.judging, courses, runs, scale)
        for kind, courses in kinds.items()
        for label, scale in NOISE_SCALES[noise].items()
        if courses
    }
    title = f"{task.farm.report.name}, {', '.join(field_names) or split}, sensor noise {noise}"
    return Suite(title, trials, notices)


def _check_size(episodes: int) -> None:
    if episodes > MAX_EPISODES:
        raise bad_input(
            f"That is {episodes:,} episodes; the limit is {MAX_EPISODES:,}. Lower --runs or --transits."
        )


def _field_named(task: ScoutingTask, name: str) -> int:
    names = [field.name for field in task.farm.report.fields]
    if name not in names:
        close = ", ".join(difflib.get_close_matches(name, names, cutoff=0))
        raise bad_input(f"The farm has no reachable field {name!r}. The nearest names are {close}.")
    return names.index(name)
