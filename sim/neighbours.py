"""Finding the stored frames near a situation. Distances are in units of the task's resolution."""

from typing import NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.task import TaskSpec

MOST_CELLS = 512


class Grid(NamedTuple):
    """Points in the order of their cells, over their first two axes. `order` gives each one's first index."""

    points: Floats
    order: Integers
    cell_starts: Integers
    corner: tuple[float, float]
    shape: tuple[int, int]


def places_of(spec: TaskSpec, observation: Floats) -> Floats:
    scales = np.fromiter(spec.resolution.values(), np.float32)
    places: Floats = observation.take(list(spec.resolution), axis=1) / scales
    return places


def cells_of(places: Floats, size: float) -> tuple[Integers, int]:
    """Numbers the cubes that hold places. Gives each place's cube, and how many there are."""
    mixers = np.random.default_rng(0).integers(2**62, size=places.shape[1])
    keys, cells = np.unique(np.floor(places / size).astype(np.int64) @ mixers, return_inverse=True)
    return cells, len(keys)


def sums_by(groups: Integers, values: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def grid_of(places: Floats) -> Grid:
    corner = places[:, :2].min(axis=0) if len(places) else np.zeros(2)
    cells = (places[:, :2] - corner.astype(float)).clip(max=MOST_CELLS - 1).astype(int)
    rows, columns = (cells.max(axis=0, initial=0) + 1).tolist()
    numbers = cells @ (columns, 1)
    order = np.argsort(numbers, kind="stable")
    starts = np.searchsorted(numbers[order], np.arange(rows * columns + 1))
    return Grid(places[order], order, starts, (float(corner[0]), float(corner[1])), (rows, columns))


def has_neighbour(grid: Grid, places: Floats, reach: float) -> Integers:
    found = np.zeros(len(places), np.int64)
    _count_first(found, grid, places, float(reach), np.zeros(1, np.uint32), np.zeros(1))
    return found


@kernel
def gather(grid: Grid, place: Floats, reach: float, found: Integers, squared: Floats) -> int:
    """Lists the points within reach and their squared distances, until `found` is full. Gives their count."""
    first_column, last_column = _cell(grid, place[1] - reach, 1), _cell(grid, place[1] + reach, 1)
    count, points, limit = 0, grid.points, reach * reach
    across, along, axes = place[0], place[1], len(place)
    for row in range(_cell(grid, place[0] - reach, 0), _cell(grid, place[0] + reach, 0) + 1):
        cell = row * grid.shape[1]
        first, end = grid.cell_starts[cell + first_column], grid.cell_starts[cell + last_column + 1]
        for point in range(np.uint32(first), np.uint32(end)):
            total = (points[point, 0] - across) ** 2 + (points[point, 1] - along) ** 2
            for axis in range(2, axes):
                total += (points[point, axis] - place[axis]) ** 2
            found[count], squared[count] = point, total
            count += int(total < limit)
            if count == len(found):
                return count
    return count


@kernel
def _cell(grid: Grid, coordinate: float, axis: int) -> int:
    return int(clip(coordinate - grid.corner[axis], 0.0, grid.shape[axis] - 1.0))


@kernel
def _count_first(
    counts: Integers, grid: Grid, places: Floats, reach: float, found: Integers, squared: Floats
) -> None:
    for index in range(len(places)):
        counts[index] = gather(grid, places[index], reach, found, squared)
