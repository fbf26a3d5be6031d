from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.scouting.farm import courses, missions
from acres_rl.sim.scouting.farm.network import cost_matrix
from acres_rl.sim.scouting.farm.planning import Planner
from acres_rl.sim.scouting.farm.survey import read_survey
from acres_rl.sim.workers import Workers


@pytest.fixture(scope="module")
def farm(import_farm):
    return import_farm()


def cheapest_in_order(farm, fields):
    """Stacks a copy of the network for each leg, with free steps up at the loops."""
    costs, legs = cost_matrix(farm.network), len(fields) + 1
    blocks = [[costs if row == column else None for column in range(legs)] for row in range(legs)]
    for leg, field in enumerate(fields):
        on_loop = farm.network.node_way // 2 == farm.access.field_track[field]
        blocks[leg][leg + 1] = sparse.diags_array(1e-12 * on_loop)
    stacked = sparse.block_array(blocks, format="csr")
    stacked.eliminate_zeros()
    reached = dijkstra(stacked, indices=farm.access.home_nodes, min_only=True)
    return reached.reshape(legs, -1)[-1, farm.access.home_nodes].min()


@settings(max_examples=8)
@given(st.sets(st.integers(0, 49), min_size=1, max_size=4).map(sorted))
def test_a_plan_is_the_cheapest_of_all_orders(farm, fields):
    plan = Planner(farm).plan(fields)
    assert plan.cost == pytest.approx(min(cheapest_in_order(farm, order) for order in permutations(fields)))
    assert plan.cost == pytest.approx(cost_matrix(farm.network)[plan.nodes[:-1], plan.nodes[1:]].sum())
    assert sorted(plan.fields) == fields


def test_plans_come_back_from_the_cache_only_for_the_same_network_and_only_whole(farm, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = Planner(farm).plan((3, 20))
    (kept,) = tmp_path.rglob("*.npz")
    written = kept.stat().st_ino
    np.testing.assert_equal(Planner(farm).plan((3, 20)), first)
    assert kept.stat().st_ino == written
    kept.write_bytes(kept.read_bytes()[:-200])
    np.testing.assert_equal(Planner(farm).plan((3, 20)), first)
    dearer = replace(farm, network=farm.network._replace(edge_cost=2 * farm.network.edge_cost))
    assert Planner(dearer).plan((3, 20)).cost == pytest.approx(2 * first.cost)


def test_a_mission_of_8_fields_goes_once_round_each_and_comes_home(farm):
    fields, survey = tuple(range(3, 50, 6)), read_survey(FarmSettings())
    (mission,) = missions.missions(farm, [fields], Workers(1))
    ends = [leg.last_point for leg in mission.legs]
    assert [leg.is_loop for leg in mission.legs] == [False, True] * 8 + [False]
    names = mission.name.removeprefix("mission to ").split(", ")
    assert sorted(names) == sorted(farm.report.fields[field].name for field in fields)
    for name, first, last in zip(names, ends[0::2], ends[1::2]):
        lap = shapely.Polygon(mission.points[first:last])
        assert lap.buffer(3).contains(survey.fields[name].representative_point())
    home = farm.network.node_pose[farm.access.home_nodes[0], :2]
    assert np.hypot(*(mission.points[[0, -1]] - home).T).max() < 3

    parts = courses.segments(mission, 330)
    assert sum(part.length_m for part in parts) == pytest.approx(mission.length_m, rel=1e-4)
    assert [part.length_m for part in parts] == pytest.approx([330] * len(parts), rel=0.1)
