"""Keeping each environment's last few seconds, so that a failure can be opened before its end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.records import as_bytes
from acres_rl.sim.stepping import Transition
from acres_rl.sim.task import Simulator

# A failure opens between (COPIES - 1) and COPIES times this before its end, or at its episode's start.
COPY_EVERY_S, COPIES = 2.0, 3
CAUGHT_PER_ENDING = 6


class Mishap(NamedTuple):
    """`actions` lead from the row `start` to the row `end`."""

    simulator: Simulator
    ending: int
    start: Rows
    actions: Floats
    end: Rows


class Recorder:
    """It only watches: nothing here changes what is learnt, so no checkpoint holds it."""

    def __init__(self, simulator: Simulator, slots: slice = slice(None)) -> None:
        """It numbers the `slots` that it watches from 0."""
        self._simulator, self._state = simulator, as_bytes(simulator.state)[slots]
        spec, count = simulator.spec, len(self._state)
        self._every = max(round(COPY_EVERY_S / spec.step_s), 1)
        self._rows = np.zeros((COPIES, *self._state.shape), np.uint8)
        self._copied_at = np.zeros((COPIES, count), int)
        self._actions = np.zeros((COPIES * self._every, count, len(spec.actions)), np.float32)
        self._fails = spec.ends_as("failure", np.arange(len(spec.endings))).tolist()
        self._step = 0
        self._caught: dict[int, list[Mishap]] = {}

    def restarted(self, slots: Integers) -> None:
        """Must hear of each slot whose row has changed other than by a recorded step."""
        self._rows[:, slots] = self._state[slots]
        self._copied_at[:, slots] = self._step

    def record(self, actions: Floats, transition: Transition, first_slot: int = 0) -> None:
        """Follows each step. Failures in slots before `first_slot` are passed over."""
        self._actions[self._step % len(self._actions)] = actions
        oldest = (self._step // self._every + 1) % COPIES
        self._step += 1
        for index, slot in enumerate(transition.ended.tolist()):
            ending = int(transition.ending[slot])
            caught = self._caught.setdefault(ending, [])
            if self._fails[ending] and slot >= first_slot and len(caught) < CAUGHT_PER_ENDING:
                start = self._rows[oldest, slot].copy().view(self._simulator.state.dtype)
                steps = np.arange(self._copied_at[oldest, slot], self._step) % len(self._actions)
                end = transition.final_rows[index : index + 1]
                caught.append(Mishap(self._simulator, ending, start, self._actions[steps, slot], end))
        if len(transition.ended):
            self.restarted(transition.ended)
        if self._step % self._every == 0:
            self._rows[oldest], self._copied_at[oldest] = self._state, self._step

    def take(self) -> list[Mishap]:
        """Hands over what has been caught since the last time: a few of each ending."""
        caught, self._caught = self._caught, {}
        return [mishap for mishaps in caught.values() for mishap in mishaps]


def few_of_each(mishaps: Sequence[Mishap]) -> list[Mishap]:
    """Thins out what several recorders have caught to as many as one would."""
    endings = dict.fromkeys(mishap.ending for mishap in mishaps)
    return [
        one
        for ending in endings
        for one in [one for one in mishaps if one.ending == ending][:CAUGHT_PER_ENDING]
    ]
