"""Arc-line-arc turns between two poses, at the least turning radius."""

import math
from typing import NamedTuple

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.scouting.farm.curves import TURN_RADIUS_M


class Turn(NamedTuple):
    """A side is 1 for an arc to the left and -1 for one to the right."""

    first_side: float
    first_m: float
    straight_m: float
    last_side: float
    last_m: float


@kernel
def turn_length_m(turn: Turn) -> float:
    return turn.first_m + turn.straight_m + turn.last_m


@kernel
def shortest_turn(start: Floats, end: Floats) -> Turn:
    """Joins two poses (x, y, heading)."""
    best = Turn(1.0, math.inf, 0.0, 1.0, 0.0)
    for first_side in (1.0, -1.0):
        x0, y0 = _centre(start[0], start[1], start[2], first_side)
        for last_side in (1.0, -1.0):
            x1, y1 = _centre(end[0], end[1], end[2], last_side)
            sidestep = (first_side - last_side) * TURN_RADIUS_M
            squared = (x1 - x0) ** 2 + (y1 - y0) ** 2 - sidestep**2
            if squared < 0:
                continue
            straight = math.sqrt(squared)
            heading = math.atan2(y1 - y0, x1 - x0) + math.atan2(sidestep, straight)
            first, last = _arc_m(first_side * (heading - start[2])), _arc_m(last_side * (end[2] - heading))
            if first + straight + last < turn_length_m(best):
                best = Turn(first_side, first, straight, last_side, last)
    return best


@kernel
def pose_along(start: Floats, turn: Turn, station_m: float) -> tuple[float, float, float]:
    x, y, heading = _after_arc(start[0], start[1], start[2], turn.first_side, min(station_m, turn.first_m))
    straight = min(max(station_m - turn.first_m, 0.0), turn.straight_m)
    x, y = x + straight * math.cos(heading), y + straight * math.sin(heading)
    rest = station_m - turn.first_m - turn.straight_m
    return _after_arc(x, y, heading, turn.last_side, rest) if rest > 0 else (x, y, heading)


@kernel
def _centre(x: float, y: float, heading: float, side: float) -> tuple[float, float]:
    return x - side * TURN_RADIUS_M * math.sin(heading), y + side * TURN_RADIUS_M * math.cos(heading)


@kernel
def _arc_m(angle_rad: float) -> float:
    # Rounding must not make a full circle of no turn at all.
    return TURN_RADIUS_M * max((angle_rad + 1e-6) % math.tau - 1e-6, 0.0)


@kernel
def _after_arc(x: float, y: float, heading: float, side: float, arc_m: float) -> tuple[float, float, float]:
    centre_x, centre_y = _centre(x, y, heading, side)
    turned = heading + side * arc_m / TURN_RADIUS_M
    end_x, end_y = _centre(centre_x, centre_y, turned, -side)
    return end_x, end_y, turned
