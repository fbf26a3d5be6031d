"""`acres config`."""

import click

from acres_rl.cli.output import aligned, json_option, show
from acres_rl.protocol.settings import loading
from acres_rl.protocol.settings.catalogue import as_toml


@click.command("config")
@click.argument("name", required=False)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """List the presets, or print a preset or a file with every setting and its meaning."""
    if name is None:
        show(as_json, loading.presets(), aligned(list(loading.presets().items())))
    else:
        config = loading.configure(loading.read_differences(name))
        show(as_json, config, as_toml(config).splitlines())
