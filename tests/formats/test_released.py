"""What each release has stored must open whole, score as it did, and go on training."""

import json
import shutil

import numpy as np
import pytest

from acres_rl.daemon.run_folder import FORMAT
from acres_rl.protocol.episodes.reading import EpisodeLog
from acres_rl.vehicle import Autopilot, NumpyPolicy

from rig import acres_here, acres_json, label, metrics_without_clock, waiting
from stored import FIXTURES, scores_of


@pytest.fixture(params=range(1, FORMAT + 1))
def kept(request, runs):
    shutil.unpack_archive(FIXTURES / f"format-{request.param}.tar.xz", runs.parent, filter="data")
    return runs.parent


def test_runs_score_as_they_did(kept):
    for run, scores in json.loads((kept / "scores.json").read_text()).items():
        found = scores_of(run)
        assert {name: found[name] for name in scores} == pytest.approx(scores, rel=0.02, abs=0.02), run


def test_labels_exports_and_episodes_open_whole(kept):
    assert [one["dropped"] for one in acres_json("labels", "flat", here=True)["segments"]] == [False, True]
    acres_here("labels", "flat", "export", "--out", kept / "again.npz")
    with np.load(kept / "labels.npz") as before, np.load(kept / "again.npz") as now:
        assert len(before["action"]) == 15
        for name in set(before) - {"format"}:
            assert np.array_equal(now[name], before[name]), name

    # Loading replays the states in the file against their recorded actions.
    residual, slalom = (NumpyPolicy.load(kept / f"{run}.npz") for run in ("residual", "slalom"))
    assert (residual.run, slalom.run) == ("residual", "slalom")
    assert Autopilot(residual, residual.mission("A0")).status(0.0) != "driving"
    (path,) = (kept / "runs/slalom/episodes").glob("*.mcap")
    log = EpisodeLog(path)
    assert log[len(log) - 1].pose.x_m > log[0].pose.x_m


def test_runs_go_on_with_their_curves_settings_labels_and_failures(kept, client):
    before = {status.run: status for status in client.runs()}
    rows = {run: metrics_without_clock(kept / "runs" / run) for run in before}
    assert len(before) == 5
    with client.takeover("flat", "Ada", "step", failure=client.failures("flat")[0].id) as wheel:
        assert wheel.drive(None).step > 0
    for run, status in before.items():
        client.start(run, max_env_steps=None if run == "slalom" else status.env_steps + 1)
    label(client, "slalom", 5, segment=client.labels("slalom").segments[-1].id)
    for run, status in before.items():
        now = waiting(client, run, status.update + 1) if run == "slalom" else client.wait(run)
        assert (now.update, now.restarts) == (status.update + 1, 0), run
        *old, new = metrics_without_clock(kept / "runs" / run)
        assert [{name: row[name] for name in rows[run][0]} for row in old] == rows[run]
        assert new.get("corrections/frames") == "15" or run != "flat"
    assert {one.key: one.value for one in client.settings("flat")}["ppo.clip"] == 0.25
