"""PPO with a curriculum."""

from collections.abc import Generator, Sequence

import numpy as np
import torch

from acres_rl.learners import hardware
from acres_rl.learners.corrections import Correction, Harvest
from acres_rl.learners.curriculum import Curriculum
from acres_rl.learners.dagger.pupil import as_actor
from acres_rl.learners.layers import check_finite
from acres_rl.learners.learner import Clock, Scalars, State
from acres_rl.learners.networks import network_for
from acres_rl.learners.normalisers import RewardScaler
from acres_rl.learners.policy import PolicyDriver
from acres_rl.learners.ppo import imitation, optimisation
from acres_rl.learners.ppo.imitation import Imitation
from acres_rl.learners.ppo.losses import DIAGNOSTICS, Samples
from acres_rl.learners.ppo.passes import passes_for
from acres_rl.learners.ppo.rollout import Rollout
from acres_rl.learners.ppo.weights import Weights
from acres_rl.learners.practice import Practice
from acres_rl.learners.scalars import (
    episode_scalar_names,
    episode_scalars,
    rehearsal_scalar_names,
    rehearsal_scalars,
)
from acres_rl.learners.snapshots import frozen, restore_simulator, simulator_state
from acres_rl.learners.team import ALONE, Team
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import stepping
from acres_rl.sim.arrays import Floats
from acres_rl.sim.recorder import Mishap
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.steered import TrainingTask, steered
from acres_rl.sim.task import OWN_STAGE, Outcomes
from acres_rl.sim.workers import Workers


