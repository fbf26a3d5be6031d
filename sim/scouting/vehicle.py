"""The vehicle's motion: a single-track model with tyre slip, whose grip falls as soil water rises."""

import math

from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.records import Record

STEP_S = 0.1
SUBSTEPS = 4
GRAVITY_MPS2 = 9.81
LEAST_GRIP = 0.05
# Slip angles are undefined at rest, so they are taken as if at this speed.
CREEP_MPS = 0.1


class Body(Record):
    """The centre of the body. Angles and `slide_mps` are positive to the left."""

    x_m: float
    y_m: float
    heading_rad: float
    speed_mps: float
    slide_mps: float
    yaw_rate_radps: float
    lateral_mps2: float
    steering_rad: float


@kernel
def place_at_rest(body: Body, x_m: float, y_m: float, heading_rad: float) -> None:
    body.x_m, body.y_m, body.heading_rad = x_m, y_m, heading_rad
    body.speed_mps = body.slide_mps = body.yaw_rate_radps = body.lateral_mps2 = body.steering_rad = 0.0


@kernel
def move(
    body: Body, curvature_per_m: float, speed_mps: float, soil_water: float, vehicle: VehicleSettings
) -> None:
    """Follows a commanded curvature and speed for one control step."""
    grip_mps2 = GRAVITY_MPS2 * max(vehicle.dry_grip - vehicle.grip_loss * soil_water, LEAST_GRIP)
    steering_rad = math.atan(curvature_per_m * vehicle.wheelbase_m)
    step_s = STEP_S / SUBSTEPS
    for _ in range(SUBSTEPS):
        rate = (steering_rad - body.steering_rad) / max(vehicle.steering_lag_s, step_s)
        body.steering_rad += step_s * clip(rate, -vehicle.steering_rate_radps, vehicle.steering_rate_radps)
        _follow_speed(body, speed_mps, grip_mps2, step_s, vehicle)
        _slip(body, grip_mps2, step_s, vehicle)
        midway_rad = body.heading_rad + 0.5 * step_s * body.yaw_rate_radps
        cos, sin = math.cos(midway_rad), math.sin(midway_rad)
        body.x_m += step_s * (body.speed_mps * cos - body.slide_mps * sin)
        body.y_m += step_s * (body.speed_mps * sin + body.slide_mps * cos)
        body.heading_rad += step_s * body.yaw_rate_radps


@kernel
def _follow_speed(
    body: Body, speed_mps: float, grip_mps2: float, step_s: float, vehicle: VehicleSettings
) -> None:
    change = (speed_mps - body.speed_mps) / max(vehicle.speed_lag_s, step_s)
    limit = min(vehicle.braking_mps2 if change * body.speed_mps < 0 else vehicle.acceleration_mps2, grip_mps2)
    body.speed_mps += step_s * clip(change, -limit, limit)
    # The brakes hold a vehicle that has all but stopped.
    if speed_mps == 0 and abs(body.speed_mps) < CREEP_MPS:
        body.speed_mps = 0.0


@kernel
def _slip(body: Body, grip_mps2: float, step_s: float, vehicle: VehicleSettings) -> None:
    """Updates slide and yaw rate. The tyres are stiff at low speed, so the step is implicit."""
    arm_m, speed = vehicle.wheelbase_m / 2, body.speed_mps
    steered_mps = speed * math.tan(body.steering_rad)
    limit_n = grip_mps2 * vehicle.mass_kg / 2
    front_slip_mps = body.slide_mps + arm_m * body.yaw_rate_radps - steered_mps
    rear_slip_mps = body.slide_mps - arm_m * body.yaw_rate_radps
    front = step_s * _damping(front_slip_mps, speed, vehicle.front_stiffness_n_per_rad, limit_n)
    rear = step_s * _damping(rear_slip_mps, speed, vehicle.rear_stiffness_n_per_rad, limit_n)

    # Sideways and angular momentum, as two linear equations in the new slide and yaw rate.
    mass, inertia = vehicle.mass_kg, vehicle.yaw_inertia_kgm2
    a, b = mass + front + rear, arm_m * (front - rear) + step_s * mass * speed
    c, d = arm_m * (front - rear), inertia + arm_m**2 * (front + rear)
    sideways = mass * body.slide_mps + front * steered_mps
    angular = inertia * body.yaw_rate_radps + arm_m * front * steered_mps
    slide, yaw_rate = (
        (sideways * d - b * angular) / (a * d - b * c),
        (a * angular - c * sideways) / (a * d - b * c),
    )
    body.lateral_mps2 = (slide - body.slide_mps) / step_s + speed * yaw_rate
    body.slide_mps, body.yaw_rate_radps = slide, yaw_rate


@kernel
def _damping(slip_mps: float, speed_mps: float, stiffness_n_per_rad: float, limit_n: float) -> float:
    """Gives an axle's force for each m/s of sideways slip, where the force saturates at `limit_n`."""
    linear = stiffness_n_per_rad / max(abs(speed_mps), CREEP_MPS)
    return linear / math.sqrt(1 + (linear * slip_mps / limit_n) ** 2)
