"""The loss that pulls the policy towards people's labels, beside PPO's own.

Labels are trusted stretch by stretch, as far as the person did better there than the critic expects of
the policy. So poor driving has little pull, and the policy is free to outgrow its teacher.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from acres_rl.learners.corrections import Correction
from acres_rl.learners.learner import Scalars
from acres_rl.learners.networks import ActorCritic
from acres_rl.protocol.settings.training import CorrectionSettings
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.task import TaskSpec

STRETCH_STEPS = 40
# Fewer labels than this pull with less than the whole weight, so that a handful cannot reshape the policy.
AMPLE_FRAMES = 1000
# Beyond this error in an action, a label pulls no harder.
LARGEST_ERROR = 0.1
SCALAR_NAMES = ("losses/imitation", "corrections/frames", "corrections/trust", "corrections/out_of_reach")


class Imitation:
    """The labels are the actions that come nearest to the person's commands."""

    def __init__(
        self,
        network: ActorCritic,
        spec: TaskSpec,
        law: ActionLaw,
        corrections: Sequence[Correction],
        gamma: float,
    ) -> None:
        self._network = network
        self.weight = 0.0
        self._frames = sum(len(correction.reward) for correction in corrections)
        if not corrections:
            return
        device = network.log_deviation.device
        observation = np.concatenate([correction.take.observation for correction in corrections])
        action, out_of_reach = law.action(
            observation, np.concatenate([one.take.action for one in corrections])
        )
        self._observation, self._action = (torch.from_numpy(one).to(device) for one in (observation, action))
        self._potential, self._out_of_reach = (
            torch.from_numpy(spec.potential(observation)),
            out_of_reach.mean(),
        )
        # A stretch earns the rewards of its steps but the last, whose observation gives the value to come.
        owners, stretches = zip(
            *(
                (owner, rewards)
                for owner, correction in enumerate(corrections)
                for rewards in np.array_split(
                    correction.reward, max(round(len(correction.reward) / STRETCH_STEPS), 1)
                )
            )
        )
        own, owner = torch.arange(len(owners)), torch.tensor(owners)
        beside = torch.stack([own - 1, own, own + 1]).clamp(0, len(owners) - 1)
        self._neighbours = torch.where(owner[beside] == owner, beside, own)
        self._lengths = torch.tensor(list(map(len, stretches)))
        self._lasts = self._lengths.cumsum(0) - 1
        self._earned = torch.tensor(
            [rewards[:-1] @ gamma ** np.arange(len(rewards) - 1) for rewards in stretches]
        )
        self._discount = gamma ** (self._lengths - 1)

    @torch.no_grad()
    def prepare(self, settings: CorrectionSettings, reward_scale: float) -> Scalars:
        """Weighs the labels for one update."""
        if not self._frames:
            return {}
        network, ends = self._network, torch.stack([self._lasts - self._lengths + 1, self._lasts])
        values = network.value(network.inputs(self._observation[ends.flatten()])).cpu().view_as(ends)
        first, last = values - reward_scale * self._potential[ends]
        advantage = reward_scale * self._earned + self._discount * last - first
        # The critic is often wrong about one stretch, and seldom about three in a row.
        trust = (advantage[self._neighbours].amin(dim=0) / settings.tolerance).clamp(
            max=0
        ).exp() * self._lengths
        self._pulls = trust / max(float(trust.sum()), AMPLE_FRAMES)
        self._pulls += settings.least_trust * self._lengths / max(self._frames, AMPLE_FRAMES)
        self.weight, self._batch = settings.imitation_weight * float(self._pulls.sum()), settings.batch
        spread = torch.arange(0, self._frames, 1 + self._frames // AMPLE_FRAMES)
        error, trusted = float(self._error(spread)), float(trust.sum()) / self._frames
        return dict(zip(SCALAR_NAMES, (error, self._frames, trusted, float(self._out_of_reach))))

    def add_gradients(self, random: np.random.Generator) -> None:
        if self.weight:
            chances = self._pulls.double().numpy()
            stretches = torch.from_numpy(random.choice(len(chances), self._batch, p=chances / chances.sum()))
            back = torch.from_numpy(random.integers(self._lengths[stretches].numpy()))
            torch.autograd.backward(self.weight * self._error(self._lasts[stretches] - back))

    def _error(self, rows: Tensor) -> Tensor:
        """Regresses the squashed mean and leaves the deviation alone: a label of 1 has no finite inverse."""
        mean = self._network.mean(self._network.inputs(self._observation[rows])).tanh()
        return torch.nn.functional.huber_loss(mean, self._action[rows], delta=LARGEST_ERROR)
