"""A Gaussian squashed by tanh. Its samples are kept unsquashed: `u`, where the action is tanh(u)."""

import math

from torch import Tensor, nn


def log_probability(sample: Tensor, mean: Tensor, log_deviation: Tensor) -> Tensor:
    """Gives the exact log-density of the action tanh(sample), summed over the last axis."""
    gaussian = -0.5 * ((sample - mean) * (-log_deviation).exp()).square() - log_deviation
    # log(1 - tanh(u)^2), in a form that stays finite where tanh(u) rounds to 1.
    log_slope = 2 * (math.log(2) - sample - nn.functional.softplus(-2 * sample))
    return (gaussian - (log_slope + 0.5 * math.log(math.tau))).sum(dim=-1)


def gaussian_entropy(log_deviation: Tensor) -> Tensor:
    return (log_deviation + 0.5 * math.log(math.tau * math.e)).sum()
