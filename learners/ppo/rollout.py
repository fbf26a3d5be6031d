"""Collecting a rollout, and turning it into samples to learn from."""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from acres_rl.learners.chunks import in_chunks
from acres_rl.learners.learner import Clock
from acres_rl.learners.normalisers import RewardScaler
from acres_rl.learners.ppo.advantages import estimate_advantages
from acres_rl.learners.ppo.losses import Samples, log_densities
from acres_rl.learners.ppo.passes import Passes
from acres_rl.protocol.settings.training import PpoSettings
from acres_rl.sim import stepping
from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.recorder import Mishap, Recorder, few_of_each
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.steered import TrainingSimulator
from acres_rl.sim.task import NOT_ENDED, Batch, Outcomes
from acres_rl.sim.workers import Workers, even_slices

# Successive observations are nearly alike, so the normaliser takes every eighth.
NORMALISER_STRIDE = 8
# A lane's rows stay in a core's cache. A thread is not worth waking for fewer.
FEWEST_IN_LANE, MOST_IN_LANE = 32, 512
STEPS_BETWEEN_PAUSES = 64


class Lane:
    """Some slots that one thread drives for many steps, since threads take long to meet."""

    def __init__(self, simulator: TrainingSimulator, batch: Batch, slots: slice) -> None:
        self.batch, self.slots, self.recorder = batch, slots, Recorder(simulator, slots)
        self.endings: list[tuple[int, stepping.Transition]] = []
        self.env_s = 0.0


class Rollout:
    """Buffers of (steps, environments, ...), filled again for each update.

    They hold the policy's own samples, whatever the residual law and the shield then make of them.
    """

    def __init__(self, passes: Passes, simulator: TrainingSimulator, steps: int, workers: Workers) -> None:
        self._passes, self._simulator, self._workers = passes, simulator, workers
        count, spec = len(simulator.state), simulator.spec
        self._values, self._potentials = np.zeros((2, steps + 1, count), np.float32)
        self._means = np.empty((steps, count, len(spec.actions)), np.float32)
        self._endings = np.empty((steps, count), int)
        self.terms: Floats = np.empty((steps, count, len(spec.reward_terms)), np.float32)
        self._seen = np.empty(
            (math.ceil(steps / NORMALISER_STRIDE), *simulator.observation.shape), np.float32
        )
        threads = max(min(workers.count, count // FEWEST_IN_LANE), 1)
        shares = even_slices(count, threads * math.ceil(count / threads / MOST_IN_LANE))
        parts = None if passes.is_threaded else simulator.parts(shares)
        self._lanes = list(
            map(partial(Lane, simulator), parts or [simulator], shares if parts else [slice(0, count)])
        )
        self._stretch = STEPS_BETWEEN_PAUSES if parts else 1

    def collect(self, law: ActionLaw, noise: Floats, clock: Clock, practising: int = 0) -> Generator[None]:
        """`noise` is added to the means, in place.

        The first `practising` slots are learnt from, but their episodes say nothing of the stage.
        """
        self._law, self._samples, self._clock, self._practising = law, noise, clock, practising
        self._passes.refresh()
        for lane in self._lanes:
            lane.endings, lane.env_s = [], 0.0
        for first in range(0, len(noise), self._stretch):
            steps = range(first, min(first + self._stretch, len(noise)))
            yield from in_chunks(partial(self._drive, steps), self._lanes, lambda _: None, self._workers, 2)
            yield

    @property
    def shape(self) -> tuple[int, ...]:
        return self._means.shape

    @property
    def env_s(self) -> float:
        return sum(lane.env_s for lane in self._lanes) / min(len(self._lanes), self._workers.count)

    def restarted(self, slots: Integers) -> None:
        """Must hear of each slot whose row has changed between rollouts."""
        for lane in self._lanes if len(slots) else ():
            lane.recorder.restarted(
                slots[(lane.slots.start <= slots) & (slots < lane.slots.stop)] - lane.slots.start
            )

    def mishaps(self) -> list[Mishap]:
        return few_of_each([mishap for lane in self._lanes for mishap in lane.recorder.take()])

    def observations(self) -> Floats:
        return self._seen.reshape(-1, self._seen.shape[2])

    def outcomes(self) -> Outcomes:
        # Joined as bytes: numpy would compare the nested fields of every part.
        content = b"".join(transition.final_rows.tobytes() for transition in self._with_endings())
        rows: Rows = np.frombuffer(content, self._simulator.state.dtype)
        _, slots = np.nonzero(self._endings != NOT_ENDED)
        return self._simulator.outcomes(rows.compress(slots >= self._practising))

    def samples(self, scaler: RewardScaler, settings: PpoSettings, log_deviation: Floats) -> Samples:
        """The critic of the shaped problem is the network's value less the potential."""
        spec = self._simulator.spec
        ended, truncated = self._endings != NOT_ENDED, spec.ends_as("truncation", self._endings)
        rewards = scaler(self.terms, spec.reward_terms, ended)
        final_values = np.zeros_like(rewards)
        if truncated.any():
            final = np.concatenate([transition.final_observation for transition in self._with_endings()])
            final = final[truncated[ended]]
            final_values[truncated] = self._passes.look(final)[1] - scaler.scale * spec.potential(final)
        shaped_values = self._values - scaler.scale * self._potentials
        advantage = estimate_advantages(
            rewards, shaped_values, ended, final_values, settings.gamma, settings.gae_lambda
        ).ravel()

        value = self._values[:-1].ravel()
        sample, means = (part.reshape(len(value), -1) for part in (self._samples, self._means))
        return Samples(
            sample, log_densities(sample, means, log_deviation), value, value + advantage, advantage
        )

    def _drive(self, steps: range, lane: Lane) -> None:
        batch, slots, clock = lane.batch, lane.slots, self._clock
        for step in steps:
            if step % NORMALISER_STRIDE == 0:
                self._seen[step // NORMALISER_STRIDE, slots] = batch.observation
            self._means[step, slots] = means = self._look(step, lane)
            self._samples[step, slots] += means
            actions = self._law.command(batch.observation, np.tanh(self._samples[step, slots]))
            began = clock()
            transition = stepping.advance(batch, actions)
            lane.env_s += clock() - began
            self.terms[step, slots], self._endings[step, slots] = transition.terms, transition.ending
            lane.recorder.record(actions, transition, self._practising - slots.start)
            if len(transition.ended):
                lane.endings.append((step, transition))
        if steps.stop == len(self._means):
            self._look(steps.stop, lane)

    def _look(self, step: int, lane: Lane) -> Floats:
        observation, spec = lane.batch.observation, lane.batch.spec
        if spec.has_potential:
            self._potentials[step, lane.slots] = spec.potential(observation)
        first_row = step * len(self._simulator.state) + lane.slots.start if step < len(self._means) else None
        means, self._values[step, lane.slots] = self._passes.look(observation, first_row)
        return means

    def _with_endings(self) -> list[stepping.Transition]:
        """They are in the order of step and slot, however the lanes are cut."""
        endings = sorted((pair for lane in self._lanes for pair in lane.endings), key=lambda pair: pair[0])
        return [transition for _, transition in endings]
