"""The final return on Gymnasium's own tasks, beside Stable-Baselines3 with the same settings."""

import argparse
import time

import gymnasium
import numpy as np
from stable_baselines3.common.env_util import make_vec_env

from acres_rl.cli.trained import open_trained
from acres_rl.daemon.run_folder import RunFolder
from acres_rl.learners.kinds import driver_for
from acres_rl.protocol import places
from acres_rl.protocol.settings import loading
from acres_rl.sim.gym_task.worker import spanning

from bench import scratch_daemon
from peer import peer_on

EPISODES = 50


def mean_return(name: str, act) -> float:
    """Both policies meet the same episodes, with their mean action."""
    envs = gymnasium.make_vec(name, EPISODES, vectorization_mode="sync")
    observation, earned, going = envs.reset(seed=10_000)[0], np.zeros(EPISODES), np.ones(EPISODES, bool)
    while going.any():
        observation, reward, terminated, truncated, _ = envs.step(act(observation))
        earned += reward * going
        going &= ~(terminated | truncated)
    return earned.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["Pendulum-v1", "MountainCarContinuous-v0"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    with scratch_daemon() as client:
        for number, (name, seed) in enumerate(
            (name, seed) for name in options.tasks for seed in options.seeds
        ):
            began = time.perf_counter()
            changes = {"env.gym_id": name, "seed": seed} | loading.parse_assignments(options.set)
            client.start(run := f"run{number}", config="ppo_gym", set=changes)
            client.wait(run)
            own_s = time.perf_counter() - began
            (config, _, learner), task = open_trained(RunFolder(places.runs_folder(), run), "latest")
            driver = driver_for(task.spec, config, learner["policy"])
            bounds = gymnasium.make(name).action_space
            own = mean_return(name, lambda seen, d=driver, b=bounds: spanning(b, d.act(seen)))

            began, model = (
                time.perf_counter(),
                peer_on(make_vec_env(name, config.env.num_envs, seed), config, 1),
            )
            model.learn(config.budget.max_env_steps)
            peer_s = time.perf_counter() - began
            peer = mean_return(
                name, lambda seen, m=model: m.predict(m.env.normalize_obs(seen), deterministic=True)[0]
            )
            print(
                f"{name}, seed {seed}: ACRES {own:.1f} in {own_s:.0f} s; peer {peer:.1f} in {peer_s:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
