"""Generalised advantage estimation."""

import numpy as np

from acres_rl.sim.arrays import Flags, Floats


def estimate_advantages(
    rewards: Floats, values: Floats, ended: Flags, final_values: Floats, gamma: float, trace_decay: float
) -> Floats:
    """All are (steps, environments), but `values` has one more step.

    Where an episode ended, `final_values` is what follows: the value of its final observation after a
    time limit, and 0 after a true ending.
    """
    surprises = rewards + gamma * np.where(ended, final_values, values[1:]) - values[:-1]
    advantages = np.empty_like(surprises)
    later = np.zeros_like(surprises[0])
    for step in reversed(range(len(rewards))):
        later = advantages[step] = surprises[step] + gamma * trace_decay * np.where(ended[step], 0, later)
    return advantages
