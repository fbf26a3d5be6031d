"""A network as a driver."""

import torch

from acres_rl.learners.learner import State
from acres_rl.learners.networks import network_for
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.arrays import Floats
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.task import TaskSpec

CPU = torch.device("cpu")


class PolicyDriver:
    """Drives in float32: with the mean action, or with seeded samples."""

    def __init__(
        self,
        spec: TaskSpec,
        config: Config,
        weights: State,
        name: str = "policy",
        sample: bool = False,
        device: torch.device = CPU,
    ) -> None:
        self.name, self._law = name, ActionLaw.of_trained(spec, config.residual, weights)
        self._network = network_for(spec, config).requires_grad_(False)
        self._network.load_state_dict(weights)
        self._deviation = self._network.log_deviation.exp()
        # Only convolutions are worth the trip to a GPU.
        self._device = device if spec.crop else CPU
        self._network.to(self._device)
        self._random = torch.Generator().manual_seed(0) if sample else None

    def act(self, observation: Floats) -> Floats:
        network = self._network
        unsquashed = network.mean(network.inputs(torch.from_numpy(observation).to(self._device))).cpu()
        if self._random:
            unsquashed += self._deviation * torch.randn(unsquashed.shape, generator=self._random)
        return self._law.command(observation, unsquashed.tanh().numpy())
