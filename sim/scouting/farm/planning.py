"""A mission's exact plan: the cheapest way from H that touches each field's loop and comes back.

A lap ends where it began, and costs the same from any entry. So the plan is a shortest path over pairs of
a node and the set of loops touched so far. That dynamic programme is solved best first, under a bound
that lets a loop be left from anywhere, and so it visits few of the pairs.
"""

import heapq
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from acres_rl.protocol.errors import bad_input
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, kernel
from acres_rl.sim.scouting.farm.caching import cached
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.network import Network, cost_matrix

REMEMBERED_BYTES = 2**27


class Plan(NamedTuple):
    """The nodes from H to H, without the laps. `fields` are in order, and begin at `nodes[entries]`."""

    cost: float
    nodes: Integers
    fields: list[int]
    entries: list[int]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Plan":
        return cls(
            arrays["cost"].item(), arrays["nodes"], arrays["fields"].tolist(), arrays["entries"].tolist()
        )


class Visits(NamedTuple):
    """For each state: the least cost so far, and 2 more than the state before it. Zero means none yet."""

    cheapest: Floats
    came_from: Integers


class Planner:
    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._to_loop = lru_cache(REMEMBERED_BYTES // farm.network.node_way.nbytes + 1)(self._costs_to_loop)

    def plan(self, fields: Sequence[int]) -> Plan:
        name = f"plans/{self._farm.routing_digest}/{'-'.join(map(str, fields))}"
        return cached(name, partial(self._solve, fields), Plan._asdict, Plan.from_arrays).value

    def _solve(self, fields: Sequence[int]) -> Plan:
        network, access = self._farm.network, self._farm.access
        loops = [self._loop_nodes(field) for field in fields]
        to_goal = np.column_stack([*map(self._to_loop, fields), self._to_home])
        gaps = np.array([to_goal[loop].min(axis=0) for loop in loops])
        touches = np.zeros(len(to_goal), np.uint8)
        for bit, loop in enumerate(loops):
            touches[loop] = 1 << bit
        # Few of these pages are ever touched, and only those take memory.
        states = len(to_goal) << len(fields)
        visits = Visits(np.zeros(states), np.zeros(states, np.int64))
        cost, nodes = _search(network, access.home_nodes, touches, to_goal, _least_tails(gaps), visits)
        if not len(nodes):
            listed = ", ".join(self._farm.report.fields[field].name for field in fields)
            raise bad_input(f"No way leads from H round {listed} and back. Put H elsewhere with farm.home.")
        entries = [int((touches[nodes] == 1 << bit).argmax()) for bit in range(len(fields))]
        return Plan(cost, nodes, [field for _, field in sorted(zip(entries, fields))], sorted(entries))

    @cached_property
    def _backwards(self) -> Any:
        return cost_matrix(self._farm.network).T.tocsr()

    @cached_property
    def _to_home(self) -> Floats:
        return self._costs_to(self._farm.access.home_nodes)

    def _loop_nodes(self, field: int) -> Integers:
        way = 2 * self._farm.access.field_track[field]
        return np.arange(*np.searchsorted(self._farm.network.node_way, (way, way + 2)))

    def _costs_to_loop(self, field: int) -> Floats:
        return self._costs_to(self._loop_nodes(field))

    def _costs_to(self, nodes: Integers) -> Floats:
        costs: Floats = dijkstra(self._backwards, indices=nodes, min_only=True)
        return costs


@allocating_kernel
def _least_tails(gaps: Floats) -> Floats:
    """Bounds the cost from loop k to H once a set of loops is touched: (sets, k). H is the last goal."""
    count = len(gaps)
    tails = np.full((1 << count, count), np.inf)
    tails[-1] = gaps[:, count]
    for touched in range((1 << count) - 2, -1, -1):
        for loop in range(count):
            tails[touched, loop] = _least_rest(gaps[loop], touched, tails)
    return tails


@kernel
def _least_rest(to_goal: Floats, touched: int, tails: Floats) -> float:
    least = to_goal[-1] if touched == len(tails) - 1 else np.inf
    for loop in range(len(to_goal) - 1):
        if not touched >> loop & 1:
            least = min(least, to_goal[loop] + tails[touched | 1 << loop, loop])
    return float(least)


@allocating_kernel
def _search(
    network: Network, homes: Integers, touches: Integers, to_goal: Floats, tails: Floats, visits: Visits
) -> tuple[float, Integers]:
    """A state is a set of loops, times the number of nodes, plus a node."""
    count, (cheapest, came_from) = len(touches), visits
    frontier = [(0.0, np.int64(touches[home]) * count + home, 0.0) for home in homes]
    for _, state, _ in frontier:
        came_from[state] = 1
    while frontier:
        _, state, cost = heapq.heappop(frontier)
        if cost > cheapest[state]:
            continue
        touched, node = divmod(state, count)
        if touched == len(tails) - 1 and to_goal[node, -1] == 0:
            nodes = [node]
            while came_from[state] > 1:
                state = came_from[state] - 2
                nodes.append(state % count)
            return cost, np.array(nodes[::-1])
        for edge in range(network.edge_first[node], network.edge_first[node + 1]):
            target, so_far = network.edge_target[edge], cost + network.edge_cost[edge]
            loops = touched | touches[target]
            following = loops * count + target
            if not came_from[following] or so_far < cheapest[following]:
                cheapest[following], came_from[following] = so_far, state + 2
                bound = so_far + _least_rest(to_goal[target], loops, tails)
                if bound < np.inf:
                    heapq.heappush(frontier, (bound, following, so_far))
    return np.inf, np.zeros(0, np.int64)
