import os
import shutil
import subprocess

import pytest

from rig import until


class Tmux:
    def __init__(self, folder):
        self.folder, self.command = folder, ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket"]

    def __call__(self, *arguments):
        return subprocess.check_output([*self.command, *arguments], text=True, cwd=self.folder)

    def shows(self, text):
        try:
            until(lambda: text in self("capture-pane", "-p"), 60)
        except AssertionError:
            pytest.fail(f"{text!r} never showed:\n{self('capture-pane', '-p')}")


@pytest.fixture
def tmux(client, tmp_path):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    server = Tmux(tmp_path)
    yield server
    server("kill-server")
