"""`acres train`."""

import click

from acres_rl.cli import statuses
from acres_rl.cli.options import STEPS, set_option
from acres_rl.cli.output import busy, json_option, say, show
from acres_rl.daemon.planning import plan_start
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.protocol import Client, places
from acres_rl.protocol.client import with_absolute_paths
from acres_rl.protocol.driving import GYM_LIMITS
from acres_rl.protocol.launch import daemon_listens
from acres_rl.protocol.requests import Start
from acres_rl.protocol.status import Status


@click.command("train")
@click.argument("run")
@click.option("--config", metavar="NAME_OR_FILE", help="A preset, or a TOML or JSON file. [ppo_deployable]")
@click.option("--farm", metavar="FILE", help="The farm's map. [the built-in farm]")
@click.option("--logs", metavar="DIR", help="Driving logs, for urban_driver. [generated traffic]")
@set_option
@click.option("--init-from", metavar="CHECKPOINT", help="Start a new run from these weights.")
@click.option("--device", metavar="DEVICE", help="cpu, cuda or cuda:N. [any GPU, for a large network]")
@click.option("--max-env-steps", type=STEPS, help="Finish after this many steps in all.")
@click.option("--max-minutes", type=float, metavar="N", help="Finish after this much training in all.")
@click.option(
    "--wait", is_flag=True, help="Stay in the foreground. Keys: p pause, r resume, s status, q stop."
)
@click.option("--no-keys", is_flag=True, help="With --wait, read no keys.")
@json_option
def command(
    run: str,
    config: str | None,
    farm: str | None,
    logs: str | None,
    assignments: tuple[str, ...],
    init_from: str | None,
    device: str | None,
    max_env_steps: int | None,
    max_minutes: float | None,
    wait: bool,
    no_keys: bool,
    as_json: bool,
) -> None:
    """Start RUN under the daemon, or resume it from its saved configuration."""
    request = Start(run, config, farm, list(assignments), init_from, device, max_env_steps, max_minutes, logs)
    with Client() as client:
        status = start(client, with_absolute_paths(request))
        if wait:
            from acres_rl.cli.follow import follow

            statuses.conclude(as_json, follow(client, run, keys=not no_keys))
            return
    show(as_json, status, [f"{run} is {status.state} in {_folder(run).path}"])
    say(f"Watch it with `acres-console attach {run}`, and control it with `acres ctl {run} pause`.")


def start(client: Client, request: Start) -> Status:
    with busy(f"Starting {request.run}"):
        plan = plan_start(request, _folder(request.run))
        if plan.is_new and not daemon_listens(places.runs_folder()):
            # The daemon would refuse bad data too, but launching it writes to the runs folder.
            from acres_rl.sim.tasks import check_data

            check_data(plan.config)
        status = client.call(request, Status)
    if plan.is_new and plan.config.task == "gym":
        say(GYM_LIMITS)
    return status


def _folder(run: str) -> RunFolder:
    return RunFolder(places.runs_folder(), run)
