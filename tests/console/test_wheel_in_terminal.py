"""The real console in tmux, with real keystrokes, through a link that may be slow."""

import os
import pty
import signal
import subprocess
import threading

import numpy as np
import psutil
import pytest

from acres_rl.console.steering import WHY_FROZEN
from acres_rl.daemon.labels.store import unpacked
from acres_rl.protocol import requests
from acres_rl.protocol.driving import Shown

from labelling import replayed_labels_of
from relay import Relay
from rig import BIN, until


@pytest.fixture(params=[0.0, 0.4], ids=["direct", "delayed"])
def relay(request, finished, client, tmux, tmp_path_factory):
    with Relay(client.endpoint, f"ipc://{tmp_path_factory.mktemp('link')}/socket", request.param) as link:
        attach = f"{BIN}/acres-console attach a --endpoint {link.endpoint} --operator Ada"
        tmux("new-session", "-d", "-x", "80", "-y", "24", f"{attach}; echo left with $?; read _")
        tmux.shows("✓ finished")
        yield link


def steps_pass(relay, steps):
    until(lambda goal=relay.frames[-1]["step"] + steps: relay.frames[-1]["step"] >= goal)


def test_correcting_a_failure(relay, tmux, finished, client):
    tmux("send-keys", "f", "Enter")
    tmux.shows("FROZEN")
    tmux("send-keys", "Space", "b", "Up")
    tmux.shows("YOU ARE DRIVING")
    for key in ("Left", "a", "c", "Right", "D"):
        tmux("send-keys", key)
        steps_pass(relay, 5)
    tmux("send-keys", "z")
    tmux.shows("FROZEN")
    until(lambda: relay.frames[-1]["frozen"] == "rewound")
    tmux("send-keys", "c", "Right", "Right", "Right")
    steps_pass(relay, 12)
    tmux("send-keys", "Space")
    until(lambda: relay.frames[-1]["source"] == "policy")
    tmux("send-keys", "q")
    tmux.shows("left with 0")
    until(lambda: any("labels from Ada" in event.message for event in client.events().events))

    # The way that the vehicle took in the end, from the frames that the console was sent.
    way = {}
    for frame in relay.frames:
        way = {step: seen for step, seen in way.items() if step < frame["step"]} | {frame["step"]: frame}
    segments = replayed_labels_of(finished).values()
    stored = {
        one.step + 1: command
        for labels in segments
        for one, command in zip(labels, unpacked(labels, "command"))
    }
    assert sum(map(len, segments)) == len(stored) == relay.frames[-1]["labelled"]
    assert list(stored) == list(range(min(way) + 1, max(stored) + 1))
    for step in list(way)[1:]:
        assert way[step]["command"] == (pytest.approx(stored[step].tolist()) if step in stored else None)
    assert stored[max(stored)].tolist() == pytest.approx([-0.2, 0.15])
    assert {request["steps"] for request in relay.requests if request["op"] == "rewind"} == {20}
    assert min(np.diff([frame["step"] for frame in relay.frames])) < 0
    assert {one.failure for one in client.labels("a").segments} == {
        one.id for one in client.failures("a") if one.corrected
    }


def test_a_console_that_is_frozen_detached_or_killed_makes_no_stale_label(relay, tmux, finished, client):
    def drive_a_little():
        tmux("send-keys", "b", "Up")
        steps_pass(relay, 8)

    def frozen_frame():
        """A `drive` with an old seq changes nothing, and shows the vehicle."""
        lease = next(request["lease"] for request in relay.requests if "lease" in request)
        frame = client.call(requests.Drive(lease, 0, 0), Shown).frame
        return frame.frozen and frame

    def check_silence():
        frozen, last_answer = until(frozen_frame), relay.frames[-1]
        assert frozen.frozen in ("silence", "delay")
        assert frozen.step - last_answer["step"] <= 7
        assert frozen.labelled == last_answer["labelled"]
        return frozen

    (console,) = psutil.Process(int(tmux("display", "-p", "#{pane_pid}"))).children()
    tmux("send-keys", "t")
    tmux.shows("FROZEN")
    drive_a_little()
    console.send_signal(signal.SIGSTOP)
    frozen = check_silence()
    console.send_signal(signal.SIGCONT)
    tmux.shows(f"FROZEN: {WHY_FROZEN[frozen.frozen]}")
    assert frozen_frame() == frozen

    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*tmux.command, "attach"], cwd=tmux.folder, **terminal):
        threading.Thread(target=lambda: until(lambda: not os.read(ours, 2**16), 600), daemon=True).start()
        until(lambda: tmux("list-clients"))
        drive_a_little()
        tmux("detach-client", "-s", "0")
    tmux.shows("FROZEN: the terminal lost focus")
    assert until(frozen_frame).frozen == "asked"

    drive_a_little()
    console.kill()
    frozen = check_silence()
    until(lambda: client.labels("a").frames == frozen.labelled)
    assert sum(map(len, replayed_labels_of(finished).values())) == frozen.labelled
