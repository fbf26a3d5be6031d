"""How a policy is trained, and the whole configuration of a run."""

from typing import Annotated, Literal

from msgspec import Meta

from acres_rl.protocol.settings.drivers import (
    LeastSpreadSettings,
    ObservationSettings,
    ReferenceSettings,
    ResidualSettings,
    ShieldSettings,
)
from acres_rl.protocol.settings.imitation import DaggerSettings
from acres_rl.protocol.settings.kinds import (
    Count,
    NonNegative,
    Positive,
    Section,
    Share,
    Whole,
    means,
    means_for_good,
    means_for_now,
)
from acres_rl.protocol.settings.ranks import RankSettings
from acres_rl.protocol.settings.stages import CurriculumSettings
from acres_rl.protocol.settings.urban import LogSettings, UrbanDriverSettings, UrbanSettings
from acres_rl.protocol.settings.world import (
    EnvSettings,
    FarmSettings,
    RandomisationSettings,
    RewardSettings,
    SensorSettings,
    SlalomSettings,
    VehicleSettings,
)

MAX_ROLLOUT_SAMPLES = 2**24
GYM = ("gym_id", "gym_path", "gym_max_steps")

# What not every task or learner reads, by those that do: sections, and some settings of shared sections.
OWN_SETTINGS = {
    "scouting": (
        *("farm", "vehicle", "sensors", "randomisation", "rewards"),
        *("reference", "shield", "observation", "least_spread", "residual"),
        *(
            f"env.{name}"
            for name in EnvSettings.__struct_fields__
            if name not in ("num_envs", "workers", *GYM)
        ),
        *("validation.transits", "validation.missions"),
    ),
    "slalom": ("slalom",),
    "urban": ("logs", "urban", "validation.tracks"),
    "gym": (*(f"env.{name}" for name in GYM), "validation.episodes"),
    "ppo": ("ppo", "corrections", "observation", "least_spread", "residual", "ranks"),
    "dagger": ("dagger",),
    "urban_driver": ("urban_driver",),
}

Width = Annotated[int, Meta(ge=1, le=4096)]


class BudgetSettings(Section, frozen=True):
    max_env_steps: Annotated[Whole, means_for_now("Finish after this many steps in all; 0 for no limit")] = (
        2 * 10**9
    )
    max_minutes: Annotated[
        NonNegative, means_for_now("Finish after this much training in all; 0 for no limit")
    ] = 0.0


class NetworkSettings(Section, frozen=True):
    kind: Annotated[
        Literal["compact", "conv"], means_for_good("`compact`, an MLP, or `conv`, which is for GPUs")
    ] = "compact"
    hidden: Annotated[
        tuple[Width, ...],
        Meta(min_length=1, max_length=8),
        means_for_good("Widths of a compact actor and critic, or of Urban Driver's MLP"),
    ] = (64, 64)
    amp_bf16: Annotated[bool, means("Train in bfloat16 where the hardware has it")] = True


class PpoSettings(Section, frozen=True):
    rollout_steps: Annotated[Count, means("Steps of each vehicle for an update")] = 64
    epochs: Annotated[Count, means_for_now("Passes over a rollout")] = 4
    minibatches: Annotated[Count, means_for_now("Gradient steps in a pass")] = 8
    gamma: Annotated[float, Meta(gt=0, lt=1), means("Discount for each step")] = 0.995
    gae_lambda: Annotated[Share, means_for_now("Trace decay of the advantage estimate")] = 0.95
    learning_rate: Annotated[Positive, means_for_now("Adam's learning rate at the start")] = 3e-4
    final_learning_rate_share: Annotated[
        Share, means_for_now("It falls linearly to this share of itself")
    ] = 0.1
    schedule_env_steps: Annotated[Positive, means_for_now("Over this many steps")] = 2e9
    clip: Annotated[Positive, means_for_now("Clip range of the probability ratio")] = 0.2
    value_clip: Annotated[Positive, means_for_now("Clip range of the value")] = 0.2
    value_weight: Annotated[NonNegative, means_for_now("Weight of the value loss")] = 0.5
    entropy_weight: Annotated[NonNegative, means_for_now("Weight of the entropy bonus")] = 0.001
    max_grad_norm: Annotated[Positive, means_for_now("The gradient's norm is clipped here")] = 0.5
    clip_apart: Annotated[bool, means_for_now("Clip the actor's and the critic's gradients apart")] = False
    kl_stop: Annotated[NonNegative, means_for_now("End an update at this approximate KL; 0 for never")] = 1.0


