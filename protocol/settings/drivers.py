"""What stands between a policy and the scouting vehicle: its inputs, the reference driver and the shield."""

from typing import Annotated, Literal

from msgspec import Meta

from acres_rl.protocol.settings.kinds import NonNegative, Positive, Section, Share, means, means_for_good


class ObservationSettings(Section, frozen=True):
    path_encoding: Annotated[
        Literal["cartesian", "polar_log"], means_for_good("`cartesian`, or `polar_log`: range and bearing")
    ] = "cartesian"
    room: Annotated[bool, means_for_good("Show the policy the ground on each side of the path ahead")] = False
    soil_water: Annotated[
        bool, means_for_good("Show the policy the soil water, which no vehicle measures")
    ] = False
    privileged_critic: Annotated[bool, means_for_good("Show the critic the episode's hidden draws")] = False


class LeastSpreadSettings(Section, frozen=True):
    """An input that hardly varies at first would otherwise drown out the others once it does."""

    motion: Annotated[NonNegative, means("Each input of proprioception is divided by at least this")] = 0.3
    path_m: Annotated[NonNegative, means("The path's points are divided by at least this")] = 1.0
    metres_left_m: Annotated[NonNegative, means("The metres left are divided by at least this")] = 10.0
    lidar_m: Annotated[NonNegative, means("The LiDAR's sectors are divided by at least this")] = 20.0
    ground: Annotated[NonNegative, means("The harm of the ground is divided by at least this")] = 0.5


class ReferenceSettings(Section, frozen=True):
    """The first seven come from benchmarks/tuning.py. Every score is judged against them, so they stay."""

    lookahead_m: Annotated[Positive, means("The reference driver aims this far along the path")] = 2.5
    lookahead_s: Annotated[NonNegative, means("And further, by this much driving time")] = 0.75
    pivot_m: Annotated[NonNegative, means("It steers the point this far behind the centre to there")] = 0.42
    yaw_gain: Annotated[NonNegative, means("It adds this share of the turn that the vehicle lacks")] = 0.55
    lateral_mps2: Annotated[Positive, means("The lateral acceleration that it allows in a turn")] = 3.14
    braking_mps2: Annotated[Positive, means("The braking that it plans with")] = 1.95
    reaction_s: Annotated[NonNegative, means("It starts to brake this much earlier")] = 0.15
    backing_m: Annotated[NonNegative, means("Once stopped, it backs this far from a return ahead")] = 4.5


class ShieldSettings(Section, frozen=True):
    lateral_mps2: Annotated[Positive, means("The most lateral acceleration that a command may ask for")] = 3.0
    braking_mps2: Annotated[float, Meta(ge=0.1, le=20), means("The braking that the shield counts on")] = 2.5
    reaction_s: Annotated[float, Meta(ge=0, le=10), means("And the time until the brakes act")] = 0.6
    margin_m: Annotated[float, Meta(ge=0, le=10), means("The least gap to a return or a mapped obstacle")] = (
        0.2
    )
    passing_s: Annotated[
        float, Meta(ge=0.01, le=10), means("Passing a return takes a further gap of this much driving")
    ] = 0.1
    map_error_m: Annotated[
        float, Meta(ge=0, le=10), means("Passing a mapped obstacle takes this much more")
    ] = 0.6
    slowing_weight: Annotated[
        float, Meta(gt=0, le=10), means("A change of speed counts this many times one of curvature")
    ] = 2.0
    spread: Annotated[
        Share, means("And this share of its distance, since the vehicle strays from an arc")
    ] = 0.08


class ResidualSettings(Section, frozen=True):
    enabled: Annotated[bool, means_for_good("The policy's action is added to the reference driver's")] = False
    alpha: Annotated[float, Meta(gt=0, le=4), means("The gain on the residual")] = 1.0
    scale: Annotated[float, Meta(gt=0, le=2), means_for_good("What an action of 1 adds, at a gain of 1")] = (
        0.25
    )
