"""Collecting a rollout, and turning it into samples to learn from."""

from collections.abc import Generator

import numpy as np
import torch
from torch import Tensor

from acres_rl.learners.learner import Clock
from acres_rl.learners.networks import ActorCritic
from acres_rl.learners.normalisers import RewardScaler
from acres_rl.learners.ppo.advantages import estimate_advantages
from acres_rl.learners.ppo.losses import Samples
from acres_rl.learners.ppo.squashed import log_probability
from acres_rl.protocol.settings.training import PpoSettings
from acres_rl.sim import stepping
from acres_rl.sim.arrays import Floats
from acres_rl.sim.recorder import Recorder
from acres_rl.sim.task import NOT_ENDED, Outcomes, Simulator
from acres_rl.sim.workers import Workers

# Successive observations are nearly alike, so the normaliser takes every eighth.
NORMALISER_STRIDE = 8
VALUE_BATCH = 4096


class Rollout:
    """Buffers of (steps, environments, ...), filled again for each update."""

    def __init__(
        self, network: ActorCritic, simulator: Simulator, steps: int, precision: torch.dtype
    ) -> None:
        self._network, self._simulator = network, simulator
        self._device = network.log_deviation.device
        count, spec = len(simulator.state), simulator.spec
        self._inputs = torch.empty(
            (steps + 1, count, spec.observation_size), dtype=precision, device=self._device
        )
        self._means = torch.empty((steps, count, len(spec.actions)), device=self._device)
        self._samples = torch.empty_like(self._means)
        self._transitions: list[stepping.Transition] = []
        self._seen: list[Floats] = []
        self._practising = 0
        self.env_s = 0.0
        self.recorder = Recorder(simulator)

    def collect(self, random: torch.Generator, clock: Clock, practising: int = 0) -> Generator[None]:
        """The first `practising` slots are learnt from, but their episodes say nothing of the stage."""
        self._practising = practising
        network, simulator = self._network, self._simulator
        deviation = network.log_deviation.detach().exp()
        self._samples = deviation * torch.randn(self._means.shape, generator=random).to(self._device)
        self._transitions, self._seen, self.env_s = [], [], 0.0
        for step in range(len(self._means)):
            if step % NORMALISER_STRIDE == 0:
                self._seen.append(simulator.observation.copy())
            with torch.no_grad():
                self._inputs[step] = self._normalised(simulator.observation)
                self._means[step] = mean = network.actor(self._inputs[step])
                actions = self._samples[step].add_(mean).tanh().cpu().numpy()
            began = clock()
            self._transitions.append(stepping.advance(simulator, actions))
            self.env_s += clock() - began
            self.recorder.record(actions, self._transitions[-1], practising)
            yield
        self._inputs[-1] = self._normalised(simulator.observation)

    def observations(self) -> Tensor:
        return torch.from_numpy(np.concatenate(self._seen)).to(self._device)

    def outcomes(self) -> Outcomes:
        ended = [transition.final_rows for transition in self._transitions]
        # Joined as bytes: numpy would compare the nested fields of every part.
        rows = np.frombuffer(b"".join(part.tobytes() for part in ended), ended[0].dtype)
        slots = np.concatenate([transition.ended for transition in self._transitions])
        return self._simulator.outcomes(rows.compress(slots >= self._practising))

    def reward_terms(self) -> Floats:
        return np.stack([transition.terms for transition in self._transitions])

    @torch.no_grad()
    def samples(
        self, terms: Floats, scaler: RewardScaler, settings: PpoSettings, workers: Workers
    ) -> Samples:
        spec = self._simulator.spec
        ending = np.stack([transition.ending for transition in self._transitions])
        ended = ending != NOT_ENDED
        clippable = np.array([term.clippable for term in spec.reward_terms], np.float32)
        rewards = scaler(
            np.einsum("sej,j->se", terms, clippable), np.einsum("sej,j->se", terms, 1 - clippable), ended
        )

        values = self._values(self._inputs.flatten(0, 1), workers).reshape(len(self._inputs), -1)
        final_observations = np.concatenate(
            [transition.final_observation for transition in self._transitions]
        )
        final_values = np.zeros_like(rewards)
        final_values[ended] = self._values(
            self._normalised(final_observations).to(self._inputs.dtype), workers
        )
        final_values *= spec.ends_as("truncation", ending)
        advantages = estimate_advantages(
            rewards, values, ended, final_values, settings.gamma, settings.gae_lambda
        )

        value, advantage = (
            torch.from_numpy(part).flatten().to(self._device) for part in (values[:-1], advantages)
        )
        sample = self._samples.flatten(0, 1)
        chance = log_probability(sample, self._means.flatten(0, 1), self._network.log_deviation)
        return Samples(self._inputs[:-1].flatten(0, 1), sample, chance, value, value + advantage, advantage)

    def _normalised(self, observation: Floats) -> Tensor:
        normalised: Tensor = self._network.normaliser(torch.from_numpy(observation).to(self._device))
        return normalised

    def _values(self, inputs: Tensor, workers: Workers) -> Floats:
        batches = workers.map(torch.no_grad()(self._network.critic.forward), torch.split(inputs, VALUE_BATCH))
        return torch.cat(batches).squeeze(1).cpu().numpy()
