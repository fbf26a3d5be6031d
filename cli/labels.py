"""`acres labels`."""

from pathlib import Path

import click

from acres_rl.cli.output import aligned, busy, json_option, show
from acres_rl.daemon.labels.export import export_labels
from acres_rl.daemon.labels.store import LabelStore
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.protocol import Client, label_wording, places
from acres_rl.protocol.driving import Labels


@click.command("labels")
@click.argument("run")
@click.argument(
    "verb", default="list", type=click.Choice(["list", "drop", "restore", "export", "assess", "audit"])
)
@click.argument("segment", required=False, type=click.IntRange(0, 2**62))
@click.option("--out", type=click.Path(path_type=Path), help="Where `export` writes. [RUN-labels.npz]")
@json_option
def command(run: str, verb: str, segment: int | None, out: Path | None, as_json: bool) -> None:
    """List the labels that people have driven, drop or restore a SEGMENT, or export, assess or audit them."""
    if (segment is None) == (verb in ("drop", "restore")):
        raise click.UsageError("`drop` and `restore` take one SEGMENT, and the other verbs none.")
    if out and verb != "export":
        raise click.UsageError("--out is for `export`.")
    store = LabelStore(RunFolder.existing(places.runs_folder(), run).labels)
    if verb == "list":
        show(as_json, labels := store.listing(), _table(labels))
    elif verb == "export":
        with busy("Exporting"):
            labels = export_labels(store, (out or Path(f"{run}-labels.npz")).expanduser().resolve())
        show(as_json, labels, [f"Wrote {labels.frames:,} frames to {labels.file}"])
    elif verb == "audit":
        with Client() as client, busy("Reading the labels"):
            audit = client.audit_labels(run)
        table = aligned([label_wording.AUDIT_COLUMNS, *map(label_wording.audit_row, audit.operators)])
        lines = [*table, label_wording.audit_remark(audit), "", *label_wording.disagreements(audit)]
        show(as_json, audit, lines if audit.operators else [label_wording.audit_remark(audit)])
    elif segment is None:
        with Client() as client, busy("Driving the corrected situations"):
            assessment = client.assess(run)
        show(as_json, assessment, label_wording.assessment(assessment))
    else:
        store.segment(segment)
        with Client() as client:
            labels = (client.drop_labels if verb == "drop" else client.restore_labels)(run, segment)
        show(as_json, labels, _table(labels))


def _table(labels: Labels) -> list[str]:
    if not labels.segments:
        return ["No labels yet. In the console, f opens the failures and t takes the wheel."]
    return [
        *aligned([label_wording.SEGMENT_COLUMNS, *map(label_wording.segment_row, labels.segments)]),
        label_wording.labels_total(labels),
    ]
