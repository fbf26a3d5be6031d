"""PPO's actor and critic: compact, or behind convolutions."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from acres_rl.learners import encoders
from acres_rl.learners.cropping import Cropper
from acres_rl.learners.layers import Mlp
from acres_rl.learners.normalisers import RunningMoments
from acres_rl.learners.team import ALONE, Team
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.task import TaskSpec

# A policy that can drive explores less than a new one, and its inputs keep their scale for this many samples.
SEASONED_DEVIATION_SHARE, SEASONED_SAMPLES = 0.25, 1e7
# A flat policy's tanh is scaled by this and then clipped. It never reaches 1, and the best action is often a
# bound: full lock or top speed.
OVERREACH = 1.25


class Inputs(NamedTuple):
    """Observations as a network reads them, a row each. A compact network's `codes` are empty."""

    vectors: Tensor
    codes: Tensor

    def rows(self, rows: Tensor) -> "Inputs":
        return Inputs(*(part.index_select(0, rows) for part in self))

    def split(self, size: int) -> list["Inputs"]:
        return list(map(Inputs, *(torch.split(part, size) for part in self)))


class ActorCritic(nn.Module):
    """Two MLPs. The critic's inputs are the actor's and then its own. The mean is that before the squash."""

    # How many rows a thread should take at once on a CPU.
    CHUNK = 4096
    columns: Tensor
    obstacle_samples: Tensor
    overreach: Tensor

    def __init__(
        self, spec: TaskSpec, config: Config, precision: torch.dtype, random: torch.Generator
    ) -> None:
        super().__init__()
        shared, own = spec.read_by("both"), spec.read_by("critic")
        self._precision, self._shared, self._own = precision, len(shared), len(own)
        self._reads_all = shared + own == list(range(spec.observation_size))
        self.register_buffer("columns", torch.tensor(shared + own), persistent=False)
        self.normaliser = RunningMoments(len(self.columns), spec.least_spreads()[shared + own])
        self._obstacle = spec.columns("obstacle")
        self.register_buffer("obstacle_samples", torch.zeros((), dtype=torch.float64))
        features, *hidden = self._widths(config)
        self.actor = Mlp(
            (features, *hidden), len(spec.actions), 0 if config.residual.enabled else 0.01, random
        )
        self.critic = Mlp((features + len(own), *hidden), 1, 1.0, random)
        self.register_buffer("overreach", torch.tensor(1.0 if config.residual.enabled else OVERREACH))
        means = torch.tensor([axis.initial_mean for axis in spec.actions])
        self.actor.head.bias.data = (means / self.overreach).atanh()
        self.log_deviation = nn.Parameter(
            torch.tensor([axis.initial_deviation for axis in spec.actions]).log()
        )

    def inputs(self, observation: Tensor) -> Inputs:
        vectors = self.normaliser(self._read(observation)).to(self._precision)
        return Inputs(vectors, observation.new_empty((len(observation), 0), dtype=torch.uint8))

    def begin(self, observation: Tensor, team: Team = ALONE) -> None:
        """Gives a new network's first inputs a scale."""
        if not self.normaliser.count:
            self.normaliser.guess(self._read(observation), team)

    def include(self, observation: Tensor, team: Team = ALONE) -> None:
        self.normaliser.include(self._read(observation), team)
        self.obstacle_samples += team.size * team.average(observation[:, self._obstacle].sum())

    def mean(self, inputs: Inputs) -> Tensor:
        return self._mean(self._features(inputs))

    def value(self, inputs: Inputs) -> Tensor:
        return self._value(self._features(inputs))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        features = self._features(inputs)
        return self._mean(features), self._value(features)

    def start_from(self, actor: Mapping[str, Tensor]) -> None:
        """Takes the weights of `actor` and `normaliser`, which were fitted to commands as they are."""
        self.load_state_dict({**self.state_dict(), **actor})
        self.overreach.fill_(1)
        self.normaliser.count.fill_(SEASONED_SAMPLES)
        self.log_deviation.data += math.log(SEASONED_DEVIATION_SHARE)

    def _widths(self, config: Config) -> Sequence[int]:
        return self._shared, *config.network.hidden

    def _read(self, observation: Tensor) -> Tensor:
        return observation if self._reads_all else observation.index_select(1, self.columns)

    def _features(self, inputs: Inputs) -> Tensor:
        return inputs.vectors

    def _mean(self, features: Tensor) -> Tensor:
        return self.actor.forward(features[:, : -self._own] if self._own else features)

    def _value(self, features: Tensor) -> Tensor:
        return self.critic.forward(features).squeeze(1)


class ConvActorCritic(ActorCritic):
    """The MLPs are trunks on a shared encoder. The beams follow the normalised vectors, as they are."""

    CHUNK = 128

    def __init__(
        self, spec: TaskSpec, config: Config, precision: torch.dtype, random: torch.Generator
    ) -> None:
        super().__init__(spec, config, torch.float32, random)
        assert spec.crop
        self._beams, self._pose = spec.columns("beams"), spec.columns("pose")
        soil = range(spec.observation_size)[spec.columns("soil_water")]
        self._planes = list(map(spec.read_by("both").index, soil))
        self.cropper = Cropper(spec.crop)
        beams = self._beams.stop - self._beams.start
        self.encoder = encoders.Encoder(spec.crop, len(soil), beams, self._shared, precision, random)

    def inputs(self, observation: Tensor) -> Inputs:
        vectors = torch.cat([super().inputs(observation).vectors, observation[:, self._beams]], dim=1)
        return Inputs(vectors, self.cropper(observation[:, self._pose]))

    def _widths(self, config: Config) -> Sequence[int]:
        return encoders.FEATURES, *encoders.TRUNK_WIDTHS

    def _features(self, inputs: Inputs) -> Tensor:
        shared, own, beams_m = inputs.vectors.tensor_split([self._shared, len(self.columns)], dim=1)
        return torch.cat([self.encoder(inputs.codes, shared[:, self._planes], beams_m, shared), own], dim=1)


def network_for(spec: TaskSpec, config: Config, precision: torch.dtype = torch.float32) -> ActorCritic:
    kind = ConvActorCritic if config.network.kind == "conv" else ActorCritic
    return kind(spec, config, precision, torch.Generator().manual_seed(config.seed))
