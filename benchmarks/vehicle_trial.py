"""Exports runs, and tries each: in a new environment with the vehicle's requirements alone, on whole
missions beside training's own loop, and for the time of one control step on one core.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "tests"))

import numpy as np  # noqa: E402

from acres_rl.cli.trained import open_trained  # noqa: E402
from acres_rl.daemon.run_folder import RunFolder  # noqa: E402
from acres_rl.learners.export import exported  # noqa: E402
from acres_rl.learners.kinds import driver_for  # noqa: E402
from acres_rl.protocol import places  # noqa: E402
from acres_rl.vehicle import Autopilot, NumpyPolicy  # noqa: E402
from acres_rl.vehicle.policy import Header  # noqa: E402

from plant import Plant, drive_in_training, drive_through_the_classes  # noqa: E402

REPLAY = """
import sys, numpy as np
from acres_rl.vehicle import Autopilot, NumpyPolicy
policy, states = NumpyPolicy.load(sys.argv[1]), np.load(sys.argv[2])
report = policy.farm.report
Autopilot(policy, policy.mission(report.fields[0].name, [link.number for link in report.links]))
print(f"{np.abs(policy(states['observation']) - states['action']).max():.1e} (numpy {np.__version__})")
"""
CONDITIONS = ("dry", "wet", "hardware_shift", "cluttered")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--missions", type=int, default=8)
    parser.add_argument("--also", action="append", default=[], help="a further requirement, as numpy<2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        python, files = f"{scratch}/bin/python", (f"{scratch}/policy.npz", f"{scratch}/states.npz")
        subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
        for wanted in (["-r", CHECKOUT / "vehicle/requirements.txt", *options.also], ["--no-deps", CHECKOUT]):
            subprocess.run([python, "-m", "pip", "install", "-q", *wanted], check=True, capture_output=True)
        for run in options.runs:
            saved, task = open_trained(RunFolder.existing(places.runs_folder(), run), "latest")
            config, weights = saved.config, saved.learner["policy"]
            simulator = task.validation(config.curriculum.stages[saved.stage])
            export = exported(
                Header(run=run, update=saved.ledger.update, config=config), weights, simulator, task.farm
            )
            Path(files[0]).write_bytes(export.content)
            np.savez(files[1], **export.sample._asdict())
            error = subprocess.check_output([python, "-I", "-c", REPLAY, *files], text=True).strip()
            policy = NumpyPolicy.load(io.BytesIO(export.content))
            print(f"{run}: largest error on {len(export.sample.action):,} states {error}", flush=True)
            print(" ", missions(policy, driver_for(task.spec, config, weights), options.missions), flush=True)
            quantiles_ms = np.quantile(step_times_ms(policy), [0.5, 0.99, 1])
            print(
                "  a step takes {:.2f} ms, {:.2f} at p99 and {:.2f} at most".format(*quantiles_ms), flush=True
            )


def mission_number(policy: NumpyPolicy, number: int):
    fields = [field.name for field in policy.farm.report.fields if field.split == "test"]
    return policy.mission(fields[number % len(fields)], [link.number for link in policy.farm.report.links])


def missions(policy: NumpyPolicy, driver, count: int) -> str:
    same, successes, gaps = 0, 0, []
    for number in range(count):
        mission, stage = mission_number(policy, number), {"conditions": (CONDITIONS[number % 4],)}
        trained = drive_in_training(policy, mission, driver, number, **stage).state[0]
        driven = drive_through_the_classes(policy, mission, Plant(policy, mission, number, **stage)).state[0]
        same, successes = same + (trained["ending"] == driven["ending"]), successes + (driven["ending"] == 0)
        gaps.append(f"{driven['tally']['steps']}/{trained['tally']['steps']}")
    return f"{same} of {count} missions end as in training, {successes} in success; steps {', '.join(gaps)}"


def step_times_ms(policy: NumpyPolicy, steps: int = 3000) -> list[float]:
    """A step is all eight messages, with a cloud of 32 rings by 1,800 points, the policy and the commands."""
    mission, cores, times_ms = mission_number(policy, 0), os.sched_getaffinity(0), []
    os.sched_setaffinity(0, [min(cores)])
    while len(times_ms) < steps:
        plant = Plant(policy, mission, len(times_ms), rings=32, azimuths=1800, conditions=("cluttered",))
        autopilot = Autopilot(policy, mission)
        while not plant.ending and len(times_ms) < steps:
            messages, start = plant.messages(now_s := plant.time_s), time.perf_counter()
            for topic, message in messages.items():
                autopilot.receive(topic, message)
            autopilot.step(now_s)
            commands, elapsed_s = autopilot.commands(now_s), time.perf_counter() - start
            if autopilot.status(now_s) == "driving":
                times_ms.append(1000 * elapsed_s)
            elif now_s:
                break
            autopilot.engage(now_s)
            plant.obey(commands)
    os.sched_setaffinity(0, cores)
    return times_ms


if __name__ == "__main__":
    main()
