"""The vehicle's motion: a single-track model with tyre slip, whose grip falls as soil water rises."""

import math

from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.records import Record

STEP_S = 0.1
SUBSTEPS = 4
GRAVITY_MPS2 = 9.81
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


class Build(Record):
    """The vehicle and the soil as one episode has them. The road wheels are off by `steering_centre_rad`."""

    soil_water: float
    grip: float
    mass_kg: float
    yaw_inertia_kgm2: float
    front_stiffness_n_per_rad: float
    rear_stiffness_n_per_rad: float
    steering_centre_rad: float
    steering_lag_s: float
    steering_rate_radps: float
    wheel_speed_gain: float
    speed_lag_s: float
    acceleration_mps2: float
    braking_mps2: float


@kernel
def place(
    body: Body,
    x_m: float,
    y_m: float,
    heading_rad: float,
    speed_mps: float,
    curvature_per_m: float,
    vehicle: VehicleSettings,
) -> None:
    """Puts the body in a steady turn, with its centre moving along a heading."""
    slide_rad = curvature_per_m * vehicle.wheelbase_m / 2
    body.x_m, body.y_m, body.heading_rad = x_m, y_m, heading_rad - slide_rad
    body.speed_mps, body.slide_mps = speed_mps, speed_mps * slide_rad
    body.yaw_rate_radps, body.lateral_mps2 = speed_mps * curvature_per_m, speed_mps**2 * curvature_per_m
    body.steering_rad = math.atan(curvature_per_m * vehicle.wheelbase_m)


@kernel
def move(
    body: Body, curvature_per_m: float, speed_mps: float, build: Build, vehicle: VehicleSettings
) -> None:
    """Follows a commanded curvature and speed for one control step."""
    steering_rad = math.atan(curvature_per_m * vehicle.wheelbase_m)
    step_s = STEP_S / SUBSTEPS
    for _ in range(SUBSTEPS):
        rate = (steering_rad - body.steering_rad) / max(build.steering_lag_s, step_s)
        body.steering_rad += step_s * clip(rate, -build.steering_rate_radps, build.steering_rate_radps)
        _follow_speed(body, speed_mps, step_s, build)
        _slip(body, step_s, vehicle.wheelbase_m / 2, build)
        midway_rad = body.heading_rad + 0.5 * step_s * body.yaw_rate_radps
        cos, sin = math.cos(midway_rad), math.sin(midway_rad)
        body.x_m += step_s * (body.speed_mps * cos - body.slide_mps * sin)
        body.y_m += step_s * (body.speed_mps * sin + body.slide_mps * cos)
        body.heading_rad += step_s * body.yaw_rate_radps


@kernel
def _follow_speed(body: Body, speed_mps: float, step_s: float, build: Build) -> None:
    change = (speed_mps - body.speed_mps) / max(build.speed_lag_s, step_s)
    limit = min(
        build.braking_mps2 if change * body.speed_mps < 0 else build.acceleration_mps2,
        GRAVITY_MPS2 * build.grip,
    )
    body.speed_mps += step_s * clip(change, -limit, limit)
    # The brakes hold a vehicle that has all but stopped.
    if speed_mps == 0 and abs(body.speed_mps) < CREEP_MPS:
        body.speed_mps = 0.0


@kernel
def _slip(body: Body, step_s: float, arm_m: float, build: Build) -> None:
    """Updates slide and yaw rate. The tyres are stiff at low speed, so the step is implicit."""
    speed = body.speed_mps
    steered_mps = speed * math.tan(body.steering_rad + build.steering_centre_rad)
    limit_n = GRAVITY_MPS2 * build.grip * build.mass_kg / 2
    front_slip_mps = body.slide_mps + arm_m * body.yaw_rate_radps - steered_mps
    rear_slip_mps = body.slide_mps - arm_m * body.yaw_rate_radps
    front = step_s * _damping(front_slip_mps, speed, build.front_stiffness_n_per_rad, limit_n)
    rear = step_s * _damping(rear_slip_mps, speed, build.rear_stiffness_n_per_rad, limit_n)

    # Sideways and angular momentum, as two linear equations in the new slide and yaw rate.
    mass, inertia = build.mass_kg, build.yaw_inertia_kgm2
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
