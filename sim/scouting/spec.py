"""What the scouting task declares about itself."""

from dataclasses import replace

from acres_rl.protocol.controls import Control
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.scouting import inputs
from acres_rl.sim.scouting.farm.ground import Ground
from acres_rl.sim.scouting.lidar import BEAMS
from acres_rl.sim.scouting.observation import GROUPS, PATH_AHEAD_M, RESOLUTION
from acres_rl.sim.scouting.vehicle import STEP_S
from acres_rl.sim.task import ActionAxis, Ending, ObservationGroup, RewardTerm, TaskSpec

# Fine near the centre, to hold a line at speed, and coarse further out, to reach a corner's lock in time.
TURNS = (0.04, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0)

SPEC = TaskSpec(
    name="scouting",
    step_s=STEP_S,
    observation=GROUPS,
    resolution=RESOLUTION,
    # Centred on zero, a quarter of the first actions would ask for reverse, and the vehicles would stand.
    actions=(ActionAxis("curvature", 0.0, 0.6), ActionAxis("speed", 0.46, 0.25)),
    controls=(
        Control("curvature", (-1.0, 1.0), (*(-turn for turn in TURNS[::-1]), 0.0, *TURNS)),
        Control("speed", (-1.0, 1.0), (-1.0, -0.5, 0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0)),
    ),
    reward_terms=(
        RewardTerm("progress"),
        RewardTerm("tracking"),
        RewardTerm("crop"),
        RewardTerm("edge_band"),
        RewardTerm("time"),
        RewardTerm("smoothness"),
        RewardTerm("floor"),
        RewardTerm("shield"),
        RewardTerm("shaping", clippable=False, shapes=True),
        RewardTerm("ending", clippable=False),
    ),
    endings=(
        Ending("success", "success"),
        Ending("collision", "failure"),
        Ending("left_map", "failure"),
        Ending("deep_in_crop", "failure"),
        Ending("stuck", "failure"),
        Ending("lost", "failure"),
        Ending("stalled", "failure"),
        # No input shows what has been covered, so a policy could not learn from a penalty here.
        Ending("uncovered", "truncation"),
        Ending("timeout", "truncation"),
    ),
    measures=("coverage", "crop_m2", "edge_band_m2", "time_s", "cost", "shielded"),
    ranking=("success", "coverage", "return"),
)

TERM_COUNT = len(SPEC.reward_terms)
PROGRESS, TRACKING, CROP, EDGE_BAND, TIME, SMOOTHNESS, FLOOR, SHIELD, SHAPING, ENDING = range(TERM_COUNT)
SUCCESS, COLLISION, LEFT_MAP, DEEP_IN_CROP, STUCK, LOST, STALLED, UNCOVERED, TIMEOUT = range(
    len(SPEC.endings)
)

RESIDUAL_ACTIONS = (ActionAxis("curvature", 0.0, 0.3), ActionAxis("speed", 0.0, 0.3))


def spec_for(config: Config, ground: Ground) -> TaskSpec:
    """The compact observation always comes first, since the reference driver reads it."""
    is_conv, is_polar = config.network.kind == "conv", config.observation.path_encoding == "polar_log"
    unread = {"path": is_polar, "lidar": is_conv, "ground": is_conv}
    further = {
        ObservationGroup("polar_path", inputs.POLAR_SIZE): is_polar,
        ObservationGroup("room", inputs.ROOM_SIZE): config.observation.room,
        ObservationGroup("reference", len(SPEC.actions)): config.residual.enabled,
        ObservationGroup("obstacle", 1, True, "neither"): config.residual.enabled,
        ObservationGroup("soil_water", 1, measured=False): config.observation.soil_water,
        ObservationGroup("beams", BEAMS, True, "encoder"): is_conv,
        ObservationGroup("pose", inputs.POSE_SIZE, True, "encoder"): is_conv,
        ObservationGroup("hidden", inputs.HIDDEN_SIZE, False, "critic"): config.observation.privileged_critic,
        ObservationGroup("potential", 1, False, "neither"): config.env.rewards == "residual",
    }
    groups = (
        *(group._replace(inputs_of="neither") if unread.get(group.name) else group for group in GROUPS),
        *(group for group, wanted in further.items() if wanted),
    )
    least = config.least_spread
    spreads: dict[str, float | tuple[float, ...]] = {
        "proprioception": least.motion,
        "path": (least.path_m,) * 2 * len(PATH_AHEAD_M) + (least.metres_left_m,),
        "polar_path": (0.0,) * (inputs.POLAR_SIZE - 1) + (least.metres_left_m,),
        "lidar": least.lidar_m,
        "ground": least.ground,
    }
    groups = tuple(group._replace(least_spread=spreads.get(group.name, 0.0)) for group in groups)
    spec = replace(SPEC, observation=groups, crop=inputs.map_crop(ground) if is_conv else None)
    if config.residual.enabled:
        # It covers its loops from the start, so only the cost tells two policies apart.
        return replace(spec, actions=RESIDUAL_ACTIONS, ranking=("success", "-cost"))
    return spec
