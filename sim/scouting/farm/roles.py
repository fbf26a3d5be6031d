"""Deciding what a feature is, from its OpenStreetMap tags or its layer's name."""

import re
from typing import Literal

from acres_rl.sim.scouting.farm.features import Feature

Role = Literal["field", "lane", "yard", "building", "wood", "water", "park", "path", "other"]

# The first word that a layer's name holds decides, so `park_fields` are fields.
LAYER_WORDS: dict[Role, str] = {
    "field": "field|plot|pasture|paddock|parcel",
    "building": "building|barn|shed",
    "water": "water|waterway|ditch|pond|stream|river|lake",
    "wood": "wood|woodland|forest|tree|hedge",
    "yard": "yard|farmyard",
    "path": "path|footpath|footway",
    "lane": "road|roadway|lane|track",
    "park": "park|parkland",
}
# A tag's key, a pattern for its value, and the role. The first match decides.
TAGS: tuple[tuple[str, str, Role], ...] = (
    ("building", "(?!no$).+", "building"),
    ("highway", "footway|path|cycleway|bridleway|steps|pedestrian", "path"),
    ("highway", "motorway.*|trunk.*|proposed|construction", "other"),
    ("highway", ".+", "lane"),
    ("waterway", ".+", "water"),
    ("natural", "water|wetland", "water"),
    ("natural", "wood|scrub|tree_row", "wood"),
    ("landuse", "forest", "wood"),
    ("landuse", "farmyard", "yard"),
    ("landuse", "farmland|meadow|orchard|vineyard", "field"),
    ("leisure", "park", "park"),
)
OPENSTREETMAP_IDS = {"@id", "osm_id", "osm_way_id"}


def role_of(feature: Feature, is_area: bool) -> Role:
    role = _by_tags(feature) or _by_layer(feature.layer) or ("field" if is_area else "lane")
    return "other" if role in ("field", "yard") and not is_area else role


def _by_tags(feature: Feature) -> Role | None:
    for key, pattern, role in TAGS:
        if re.fullmatch(pattern, feature.attributes.get(key, "")):
            return role
    return "other" if OPENSTREETMAP_IDS & feature.attributes.keys() else None


def _by_layer(layer: str) -> Role | None:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", layer)
    for role, pattern in LAYER_WORDS.items():
        if any(re.fullmatch(f"({pattern})(s|es)?", word.lower()) for word in words):
            return role
    return None
