"""`acres endpoint`."""

import click

from acres_rl.cli.output import json_option, show
from acres_rl.protocol import places


@click.command("endpoint")
@json_option
def command(as_json: bool) -> None:
    """Print the daemon's ZeroMQ address, whether or not it is running."""
    address = places.endpoint(places.runs_folder())
    show(as_json, address, [address])
