"""The places beside a route where something may stand."""

import math

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.randomness import as_uniform, hashed
from acres_rl.sim.records import Record
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.ground import (
    CROP,
    EDGE_BAND,
    LANE,
    Frame,
    Ground,
    class_at,
    class_near,
    frame_at,
    point_near,
    seen_from,
)

# A vehicle that starts at speed has room to avoid the first.
FIRST_SITE_POINT, SITE_EVERY_POINTS = 36, 12
NEAREST_M, FURTHEST_M = 3.0, 10.0
# Two sites in a row are no further apart along the route than this.
SITE_STRIDE_M = 1.1 * SITE_EVERY_POINTS * curves.SPACING_M
# A passing place is straight and open for this far each way, and no other part of the route comes near it.
PASSING_EVERY_SITES, PASSING_POINTS, PASSING_BEND_M, PASSING_ALONE_M = 8, 30, 0.3, 6.0
WAY_PAST_M = (1.0, 2.0, 3.0)


class Site(Record):
    """It lies `left_m` from the route, is turned along it, and is `room_m` from its nearest part.

    Where nothing can stand, the room is negative. At a passing place, something may reach into the corridor.
    """

    x_m: float
    y_m: float
    cos: float
    sin: float
    left_m: float
    room_m: float
    is_passing_place: bool


@kernel
def site_count(points: int) -> int:
    return max((points - 2 - FIRST_SITE_POINT) // SITE_EVERY_POINTS + 1, 0)


@kernel
def place_site(site: Site, number: int, points: Floats, ground: Ground) -> None:
    index = FIRST_SITE_POINT + number * SITE_EVERY_POINTS
    x_m, y_m = points[index, 0], points[index, 1]
    frame = frame_at(x_m, y_m, math.atan2(points[index + 1, 1] - y_m, points[index + 1, 0] - x_m))
    bits = hashed(round(x_m * 10), round(y_m * 10))
    site.left_m = (1 if bits & 1 else -1) * (NEAREST_M + (FURTHEST_M - NEAREST_M) * as_uniform(bits))
    site.cos, site.sin = frame.cos, frame.sin
    site.x_m, site.y_m = point_near(frame, 0.0, site.left_m)
    is_free = class_at(ground, site.x_m, site.y_m) in (LANE, EDGE_BAND)
    site.room_m = (
        _distance_m(points, 0, len(points), site.x_m, site.y_m, abs(site.left_m)) if is_free else -1.0
    )
    site.is_passing_place = number % PASSING_EVERY_SITES == PASSING_EVERY_SITES - 1 and _can_pass(
        frame, -math.copysign(1.0, site.left_m), points, index, ground
    )


@kernel
def _can_pass(frame: Frame, side: float, points: Floats, index: int, ground: Ground) -> bool:
    first, last = index - PASSING_POINTS, index + PASSING_POINTS
    if last >= len(points):
        return False
    for point in range(first, last + 1, 2):
        ahead_m, left_m = seen_from(frame, points[point, 0], points[point, 1])
        if abs(left_m) > PASSING_BEND_M:
            return False
        for way_m in WAY_PAST_M:
            if class_near(ground, frame, ahead_m, side * way_m) not in (LANE, EDGE_BAND, CROP):
                return False
    before_m = _distance_m(points, 0, first, frame.x_m, frame.y_m, PASSING_ALONE_M)
    return _distance_m(points, last, len(points), frame.x_m, frame.y_m, before_m) >= PASSING_ALONE_M


@kernel
def _distance_m(points: Floats, point: int, end: int, x_m: float, y_m: float, most_m: float) -> float:
    """Gives the distance to the nearest of a run of points, or `most_m` if that is less."""
    while point < end:
        distance_m = math.sqrt((points[point, 0] - x_m) ** 2 + (points[point, 1] - y_m) ** 2)
        most_m = min(most_m, distance_m)
        # No point within the difference, along the route, can be nearer.
        point += 1 + int((distance_m - most_m) / (1.1 * curves.SPACING_M))
    return most_m
