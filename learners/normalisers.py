"""Running statistics that scale inputs and rewards."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from acres_rl.learners.team import ALONE, Team
from acres_rl.sim.arrays import Flags, Floats
from acres_rl.sim.task import RewardTerm

CLIP = 10.0
EPSILON = 1e-8


class RunningMoments(nn.Module):
    mean: Tensor
    variance: Tensor
    count: Tensor
    least_variance: Tensor

    def __init__(self, size: int, least_spread: Floats | float = 0.0) -> None:
        super().__init__()
        self.register_buffer("least_variance", torch.tensor(least_spread).double() ** 2, persistent=False)
        self.register_buffer("mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(size, dtype=torch.float64))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))

    def guess(self, samples: Tensor, team: Team = ALONE) -> None:
        """Stands in until the first samples are included. Where episodes start shows too little spread."""
        self.include(samples, team)
        self.variance.copy_((self.variance + 1).maximum(self.least_variance))
        self.count.zero_()

    def include(self, samples: Tensor, team: Team = ALONE) -> None:
        """Merges in (n, size) samples, of which each rank has as many."""
        mean = team.average(samples.mean(dim=0))
        variance = team.average((samples - mean).square_().mean(dim=0))
        self.count += team.size * len(samples)
        share, shift = team.size * len(samples) / self.count, mean.double() - self.mean
        merged = (1 - share) * (self.variance + share * shift**2) + share * variance.double()
        # An inherited policy may be used to less than the least, and must go on as it was.
        self.variance.copy_(merged.maximum(self.variance.minimum(self.least_variance)))
        self.mean += share * shift

    def forward(self, samples: Tensor) -> Tensor:
        return (samples - self.mean.float()).mul_(scale_of(self.variance)).clamp_(-CLIP, CLIP)


def scale_of(variance: Tensor) -> Tensor:
    return (variance + EPSILON).rsqrt().float()


class RewardScaler:
    """Divides rewards by the running deviation of the discounted return."""

    def __init__(self, environments: int, gamma: float, team: Team = ALONE) -> None:
        self.moments = RunningMoments(1)
        self.returns = np.zeros(environments)
        self._gamma, self._team = gamma, team

    @property
    def scale(self) -> float:
        return float((self.moments.variance + EPSILON).rsqrt())

    def __call__(self, terms: Floats, kinds: Sequence[RewardTerm], ended: Flags) -> Floats:
        """Scales the sum of (steps, environments, terms), and clips the part that may be.

        The shaping term does not count towards the deviation, since the critic need not learn it.
        """
        shares = [(kind.clippable, not kind.clippable, not kind.shapes) for kind in kinds]
        clippable, unclippable, unshaped = (
            np.einsum("sej,j->se", terms, share) for share in np.array(shares, np.float32).T.copy()
        )
        returns = np.empty(clippable.shape)
        for step, reward in enumerate(unshaped):
            returns[step] = self._gamma * self.returns + reward
            self.returns = np.where(ended[step], 0.0, returns[step])
        self.moments.include(torch.from_numpy(returns.reshape(-1, 1)), self._team)
        scaled: Floats = np.clip(clippable * self.scale, -CLIP, CLIP) + unclippable * self.scale
        return scaled
