"""Missions: from H, once round each of some fields, and back."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.stages import MAX_MISSION_FIELDS
from acres_rl.sim.scouting.farm import courses
from acres_rl.sim.scouting.farm.courses import Course
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.network import cost_matrix, nodes_after
from acres_rl.sim.scouting.farm.planning import Plan, Planner
from acres_rl.sim.workers import Workers

FieldSet = tuple[int, ...]
# More than any way round costs.
DOUBT_COST = 1e7


class Mission(NamedTuple):
    """`fields` are in the order of driving. `leg_links` has the guessed links that each leg takes."""

    course: Course
    fields: list[str]
    leg_links: list[list[int]]
    accepted_links: frozenset[int] = frozenset()

    @property
    def links(self) -> list[int]:
        return sorted({link for links in self.leg_links for link in links})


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
    planned = workers.map(lambda fields: _mission(farm, planner.plan(fields)).course, distinct)
    by_fields = dict(zip(distinct, planned))
    return [by_fields[fields] for fields in field_sets]


def mission_to(farm: Farm, names: Sequence[str], accepted_links: Collection[int] = ()) -> Mission:
    """Plans for a real vehicle. It takes links that are not accepted only where there is no other way."""
    fields = tuple(sorted(set(map(farm.report.field_named, names))))
    if not 1 <= len(fields) <= MAX_MISSION_FIELDS:
        raise bad_input(f"A mission has 1 to {MAX_MISSION_FIELDS} fields, not {len(fields)}.")
    if unknown := set(accepted_links) - {link.number for link in farm.report.links}:
        raise bad_input(f"There is no link {unknown.pop()!r}. The farm has {len(farm.report.links)}, from 1.")
    is_doubtful = ~np.isin(farm.access.edge_link, [0, *accepted_links])
    network = farm.network._replace(edge_cost=farm.network.edge_cost + DOUBT_COST * is_doubtful)
    plan = Planner(replace(farm, network=network)).plan(fields)
    return _mission(farm, plan)._replace(accepted_links=frozenset(accepted_links))


def _mission(farm: Farm, plan: Plan) -> Mission:
    names = [farm.report.fields[field].name for field in plan.fields]
    network, listed = farm.network, ", ".join(names)
    parts, legs, lapped = np.split(plan.nodes, np.add(plan.entries, 1)), [], 0
    for index, entry in enumerate(plan.entries):
        lap = nodes_after(network, plan.nodes[entry], len(network.node_next))
        parts[index] = np.concatenate([parts[index], lap])
        legs += [(entry + lapped, False), (entry + lapped + len(lap), True)]
        lapped += len(lap)
    nodes = np.concatenate(parts)
    course = courses.along(network, f"mission to {listed}", nodes, [*legs, (len(nodes) - 1, False)])
    links = cost_matrix(network._replace(edge_cost=farm.access.edge_link.astype(float)))[
        nodes[:-1], nodes[1:]
    ]
    by_leg = np.split(links, [last for last, _ in legs])
    return Mission(course, names, [np.setdiff1d(own, 0).astype(int).tolist() for own in by_leg])
