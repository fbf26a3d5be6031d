"""The episodes that `acres eval` drives: transits and loops."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import StageSettings
from acres_rl.sim.scouting.farm import paths
from acres_rl.sim.scouting.farm.paths import Course
from acres_rl.sim.scouting.task import ScoutingTask


class Suite(NamedTuple):
    courses: dict[str, list[Course]]
    notices: list[str]


def suite_of(task: ScoutingTask, split: str, field_names: Sequence[str], transits: int) -> Suite:
    """Takes the split's transits, and both ways round the named fields, or else round the split's."""
    fields = [_field_named(task, name) for name in field_names] or task.fields(split)
    notices = [] if fields else [f"The farm has no {split} field, so the loops are those of all fields."]
    courses = {
        "transits": task.transits(split, transits, StageSettings("").home_share),
        "loops": paths.laps(task.farm, fields or task.fields("all")),
    }
    return Suite({kind: some for kind, some in courses.items() if some}, notices)


def _field_named(task: ScoutingTask, name: str) -> int:
    names = [field.name for field in task.farm.report.fields]
    if name not in names:
        close = ", ".join(difflib.get_close_matches(name, names, cutoff=0))
        raise bad_input(f"The farm has no reachable field {name!r}. The nearest names are {close}.")
    return names.index(name)
