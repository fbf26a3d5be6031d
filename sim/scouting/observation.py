"""The compact observation, built from what the vehicle measures and from nothing else."""

from acres_rl.sim.arrays import Floats
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.scouting.commands import Command
from acres_rl.sim.scouting.farm.ground import Ground, class_near, frame_at, seen_from
from acres_rl.sim.scouting.lidar import BEAMS
from acres_rl.sim.scouting.routes import Route, point_at
from acres_rl.sim.scouting.sensors import Readings
from acres_rl.sim.task import ObservationGroup

PATH_AHEAD_M = (0.0, 1.5, 3.0, 4.5, 6.0, 8.0, 10.0, 12.5, 15.0, 18.0, 22.0, 26.0)
HORIZON_M = 30.0
SECTORS = 24
SECTOR_BEAMS = BEAMS // SECTORS
GROUND_AHEAD_M = (0.0, 2.0, 4.0, 6.0, 9.0, 12.0)
GROUND_LEFT_M = (-2.0, 0.0, 2.0)
# How bad each ground class is to drive on, by its code.
GROUND_HARM = (1.0, 0.0, 0.25, 0.5, 0.5, 1.0)

GROUPS = (
    ObservationGroup("proprioception", 13),
    ObservationGroup("path", 2 * len(PATH_AHEAD_M) + 1),
    ObservationGroup("lidar", SECTORS),
    ObservationGroup("ground", len(GROUND_AHEAD_M) * len(GROUND_LEFT_M)),
)
SPEED, YAW_RATE, GEAR, LAST_PACE = 0, 1, 10, 12
PATH = GROUPS[0].size
LIDAR = PATH + GROUPS[1].size
METRES_LEFT = LIDAR - 1
GROUND = LIDAR + GROUPS[2].size
# The speed, how far to the left the path lies at some of its points, and the metres left.
RESOLUTION = {
    SPEED: 0.7,
    **{
        PATH + 2 * PATH_AHEAD_M.index(ahead_m) + 1: left_m
        for ahead_m, left_m in ((0.0, 0.25), (3.0, 0.35), (6.0, 0.7), (10.0, 1.5), (18.0, 4.0))
    },
    METRES_LEFT: 5.0,
}


@kernel
def observe_motion(observation: Floats, readings: Readings, command: Command) -> None:
    wheels = readings.wheel_speeds_mps
    values = (
        readings.speed_mps,
        readings.yaw_rate_radps,
        readings.lateral_mps2,
        readings.steering_wheel_rad,
        readings.pitch_rad,
        readings.roll_rad,
        wheels[0],
        wheels[1],
        wheels[2],
        wheels[3],
        float(command.gear),
        command.curvature_action,
        command.speed_action,
    )
    for index in range(len(values)):
        observation[SPEED + index] = values[index]


@kernel
def observe_map(
    observation: Floats,
    readings: Readings,
    station_m: float,
    end_m: float,
    points: Floats,
    route: Route,
    ground: Ground,
) -> None:
    """Gives the path ahead of the measured place, and the ground ahead of the measured pose."""
    frame = frame_at(readings.x_m, readings.y_m, readings.heading_rad)
    for index in range(len(PATH_AHEAD_M)):
        x_m, y_m = point_at(points, route, min(station_m + PATH_AHEAD_M[index], end_m))
        observation[PATH + 2 * index], observation[PATH + 2 * index + 1] = seen_from(frame, x_m, y_m)
    observation[METRES_LEFT] = clip(end_m - station_m, 0.0, HORIZON_M)
    index = GROUND
    for ahead_m in GROUND_AHEAD_M:
        for left_m in GROUND_LEFT_M:
            observation[index] = GROUND_HARM[class_near(ground, frame, ahead_m, left_m)]
            index += 1


@kernel
def observe_scan(observation: Floats, scan: Floats) -> None:
    """Gives the nearest return in each sector, anticlockwise from straight ahead."""
    for sector in range(SECTORS):
        nearest_m = scan[sector * SECTOR_BEAMS]
        for beam in range(sector * SECTOR_BEAMS + 1, (sector + 1) * SECTOR_BEAMS):
            nearest_m = min(nearest_m, scan[beam])
        observation[LIDAR + sector] = nearest_m
