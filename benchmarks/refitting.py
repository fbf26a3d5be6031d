"""On the slalom: how soon a segment changes the policy, and how rounds scale to a million labels."""

import math
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from acres_rl.protocol import Client
from acres_rl.protocol.controls import moved
from acres_rl.protocol.scene import Line

from bench import scratch_daemon
from rig import waiting

# At half speed, 0.3 s of reaction and 5 presses a second.
LATE_FRAMES, FRAMES_PER_PRESS = 3, 2
AIM_M, JUDGEMENT_M = 0.08, 0.005


def keyboard_segment(wheel, steps: int, random: np.random.Generator) -> None:
    """A simulated operator, who aims at the path ahead and has only the arrow keys."""
    seen, command = deque([wheel.frame], LATE_FRAMES + 1), wheel.frame.policy_command
    path = np.array(next(one.points for one in wheel.frame.scene.shapes if isinstance(one, Line)))
    for step in range(steps):
        pose = seen[0].pose
        left_m = np.interp(pose.x_m + AIM_M, *path.T) - pose.y_m + JUDGEMENT_M * random.normal()
        wanted = math.degrees(math.atan2(left_m, AIM_M))
        if step % FRAMES_PER_PRESS == 0:
            options = [command, *(moved(wheel.controls, command, move) for move in ("left", "right"))]
            command = min(options, key=lambda option: abs(option[0] - wanted))
        seen.append(wheel.drive(command))
        if wheel.frame.ending:
            return


def until_refitted(wheel) -> float:
    """Hands back, and gives the seconds until a newer policy has the wheel."""
    began, update = time.perf_counter(), wheel.drive(None).update
    while wheel.freeze().update == update:
        time.sleep(0.01)
    return time.perf_counter() - began


def segments(client: Client, seed: int, count: int = 12) -> list[float]:
    run, random, waits = f"person{seed}", np.random.default_rng(seed), []
    client.start(run, config="takeover_slalom", set={"seed": seed})
    status = waiting(client, run, 1)
    successes = [status.window.success]
    for number in range(count):
        failure = next((one.id for one in client.failures(run) if not one.corrected), None)
        episode = {"seed": number} if failure is None else {"failure": failure}
        with client.takeover(run, "simulated keyboard", "step", **episode) as wheel:
            keyboard_segment(wheel, 140, random)
            waits.append(until_refitted(wheel))
        status = waiting(client, run, status.update + 1)
        successes.append(status.window.success)
    print(f"seed {seed}, success after each segment:", *(f"{share:.0%}" for share in successes))
    client.stop(run)
    return waits


def scaling(client: Client, labeller: str, rounds: int = 16) -> None:
    """A round adds about 63,000 frames."""
    settings = {"dagger.labeller": labeller, "dagger.episodes": 345, "dagger.rounds": rounds}
    client.start(labeller, config="dagger_slalom", set=settings)
    memory = {}
    while (status := client.status(labeller)).pid:
        memory[status.update] = max(memory.get(status.update, 0), status.memory_bytes)
        time.sleep(0.02)
    series = client.metrics(labeller, ["imitation/labelled_frames", "time/training_s"]).series
    frames, seconds = (series[name].values for name in ("imitation/labelled_frames", "time/training_s"))
    for number in (1, 2, 4, 8, rounds):
        print(
            f"{labeller}, round {number}: {frames[number]:,.0f} frames, "
            f"{seconds[number] - seconds[number - 1]:.2f} s, {memory[number] / 1e6:.0f} MB"
        )
    began = time.perf_counter()
    client.start(labeller, set={"dagger.labeller": "person"})
    waiting(client, labeller, 1)
    print(f"  resumed in {time.perf_counter() - began:.1f} s", end="")
    with client.takeover(labeller, "simulated keyboard", "step", seed=0) as wheel:
        keyboard_segment(wheel, 60, np.random.default_rng(0))
        print(f"; a new segment then changes the policy in {until_refitted(wheel):.2f} s")
    client.stop(labeller)


def main() -> None:
    with scratch_daemon() as client:
        waits = [wait for seed in (1, 2, 3) for wait in segments(client, seed)]
        print(
            f"from handing back to the new policy: median {np.median(waits):.2f} s, worst {max(waits):.2f} s"
        )
        for labeller in ("reference", "simulated_late", "simulated_pair"):
            scaling(client, labeller)


if __name__ == "__main__":
    main()
