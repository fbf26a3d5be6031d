"""The reference driver: pure pursuit, at a speed from the curvature ahead and the distance to stop."""

import math

import numpy as np

from acres_rl.protocol.settings.drivers import ReferenceSettings
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.records import for_kernels
from acres_rl.sim.scouting.commands import DRIVE, STANDING_MPS
from acres_rl.sim.scouting.farm.curves import curvature_through
from acres_rl.sim.scouting.observation import (
    GEAR,
    GROUND,
    LAST_PACE,
    LIDAR,
    METRES_LEFT,
    PATH,
    PATH_AHEAD_M,
    SPEED,
    YAW_RATE,
)

# Sensor errors can put the measured end of a path before the true one, so the driver crawls past it, and
# more quickly than a residual can take away.
CRAWL_MPS, CRAWL_M = 1.8, 3.0
# Below this, the yaw rate says little about the turn.
FEEDBACK_MPS = 1.0


class ReferenceDriver:
    """Gives the command before the shield, which is the simulator's."""

    def __init__(self, gains: ReferenceSettings, vehicle: VehicleSettings) -> None:
        self.name = "reference"
        self._gains, self._vehicle = for_kernels(gains), for_kernels(vehicle)

    def act(self, observation: Floats) -> Floats:
        actions = np.empty((len(observation), 2), np.float32)
        _act(actions, observation, self._gains, self._vehicle)
        return actions


@kernel
def _act(actions: Floats, observation: Floats, gains: ReferenceSettings, vehicle: VehicleSettings) -> None:
    for slot in range(len(observation)):
        actions[slot, 0], actions[slot, 1] = reference_action(observation[slot], gains, vehicle)


@kernel
def reference_action(seen: Floats, gains: ReferenceSettings, vehicle: VehicleSettings) -> tuple[float, float]:
    curvature_per_m, speed_mps = _pursuit_curvature(seen, gains), float(seen[SPEED])
    if speed_mps > FEEDBACK_MPS:
        curvature_per_m += gains.yaw_gain * (curvature_per_m - seen[YAW_RATE] / speed_mps)
    turn = clip(curvature_per_m / vehicle.max_curvature_per_m, -1.0, 1.0)
    if _may_back(seen):
        left_m, right_m = min(seen[LIDAR], seen[LIDAR + 1]), min(seen[GROUND - 1], seen[GROUND - 2])
        if min(left_m, right_m) < gains.backing_m:
            # Backing towards the nearer side turns the nose away from it.
            return math.copysign(1.0, right_m - left_m), -1.0
    return turn, min(_allowed_speed_mps(seen, gains) / vehicle.max_speed_mps, 1.0)


@kernel
def _may_back(seen: Floats) -> bool:
    """A last command of 0 means that the shield has stopped the vehicle, which then tries the other way."""
    stopped = seen[LAST_PACE] == 0 and seen[SPEED] < STANDING_MPS and seen[GEAR] == DRIVE
    return bool(stopped or seen[LAST_PACE] < 0)


@kernel
def _path_point(seen: Floats, index: int) -> tuple[float, float]:
    return float(seen[PATH + 2 * index]), float(seen[PATH + 2 * index + 1])


@kernel
def _pursuit_curvature(seen: Floats, gains: ReferenceSettings) -> float:
    """Gives the arc that takes the pivot through the point aimed at."""
    aim_m = min(gains.lookahead_m + gains.lookahead_s * abs(seen[SPEED]), PATH_AHEAD_M[-1])
    index = 1
    while PATH_AHEAD_M[index] < aim_m:
        index += 1
    share = (aim_m - PATH_AHEAD_M[index - 1]) / (PATH_AHEAD_M[index] - PATH_AHEAD_M[index - 1])
    (x0, y0), (x1, y1) = _path_point(seen, index - 1), _path_point(seen, index)
    ahead_m, left_m = x0 + share * (x1 - x0) + gains.pivot_m, y0 + share * (y1 - y0)
    return 2 * left_m / max(ahead_m**2 + left_m**2, 1e-6)


@kernel
def _allowed_speed_mps(seen: Floats, gains: ReferenceSettings) -> float:
    if _path_point(seen, len(PATH_AHEAD_M) - 1)[0] < -CRAWL_M and seen[METRES_LEFT] < CRAWL_M:
        return 0.0
    reaction_m = gains.reaction_s * abs(seen[SPEED])
    squared = CRAWL_MPS**2 + 2 * gains.braking_mps2 * max(seen[METRES_LEFT] - reaction_m, 0.0)
    for index in range(1, len(PATH_AHEAD_M) - 1):
        (x0, y0), (x1, y1) = _path_point(seen, index - 1), _path_point(seen, index)
        x2, y2 = _path_point(seen, index + 1)
        in_turn = gains.lateral_mps2 / (curvature_through(x0, y0, x1, y1, x2, y2) + 1e-9)
        squared = min(
            squared, in_turn + 2 * gains.braking_mps2 * max(PATH_AHEAD_M[index - 1] - reaction_m, 0.0)
        )
    return math.sqrt(squared)
