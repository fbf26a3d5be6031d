"""Figures as people read them, the same in the console, the commands and the log."""

import time
import unicodedata
from collections import Counter

from acres_rl.protocol.driving import Assessment, Labels, Segment
from acres_rl.protocol.status import Changed, Condition, Progress, SettingChange, Status, Validation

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


def change(changed: SettingChange) -> str:
    return f"{changed.key} from {changed.old} to {changed.new}"


def applied(answer: Changed) -> list[str]:
    return [f"{change(one)}, from update {answer.applies_at}" for one in answer.changes]


def labels_from(frames: int, operator: str) -> str:
    return f"{frames:,} label{'s' * (frames != 1)} from {operator}"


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


def ending(name: str) -> str:
    return printable(name.replace("_", " "))


SEGMENT_COLUMNS = ("id", "operator", "when", "frames", "learnt", "corrects", "note")


def segment_row(segment: Segment) -> tuple[str, ...]:
    notes = (
        "dropped" if segment.dropped else "",
        f"ends: {ending(segment.ending)}" if segment.ending else "",
        f"from {segment.inherited_from}" if segment.inherited_from else "",
    )
    return (
        str(segment.id),
        printable(segment.operator),
        time.strftime("%m-%d %H:%M", time.localtime(segment.time)),
        str(segment.frames),
        str(0 if segment.dropped else segment.trained),
        ending(segment.corrects or "-"),
        ", ".join(filter(None, notes)),
    )


def labels_total(labels: Labels) -> str:
    """Gives the frames that are not dropped, and each operator's part."""
    seconds = Counter[str]()
    for segment in labels.segments:
        seconds.update({} if segment.dropped else {segment.operator: segment.seconds})
    parts = ", ".join(f"{printable(operator)} {duration(part)}" for operator, part in seconds.most_common())
    return f"{labels.frames:,} frames" + (f": {parts}" if parts else "")


def assessment(answer: Assessment) -> list[str]:
    if not answer.corrected:
        return ["No corrections to assess yet."]
    updates = answer.after_update - answer.before_update
    lines = [
        f"{f'{compared.situations} {name}':<24} got through {compared.before / compared.tries:4.0%} "
        f"before, {compared.after / compared.tries:4.0%} now ({compared.tries} tries)"
        for name, compared in (("corrected", answer.corrected), ("others of their kind", answer.others))
        if compared
    ]
    if updates <= 0:
        return [*lines, "The run has not trained since. Resume it to learn from the labels."]
    return [*lines, f"Ordinary training ran too ({updates:,} updates), so the labels may not be the cause."]
