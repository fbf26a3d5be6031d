"""The fixed lines of the network: a loop round each field, and the drivable stretches of lanes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely

from acres_rl.sim.arrays import Floats
from acres_rl.sim.scouting.farm import curves
from acres_rl.sim.scouting.farm.curves import MAX_CURVATURE_PER_M, TURN_RADIUS_M
from acres_rl.sim.scouting.farm.shapes import Nearby, parts_of

# In a turn, the front corner swings 1.4 m out from the path.
CLEARANCE_M = 2.1
# Smoothing may take this much of the clearance.
CLEARANCE_SLACK_M = 0.3
# How far to grow a field, and how far to stay off its neighbours. A narrow field needs the later pairs.
GROWTHS_M = ((2.0, 1.0), (2.0, -2.0), (4.5, -4.5), (7.0, -7.0))
MIN_ENCLOSED_SHARE = 0.75
MIN_STRETCH_POINTS = 12


class Track(NamedTuple):
    points: Floats
    closed: bool

    @property
    def line(self) -> shapely.Geometry:
        return shapely.LinearRing(self.points) if self.closed else shapely.LineString(self.points)


def loop_round(field: shapely.Polygon, fields: Nearby, obstacles: Nearby) -> Track | None:
    """Finds the tightest drivable loop that encloses most of the field, anticlockwise."""
    neighbours, blocked = fields(field, 10.0), obstacles(field, 30.0)
    blocked &= field.buffer(30.0, quad_segs=2)
    for growth_m, distance_m in GROWTHS_M:
        region = field.buffer(growth_m) - neighbours.buffer(distance_m) - blocked.buffer(CLEARANCE_M)
        for outline in _outlines(region, blocked):
            if (outline & field).area < MIN_ENCLOSED_SHARE * field.area:
                continue
            ring = shapely.get_coordinates(shapely.orient_polygons(outline).exterior)[:-1]
            loop = Track(curves.drivable(ring, closed=True), closed=True)
            gentle = curves.curvatures(loop.points, True).max() <= MAX_CURVATURE_PER_M
            if gentle and not shapely.dwithin(loop.line, blocked, CLEARANCE_M - CLEARANCE_SLACK_M):
                return loop
    return None


def lane_stretches(lanes: Iterable[shapely.LineString], obstacles: Nearby) -> Iterator[Track]:
    """Cuts lanes where they bend too sharply or pass an obstacle. Turns will join the stretches again."""
    for lane in parts_of(shapely.line_merge(shapely.MultiLineString(list(lanes))), 1):
        points = curves.drivable(shapely.get_coordinates(lane))
        keep_out = obstacles(lane, CLEARANCE_M + 1).buffer(CLEARANCE_M - CLEARANCE_SLACK_M)
        # Stricter than the limit, since a route over the lane is smoothed once more.
        usable = (curves.curvatures(points, False) <= 1 / TURN_RADIUS_M) & ~shapely.contains_xy(
            keep_out, points
        )
        for first, end in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2):
            if end - first >= MIN_STRETCH_POINTS:
                yield Track(points[first:end], closed=False)


def _outlines(region: shapely.Geometry, blocked: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Rounds a region's corners. If that spans a notch with an obstacle in it, the next goes round it."""
    closed = _filled(_filled(region).buffer(TURN_RADIUS_M).buffer(-TURN_RADIUS_M))
    yield _opened(closed)
    for margin_m in (0.0, TURN_RADIUS_M):
        berth = (blocked & closed.buffer(CLEARANCE_M - 0.1 + margin_m)).buffer(TURN_RADIUS_M)
        merged = berth.buffer(TURN_RADIUS_M).buffer(-TURN_RADIUS_M)
        yield _opened(_filled(closed - merged))


def _filled(region: shapely.Geometry) -> shapely.Geometry:
    return shapely.union_all([shapely.Polygon(part.exterior) for part in parts_of(region, 2)])


def _opened(region: shapely.Geometry) -> shapely.Polygon:
    cores = parts_of(region.buffer(-TURN_RADIUS_M), 2)
    if not cores:
        return shapely.Polygon()
    whole = parts_of(shapely.multipolygons(cores).buffer(2 * TURN_RADIUS_M).buffer(-TURN_RADIUS_M), 2)
    return shapely.Polygon(whole[0].exterior)
