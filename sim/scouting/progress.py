"""How far an episode has come, and how much of its loops it has covered."""

from typing import Annotated

from acres_rl.protocol.settings.world import EnvSettings
from acres_rl.sim.arrays import Rows
from acres_rl.sim.kernels import kernel
from acres_rl.sim.records import Record
from acres_rl.sim.scouting.routes import ARRIVAL_M, Place, Route, RouteLeg
from acres_rl.sim.scouting.spec import TERM_COUNT


class Tally(Record):
    """`furthest_m` is the furthest place along the route, and `leg` the leg that it is in.

    `missed_point` ends the last loop of which too little was covered, and is 0 while there is none.
    """

    steps: int
    standing_steps: int
    stuck_steps: int
    shielded_steps: int
    leg: int
    missed_point: int
    furthest_m: float
    covered_m: float
    leg_covered_m: float
    crop_m2: float
    edge_band_m2: float
    terms: Annotated[list[float], TERM_COUNT]


@kernel
def clear_tally(tally: Tally) -> None:
    tally.steps = tally.standing_steps = tally.stuck_steps = tally.shielded_steps = 0
    tally.leg = tally.missed_point = 0
    tally.furthest_m = tally.covered_m = tally.leg_covered_m = tally.crop_m2 = tally.edge_band_m2 = 0.0
    for term in range(TERM_COUNT):
        tally.terms[term] = 0.0


@kernel
def advance_to(tally: Tally, place: Place, route: Route, legs: Rows, env: EnvSettings) -> float:
    """Gives the progress. Only new ground counts: under a floor, driving to and fro would otherwise pay."""
    progress_m = max(min(place.station_m, route.goal_m) - tally.furthest_m, 0.0)
    tally.furthest_m += progress_m
    if place.error_m <= env.reach_m and (legs[route.first_leg + tally.leg].is_loop or not route.loops_m):
        tally.covered_m += progress_m
        tally.leg_covered_m += progress_m
    while tally.leg < route.legs - 1 and tally.furthest_m >= legs[route.first_leg + tally.leg].end_m:
        if misses(tally, legs[route.first_leg + tally.leg], env):
            tally.missed_point = legs[route.first_leg + tally.leg].last_point
        tally.leg, tally.leg_covered_m = tally.leg + 1, 0.0
    return progress_m


@kernel
def misses(tally: Tally, leg: RouteLeg, env: EnvSettings) -> bool:
    """Tells whether too little of the current leg is covered, if it is a loop."""
    return leg.is_loop and tally.leg_covered_m < env.min_coverage * (leg.end_m - leg.start_m - ARRIVAL_M)
