"""Drivers that answer from the stored labels nearby: by their weighted mean, or by a weighted linear fit."""

import itertools
from typing import NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, clip, kernel
from acres_rl.sim.neighbours import Grid, cells_of, gather, grid_of, places_of, sums_by
from acres_rl.sim.task import TaskSpec

# All in bandwidths, which are the task's resolution.
REACH = 3.0
CONDENSED_CELL = 0.25
# A situation further out than this, or not a number, has no answer: its squared distances would overflow.
FURTHEST = 1e15
# A slope is trusted only along directions in which the labels nearby spread by more than this.
LEAST_SPREAD = 0.06
# The linear fit widens its kernel until it has this much weight.
LEAST_WEIGHT, WIDENING = 3.0, 1.4
# More labels than this are merged into as many cells at most, which bounds the time for an action.
MOST_LABELS = 12_000
# The Gaussian by squared distance. Looking it up is several times quicker than computing it.
FALLOFF_STEPS = 512
FALLOFF = np.exp(-0.5 * (np.arange(REACH**2 * FALLOFF_STEPS + 1) + 0.5) / FALLOFF_STEPS).astype(np.float32)


class Table(NamedTuple):
    """Each row stands for `counts` labels."""

    places: Floats
    actions: Floats
    counts: Floats


def table_of(spec: TaskSpec, observation: Floats, action: Floats) -> Table:
    places = places_of(spec, observation)
    if len(places) <= MOST_LABELS:
        return Table(places, action, np.ones(len(places), np.float32))
    for growth in itertools.count():
        cells, rows = cells_of(places, CONDENSED_CELL * WIDENING**growth)
        if rows <= MOST_LABELS:
            break
    counts = np.bincount(cells)
    means = (sums_by(cells, values, rows) / counts[:, None] for values in (places, action))
    return Table(*(column.astype(np.float32) for column in (*means, counts)))


class TableDriver:
    """With no labels, it stands still."""

    def __init__(self, spec: TaskSpec, table: Table, linear: bool, name: str = "policy") -> None:
        self.name, self._spec, self._linear = name, spec, linear
        self._grid = grid_of(table.places)
        self._labels = Table(*(column[self._grid.order] for column in table))

    def act(self, observation: Floats) -> Floats:
        actions = np.zeros((len(observation), len(self._spec.actions)), np.float32)
        if len(self._labels.counts):
            _act(actions, places_of(self._spec, observation), self._grid, self._labels, self._linear)
        return actions


@allocating_kernel
def _act(actions: Floats, places: Floats, grid: Grid, labels: Table, linear: bool) -> None:
    found, weights = np.empty(len(grid.points), np.uint32), np.empty(len(grid.points))
    axes = places.shape[1]
    centre, system = np.empty(axes), np.empty((axes, axes + 1))
    for slot in range(len(places)):
        place = places[slot]
        if not np.abs(place).sum() < FURTHEST:
            continue
        if linear:
            count = _weigh_widening(grid, labels, place, found, weights)
            _tilt(grid, place, found[:count], weights[:count], centre, system)
        else:
            count = _weigh_or_take_nearest(grid, labels, place, found, weights)
        for axis in range(actions.shape[1]):
            total = 0.0
            for index in range(count):
                total += weights[index] * labels.actions[found[index], axis]
            actions[slot, axis] = clip(total, -1.0, 1.0)


@kernel
def _weigh(labels: Table, found: Integers, weights: Floats, bandwidth: float) -> float:
    """Turns squared distances into Gaussian weights that sum to one. Gives their sum before that."""
    total, rate = 0.0, FALLOFF_STEPS / bandwidth**2
    for index in range(len(found)):
        weights[index] = labels.counts[found[index]] * FALLOFF[np.uint32(rate * weights[index])]
        total += weights[index]
    scale = 1 / total
    for index in range(len(found)):
        weights[index] *= scale
    return total


@kernel
def _weigh_or_take_nearest(grid: Grid, labels: Table, place: Floats, found: Integers, weights: Floats) -> int:
    reach = REACH
    count = gather(grid, place, reach, found, weights)
    if count > 0:
        _weigh(labels, found[:count], weights, 1.0)
        return count
    while count == 0:
        reach *= 2
        count = gather(grid, place, reach, found, weights)
    nearest = 0
    for index in range(count):
        nearest = index if weights[index] < weights[nearest] else nearest
    found[0], weights[0] = found[nearest], 1.0
    return 1


@kernel
def _weigh_widening(grid: Grid, labels: Table, place: Floats, found: Integers, weights: Floats) -> int:
    bandwidth = 1.0
    while True:
        count = gather(grid, place, REACH * bandwidth, found, weights)
        if _weigh(labels, found[:count], weights, bandwidth) >= LEAST_WEIGHT or count == len(found):
            return count
        bandwidth *= WIDENING


@kernel
def _tilt(
    grid: Grid, place: Floats, found: Integers, weights: Floats, centre: Floats, system: Floats
) -> None:
    """Changes the weights so that their mean of any labels is the ridge regression's value at `place`."""
    axes, points = len(place), grid.points
    for row in range(axes):
        total = 0.0
        for index in range(len(found)):
            total += weights[index] * points[found[index], row]
        centre[row], system[row, axes] = total, place[row] - total
        for column in range(row + 1):
            total = LEAST_SPREAD**2 * (row == column)
            for index in range(len(found)):
                point = points[found[index]]
                total += weights[index] * (point[row] - centre[row]) * (point[column] - centre[column])
            system[row, column] = system[column, row] = total
    _solve(system)
    for index in range(len(found)):
        factor = 1.0
        for axis in range(axes):
            factor += (points[found[index], axis] - centre[axis]) * system[axis, axes]
        weights[index] *= factor


@kernel
def _solve(system: Floats) -> None:
    """Leaves the solution in the last column. The matrix is positive definite, so it needs no pivoting."""
    for pivot in range(len(system)):
        for column in range(len(system), pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(len(system)):
            factor = system[row, pivot] * (row != pivot)
            for column in range(pivot, len(system) + 1):
                system[row, column] -= factor * system[pivot, column]
