"""Drawing the vehicle and the soil that one episode has."""

import math
from typing import get_args

from acres_rl.protocol.settings.stages import Condition
from acres_rl.protocol.settings.world import RandomisationSettings, VehicleSettings
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.randomness import Stream, normal, signed_uniform, uniform
from acres_rl.sim.scouting.vehicle import Build

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
DRY, WET, HARDWARE_SHIFT, CLUTTERED, ANY_SOIL = range(len(CONDITIONS))
LEAST_GRIP = 0.05


@kernel
def draw_build(
    build: Build,
    stream: Stream,
    condition: int,
    dry_soil_water: float,
    dbw_scale: float,
    spread: RandomisationSettings,
    vehicle: VehicleSettings,
) -> None:
    """Takes as many draws under any condition, so that the rest of an episode does not depend on it."""
    wetness = uniform(stream) * (condition == ANY_SOIL)
    build.soil_water = dry_soil_water + wetness * (spread.most_soil_water - dry_soil_water)
    if condition == WET:
        build.soil_water = spread.wet_soil_water
    centre, wheels, lag = dbw_scale * signed_uniform(stream), dbw_scale * signed_uniform(stream), 1.0
    if condition == HARDWARE_SHIFT:
        centre, wheels, lag = 1.0, 1.0, spread.shifted_lag_factor
    build.steering_centre_rad = centre * math.radians(spread.steering_centre_deg)
    build.wheel_speed_gain = 1 + wheels * spread.wheel_speed_error

    deviation = dbw_scale * spread.parameter_deviation
    grip = max(vehicle.dry_grip - vehicle.grip_loss * build.soil_water, LEAST_GRIP)
    build.grip = _varied(grip, deviation, stream)
    build.mass_kg = _varied(vehicle.mass_kg, deviation, stream)
    build.yaw_inertia_kgm2 = _varied(vehicle.yaw_inertia_kgm2, deviation, stream)
    build.front_stiffness_n_per_rad = _varied(vehicle.front_stiffness_n_per_rad, deviation, stream)
    build.rear_stiffness_n_per_rad = _varied(vehicle.rear_stiffness_n_per_rad, deviation, stream)
    build.steering_lag_s = _varied(lag * vehicle.steering_lag_s, deviation, stream)
    build.steering_rate_radps = _varied(vehicle.steering_rate_radps, deviation, stream)
    build.speed_lag_s = _varied(lag * vehicle.speed_lag_s, deviation, stream)
    build.acceleration_mps2 = _varied(vehicle.acceleration_mps2, deviation, stream)
    build.braking_mps2 = _varied(vehicle.braking_mps2, deviation, stream)


@kernel
def _varied(nominal: float, deviation: float, stream: Stream) -> float:
    return nominal * (1 + deviation * clip(normal(stream), -2.0, 2.0))
