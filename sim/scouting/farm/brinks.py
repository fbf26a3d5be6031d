"""The brinks of mapped obstacles, as points. The LiDAR misses a ditch, so the shield reads these too."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.scouting.farm.ground import CELL_M, OBSTACLE, Ground


class Brinks(NamedTuple):
    """The middles of an obstacle's outer cells, from their tile's corner. Tile i's begin at `first[i]`."""

    points_m: Floats
    first: Integers


def brinks_of(ground: Ground) -> Brinks:
    holders = np.flatnonzero(ground.tiles.max(axis=(1, 2)) == OBSTACLE)
    blocked = ground.tiles[holders] == OBSTACLE
    beside = ndimage.generate_binary_structure(2, 1)[None]
    holder, row, column = np.nonzero(blocked & ~ndimage.binary_erosion(blocked, beside))
    first = np.searchsorted(holders[holder], np.arange(len(ground.tiles) + 1))
    return Brinks((np.column_stack([column, row]) + 0.5) * CELL_M, first)
