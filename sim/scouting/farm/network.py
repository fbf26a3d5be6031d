"""The route network: poses along each track, both ways, joined by turns."""

from typing import Any, NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, kernel
from acres_rl.sim.scouting.farm.curves import SPACING_M
from acres_rl.sim.scouting.farm.turns import pose_along, shortest_turn, turn_length_m

NO_NODE = -1


class Network(NamedTuple):
    """A way is a track in one direction: track t is ways 2t (as drawn) and 2t + 1 (reversed).

    Way w has the points from `way_first[w]` to `way_first[w + 1]`. A node is a pose (x, y, heading) at
    `node_point`, and `node_next` follows it on its way. The edges are a sparse matrix of costs, by rows.
    """

    points: Floats
    way_first: Integers
    node_pose: Floats
    node_way: Integers
    node_point: Integers
    node_next: Integers
    edge_first: Integers
    edge_target: Integers
    edge_cost: Floats


def way_points(network: Network, way: int) -> Floats:
    return network.points[network.way_first[way] : network.way_first[way + 1]]


def cost_matrix(network: Network) -> Any:
    from scipy.sparse import csr_array

    nodes = len(network.node_pose)
    return csr_array((network.edge_cost, network.edge_target, network.edge_first), shape=(nodes, nodes))


@kernel
def stretch_end(network: Network, node: int) -> int:
    """Gives the end of the points from a node to the next one on its way."""
    following = network.node_next[node]
    return int(
        network.node_point[following] if following > node else network.way_first[network.node_way[node] + 1]
    )


@allocating_kernel
def nodes_to(predecessors: Integers, target: int) -> Integers:
    """Gives the nodes that a tree of shortest paths has from its root to `target`."""
    nodes = [np.int64(target)]
    while predecessors[nodes[-1]] >= 0:
        nodes.append(np.int64(predecessors[nodes[-1]]))
    return np.array(nodes[::-1])


@allocating_kernel
def nodes_after(network: Network, node: int, most: int) -> Integers:
    """Gives the next nodes on a node's way: to its end, or once round it, but no more than `most`."""
    nodes = [np.int64(node)]
    while len(nodes) <= most and network.node_next[nodes[-1]] != NO_NODE:
        nodes.append(np.int64(network.node_next[nodes[-1]]))
        if nodes[-1] == node:
            break
    return np.array(nodes)[1:]


@allocating_kernel
def trace(network: Network, nodes: Integers) -> tuple[Floats, Integers]:
    """Gives the points of a route through nodes, and which of them each node is."""
    line, places = [(network.node_pose[nodes[0], 0], network.node_pose[nodes[0], 1])], [0]
    for index in range(1, len(nodes)):
        start, end = nodes[index - 1], nodes[index]
        if network.node_next[start] == end:
            for point in range(network.node_point[start] + 1, stretch_end(network, start)):
                line.append((network.points[point, 0], network.points[point, 1]))
        else:
            turn = shortest_turn(network.node_pose[start], network.node_pose[end])
            for step in range(1, int(turn_length_m(turn) / SPACING_M) + 1):
                x, y, _ = pose_along(network.node_pose[start], turn, step * SPACING_M)
                line.append((x, y))
        places.append(len(line))
        line.append((network.node_pose[end, 0], network.node_pose[end, 1]))
    return np.array(line), np.array(places)
