"""The `acres-daemon` command."""

import logging

import click

from acres_rl.cli.output import ReportsErrors
from acres_rl.protocol import places


@click.command(cls=ReportsErrors)
def main() -> None:
    """Run the daemon in the foreground. SIGTERM or Ctrl-C checkpoints every run and ends it."""
    from acres_rl.daemon.server import serve

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    serve(places.runs_folder())


if __name__ == "__main__":
    main()
