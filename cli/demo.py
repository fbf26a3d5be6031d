"""`acres demo`."""

import sys
from itertools import count

import click

from acres_rl.cli import statuses, train
from acres_rl.cli.output import json_option, say
from acres_rl.protocol.requests import Start
from acres_rl.protocol.status import ACTIVE_STATES


@click.command("demo")
@json_option
def command(as_json: bool) -> None:
    """Train a short run on the built-in farm, and attach the console."""
    with statuses.LocalClient() as client:
        states = {status.run: status.state for status in client.runs()}
        names = (f"demo{number if number > 1 else ''}" for number in count(1))
        run = next(name for name in names if states.get(name) not in ("finished", "failed"))
        if states.get(run) not in ACTIVE_STATES:
            train.start(client, Start(run, config=None if run in states else "demo"))
        elif states[run] == "paused":
            client.resume(run)
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            from acres_rl.console.app import run_console

            run_console(client.endpoint, run)
            status = client.status(run)
            say(f"Attach again with `acres-console attach {run}`, and score it with `acres eval {run}`.")
        else:
            from acres_rl.cli.follow import follow

            status = follow(client, run, keys=False)
    statuses.conclude(as_json, status)
