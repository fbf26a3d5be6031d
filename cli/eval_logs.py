"""`acres eval` for a run on driving logs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acres_rl.cli.lineup import Evaluation, checkpoint_of, named_runs
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.learners.hardware import device_here, use_single_threaded_operators
from acres_rl.learners.urban_driver.driver import UrbanDriver
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.arrays import Rows
from acres_rl.sim.urban import scoring
from acres_rl.sim.urban.logs.splits import split_scenes, unseen_scenes
from acres_rl.sim.urban.logs.store import Store

ALWAYS = ("constant_velocity", "log")


def evaluate_on_logs(
    folder: RunFolder, checkpoint: str, others: Sequence[str], split: str, other_logs: Store | None
) -> Evaluation:
    """The test scenes of other logs are all that share no traffic with what any of the runs learnt from."""
    use_single_threaded_operators()
    config, entrants, seen = folder.read_config(), {}, []
    policies = named_runs([name for name in others if name not in (*scoring.UNTRAINED, "reference")])
    for name, (run, choice) in {"policy": (folder.name, checkpoint), **policies}.items():
        own_folder, (own, _, learner) = checkpoint_of(name, run, choice, config)
        device = device_here(own.device)
        entrants[name] = scoring.Entrant(UrbanDriver(own, learner["policy"], name, device), own.urban)
        seen += _lineage(own_folder)
    entrants |= {name: entrant for name, entrant in scoring.UNTRAINED.items() if name in (*ALWAYS, *others)}

    store, notices = other_logs or seen[0][0], []
    entries = wanted = split_scenes(store, config.logs)["all" if other_logs and split == "test" else split]
    for own_store, own in seen if split == "test" else ():
        entries = entries[np.isin(entries["id"], _unseen(store, own_store, own)["id"])]
    if left_out := len(wanted) - len(entries):
        notices.append(
            f"{left_out:,} scenes are left out: a policy has trained or validated on their traffic."
        )
    if not len(entries):
        raise bad_input(
            " ".join([f"{store.title} has no {split} scene to drive.", *notices, "Use other --logs."])
        )

    results = {name: scoring.drive(store, entries, entrant) for name, entrant in entrants.items()}
    scores = {name: scoring.score(own) for name, own in results.items()}
    about = f"{len(entries):,} scenes, {entries['egos'].sum():,} egos, {scores['log']['miles']:,.1f} miles"
    return Evaluation(
        f"{store.title}, {split}: {about}",
        notices,
        scores,
        [*scoring.as_table(scores), "", scoring.NOTE],
        ({"driver": name, **row} for name, own in results.items() for row in own.rows(store)),
    )


def _lineage(folder: RunFolder) -> list[tuple[Store, Config]]:
    """Gives a run's logs and settings, and those of the runs that it came from, where they are left."""
    runs: dict[Path, tuple[Store, Config]] = {}
    run: RunFolder | None = folder
    while run and run.path not in runs and run.read_config().task == "urban":
        config, parent = run.read_config(), run.read_origin().init_from
        runs[run.path] = Store(run.data(config)), config
        run = RunFolder.holding(Path(parent)) if parent else None
    return list(runs.values())


def _unseen(store: Store, own_store: Store, own: Config) -> Rows:
    splits = split_scenes(own_store, own.logs)
    return unseen_scenes(
        store, own_store, np.concatenate([splits[one]["family"] for one in ("train", "validation")])
    )
