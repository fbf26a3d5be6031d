"""`acres study`."""

from pathlib import Path

import click

from acres_rl.cli.output import busy, counted, json_option, say, show
from acres_rl.protocol.files import replace_file, replace_json


@click.command("study")
@click.argument("name", type=click.Choice(["dagger"]))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for reports and figures."
)
@click.option("--seed", type=click.IntRange(0, 2**40), default=1, show_default=True, help="The first seed.")
@click.option("--seeds", type=click.IntRange(2, 1000), default=8, show_default=True, help="How many.")
@json_option
def command(name: str, out: Path | None, seed: int, seeds: int, as_json: bool) -> None:
    """Compare ways of learning from labels on the slalom, beside the published figures."""
    if out:
        out.mkdir(parents=True, exist_ok=True)
    from acres_rl.learners.dagger.study import recipes, report, trials

    used = range(seed, seed + seeds)
    planned, results = trials.trials_of(recipes.ROWS.values(), used), dict[str, list[trials.Measures]]()
    for result in counted(trials.run_all(planned), len(planned), "Running the study"):
        for row, measures in result.items():
            results.setdefault(row, []).append(measures)
    study = report.summary(results, used)
    lines = report.as_markdown(study)
    if out:
        with busy("Drawing"):
            from acres_rl.learners.dagger.study import figures

            pictures = {"runs.png": figures.runs_picture(study), "curves.png": figures.curves_picture(study)}
        for file, picture in pictures.items():
            replace_file(out / file, picture)
        links = [f"\n![{file}]({file})" for file in pictures]
        replace_file(out / "report.md", "\n".join([*lines, *links, ""]).encode())
        replace_json(out / "report.json", study)
    show(as_json, study, lines)
    if out:
        say(f"Wrote report.md, report.json, runs.png and curves.png in {out}.")
