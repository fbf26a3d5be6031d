"""What the slalom declares about itself."""

from acres_rl.protocol.controls import Control
from acres_rl.sim.slalom.arm import STEP_S
from acres_rl.sim.task import ActionAxis, Ending, ObservationGroup, RewardTerm, TaskSpec

# The heading is in degrees from the course's direction, and the speed in cm/s.
HEADINGS = tuple(map(float, range(-90, 91, 15)))
BANDWIDTH_RAD = 0.02

SPEC = TaskSpec(
    name="slalom",
    step_s=STEP_S,
    observation=(ObservationGroup("joints", 2),),
    resolution={0: BANDWIDTH_RAD, 1: BANDWIDTH_RAD},
    actions=(ActionAxis("shoulder", 0.0, 0.2), ActionAxis("elbow", 0.0, 0.2)),
    controls=(
        Control("heading", (-90.0, 90.0), HEADINGS),
        Control("speed", (-30.0, 30.0), (-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0, 30.0)),
    ),
    reward_terms=(RewardTerm("progress"), RewardTerm("ending", clippable=False)),
    endings=(Ending("success", "success"), Ending("collision", "failure"), Ending("timeout", "truncation")),
    measures=("posts_passed", "first_post_touched", "time_s"),
    ranking=("success", "posts_passed", "return"),
)

PROGRESS, ENDING = range(len(SPEC.reward_terms))
SUCCESS, COLLISION, TIMEOUT = range(len(SPEC.endings))