class CorrectionSettings(Section, frozen=True):
    imitation_weight: Annotated[NonNegative, means("Weight of the loss on people's labels; 0 for none")] = 6.0
    tolerance: Annotated[
        Positive, means("Trust falls by e for this much less scaled return than expected")
    ] = 0.03
    least_trust: Annotated[Share, means("The share of the weight that any labels keep")] = 0.01
    batch: Annotated[Count, means("Labels in each gradient step")] = 256
    practice_share: Annotated[
        float, Meta(ge=0, le=0.9), means("The most of the vehicles that practise corrected situations")
    ] = 0.25
    practice_s: Annotated[Positive, means("How long a situation is driven, in practice and in `assess`")] = (
        15.0
    )
    practice_half_life: Annotated[
        Positive, means("A situation is practised half as much after this many updates")
    ] = 1000.0


class ValidationSettings(Section, frozen=True):
    every_updates: Annotated[
        Count, means_for_now("Validate this often, and at the end of a stage or run")
    ] = 100
    transits: Annotated[int, Meta(ge=1, le=50_000), means("Transits in a transit stage's validation")] = 64
    missions: Annotated[int, Meta(ge=1, le=2000), means("The most missions of several fields in one")] = 24
    tracks: Annotated[int, Meta(ge=1, le=50_000), means("The most logged tracks in one")] = 256
    episodes: Annotated[int, Meta(ge=1, le=10_000), means("Episodes of a Gymnasium environment in one")] = 16


class CheckpointSettings(Section, frozen=True):
    every_updates: Annotated[
        Count, means_for_now("Save this often, and at each pause, stop and new stage")
    ] = 25
    keep: Annotated[int, Meta(ge=2, le=100_000), means_for_now("How many of the newest checkpoints stay")] = 5


class RecoverySettings(Section, frozen=True):
    restarts: Annotated[
        int, Meta(ge=0, le=1000), means("A trainer that crashes or hangs is restarted this many times")
    ] = 3
    hang_s: Annotated[
        float, Meta(ge=2, le=86_400), means("A silent trainer hangs after this; if it is busy, 30 times this")
    ] = 60.0


