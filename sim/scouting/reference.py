"""The reference driver: pure pursuit, at a speed from the curvature ahead and the distance to stop."""

import math

import numpy as np

from acres_rl.protocol.settings.world import ReferenceSettings, VehicleSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.records import for_kernels
from acres_rl.sim.scouting.farm.curves import curvature_through
from acres_rl.sim.scouting.observation import METRES_LEFT, PATH, PATH_AHEAD_M, SPEED

# Sensor errors can put the measured end of a path before the true one, so the driver crawls past it.
CRAWL_MPS, CRAWL_M = 1.0, 3.0


class ReferenceDriver:
    name = "reference"

    def __init__(self, gains: ReferenceSettings, vehicle: VehicleSettings) -> None:
        self._gains, self._vehicle = for_kernels(gains), for_kernels(vehicle)

    def act(self, observation: Floats) -> Floats:
        actions = np.empty((len(observation), 2), np.float32)
        _act(actions, observation, self._gains, self._vehicle)
        return actions


@kernel
def _act(actions: Floats, observation: Floats, gains: ReferenceSettings, vehicle: VehicleSettings) -> None:
    for slot in range(len(observation)):
        curvature_per_m = _pursuit_curvature(observation[slot], gains, vehicle)
        actions[slot, 0] = clip(curvature_per_m / vehicle.max_curvature_per_m, -1.0, 1.0)
        actions[slot, 1] = min(_allowed_speed_mps(observation[slot], gains) / vehicle.max_speed_mps, 1.0)


@kernel
def _path_point(seen: Floats, index: int) -> tuple[float, float]:
    return float(seen[PATH + 2 * index]), float(seen[PATH + 2 * index + 1])


@kernel
def _pursuit_curvature(seen: Floats, gains: ReferenceSettings, vehicle: VehicleSettings) -> float:
    """Gives the arc that takes the rear axle through the point aimed at."""
    aim_m = min(gains.lookahead_m + gains.lookahead_s * abs(seen[SPEED]), PATH_AHEAD_M[-1])
    index = 1
    while PATH_AHEAD_M[index] < aim_m:
        index += 1
    share = (aim_m - PATH_AHEAD_M[index - 1]) / (PATH_AHEAD_M[index] - PATH_AHEAD_M[index - 1])
    (x0, y0), (x1, y1) = _path_point(seen, index - 1), _path_point(seen, index)
    ahead_m, left_m = x0 + share * (x1 - x0) + vehicle.wheelbase_m / 2, y0 + share * (y1 - y0)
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
