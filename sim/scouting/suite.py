"""The episodes that `acres eval` drives: transits and loops."""

import difflib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import StageSettings
from acres_rl.sim.scouting.farm import paths
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.task import Simulator

NOISE_SCALES = {"off": {"": 0.0}, "on": {"": 1.0}, "both": {", no noise": 0.0, ", noise": 1.0}}
MAX_EPISODES = 100_000


class Suite(NamedTuple):
    trials: dict[str, Callable[[], Simulator]]
    notices: list[str]


def suite_of(
    task: ScoutingTask, split: str, field_names: Sequence[str], transits: int, runs: int, noise: str
) -> Suite:
    """Takes the split's transits, and both ways round the named fields, or else round the split's."""
    fields = [_field_named(task, name) for name in field_names] or task.fields(split)
    notices = [] if fields else [f"The farm has no {split} field, so the loops are those of all fields."]
    loops = paths.laps(task.farm, fields or task.fields("all"))
    if (episodes := runs * (transits + len(loops))) > MAX_EPISODES:
        raise bad_input(
            f"That is {episodes:,} episodes; the limit is {MAX_EPISODES:,}. Lower --runs or --transits."
        )
    kinds = {"transits": task.transits(split, transits, StageSettings("").home_share), "loops": loops}
    trials: dict[str, Callable[[], Simulator]] = {
        kind + label: partial(task.judging, courses, runs, scale)
        for kind, courses in kinds.items()
        for label, scale in NOISE_SCALES[noise].items()
        if courses
    }
    return Suite(trials, notices)


def _field_named(task: ScoutingTask, name: str) -> int:
    names = [field.name for field in task.farm.report.fields]
    if name not in names:
        close = ", ".join(difflib.get_close_matches(name, names, cutoff=0))
        raise bad_input(f"The farm has no reachable field {name!r}. The nearest names are {close}.")
    return names.index(name)
