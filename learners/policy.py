"""A network as a driver."""

import torch

from acres_rl.learners.learner import State
from acres_rl.learners.networks import ActorCritic
from acres_rl.protocol.settings.training import NetworkSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.task import TaskSpec


class PolicyDriver:
    """Drives in float32 on the CPU: with the mean action, or with seeded samples."""

    def __init__(
        self,
        spec: TaskSpec,
        settings: NetworkSettings,
        weights: State,
        name: str = "policy",
        sample: bool = False,
    ) -> None:
        self.name = name
        self._network = ActorCritic(spec, settings).requires_grad_(False)
        self._network.load_state_dict(weights)
        self._random = torch.Generator().manual_seed(0) if sample else None

    def act(self, observation: Floats) -> Floats:
        network = self._network
        unsquashed = network.actor(network.normaliser(torch.from_numpy(observation)))
        if self._random:
            unsquashed += network.log_deviation.exp() * torch.randn(unsquashed.shape, generator=self._random)
        actions: Floats = unsquashed.tanh().numpy()
        return actions
