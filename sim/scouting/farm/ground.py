"""The ground's classes in tiles of cells, and the walls that the LiDAR sees."""

import math
from typing import NamedTuple

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import kernel

CELL_M = 0.5
TILE_BITS = 5
TILE_CELLS = 1 << TILE_BITS
WALL_BUCKET_M = 32.0
LONGEST_WALL_M = 8.0

# Deep crop is crop too: it marks where an episode ends.
UNMAPPED, LANE, EDGE_BAND, CROP, DEEP_CROP, OBSTACLE = range(6)
CLASS_COUNT = 6


class Ground(NamedTuple):
    """`tile_index` (rows, columns) points into `tiles`, whose first six are all of one class each."""

    west_m: float
    south_m: float
    tile_index: Integers
    tiles: Integers


class Walls(NamedTuple):
    """Short segments (x0, y0, x1, y1), sorted by the square bucket that holds their middle.

    The buckets start at the ground's corner. `first` (rows, columns + 1) is where each one's segments begin.
    """

    segments: Floats
    first: Integers


@kernel
def class_at(ground: Ground, x_m: float, y_m: float) -> int:
    column = (x_m - ground.west_m) / CELL_M
    row = (y_m - ground.south_m) / CELL_M
    rows, columns = ground.tile_index.shape
    if not (0 <= column < columns * TILE_CELLS and 0 <= row < rows * TILE_CELLS):
        return UNMAPPED
    tile = ground.tile_index[int(row) >> TILE_BITS, int(column) >> TILE_BITS]
    return int(ground.tiles[tile, int(row) & (TILE_CELLS - 1), int(column) & (TILE_CELLS - 1)])


class Frame(NamedTuple):
    """A position, and the cosine and sine of a heading."""

    x_m: float
    y_m: float
    cos: float
    sin: float


@kernel
def frame_at(x_m: float, y_m: float, heading_rad: float) -> Frame:
    return Frame(float(x_m), float(y_m), math.cos(heading_rad), math.sin(heading_rad))


@kernel
def seen_from(frame: Frame, x_m: float, y_m: float) -> tuple[float, float]:
    """Gives a point as metres ahead and to the left."""
    east, north = x_m - frame.x_m, y_m - frame.y_m
    return east * frame.cos + north * frame.sin, north * frame.cos - east * frame.sin


@kernel
def point_near(frame: Frame, ahead_m: float, left_m: float) -> tuple[float, float]:
    x_m = frame.x_m + ahead_m * frame.cos - left_m * frame.sin
    return x_m, frame.y_m + ahead_m * frame.sin + left_m * frame.cos


@kernel
def class_near(ground: Ground, frame: Frame, ahead_m: float, left_m: float) -> int:
    x_m, y_m = point_near(frame, ahead_m, left_m)
    return class_at(ground, x_m, y_m)


@kernel
def swept_shares(ground: Ground, frame: Frame, width_m: float) -> tuple[float, float]:
    """Gives the shares of a vehicle's width that are on crop and on edge band."""
    crop = band = 0.0
    for strip in (-0.375, -0.125, 0.125, 0.375):
        found = class_near(ground, frame, 0.0, strip * width_m)
        crop += 0.25 * (found in (CROP, DEEP_CROP))
        band += 0.25 * (found == EDGE_BAND)
    return crop, band


@kernel
def outline_touches(ground: Ground, frame: Frame, length_m: float, width_m: float) -> bool:
    """Tells whether an obstacle lies under a rectangle's outline, sampled about once a metre."""
    for along in (-0.5, -0.25, 0.0, 0.25, 0.5):
        for across in (-0.5, 0.5):
            if class_near(ground, frame, along * length_m, across * width_m) == OBSTACLE:
                return True
    front, back = class_near(ground, frame, length_m / 2, 0.0), class_near(ground, frame, -length_m / 2, 0.0)
    return OBSTACLE in (front, back)
