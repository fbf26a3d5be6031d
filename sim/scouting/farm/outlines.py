"""The farm's areas as rings, for drawing what lies round a vehicle."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.scene import Point, Polygon, Role
from acres_rl.sim.arrays import Floats, Integers

LAYER_ROLES: tuple[Role, ...] = ("limit", "margin", "keep_off", "way", "obstacle")


class Outlines(NamedTuple):
    """Ring i is `corners[first[i] : first[i + 1]]`. The other three have a row for each ring."""

    corners: Floats
    first: Integers
    bounds: Floats
    polygon: Integers
    layer: Integers


def polygons_near(outlines: Outlines, centre: Point, reach_m: float) -> list[Polygon]:
    low, high = np.subtract(centre, reach_m), np.add(centre, reach_m)
    near = ((outlines.bounds[:, :2] <= high) & (outlines.bounds[:, 2:] >= low)).all(axis=1)
    polygons = []
    for _, group in groupby(np.flatnonzero(near), outlines.polygon.__getitem__):
        rings = list(group)
        corners = (outlines.corners[outlines.first[ring] : outlines.first[ring + 1] - 1] for ring in rings)
        if trimmed := [as_points(kept) for ring in corners if len(kept := _trimmed(ring, low, high))]:
            polygons.append(Polygon(LAYER_ROLES[outlines.layer[rings[0]]], trimmed))
    return polygons


def as_points(points: Floats) -> list[Point]:
    return list(map(tuple, points.astype(float).round(2).tolist()))


def _trimmed(ring: Floats, low: Floats, high: Floats) -> Floats:
    """Cuts short each run of corners beyond one side of a square, which changes nothing within it."""
    for axis in (0, 1):
        for side, limit in ((-1, low[axis]), (1, high[axis])):
            beyond = side * ring[:, axis] > side * limit
            wrapped = np.concatenate([beyond[-1:], beyond, beyond[:1]])
            ring = ring[~(beyond & wrapped[:-2] & wrapped[2:])]
    return ring
