"""Stable-Baselines3's PPO on the same compiled simulator, network and settings."""

import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from acres_rl.protocol.settings.training import Config
from acres_rl.sim.gym import BatchEnv, scouting_batch


class Batch(VecEnv):
    """Steps the whole batch in one call, so that the peer pays nothing for each environment."""

    def __init__(self, env: BatchEnv) -> None:
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=1)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observation, reward, terminated, truncated, info = self.env.step(self.actions)
        ended = terminated | truncated
        infos = [{}] * self.num_envs
        for slot in np.flatnonzero(ended):
            infos[slot] = {
                "terminal_observation": info["final_obs"][slot],
                "TimeLimit.truncated": truncated[slot],
            }
        return observation, reward, ended, infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.env.close()

    set_attr = env_method = None


def peer_steps_per_s(farm: str | None, threads: int, updates: int) -> float:
    torch.set_num_threads(threads)
    config = Config()
    ppo, hidden = config.ppo, list(config.network.hidden)
    samples = config.env.num_envs * ppo.rollout_steps
    model = PPO(
        "MlpPolicy",
        VecNormalize(Batch(scouting_batch(config.env.num_envs, farm or "")), gamma=ppo.gamma),
        learning_rate=ppo.learning_rate,
        n_steps=ppo.rollout_steps,
        batch_size=samples // ppo.minibatches,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip,
        clip_range_vf=ppo.value_clip,
        ent_coef=ppo.entropy_weight,
        policy_kwargs={"net_arch": {"pi": hidden, "vf": hidden}, "activation_fn": torch.nn.ReLU},
        device="cpu",
        seed=1,
    )
    model.learn(2 * samples)
    began = time.perf_counter()
    model.learn(updates * samples, reset_num_timesteps=False)
    return updates * samples / (time.perf_counter() - began)