class Config(Section, frozen=True):
    task: Annotated[
        Literal["scouting", "slalom", "urban", "gym"],
        means_for_good("`scouting`, `slalom`, `urban` or `gym`"),
    ] = "scouting"
    learner: Annotated[
        Literal["ppo", "dagger", "urban_driver"],
        means_for_good("`ppo`; `dagger`, from labels; `urban_driver`, from logs"),
    ] = "ppo"
    seed: Annotated[Whole, means_for_good("Seeds the weights, the episodes and the exploration")] = 1
    device: Annotated[
        str, Meta(pattern=r"\A(auto|cpu|cuda(:\d+)?)\Z"), means("`cpu`, `cuda`, `cuda:N`, or `auto`")
    ] = "auto"
    budget: BudgetSettings = BudgetSettings()
    farm: Annotated[FarmSettings, means_for_good("The map")] = FarmSettings()
    env: EnvSettings = EnvSettings()
    vehicle: VehicleSettings = VehicleSettings()
    sensors: SensorSettings = SensorSettings()
    randomisation: RandomisationSettings = RandomisationSettings()
    rewards: RewardSettings = RewardSettings()
    reference: ReferenceSettings = ReferenceSettings()
    shield: ShieldSettings = ShieldSettings()
    observation: ObservationSettings = ObservationSettings()
    least_spread: Annotated[LeastSpreadSettings, means_for_good("How PPO scales its inputs")] = (
        LeastSpreadSettings()
    )
    residual: ResidualSettings = ResidualSettings()
    slalom: SlalomSettings = SlalomSettings()
    logs: Annotated[LogSettings, means_for_good("The driving logs")] = LogSettings()
    urban: Annotated[UrbanSettings, means_for_good("What the ego sees")] = UrbanSettings()
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()
    corrections: Annotated[CorrectionSettings, means_for_now("Learning from people")] = CorrectionSettings()
    ranks: RankSettings = RankSettings()
    dagger: DaggerSettings = DaggerSettings()
    urban_driver: UrbanDriverSettings = UrbanDriverSettings()
    curriculum: CurriculumSettings = CurriculumSettings()
    validation: ValidationSettings = ValidationSettings()
    checkpoints: CheckpointSettings = CheckpointSettings()
    recovery: RecoverySettings = RecoverySettings()

    def unused(self) -> list[str]:
        owners = sorted(OWN_SETTINGS.keys() - {self.task, self.learner})
        keys = [key for owner in owners for key in OWN_SETTINGS[owner]]
        return keys + ["curriculum", "network.amp_bf16"] * (self.learner == "urban_driver")

    def __post_init__(self) -> None:
        if (self.task == "urban") != (self.learner == "urban_driver"):
            raise ValueError(
                "the task urban and the learner urban_driver go together; use --config urban_driver"
            )
        if self.task == "gym" and self.learner != "ppo":
            raise ValueError("a Gymnasium environment has no reference driver; use --config ppo_gym")
        for key in self.unused():
            section, _, name = key.partition(".")
            given, usual = (section_of := getattr(self, section)), type(section_of)()
            if getattr(given, name, given) != getattr(usual, name, usual):
                raise ValueError(
                    f"{self.learner} on {self.task} has no use for {key}{'.*' * (not name)}; leave it out"
                )
        if self.dagger.labeller == "simulated_pair" and self.task != "slalom":
            raise ValueError("simulated_pair needs a task with two routes, such as the slalom")
        if self.network.kind == "conv" and (self.task, self.learner) != ("scouting", "ppo"):
            raise ValueError("network.kind = conv is for PPO on scouting")
        if self.network.kind == "conv" and self.network.hidden != NetworkSettings().hidden:
            raise ValueError("the conv network has fixed widths; leave network.hidden out")
        if self.env.rewards == "residual" and (self.task, self.learner) != ("scouting", "ppo"):
            raise ValueError("env.rewards = residual is for PPO on scouting")
        if self.learner == "ppo":
            self._check_ppo()

    def _check_ppo(self) -> None:
        if self.env.num_envs % self.ranks.size:
            raise ValueError(f"env.num_envs must divide evenly among the {self.ranks.size} ranks")
        samples = self.env.num_envs // self.ranks.size * self.ppo.rollout_steps
        if not 2 * self.ppo.minibatches <= samples <= MAX_ROLLOUT_SAMPLES:
            raise ValueError(
                f"env.num_envs times ppo.rollout_steps is {samples:,} a rank; it must be at least twice "
                f"ppo.minibatches and at most {MAX_ROLLOUT_SAMPLES:,}"
            )
        if self.task == "scouting" and self.env.rewards != "v1":
            self._check_rewards()

    def _check_rewards(self) -> None:
        rewards, is_residual = self.rewards, self.env.rewards == "residual"
        if is_residual and rewards.gamma != self.ppo.gamma:
            raise ValueError(
                f"rewards.gamma is {rewards.gamma:g} and ppo.gamma is {self.ppo.gamma:g}, so the shaping "
                "term would change what is best. Make them equal"
            )
        worst_future = (rewards.floor + is_residual * rewards.shield) / (1 - self.ppo.gamma)
        penalties = {"rewards.failure": rewards.failure, "rewards.collision": rewards.collision}
        penalties |= {"env.stall_penalty": self.env.stall_penalty} if self.env.stall_s else {}
        if cheap := [key for key, penalty in penalties.items() if penalty < worst_future]:
            step = "(rewards.floor + rewards.shield)" if is_residual else "rewards.floor"
            raise ValueError(
                f"failing would pay: a failure costs {min(penalties.values()):g}, but driving on can cost "
                f"{step} / (1 - ppo.gamma) = {worst_future:g}. Raise {' and '.join(cheap)}, "
                "or lower rewards.floor"
            )
