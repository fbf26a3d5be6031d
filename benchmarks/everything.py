"""Times each feature through each interface, on a small and a large farm and set of logs.

Without files, they are generated from --seed, so any seed gives inputs that nothing was tuned on.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import gymnasium
import numpy as np

from acres_rl.protocol import Client, places
from acres_rl.protocol.launch import ensure_daemon
from acres_rl.sim.kernels import CACHE
from acres_rl.vehicle import Autopilot, NumpyPolicy

import maps
import roads
from bench import scratch_daemon
from screen import LEFT, RIGHT, UP, Terminal
from vehicle_trial import mission_number, step_times_ms

ACRES = Path(sys.executable).with_name("acres")
SCOUTING, SLALOM = "acres_rl.sim.gym:Acres/Scouting-v0", "acres_rl.sim.gym:Acres/Slalom-v0"
RATE_S = 4.0


class Trial:
    """One size of input. Each method times the features of one interface."""

    def __init__(self, client: Client, name: str, farm: Path, logs: Path, scale: int) -> None:
        self.client, self.run, self.farm, self.logs, self.scale = client, name, farm, logs, scale
        self.out = places.runs_folder() / f".{name}"
        self.out.mkdir()
        self.figures: dict[tuple[str, str], str] = {}
        self._interface = ""

    def all(self) -> dict[tuple[str, str], str]:
        for part in (self.command, self.protocol, self.console, self.gymnasium, self.vehicle):
            self._interface = part.__name__
            part()
        return self.figures

    def note(self, feature: str, figure: str) -> None:
        self.figures[self._interface, feature] = figure
        print(f"{self.run}, {self._interface}, {feature}: {figure}", file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def timed(self, feature: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.note(feature, in_units(time.perf_counter() - began))

    def median(self, feature: str, call: Callable[[], object], times: int = 20) -> None:
        seconds = []
        for _ in range(times):
            began = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - began)
        self.note(feature, in_units(statistics.median(seconds)))

    def acres(self, feature: str, *arguments: object) -> None:
        with self.timed(feature):
            subprocess.run([ACRES, *map(str, arguments)], check=True, cwd=self.out, capture_output=True)

    def train(self, run: str, preset: str, *options: object) -> None:
        with self.timed(f"`train` {preset}, to the first update"):
            words = ["train", run, "--config", preset, *options]
            subprocess.run([ACRES, *map(str, words)], check=True, capture_output=True)
            first = self.client.wait(run, env_steps=1)
        time.sleep(RATE_S)
        last = self.client.wait(run, env_steps=first.env_steps + 1)
        rate = (last.env_steps - first.env_steps) / (last.training_s - first.training_s)
        self.note(f"{preset}, steps a second", in_thousands(rate))

    def command(self) -> None:
        run, farm = self.run, ("--farm", self.farm)
        self.acres("`config`", "config", "ppo_deployable")
        self.acres("`farm`, first time", "farm", self.farm)
        self.acres("`farm --png`", "farm", self.farm, "--png", "farm.png")
        self.acres("`logs`, first time", "logs", self.logs)
        for preset, options in {
            "ppo_residual": farm,
            "dagger_scouting": farm,
            "urban_driver": ("--logs", self.logs),
            "ppo_gym": ("--set", f"env.num_envs={16 * self.scale}"),
        }.items():
            self.train(f"{run}-{preset}", preset, *options)
            self.client.stop(f"{run}-{preset}")
        with self.timed("`resume` ppo_residual, to the next update"):
            steps = self.client.resume(f"{run}-ppo_residual").env_steps
            self.client.wait(f"{run}-ppo_residual", env_steps=steps + 1)
        self.client.stop(f"{run}-ppo_residual")
        self.train(run, "ppo_deployable", *farm)
        for verb in (["status"], ["set", "ppo.clip=0.21"], ["pause"], ["resume"]):
            self.acres(f"`ctl {verb[0]}`", "ctl", run, *verb)
        self.acres("`ctl stage` to missions", "ctl", run, "stage", 5)
        with self.timed("and its first update"):
            self.client.wait(run, stage=5, env_steps=self.client.status(run).env_steps + 2**17)
        self.client.stage(run, 0)
        self.acres("`ctl stop`", "ctl", run, "stop")
        self.acres("`eval`", "eval", run)
        self.acres(
            "`eval --suite --missions 20 --out`", "eval", run, "--suite", "--missions", 20, "--out", "report"
        )
        self.acres("`eval` on logs", "eval", f"{run}-urban_driver")
        self.acres("`eval` on Gymnasium", "eval", f"{run}-ppo_gym")
        self.acres("`watch`", "watch", run)
        self.acres("`watch --render`", "watch", run, "--render")
        self.acres("`plot`", "plot", run, "--out", "curves.png")
        self.acres("`export`", "export", f"{run}-ppo_residual", "--out", "policy.npz")

    def protocol(self) -> None:
        """Training goes on beside it, and beside the console."""
        client, run = self.client, self.run
        client.resume(run)
        client.wait(run, state="running")
        for operation in ("status", "settings", "metrics", "failures"):
            self.median(f"`{operation}`", partial(getattr(client, operation), run))
        self.median("`list`", client.runs)
        self.median("`events`", client.events)
        for operation in ("checkpoint", "pause", "resume"):
            self.median(f"`{operation}`", partial(getattr(client, operation), run), 1)
        with self.timed("`takeover`, first time"):
            client.takeover(run, "script", "step").release()
        failure = client.failures(run)[0].id
        self.median(
            "`takeover` of a failure, and `release`",
            lambda: client.takeover(run, "script", "step", failure=failure).release(),
            5,
        )
        for seed in range(self.scale * 2):
            with client.takeover(run, "script", "step", seed=seed) as wheel:
                self.median("`drive`", lambda: wheel.drive(wheel.frame.policy_command), 200)
                self.median("`rewind`", partial(wheel.rewind, 20), 1)
        self.median("`labels`", partial(client.labels, run))
        self.median("`labels`: `export`", partial(client.export_labels, run, self.out / "labels.npz"), 1)
        self.median("`labels`: `audit`", partial(client.audit_labels, run), 1)
        self.median("`assess`", partial(client.assess, run), 1)

    def console(self) -> None:
        with Terminal(self.run, (80, 24) if self.scale == 1 else (160, 48)) as terminal:
            self.note("Start to the first curves", in_units(terminal.read(60, "0 to ")))
            for screen, key, text in (
                ("Metrics", "m", "  high "),
                ("Failures", "f", "transit of"),
                ("Labels", "l", "script"),
                ("Audit", "a", "script"),
                ("Settings", "s", "budget.max_minutes"),
                ("Drive", "t", "FROZEN"),
            ):
                terminal.read(1)
                terminal.press(key)
                self.note(f"Opening {screen}", in_units(terminal.read(60, text)))
            terminal.press("cb" + UP)
            delays = []
            for key, figure in [(LEFT, "+0.04"), (RIGHT, "+0.00")] * 8:
                terminal.read(0.15)
                terminal.press(key)
                delays.append(terminal.read(5, figure))
            self.note("A driving key to the screen", in_units(statistics.median(delays)))
        self.client.stop(self.run)

    def gymnasium(self) -> None:
        with self.timed("`make`"):
            single = gymnasium.make(SCOUTING, farm=self.farm)
            single.reset(seed=0)
        stand = np.zeros(2, np.float32)
        self.median("`step`", partial(single.step, stand), 200)
        count = 64 * self.scale**2
        for name, envs in (
            ("scouting", gymnasium.make_vec(SCOUTING, count, farm=self.farm)),
            ("slalom", gymnasium.make_vec(SLALOM, count)),
        ):
            envs.reset(seed=0)
            actions = np.random.default_rng(0).uniform([-1, 0], 1, (400, count, 2)).astype(np.float32)
            began = time.perf_counter()
            for action in actions:
                envs.step(action)
            self.note(
                f"Vector {name}, steps a second", in_thousands(400 * count / (time.perf_counter() - began))
            )

    def vehicle(self) -> None:
        with self.timed("`NumpyPolicy.load`"):
            policy = NumpyPolicy.load(self.out / "policy.npz")
        with self.timed("A mission and its `Autopilot`"):
            Autopilot(policy, mission_number(policy, 0))
        self.median("The policy alone", partial(policy, np.zeros((1, policy.spec.observation_size))), 200)
        self.note("A control step", in_units(statistics.median(step_times_ms(policy, 300)) / 1000))


def in_units(seconds: float) -> str:
    factor, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{float(f'{seconds * factor:.2g}'):g} {unit}"


def in_thousands(rate: float) -> str:
    return f"{round(rate, -3):,.0f}"


def generated_farm(path: Path, side: int, random: np.random.Generator) -> Path:
    widths, heights = random.uniform(70, 260, (2, side))
    wests, souths = (np.cumsum(sizes + random.uniform(5, 9, side)) - sizes for sizes in (widths, heights))
    cells = ((row, column) for row in range(side) for column in range(side))
    return maps.write_map(
        path, *(maps.field(f"{r}-{c}", wests[c], souths[r], widths[c], heights[r]) for r, c in cells)
    )


def generated_logs(folder: Path, scenes: int, random: np.random.Generator) -> Path:
    for scene in range(scenes):
        roads.write_commonroad(folder / f"{scene}.xml", roads.road(random.integers(2**32), cars=6))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farms", nargs=2, type=Path, metavar=("SMALL", "LARGE"))
    parser.add_argument("--logs", nargs=2, type=Path, metavar=("SMALL", "LARGE"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--warm", action="store_true", help="skip the first round, which compiles the kernels"
    )
    given = parser.parse_args()
    random, columns = np.random.default_rng(given.seed), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, scratch_daemon() as client:
        # An empty cache makes each import a first one.
        os.environ["XDG_CACHE_HOME"] = scratch
        Path(scratch, "acres").mkdir()
        Path(scratch, "acres/kernels").symlink_to(CACHE.parent)
        ensure_daemon(places.runs_folder())
        generated = [generated_farm(Path(scratch, f"{side}.geojson"), side, random) for side in (2, 3, 15)]
        farms = [generated[0], *(farm.resolve() for farm in given.farms or generated[1:])]
        generated = [generated_logs(Path(scratch, f"{scenes}"), scenes, random) for scenes in (8, 10, 200)]
        logs = [generated[0], *(folder.resolve() for folder in given.logs or generated[1:])]
        for name, farm, folder, scale in zip(("warm", "small", "large"), farms, logs, (1, 1, 8)):
            if name != "warm" or not given.warm:
                for feature, figure in Trial(client, name, farm, folder, scale).all().items():
                    columns[feature] += [figure] * (name != "warm")
    print("| Interface | Feature | Small | Large |\n|---|---|---|---|")
    for (interface, feature), figures in columns.items():
        print("|", " | ".join([interface.capitalize(), feature, *figures]), "|")


if __name__ == "__main__":
    main()
