"""Kills a full-size run's trainer or daemon at random moments, and compares it with an unbroken run."""

import csv
import os
import random
import signal
import sys
import time

import torch

from acres_rl.daemon.run_folder import RunFolder
from acres_rl.protocol import places
from acres_rl.protocol.launch import daemon_listens

from bench import options, scratch_daemon

SETTINGS = {"checkpoints.every_updates": 3, "validation.every_updates": 20}


def outcome(run: str):
    folder = RunFolder(places.runs_folder(), run)
    with folder.metrics.open() as table:
        rows = [
            {name: cell for name, cell in row.items() if not name.startswith(("time/", "charts/steps_per_s"))}
            for row in csv.DictReader(table)
        ]
    weights = torch.load(folder.numbered_checkpoints()[0], weights_only=True)["learner"]["network"]
    return rows, {name: tensor.tolist() for name, tensor in weights.items()}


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
