"""Finding the task that a configuration names. Checking its data is quick and loads no compiler."""

from collections.abc import Callable
from pathlib import Path

from acres_rl.protocol.settings.training import Config
from acres_rl.sim.task import Task
from acres_rl.sim.workers import Workers


def check_data(config: Config) -> Callable[[], bytes] | None:
    """Reads the user's data, or refuses it. Returns the slow part, if any: making the run's own copy."""
    if config.task == "slalom":
        return None
    from acres_rl.sim.scouting.farm.survey import read_survey

    survey = read_survey(config.farm)

    def build() -> bytes:
        from acres_rl.sim.scouting.farm.building import cached_farm

        return cached_farm(survey, config.farm).to_bytes()

    return build


def open_task(config: Config, data: Path, workers: Workers) -> Task:
    if config.task == "slalom":
        from acres_rl.sim.slalom.task import SlalomTask

        return SlalomTask(config.slalom)
    from acres_rl.sim.scouting.farm.farm import Farm
    from acres_rl.sim.scouting.task import ScoutingTask

    return ScoutingTask(Farm.load(data), config, workers)
