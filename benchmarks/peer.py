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
        self.env, self.least_spreads = env, env.simulator.spec.least_spreads()
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self._seeds[0])[0]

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


class LeastSpreads(VecNormalize):
    """Scales the inputs as ACRES does, which Stable-Baselines3 itself cannot."""

    def _normalize_obs(self, obs, obs_rms):
        spread = np.maximum(np.sqrt(obs_rms.var + self.epsilon), self.venv.least_spreads)
        return np.clip((obs - obs_rms.mean) / spread, -self.clip_obs, self.clip_obs)


def peer_on(
    env: VecEnv, config: Config, threads: int, tanh: bool = False, least_spreads: bool = False
) -> PPO:
    torch.set_num_threads(threads)
    ppo, hidden = config.ppo, list(config.network.hidden)

    def learning_rate(_: float) -> float:
        elapsed = min(model.num_timesteps / ppo.schedule_env_steps, 1) if model else 0
        return ppo.learning_rate * (1 - elapsed * (1 - ppo.final_learning_rate_share))

    model = None
    model = PPO(
        "MlpPolicy",
        (LeastSpreads if least_spreads else VecNormalize)(env, gamma=ppo.gamma),
        learning_rate=learning_rate,
        n_steps=ppo.rollout_steps,
        batch_size=config.env.num_envs * ppo.rollout_steps // ppo.minibatches,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip,
        clip_range_vf=ppo.value_clip,
        ent_coef=ppo.entropy_weight,
        # Its value loss lacks the factor of a half.
        vf_coef=ppo.value_weight / 2,
        max_grad_norm=ppo.max_grad_norm,
        policy_kwargs={
            "net_arch": {"pi": hidden, "vf": hidden},
            "activation_fn": torch.nn.Tanh if tanh else torch.nn.ReLU,
        },
        device="cpu",
        seed=config.seed,
    )
    return model


def scouting_peer(farm: str | None, config: Config, threads: int, **choices: bool) -> PPO:
    """It gets the first actions that ACRES starts from. With its own, the vehicles would keep reversing."""
    batch = scouting_batch(config.env.num_envs, farm or "")
    model, axes = peer_on(Batch(batch), config, threads, **choices), batch.simulator.spec.actions
    model.policy.action_net.bias.data = torch.tensor([axis.initial_mean for axis in axes])
    model.policy.log_std.data = torch.tensor([axis.initial_deviation for axis in axes]).log()
    return model


def peer_steps_per_s(farm: str | None, threads: int, updates: int) -> float:
    config = Config()
    model, samples = scouting_peer(farm, config, threads), config.env.num_envs * config.ppo.rollout_steps
    model.learn(2 * samples)
    began = time.perf_counter()
    model.learn(updates * samples, reset_num_timesteps=False)
    return updates * samples / (time.perf_counter() - began)
