import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.scouting.farm import paths, turns
from acres_rl.sim.scouting.farm.survey import read_survey

from maps import field, write_map

poses = st.tuples(st.floats(-30, 30), st.floats(-30, 30), st.floats(-math.pi, math.pi)).map(np.array)


def sharpest_curvature(points):
    steps = np.diff(points, axis=0)
    turned = np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))
    return np.abs(turned / np.hypot(*steps[1:].T)).max()


@given(poses, poses)
def test_a_turn_ends_at_its_pose(start, end):
    turn = turns.shortest_turn(start, end)
    x, y, heading = turns.pose_along(start, turn, turns.turn_length_m(turn))
    assert (x, y) == pytest.approx(end[:2], abs=1e-3)
    assert math.cos(heading - end[2]) == pytest.approx(1)


def test_hand_worked_turns():
    start = np.zeros(3)
    assert turns.turn_length_m(turns.shortest_turn(start, np.array([10.0, 0, 0]))) == pytest.approx(10)
    # A quarter circle of radius 6.3 m to the left, then 4 m straight on.
    quarter = turns.shortest_turn(start, np.array([6.3, 10.3, math.pi / 2]))
    assert turns.turn_length_m(quarter) == pytest.approx(9.896 + 4, abs=1e-3)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_every_path_on_a_generated_farm_can_be_driven(seed, import_farm):
    farm, survey = import_farm(seed=seed), read_survey(FarmSettings(seed=seed))
    assert 50 <= len(farm.report.fields) == len(survey.fields) <= 70
    obstacles = shapely.union_all(survey.walls + survey.water)
    deep = shapely.union_all([polygon.buffer(-6) for polygon in survey.fields.values()])
    for course in paths.transits(farm, 200, 0.4, (seed,)) + paths.laps(farm, range(len(farm.report.fields))):
        line = shapely.LineString(course.points)
        assert sharpest_curvature(course.points) <= 0.17, course.name
        assert line.distance(obstacles) > 0.9, course.name
        assert not line.intersects(deep), course.name


def test_transits_are_50_to_300_m_and_leave_home_both_ways(import_farm):
    farm = import_farm()
    courses = paths.transits(farm, 100, 0.4, (0,))
    assert len(courses) == 100
    assert all(50 <= course.length_m <= 300 for course in courses)
    home = farm.network.node_pose[farm.access.home_nodes[0]]
    first_steps = [one.points[1] - one.points[0] for one in courses if math.dist(one.points[0], home[:2]) < 2]
    forwards = [step @ (math.cos(home[2]), math.sin(home[2])) > 0 for step in first_steps]
    assert (len(forwards), sum(forwards)) == (40, 20)


@pytest.mark.parametrize("count", [0, 9])
def test_transits_come_back_from_the_cache_as_they_were_drawn(import_farm, tmp_path, monkeypatch, count):
    farm = import_farm()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    drawn, others = (paths.transits(farm, count, 0.4, (0, split)) for split in (0, 1))
    monkeypatch.delattr(paths, "dijkstra")
    np.testing.assert_equal(paths.transits(farm, count, 0.4, (0, 0)), drawn)
    np.testing.assert_equal(paths.transits(farm, count, 0.4, (0, 1)), others)
    assert all(one.name != other.name for one, other in zip(drawn, others))


def test_a_lap_goes_once_round_its_field(small_farm, import_farm):
    farm, survey = import_farm(small_farm), read_survey(FarmSettings(file=str(small_farm)))
    laps = paths.laps(farm, [0])
    assert sorted(shapely.LinearRing(lap.points).is_ccw for lap in laps) == [False, True]
    for lap in laps:
        assert shapely.Polygon(lap.points).contains(survey.fields["A0"].buffer(-0.5))


def test_a_farm_of_one_small_field_still_has_transits(tmp_path, import_farm):
    farm = import_farm(write_map(tmp_path / "f.geojson", field("patch", 0, 0, 9, 9)))
    courses = paths.transits(farm, 10, 0.4, (0,))
    assert len(courses) == 10
    assert all(course.length_m > 15 for course in courses)
