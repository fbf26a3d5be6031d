"""The task and the drivers that `acres eval` names."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from acres_rl.daemon.checkpoints import load_checkpoint
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.learners.hardware import use_single_threaded_operators
from acres_rl.learners.kinds import driver_for
from acres_rl.protocol import places
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.task import Driver, Task, TaskSpec
from acres_rl.sim.tasks import open_task
from acres_rl.sim.workers import Workers


def line_up(
    run: str, checkpoint: str, others: Sequence[str], farm_file: Path | None, sample: bool
) -> tuple[Task, list[Driver]]:
    use_single_threaded_operators()
    folder = RunFolder.existing(places.runs_folder(), run)
    config = folder.read_config()
    if farm_file and config.task != "scouting":
        raise bad_input(f"{run} drives the {config.task}, which has no farm. Leave --farm out.")
    # A run with no checkpoint may have no farm yet either, and this says so more clearly.
    folder.find_checkpoint(checkpoint)
    workers = Workers(config.env.workers)
    task = (
        ScoutingTask(_other_farm(config, farm_file), config, workers)
        if farm_file
        else open_task(config, folder.data, workers)
    )
    drivers = [_policy(task.spec, "policy", run, checkpoint, sample)]
    for name in dict.fromkeys(others):
        other_run, _, choice = name.partition("@")
        drivers.append(
            task.reference_driver()
            if name == "reference"
            else _policy(task.spec, name, other_run, choice or "latest", sample)
        )
    return task, drivers


def _policy(spec: TaskSpec, name: str, run: str, choice: str, sample: bool) -> Driver:
    config, _, learner = load_checkpoint(
        RunFolder.existing(places.runs_folder(), run).find_checkpoint(choice)
    )
    if config.task != spec.name:
        raise bad_input(f"{name} is a policy for {config.task}, and cannot drive in {spec.name}.")
    if sample and config.learner != "ppo":
        raise bad_input(f"{run} imitates, and has no actions to sample. Leave --sample out.")
    return driver_for(spec, config, learner["policy"], name, sample)


def _other_farm(config: Config, file: Path) -> Farm:
    from acres_rl.sim.scouting.farm.building import cached_farm
    from acres_rl.sim.scouting.farm.survey import read_survey

    # What picks a farm out of one file says nothing about another file.
    is_same_file = str(file.resolve()) == config.farm.file
    settings = replace(config.farm, file=str(file), layers=(), name_attribute="", area=(), home=())
    settings = config.farm if is_same_file else settings
    return cached_farm(read_survey(settings), settings)
