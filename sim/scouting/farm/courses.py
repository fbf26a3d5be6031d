"""What one episode drives: a smooth path, in legs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.network import Network, nodes_after, trace

# A path that goes on past its goal does so for as far as a driver looks.
BEYOND_POINTS, BEYOND_NODES = 64, 11
# Smoothing moves a leg's end along the path by less than this.
DRIFT_POINTS = 30


class Leg(NamedTuple):
    last_point: int
    is_loop: bool


class Course(NamedTuple):
    """The last leg ends at the goal, and the points may go on past it. They are float32, as in a snapshot.

    A segment of a mission always shows those points, and may have a `moving_start`.
    """

    name: str
    points: Floats
    legs: tuple[Leg, ...]
    is_segment: bool = False
    moving_start: bool = False

    @property
    def length_m(self) -> float:
        return curves.length_m(self.points[: self.legs[-1].last_point + 1])


def whole(name: str, points: Floats, is_loop: bool) -> Course:
    return Course(name, points.astype(np.float32), (Leg(len(points) - 1, is_loop),))


def along(network: Network, name: str, nodes: Integers, legs: Sequence[tuple[int, bool]]) -> Course:
    """Smooths a route through nodes. A leg is its last node's place among them, and if it is a loop."""
    line, places = trace(network, nodes)
    points = curves.drivable(line)
    stations = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
    found = []
    for node, is_loop in legs:
        about = round(stations[places[node]] / stations[-1] * (len(points) - 1))
        near = np.arange(max(about - DRIFT_POINTS, 0), min(about + DRIFT_POINTS, len(points)))
        found.append(Leg(int(near[np.hypot(*(points[near] - line[places[node]]).T).argmin()]), is_loop))
    return Course(name, points.astype(np.float32), tuple(found))


def transit(network: Network, name: str, nodes: Integers) -> Course:
    """Goes on past the last node along its way, as the leg after it would."""
    beyond = nodes_after(network, nodes[-1], BEYOND_NODES)
    return along(network, name, np.concatenate([nodes, beyond]), [(len(nodes) - 1, False)])


def segments(mission: Course, length_m: float) -> list[Course]:
    """Cuts a mission into equal parts of about a length."""
    goal = mission.legs[-1].last_point
    parts = max(round(goal * curves.SPACING_M / length_m), 1)
    cuts = [goal * part // parts for part in range(parts + 1)]
    return [
        Course(
            f"part {part + 1} of {parts} of {mission.name}",
            mission.points[first : last + 1 + BEYOND_POINTS],
            (Leg(last - first, False),),
            is_segment=True,
            moving_start=part > 0,
        )
        for part, (first, last) in enumerate(pairwise(cuts))
    ]
