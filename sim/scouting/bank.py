"""Surveying courses into a bank of routes."""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import allocating_kernel
from acres_rl.sim.records import empty_rows, for_kernels
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.courses import Course
from acres_rl.sim.scouting.farm.ground import Ground
from acres_rl.sim.scouting.routes import ARRIVAL_M, Route, RouteBank, RouteLeg
from acres_rl.sim.scouting.sites import Site, place_site, site_count
from acres_rl.sim.task import OWN_STAGE


class Share(NamedTuple):
    """Courses, the share of a simulator's episodes that they make up, and the stage that they rehearse."""

    courses: Sequence[Course]
    share: float = 1.0
    rehearses: int = OWN_STAGE


class Roster(NamedTuple):
    """The courses of a simulator. Route i of the bank is course i."""

    courses: list[Course]
    bank: RouteBank
    digest: str


def roster_of(shares: Sequence[Share], ground: Ground, vehicle: VehicleSettings) -> Roster:
    courses = [course for share in shares for course in share.courses]
    routes, counts = empty_rows(Route, len(courses)), [len(share.courses) for share in shares]
    routes["points"] = [len(course.points) for course in courses]
    routes["legs"] = [len(course.legs) for course in courses]
    routes["sites"] = [site_count(len(course.points)) for course in courses]
    for part in ("point", "leg", "site"):
        routes[f"first_{part}"] = np.cumsum(routes[f"{part}s"]) - routes[f"{part}s"]
    routes["is_segment"] = [course.is_segment for course in courses]
    routes["start_mps"] = [course.moving_start * vehicle.max_speed_mps for course in courses]
    routes["rehearses"] = np.repeat([share.rehearses for share in shares], counts)
    routes["drawn_below"] = np.repeat([share.share / len(share.courses) for share in shares], counts).cumsum()
    legs = empty_rows(RouteLeg, routes["legs"].sum())
    legs["last_point"], legs["is_loop"] = np.transpose([leg for course in courses for leg in course.legs])
    points = np.concatenate([course.points for course in courses], dtype=np.float32)
    bank = RouteBank(routes, points, legs, empty_rows(Site, routes["sites"].sum()))
    _survey(bank, ground, for_kernels(vehicle))
    digest = hashlib.sha256(points.tobytes() + routes["points"].tobytes() + legs["last_point"].tobytes())
    return Roster(courses, bank, digest.hexdigest()[:16])


def joined(first: Roster, second: Roster) -> Roster:
    bank = RouteBank(*map(np.concatenate, zip(first.bank, second.bank)))
    for part in ("point", "leg", "site"):
        bank.routes[f"first_{part}"][len(first.courses) :] += len(getattr(first.bank, f"{part}s"))
    return Roster(first.courses + second.courses, bank, first.digest + second.digest)


@allocating_kernel
def _survey(bank: RouteBank, ground: Ground, vehicle: VehicleSettings) -> None:
    for route in bank.routes:
        points = bank.points[route.first_point : route.first_point + route.points].astype(np.float64)
        for index in range(1, len(points)):
            x_m, y_m = points[index, 0], points[index, 1]
            route.length_m += math.sqrt((x_m - points[index - 1, 0]) ** 2 + (y_m - points[index - 1, 1]) ** 2)
            route.reach_m = max(
                route.reach_m, math.sqrt((x_m - points[0, 0]) ** 2 + (y_m - points[0, 1]) ** 2)
            )
        spacing_m, goal = route.length_m / (len(points) - 1), 0
        for leg in bank.legs[route.first_leg : route.first_leg + route.legs]:
            leg.start_m, leg.end_m, goal = goal * spacing_m, leg.last_point * spacing_m, leg.last_point
            route.loops_m += leg.is_loop * (leg.end_m - leg.start_m - ARRIVAL_M)
        route.goal_m = goal * spacing_m
        route.nominal_s, route.start_mps = _nominal(points[: goal + 1], spacing_m, route.start_mps, vehicle)
        for number in range(route.sites):
            place_site(bank.sites[route.first_site + number], number, points, ground)


@allocating_kernel
def _nominal(
    points: Floats, spacing_m: float, start_mps: float, vehicle: VehicleSettings
) -> tuple[float, float]:
    """Times a path at the speed that its turns and the vehicle's limits allow. Gives the first speed too."""
    speeds = np.sqrt(vehicle.nominal_lateral_mps2 / (curves.curvatures(points, False) + 1e-9))
    speeds[0] = start_mps
    for index in range(len(speeds) - 2, -1, -1):
        braking = math.sqrt(speeds[index + 1] ** 2 + 2 * vehicle.braking_mps2 * spacing_m)
        speeds[index] = min(speeds[index], braking)
    seconds = 0.0
    for index in range(1, len(speeds)):
        rising = math.sqrt(speeds[index - 1] ** 2 + 2 * vehicle.acceleration_mps2 * spacing_m)
        speeds[index] = min(speeds[index], rising, vehicle.max_speed_mps)
        seconds += 2 * spacing_m / (speeds[index - 1] + speeds[index])
    return seconds, speeds[0]
