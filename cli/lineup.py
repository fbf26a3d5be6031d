"""The task and the drivers that `acres eval` names."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from acres_rl.daemon.checkpoints import load_checkpoint
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.learners.hardware import use_single_threaded_operators
from acres_rl.learners.policy import PolicyDriver
from acres_rl.protocol import places
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.task import Driver
from acres_rl.sim.workers import Workers


def line_up(
    run: str, checkpoint: str, others: Sequence[str], farm_file: Path | None, sample: bool
) -> tuple[ScoutingTask, list[Driver]]:
    use_single_threaded_operators()
    folder = RunFolder.existing(places.runs_folder(), run)
    config = folder.read_config()
    drivers: list[Driver] = [_policy("policy", run, checkpoint, sample)]
    farm = _other_farm(config, farm_file) if farm_file else Farm.load(folder.data)
    task = ScoutingTask(farm, config, Workers(config.env.workers))
    for name in dict.fromkeys(others):
        other_run, _, choice = name.partition("@")
        is_reference = name == "reference"
        drivers.append(
            task.reference_driver() if is_reference else _policy(name, other_run, choice or "latest", sample)
        )
    return task, drivers


def _policy(name: str, run: str, choice: str, sample: bool) -> PolicyDriver:
    checkpoint = load_checkpoint(RunFolder.existing(places.runs_folder(), run).find_checkpoint(choice))
    return PolicyDriver(SPEC, checkpoint.config.network, checkpoint.learner["network"], name, sample)


def _other_farm(config: Config, file: Path) -> Farm:
    from acres_rl.sim.scouting.farm.building import cached_farm
    from acres_rl.sim.scouting.farm.survey import read_survey

    # What picks a farm out of one file says nothing about another file.
    is_same_file = str(file.resolve()) == config.farm.file
    settings = replace(config.farm, file=str(file), layers=(), name_attribute="", area=(), home=())
    settings = config.farm if is_same_file else settings
    return cached_farm(read_survey(settings), settings)
