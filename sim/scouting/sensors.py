"""What the vehicle measures. Errors come from a stream of their own, so they change nothing else."""

import math
from typing import Annotated

import numpy as np

from acres_rl.protocol.settings.world import SensorSettings, Solution, VehicleSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.randomness import (
    Stream,
    as_normal,
    as_uniform,
    hashed,
    next_bits,
    normal,
    signed_uniform,
    uniform,
)
from acres_rl.sim.records import Record
from acres_rl.sim.scouting.farm.ground import Frame
from acres_rl.sim.scouting.vehicle import STEP_S, Body, Build

TERRAIN_WAVES_PER_M = (0.047, 0.071)


class Readings(Record):
    """The wheels are front left, front right, rear left and rear right."""

    x_m: float
    y_m: float
    heading_rad: float
    speed_mps: float
    yaw_rate_radps: float
    lateral_mps2: float
    steering_wheel_rad: float
    pitch_rad: float
    roll_rad: float
    wheel_speeds_mps: Annotated[list[float], 4]


class SensorErrors(Record):
    """An episode's errors. The deviations are for one axis; `scan_key` draws this step's LiDAR noise."""

    stream: Stream
    scale: float
    scan_key: int
    latency_s: float
    position_noise_m: float
    heading_noise_rad: float
    position_drift_m: float
    heading_drift_rad: float
    bias_x_m: float
    bias_y_m: float
    bias_rad: float
    map_x_m: float
    map_y_m: float
    map_turn_rad: float
    pivot_x_m: float
    pivot_y_m: float


@kernel
def draw_errors(
    errors: SensorErrors, x_m: float, y_m: float, reach_m: float, scale: float, sensors: SensorSettings
) -> None:
    """Draws the errors of an episode that starts at (x, y) and goes no further than `reach_m` from there."""
    stream, solution = errors.stream, _draw_solution(errors.stream, sensors)
    errors.scale, errors.pivot_x_m, errors.pivot_y_m = scale, x_m, y_m
    errors.latency_s = scale * sensors.latency_s * uniform(stream)
    errors.position_noise_m = scale * solution.position_noise_m / math.sqrt(2)
    errors.position_drift_m = scale * solution.position_bias_m / math.sqrt(2)
    errors.heading_noise_rad = scale * math.radians(solution.heading_noise_deg)
    errors.heading_drift_rad = scale * math.radians(solution.heading_bias_deg)
    _drift(errors, 0.0)
    shift_m, direction = scale * sensors.map_offset_m * uniform(stream), math.tau * uniform(stream)
    errors.map_x_m, errors.map_y_m = shift_m * math.cos(direction), shift_m * math.sin(direction)
    most_rad = min(math.radians(sensors.map_turn_deg), sensors.map_offset_m / reach_m)
    errors.map_turn_rad = scale * most_rad * signed_uniform(stream)


@kernel
def read_sensors(
    readings: Readings,
    errors: SensorErrors,
    body: Body,
    build: Build,
    frame: Frame,
    slope_deg: float,
    sensors: SensorSettings,
    vehicle: VehicleSettings,
) -> None:
    _drift(errors, math.exp(-STEP_S / sensors.drift_s))
    _read_pose(readings, errors, body, frame)
    stream, scale = errors.stream, errors.scale
    readings.speed_mps = body.speed_mps + scale * sensors.speed_noise_mps * normal(stream)
    readings.yaw_rate_radps = body.yaw_rate_radps + scale * sensors.yaw_rate_noise_radps * normal(stream)
    readings.lateral_mps2 = body.lateral_mps2 + scale * sensors.lateral_noise_mps2 * normal(stream)
    steering_noise_rad = scale * math.radians(sensors.steering_noise_deg) * normal(stream)
    readings.steering_wheel_rad = body.steering_rad * vehicle.steering_ratio + steering_noise_rad
    east_deg = slope_deg / math.sqrt(2) * math.sin(TERRAIN_WAVES_PER_M[0] * body.x_m)
    north_deg = slope_deg / math.sqrt(2) * math.sin(TERRAIN_WAVES_PER_M[1] * body.y_m)
    tilt_deg = scale * sensors.tilt_noise_deg
    readings.pitch_rad = math.radians(
        east_deg * frame.cos + north_deg * frame.sin + tilt_deg * normal(stream)
    )
    readings.roll_rad = math.radians(north_deg * frame.cos - east_deg * frame.sin + tilt_deg * normal(stream))
    for wheel in range(4):
        speed_mps = body.speed_mps + (wheel % 2 - 0.5) * vehicle.width_m * body.yaw_rate_radps
        if wheel < 2:
            sideways_mps = body.slide_mps + vehicle.wheelbase_m / 2 * body.yaw_rate_radps
            speed_mps = math.copysign(math.sqrt(speed_mps**2 + sideways_mps**2), speed_mps)
        speed_mps *= build.wheel_speed_gain
        readings.wheel_speeds_mps[wheel] = speed_mps + scale * sensors.speed_noise_mps * normal(stream)
    errors.scan_key = next_bits(stream)


