"""A farm's geometry in a local metric frame: repaired, named, and sorted by what each part is."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.sim.scouting.farm.features import WGS84, Feature, projected, read_features
from acres_rl.sim.scouting.farm.report import Skipped, Taken
from acres_rl.sim.scouting.farm.roles import Role, role_of
from acres_rl.sim.scouting.farm.shapes import Nearby, parts_of

MAX_FIELDS = 2000
MAX_SPAN_M = 15_000
MIN_FIELD_M2 = 50.0
MIN_FIELD_WIDTH_M = 2.0
SURROUNDINGS_M = 200.0
NAME_ATTRIBUTES = ("name", "field_name", "fieldname", "field", "label", "title", "field_id", "id", "@id")
CUT_ONE_OUT = "Cut one farm out with --set farm.area=[west,south,east,north], in degrees."


class Shape(NamedTuple):
    role: Role
    geometry: shapely.Geometry
    name: str = ""


@dataclass(frozen=True)
class Survey:
    """`surfaces` are drivable areas, lanes included. `walls` are obstacles that the LiDAR sees."""

    name: str
    crs: str
    fields: dict[str, shapely.Polygon]
    lanes: list[shapely.LineString]
    surfaces: list[shapely.Polygon]
    walls: list[shapely.Polygon]
    water: list[shapely.Polygon]
    home: tuple[float, float] | None
    taken: list[Taken]
    skipped: list[Skipped]
    named_by: str = ""


def read_survey(settings: FarmSettings) -> Survey:
    """Reads and checks a farm. It is quick, so a wrong file can be refused before anything is written."""
    if not settings.file:
        from acres_rl.sim.scouting.farm.builtin import generate_shapes

        shapes = generate_shapes(settings.seed)
        taken = Counter(("", shape.role) for shape in shapes)
        return _survey("built-in farm", local_crs(0, 0), shapes, taken, settings)
    features = read_features(settings)
    attribute = _name_attribute(features, settings)
    shapes, taken = _shapes(features, attribute)
    fields = [shape.geometry for shape in shapes if shape.role == "field"]
    if shapely.is_empty(np.array(fields, object)).all():
        where = " within farm.area" if settings.area else ""
        raise bad_input(f"{settings.file} holds no field{where}. A field is a polygon; lines are lanes.")
    crs = _crs_about(fields)
    in_farm = _largest_group(projected(fields, WGS84, crs), settings.max_link_m)
    crs = _crs_about([field for field, inside in zip(fields, in_farm) if inside])
    moved = projected([shape.geometry for shape in shapes], WGS84, crs)
    shapes = [shape._replace(geometry=geometry) for shape, geometry in zip(shapes, moved)]
    return replace(_survey(Path(settings.file).name, crs, shapes, taken, settings), named_by=attribute)


def local_crs(longitude: float, latitude: float) -> str:
    return f"+proj=tmerc +lon_0={longitude:.4f} +lat_0={latitude:.4f} +datum=WGS84 +units=m"


def _crs_about(fields: list[shapely.Geometry]) -> str:
    centres = shapely.get_coordinates(shapely.centroid(fields))
    return local_crs(*np.quantile(centres, 0.5, axis=0, method="lower"))


def _name_attribute(features: list[Feature], settings: FarmSettings) -> str:
    present = {name.lower(): name for feature in features for name in feature.attributes}
    if not settings.name_attribute:
        on_fields = {
            name.lower() for one in features if role_of(one, True) == "field" for name in one.attributes
        }
        return next((present[name] for name in NAME_ATTRIBUTES if name in on_fields), "")
    if settings.name_attribute.lower() not in present:
        known = ", ".join(present.values()) or "none"
        raise bad_input(f"{settings.file} has no attribute {settings.name_attribute!r}. It has: {known}.")
    return present[settings.name_attribute.lower()]


def _shapes(features: list[Feature], attribute: str) -> tuple[list[Shape], Counter[tuple[str, Role]]]:
    shapes, taken = [], Counter[tuple[str, Role]]()
    for number, feature in enumerate(features, 1):
        name = feature.attributes.get(attribute, f"#{number}")
        if feature.geometry.is_empty:
            # It will be skipped by name, so that a damaged feature does not vanish in silence.
            shapes.append(Shape("field", shapely.Polygon(), name))
        for dimension in (1, 2):
            if parts := parts_of(feature.geometry, dimension):
                role = role_of(feature, is_area=dimension == 2)
                taken[feature.layer, role] += 1
                geometry = shapely.multipolygons(parts) if dimension == 2 else shapely.multilinestrings(parts)
                shapes.append(Shape(role, geometry, name))
    return shapes, taken


def _largest_group(fields: list[shapely.Geometry], link_m: float) -> list[bool]:
    """Marks the fields of the group with the most land, where a group's fields are a link apart at most."""
    fields = _repaired(fields)
    clusters = shapely.get_parts(
        shapely.disjoint_subset_union_all(shapely.buffer(fields, link_m / 2 + 10, quad_segs=2))
    )
    cluster, member = shapely.STRtree(fields).query(clusters, "intersects")
    if not len(member):
        return [True] * len(fields)
    largest = np.bincount(cluster, shapely.area(fields)[member]).argmax()
    return list(np.isin(np.arange(len(fields)), member[cluster == largest]))


