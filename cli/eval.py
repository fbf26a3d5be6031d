"""`acres eval`."""

from pathlib import Path
from typing import get_args

import click

from acres_rl.cli.output import busy, json_option, say, show
from acres_rl.protocol.files import replace_file, replace_json
from acres_rl.sim.scouting.farm.report import Split

SPLITS = (*get_args(Split), "all")


@click.command("eval")
@click.argument("run")
@click.option(
    "--checkpoint", default="latest", show_default=True, help="latest, best, best_stage<k> or a file."
)
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True, help="Whose loops.")
@click.option("--fields", default="", metavar="A,B", help="The loops of these fields instead.")
@click.option("--transits", type=click.IntRange(0, 50_000), default=200, show_default=True, help="How many.")
@click.option("--runs", type=click.IntRange(1, 1000), default=1, show_default=True, help="Of each course.")
@click.option(
    "--noise",
    type=click.Choice(("off", "on", "both")),
    default="on",
    show_default=True,
    help="Of sensors, or the gust.",
)
@click.option("--sample", is_flag=True, help="Policies sample their actions.")
@click.option("--farm", type=click.Path(path_type=Path), help="Another farm than the run's.")
@click.option(
    "--driver", "drivers", multiple=True, default=["reference"], help="reference, or RUN@best. Repeats."
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the reports.")
@json_option
def command(
    run: str,
    checkpoint: str,
    split: str,
    fields: str,
    transits: int,
    runs: int,
    noise: str,
    sample: bool,
    farm: Path | None,
    drivers: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Score RUN's policy beside the reference driver, with the same seeds."""
    with busy(f"Evaluating {run}"):
        from acres_rl.cli.lineup import line_up
        from acres_rl.sim import comparison
        from acres_rl.sim.suites import suite_of

        task, lineup = line_up(run, checkpoint, drivers, farm, sample)
        names = [name.strip() for name in fields.split(",") if name.strip()]
        if len(names) == 1 and names[0] in SPLITS:
            split, names = names[0], []
        suite = suite_of(task, split, names, transits, runs, noise)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        result = comparison.compare(suite.trials, lineup)
    for notice in suite.notices:
        say(notice)
    title = f"{run}@{checkpoint} on {suite.title}"
    report = {"title": title, "notices": suite.notices, "drivers": result.scores}
    lines = [f"# {title}", "", *comparison.as_markdown(result)]
    if out:
        replace_file(out / "report.md", "\n".join([*lines, "", *suite.notices]).rstrip().encode() + b"\n")
        replace_json(out / "report.json", report)
        replace_json(out / "results.json", result.episodes)
    show(as_json, report, lines)
