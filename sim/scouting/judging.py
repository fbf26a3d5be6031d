"""When an episode ends, and what each step earns."""

from typing import NamedTuple

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.scouting import spec
from acres_rl.sim.scouting.farm.ground import DEEP_CROP, UNMAPPED, Frame, Ground, class_at, outline_touches
from acres_rl.sim.scouting.props import touches_prop
from acres_rl.sim.scouting.routes import Place, Route
from acres_rl.sim.scouting.state import Episode, Rules
from acres_rl.sim.scouting.vehicle import STEP_S
from acres_rl.sim.task import NOT_ENDED

# The route's end counts as reached this far before it.
ARRIVAL_M = 1.0


class Deeds(NamedTuple):
    """What one step did."""

    progress_m: float
    error_m: float
    crop_m2: float
    edge_band_m2: float
    squared_change: float


@kernel
def ending_of(
    episode: Episode, frame: Frame, place: Place, route: Route, ground: Ground, rules: Rules
) -> int:
    env, tally = rules.env, episode.tally
    length_m, width_m = rules.vehicle.length_m, rules.vehicle.width_m
    under = class_at(ground, frame.x_m, frame.y_m)
    if outline_touches(ground, frame, length_m, width_m) or touches_prop(
        episode.props, frame, length_m, width_m
    ):
        return spec.COLLISION
    if under == UNMAPPED:
        return spec.LEFT_MAP
    if under == DEEP_CROP:
        return spec.DEEP_IN_CROP
    arrived = place.station_m >= route.length_m - ARRIVAL_M and place.error_m <= env.reach_m
    if arrived and (not route.is_loop or coverage(tally.covered_m, route.length_m) >= env.min_coverage):
        return spec.SUCCESS
    if tally.stuck_steps * STEP_S >= env.stuck_s:
        return spec.STUCK
    if rules.training and 0 < env.lost_m < place.error_m - env.corridor_m:
        return spec.LOST
    if rules.training and 0 < env.stall_s <= tally.standing_steps * STEP_S:
        return spec.STALLED
    if tally.steps * STEP_S >= env.timeout_factor * route.nominal_s + env.timeout_margin_s:
        return spec.TIMEOUT
    return NOT_ENDED


@kernel
def coverage(covered_m: float, length_m: float) -> float:
    return min(covered_m / (length_m - ARRIVAL_M), 1.0)


@kernel
def reward(terms: Floats, deeds: Deeds, ending: int, rules: Rules) -> None:
    """Fills in the named terms. `floor` gives back what the others cost beyond the floor."""
    weights = rules.rewards
    terms[spec.PROGRESS] = weights.progress * deeds.progress_m
    terms[spec.TRACKING] = -weights.tracking * max(deeds.error_m - rules.env.corridor_m, 0.0) ** 2
    terms[spec.CROP] = -weights.crop * deeds.crop_m2
    terms[spec.EDGE_BAND] = -weights.edge_band * deeds.edge_band_m2
    terms[spec.TIME] = -weights.time * STEP_S
    terms[spec.SMOOTHNESS] = -weights.smoothness * deeds.squared_change
    earned = 0.0
    for term in range(spec.FLOOR):
        earned += terms[term]
    terms[spec.FLOOR] = max(-weights.floor - earned, 0.0) if rules.bounded else 0.0
    terms[spec.ENDING] = _ending_reward(ending, rules)


@kernel
def _ending_reward(ending: int, rules: Rules) -> float:
    if ending in (NOT_ENDED, spec.TIMEOUT):
        return 0.0
    if ending == spec.SUCCESS:
        return rules.rewards.success
    return -(rules.env.stall_penalty if ending == spec.STALLED else rules.rewards.failure)
