"""The shield: the nearest command that keeps the lateral acceleration and leaves room to stop.

It uses only what the vehicle measures. Nearness is the distance between two actions, but any command that
moves is nearer than one that must stand.
"""

import math
from typing import NamedTuple

from acres_rl.protocol.settings.drivers import ShieldSettings
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.scouting.commands import STANDING_MPS, requested_mps, speed_action_for
from acres_rl.sim.scouting.farm.brinks import Brinks
from acres_rl.sim.scouting.farm.ground import DEEP_CROP, Frame, Ground, class_near, frame_at, point_near
from acres_rl.sim.scouting.hazards import Range, gap_m, gather_brinks, gather_returns
from acres_rl.sim.scouting.sensors import Readings

STRIDE_M = 0.5
# The changes of the curvature action that are tried, to either side.
SWERVES = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0, 1.4, 2.0)
# A vehicle passes at this speed however near it is, and one that stands has time to turn its wheels.
SLOWEST_MPS = 0.5
STANDING_CHANGE = 1000.0


class Outlook(NamedTuple):
    """`direction` is 1 forwards and -1 backwards. The shield looks `reach_m` along the way."""

    pose: Frame
    direction: float
    speed_mps: float
    curvature_per_m: float
    reach_m: float
    count_of_returns: int
    count_of_hazards: int


