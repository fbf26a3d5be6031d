"""A bank of routes as flat arrays, and finding a place along one."""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.arrays import Floats, Rows
from acres_rl.sim.kernels import allocating_kernel, clip, kernel
from acres_rl.sim.randomness import as_uniform, hashed
from acres_rl.sim.records import Record, empty_rows, for_kernels
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.ground import EDGE_BAND, LANE, Ground, class_at
from acres_rl.sim.scouting.farm.paths import Course

SITE_EVERY_POINTS = 12
SITE_OFFSETS_M = (3.0, 10.0)


class Route(Record):
    """`reach_m` is the distance from the start to the route's furthest point."""

    first_point: int
    points: int
    first_site: int
    sites: int
    length_m: float
    nominal_s: float
    reach_m: float
    is_loop: bool


class Site(Record):
    """Where something may stand beside a route, turned along it, `room_m` from its nearest part."""

    x_m: float
    y_m: float
    heading_rad: float
    room_m: float


class RouteBank(NamedTuple):
    routes: Rows
    points: Floats
    sites: Rows


class Place(NamedTuple):
    """The nearest point of a route, the distance along the route, and the distance from it."""

    point: int
    station_m: float
    error_m: float


def bank_of(courses: Sequence[Course], ground: Ground, vehicle: VehicleSettings) -> RouteBank:
    points = np.concatenate([course.points for course in courses])
    routes = empty_rows(Route, len(courses))
    routes["points"] = [len(course.points) for course in courses]
    routes["first_point"] = np.cumsum(routes["points"]) - routes["points"]
    routes["is_loop"] = [course.is_loop for course in courses]
    sites = empty_rows(Site, len(points) // SITE_EVERY_POINTS + len(courses))
    used = _survey_routes(RouteBank(routes, points, sites), ground, for_kernels(vehicle))
    return RouteBank(routes, points.astype(np.float32), sites[:used])


def joined(first: RouteBank, second: RouteBank) -> RouteBank:
    bank = RouteBank(*map(np.concatenate, zip(first, second)))
    bank.routes["first_point"][len(first.routes) :] += len(first.points)
    bank.routes["first_site"][len(first.routes) :] += len(first.sites)
    return bank


def digest_of(bank: RouteBank) -> str:
    return hashlib.sha256(bank.points.tobytes() + bank.routes["points"].tobytes()).hexdigest()[:16]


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


@allocating_kernel
def nominal_time_s(points: Floats, spacing_m: float, vehicle: VehicleSettings) -> float:
    """Times a path from rest, at the speed that its turns and the vehicle's limits allow."""
    speeds = np.sqrt(vehicle.nominal_lateral_mps2 / (curves.curvatures(points, False) + 1e-9))
    speeds[0] = 0.0
    for index in range(len(speeds) - 2, 0, -1):
        braking = math.sqrt(speeds[index + 1] ** 2 + 2 * vehicle.braking_mps2 * spacing_m)
        speeds[index] = min(speeds[index], braking)
    seconds = 0.0
    for index in range(1, len(speeds)):
        rising = math.sqrt(speeds[index - 1] ** 2 + 2 * vehicle.acceleration_mps2 * spacing_m)
        speeds[index] = min(speeds[index], rising, vehicle.max_speed_mps)
        seconds += 2 * spacing_m / (speeds[index - 1] + speeds[index])
    return seconds


@kernel
def _squared_distance(points: Floats, index: int, x_m: float, y_m: float) -> float:
    return float((points[index, 0] - x_m) ** 2 + (points[index, 1] - y_m) ** 2)


@allocating_kernel
def _survey_routes(bank: RouteBank, ground: Ground, vehicle: VehicleSettings) -> int:
    """Fills in each route's figures and sites, and gives the number of sites."""
    sites = 0
    for route in bank.routes:
        points = bank.points[route.first_point : route.first_point + route.points]
        for index in range(1, len(points)):
            route.length_m += math.sqrt(
                _squared_distance(points, index, points[index - 1, 0], points[index - 1, 1])
            )
            route.reach_m = max(
                route.reach_m, math.sqrt(_squared_distance(points, index, points[0, 0], points[0, 1]))
            )
        route.nominal_s = nominal_time_s(points, route.length_m / (len(points) - 1), vehicle)
        route.first_site = sites
        for index in range(SITE_EVERY_POINTS, len(points) - 1, SITE_EVERY_POINTS):
            site = bank.sites[sites]
            _place_site(site, points, index)
            sites += class_at(ground, site.x_m, site.y_m) in (LANE, EDGE_BAND)
        route.sites = sites - route.first_site
    return sites


@kernel
def _place_site(site: Site, points: Floats, index: int) -> None:
    x_m, y_m = points[index, 0], points[index, 1]
    bits = hashed(round(x_m * 10), round(y_m * 10))
    nearest_m, furthest_m = SITE_OFFSETS_M
    left_m = (1 if bits & 1 else -1) * (nearest_m + (furthest_m - nearest_m) * as_uniform(bits))
    site.heading_rad = math.atan2(points[index + 1, 1] - y_m, points[index + 1, 0] - x_m)
    site.x_m, site.y_m = x_m - left_m * math.sin(site.heading_rad), y_m + left_m * math.cos(site.heading_rad)
    site.room_m, point = abs(left_m), 0
    while point < len(points):
        distance_m = math.sqrt(_squared_distance(points, point, site.x_m, site.y_m))
        site.room_m = min(site.room_m, distance_m)
        # No point within the difference, along the route, can be nearer.
        point += 1 + int((distance_m - site.room_m) / (1.1 * curves.SPACING_M))
