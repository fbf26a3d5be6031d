"""Drawing a farm: with its loops, routes and guesses, or with the places where episodes failed."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from acres_rl.sim.arrays import Floats
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.ground import CELL_M, CLASS_COUNT, TILE_CELLS
from acres_rl.sim.scouting.farm.network import way_points

GROUND_COLOURS = ("#ffffff", "#e9e2d0", "#d5e8b4", "#b5d68f", "#b5d68f", "#4a4a55")
GROUND_LEGEND = {"lane or verge": 1, "edge band": 2, "crop": 3, "obstacle": 5}
LOOP_COLOURS = {"train": "#1f5fbf", "validation": "#b0209a", "test": "#00888a"}
LANE_COLOUR, TRANSIT_COLOUR, LINK_COLOUR = "#8a7a55", "#f08c00", "#e00000"
DRIVER_COLOURS, ENDING_MARKERS = ("#e00000", "#1f5fbf", "#000000", "#b0209a", "#f08c00"), "Xos^DvP*"
MAX_PIXELS = 4000


class Mark(NamedTuple):
    driver: str
    ending: str
    x_m: float
    y_m: float


def draw_farm(farm: Farm, transits: Sequence[Floats], path: Path) -> None:
    figure, axes = _map_of(farm, farm.report.summary)
    network, report = farm.network, farm.report
    others = np.setdiff1d(network.node_way[farm.access.usable] // 2, farm.access.field_track)
    axes.add_collection(
        LineCollection([way_points(network, 2 * t) for t in others], colors=LANE_COLOUR, lw=0.7)
    )
    loops = [way_points(network, 2 * track) for track in farm.access.field_track]
    colours = [LOOP_COLOURS[field.split] for field in report.fields]
    axes.add_collection(PolyCollection(loops, facecolors="none", edgecolors=colours, lw=0.7))
    axes.add_collection(LineCollection(transits, colors=TRANSIT_COLOUR, lw=1.3, zorder=3))
    for link in report.links:
        axes.plot(*np.transpose(link.ends_m), color=LINK_COLOUR, lw=2, marker="o", ms=9, mfc="none", zorder=4)
        label = f"link {link.number}"
        axes.annotate(label, link.ends_m[0], (8, 8), textcoords="offset points", color=LINK_COLOUR, size=9)
    lines = {f"loop ({split})": colour for split, colour in LOOP_COLOURS.items()}
    lines |= {"lane": LANE_COLOUR, "sample transit": TRANSIT_COLOUR, "guessed link": LINK_COLOUR}
    _save(figure, [Line2D([], [], color=colour, label=label) for label, colour in lines.items()], path)


def draw_failures(farm: Farm, marks: Sequence[Mark], title: str, path: Path) -> None:
    """Each driver has a colour and a size, so that marks at one place all show. Each ending has a shape."""
    figure, axes = _map_of(farm, f"{title}: {len(marks)} failed")
    markers = dict(zip(sorted({mark.ending for mark in marks}), cycle(ENDING_MARKERS)))
    handles: list[Line2D] = []
    for rank, (driver, colour) in enumerate(
        zip(dict.fromkeys(one.driver for one in marks), cycle(DRIVER_COLOURS))
    ):
        for ending, marker in markers.items():
            if places := [mark[2:] for mark in marks if mark[:2] == (driver, ending)]:
                label = f"{driver}: {len(places)} {ending}"
                handles += axes.plot(
                    *np.transpose(places),
                    marker,
                    color=colour,
                    mfc="none",
                    mew=1.5,
                    ms=8 + 4 * rank,
                    label=label,
                )
    _save(figure, handles, path)


def _map_of(farm: Farm, title: str) -> tuple[Figure, Axes]:
    """Draws the ground, the fields' names and H."""
    rows, columns = farm.ground.tile_index.shape
    figure = Figure(figsize=(14, float(np.clip(14 * rows / columns, 5, 18)) + 1), layout="constrained")
    axes = figure.add_subplot(xlabel="east (m)", ylabel="north (m)")
    _draw_ground(axes, farm)
    for field, track in zip(farm.report.fields, farm.access.field_track):
        loop = way_points(farm.network, 2 * track)
        x, y = shapely.maximum_inscribed_circle(shapely.Polygon(loop[::4]), 2.0).coords[0]
        axes.text(x, y, field.name[:16], size=7, ha="center", va="center", parse_math=False, in_layout=False)
    x, y, _ = farm.network.node_pose[farm.access.home_nodes[0]]
    badge = {"boxstyle": "circle", "facecolor": "black"}
    axes.text(x, y, "H", color="white", size=8, ha="center", va="center", bbox=badge, zorder=5)
    axes.set_title(title, parse_math=False)
    return figure, axes


def _save(figure: Figure, keys: Sequence[Line2D], path: Path) -> None:
    ground = [Patch(color=GROUND_COLOURS[code], label=label) for label, code in GROUND_LEGEND.items()]
    figure.legend(handles=[*ground, *keys], loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, format="png", dpi=170)


def _draw_ground(axes: Axes, farm: Farm) -> None:
    ground = farm.ground
    rows, columns = ground.tile_index.shape
    stride = 1
    while stride < TILE_CELLS and max(rows, columns) * TILE_CELLS / stride > MAX_PIXELS:
        stride *= 2
    cells = ground.tiles[:, ::stride, ::stride][ground.tile_index].swapaxes(1, 2)
    tile_m = TILE_CELLS * CELL_M
    axes.imshow(
        cells.reshape(rows * TILE_CELLS // stride, -1),
        cmap=ListedColormap(GROUND_COLOURS),
        vmin=-0.5,
        vmax=CLASS_COUNT - 0.5,
        origin="lower",
        interpolation="nearest",
        interpolation_stage="data",
        extent=(
            ground.west_m,
            ground.west_m + columns * tile_m,
            ground.south_m,
            ground.south_m + rows * tile_m,
        ),
    )
