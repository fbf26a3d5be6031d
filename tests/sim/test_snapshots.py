import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.protocol.controls import moved
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim import stepping
from acres_rl.sim.recorder import Recorder
from acres_rl.sim.scouting.farm import ground
from acres_rl.sim.scouting.farm.outlines import polygons_near
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.snapshots import converted

from labelling import same_rows

LOOPS, TRANSITS = StageSettings("loops", missions="loop"), StageSettings("goto", transits=30, noise_scale=0.5)


def test_a_recorded_failure_repeats_exactly_even_under_other_settings(make_task):
    simulator, random = make_task().training(TRANSITS, 48), np.random.default_rng(0)
    simulator.seed((1,))
    stepping.begin(simulator)
    recorder, mishaps = Recorder(simulator), []
    recorder.restarted(np.arange(48))
    for _ in range(300):
        actions = random.uniform((-1, 0.5), 1, (48, 2)).astype(np.float32)
        recorder.record(actions, stepping.advance(simulator, actions))
        mishaps += recorder.take()
    assert len(mishaps) > 48
    other = make_task(changes={"vehicle.max_speed_mps": 3.0})
    for mishap in mishaps:
        again = other.cab(simulator.snapshot(mishap.start)).simulator
        for action in mishap.actions:
            again.step(action[None])
        end = mishap.end.copy()
        end["route"] = end["assignment"] = 0
        assert same_rows(again.state, end)


def test_guests_start_alike_and_part_and_no_new_episode_draws_their_routes(make_task):
    task = make_task()
    loops, host = task.training(LOOPS, 1), task.training(TRANSITS, 200)
    host.seed((0,))
    for simulator in (loops, host):
        stepping.begin(simulator)
    host.host([loops.snapshot(loops.state)])
    host.visit(np.arange(2), np.zeros(2, int))
    assert np.array_equal(host.observation[:2], loops.observation.repeat(2, axis=0))
    assert host.describe(host.state[:1]) == loops.describe(loops.state)
    host.step(np.zeros((200, 2)))
    assert not np.array_equal(*host.observation[:2])
    stepping.begin(host)
    assert host.state["route"].max() < 30


def test_rows_of_an_older_layout_are_read_by_name():
    old = np.array([(1, (2.0, 9.0))], [("a", "i4"), ("inner", [("b", "f4"), ("gone", "f4")])])
    new = np.dtype([("inner", [("added", "f8"), ("b", "f8")]), ("a", "i8")])
    assert converted(old, new).tolist() == [((0.0, 2.0), 1)]


def test_the_scenes_polygons_show_the_ground_that_is_simulated(import_farm):
    farm, random = import_farm(), np.random.default_rng(0)
    classes = {
        "limit": {ground.LANE},
        "way": {ground.LANE},
        "margin": {ground.EDGE_BAND},
        "obstacle": {ground.OBSTACLE},
    }
    classes |= {"keep_off": {ground.CROP, ground.DEEP_CROP}, None: {ground.UNMAPPED}}
    seen, wrong = set(), 0
    for centre in random.choice(farm.network.node_pose[:, :2], 60):
        points, roles = centre + random.uniform(-40, 40, (100, 2)), np.full(100, None)
        for polygon in polygons_near(farm.outlines, tuple(centre), 40):
            rings = [shapely.Polygon(ring) for ring in polygon.rings if len(ring) > 2]
            roles[sum(shapely.contains_xy(ring, points) for ring in rings) % 2 == 1] = polygon.role
        wrong += sum(
            ground.class_at(farm.ground, x, y) not in classes[role] for (x, y), role in zip(points, roles)
        )
        seen.update(roles)
    assert seen == set(classes)
    # Only within half a cell of an edge.
    assert wrong < 0.02 * 6000


@given(st.floats(-1, 1), st.floats(-1, 1), st.sampled_from(["left", "right", "faster", "slower"]))
def test_a_key_moves_one_set_point_its_way_and_stays_in_range(steering, speed, move):
    before, axis, sign = (
        [steering, speed],
        move in ("faster", "slower"),
        1 if move in ("left", "faster") else -1,
    )
    after = moved(SPEC.controls, before, move)
    assert after[not axis] == before[not axis]
    assert sign * after[axis] > sign * before[axis] or after[axis] == sign
    assert after[axis] in SPEC.controls[axis].notches
