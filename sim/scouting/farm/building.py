"""From a survey to a farm that can be driven, cached by the survey's content."""

import msgspec
import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.arrays import Flags, Floats, Integers
from acres_rl.sim.kernels import allocating_kernel
from acres_rl.sim.scouting.farm.caching import Kept, cached, digest_of
from acres_rl.sim.scouting.farm.farm import Access, Farm
from acres_rl.sim.scouting.farm.ground import LANE, Ground, class_at
from acres_rl.sim.scouting.farm.joining import join_tracks
from acres_rl.sim.scouting.farm.links import guess_links, links_of_edges
from acres_rl.sim.scouting.farm.network import Network, cost_matrix
from acres_rl.sim.scouting.farm.raster import areas_of, bucket_walls, outlines_of, paint_ground
from acres_rl.sim.scouting.farm.report import Field, Link, Report, Skipped, Split
from acres_rl.sim.scouting.farm.shapes import Nearby
from acres_rl.sim.scouting.farm.survey import Survey
from acres_rl.sim.scouting.farm.tracks import Track, lane_stretches, loop_round

VALIDATION_SHARE, TEST_SHARE = 0.1, 0.2
# How much further from the middle a default H may be, to stand on a lane and for each way out.
LANE_WORTH_M, WAY_OUT_WORTH_M = 1000.0, 60.0


def cached_farm(survey: Survey, settings: FarmSettings) -> Farm:
    return kept_farm(survey, settings).value


def kept_farm(survey: Survey, settings: FarmSettings) -> Kept[Farm]:
    described = msgspec.json.encode(
        (survey, msgspec.structs.replace(settings, file="")), enc_hook=shapely.to_wkb
    )
    name = f"farms/{digest_of(described)}"
    return cached(name, lambda: build_farm(survey, settings), Farm.to_arrays, Farm.from_arrays)


def build_farm(survey: Survey, settings: FarmSettings) -> Farm:
    fields, obstacles = Nearby(list(survey.fields.values())), Nearby(survey.walls + survey.water)
    loops = {
        name: loop for name, field in survey.fields.items() if (loop := loop_round(field, fields, obstacles))
    }
    if not loops:
        raise bad_input(f"No field of {survey.name} has room for a loop that the vehicle can drive.")
    tracks = [*loops.values(), *lane_stretches(survey.lanes, obstacles)]
    land = areas_of(survey, [], settings)
    ground = paint_ground(land, settings)
    network = mapped = join_tracks(tracks, ground)
    if links := guess_links(tracks, network, fields, obstacles, settings.max_link_m):
        land = areas_of(survey, links, settings)
        ground = paint_ground(land, settings)
        network = join_tracks([*tracks, *lane_stretches(links, obstacles)], ground)

    areas = np.array([survey.fields[name].area for name in loops])
    home_nodes, usable = _find_home(network, len(mapped.node_pose), ground, areas, survey.home)
    field_track = np.intersect1d(network.node_way[usable] // 2, range(len(loops)))
    reached = [list(loops)[track] for track in field_track]
    report = Report(
        survey.name,
        survey.projection,
        survey.hectares,
        _degrees(shapely.Point(network.node_pose[home_nodes[0], :2]), survey)[0],
        survey.named_by,
        survey.taken,
        [
            _field(name, survey.fields[name], loops[name], split, ground)
            for name, split in zip(reached, split_fields(len(reached), settings.seed))
        ],
        survey.skipped
        + [
            Skipped(name, "no way to it from H and back" if name in loops else "no room for a drivable loop")
            for name in survey.fields
            if name not in reached
        ],
        [
            Link(number, link.length, list(link.coords), _degrees(link, survey))
            for number, link in enumerate(links, 1)
        ],
    )
    access = Access(home_nodes, usable, field_track, links_of_edges(network, mapped, links))
    return Farm(report, ground, bucket_walls(survey.walls, ground), network, access, outlines_of(land))


def split_fields(count: int, seed: int) -> list[Split]:
    tests, validations = round(TEST_SHARE * count), round(VALIDATION_SHARE * count)
    return [
        "test" if rank < tests else "validation" if rank < tests + validations else "train"
        for rank in np.random.default_rng(seed).permutation(count)
    ]


def _find_home(
    network: Network,
    mapped_nodes: int,
    ground: Ground,
    loop_areas: Floats,
    wanted: tuple[float, float] | None,
) -> tuple[Integers, Flags]:
    """Puts H on the part of the network that serves the most land, near `wanted` or at a middle junction."""
    _, component = connected_components(cost_matrix(network), connection="strong")
    track = network.node_way // 2
    label, loop = np.unique(np.column_stack([component, track])[track < len(loop_areas)], axis=0).T
    main = np.flatnonzero(component[:mapped_nodes] == np.bincount(label, loop_areas[loop]).argmax())
    places_m = network.node_pose[:, :2]
    distance = np.hypot(*(places_m[main] - (wanted or places_m[main].mean(axis=0))).T)
    if not wanted:
        ways_out = np.diff(network.edge_first)[main]
        distance -= WAY_OUT_WORTH_M * ways_out + LANE_WORTH_M * _on_lane(ground, places_m[main])
    home = main[np.argmin(distance)]
    other_way = np.flatnonzero(network.node_way == network.node_way[home] ^ 1)
    opposite = other_way[np.argmin(np.hypot(*(places_m[other_way] - places_m[home]).T))]
    # The far side of a dead end leads nowhere: then the vehicle leaves H one way only.
    leads_on = np.count_nonzero(component == component[opposite]) > 1
    home_nodes = np.array([home, opposite if leads_on else home])
    return home_nodes, np.isin(component, component[home_nodes])


def _field(name: str, polygon: shapely.Polygon, loop: Track, split: Split, ground: Ground) -> Field:
    return Field(
        name, polygon.area / 1e4, split, loop.line.length, float(_on_lane(ground, loop.points).mean())
    )


@allocating_kernel
def _on_lane(ground: Ground, points: Floats) -> Flags:
    return np.array([class_at(ground, x, y) == LANE for x, y in points])


def _degrees(geometry: shapely.Geometry, survey: Survey) -> list[tuple[float, float]]:
    return list(map(tuple, survey.projection.to_degrees(geometry.coords).tolist()))
