"""Makes the fixture of today's format: `python tests/stored.py`. A released one is never made again."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from acres_rl.daemon.run_folder import FORMAT
from acres_rl.protocol import Client

import maps
from rig import STEPS_PER_UPDATE, TINY, TINY_RESIDUAL, acres_here, acres_json, label, waiting
from roads import TINY_URBAN, road, write_commonroad

FIXTURES = Path(__file__).parent / "formats"
EVALUATIONS = {
    "flat": ["--transits", "8"],
    "residual": ["--goto", "--split", "all"],
    "slalom": [],
    "urban": ["--split", "all"],
    "gym": [],
}


def scores_of(run):
    scores = acres_json("eval", run, *EVALUATIONS[run], here=True)["drivers"]["policy"]
    return {name: value for name, value in scores.items() if isinstance(value, int | float)}


def train_all(client, inputs):
    farm = maps.write_map(inputs / "farm.geojson", *maps.grid(2, 2))
    for seed in range(4):
        write_commonroad(inputs / f"logs/{seed}.xml", road(seed))
    few = {"checkpoints.keep": 2, "checkpoints.every_updates": 100}
    quick = few | {"ppo.learning_rate": 5e-3, "ppo.gamma": 0.97, "curriculum.stages.0.max_env_steps": 0}
    client.start("flat", farm=farm, set=TINY | quick, max_env_steps=20 * STEPS_PER_UPDATE)
    client.wait("flat")
    label(client, "flat", 15, failure=client.failures("flat")[0].id)
    label(client, "flat", 10, seed=1)
    client.drop_labels("flat", 2)
    client.start("flat", max_env_steps=0)
    client.set("flat", {"ppo.clip": 0.25, "budget.max_env_steps": 60 * STEPS_PER_UPDATE})
    client.start("residual", config="ppo_residual", farm=farm, set=TINY_RESIDUAL | few, max_env_steps=10_000)
    client.start("urban", logs=inputs / "logs", set=TINY_URBAN | few, max_env_steps=1)
    client.start(
        "gym", config="ppo_gym", set=few | {"env.workers": 1, "network.hidden": [8]}, max_env_steps=1
    )
    client.start("slalom", config="takeover_slalom", set=few | {"dagger.judged_episodes": 20})
    waiting(client, "slalom", 1)
    label(client, "slalom", 10)
    waiting(client, "slalom", 2)
    client.stop("slalom")
    for run in ("flat", "residual", "urban", "gym"):
        client.wait(run)


def main():
    with tempfile.TemporaryDirectory(prefix="acres-") as scratch:
        kept, inputs = Path(scratch, "kept"), Path(scratch)
        os.environ["ACRES_RUNS"], os.environ["ACRES_CORES"] = str(kept / "runs"), "8"
        with Client() as client:
            train_all(client, inputs)
            client.shutdown()
        acres_here("watch", "slalom")
        acres_here("labels", "flat", "export", "--out", kept / "labels.npz")
        for run in ("residual", "slalom"):
            acres_here("export", run, "--out", kept / f"{run}.npz")
        (kept / "scores.json").write_text(json.dumps({run: scores_of(run) for run in EVALUATIONS}, indent=1))
        shutil.rmtree(kept / "runs/.daemon")
        print(shutil.make_archive(FIXTURES / f"format-{FORMAT}", "xztar", kept))


if __name__ == "__main__":
    main()
