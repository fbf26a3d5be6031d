"""Poles, people and parked vehicles beside a route: boxes that only the LiDAR sees."""

import math
from typing import Annotated

from acres_rl.protocol.settings.world import EnvSettings
from acres_rl.sim.arrays import Rows
from acres_rl.sim.kernels import kernel
from acres_rl.sim.randomness import as_uniform, hashed
from acres_rl.sim.records import Record
from acres_rl.sim.scouting.farm.ground import Frame, seen_from
from acres_rl.sim.scouting.routes import Route
from acres_rl.sim.scouting.sites import FURTHEST_M, SITE_STRIDE_M, Site

# Half the length and half the width of a pole, a person and a parked vehicle.
HALF_SIZES_M = ((0.12, 0.12), (0.2, 0.28), (2.3, 0.9))
MAX_NEAR = 16
REFRESH_M = 5.0
# What reaches into the corridor comes this near to the path, as shares of the corridor's half-width.
NEAREST_REACH, FURTHEST_REACH = 0.3, 1.0


class Prop(Record):
    x_m: float
    y_m: float
    cos: float
    sin: float
    half_length_m: float
    half_width_m: float


class Props(Record):
    """`key` decides what stands at each site. `near` holds what was in reach from (`x_m`, `y_m`)."""

    key: int
    clutter_share: float
    x_m: float
    y_m: float
    count: int
    near: Annotated[list[Prop], MAX_NEAR]


@kernel
def gather_props(
    props: Props, sites: Rows, route: Route, x_m: float, y_m: float, range_m: float, env: EnvSettings
) -> None:
    """Lists what the LiDAR may reach before the vehicle has moved `REFRESH_M`. The nearest are kept."""
    props.x_m, props.y_m, props.count = x_m, y_m, 0
    index, within_m = 0, range_m + REFRESH_M + HALF_SIZES_M[2][0]
    while index < route.sites:
        site = sites[route.first_site + index]
        distance_m = math.sqrt((site.x_m - x_m) ** 2 + (site.y_m - y_m) ** 2)
        if distance_m <= within_m + FURTHEST_M * site.is_passing_place:
            _furnish(props, site, hashed(props.key, index), env)
        # Each site lies beside the route, so none within the difference along it can be in reach.
        index += 1 + int(max(distance_m - within_m - 2 * FURTHEST_M, 0.0) / SITE_STRIDE_M)


@kernel
def frame_of(prop: Prop) -> Frame:
    return Frame(prop.x_m, prop.y_m, prop.cos, prop.sin)


@kernel
def touches_prop(props: Props, frame: Frame, length_m: float, width_m: float) -> bool:
    """Two boxes overlap unless a side of one of them separates them."""
    for index in range(props.count):
        prop = props.near[index]
        cos = abs(prop.cos * frame.cos + prop.sin * frame.sin)
        sin = abs(prop.sin * frame.cos - prop.cos * frame.sin)
        ahead_m, left_m = seen_from(frame, prop.x_m, prop.y_m)
        along_m, across_m = seen_from(frame_of(prop), frame.x_m, frame.y_m)
        if (
            abs(ahead_m) <= length_m / 2 + prop.half_length_m * cos + prop.half_width_m * sin
            and abs(left_m) <= width_m / 2 + prop.half_length_m * sin + prop.half_width_m * cos
            and abs(along_m) <= prop.half_length_m + (length_m * cos + width_m * sin) / 2
            and abs(across_m) <= prop.half_width_m + (length_m * sin + width_m * cos) / 2
        ):
            return True
    return False


@kernel
def _furnish(props: Props, site: Site, bits: int, env: EnvSettings) -> None:
    """Adds what stands at a site, if anything does."""
    half_length_m, half_width_m = HALF_SIZES_M[(bits & 0xFFFF) % len(HALF_SIZES_M)]
    moved_m = 0.0
    if site.is_passing_place and as_uniform(hashed(bits, 1)) < props.clutter_share:
        reach = NEAREST_REACH + (FURTHEST_REACH - NEAREST_REACH) * as_uniform(bits)
        moved_m = math.copysign(reach * env.corridor_m + half_width_m, site.left_m) - site.left_m
    elif as_uniform(bits) >= env.prop_share or (
        site.room_m - math.hypot(half_length_m, half_width_m) < env.prop_clearance_m
    ):
        return
    x_m, y_m = site.x_m - moved_m * site.sin, site.y_m + moved_m * site.cos
    slot = _slot_for(props, (x_m - props.x_m) ** 2 + (y_m - props.y_m) ** 2)
    if slot >= 0:
        prop = props.near[slot]
        prop.x_m, prop.y_m, prop.cos, prop.sin = x_m, y_m, site.cos, site.sin
        prop.half_length_m, prop.half_width_m = half_length_m, half_width_m


@kernel
def _slot_for(props: Props, squared: float) -> int:
    """Gives a free slot, or that of the furthest prop if it is further than this one, or -1."""
    if props.count < MAX_NEAR:
        props.count += 1
        return props.count - 1
    slot = -1
    for index in range(MAX_NEAR):
        other = (props.near[index].x_m - props.x_m) ** 2 + (props.near[index].y_m - props.y_m) ** 2
        if other > squared:
            slot, squared = index, other
    return slot
