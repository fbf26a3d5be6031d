"""An environment's row, and what all environments share."""

from typing import Annotated, NamedTuple

import msgspec

from acres_rl.protocol.settings.world import EnvSettings, RewardSettings, SensorSettings, VehicleSettings
from acres_rl.sim.randomness import Stream
from acres_rl.sim.records import Record
from acres_rl.sim.scouting.commands import Command
from acres_rl.sim.scouting.farm.ground import Ground, Walls
from acres_rl.sim.scouting.props import Props
from acres_rl.sim.scouting.routes import RouteBank
from acres_rl.sim.scouting.sensors import Readings, SensorErrors
from acres_rl.sim.scouting.spec import TERM_COUNT
from acres_rl.sim.scouting.vehicle import Body

ANY_ROUTE = -1


class Tally(Record):
    """How the episode has gone so far. `furthest_m` is the furthest place along the route."""

    steps: int
    standing_steps: int
    stuck_steps: int
    furthest_m: float
    covered_m: float
    crop_m2: float
    edge_band_m2: float
    terms: Annotated[list[float], TERM_COUNT]


class Episode(Record):
    """The vehicle has two places along its route: the true one, and the one that it measures."""

    stream: Stream
    assigned_route: int
    route: int
    ending: int
    true_point: int
    measured_point: int
    measured_station_m: float
    body: Body
    command: Command
    errors: SensorErrors
    readings: Readings
    tally: Tally
    props: Props


class Rules(msgspec.Struct):
    """Without `training`, there are no endings `lost` and `stalled`."""

    env: EnvSettings
    vehicle: VehicleSettings
    sensors: SensorSettings
    rewards: RewardSettings
    bounded: bool
    noise_scale: float
    training: bool


class World(NamedTuple):
    """New episodes draw from the bank's first `own_routes`. The others are those of guests."""

    ground: Ground
    walls: Walls
    bank: RouteBank
    own_routes: int
