"""Kills a full-size run's trainer or daemon at random moments, and compares it with an unbroken run."""

import os
import random
import signal
import sys
import time
from pathlib import Path

from acres_rl.protocol import places
from acres_rl.protocol.launch import daemon_listens

from bench import options, scratch_daemon

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rig import metrics_without_clock, newest_weights

SETTINGS = {"checkpoints.every_updates": 3, "validation.every_updates": 20}


def outcome(run: str):
    folder = places.runs_folder() / run
    return metrics_without_clock(folder), newest_weights(folder)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--kills", type=int, default=30)
    arguments, chance = parser.parse_args(), random.Random(0)
    with scratch_daemon() as client:
        for _ in range(arguments.kills):
            trainer = client.start("killed", farm=arguments.farm, set=SETTINGS).pid
            time.sleep(chance.uniform(0, 8))
            victim = chance.choice([trainer, client.hello().pid])
            os.kill(victim, signal.SIGKILL)
            if victim == trainer:
                client.wait("killed", state="failed")
            while victim != trainer and daemon_listens(places.runs_folder()):
                time.sleep(0.01)
        budget = client.start("killed").env_steps + 10**6
        client.stop("killed")
        for run in ("killed", "unbroken"):
            client.start(run, farm=arguments.farm, set=SETTINGS, max_env_steps=budget)
            status = client.wait(run)
        same = outcome("killed") == outcome("unbroken")
    print(f"{arguments.kills} kills in {status.update} updates, up to stage {status.stage.index}: ", end="")
    print("the same weights and metrics" if same else "DIFFERENT")
    sys.exit(not same)


if __name__ == "__main__":
    main()
