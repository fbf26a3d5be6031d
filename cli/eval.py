"""`acres eval`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from acres_rl.cli.output import busy, json_option, say, show
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.files import replace_file, replace_json
from acres_rl.sim.scouting.farm.report import Split

if TYPE_CHECKING:
    from acres_rl.sim.comparison import Comparison
    from acres_rl.sim.suites import Choice, Kind
    from acres_rl.sim.task import Task

SPLITS = {split: split for split in (*get_args(Split), "all")} | {"val": "validation"}
FAILURE_MAP = "failures.png"


@click.command("eval")
@click.argument("run")
@click.option(
    "--checkpoint", default="latest", show_default=True, help="latest, best, best_stage<k> or a file."
)
@click.option("--suite", is_flag=True, help="Missions of 1 to 8 fields, under each condition.")
@click.option("--single-field", is_flag=True, help="A mission to each field alone.")
@click.option("--goto", is_flag=True, help="From H to each field's entry.")
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True, help="Whose fields.")
@click.option("--fields", default="", metavar="A,B", help="These fields instead.")
@click.option(
    "--transits", type=click.IntRange(0, 50_000), help="How many, beside the loops.  [default: 200]"
)
@click.option("--missions", type=click.IntRange(1, 2000), help="How many in the suite.  [default: 200]")
@click.option("--runs", type=click.IntRange(1, 1000), default=1, show_default=True, help="Of each course.")
@click.option(
    "--noise",
    type=click.Choice(("off", "on", "both")),
    default="on",
    show_default=True,
    help="Of sensors, or the gust.",
)
@click.option("--sample", is_flag=True, help="Policies sample their actions.")
@click.option("--alpha", "alphas", type=float, multiple=True, help="The gain on RUN's residual. Repeats.")
@click.option(
    "--lookahead",
    type=click.Choice(("policy", "on", "off")),
    default="policy",
    show_default=True,
    help="The path input past a transit's target.",
)
@click.option("--farm", type=click.Path(path_type=Path), help="Another farm than the run's, or `builtin`.")
@click.option(
    "--driver",
    "drivers",
    multiple=True,
    default=["reference"],
    help="reference, reference_unshielded, or RUN@best. Repeats.",
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the reports.")
@json_option
def command(
    run: str,
    checkpoint: str,
    sample: bool,
    alphas: tuple[float, ...],
    lookahead: str,
    farm: Path | None,
    drivers: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **courses: Any,
) -> None:
    """Score RUN's policy beside the reference driver, with the same seeds.

    Without --suite, --single-field or --goto, they drive transits and loops.
    """
    if not all(0 <= alpha < math.inf for alpha in alphas):
        raise bad_input("--alpha takes a number of 0 or more.")
    with busy(f"Evaluating {run}"):
        from acres_rl.cli.lineup import Manner, line_up
        from acres_rl.sim.comparison import compare
        from acres_rl.sim.reports import as_markdown
        from acres_rl.sim.suites import suite_of

        choice = _choice(**courses)
        entrants = line_up(run, checkpoint, drivers, farm, Manner(sample, alphas, lookahead))
        suite = suite_of(entrants[0].task, choice)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        result = compare(suite.trials, entrants)
        title = f"{run}@{checkpoint} on {suite.title}"
        report = {"title": title, "notices": suite.notices, "drivers": result.scores}
        lines = [f"# {title}", "", *as_markdown(result, suite.trials)]
        if out:
            replace_json(out / "report.json", report)
            replace_json(out / "results.json", result.episodes)
            page = [*lines, "", *suite.notices, "", *_failure_map(entrants[0].task, result, title, out)]
            replace_file(out / "report.md", "\n".join(page).rstrip().encode() + b"\n")
    for notice in suite.notices:
        say(notice)
    show(as_json, report, lines)


def _choice(
    suite: bool,
    single_field: bool,
    goto: bool,
    split: str,
    fields: str,
    transits: int | None,
    missions: int | None,
    runs: int,
    noise: str,
) -> "Choice":
    from acres_rl.sim.suites import Choice

    flags: dict[Kind, bool] = {"suite": suite, "single_field": single_field, "goto": goto}
    kinds = [kind for kind, given in flags.items() if given]
    if kinds[1:]:
        raise bad_input("Give only one of --suite, --single-field and --goto.")
    if kinds and transits is not None:
        raise bad_input("--transits does not go with --suite, --single-field or --goto. Leave it out.")
    if missions and not suite:
        raise bad_input("--missions is the size of the suite. Add --suite.")
    names = [name.strip() for name in fields.split(",") if name.strip()]
    if len(names) == 1 and names[0] in SPLITS:
        split, names = names[0], []
    usual = Choice()
    transits, missions = usual.transits if transits is None else transits, missions or usual.missions
    return Choice(kinds[0] if kinds else "quick", SPLITS[split], names, transits, missions, runs, noise)


def _failure_map(task: "Task", result: "Comparison", title: str, out: Path) -> list[str]:
    """Draws it, on a farm, and gives the report's line for it."""
    from acres_rl.sim.scouting.farm.picture import Mark, draw_failures
    from acres_rl.sim.scouting.task import ScoutingTask

    if not isinstance(task, ScoutingTask):
        return []
    marks = [
        Mark(str(row["driver"]), str(row["ending"]), float(row["x_m"]), float(row["y_m"]))
        for row in result.episodes
        if row["ending"] != "success"
    ]
    draw_failures(task.farm, marks, title, out / FAILURE_MAP)
    return [f"![Where episodes failed]({FAILURE_MAP})"]
