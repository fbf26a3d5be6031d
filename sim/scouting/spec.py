"""What the scouting task declares about itself."""

from acres_rl.protocol.controls import Control
from acres_rl.sim.scouting.observation import GROUPS, RESOLUTION
from acres_rl.sim.scouting.vehicle import STEP_S
from acres_rl.sim.task import ActionAxis, Ending, RewardTerm, TaskSpec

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
        Ending("timeout", "truncation"),
    ),
    measures=("coverage", "crop_m2", "edge_band_m2", "time_s", "cost"),
    ranking=("success", "coverage", "return"),
)

TERM_COUNT = len(SPEC.reward_terms)
PROGRESS, TRACKING, CROP, EDGE_BAND, TIME, SMOOTHNESS, FLOOR, ENDING = range(TERM_COUNT)
SUCCESS, COLLISION, LEFT_MAP, DEEP_IN_CROP, STUCK, LOST, STALLED, TIMEOUT = range(len(SPEC.endings))
