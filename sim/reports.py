"""A comparison as Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from acres_rl.protocol import wording
from acres_rl.sim.comparison import Comparison, Scores
from acres_rl.sim.pages import markdown_table
from acres_rl.sim.suites import Trial

SHARES = ("success", "coverage", "shielded")


def as_markdown(comparison: Comparison, trials: Mapping[str, Trial]) -> list[str]:
    """Trials with the same courses are also shown together, before any that is reported apart."""
    spec, counted = comparison.spec, [name for name, trial in trials.items() if not trial.apart]
    together = len(counted) > 1 and len({trials[name].kind for name in counted}) == 1
    entries = [
        (name, driver, scores["trials"].get(name, scores))
        for name in (
            *counted,
            *["all of these"] * together,
            *(name for name in trials if name not in counted),
        )
        for driver, scores in comparison.scores.items()
    ]
    rows = [["trial", "driver", "success", "95 % interval", *spec.measures]]
    for trial, driver, scores in entries:
        success = (
            f"{scores['successes']}/{scores['episodes']}",
            wording.interval(*scores["intervals"]["success"]),
        )
        rows.append([trial, driver, *success, *(_figure(name, scores[name]) for name in spec.measures)])
    lines = markdown_table(rows)

    names = ("success", *(name for name in spec.measures if name not in SHARES))
    rows = [
        [trial, driver, *(_difference(name, scores["against_reference"]) for name in names)]
        for trial, driver, scores in entries
        if "against_reference" in scores and not (together and trial in counted)
    ]
    if rows:
        heading = "Less the reference, on the same seeds, with 95 % intervals:"
        lines += ["", heading, "", *markdown_table([["trial", "driver", *names], *rows])]
    failures = list(_failures(comparison, [entry for entry in entries if entry[0] in trials]))
    return [*lines, "", "Failures:", *failures] if failures else lines


def _figure(name: str, value: float, sign: str = "") -> str:
    return format(value, sign + (".1%" if name in SHARES else ".1f" if abs(value) >= 10 else ".2f"))


def _difference(name: str, gaps: Scores) -> str:
    ends = " to ".join(_figure(name, end, "+") for end in gaps["intervals"].get(name, ()))
    return _figure(name, gaps[name], "+") + (ends and f" ({ends})")


def _failures(comparison: Comparison, entries: Sequence[tuple[str, str, Scores]]) -> Iterator[str]:
    endings = comparison.spec.endings
    # Where nothing counts as a failure, neither does running out of time.
    can_fail = any(ending.kind == "failure" for ending in endings)
    failures = [ending.name for ending in endings if can_fail and ending.kind != "success"]
    for trial, driver, scores in entries:
        if failed := [f"{scores['endings'][name]} {name}" for name in failures if scores["endings"][name]]:
            yield f"- {driver} on {trial}: {', '.join(failed)}"
