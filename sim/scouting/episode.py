"""Starting, stepping and observing one episode."""

import math

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import kernel
from acres_rl.sim.randomness import next_bits, uniform
from acres_rl.sim.scouting import commands, judging, observation, sensors
from acres_rl.sim.scouting.farm.ground import Frame, frame_at, swept_shares
from acres_rl.sim.scouting.lidar import cast_beams
from acres_rl.sim.scouting.props import REFRESH_M, gather_props
from acres_rl.sim.scouting.routes import Place, locate, point_at
from acres_rl.sim.scouting.spec import TERM_COUNT
from acres_rl.sim.scouting.state import ANY_ROUTE, Episode, Rules, Tally, World
from acres_rl.sim.scouting.vehicle import STEP_S, move, place_at_rest
from acres_rl.sim.task import NOT_ENDED


@kernel
def start_episode(episode: Episode, world: World, rules: Rules) -> None:
    """Starts at rest on the path as measured: on the true path, a vehicle could read off its own bias."""
    drawn = int(uniform(episode.stream) * world.own_routes)
    episode.route = drawn if episode.assigned_route == ANY_ROUTE else episode.assigned_route
    episode.ending, episode.true_point, episode.measured_point = NOT_ENDED, 0, 0
    episode.props.key, episode.props.x_m = next_bits(episode.stream), math.inf
    errors, route = episode.errors, world.bank.routes[episode.route]
    errors.stream.counter = next_bits(episode.stream)
    x_m, y_m = point_at(world.bank.points, route, 0.0)
    next_x_m, next_y_m = point_at(world.bank.points, route, 0.5)
    sensors.draw_errors(errors, x_m, y_m, route.reach_m, rules.noise_scale, rules.sensors)
    body = episode.body
    heading_rad = math.atan2(next_y_m - y_m, next_x_m - x_m) - errors.bias_rad - errors.map_turn_rad
    place_at_rest(
        body, x_m - errors.bias_x_m - errors.map_x_m, y_m - errors.bias_y_m - errors.map_y_m, heading_rad
    )
    commands.clear_command(episode.command)
    _clear(episode.tally)
    _sense(episode, frame_at(body.x_m, body.y_m, body.heading_rad), world, rules)


@kernel
def step_episode(
    episode: Episode, action: Floats, by_person: bool, terms: Floats, world: World, rules: Rules
) -> None:
    body, tally, route = episode.body, episode.tally, world.bank.routes[episode.route]
    squared_change = _drive(episode, action, by_person, rules)
    frame = frame_at(body.x_m, body.y_m, body.heading_rad)
    _sense(episode, frame, world, rules)

    place = locate(world.bank.points, route, episode.true_point, body.x_m, body.y_m)
    episode.true_point = place.point
    swept_m2 = rules.vehicle.width_m * STEP_S * math.sqrt(body.speed_mps**2 + body.slide_mps**2)
    crop, band = swept_shares(world.ground, frame, rules.vehicle.width_m)
    # Only new ground is progress: under a floor, driving to and fro would otherwise pay.
    progress_m = max(place.station_m - tally.furthest_m, 0.0)
    deeds = judging.Deeds(progress_m, place.error_m, crop * swept_m2, band * swept_m2, squared_change)
    _count(episode, deeds, place, rules)

    episode.ending = judging.ending_of(episode, frame, place, route, world.ground, rules)
    judging.reward(terms, deeds, episode.ending, rules)
    for term in range(TERM_COUNT):
        tally.terms[term] += terms[term]


@kernel
def observe_episode(episode: Episode, seen: Floats, scan: Floats, world: World, rules: Rules) -> None:
    """Changes no state, so a snapshot can be observed again. `scan` gets all 360 measured ranges."""
    body, route = episode.body, world.bank.routes[episode.route]
    frame = frame_at(body.x_m, body.y_m, body.heading_rad)
    cast_beams(scan, frame, episode.props, world.ground, world.walls, rules.sensors.lidar_range_m)
    sensors.disturb_scan(scan, episode.errors, rules.sensors)
    observation.observe_motion(seen, episode.readings, episode.command)
    station_m = episode.measured_station_m
    observation.observe_map(seen, episode.readings, station_m, world.bank.points, route, world.ground)
    observation.observe_scan(seen, scan)


@kernel
def _drive(episode: Episode, action: Floats, by_person: bool, rules: Rules) -> float:
    """Carries an action out, and gives the squared change of the command."""
    body, command, vehicle = episode.body, episode.command, rules.vehicle
    turn, pace = commands.safe_action(float(action[0]), float(action[1]))
    if rules.env.launch_hold and not by_person:
        pace = commands.hold_launch(command, pace, body.speed_mps, vehicle)
    squared_change = (turn - command.curvature_action) ** 2 + (pace - command.speed_action) ** 2
    command.curvature_action, command.speed_action = turn, pace
    speed_mps = commands.shift_gears(command, body.speed_mps, vehicle)
    move(body, turn * vehicle.max_curvature_per_m, speed_mps, rules.env.soil_water, vehicle)
    return squared_change


@kernel
def _sense(episode: Episode, frame: Frame, world: World, rules: Rules) -> None:
    readings, props, route = episode.readings, episode.props, world.bank.routes[episode.route]
    slope_deg = rules.env.terrain_slope_deg
    sensors.read_sensors(
        readings, episode.errors, episode.body, frame, slope_deg, rules.sensors, rules.vehicle
    )
    place = locate(world.bank.points, route, episode.measured_point, readings.x_m, readings.y_m)
    episode.measured_point, episode.measured_station_m = place.point, place.station_m
    if (frame.x_m - props.x_m) ** 2 + (frame.y_m - props.y_m) ** 2 > REFRESH_M**2:
        gather_props(
            props, world.bank.sites, route, frame.x_m, frame.y_m, rules.sensors.lidar_range_m, rules.env
        )


@kernel
def _count(episode: Episode, deeds: judging.Deeds, place: Place, rules: Rules) -> None:
    tally = episode.tally
    tally.steps += 1
    tally.furthest_m += deeds.progress_m
    tally.covered_m += deeds.progress_m if place.error_m <= rules.env.reach_m else 0.0
    tally.crop_m2 += deeds.crop_m2
    tally.edge_band_m2 += deeds.edge_band_m2
    standing = abs(episode.body.speed_mps) < commands.STANDING_MPS
    asked = abs(commands.requested_mps(episode.command.speed_action, rules.vehicle)) > commands.STANDING_MPS
    tally.standing_steps = tally.standing_steps + 1 if standing else 0
    tally.stuck_steps = tally.stuck_steps + 1 if standing and asked else 0


@kernel
def _clear(tally: Tally) -> None:
    tally.steps = tally.standing_steps = tally.stuck_steps = 0
    tally.furthest_m = tally.covered_m = tally.crop_m2 = tally.edge_band_m2 = 0.0
    for term in range(TERM_COUNT):
        tally.terms[term] = 0.0
