import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st
from shapely import affinity

from acres_rl.sim.records import empty_rows
from acres_rl.sim.scouting.farm.ground import Ground, frame_at
from acres_rl.sim.scouting.farm.raster import bucket_walls
from acres_rl.sim.scouting.lidar import cast_beams
from acres_rl.sim.scouting.props import Props, touches_prop

GROUND = Ground(-64.0, -64.0, np.zeros((8, 8), np.int32), np.zeros((1, 32, 32), np.uint8))
# Irrational steps, so that no beam grazes a corner exactly.
metres, angles = (
    st.integers(-100, 100).map(lambda k, step=step: (k + 0.37) * step) for step in (0.3141, 0.0317)
)
boxes = st.tuples(metres, metres, angles, st.floats(0.1, 3), st.floats(0.1, 3))


def polygon(x, y, heading, half_length, half_width):
    box = shapely.box(-half_length, -half_width, half_length, half_width)
    return affinity.translate(affinity.rotate(box, heading, use_radians=True), x, y)


def as_props(some):
    props = empty_rows(Props, 1)[0]
    props["count"] = len(some)
    for index, (x, y, heading, half_length, half_width) in enumerate(some):
        props["near"][index] = (x, y, np.cos(heading), np.sin(heading), half_length, half_width)
    return props


@given(st.lists(boxes, max_size=3), st.lists(boxes, max_size=3), metres, metres, angles)
def test_all_360_beams_agree_with_shapely(props, sheds, x, y, heading):
    walls = [polygon(*shed).buffer(4, join_style="mitre") for shed in sheds]
    everything, origin = shapely.union_all([polygon(*prop) for prop in props] + walls), shapely.Point(x, y)
    assume(not everything.dwithin(origin, 0.01))
    scan = np.empty(360, np.float32)
    cast_beams(scan, frame_at(x, y, heading), as_props(props), GROUND, bucket_walls(walls, GROUND), 30.0)
    bearings = heading + np.radians(np.arange(360))
    beams = shapely.linestrings([[(x, y), (x + 30 * np.cos(one), y + 30 * np.sin(one))] for one in bearings])
    assert scan == pytest.approx(
        np.nan_to_num(shapely.distance(origin, beams & everything), nan=30), abs=1e-3
    )


def test_collisions_with_boxes_agree_with_shapely():
    random = np.random.default_rng(0)
    touched = 0
    for *box, heading in random.uniform((-5, -5, -3, 0.1, 0.1, -3), (5, 5, 3, 2.3, 1, 3), (500, 6)):
        expected = polygon(*box).intersects(polygon(0, 0, heading, 1.95, 0.8))
        assert touches_prop(as_props([box]), frame_at(0.0, 0.0, heading), 3.9, 1.6) == expected
        touched += expected
    assert 50 < touched < 450
