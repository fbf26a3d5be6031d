"""A trainer's process: it checks the input, takes the run folder, and runs the trainer loop."""

import contextlib
import os
import signal
import sys
import traceback
from pathlib import Path

import msgspec

from acres_rl.daemon.labels.store import LabelStore
from acres_rl.daemon.messages import Accepted, Order, Refused, Report
from acres_rl.daemon.planning import Plan
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.daemon.trainer_link import TrainerLink
from acres_rl.protocol import wording
from acres_rl.protocol.errors import AcresError, ErrorCode, RankLostError, bad_input, is_disk_full
from acres_rl.protocol.files import replace_file
from acres_rl.protocol.requests import Stop
from acres_rl.protocol.settings.catalogue import settings_of
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import tasks
from acres_rl.sim.workers import Workers

# The daemon and a console then answer at once, even when training takes every core.
NICENESS = 10


def main(runs: str, name: str, descriptor: str) -> None:
    os.nice(NICENESS)
    folder = RunFolder(Path(runs), name)
    link = TrainerLink(int(descriptor), folder.log)
    signal.signal(signal.SIGTERM, lambda *_: link.orders.put(Order(0, Stop(name))))
    try:
        has_data = folder.data(link.plan.config).exists() and not link.plan.is_new
        build_data = None if has_data else tasks.check_data(link.plan.config)
        _check_learning(link.plan)
        lock = folder.own()
        _write_plan(link.plan, folder)
    except AcresError as error:
        link.send(Refused(error.code, error.message))
        return
    except OSError as error:
        code: ErrorCode = "disk_full" if is_disk_full(error) else "failed"
        link.send(Refused(code, f"Cannot write {folder.path}: {error.strerror}."))
        return
    with lock:
        link.send(Accepted())
        try:
            last = _train(folder, link, build_data)
        except Exception as error:
            link.log(*traceback.format_exc().splitlines())
            last = _after(error, folder)
        link.log(f"{last.state} {last.reason}".strip())
        link.send(msgspec.structs.replace(last, last=True))


def _after(error: Exception, folder: RunFolder) -> Report:
    """A fault that has a name would only come again, so only the others count as crashes."""
    if is_disk_full(error):
        return Report("paused", wording.DISK_FULL)
    if isinstance(error, AcresError):
        return Report("failed", str(error))
    if isinstance(error, RankLostError):
        return Report("failed", "a rank was lost", crashed=True)
    return Report("failed", f"the trainer raised {error!r}; {folder.log} has the traceback", crashed=True)


def _check_learning(plan: Plan) -> None:
    """Loads torch only where it must, so that most starts are accepted within a second."""
    if plan.config.device.startswith("cuda"):
        if plan.config.learner == "dagger":
            raise bad_input("Imitation runs on the CPU. Leave --device out.")
        from acres_rl.learners.hardware import choose_device

        choose_device(plan.config)
    if plan.is_new and plan.origin.init_from:
        from acres_rl.daemon.checkpoints import load_checkpoint

        _check_parent(plan.config, load_checkpoint(Path(plan.origin.init_from)).config, plan.origin.init_from)


def _check_parent(config: Config, parent: Config, path: str) -> None:
    if parent.task != config.task:
        raise bad_input(
            f"{path} is a policy for {parent.task}, not {config.task}. "
            + (
                "Use its --config."
                if {"urban", "gym"} & {parent.task, config.task}
                else f"Add --set task={parent.task}."
            )
        )
    if (parent.learner, config.learner) == ("ppo", "dagger"):
        raise bad_input(f"{path} is PPO's, and imitation is fitted from labels alone. Leave --init-from out.")
    # These decide what a network reads and what its actions mean, and so also whether the labels fit.
    fixed = (
        "network.kind",
        "env.gym_id",
        "observation.",
        "residual.enabled",
        "residual.scale",
        *["network.hidden"] * (parent.learner != "dagger"),
        *("urban.kinematics", "urban_driver.layers", "urban_driver.width", "urban_driver.ego_history"),
    )
    fixed += ("env.rewards",) * ("residual" in (parent.env.rewards, config.env.rewards))
    wanted = {setting.key: setting.value for setting in settings_of(config)}
    if cures := [
        f"--set {one.key}={msgspec.json.encode(one.value).decode().strip('[]')}"
        for one in settings_of(parent)
        if one.key.startswith(fixed) and one.value != wanted[one.key]
    ]:
        raise bad_input(f"{path} has another network. Use its --config, or add {' '.join(cures)}.")


def _write_plan(plan: Plan, folder: RunFolder) -> None:
    if plan.is_new:
        labels = LabelStore(folder.labels)
        if folder.numbered_checkpoints() or not all(one.inherited_from for one in labels.listing().segments):
            raise bad_input(
                f"{folder.path} has checkpoints or labels, but no config.json. "
                "Restore it, or choose another name."
            )
        for leftover in (
            folder.inherited,
            folder.data(plan.config),
            folder.labels,
            folder.journal,
            folder.failures,
        ):
            leftover.unlink(missing_ok=True)
        if plan.origin.init_from:
            replace_file(folder.inherited, Path(plan.origin.init_from).read_bytes())
            if (parent := RunFolder.holding(Path(plan.origin.init_from))) and parent.labels.exists():
                labels.inherit(LabelStore(parent.labels), parent.name)
        folder.write_origin(plan.origin)
    if plan.is_new or plan.changes:
        folder.write_config(plan.config)


def _train(folder: RunFolder, link: TrainerLink, build_data: tasks.Build | None) -> Report:
    config = link.plan.config
    for change in link.plan.changes:
        link.announce("setting", wording.change(change))

    def tell(doing: str) -> None:
        link.send(Report("starting", doing))

    if build_data:
        build_data(folder.data(config), tell)
    if link.plan.only_prepares:
        return Report("queued")
    tell("loading the simulator and the learner")
    from acres_rl.daemon.ranks.hosting import hosted
    from acres_rl.daemon.trainer import Trainer

    workers, data = Workers(config.env.workers, sharers=config.ranks.local), folder.data(config)
    with hosted(config, data, tell) if config.ranks.size > 1 else contextlib.nullcontext() as ranks:
        return Trainer(folder, config, tasks.open_task(config, data, workers), workers, link, ranks).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
    # Everything is on disk, and unloading torch would keep a `stop` waiting.
    os._exit(0)
