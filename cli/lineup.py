"""The drivers that `acres eval` names, each with the task as it sees it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from acres_rl.daemon.checkpoints import Checkpoint, load_checkpoint
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.learners.hardware import device_here, use_single_threaded_operators
from acres_rl.learners.kinds import driver_for
from acres_rl.protocol import places
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import Config
from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.comparison import Entrant, Result, Scores
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.task import ScoutingTask
from acres_rl.sim.steered import steered
from acres_rl.sim.task import Task
from acres_rl.sim.tasks import open_task
from acres_rl.sim.workers import Workers

BUILT_IN = "builtin"
# Whether each is behind the shield.
REFERENCES = {"reference": True, "reference_unshielded": False}
# All drivers meet the world of one run. The rest of a configuration is its driver's own.
WORLD_SECTIONS = ("farm", "vehicle", "sensors", "randomisation", "slalom")
FILE_SETTINGS = ("layers", "roles", "crs", "swap_axes", "name_attribute", "area", "home")
OWN_ENV_SETTINGS = ("rewards", "launch_hold", "shield", "path_through", "path_lookahead")


class Evaluation(NamedTuple):
    """`draw` takes a title and a folder, and gives the report's line for its picture."""

    title: str
    notices: list[str]
    scores: dict[str, Scores]
    lines: list[str]
    episodes: Iterable[Result]
    draw: Callable[[str, Path], str] | None = None


class Manner(NamedTuple):
    """How the drivers drive. Each of `alphas` makes an entrant of the run's own policy."""

    sample: bool = False
    alphas: Sequence[float] = ()
    lookahead: str = "policy"


def line_up(
    run: str, checkpoint: str, others: Sequence[str], farm_file: Path | None, manner: Manner
) -> list[Entrant]:
    use_single_threaded_operators()
    folder = RunFolder.existing(places.runs_folder(), run)
    config = folder.read_config()
    if farm_file and config.task != "scouting":
        raise bad_input(f"{run} drives the {config.task}, which has no farm. Leave --farm out.")
    if manner.alphas and not config.residual.enabled:
        raise bad_input(f"{run} is no residual policy, so it has no gain. Leave --alpha out.")
    # A run with no checkpoint may have no farm yet either, and this says so more clearly.
    folder.find_checkpoint(checkpoint)
    workers = Workers(config.env.workers)
    task = (
        ScoutingTask(_other_farm(config, farm_file), config, workers)
        if farm_file
        else open_task(config, folder.data(config), workers)
    )
    stable = _Stable(task, config, workers, manner)
    alphas = list(dict.fromkeys(manner.alphas))
    entrants = [
        stable.policy(f"policy, alpha {alpha:g}" if alphas[1:] else "policy", run, checkpoint, alpha)
        for alpha in alphas
    ] or [stable.policy("policy", run, checkpoint)]
    for name, (other_run, choice) in named_runs(others).items():
        if name in REFERENCES and not task.spec.controls:
            continue
        entrants.append(
            stable.reference(name) if name in REFERENCES else stable.policy(name, other_run, choice)
        )
    return entrants


def named_runs(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Gives the run and the checkpoint of each RUN@CHECKPOINT. A run may itself be called `policy`."""
    parts = {"policy@latest" if name == "policy" else name: name.partition("@") for name in names}
    return {label: (run, choice or "latest") for label, (run, _, choice) in parts.items()}


def checkpoint_of(name: str, run: str, choice: str, world: Config) -> tuple[RunFolder, Checkpoint]:
    folder = RunFolder.existing(places.runs_folder(), run)
    checkpoint = load_checkpoint(folder.find_checkpoint(choice))
    own, wanted = (one.env.gym_id if one.task == "gym" else one.task for one in (checkpoint.config, world))
    if own != wanted:
        raise bad_input(f"{name} is a policy for {own}, and cannot drive in {wanted}.")
    return folder, checkpoint


class _Stable(NamedTuple):
    task: Task
    config: Config
    workers: Workers
    manner: Manner

    def reference(self, name: str) -> Entrant:
        task, env = self.task, replace(self.config.env, shield=REFERENCES[name], path_through=True)
        if isinstance(task, ScoutingTask):
            task = self._task_for(replace(self.config, env=env))
        driver = steered(task).reference_driver()
        driver.name = name
        return Entrant(task, driver)

    def policy(self, name: str, run: str, choice: str, alpha: float | None = None) -> Entrant:
        _, (config, _, learner) = checkpoint_of(name, run, choice, self.config)
        if self.manner.sample and config.learner != "ppo":
            raise bad_input(f"{run} imitates, and has no actions to sample. Leave --sample out.")
        if alpha is not None:
            config = replace(config, residual=replace(config.residual, alpha=alpha))
        task, device = self._task_for(config), device_here(config.device)
        return Entrant(
            task, driver_for(task.spec, config, learner["policy"], name, self.manner.sample, device)
        )

    def _task_for(self, own: Config) -> Task:
        if not isinstance(self.task, ScoutingTask):
            return self.task
        kept = {name: getattr(own.env, name) for name in OWN_ENV_SETTINGS}
        if self.manner.lookahead != "policy":
            kept["path_lookahead"] = self.manner.lookahead == "on"
            kept["path_through"] |= kept["path_lookahead"]
        # Training's own endings do not apply, and the check of their penalty need not either.
        env = replace(self.config.env, stall_s=0.0, num_envs=own.env.num_envs, **kept)
        world = {section: getattr(self.config, section) for section in WORLD_SECTIONS}
        return ScoutingTask(self.task.farm, replace(own, env=env, **world), self.workers)


def _other_farm(config: Config, file: Path) -> Farm:
    from acres_rl.sim.scouting.farm.building import cached_farm
    from acres_rl.sim.scouting.farm.survey import read_survey

    # What picks a farm out of one file says nothing about another file.
    is_same_file = str(file.resolve()) == config.farm.file
    name = "" if str(file) == BUILT_IN else str(file)
    usual = {key: getattr(FarmSettings(), key) for key in FILE_SETTINGS}
    settings = replace(config.farm, file=name, **usual)
    settings = config.farm if is_same_file else settings
    return cached_farm(read_survey(settings), settings)
