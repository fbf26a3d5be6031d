"""How a policy is fitted to labels, and who gives them."""

from typing import Annotated, Literal

from msgspec import Meta

from acres_rl.protocol.settings.kinds import (
    Count,
    Positive,
    Section,
    Share,
    means,
    means_for_good,
    means_for_now,
)

Labeller = Literal[
    "reference", "person", "simulated_noisy", "simulated_late", "simulated_takeover", "simulated_pair"
]
Episodes = Annotated[int, Meta(ge=1, le=2000)]
Scale = Annotated[float, Meta(ge=0, le=10)]
Delay = Annotated[float, Meta(ge=0, le=5)]


class SimulatedSettings(Section, frozen=True):
    """Simulated people. Each is the reference driver with one weakness."""

    noise: Annotated[Scale, means("simulated_noisy errs by this share of the command's size")] = 0.4
    reaction_s: Annotated[Delay, means("The delay of simulated_late and simulated_takeover")] = 0.3
    jitter_s: Annotated[Delay, means("simulated_late is up to this much earlier or later")] = 0.0
    anonymous: Annotated[bool, means("The two of simulated_pair label under one name")] = False


class DaggerSettings(Section, frozen=True):
    policy: Annotated[
        Literal["network", "local", "table"],
        means_for_good("`network`; `local`, a linear fit of nearby labels; or `table`, their mean"),
    ] = "network"
    demonstrations: Annotated[
        int, Meta(ge=0, le=2000), means_for_good("Episodes that the reference driver drives in round 0")
    ] = 8
    demonstration_noise_scale: Annotated[
        Scale, means_for_good("Multiplies the stage's own noise in demonstrations")
    ] = 1.0
    injected_noise: Annotated[
        Share, means_for_good("Deviation of the noise on a demonstrator's actions; labels stay clean")
    ] = 0.0
    labeller: Annotated[
        Labeller, means_for_now("`reference`, `person`, or `simulated_` and noisy, late, takeover or pair")
    ] = "reference"
    rounds: Annotated[
        int, Meta(ge=0, le=100_000), means_for_now("Finish after this many, unless a person labels")
    ] = 4
    episodes: Annotated[Episodes, means_for_now("Episodes that are labelled in a round")] = 8
    keep: Annotated[
        Literal["all", "demonstrations_and_newest", "newest"], means("The rounds that are fitted")
    ] = "all"
    correct_lag: Annotated[bool, means_for_now("Shift replay labels by their operator's lag")] = True
    commit: Annotated[bool, means_for_now("Where labels take two routes, fit one of them")] = True
    judged_episodes: Annotated[Episodes, means("Episodes that measure each round's policy")] = 64
    components: Annotated[
        int, Meta(ge=1, le=16), means_for_good("The network proposes this many actions, and takes one")
    ] = 3
    gradient_steps: Annotated[Count, means_for_now("Of the network, in each fit")] = 3000
    batch: Annotated[int, Meta(ge=1, le=65_536), means_for_now("Labels in a gradient step")] = 256
    learning_rate: Annotated[Positive, means_for_now("Adam's highest rate in a fit")] = 1e-2
    simulated: SimulatedSettings = SimulatedSettings()