@kernel
def shielded(
    turn: float,
    pace: float,
    readings: Readings,
    scan: Floats,
    range_m: float,
    hazards: Floats,
    ground: Ground,
    brinks: Brinks,
    limits: ShieldSettings,
    vehicle: VehicleSettings,
) -> tuple[float, float]:
    """Takes and gives the two numbers of an action. `hazards` is scratch space."""
    speed_mps, asked_mps = abs(readings.speed_mps), requested_mps(pace, vehicle)
    direction = math.copysign(1.0, readings.speed_mps if speed_mps > STANDING_MPS else asked_mps)
    asked_mps = max(direction * asked_mps, 0.0)
    # The curvature is held to what the present speed allows, and the speed to what the asked curvature does.
    wanted_mps = min(asked_mps, _cornering_mps(turn, limits, vehicle))
    most_turn = min(limits.lateral_mps2 / (speed_mps**2 * vehicle.max_curvature_per_m), 1.0)
    wanted_turn = clip(turn, -most_turn, most_turn)

    reach_m = limits.reaction_s * speed_mps + wanted_mps**2 / (2 * limits.braking_mps2)
    pose, body_m = (
        frame_at(readings.x_m, readings.y_m, readings.heading_rad),
        (vehicle.length_m + vehicle.width_m) / 2,
    )
    within_m = reach_m + STRIDE_M + body_m + limits.margin_m + limits.passing_s * vehicle.max_speed_mps
    near = Range(direction, min(within_m, range_m), limits.margin_m)
    returns = gather_returns(hazards, scan, near, vehicle)
    count = gather_brinks(hazards, returns, pose, ground, brinks, near, vehicle)
    steered_per_m = math.tan(readings.steering_wheel_rad / vehicle.steering_ratio) / vehicle.wheelbase_m
    outlook = Outlook(pose, direction, speed_mps, steered_per_m, reach_m, returns, count)
    best_turn, best_mps, least = wanted_turn, 0.0, math.inf
    for trial in range(2 * len(SWERVES) + 1):
        swerve = SWERVES[(trial - 1) // 2] * (1 if trial % 2 else -1) if trial else 0.0
        if swerve**2 >= least:
            break
        tried = clip(wanted_turn + swerve, -most_turn, most_turn)
        allowed_mps = _safe_mps(
            tried * vehicle.max_curvature_per_m, outlook, hazards, ground, limits, vehicle
        )
        allowed_mps = min(allowed_mps, wanted_mps, _cornering_mps(tried, limits, vehicle))
        change = (tried - wanted_turn) ** 2 + (
            limits.slowing_weight * (wanted_mps - allowed_mps) / vehicle.max_speed_mps
        ) ** 2
        change += STANDING_CHANGE * (allowed_mps <= 0 and allowed_mps < wanted_mps)
        if change < least:
            best_turn, best_mps, least = tried, max(allowed_mps, 0.0), change
    return best_turn, pace if best_mps >= asked_mps else speed_action_for(direction * best_mps, vehicle)


@kernel
def _cornering_mps(turn: float, limits: ShieldSettings, vehicle: VehicleSettings) -> float:
    return math.sqrt(limits.lateral_mps2 / (abs(turn) * vehicle.max_curvature_per_m))


@kernel
def _slowing_mps(room_m: float, to_mps: float, speed_mps: float, limits: ShieldSettings) -> float:
    """Gives the speed from which the vehicle can slow to another in some room.

    It is negative where it is too late to stop, so that the arc with the most room is still the best.
    """
    spare_m = room_m - limits.reaction_s * (speed_mps if speed_mps > STANDING_MPS else 0.0)
    squared = to_mps**2 + 2 * limits.braking_mps2 * (max(spare_m, 0.0) if to_mps else spare_m)
    return math.copysign(math.sqrt(abs(squared)), squared)


@kernel
def _safe_mps(
    curvature_per_m: float,
    outlook: Outlook,
    hazards: Floats,
    ground: Ground,
    limits: ShieldSettings,
    vehicle: VehicleSettings,
) -> float:
    """Rolls the body forward in strides while its wheels turn to a curvature. The nearer, the slower."""
    stride_s, stride_m = STRIDE_M / max(outlook.speed_mps, SLOWEST_MPS), outlook.direction * STRIDE_M
    share = stride_s / (stride_s + vehicle.steering_lag_s)
    most_change = stride_s * vehicle.steering_rate_radps / vehicle.wheelbase_m
    arm_m = vehicle.wheelbase_m / 2
    axle_x_m, axle_y_m, cos, sin, curvature = -arm_m, 0.0, 1.0, 0.0, outlook.curvature_per_m
    safe_mps = math.inf
    for stride in range(math.ceil(outlook.reach_m / STRIDE_M)):
        curvature += clip(share * (curvature_per_m - curvature), -most_change, most_change)
        angle = curvature * stride_m
        axle_x_m += stride_m * (cos - sin * angle / 2)
        axle_y_m += stride_m * (sin + cos * angle / 2)
        cos, sin = cos * (1 - angle**2 / 2) - sin * angle, sin * (1 - angle**2 / 2) + cos * angle
        body = Frame(axle_x_m + arm_m * cos, axle_y_m + arm_m * sin, cos, sin)
        gone_m = stride * STRIDE_M
        seen_m = gap_m(body, hazards, 0, outlook.count_of_returns, vehicle)
        mapped_m = gap_m(body, hazards, outlook.count_of_returns, outlook.count_of_hazards, vehicle)
        if min(seen_m, mapped_m) < 0 or _noses_in(body, outlook, ground, vehicle):
            return min(safe_mps, _slowing_mps(gone_m, 0.0, outlook.speed_mps, limits))
        if outlook.count_of_hazards:
            spare_m = min(seen_m, mapped_m - limits.map_error_m) - limits.margin_m - limits.spread * gone_m
            passing_mps = max(spare_m / limits.passing_s, SLOWEST_MPS)
            safe_mps = min(safe_mps, _slowing_mps(gone_m, passing_mps, outlook.speed_mps, limits))
    return safe_mps


@kernel
def _noses_in(body: Frame, outlook: Outlook, ground: Ground, vehicle: VehicleSettings) -> bool:
    """Tells whether a leading corner is in deep crop."""
    found = False
    for side in (-0.5, 0.5):
        ahead_m, left_m = point_near(body, outlook.direction * vehicle.length_m / 2, side * vehicle.width_m)
        found |= class_near(ground, outlook.pose, ahead_m, left_m) == DEEP_CROP
    return found
