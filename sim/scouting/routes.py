"""A bank of routes as flat arrays, and finding a place along one."""

import math
from typing import NamedTuple

from acres_rl.protocol.settings.world import EnvSettings
from acres_rl.sim.arrays import Floats, Rows
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.records import Record

# A leg's end counts as reached this far before it.
ARRIVAL_M = 1.0


class Route(Record):
    """The points run for `length_m`, which may be past the goal. `loops_m` of them are to be covered.

    `reach_m` is the distance from the start to the furthest point. An episode takes the first route whose
    `drawn_below` is above its draw.
    """

    first_point: int
    points: int
    first_leg: int
    legs: int
    first_site: int
    sites: int
    rehearses: int
    drawn_below: float
    length_m: float
    goal_m: float
    loops_m: float
    reach_m: float
    nominal_s: float
    start_mps: float
    is_segment: bool


class RouteLeg(Record):
    last_point: int
    start_m: float
    end_m: float
    is_loop: bool


class RouteBank(NamedTuple):
    routes: Rows
    points: Floats
    legs: Rows
    sites: Rows


class Place(NamedTuple):
    """The nearest point of a route, the distance along the route, and the distance from it."""

    point: int
    station_m: float
    error_m: float


@kernel
def point_at(points: Floats, route: Route, station_m: float) -> tuple[float, float]:
    """Gives the point at a distance along a route, which stops at the route's ends."""
    position = clip(station_m / route.length_m, 0.0, 1.0) * (route.points - 1)
    before = min(int(position), route.points - 2)
    share, index = position - before, route.first_point + before
    x0, y0 = float(points[index, 0]), float(points[index, 1])
    return x0 + share * (points[index + 1, 0] - x0), y0 + share * (points[index + 1, 1] - y0)


@kernel
def locate(points: Floats, route: Route, last_point: int, x_m: float, y_m: float) -> Place:
    """Walks from the last place to the nearest one, so that it never jumps to another part of the route."""
    first, point = route.first_point, last_point
    nearest = _squared_distance(points, first + point, x_m, y_m)
    for direction in (1, -1):
        while 0 <= point + direction < route.points:
            squared = _squared_distance(points, first + point + direction, x_m, y_m)
            if squared >= nearest:
                break
            point, nearest = point + direction, squared
    index = first + min(point, route.points - 2)
    east, north = points[index + 1, 0] - points[index, 0], points[index + 1, 1] - points[index, 1]
    share = ((x_m - points[index, 0]) * east + (y_m - points[index, 1]) * north) / (east**2 + north**2)
    station_m = clip((index - first + clip(share, -1.0, 1.0)) / (route.points - 1), 0.0, 1.0) * route.length_m
    on_x, on_y = point_at(points, route, station_m)
    return Place(point, station_m, math.sqrt((x_m - on_x) ** 2 + (y_m - on_y) ** 2))


@kernel
def heading_at(points: Floats, route: Route, station_m: float) -> float:
    (x0, y0), (x1, y1) = point_at(points, route, station_m), point_at(points, route, station_m + 0.5)
    return math.atan2(y1 - y0, x1 - x0)


@kernel
def visible_end_m(route: Route, legs: Rows, station_m: float, env: EnvSettings) -> float:
    """Gives where the path input ends, as seen from a place."""
    if route.is_segment or env.path_lookahead:
        return route.length_m
    if not env.path_through:
        for leg in range(route.first_leg, route.first_leg + route.legs):
            if station_m < legs[leg].end_m - ARRIVAL_M:
                return float(legs[leg].end_m)
    return route.goal_m


@kernel
def _squared_distance(points: Floats, index: int, x_m: float, y_m: float) -> float:
    return float((points[index, 0] - x_m) ** 2 + (points[index, 1] - y_m) ** 2)
