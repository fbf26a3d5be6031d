"""Paths as evenly spaced points (n, 2)."""

import math

import numpy as np

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import allocating_kernel, kernel

SPACING_M = 0.5
MAX_CURVATURE_PER_M = 0.17
# Smoothing tightens an arc a little, so turns are laid out wider than the curvature limit asks.
TURN_RADIUS_M = 6.3
SMOOTHING_M = 1.2


def drivable(points: Floats, closed: bool = False) -> Floats:
    """Rounds off a line's kinks and spaces its points evenly. A closed one does not repeat its first."""
    fine = resample(points, SPACING_M / 2, closed)
    deviation = SMOOTHING_M / (SPACING_M / 2)
    reach = round(4 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    margin = ((reach, reach), (0, 0))
    padded = np.pad(fine, margin, "wrap") if closed else np.pad(fine, margin, "reflect", reflect_type="odd")
    smooth = np.column_stack([np.convolve(axis, weights / weights.sum(), "valid") for axis in padded.T])
    return resample(smooth, SPACING_M, closed)


@allocating_kernel
def resample(points: Floats, spacing_m: float, closed: bool) -> Floats:
    """Spaces points evenly along a line, as near `spacing_m` as a whole number of steps allows."""
    line = np.concatenate((points, points[:1])) if closed else points
    station = np.zeros(len(line))
    for index in range(1, len(line)):
        step = math.hypot(line[index, 0] - line[index - 1, 0], line[index, 1] - line[index - 1, 1])
        station[index] = station[index - 1] + step
    steps = max(round(station[-1] / spacing_m), 2)
    even = np.empty((steps if closed else steps + 1, 2))
    after = 1
    for index in range(len(even)):
        wanted = station[-1] * index / steps
        while after < len(line) - 1 and station[after] < wanted:
            after += 1
        share = (wanted - station[after - 1]) / max(station[after] - station[after - 1], 1e-12)
        for axis in range(2):
            even[index, axis] = line[after - 1, axis] + share * (line[after, axis] - line[after - 1, axis])
    return even


@kernel
def curvature_through(x0: float, y0: float, x1: float, y1: float, x2: float, y2: float) -> float:
    """Gives the curvature of the circle through three points, or 0 where two of them coincide."""
    sides = (
        ((x1 - x0) ** 2 + (y1 - y0) ** 2)
        * ((x2 - x1) ** 2 + (y2 - y1) ** 2)
        * ((x2 - x0) ** 2 + (y2 - y0) ** 2)
    )
    return 2 * abs((x1 - x0) * (y2 - y1) - (y1 - y0) * (x2 - x1)) / math.sqrt(sides) if sides > 1e-6 else 0.0


@allocating_kernel
def curvatures(points: Floats, closed: bool) -> Floats:
    """Gives the unsigned curvature at each point; 0 at the ends of an open path."""
    result = np.zeros(len(points))
    for index in range(0 if closed else 1, len(points) if closed else len(points) - 1):
        before, here, after = points[index - 1], points[index], points[(index + 1) % len(points)]
        result[index] = curvature_through(before[0], before[1], here[0], here[1], after[0], after[1])
    return result


def headings(points: Floats, closed: bool = False) -> Floats:
    along = np.roll(points, -1, 0) - np.roll(points, 1, 0) if closed else np.gradient(points, axis=0)
    result: Floats = np.arctan2(along[:, 1], along[:, 0])
    return result


def length_m(points: Floats) -> float:
    return float(np.hypot(*np.diff(points, axis=0).T).sum())