def _repaired(geometries: list[shapely.Geometry]) -> list[shapely.Geometry]:
    return list(shapely.make_valid(geometries, method="structure", keep_collapsed=False))


def _survey(
    name: str, crs: str, shapes: list[Shape], taken: Counter[tuple[str, Role]], settings: FarmSettings
) -> Survey:
    named = _uniquely_named([(shape.name, shape.geometry) for shape in shapes if shape.role == "field"])
    named = dict(zip(named, _repaired(list(named.values()))))
    in_farm = _largest_group(list(named.values()), settings.max_link_m)
    fields = {key: field for (key, field), inside in zip(named.items(), in_farm) if inside or field.is_empty}
    far = f"over {settings.max_link_m:g} m from the largest group of fields"
    skipped = [Skipped(key, far) for key in named if key not in fields]
    west, south, east, north = np.nan_to_num(shapely.total_bounds(list(fields.values())))
    span_m = max(east - west, north - south)
    if len(fields) > MAX_FIELDS or span_m > MAX_SPAN_M:
        raise bad_input(
            f"{name} has {len(fields):,} adjoining fields over {span_m / 1000:.1f} km; "
            f"the limits are {MAX_FIELDS:,} and {MAX_SPAN_M // 1000} km. {CUT_ONE_OUT}"
        )

    extent = shapely.box(west, south, east, north).buffer(SURROUNDINGS_M, join_style="mitre")
    near = defaultdict[Role, list[shapely.Geometry]](list)
    for shape in shapes:
        if shape.role != "field" and np.isfinite(shape.geometry.bounds).all():
            near[shape.role].append(_repaired([shape.geometry])[0] & extent)
    lanes = [line for geometry in near["lane"] for line in parts_of(geometry, 1)]
    surfaces = _as_areas(near["lane"] + near["yard"], settings.lane_width_m)
    walls = _as_areas(near["building"] + near["wood"], settings.ditch_width_m)
    bridges = Nearby(surfaces)
    water = [
        part
        for area in _as_areas(near["water"], settings.ditch_width_m)
        for part in parts_of(area - bridges(area), 2)
    ]
    fields, slivers = _cut(fields, Nearby(walls + water))
    if not fields:
        raise bad_input(
            f"{name} holds no field of at least {MIN_FIELD_M2:g} m². Check its coordinate system."
        )
    yard = max(_as_areas(near["yard"], 0), key=lambda area: area.area, default=None)
    home = projected(shapely.Point(settings.home), WGS84, crs) if settings.home else yard and yard.centroid
    if settings.home and not extent.contains(home):
        raise bad_input(f"farm.home is not on the farm {name}. Give it as [longitude, latitude].")
    summary = [Taken(layer, role, count) for (layer, role), count in taken.items()]
    place = (home.x, home.y) if home else None
    return Survey(name, crs, fields, lanes, surfaces, walls, water, place, summary, skipped + slivers)


def _as_areas(geometries: list[shapely.Geometry], line_width_m: float) -> list[shapely.Polygon]:
    widened = [one if one.area else one.buffer(line_width_m / 2, quad_segs=3) for one in geometries]
    return [area for geometry in widened for area in parts_of(geometry, 2)]


def _uniquely_named(fields: list[tuple[str, shapely.Geometry]]) -> dict[str, shapely.Geometry]:
    uses = Counter(name for name, _ in fields)
    last_number = Counter[str]()
    named = {}
    for name, field in fields:
        unique = name
        while uses[name] > 1 and (unique in uses or unique in named):
            last_number[name] += 1
            unique = f"{name}.{last_number[name]}"
        named[unique] = field
    return named


def _cut(
    fields: dict[str, shapely.Geometry], obstacles: Nearby
) -> tuple[dict[str, shapely.Polygon], list[Skipped]]:
    """Gives an overlap to the smaller field and takes obstacles out. Each part that is left is a field."""
    by_size = sorted(fields, key=lambda name: fields[name].area)
    tree = shapely.STRtree([fields[name] for name in by_size])
    rank = {name: index for index, name in enumerate(by_size)}
    parts, skipped = [], []
    for name, field in fields.items():
        smaller = [by_size[index] for index in sorted(tree.query(field, "intersects")) if index < rank[name]]
        left = field - shapely.union_all([*(fields[other] for other in smaller), obstacles(field)])
        usable = [part for part in parts_of(left, 2) if not _is_sliver(part)]
        parts += [(name, part) for part in usable]
        if not usable:
            skipped.append(Skipped(name, _why_nothing_is_left(field, smaller)))
    return _uniquely_named(parts), skipped


def _why_nothing_is_left(field: shapely.Geometry, overlapping: list[str]) -> str:
    if field.is_empty:
        return "it has no shape that can be read"
    if _is_sliver(field):
        return f"a sliver of {field.area:.3g} m²"
    return f"covered by {' and '.join(overlapping) or 'obstacles'}"


def _is_sliver(field: shapely.Geometry) -> bool:
    return bool(field.area < MIN_FIELD_M2 or field.buffer(-MIN_FIELD_WIDTH_M / 2).is_empty)
