"""Missions: from H, once round each of some fields, and back."""

from collections.abc import Sequence

import numpy as np

from acres_rl.protocol.errors import bad_input
from acres_rl.sim.scouting.farm import courses
from acres_rl.sim.scouting.farm.courses import Course
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.network import nodes_after
from acres_rl.sim.scouting.farm.planning import Planner
from acres_rl.sim.workers import Workers

FieldSet = tuple[int, ...]


def draw_field_sets(
    fields: Sequence[int], fewest: int, most: int, count: int, seed: Sequence[int]
) -> list[FieldSet]:
    """Takes the sizes in turn, as far as there are fields for them."""
    random = np.random.default_rng(seed)
    sizes = range(min(fewest, len(fields)), min(most, len(fields)) + 1)
    return [
        tuple(sorted(random.choice(fields, sizes[index % len(sizes)], replace=False).tolist()))
        for index in range(count)
    ]


def missions(farm: Farm, field_sets: Sequence[FieldSet], workers: Workers) -> list[Course]:
    planner, distinct = Planner(farm), list(dict.fromkeys(field_sets))
    planned = dict(zip(distinct, workers.map(lambda fields: _mission(farm, planner, fields), distinct)))
    return [planned[fields] for fields in field_sets]


def _mission(farm: Farm, planner: Planner, fields: FieldSet) -> Course:
    plan, network = planner.plan(fields), farm.network
    names = ", ".join(farm.report.fields[field].name for field in (plan.fields if plan else fields))
    if plan is None:
        raise bad_input(f"No way leads from H round {names} and back. Put H elsewhere with farm.home.")
    parts, legs, lapped = np.split(plan.nodes, np.add(plan.entries, 1)), [], 0
    for index, entry in enumerate(plan.entries):
        lap = nodes_after(network, plan.nodes[entry], len(network.node_next))
        parts[index] = np.concatenate([parts[index], lap])
        legs += [(entry + lapped, False), (entry + lapped + len(lap), True)]
        lapped += len(lap)
    nodes = np.concatenate(parts)
    return courses.along(network, f"mission to {names}", nodes, [*legs, (len(nodes) - 1, False)])
