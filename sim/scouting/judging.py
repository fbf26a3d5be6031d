"""When an episode ends, and what each step earns."""

from typing import NamedTuple

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.scouting import spec
from acres_rl.sim.scouting.farm.ground import DEEP_CROP, UNMAPPED, Frame, class_at, outline_touches
from acres_rl.sim.scouting.progress import misses
from acres_rl.sim.scouting.props import touches_prop
from acres_rl.sim.scouting.routes import ARRIVAL_M, Place, Route
from acres_rl.sim.scouting.state import Episode, Rules, World
from acres_rl.sim.scouting.vehicle import STEP_S
from acres_rl.sim.task import NOT_ENDED


class Orders(NamedTuple):
    """What became of one step's action: the speed asked for, and the changes since last and by the shield."""

    asked_mps: float
    squared_change: float
    shield_change: float


class Deeds(NamedTuple):
    """What one step did. `left_m` is from before it."""

    left_m: float
    progress_m: float
    error_m: float
    crop_m2: float
    edge_band_m2: float


@kernel
def ending_of(episode: Episode, frame: Frame, place: Place, route: Route, world: World, rules: Rules) -> int:
    env, tally, ground = rules.env, episode.tally, world.ground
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
    if place.station_m >= route.goal_m - ARRIVAL_M and place.error_m <= env.reach_m:
        missed = tally.missed_point or misses(tally, world.bank.legs[route.first_leg + tally.leg], env)
        return spec.UNCOVERED if missed else spec.SUCCESS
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
def reward(terms: Floats, orders: Orders, deeds: Deeds, ending: int, rules: Rules) -> None:
    """Fills in the named terms. `floor` gives back what the others cost beyond the floor."""
    weights = rules.rewards
    terms[spec.PROGRESS] = weights.progress * deeds.progress_m
    terms[spec.TRACKING] = -weights.tracking * max(deeds.error_m - rules.env.corridor_m, 0.0) ** 2
    terms[spec.CROP] = -weights.crop * deeds.crop_m2
    terms[spec.EDGE_BAND] = -weights.edge_band * deeds.edge_band_m2
    terms[spec.TIME] = -weights.time * STEP_S
    terms[spec.SMOOTHNESS] = -weights.smoothness * orders.squared_change
    earned = 0.0
    for term in range(spec.FLOOR):
        earned += terms[term]
    terms[spec.FLOOR] = max(-weights.floor - earned, 0.0) if rules.bounded else 0.0
    terms[spec.SHIELD] = -weights.shield * min(orders.shield_change**2, 1.0) * rules.residual_rewards
    goes_on = ending in (NOT_ENDED, spec.UNCOVERED, spec.TIMEOUT)
    after = potential(deeds.left_m - deeds.progress_m, rules) if goes_on else 0.0
    terms[spec.SHAPING] = weights.gamma * after - potential(deeds.left_m, rules)
    terms[spec.ENDING] = 0.0 if goes_on else _ending_reward(ending, rules)


@kernel
def potential(left_m: float, rules: Rules) -> float:
    return -rules.rewards.shaping * left_m if rules.residual_rewards and rules.training else 0.0


@kernel
def _ending_reward(ending: int, rules: Rules) -> float:
    if ending == spec.COLLISION:
        return -rules.rewards.collision
    if ending == spec.SUCCESS:
        return rules.rewards.success
    return -(rules.env.stall_penalty if ending == spec.STALLED else rules.rewards.failure)
