"""`acres ctl`."""

import click

from acres_rl.cli import statuses
from acres_rl.cli.output import json_option, show
from acres_rl.protocol import AcresError, places
from acres_rl.protocol.launch import daemon_listens

VERBS = ("status", "pause", "resume", "stop", "checkpoint")


@click.command("ctl")
@click.argument("run", required=False)
@click.argument("verb", required=False, type=click.Choice(VERBS))
@click.option("--list", "list_runs", is_flag=True, help="List all runs.")
@click.option("--shutdown", is_flag=True, help="Checkpoint and stop all runs, and end the daemon.")
@json_option
def command(run: str | None, verb: str | None, list_runs: bool, shutdown: bool, as_json: bool) -> None:
    """Control a run, or show its status. Returns once the verb has taken effect."""
    if (run is not None) + list_runs + shutdown != 1:
        raise click.UsageError("Give a run and a verb, or --list, or --shutdown.")
    has_daemon = daemon_listens(places.runs_folder())
    with statuses.LocalClient() as client:
        if run is None:
            runs = client.shutdown() if shutdown and has_daemon else client.runs()
            ended = ["The daemon has ended." if has_daemon else "No daemon was running."]
            show(as_json, {"runs": runs}, ended if shutdown else statuses.table(runs))
            return
        status = client.status(run)
        if verb in (None, "status"):
            show(as_json, status, statuses.details(status))
            return
        if not has_daemon and verb in ("pause", "checkpoint"):
            raise AcresError("wrong_state", f"{run} is not running. `acres train {run}` resumes it.")
        if has_daemon or verb == "resume":
            actions = {"pause": client.pause, "resume": client.resume, "stop": client.stop}
            status = actions.get(verb, client.checkpoint)(run)
        saved = (
            [f"saved {status.last_checkpoint.file}"]
            if verb == "checkpoint" and status.last_checkpoint
            else []
        )
        show(as_json, status, [statuses.summary(status), *saved])
