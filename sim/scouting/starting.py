"""Starting an episode."""

import math

from acres_rl.sim.arrays import Rows
from acres_rl.sim.kernels import kernel
from acres_rl.sim.randomness import next_bits, signed_uniform, uniform
from acres_rl.sim.scouting import commands, sensors
from acres_rl.sim.scouting.conditions import CLUTTERED, draw_build
from acres_rl.sim.scouting.episode import sense
from acres_rl.sim.scouting.farm.ground import frame_at
from acres_rl.sim.scouting.progress import clear_tally
from acres_rl.sim.scouting.routes import heading_at, point_at
from acres_rl.sim.scouting.state import DRAWN, Episode, Rules, World
from acres_rl.sim.scouting.vehicle import place
from acres_rl.sim.task import NOT_ENDED


@kernel
def start_episode(episode: Episode, world: World, rules: Rules) -> None:
    stream, conditions = episode.stream, world.conditions
    episode.route = _route_at(uniform(stream), world.bank.routes, world.own_routes)
    condition = conditions[int(uniform(stream) * len(conditions))]
    if episode.assignment != DRAWN:
        episode.route = episode.assignment % world.own_routes
        condition = conditions[episode.assignment // world.own_routes % len(conditions)]
    spread = rules.randomisation
    draw_build(episode.build, stream, condition, rules.env.soil_water, rules.dbw_scale, spread, rules.vehicle)
    episode.props.key, episode.props.x_m = next_bits(stream), math.inf
    episode.props.clutter_share = spread.clutter_share * (condition == CLUTTERED)
    episode.errors.stream.counter = next_bits(stream)
    episode.ending, episode.true_point, episode.measured_point = NOT_ENDED, 0, 0
    episode.true_station_m = 0.0
    clear_tally(episode.tally)
    _put_on_path(episode, world, rules)
    sense(episode, frame_at(episode.body.x_m, episode.body.y_m, episode.body.heading_rad), world, rules)


@kernel
def _route_at(draw: float, routes: Rows, count: int) -> int:
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if draw < routes[middle].drawn_below else (middle + 1, high)
    return low


@kernel
def _put_on_path(episode: Episode, world: World, rules: Rules) -> None:
    """Starts on the path as measured: on the true path, a vehicle could read off its own bias."""
    errors, points, route = episode.errors, world.bank.points, world.bank.routes[episode.route]
    x_m, y_m = point_at(points, route, 0.0)
    sensors.draw_errors(errors, x_m, y_m, route.reach_m, rules.noise_scale, rules.sensors)
    x_m, y_m = x_m - errors.bias_x_m - errors.map_x_m, y_m - errors.bias_y_m - errors.map_y_m
    heading_rad, curvature_per_m = heading_at(points, route, 0.0), 0.0
    if route.start_mps:
        curvature_per_m = math.sin(heading_at(points, route, 1.0) - heading_rad)
    heading_rad += math.radians(rules.start_heading_deg) * signed_uniform(episode.stream)
    heading_rad -= errors.bias_rad + errors.map_turn_rad
    place(episode.body, x_m, y_m, heading_rad, route.start_mps, curvature_per_m, rules.vehicle)
    commands.begin_with(episode.command, curvature_per_m, route.start_mps, rules.vehicle)
