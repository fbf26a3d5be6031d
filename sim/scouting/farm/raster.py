"""Painting a survey into ground classes, one strip of tiles at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.arrays import Integers
from acres_rl.sim.kernels import allocating_kernel
from acres_rl.sim.scouting.farm import ground
from acres_rl.sim.scouting.farm.ground import CELL_M, TILE_CELLS, WALL_BUCKET_M, Ground, Walls
from acres_rl.sim.scouting.farm.outlines import Outlines
from acres_rl.sim.scouting.farm.shapes import Nearby, edges_of
from acres_rl.sim.scouting.farm.survey import Survey

OUTLINE_TOLERANCE_M = 0.1


class Areas(NamedTuple):
    """The ground's classes as polygons, each lying on those before it."""

    mapped: Sequence[shapely.Geometry]
    fields: Sequence[shapely.Geometry]
    crop: Sequence[shapely.Geometry]
    surfaces: Sequence[shapely.Geometry]
    obstacles: Sequence[shapely.Geometry]


def areas_of(survey: Survey, links: Sequence[shapely.LineString], settings: FarmSettings) -> Areas:
    fields = list(survey.fields.values())
    surfaces = Nearby(survey.surfaces)
    crop = [field.buffer(-settings.edge_band_m) - surfaces(field) for field in fields]
    mapped = shapely.buffer([*fields, *survey.surfaces, *links], settings.verge_m, quad_segs=4)
    return Areas(mapped, fields, crop, survey.surfaces, survey.water + survey.walls)


def outlines_of(areas: Areas) -> Outlines:
    layers = areas._replace(mapped=[shapely.union_all(areas.mapped)])
    simplified = shapely.simplify([area for layer in layers for area in layer], OUTLINE_TOLERANCE_M)
    layer_of_area = np.repeat(np.arange(len(layers)), list(map(len, layers)))
    polygons, area = shapely.get_parts(simplified, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    first = np.cumsum([0, *shapely.get_num_coordinates(rings)])
    corners = shapely.get_coordinates(rings).astype(np.float32)
    return Outlines(corners, first, shapely.bounds(rings), polygon, layer_of_area[area[polygon]])


def paint_ground(areas: Areas, settings: FarmSettings) -> Ground:
    layers = [
        (ground.LANE, areas.mapped),
        (ground.EDGE_BAND, areas.fields),
        (ground.CROP, areas.crop),
        (ground.DEEP_CROP, shapely.buffer(areas.crop, -settings.deep_crop_m)),
        (ground.LANE, areas.surfaces),
        (ground.OBSTACLE, areas.obstacles),
    ]
    bounds = shapely.total_bounds(areas.mapped)
    corner = np.floor(bounds[:2])
    columns, rows = np.ceil((bounds[2:] - corner) / (CELL_M * TILE_CELLS)).astype(int)
    spans = np.concatenate([_spans(polygons, corner, code) for code, polygons in layers])
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    strip_starts = np.searchsorted(spans[:, 0], np.arange(rows + 1) * TILE_CELLS)

    index = np.empty((rows, columns), np.int32)
    tiles = [
        np.arange(ground.CLASS_COUNT, dtype=np.uint8)
        .repeat(TILE_CELLS**2)
        .reshape(-1, TILE_CELLS, TILE_CELLS)
    ]
    stored = ground.CLASS_COUNT
    for row in range(rows):
        strip = np.zeros((TILE_CELLS, columns * TILE_CELLS), np.uint8)
        _paint(strip, spans[strip_starts[row] : strip_starts[row + 1]])
        cut = np.ascontiguousarray(strip.reshape(TILE_CELLS, columns, TILE_CELLS).swapaxes(0, 1))
        mixed = (cut != cut[:, :1, :1]).any(axis=(1, 2))
        index[row] = np.where(mixed, stored + np.cumsum(mixed) - 1, cut[:, 0, 0])
        tiles.append(cut[mixed])
        stored += mixed.sum()
    return Ground(float(corner[0]), float(corner[1]), index, np.concatenate(tiles))


def bucket_walls(walls: Sequence[shapely.Polygon], painted: Ground) -> Walls:
    start, end, _ = edges_of([wall.segmentize(ground.LONGEST_WALL_M) for wall in walls])
    rows, columns = np.ceil(np.array(painted.tile_index.shape) * TILE_CELLS * CELL_M / WALL_BUCKET_M).astype(
        int
    )
    place = ((start + end) / 2 - (painted.west_m, painted.south_m)) // WALL_BUCKET_M
    column, row = np.clip(place, 0, (columns - 1, rows - 1)).astype(int).T
    bucket = row * columns + column
    order = np.argsort(bucket, kind="stable")
    first = np.searchsorted(bucket[order], np.arange(rows)[:, None] * columns + np.arange(columns + 1))
    return Walls(np.hstack([start, end])[order], first)


def _spans(polygons: Sequence[shapely.Geometry], corner: np.ndarray, code: int) -> Integers:
    """Gives the runs of cells whose centres lie in the polygons: (row, first column, end column, code)."""
    start, end, owner = edges_of(polygons)
    start, end = (start - corner) / CELL_M - 0.5, (end - corner) / CELL_M - 0.5
    low, high = np.ceil(np.sort([start[:, 1], end[:, 1]], axis=0)).astype(int)
    edge = np.repeat(np.arange(len(low)), high - low)
    row = low[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    step = (end - start)[edge]
    column = np.ceil(start[edge, 0] + (row - start[edge, 1]) * step[:, 0] / step[:, 1])
    order = np.lexsort((column, row, owner[edge]))
    entering, leaving = order[::2], order[1::2]
    spans = np.column_stack([row[entering], column[entering], column[leaving], np.full(len(entering), code)])
    return np.asarray(np.maximum(spans, (-1, 0, 0, 0)), np.int32)


@allocating_kernel
def _paint(strip: Integers, spans: Integers) -> None:
    for row, first, end, code in spans:
        strip[row % TILE_CELLS, first:end] = code
