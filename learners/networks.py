"""The compact actor and critic."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from acres_rl.learners.normalisers import RunningMoments
from acres_rl.protocol.settings.training import NetworkSettings
from acres_rl.sim.task import TaskSpec

# A policy that can drive explores less than a new one, and its inputs keep their scale for this many samples.
SEASONED_DEVIATION_SHARE, SEASONED_SAMPLES = 0.25, 1e7


class Mlp(nn.Module):
    """Computes in its input's precision. The weights, the last bias and the output are float32."""

    def __init__(
        self, widths: Sequence[int], outputs: int, head_gain: float, random: torch.Generator
    ) -> None:
        super().__init__()
        self._layers = [_linear(*pair, math.sqrt(2), random) for pair in pairwise(widths)]
        self.hidden = nn.ModuleList(self._layers)
        self.head = _linear(widths[-1], outputs, head_gain, random)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self._layers:
            weight, bias = layer.weight.to(features.dtype), layer.bias.to(features.dtype)
            features = nn.functional.linear(features, weight, bias).relu_()
        return nn.functional.linear(features, self.head.weight.to(features.dtype)).float() + self.head.bias


class ActorCritic(nn.Module):
    """`actor` and `critic` take what `normaliser` gives. The actor's output is the mean before the squash."""

    def __init__(self, spec: TaskSpec, settings: NetworkSettings, seed: int = 0) -> None:
        super().__init__()
        random = torch.Generator().manual_seed(seed)
        widths = (spec.observation_size, *settings.hidden)
        self.normaliser = RunningMoments(spec.observation_size)
        self.actor = Mlp(widths, len(spec.actions), 0.01, random)
        self.critic = Mlp(widths, 1, 1.0, random)
        self.actor.head.bias.data = torch.tensor([axis.initial_mean for axis in spec.actions]).atanh()
        self.log_deviation = nn.Parameter(
            torch.tensor([axis.initial_deviation for axis in spec.actions]).log()
        )

    def start_from(self, actor: Mapping[str, Tensor]) -> None:
        """Takes the weights of `actor` and `normaliser`."""
        self.load_state_dict({**self.state_dict(), **actor})
        self.normaliser.count.fill_(SEASONED_SAMPLES)
        self.log_deviation.data += math.log(SEASONED_DEVIATION_SHARE)


def _linear(inputs: int, outputs: int, gain: float, random: torch.Generator) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain, random)
    nn.init.zeros_(layer.bias)
    return layer
