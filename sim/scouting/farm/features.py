"""Reading a map file's features, in longitude and latitude."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio
import pyproj
import shapely

from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.settings.world import FarmSettings
from acres_rl.protocol.wording import printable
from acres_rl.sim.arrays import Floats

MAX_FEATURES = 200_000
WGS84 = "EPSG:4326"


class Feature(NamedTuple):
    """`layer` is empty where it says nothing: the layer of a one-layer file is named after the file."""

    layer: str
    geometry: shapely.Geometry
    attributes: dict[str, str]


def read_features(settings: FarmSettings) -> list[Feature]:
    path = Path(settings.file)
    if not path.exists():
        raise bad_input(
            f"There is no farm file {path}. Check the path, or leave it out for the built-in farm."
        )
    if path.is_file() and not path.stat().st_size:
        raise bad_input(f"The farm file {path} is empty. Export the map again.")
    try:
        with warnings.catch_warnings(action="ignore"):
            present = [str(name) for name, geometry in pyogrio.list_layers(path) if geometry]
            if missing := [layer for layer in settings.layers if layer not in present]:
                raise bad_input(f"{path} has no layer {missing[0]!r}. Its layers are {', '.join(present)}.")
            return [
                feature
                for layer in settings.layers or present
                for feature in _read_layer(path, layer, layer if len(present) > 1 else "", settings.area)
            ]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeError) as error:
        cause = str(error).split(";")[0].replace(f"'{path}'", "it is").rstrip(".")
        raise bad_input(
            f"Cannot read {path} as a map: {cause}. Give a GeoJSON, Shapefile, GeoPackage or KML file."
        ) from None


def projected(geometries: object, source: object, target: object) -> shapely.Geometry:
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)

    def move(points: Floats) -> Floats:
        return np.column_stack(transformer.transform(points[:, 0], points[:, 1]))

    return shapely.transform(geometries, move)


def _read_layer(path: Path, layer: str, label: str, area: tuple[float, ...]) -> list[Feature]:
    crs = pyogrio.read_info(path, layer=layer)["crs"]
    if crs is None:
        raise bad_input(
            f"{path} does not say which coordinate system it uses. Keep a Shapefile's .prj beside it, "
            "or export the map again with one."
        )
    box = projected(shapely.box(*area).segmentize(0.01), WGS84, crs).bounds if area else None
    meta, _, wkb, columns = pyogrio.raw.read(
        path, layer=layer, bbox=box, force_2d=True, max_features=MAX_FEATURES + 1, datetime_as_string=True
    )
    if len(wkb) > MAX_FEATURES:
        raise bad_input(f"{path} has over {MAX_FEATURES:,} features. Cut the farm out with farm.area.")
    geometries = projected(shapely.from_wkb(wkb, on_invalid="fix"), crs, WGS84)
    if not (np.abs(shapely.get_coordinates(geometries)) <= (180, 90)).all():
        raise bad_input(
            f"{path} has coordinates that are not on Earth in its coordinate system, {crs[:40]}. "
            "Export it again with the right one, and with longitude before latitude."
        )
    return [
        Feature(
            label,
            geometry or shapely.Polygon(),
            _attributes(meta["fields"], [column[row] for column in columns]),
        )
        for row, geometry in enumerate(geometries)
    ]


def _attributes(names: list[str], values: list[object]) -> dict[str, str]:
    """Keeps the values that are there, as text. GDAL gives whole numbers as floats where one is missing."""
    texts = {
        name: f"{value:.15g}" if isinstance(value, float) else printable(str(value)).strip()
        for name, value in zip(names, values)
        if value is not None and value == value
    }
    return {name: text for name, text in texts.items() if text}
