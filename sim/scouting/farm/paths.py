"""Courses of one leg: transits over the network, and laps of loops."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.scouting.farm import courses, curves
from acres_rl.sim.scouting.farm.caching import cached
from acres_rl.sim.scouting.farm.courses import Course, Leg
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.network import cost_matrix, nodes_to, way_points

SHORTEST_TRANSIT_M, LONGEST_TRANSIT_M = 50.0, 300.0
TRANSITS_PER_START = 4
SAME_PLACE_M = 5.0
STRAIGHT_CURVATURE_PER_M = 0.02
STRAIGHT_POINTS = 10
# There is no drive to an entry that is nearer to H than this.
SHORTEST_GOTO_COST = 10.0


def transits(farm: Farm, count: int, home_share: float, seed: Sequence[int]) -> list[Course]:
    """Draws cheapest routes of 50 to 300 m. On a farm too small for those, they are shorter."""
    name = f"transits/{farm.routing_digest}/{'-'.join(map(str, (count, home_share, *seed)))}"
    return cached(name, partial(_draw_transits, farm, count, home_share, seed), _packed, _unpacked).value


def gotos(farm: Farm, fields: Sequence[int]) -> list[Course]:
    """Gives the cheapest route from H to each field's loop, or a little along one that passes H."""
    cost, predecessors = _from_home(farm)
    cost[cost < SHORTEST_GOTO_COST] = np.inf
    return [
        courses.transit(
            farm.network,
            f"H to {farm.report.fields[field].name}",
            nodes_to(predecessors, _entries(farm, field, cost)[0]),
        )
        for field in fields
    ]


def laps(farm: Farm, fields: Sequence[int], both_ways: bool = True, start: str = "straight") -> list[Course]:
    """Gives one lap of each field's loop, from the entry that is nearest H or the first straight after it."""
    network, (cost, _) = farm.network, _from_home(farm)
    loops = []
    for field in fields:
        for entry in _entries(farm, field, cost)[: 2 if both_ways else 1]:
            way = network.node_way[entry]
            points = np.roll(
                way_points(network, way), network.way_first[way] - network.node_point[entry], axis=0
            )
            if start == "straight":
                points = np.roll(points, -_first_straight(points), axis=0)
            name = f"loop of {farm.report.fields[field].name}, {'clockwise' if way % 2 else 'anticlockwise'}"
            loops.append(courses.whole(name, np.concatenate([points, points[:1]]), is_loop=True))
    return loops


def _draw_transits(farm: Farm, count: int, home_share: float, seed: Sequence[int]) -> list[Course]:
    random = np.random.default_rng(seed)
    costs = cost_matrix(farm.network)
    usable = np.flatnonzero(farm.access.usable)
    from_home = round(home_share * count)
    starts = list(zip(farm.access.home_nodes, (from_home - from_home // 2, from_home // 2)))
    for first in range(from_home, count, TRANSITS_PER_START):
        starts.append((random.choice(usable), min(TRANSITS_PER_START, count - first)))
    drawn = []
    for start, wanted in starts:
        cost, predecessors = dijkstra(costs, indices=start, limit=LONGEST_TRANSIT_M, return_predecessors=True)
        if cost[cost < np.inf].max() < 2 * SHORTEST_TRANSIT_M:
            # The farm is tiny, or every way on sweeps crop, which costs more than the limit.
            cost, predecessors = dijkstra(costs, indices=start, return_predecessors=True)
        origin = "H" if start in farm.access.home_nodes else "({:.0f}, {:.0f})"
        for course in islice(_routes_from(farm, cost, predecessors, random), wanted):
            name = f"transit of {course.length_m:.0f} m from {origin.format(*course.points[0])}"
            drawn.append(course._replace(name=name))
    return drawn


def _packed(drawn: list[Course]) -> dict[str, Any]:
    return {
        "names": [course.name for course in drawn],
        "goals": [course.legs[0].last_point for course in drawn],
        "ends": np.cumsum([len(course.points) for course in drawn]),
        "points": np.concatenate([np.empty((0, 2), np.float32), *(course.points for course in drawn)]),
    }


def _unpacked(arrays: Mapping[str, Any]) -> list[Course]:
    names, goals, ends = (arrays[name].tolist() for name in ("names", "goals", "ends"))
    return [
        Course(name, points, (Leg(goal, False),))
        for name, goal, points in zip(names, goals, np.split(arrays["points"], ends))
    ]


def _from_home(farm: Farm) -> tuple[Floats, Integers]:
    cost, predecessors, _ = dijkstra(
        cost_matrix(farm.network), indices=farm.access.home_nodes, min_only=True, return_predecessors=True
    )
    return cost, predecessors


def _entries(farm: Farm, field: int, cost: Floats) -> list[int]:
    """Gives the cheapest node of each way round a field, the cheaper one first."""
    ways = 2 * farm.access.field_track[field] + np.arange(2)
    nodes = [np.arange(*np.searchsorted(farm.network.node_way, (way, way + 1))) for way in ways]
    return sorted((int(candidates[cost[candidates].argmin()]) for candidates in nodes), key=cost.__getitem__)


def _routes_from(
    farm: Farm, cost: Floats, predecessors: Integers, random: np.random.Generator
) -> Iterator[Course]:
    reached = np.flatnonzero(cost < np.inf)
    reached = reached[farm.access.usable[reached]]
    # A target is a place: nobody would turn round only to arrive there facing the other way.
    reached = reached[np.argsort(cost[reached], kind="stable")]
    places = farm.network.node_pose[reached, :2]
    rival = KDTree(places).query_pairs(SAME_PLACE_M, output_type="ndarray")
    detours = cost[reached[rival[:, 1]]] - cost[reached[rival[:, 0]]] > 2 * SAME_PLACE_M
    reached = np.delete(reached, rival[detours, 1])
    targets = reached[cost[reached] >= min(SHORTEST_TRANSIT_M, cost[reached].max() / 2)]
    most_points = round(LONGEST_TRANSIT_M / curves.SPACING_M)
    while True:
        for _ in range(20):
            course = courses.transit(farm.network, "", nodes_to(predecessors, random.choice(targets)))
            goal = min(course.legs[0].last_point, most_points - 1)
            course = Course("", course.points[: goal + 1 + courses.BEYOND_POINTS], (Leg(goal, False),))
            if course.length_m >= SHORTEST_TRANSIT_M:
                break
        yield course


def _first_straight(loop: Floats) -> int:
    straight = curves.curvatures(loop, True) < STRAIGHT_CURVATURE_PER_M
    return int(np.convolve(straight, np.ones(STRAIGHT_POINTS), "valid").argmax())
