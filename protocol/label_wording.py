"""Labels, their assessment and their audit as people read them, in the console and the commands."""

import time
from collections import Counter

from acres_rl.protocol.driving import Assessment, Audit, Labels, OperatorAudit, Segment
from acres_rl.protocol.wording import duration, ending, printable

AUDIT_COLUMNS = ("operator", "frames", "time", "lag driving", "lag in replay", "gained", "a minute")
NAMED_AT_MOST = 6
SEGMENT_COLUMNS = ("id", "operator", "when", "frames", "learnt", "corrects", "note")


def segment_row(segment: Segment) -> tuple[str, ...]:
    notes = (
        "dropped" if segment.dropped else "",
        "replay" if segment.replay else "",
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
    if answer.out_of_reach:
        lines.append(
            f"{answer.out_of_reach:.0%} of the labels are out of the residual's reach, and are clipped."
        )
    if updates <= 0:
        return [*lines, "The run has not trained since. Resume it to learn from the labels."]
    if answer.labels_alone:
        return lines
    return [*lines, f"Ordinary training ran too ({updates:,} updates), so the labels may not be the cause."]


def audit_row(one: OperatorAudit) -> tuple[str, ...]:
    lags = ("-" if lag is None else f"{lag:.2f} s" for lag in (one.driving_lag_s, one.replay_lag_s))
    gains = (
        "-" if gain is None else f"{100 * gain:+.1f}" for gain in (one.success_gained, one.success_per_minute)
    )
    return (printable(one.operator), f"{one.frames:,}", duration(one.seconds), *lags, *gains)


def audit_remark(audit: Audit) -> str:
    if not audit.operators:
        return "No labels yet."
    if audit.imitates:
        return "Gains are points of success, over the fits that took in the operator's labels."
    return "PPO also learns by itself, so no gain is put down to an operator."


def disagreements(audit: Audit) -> list[str]:
    lines = []
    for one in audit.disagreements:
        rival, followed = printable(one.rival), printable(one.followed)
        places = f", at {_some(list(map(printable, one.places)))}" if one.places else ""
        segments = f"segment{'s' * (len(one.segments) > 1)} {_some(list(map(str, one.segments)))}"
        aside = f"; {one.set_aside:,} set aside" if one.set_aside else ""
        lines += [
            f"{rival} goes another way than {'at other times' if rival == followed else followed}{places}:",
            f"  {one.frames:,} frames contradict{aside}; see {segments}",
        ]
    return lines or ["No labels contradict one another."]


def _some(names: list[str]) -> str:
    return ", ".join(names[:NAMED_AT_MOST]) + (
        f" and {len(names) - NAMED_AT_MOST} more" if names[NAMED_AT_MOST:] else ""
    )
