"""A level LiDAR of 360 beams. Beam k points k degrees to the left of straight ahead.

Each wall or box is tested only against the beams that can reach it.
"""

import math

import numpy as np

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.scouting.farm.ground import LONGEST_WALL_M, WALL_BUCKET_M, Frame, Ground, Walls, seen_from
from acres_rl.sim.scouting.props import Prop, Props, frame_of

BEAMS = 360
BEAM_COS = np.cos(np.radians(np.arange(BEAMS)))
BEAM_SIN = np.sin(np.radians(np.arange(BEAMS)))


@kernel
def cast_beams(
    scan: Floats, frame: Frame, props: Props, ground: Ground, walls: Walls, range_m: float
) -> None:
    """Fills `scan` with true ranges; a beam that returns nothing reads `range_m`."""
    for beam in range(BEAMS):
        scan[beam] = range_m
    for index in range(props.count):
        _cast_at_box(scan, frame, props.near[index], range_m)
    reach_m = range_m + LONGEST_WALL_M / 2
    first_row, end_row = buckets(frame.y_m - ground.south_m, reach_m, WALL_BUCKET_M, walls.first.shape[0])
    first_column, end_column = buckets(
        frame.x_m - ground.west_m, reach_m, WALL_BUCKET_M, walls.first.shape[1] - 1
    )
    for row in range(first_row, end_row):
        for wall in range(walls.first[row, first_column], walls.first[row, end_column]):
            x0, y0 = seen_from(frame, walls.segments[wall, 0], walls.segments[wall, 1])
            x1, y1 = seen_from(frame, walls.segments[wall, 2], walls.segments[wall, 3])
            if (x0 + x1) ** 2 + (y0 + y1) ** 2 < 4 * reach_m**2:
                _cast_at_segment(scan, x0, y0, x1, y1)


@kernel
def buckets(position_m: float, reach_m: float, size_m: float, count: int) -> tuple[int, int]:
    first = min(max(math.floor((position_m - reach_m) / size_m), 0), count - 1)
    return first, min(max(math.floor((position_m + reach_m) / size_m) + 1, 1), count)


@kernel
def _cast_at_segment(scan: Floats, x0: float, y0: float, x1: float, y1: float) -> None:
    if x0 * y1 - y0 * x1 < 0:
        x0, y0, x1, y1 = x1, y1, x0, y0
    start, end = math.degrees(math.atan2(y0, x0)), math.degrees(math.atan2(y1, x1))
    for degree in range(math.ceil(start), math.floor(end + 360 if end < start - 1 else end) + 1):
        beam = degree % BEAMS
        across = BEAM_COS[beam] * (y1 - y0) - BEAM_SIN[beam] * (x1 - x0)
        if across > 1e-9:
            scan[beam] = min(scan[beam], (x0 * y1 - y0 * x1) / across)


@kernel
def _cast_at_box(scan: Floats, frame: Frame, prop: Prop, range_m: float) -> None:
    ahead_m, left_m = seen_from(frame, prop.x_m, prop.y_m)
    squared, radius_squared = ahead_m**2 + left_m**2, prop.half_length_m**2 + prop.half_width_m**2
    if squared > (range_m + prop.half_length_m + prop.half_width_m) ** 2:
        return
    bearing = math.degrees(math.atan2(left_m, ahead_m))
    # The tangent of the bounding circle's half-angle, which is never less than the angle.
    spread = min(math.degrees(math.sqrt(radius_squared / max(squared - radius_squared, 1e-9))), 180.0)
    along_m, across_m = seen_from(frame_of(prop), frame.x_m, frame.y_m)
    cos, sin = frame.cos * prop.cos + frame.sin * prop.sin, frame.sin * prop.cos - frame.cos * prop.sin
    for degree in range(math.ceil(bearing - spread), math.floor(bearing + spread) + 1):
        beam = degree % BEAMS
        near_x, far_x = _slab(along_m, BEAM_COS[beam] * cos - BEAM_SIN[beam] * sin, prop.half_length_m)
        near_y, far_y = _slab(across_m, BEAM_COS[beam] * sin + BEAM_SIN[beam] * cos, prop.half_width_m)
        entry = max(near_x, near_y, 0.0)
        if entry <= min(far_x, far_y):
            scan[beam] = min(scan[beam], entry)


@kernel
def _slab(origin_m: float, direction: float, half_m: float) -> tuple[float, float]:
    """Gives the ranges at which a beam enters and leaves the strip within `half_m` of an axis."""
    inverse = 1 / (direction if direction != 0 else 1e-12)
    middle, half = -origin_m * inverse, half_m * abs(inverse)
    return middle - half, middle + half
