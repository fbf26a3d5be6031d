"""The stages of a curriculum: what their episodes are, and when each one ends."""

from typing import Annotated, Literal

from msgspec import Meta

from acres_rl.protocol.settings.kinds import (
    NonNegative,
    Section,
    Share,
    Whole,
    means,
    means_for_good,
    means_for_now,
)

MAX_MISSION_FIELDS = 8

Condition = Literal["dry", "wet", "hardware_shift", "cluttered", "any_soil"]
FieldCount = Annotated[int, Meta(ge=1, le=MAX_MISSION_FIELDS)]
Scale = Annotated[float, Meta(ge=0, le=10)]


class StageSettings(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"\A[\w.-]{1,40}\Z"), means("What the console calls the stage")]
    missions: Annotated[
        Literal["transit", "loop", "mission", "segment"],
        means("An episode is a `transit`, a `loop`, a `mission` or a `segment` of one"),
    ] = "transit"
    fields: Annotated[Literal["all", "lane_bound"], means("Which of the training fields")] = "all"
    min_fields: Annotated[FieldCount, means("The fewest fields of a mission")] = 1
    max_fields: Annotated[FieldCount, means("The most fields of a mission")] = 1
    plans: Annotated[int, Meta(ge=1, le=2000), means("Missions of several fields to draw from")] = 128
    segment_s: Annotated[float, Meta(ge=10, le=3600), means("About how long a segment takes")] = 60.0
    transits: Annotated[int, Meta(ge=1, le=50_000), means("Transits to draw episodes from")] = 2000
    home_share: Annotated[Share, means("The share of transits that start at H")] = 0.4
    entry_share: Annotated[Share, means("The share of transits that go from H to a field's entry")] = 0.0
    loop_start: Annotated[
        Literal["straight", "entry"], means("A lone loop starts at its `entry`, or on the next `straight`")
    ] = "straight"
    rehearsal: Annotated[tuple[Share, ...], means("The shares of episodes from stages 0, 1 and so on")] = ()
    rehearsal_home_share: Annotated[Share, means("The share of rehearsed transits that start at H")] = 0.4
    conditions: Annotated[
        tuple[Condition, ...],
        Meta(min_length=1, max_length=16),
        means("Each episode draws one: dry, wet, hardware_shift, cluttered, any_soil"),
    ] = ("dry",)
    noise_scale: Annotated[Scale, means("Multiplies every sensor error")] = 1.0
    dbw_scale: Annotated[float, Meta(ge=0, le=2), means("Multiplies every drive-by-wire error")] = 0.0
    start_heading_deg: Annotated[
        float, Meta(ge=0, le=90), means("An episode starts up to this far off the path's heading")
    ] = 0.0
    success: Annotated[Share, means_for_now("Gate: the share of recent episodes that succeed")] = 0.7
    crop_m2: Annotated[NonNegative, means_for_now("Gate: their mean crop is below this; 0 for any")] = 0.0
    episodes: Annotated[
        int, Meta(ge=1, le=100_000), means_for_now("Gate: how many recent episodes are judged")
    ] = 400
    min_env_steps: Annotated[Whole, means_for_now("Gate: the steps to spend in the stage first")] = 10_000_000
    max_env_steps: Annotated[
        Whole, means_for_now("Move on after this many steps in any case; 0 for never")
    ] = 0

    def __post_init__(self) -> None:
        if self.min_fields > self.max_fields:
            raise ValueError("min_fields is above max_fields")
        if self.home_share + self.entry_share > 1:
            raise ValueError("home_share and entry_share add up to more than 1")
        if sum(self.rehearsal) >= 1:
            raise ValueError("the shares of rehearsal leave nothing for the stage itself")


DEPLOYABLE_STAGES = (
    StageSettings("goto", noise_scale=0.5, success=0.95, episodes=2000, min_env_steps=5_000_000),
    StageSettings(
        "scout_loops",
        missions="loop",
        fields="lane_bound",
        rehearsal=(0.2,),
        rehearsal_home_share=1.0,
        dbw_scale=0.5,
        max_env_steps=150_000_000,
    ),
    StageSettings(
        "scout_lane_bound",
        missions="mission",
        fields="lane_bound",
        rehearsal=(0.1, 0.15),
        dbw_scale=0.5,
        crop_m2=10.0,
        min_env_steps=20_000_000,
        max_env_steps=300_000_000,
    ),
    StageSettings(
        "scout_all",
        missions="mission",
        rehearsal=(0.05, 0.1),
        dbw_scale=0.5,
        crop_m2=15.0,
        min_env_steps=50_000_000,
        max_env_steps=400_000_000,
    ),
    StageSettings(
        "short_missions",
        missions="mission",
        min_fields=2,
        max_fields=3,
        dbw_scale=1.0,
        success=0.9,
        min_env_steps=50_000_000,
    ),
    StageSettings(
        "missions",
        missions="mission",
        max_fields=MAX_MISSION_FIELDS,
        conditions=("dry", "wet", "hardware_shift", "any_soil"),
        dbw_scale=1.0,
        start_heading_deg=5.0,
    ),
)


class CurriculumSettings(Section, frozen=True):
    start_stage: Annotated[Whole, means_for_good("The stage that a new run starts in")] = 0
    value_warmup_env_steps: Annotated[
        Whole,
        means_for_now("A policy that can drive begins a stage with this many steps for the critic alone"),
    ] = 1_000_000
    stages: Annotated[tuple[StageSettings, ...], Meta(min_length=1, max_length=32)] = DEPLOYABLE_STAGES

    def __post_init__(self) -> None:
        if self.start_stage >= len(self.stages):
            raise ValueError(f"curriculum.start_stage must be from 0 to {len(self.stages) - 1}")
        for index, stage in enumerate(self.stages):
            if len(stage.rehearsal) > index:
                raise ValueError(
                    f"{stage.name} has {index} earlier stages to rehearse, and names more shares"
                )
