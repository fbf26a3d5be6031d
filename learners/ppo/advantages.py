"""Generalised advantage estimation."""

import numpy as np

from acres_rl.sim.arrays import Flags, Floats
from acres_rl.sim.kernels import allocating_kernel


@allocating_kernel
def estimate_advantages(
    rewards: Floats, values: Floats, ended: Flags, final_values: Floats, gamma: float, trace_decay: float
) -> Floats:
    """All are (steps, environments), but `values` has one more step.

    Where an episode ended, `final_values` is what follows: the value of its final observation after a
    time limit, and 0 after a true ending.
    """
    steps, count = rewards.shape
    advantages = np.zeros((steps + 1, count), np.float32)
    for step in range(steps - 1, -1, -1):
        for slot in range(count):
            going_on = values[step + 1, slot] + trace_decay * advantages[step + 1, slot]
            later = final_values[step, slot] if ended[step, slot] else going_on
            advantages[step, slot] = rewards[step, slot] + gamma * later - values[step, slot]
    return advantages[:steps]
