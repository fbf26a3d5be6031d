"""`acres join`."""

import os

import click

from acres_rl.cli.output import say
from acres_rl.daemon.child import start_again, take_a_trainer_s_environment
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.ranks import RankSettings


@click.command("join")
@click.argument("address", metavar="HOST:PORT")
def command(address: str) -> None:
    """Train as one rank of the run whose ranks.address this is. For several, start it with torchrun.

    The traffic is neither authenticated nor encrypted.
    """
    try:
        host, port = RankSettings(remote=1, address=address).host_and_port
    except ValueError:
        raise bad_input(
            f"{address!r} is no address. Give the run's ranks.address, as in 10.0.0.5:29400."
        ) from None
    take_a_trainer_s_environment()
    say(f"Joining the run at {address}, once it is there.")
    from acres_rl.daemon.ranks.joining import join

    join(
        host,
        port,
        int(os.environ.get("LOCAL_RANK", 0)),
        int(os.environ.get("LOCAL_WORLD_SIZE", 1)),
        start_again,
    )
    say("The run has ended.")
    os._exit(0)
