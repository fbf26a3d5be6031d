"""Finding the task that a configuration names. Checking its data is quick and compiles nothing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from acres_rl.protocol.files import link_file, replace_file
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.task import Task
from acres_rl.sim.workers import Workers

if TYPE_CHECKING:
    from acres_rl.sim.scouting.farm.survey import Survey

# Writes a run's own copy of its data to a path, and says now and then what it is doing.
Build = Callable[[Path, Callable[[str], None]], None]


def check_data(config: Config) -> Build | None:
    """Reads the user's data, or refuses it. Returns the slow part, if any."""
    if config.task == "slalom":
        return None
    if config.task == "gym":
        from acres_rl.sim.gym_task.processes import Worker

        Worker(config.env, 1).ready()
        return None
    if config.task == "urban":
        from acres_rl.sim.urban.logs.finding import check_usable

        check_usable(config.logs.folder)
        return partial(_copy_logs, config.logs.folder)
    from acres_rl.sim.scouting.farm.survey import read_survey

    return partial(_build_farm, read_survey(config.farm), config)


def open_task(config: Config, data: Path, workers: Workers) -> Task:
    if config.task == "slalom":
        from acres_rl.sim.slalom.task import SlalomTask

        return SlalomTask(config.slalom)
    if config.task == "gym":
        from acres_rl.sim.gym_task.task import GymTask

        return GymTask(config, workers)
    if config.task == "urban":
        from acres_rl.sim.urban.logs.store import Store
        from acres_rl.sim.urban.task import UrbanTask

        return UrbanTask(Store(data), config)
    from acres_rl.sim.scouting.farm.farm import Farm
    from acres_rl.sim.scouting.task import ScoutingTask

    return ScoutingTask(Farm.load(data), config, workers)


def _build_farm(survey: "Survey", config: Config, path: Path, tell: Callable[[str], None]) -> None:
    tell("building the farm")
    from acres_rl.sim.scouting.farm.building import kept_farm

    replace_file(path, kept_farm(survey, config.farm).npz)


def _copy_logs(folder: str, path: Path, tell: Callable[[str], None]) -> None:
    tell("reading the logs")
    from acres_rl.sim.urban.logs.conversion import converted

    link_file(
        converted(folder, lambda done, count: tell(f"reading the logs, {done:,} of {count:,}")).path, path
    )
