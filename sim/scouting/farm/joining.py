"""Building the route network from tracks, with each edge costed by the crop that it sweeps."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, kernel
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.curves import SPACING_M
from acres_rl.sim.scouting.farm.ground import (
    DEEP_CROP,
    UNMAPPED,
    Frame,
    Ground,
    class_near,
    frame_at,
    outline_touches,
    swept_shares,
)
from acres_rl.sim.scouting.farm.network import NO_NODE, Network, stretch_end
from acres_rl.sim.scouting.farm.tracks import Track
from acres_rl.sim.scouting.farm.turns import Turn, pose_along, shortest_turn, turn_length_m
from acres_rl.sim.workers import Workers

POINTS_PER_NODE = 6
JOIN_M = 20.0
# Long enough to turn round.
LONGEST_TURN_M = 45.0
NODES_PER_BATCH = 8192
# Costs are in metres. A square metre of crop is worth a long way round.
CROP_COST, EDGE_BAND_COST, TURN_COST = 60.0, 0.1, 4.0
SWEPT_WIDTH_M = 1.6
# A vehicle's body, with room for the error of following a turn.
ROOM_LENGTH_M, ROOM_WIDTH_M = 4.4, 3.0
MAP_MARGIN_M = 3.0


def join_tracks(tracks: Sequence[Track], ground: Ground) -> Network:
    network = _nodes_along(tracks)
    along = np.flatnonzero(network.node_next != NO_NODE)
    places = network.node_pose[:, :2]
    turns_from = partial(_turns_from, network, ground, KDTree(places))
    edges = Workers().map(turns_from, range(0, len(places), NODES_PER_BATCH))
    edges.append((along, network.node_next[along], _stretch_costs(network, ground, along)))
    start, end, cost = map(np.concatenate, zip(*edges))
    matrix = coo_array((cost, (start, end)), shape=(len(places), len(places))).tocsr()
    return network._replace(
        edge_first=matrix.indptr.astype(np.int32),
        edge_target=matrix.indices.astype(np.int32),
        edge_cost=matrix.data,
    )


def _turns_from(
    network: Network, ground: Ground, tree: KDTree, first: int
) -> tuple[Integers, Integers, Floats]:
    """Gives the start, end and cost of each turn from one batch of nodes."""
    batch = KDTree(tree.data[first : first + NODES_PER_BATCH])
    pairs = batch.sparse_distance_matrix(tree, JOIN_M, output_type="ndarray")
    start, end = pairs["i"] + first, pairs["j"]
    other_way = network.node_way[start] != network.node_way[end]
    start, end = np.divmod(np.sort((start * tree.n + end)[other_way]), tree.n)
    cost = _best_turn_costs(network, ground, start, end)
    return start[cost < np.inf], end[cost < np.inf], cost[cost < np.inf]


def _nodes_along(tracks: Sequence[Track]) -> Network:
    ways = [Track(points, track.closed) for track in tracks for points in (track.points, track.points[::-1])]
    way_first = np.cumsum([0, *(len(way.points) for way in ways)])
    poses, node_point, node_next = [], [], []
    nodes = 0
    for way, first_point in zip(ways, way_first):
        chosen = np.arange(0, len(way.points), POINTS_PER_NODE)
        poses.append(np.column_stack([way.points, curves.headings(*way)])[chosen])
        node_point.append(first_point + chosen)
        node_next.append([*range(nodes + 1, nodes + len(chosen)), nodes if way.closed else NO_NODE])
        nodes += len(chosen)
    no_edges = np.zeros(0, np.int32)
    return Network(
        np.concatenate([way.points for way in ways]),
        way_first,
        np.concatenate(poses),
        np.repeat(np.arange(len(ways)), [len(pose) for pose in poses]),
        np.concatenate(node_point),
        np.concatenate(node_next),
        no_edges,
        no_edges,
        np.zeros(0),
    )


@kernel
def _cost_of_a_metre(ground: Ground, frame: Frame) -> float:
    crop, band = swept_shares(ground, frame, SWEPT_WIDTH_M)
    return 1 + SWEPT_WIDTH_M * (CROP_COST * crop + EDGE_BAND_COST * band)


@allocating_kernel
def _stretch_costs(network: Network, ground: Ground, nodes: Integers) -> Floats:
    costs = np.zeros(len(nodes))
    for index, node in enumerate(nodes):
        for point in range(network.node_point[node], stretch_end(network, node)):
            frame = frame_at(network.points[point, 0], network.points[point, 1], network.node_pose[node, 2])
            costs[index] += SPACING_M * _cost_of_a_metre(ground, frame)
    return costs


@allocating_kernel
def _best_turn_costs(network: Network, ground: Ground, starts: Integers, ends: Integers) -> Floats:
    """Costs the cheapest turn from each node to each other way. The other pairs, sorted, cost infinity."""
    costs = np.full(len(starts), np.inf)
    best = 0
    for pair in range(len(starts)):
        start, end = starts[pair], ends[pair]
        if start != starts[best] or network.node_way[end] != network.node_way[ends[best]]:
            best = pair
        turn = shortest_turn(network.node_pose[start], network.node_pose[end])
        if turn_length_m(turn) <= min(LONGEST_TURN_M, costs[best] - TURN_COST):
            cost = _turn_cost(ground, network.node_pose[start], turn, costs[best])
            if cost < costs[best]:
                costs[best] = np.inf
                costs[pair], best = cost, pair
    return costs


@kernel
def _turn_cost(ground: Ground, start: Floats, turn: Turn, to_beat: float) -> float:
    """Gives infinity as soon as it is clear that the turn cannot cost less than `to_beat`."""
    steps = math.ceil(turn_length_m(turn) / SPACING_M)
    cost = TURN_COST
    for step in range(steps):
        frame = frame_at(*pose_along(start, turn, (step + 0.5) / steps * turn_length_m(turn)))
        left, right = (
            class_near(ground, frame, 0.0, MAP_MARGIN_M),
            class_near(ground, frame, 0.0, -MAP_MARGIN_M),
        )
        forbidden = UNMAPPED in (left, right) or class_near(ground, frame, 0.0, 0.0) in (UNMAPPED, DEEP_CROP)
        is_beaten = cost + (1 - (step + 1) / steps) * turn_length_m(turn) > to_beat
        if forbidden or is_beaten or outline_touches(ground, frame, ROOM_LENGTH_M, ROOM_WIDTH_M):
            return math.inf
        cost += _cost_of_a_metre(ground, frame) * turn_length_m(turn) / steps
    return cost