class PpoLearner:
    """In a team, each has an equal share of the environments, and the first keeps the curriculum."""

    def __init__(
        self, task: TrainingTask, config: Config, workers: Workers, clock: Clock, team: Team = ALONE
    ) -> None:
        hardware.use_single_threaded_operators()
        self._device = hardware.choose_device(config)
        wants_bfloat16 = config.network.amp_bf16 and not (
            hardware.is_small(config) and self._device.type == "cpu"
        )
        precision = hardware.choose_precision(self._device, wants_bfloat16)
        self._task, self._config, self._workers, self._clock = task, config, workers, clock
        self._team, self._count = team, config.env.num_envs // team.size
        self.network = network_for(task.spec, config, precision).to(self._device)
        self.curriculum = Curriculum(config.curriculum, task.spec)
        self._weights = Weights(self.network, len(DIAGNOSTICS))
        self._optimisation = optimisation.Optimisation(
            self._weights, self.network.overreach, config.ppo, workers, team
        )
        self._scaler = RewardScaler(self._count, config.ppo.gamma, team)
        self.scalar_names: tuple[str, ...] = (
            *episode_scalar_names(task.spec),
            *rehearsal_scalar_names(config.curriculum),
            "curriculum/value_warmup",
            *(f"reward_step/{term.name}" for term in task.spec.reward_terms),
            *optimisation.SCALAR_NAMES,
            "losses/explained_variance",
            *imitation.SCALAR_NAMES,
            "corrections/practising",
            *(f"charts/action_std_{axis.name}" for axis in task.spec.actions),
            *(f"charts/{name}" for name in ("learning_rate", "reward_scale", "value_mean")),
            *(f"time/{name}_s" for name in ("rollout", "env", "update")),
        )
        self._corrections: Sequence[Correction] = ()
        self._imitation = self._imitation_of(())
        self._drives_already = config.residual.enabled
        self._begin_stage()

    def rest(self) -> None:
        return None

    def round(self) -> None:
        return None

    def update(self, index: int) -> Generator[None, None, Scalars]:
        settings, rollout = self._config.ppo, self._rollout
        # Seeding by the update leaves no generator to save.
        random = np.random.default_rng((self._config.seed, index, self._team.rank))
        began = self._clock()
        self.network.begin(torch.from_numpy(self._simulator.observation).to(self._device), self._team)
        corrections = self._config.corrections
        rollout.restarted(self._practice.deal(index, corrections, random))
        taught = self._imitation.prepare(corrections, self._scaler.scale)
        log_deviation = self.network.log_deviation.detach().cpu().numpy()
        noise = random.standard_normal(rollout.shape, np.float32) * np.exp(log_deviation)
        yield from rollout.collect(self._law, noise, self._clock, self._practice.slots)
        collected = self._clock()

        samples = rollout.samples(self._scaler, settings, log_deviation)
        elapsed = min(self.curriculum.env_steps / settings.schedule_env_steps, 1.0)
        learning_rate = settings.learning_rate * (1 - elapsed * (1 - settings.final_learning_rate_share))
        warming = self._is_warming()
        losses = yield from self._optimisation.run(
            self._passes, samples, self._imitation, learning_rate, warming, random
        )
        self.network.include(torch.from_numpy(rollout.observations()).to(self._device), self._team)
        check_finite(self.network)

        outcomes = Outcomes(*map(np.concatenate, zip(*self._team.gathered(rollout.outcomes(), Outcomes))))
        own = outcomes.of_stage(OWN_STAGE)
        self.curriculum.record(own, self._team.size * len(samples.sample))
        return {
            **episode_scalars(self._task.spec, own, self.curriculum),
            **rehearsal_scalars(self._task.spec, outcomes),
            "curriculum/value_warmup": float(warming),
            **losses,
            **taught,
            **({"corrections/practising": self._practice.slots} if taught else {}),
            **self._charts(rollout.terms, samples),
            "charts/learning_rate": learning_rate,
            "time/rollout_s": collected - began,
            "time/env_s": rollout.env_s,
            "time/update_s": self._clock() - collected,
        }

    def enter_stage(self, index: int) -> None:
        self.curriculum.enter(index)
        self._begin_stage()

    def configure(self, config: Config) -> None:
        self._config, self._optimisation.settings = config, config.ppo
        self.curriculum.configure(config.curriculum)

    def learn_from(self, corrections: Sequence[Correction]) -> None:
        self._corrections = corrections
        # Trust comes from what a label earned, and a replay's label earned nothing.
        driven = [correction for correction in corrections if not correction.take.replay]
        if self._task.spec.crop:
            # The crop of a label from another farm would be cut from the wrong map.
            driven = [correction for correction in driven if self._task.owns(correction.situation)]
        self._imitation = self._imitation_of(driven)
        self._rollout.restarted(self._practice.choose(corrections))

    def harvest(self) -> list[Harvest]:
        return []

    def mishaps(self) -> list[Mishap]:
        return self._rollout.mishaps()

    def driver(self) -> PolicyDriver:
        return PolicyDriver(self._task.spec, self._config, self.network.state_dict(), device=self._device)

    def state(self) -> State:
        state: State = frozen(
            {
                "policy": self.network.state_dict(),
                "adam": self._optimisation.adam.state(),
                "reward_moments": self._scaler.moments.state_dict(),
                "discounted_returns": self._scaler.returns,
                "curriculum": self.curriculum.state(),
                "practising": self._practice.slots,
                "drives_already": self._drives_already,
                "simulator": simulator_state(self._simulator),
            }
        )
        return state

    def restore(self, state: State) -> bool:
        self.inherit(self._config, state)
        self._drives_already, stage = state["drives_already"], self.curriculum.index
        self.curriculum.restore(state["curriculum"])
        if self.curriculum.index != stage:
            self._begin_stage()
        if restore_simulator(self._simulator, state["simulator"]):
            self._scaler.returns = state["discounted_returns"].numpy()
            self._practice.slots = state["practising"]
            self._rollout.restarted(np.arange(len(self._simulator.state)))
            return True
        self._begin_episodes()
        return False

    def start_afresh(self, update: int) -> bool:
        self._begin_episodes(update)
        return True

    def inherit(self, parent: Config, state: State) -> None:
        if parent.learner == "dagger":
            self.network.start_from(as_actor(steered(self._task), parent, state["policy"], self._config))
            self._drives_already = True
            return
        self.network.load_state_dict(state["policy"])
        self._optimisation.adam.restore(state["adam"])
        self._scaler.moments.load_state_dict(state["reward_moments"])

    @property
    def _law(self) -> ActionLaw:
        return ActionLaw.of(self._task.spec, self._config.residual, float(self.network.overreach))

    def _imitation_of(self, corrections: Sequence[Correction]) -> Imitation:
        return Imitation(self.network, self._task.spec, self._law, corrections, self._config.ppo.gamma)

    def _is_warming(self) -> bool:
        """A new policy has nothing to lose to a wrong critic, so only one that can drive waits for it."""
        can_drive = self._drives_already or self.curriculum.index > 0
        return can_drive and self.curriculum.stage_env_steps < self._config.curriculum.value_warmup_env_steps

    def _begin_stage(self) -> None:
        self._simulator = self._task.training(self.curriculum.stage, self._count)
        steps, observation = self._config.ppo.rollout_steps, self._simulator.observation
        self._passes = passes_for(
            self.network, self._weights, observation, steps * self._count, self._workers
        )
        self._rollout = Rollout(self._passes, self._simulator, steps, self._workers)
        self._practice = Practice(self._task, self._simulator, steps)
        self._practice.choose(self._corrections)
        self._begin_episodes()

    def _begin_episodes(self, *salt: int) -> None:
        self._simulator.seed(
            (self._config.seed, self.curriculum.index, self.curriculum.env_steps, self._team.rank, *salt)
        )
        stepping.begin(self._simulator)
        self._practice.slots = 0
        self._rollout.restarted(np.arange(len(self._simulator.state)))
        self._scaler.returns = np.zeros_like(self._scaler.returns)

    def _charts(self, terms: Floats, samples: Samples) -> Scalars:
        spec = self._task.spec
        step_means = terms.mean(axis=0).mean(axis=0).tolist()
        deviations = self.network.log_deviation.exp().tolist()
        return {
            **{f"reward_step/{term.name}": mean for term, mean in zip(spec.reward_terms, step_means)},
            **{f"charts/action_std_{axis.name}": value for axis, value in zip(spec.actions, deviations)},
            "losses/explained_variance": float(1 - samples.advantage.var() / (samples.target.var() + 1e-12)),
            "charts/reward_scale": self._scaler.scale,
            "charts/value_mean": float(samples.value.mean()),
        }
