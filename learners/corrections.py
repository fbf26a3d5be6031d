"""People's corrections, as a learner gets them."""

from typing import NamedTuple

from acres_rl.sim.arrays import Floats
from acres_rl.sim.snapshots import Snapshot


class Correction(NamedTuple):
    """One segment: where the person took over, and for each step what they saw, did and earned."""

    situation: Snapshot
    observation: Floats
    action: Floats
    reward: Floats
    since_update: int
