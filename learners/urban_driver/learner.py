"""Urban Driver under the trainer loop. An update is some gradient steps, and then some episodes to watch."""

import math
from collections.abc import Generator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from acres_rl.learners import hardware
from acres_rl.learners.adam import Adam
from acres_rl.learners.chunks import summed_in_chunks
from acres_rl.learners.corrections import Correction, Harvest
from acres_rl.learners.curriculum import Curriculum
from acres_rl.learners.layers import check_finite
from acres_rl.learners.learner import Clock, Scalars, State
from acres_rl.learners.scalars import episode_scalar_names, episode_scalars
from acres_rl.learners.snapshots import frozen
from acres_rl.learners.urban_driver.driver import UrbanDriver
from acres_rl.learners.urban_driver.network import UrbanNetwork
from acres_rl.learners.urban_driver.unroll import Costs, costs_of, unroll
from acres_rl.learners.urban_driver.windows import Windows, draw_windows
from acres_rl.protocol.errors import NotFiniteError
from acres_rl.protocol.settings.stages import CurriculumSettings, StageSettings
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation
from acres_rl.sim.recorder import Mishap, Recorder
from acres_rl.sim.task import Outcomes
from acres_rl.sim.urban.simulator import Hand
from acres_rl.sim.urban.task import UrbanTask
from acres_rl.sim.urban.traffic import Traffic, traffic_of
from acres_rl.sim.workers import Workers

ONE_STAGE = CurriculumSettings(stages=(StageSettings("logs"),))
LOSSES = tuple(f"losses/{name}" for name in (*Costs._fields, "grad_norm"))
# The learning rate rises over this share of its schedule, and then falls as a cosine to this share of itself.
WARMING_SHARE, FINAL_SHARE = 0.03, 0.02


class UrbanLearner:
    def __init__(self, task: UrbanTask, config: Config, workers: Workers, clock: Clock) -> None:
        hardware.use_single_threaded_operators()
        self._task, self._config, self._workers, self._clock = task, config, workers, clock
        self._device = hardware.choose_device(config)
        self.network = UrbanNetwork(config).to(self._device)
        self._parameters = list(self.network.parameters())
        self._adam = Adam(self._parameters)
        self.curriculum = Curriculum(ONE_STAGE, task.spec)
        self.scalar_names: tuple[str, ...] = (
            *episode_scalar_names(task.spec),
            *LOSSES,
            "charts/learning_rate",
            *(f"time/{name}_s" for name in ("reading", "update", "episodes")),
        )
        self._mishaps: list[Mishap] = []

    def rest(self) -> None:
        return None

    def round(self) -> None:
        return None

    def update(self, index: int) -> Generator[None, None, Scalars]:
        random, times = np.random.default_rng((self._config.seed, index)), [self._clock()]
        hand = self._task.deal(random)
        times.append(self._clock())
        scalars, env_steps = yield from self._learn(hand, random)
        times.append(self._clock())
        check_finite(self.network)
        outcomes = yield from self._watch(hand, random)
        times.append(self._clock())
        self.curriculum.record(outcomes, env_steps)
        return {
            **episode_scalars(self._task.spec, outcomes, self.curriculum),
            **scalars,
            **dict(zip(self.scalar_names[-3:], np.diff(times).tolist())),
        }

    def _learn(self, hand: Hand, random: np.random.Generator) -> Generator[None, None, tuple[Scalars, int]]:
        """Takes an update's gradient steps. Gives their scalars, and how many steps were unrolled."""
        settings, env_steps, history = self._config.urban_driver, 0, []
        mirrored = [log.mirrored() for log in hand.logs] if settings.mirror else []
        traffic = traffic_of([*hand.logs, *mirrored])
        for _ in range(settings.gradient_steps):
            windows = draw_windows(traffic, settings, random)
            env_steps += windows.target_places.size
            costs = yield from self._backward(traffic, windows)
            norm = float(
                torch.nn.utils.clip_grad_norm_(self._parameters, settings.max_grad_norm, foreach=True)
            )
            if not math.isfinite(norm):
                raise NotFiniteError("a gradient")
            rate = settings.learning_rate * _share(
                (self.curriculum.env_steps + env_steps) / settings.schedule_env_steps
            )
            self._adam.step(rate, settings.weight_decay)
            history.append([*costs, norm])
            yield
        return {
            **dict(zip(LOSSES, np.mean(history, axis=0).tolist())),
            "charts/learning_rate": rate,
        }, env_steps

    def enter_stage(self, index: int) -> None:
        self.curriculum.enter(index)

    def configure(self, config: Config) -> None:
        self._config = config

    def learn_from(self, corrections: Sequence[Correction]) -> None:
        """Nobody takes the wheel among logged traffic, so there are none."""

    def harvest(self) -> list[Harvest]:
        return []

    def mishaps(self) -> list[Mishap]:
        return self._mishaps

    def driver(self) -> UrbanDriver:
        return UrbanDriver(self._config, self.network.state_dict(), device=self._device)

    def state(self) -> State:
        state: State = frozen(
            {
                "policy": self.network.state_dict(),
                "adam": self._adam.state(),
                "curriculum": self.curriculum.state(),
            }
        )
        return state

    def restore(self, state: State) -> bool:
        self.inherit(self._config, state)
        self.curriculum.restore(state["curriculum"])
        return True

    def start_afresh(self, update: int) -> bool:
        """Each update draws its own starts."""
        return True

    def inherit(self, parent: Config, state: State) -> None:
        self.network.load_state_dict(state["policy"])
        self._adam.restore(state["adam"])

    def _backward(self, traffic: Traffic, windows: Windows) -> Generator[None, None, list[float]]:
        """Sets the gradients, and gives the costs. The chunks do not depend on the workers."""
        count = len(windows.frames)
        parts = np.array_split(np.arange(count), self.network.parts_for(count))
        work = partial(self._gradients, traffic, count)
        *gradients, costs = yield from summed_in_chunks(
            work, list(map(windows.part, parts)), self._workers, 1
        )
        for parameter, gradient in zip(self._parameters, gradients):
            parameter.grad = gradient.contiguous()
        return list(costs.tolist())

    def _gradients(self, traffic: Traffic, count: int, windows: Windows) -> list[Tensor]:
        starts = torch.from_numpy(windows.trails).to(self._device, torch.complex64)
        costs = costs_of(
            unroll(self.network, traffic, windows, starts, self._config), traffic, windows, self._config
        )
        gradients = torch.autograd.grad(costs.total / count, self._parameters)
        return [*gradients, torch.stack(costs).detach() / count]

    def _watch(self, hand: Hand, random: np.random.Generator) -> Generator[None, None, Outcomes]:
        """Unrolls are too short to show how the policy drives, so whole tracks give the endings."""
        simulator = self._task.trial(hand, self._config.env.num_envs, random)
        recorder = Recorder(simulator)
        for actions, transition in evaluation.steps_to_the_end(simulator, self.driver(), recorder.restarted):
            recorder.record(actions, transition)
            yield
        self._mishaps = recorder.take()
        return simulator.outcomes(simulator.state)


def _share(elapsed: float) -> float:
    falling = (1 + math.cos(math.pi * min(elapsed, 1))) / 2
    return min(elapsed / WARMING_SHARE, 1) * (FINAL_SHARE + (1 - FINAL_SHARE) * falling)