@kernel
def disturb_scan(scan: Floats, errors: SensorErrors, sensors: SensorSettings) -> None:
    range_m = sensors.lidar_range_m
    beam = next_return(scan, 0, range_m)
    while beam < len(scan):
        bits = hashed(errors.scan_key, beam)
        noisy_m = clip(scan[beam] + errors.scale * sensors.lidar_noise_m * as_normal(bits), 0.0, range_m)
        scan[beam] = range_m if as_uniform(bits) < errors.scale * sensors.lidar_dropout else noisy_m
        beam = next_return(scan, beam + 1, range_m)


@kernel
def next_return(scan: Floats, first: int, range_m: float) -> int:
    """Most beams return nothing. In a plain loop with a test, the compiler would draw noise for all."""
    beam, nothing_m = max(first, 0), np.float32(range_m)
    while beam < len(scan) and scan[beam] >= nothing_m:
        beam += 1
    return beam


@kernel
def _draw_solution(stream: Stream, sensors: SensorSettings) -> Solution:
    draw = uniform(stream) * (sensors.rtk_fixed.share + sensors.rtk_float.share + sensors.uncorrected.share)
    if draw <= sensors.rtk_fixed.share:
        return sensors.rtk_fixed
    return (
        sensors.rtk_float
        if draw <= sensors.rtk_fixed.share + sensors.rtk_float.share
        else sensors.uncorrected
    )


@kernel
def _drift(errors: SensorErrors, kept: float) -> None:
    """Keeps a share of each bias and renews the rest, so that its deviation stays the same."""
    renewed = math.sqrt(1 - kept**2)
    errors.bias_x_m = kept * errors.bias_x_m + renewed * errors.position_drift_m * normal(errors.stream)
    errors.bias_y_m = kept * errors.bias_y_m + renewed * errors.position_drift_m * normal(errors.stream)
    errors.bias_rad = kept * errors.bias_rad + renewed * errors.heading_drift_rad * normal(errors.stream)


@kernel
def _read_pose(readings: Readings, errors: SensorErrors, body: Body, frame: Frame) -> None:
    x_m = body.x_m - errors.latency_s * (body.speed_mps * frame.cos - body.slide_mps * frame.sin)
    y_m = body.y_m - errors.latency_s * (body.speed_mps * frame.sin + body.slide_mps * frame.cos)
    # The map turns by under a degree, so the turn is taken to first order.
    off_x_m = errors.bias_x_m + errors.map_x_m - errors.map_turn_rad * (y_m - errors.pivot_y_m)
    off_y_m = errors.bias_y_m + errors.map_y_m + errors.map_turn_rad * (x_m - errors.pivot_x_m)
    off_rad = errors.bias_rad + errors.map_turn_rad - errors.latency_s * body.yaw_rate_radps
    readings.x_m = x_m + off_x_m + errors.position_noise_m * normal(errors.stream)
    readings.y_m = y_m + off_y_m + errors.position_noise_m * normal(errors.stream)
    readings.heading_rad = body.heading_rad + off_rad + errors.heading_noise_rad * normal(errors.stream)
