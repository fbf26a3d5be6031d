"""Figures as people read them, the same in the console, the commands and the log."""

import unicodedata

from acres_rl.protocol.status import Condition, Progress, Status, Validation

# Controls, lone surrogates, and line and paragraph separators.
UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")


def count(number: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6)):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.1f}{unit}"
    return f"{number / 1e3:.0f}k" if abs(number) >= 1e4 else f"{number:.0f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def condition(held: Condition) -> str:
    if held.name == "success":
        return f"success {held.value:.1%} of {100 * held.target:.3g}%"
    return f"{held.name} {count(held.value)} of {count(held.target)}"


def validation(result: Validation) -> str:
    return f"{result.successes} of {result.episodes}{', best' if result.best else ''}"


def progress_line(progress: Progress) -> str:
    return (
        f"update {progress.update}  {count(progress.env_steps)} steps  {count(progress.steps_per_s)}/s  "
        f"stage {stage(progress)}  success {percent(progress.window.success)}"
    )


def state(status: Status) -> str:
    return f"{status.state}: {status.reason}" if status.reason else status.state


def stage(status: Progress) -> str:
    return f"{status.stage.index}/{len(status.stages) - 1} {status.stage.name}" if status.stages else "-"


def outlook(status: Status) -> str:
    """Says what happens next, and when, where that can be known."""
    if status.state != "running":
        return status.reason
    if status.gate_eta_s is not None:
        return f"gate in ~{duration(status.gate_eta_s)}"
    if unmet := [held.name for held in status.stage.gate if not held.met]:
        return f"gate held by {unmet[0]}"
    return "" if status.finish_eta_s is None else f"ends in ~{duration(status.finish_eta_s)}"


def printable(text: str) -> str:
    """Keeps text from outside from acting as a terminal escape."""
    return "".join(" " if unicodedata.category(letter) in UNPRINTABLE else letter for letter in text)


def resources(status: Status) -> str:
    return f"cpu {status.cpu_percent:.0f}%  {status.memory_bytes / 1e9:.1f} GB"


RUN_COLUMNS = ("run", "state", "stage", "steps", "steps/s", "success")


def run_row(status: Status) -> tuple[str, ...]:
    rate = count(status.steps_per_s) if status.steps_per_s else "-"
    return (
        status.run,
        status.state,
        stage(status),
        count(status.env_steps),
        rate,
        percent(status.window.success),
    )
