"""Running the real commands, and waiting for what they do."""

import contextlib
import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
from click.testing import CliRunner

from acres_rl.cli.main import main

BIN = Path(sys.executable).parent
STEPS_PER_UPDATE = 64 * 32
# Small and quick, with gates that pass on steps alone.
TINY = {
    "env.num_envs": 64,
    "ppo.rollout_steps": 32,
    "ppo.minibatches": 2,
    "network.hidden": [16],
    "validation.transits": 4,
    "validation.every_updates": 25,
    "checkpoints.every_updates": 4,
    "curriculum.stages.0.transits": 40,
    "curriculum.stages.0.max_env_steps": 30 * STEPS_PER_UPDATE,
    "curriculum.stages.5.plans": 8,
    "device": "cpu",
}
TINY_RESIDUAL = {key: value for key, value in TINY.items() if "stages." not in key} | {
    "curriculum.stages.0.plans": 4,
    "curriculum.stages.0.max_fields": 2,
    "curriculum.value_warmup_env_steps": STEPS_PER_UPDATE,
    "validation.missions": 1,
}
# The run that starts soonest.
SLALOM = {
    "set": {"task": "slalom", "env.num_envs": 32, "ppo.rollout_steps": 32, "ppo.minibatches": 1}
    | {"network.hidden": [8], "env.workers": 1, "device": "cpu"}
}
TINY_OPTIONS = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]


def acres(*arguments, expect=0, program="acres", **options):
    result = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == expect, result.stderr
    assert "Traceback" not in result.stderr
    return result


def acres_here(*arguments, expect=0, cwd="."):
    """Runs a command in this process, which has loaded torch and the kernels already."""
    with contextlib.chdir(cwd):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.stderr
    return result


def acres_json(*arguments, here=False, **options):
    return json.loads((acres_here if here else acres)(*arguments, "--json", **options).stdout)


class Trap:
    """Makes a file at `path` if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def train(learner, updates):
    from acres_rl.sim.evaluation import completed

    rows = [completed(learner.update(index)) for index in updates]
    return [{name: value for name, value in row.items() if not name.startswith("time/")} for row in rows]


def rolled_out(network, simulator, steps, config, workers=1):
    """Gives a rollout with seeded noise, and a function that turns it into samples."""
    import numpy as np

    from acres_rl.learners.normalisers import RewardScaler
    from acres_rl.learners.ppo.passes import passes_for
    from acres_rl.learners.ppo.rollout import Rollout
    from acres_rl.learners.ppo.weights import Weights
    from acres_rl.sim.evaluation import completed
    from acres_rl.sim.residual import ActionLaw
    from acres_rl.sim.workers import Workers

    count, threads = len(simulator.state), Workers(workers)
    passes = passes_for(network, Weights(network, 0), simulator.observation, steps * count, threads)
    rollout = Rollout(passes, simulator, steps, threads)
    rollout.restarted(np.arange(count))
    noise = 0.3 * np.random.default_rng(0).standard_normal(rollout.shape, np.float32)
    completed(rollout.collect(ActionLaw.of(simulator.spec, config.residual), noise, time.perf_counter))
    scaler, log_deviation = RewardScaler(count, config.ppo.gamma), network.log_deviation.detach().numpy()
    return rollout, lambda: rollout.samples(scaler, config.ppo, log_deviation)


def metrics_without_clock(folder):
    with (folder / "metrics.csv").open() as table:
        return [
            {name: cell for name, cell in row.items() if not name.startswith(("time/", "charts/steps_per_s"))}
            for row in csv.DictReader(table)
        ]


def weights(checkpoint):
    import torch

    network = torch.load(checkpoint, weights_only=True)["learner"]["policy"]
    return {name: tensor.tolist() for name, tensor in network.items()}


def newest_weights(folder):
    return weights(max((folder / "checkpoints").glob("ckpt_*.pt")))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def children(pid, module=""):
    """Gives the ids of a process's live children that run a module."""
    with contextlib.suppress(psutil.Error):
        return [child.pid for child in psutil.Process(pid).children() if module in " ".join(child.cmdline())]
    return []


def label(client, run, steps, **episode):
    with client.takeover(run, "script", "step", **episode) as wheel:
        for _ in range(steps):
            wheel.drive([0.1, 0.2])
    return wheel.labelled


def waiting(client, run, update):
    """Gives the status of an imitation run once it has made an update and rests."""

    def rests():
        status = client.status(run)
        assert status.state != "failed", status.reason
        return status.update >= update and status.state != "starting" and status.reason and status

    return until(rests)


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def shown(pilot, text, present=True):
    deadline = time.monotonic() + 60
    while (text in screen_text(pilot.app)) != present:
        assert time.monotonic() < deadline, f"waited for {text!r} in vain:\n{screen_text(pilot.app)}"
        await pilot.pause(0.05)
