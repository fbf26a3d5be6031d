"""PPO's loss on part of a minibatch."""

from typing import NamedTuple

import torch
from torch import Tensor

from acres_rl.learners.networks import ActorCritic, Inputs
from acres_rl.learners.ppo.squashed import gaussian_entropy, log_probability
from acres_rl.protocol.settings.training import PpoSettings

DIAGNOSTICS = ("policy", "value", "entropy", "approx_kl", "clip_fraction")


class Samples(NamedTuple):
    """One row a step. `sample` is before the squash."""

    inputs: Inputs
    sample: Tensor
    log_probability: Tensor
    value: Tensor
    target: Tensor
    advantage: Tensor

    def rows(self, rows: Tensor) -> "Samples":
        return Samples(self.inputs.rows(rows), *(column.index_select(0, rows) for column in self[1:]))


def ppo_loss(network: ActorCritic, samples: Samples, settings: PpoSettings) -> tuple[Tensor, Tensor]:
    """Gives the mean loss, and the values that `DIAGNOSTICS` names."""
    mean, value = network(samples.inputs)
    log_ratio = log_probability(samples.sample, mean, network.log_deviation) - samples.log_probability
    ratio = log_ratio.exp()
    clipped_ratio = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -torch.minimum(ratio * samples.advantage, clipped_ratio * samples.advantage).mean()

    clipped_value = samples.value + (value - samples.value).clamp(-settings.value_clip, settings.value_clip)
    value_loss = (
        0.5
        * torch.maximum((value - samples.target).square(), (clipped_value - samples.target).square()).mean()
    )

    entropy = gaussian_entropy(network.log_deviation)
    loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
    with torch.no_grad():
        approximate_kl = (ratio - 1 - log_ratio).mean()
        clip_fraction = (ratio != clipped_ratio).float().mean()
        return loss, torch.stack([policy_loss, value_loss, entropy, approximate_kl, clip_fraction])
