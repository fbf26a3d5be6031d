import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from acres_rl.protocol import AcresError
from acres_rl.protocol.launch import daemon_listens

from labelling import replayed_labels_of
from rig import STEPS_PER_UPDATE, TINY, acres, acres_json, has_ended, label, until


def refusal(call, *arguments, **options):
    with pytest.raises(AcresError) as caught:
        call(*arguments, **options)
    return caught.value


def drive_process(client):
    (child,) = (
        one for one in psutil.Process(client.hello().pid).children() if "drive" in " ".join(one.cmdline())
    )
    return child.pid


def test_each_failure_in_the_inbox_plays_as_it_happened(finished, client):
    failures = client.failures("a")
    assert len({failure.ending for failure in failures}) > 1
    for failure in failures[:15]:
        with client.takeover("a", "script", "step", failure=failure.id) as wheel:
            opened = wheel.frame
            assert (opened.frozen, opened.ending) == ("opened", None)
            assert 4 <= failure.seconds <= 6 or opened.step == 0
            wheel.replay()
            frames = [wheel.drive(None) for _ in range(wheel.opened.recorded_steps)]
            assert [frame.ending for frame in frames[-2:]] == [None, failure.ending]
            assert wheel.rewind(1000).pose == opened.pose
        assert wheel.labelled == 0
    assert client.labels("a").segments == []
    for episode in ({"failure": 10**6}, {"segment": 1}, {"stage": 6}, {"failure": failures[0].id, "seed": 1}):
        assert refusal(client.takeover, "a", "script", **episode).code == "bad_input"


def test_the_lease_is_one_a_run_and_ends_with_its_holder(finished, client):
    script = (
        "from acres_rl.protocol import Client\n"
        "wheel = Client().takeover('a', 'Ada [b]', 'step')\n"
        "[wheel.drive([0, 0.3]) for _ in range(7)]\n"
        "print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        error = refusal(client.takeover, "a", "Bo")
        assert (error.code, error.message[:7]) == ("already_owned", "Ada [b]")
        holder.kill()
    wheel = client.takeover("a", "Bo")
    assert [(one.operator, one.frames, one.trained) for one in client.labels("a").segments] == [
        ("Ada [b]", 7, 7)
    ]
    wheel.release()
    assert refusal(wheel.drive, None).code == "no_such_lease"


@pytest.mark.parametrize("victim", ["drive", "daemon"])
def test_labels_are_durable_while_driving(finished, client, runs, victim):
    acknowledged = label(client, "a", steps=9)
    wheel = client.takeover("a", "script", seed=1)
    while acres_json("labels", "a")["frames"] < acknowledged + 5:
        for _ in range(10):
            wheel.drive([0.0, 0.1])
            time.sleep(0.02)
    durable, drive = client.labels("a").frames, drive_process(client)
    os.kill(drive if victim == "drive" else client.hello().pid, signal.SIGKILL)
    until(lambda: has_ended(drive) and (victim == "drive" or not daemon_listens(runs)))
    client.close()
    assert sum(map(len, replayed_labels_of(finished).values())) >= durable
    assert label(client, "a", steps=3) == 3


def test_a_failed_write_stops_the_driving_and_loses_nothing(finished, client):
    (finished / "labels").write_text("in the way")
    wheel = client.takeover("a", "script", "step", seed=1)
    with pytest.raises(AcresError, match="Cannot write"):
        until(lambda: wheel.drive([0.0, 0.0]) is None)
    (finished / "labels").unlink()
    assert wheel.release() == wheel.frame.step == client.labels("a").frames


def test_labels_from_the_command_line_and_in_a_fork(finished, client, runs, small_farm, tmp_path):
    assert "no labels" in acres("labels", "a", "export", expect=2, cwd=tmp_path).stderr
    failure = client.failures("a")[0]
    label(client, "a", steps=8, failure=failure.id)
    label(client, "a", steps=5)
    assert [one.id for one in client.failures("a") if one.corrected] == [failure.id]
    assert acres_json("labels", "a", "drop", 1)["frames"] == 5
    assert "no segment 9" in acres("labels", "a", "drop", 9, expect=2).stderr
    acres("labels", "a", "drop", expect=2)
    assert "dropped" in acres("labels", "a").stdout
    acres("labels", "a", "export", cwd=tmp_path)
    with np.load(tmp_path / "a-labels.npz") as export:
        assert export["step"].tolist() == [0, 1, 2, 3, 4] == export["state"]["tally"]["steps"].tolist()
        assert export["observation"].shape == (5, 80)
        assert set(export["operator"]) == {"script"}
    assert acres_json("labels", "a", "restore", 1)["frames"] == 13

    with client.takeover("a", "viewer", "step", segment=2) as wheel:
        wheel.replay()
        poses = [wheel.drive(None).pose.x_m for _ in range(4)]
    with np.load(client.export_labels("a", tmp_path / "all.npz").file) as export:
        assert poses == export["state"]["body"]["x_m"][-4:].tolist()

    parent = max(finished.glob("checkpoints/ckpt_*"))
    for fork, farm, practising in (("same", small_farm, 16), ("elsewhere", None, 0)):
        client.start(fork, farm=farm, set=TINY, init_from=parent, max_env_steps=STEPS_PER_UPDATE)
        client.wait(fork)
        assert [(one.frames, one.inherited_from) for one in client.labels(fork).segments] == [
            (8, "a"),
            (5, "a"),
        ]
        series = client.metrics(fork).series
        assert (series["corrections/frames"].values, series["corrections/practising"].values) == (
            [13],
            [practising],
        )


def test_a_running_policy_takes_labels_up_and_is_assessed(finished, client):
    assert client.assess("a").corrected is None
    failures = client.failures("a")
    failure = next(one for one in failures if one.ending == failures[-1].ending)
    label(client, "a", steps=5, failure=failure.id)
    idle = client.assess("a")
    assert (idle.before_update, idle.after_update, idle.corrected.situations) == (12, 12, 1)
    assert idle.others.situations == sum(one.ending == failure.ending for one in failures) - 1
    assert (idle.corrected.before, idle.others.before) == (idle.corrected.after, idle.others.after)
    assert "has not trained since" in acres("labels", "a", "assess").stdout

    trainer = client.start("a", max_env_steps=0).pid
    client.wait("a", state="running")
    label(client, "a", steps=6)
    until(
        lambda: client.metrics("a", ["corrections/frames"]).series["corrections/frames"].values[-1:] == [11]
    )
    assert client.status("a").pid == trainer
    assert "Ordinary training ran too" in acres("labels", "a", "assess").stdout
    assert "6 labels from script" in [
        event.message for event in client.events().events if event.kind == "label"
    ]
