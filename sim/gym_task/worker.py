"""A worker process, which holds some of the environments. It loads neither numba nor torch."""

import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from acres_rl.protocol.lifeline import end_with_the_parent
from acres_rl.sim.arrays import Floats, Integers

USUAL_MAX_STEPS = 1000
GOES_ON, SUCCESS, TERMINATED, TRUNCATED, WORKER_LOST = range(-1, 4)


class Recipe(NamedTuple):
    gym_id: str
    path: str
    max_steps: int


class Sizes(NamedTuple):
    observation: int
    action: int
    max_steps: int


class Stepped(NamedTuple):
    observation: Floats
    reward: Floats
    ending: Integers


class Fault(NamedTuple):
    message: str
    trace: str


def spanning(bounds: spaces.Box, actions: Floats) -> Floats:
    """Turns rows of actions in [-1, 1] into an environment's own."""
    low, high = bounds.low, bounds.high
    shares = (actions.reshape(-1, *low.shape) + 1) / 2
    spanned: Floats = (low + shares * (high - low)).clip(low, high).astype(low.dtype)
    return spanned


class Environments:
    """Observations are flattened."""

    def __init__(self, recipe: Recipe, count: int) -> None:
        sys.path[:0] = [recipe.path] * bool(recipe.path)
        self._all = [_made(recipe) for _ in range(count)]
        first = self._all[0]
        self._seen, acting = first.observation_space, first.action_space
        if not (isinstance(acting, spaces.Box) and acting.is_bounded() and acting.dtype.kind == "f"):
            raise TypeError(f"its actions are {acting}, and ACRES needs a Box of floats with finite bounds")
        self._acting, self._begun = acting, np.zeros(count, bool)
        limit = (first.spec and first.spec.max_episode_steps) or USUAL_MAX_STEPS
        self.sizes = Sizes(spaces.flatdim(self._seen), acting.low.size, limit)

    def reset(self, slots: Integers, seeds: Integers) -> Floats:
        self._begun[slots] = True
        return self._flat([self._all[slot].reset(seed=seed)[0] for slot, seed in zip(slots, seeds.tolist())])

    def step(self, slots: Integers, actions: Floats) -> Stepped:
        seen, rewards, endings = zip(*map(self._step, slots.tolist(), spanning(self._acting, actions)))
        return Stepped(self._flat(seen), np.array(rewards, np.float32).reshape(len(slots)), np.array(endings))

    def _step(self, slot: int, action: Floats) -> tuple[Any, Any, int]:
        if not self._begun[slot]:
            # Its episode was in the worker that this one replaces.
            return self._all[slot].reset()[0], 0.0, WORKER_LOST
        seen, reward, terminated, truncated, info = self._all[slot].step(action)
        if terminated:
            return seen, reward, SUCCESS if info.get("is_success") else TERMINATED
        return seen, reward, TRUNCATED if truncated else GOES_ON

    def _flat(self, seen: Any) -> Floats:
        rows = (
            seen if isinstance(self._seen, spaces.Box) else [spaces.flatten(self._seen, one) for one in seen]
        )
        return np.array(rows, np.float32).reshape(len(rows), self.sizes.observation)


def _made(recipe: Recipe) -> gymnasium.Env[Any, Any]:
    env = gymnasium.make(recipe.gym_id, max_episode_steps=recipe.max_steps or None)
    has_limit = env.spec and env.spec.max_episode_steps
    return env if has_limit else gymnasium.wrappers.TimeLimit(env, USUAL_MAX_STEPS)


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    end_with_the_parent()
    try:
        environments = Environments(*connection.recv())
        connection.send(environments.sizes)
        while True:
            verb, *arguments = connection.recv()
            connection.send(getattr(environments, verb)(*arguments))
    except EOFError:
        pass
    except Exception as error:
        connection.send(Fault(f"{type(error).__name__}: {error}", traceback.format_exc()))
