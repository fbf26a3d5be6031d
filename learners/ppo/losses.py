"""PPO's loss, and its slopes by the networks' outputs.

The policy is a Gaussian squashed by tanh, and its samples are kept unsquashed. The squash's term in the
log-probability depends on the sample alone, so it cancels in the probability ratio.
"""

import math
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.settings.training import PpoSettings
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, clip, kernel

DIAGNOSTICS = ("policy", "value", "approx_kl", "clip_fraction")
POLICY, VALUE, APPROX_KL, CLIP_FRACTION = range(len(DIAGNOSTICS))


class Samples(NamedTuple):
    """One row a step. `log_density` is the sample's, as it was drawn."""

    sample: Floats
    log_density: Floats
    value: Floats
    target: Floats
    advantage: Floats


class Objective(NamedTuple):
    """A minibatch's: each step is `share` of it, and its advantages have a `centre` and a `spread`.

    `sharpness` is the inverse of the deviation. A mean beyond `farthest_mean` is drawn back: its samples
    would all give the same command, so the policy could no longer find that another is better.
    """

    log_deviation: Floats
    sharpness: Floats
    share: float
    centre: float
    spread: float
    clip: float
    value_clip: float
    value_weight: float
    farthest_mean: float

    @classmethod
    def of(
        cls, samples: Samples, rows: Integers, log_deviation: Floats, settings: PpoSettings, overreach: float
    ) -> "Objective":
        centre, spread = _centre_and_spread(samples.advantage, rows)
        farthest_mean = math.atanh(1 / overreach) if overreach > 1 else math.inf
        limits = map(float, (settings.clip, settings.value_clip, settings.value_weight, farthest_mean))
        return cls(log_deviation, np.exp(-log_deviation), 1 / len(rows), centre, spread + 1e-8, *limits)


class Totals(NamedTuple):
    diagnostics: Floats
    deviation_slopes: Floats


def entropy(log_deviation: Floats) -> float:
    """Is the Gaussian's, so its slope by each log-deviation is 1."""
    return float((log_deviation + 0.5 * math.log(math.tau * math.e)).sum())


@allocating_kernel
def log_densities(samples: Floats, means: Floats, log_deviation: Floats) -> Floats:
    densities, sharpness = np.empty(len(samples), np.float32), np.exp(-log_deviation)
    for row in range(len(samples)):
        densities[row] = _log_density(samples[row], means[row], log_deviation, sharpness)
    return densities


@kernel
def to_slopes(
    means: Floats, values: Floats, rows: Integers, samples: Samples, objective: Objective, totals: Totals
) -> None:
    """Overwrites some rows' outputs, the first columns of `means` and `values`, with the loss's slopes."""
    share, sharpness = objective.share, objective.sharpness
    for index, row in enumerate(rows):
        mean, sample = means[index], samples.sample[row]
        log_ratio = _log_density(sample, mean, objective.log_deviation, sharpness) - samples.log_density[row]
        ratio, advantage = math.exp(log_ratio), (samples.advantage[row] - objective.centre) / objective.spread
        clipped_ratio = clip(ratio, 1 - objective.clip, 1 + objective.clip)
        is_clipped = clipped_ratio * advantage < ratio * advantage
        slope = 0.0 if is_clipped else -share * ratio * advantage
        for axis in range(len(sample)):
            score = (sample[axis] - mean[axis]) * sharpness[axis]
            totals.deviation_slopes[axis] += slope * (score * score - 1)
            beyond = mean[axis] - clip(mean[axis], -objective.farthest_mean, objective.farthest_mean)
            mean[axis] = slope * score * sharpness[axis] + share * beyond

        # Both errors must have one precision, or rounding would decide which is larger.
        value = np.float64(values[index, 0])
        change, error = value - samples.value[row], value - samples.target[row]
        clipped_error = error - (change - clip(change, -objective.value_clip, objective.value_clip))
        is_held = clipped_error**2 > error**2
        values[index, 0] = 0.0 if is_held else share * objective.value_weight * error

        totals.diagnostics[POLICY] -= share * (clipped_ratio if is_clipped else ratio) * advantage
        totals.diagnostics[VALUE] += share * 0.5 * (clipped_error if is_held else error) ** 2
        totals.diagnostics[APPROX_KL] += share * (ratio - 1 - log_ratio)
        totals.diagnostics[CLIP_FRACTION] += share * (ratio != clipped_ratio)


@kernel
def _centre_and_spread(values: Floats, rows: Integers) -> tuple[float, float]:
    total = squares = 0.0
    for row in rows:
        total += values[row]
    for row in rows:
        squares += (values[row] - total / len(rows)) ** 2
    return total / len(rows), math.sqrt(squares / (len(rows) - 1))


@kernel
def _log_density(sample: Floats, mean: Floats, log_deviation: Floats, sharpness: Floats) -> float:
    """Leaves the Gaussian's constant out."""
    total = 0.0
    for axis in range(len(sample)):
        total -= 0.5 * ((sample[axis] - mean[axis]) * sharpness[axis]) ** 2 + log_deviation[axis]
    return total
