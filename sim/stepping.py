"""The one stepping loop. It alone resets, and it hands on the true final observation."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from acres_rl.protocol.errors import NotFiniteError
from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.kernels import allocating_kernel
from acres_rl.sim.records import as_bytes
from acres_rl.sim.task import NOT_ENDED, Batch


class Transition(NamedTuple):
    """One step of a batch. The final observations and rows are those of the slots in `ended`."""

    terms: Floats
    ending: Integers
    ended: Integers
    final_observation: Floats
    final_rows: Rows


def blank_step(batch: Batch, actions: Floats) -> tuple[Floats, Floats, Integers]:
    """Gives a kernel its checked actions, and the reward terms and ending codes to fill."""
    actions, count, spec = np.ascontiguousarray(actions, np.float32), len(batch.state), batch.spec
    if actions.shape != (count, len(spec.actions)):
        raise ValueError(f"Expected actions of shape {count, len(spec.actions)}, not {actions.shape}.")
    return actions, np.zeros((count, len(spec.reward_terms)), np.float32), _none_ended(count).copy()


@lru_cache(16)
def _none_ended(count: int) -> Integers:
    return np.full(count, NOT_ENDED)


def begin(batch: Batch) -> None:
    batch.reset(np.arange(len(batch.state)))
    _check_observation(batch, batch.observation)


def advance(batch: Batch, actions: Floats, restart: bool = True, by_person: bool = False) -> Transition:
    """Takes one step. With `restart`, each episode that ends is followed at once by a new one."""
    terms, ending = batch.step(actions, by_person)
    is_finite, ended, final_observation = _survey(batch.observation, terms, ending)
    if not is_finite:
        _check_observation(batch, batch.observation)
        term = batch.spec.reward_terms[np.isfinite(terms).all(axis=0).argmin()]
        raise NotFiniteError(f"the reward term `{term.name}`")
    final_rows = (
        np.frombuffer(as_bytes(batch.state)[ended], batch.state.dtype) if len(ended) else batch.state[:0]
    )
    if restart and len(ended):
        batch.reset(ended)
        _check_observation(batch, batch.observation[ended])
    return Transition(terms, ending, ended, final_observation, final_rows)


@allocating_kernel
def _survey(observation: Floats, terms: Floats, ending: Integers) -> tuple[bool, Integers, Floats]:
    """Is one call in place of six of numpy's, which would take as long as stepping ten environments."""
    faults = 0
    for numbers in (observation.ravel(), terms.ravel()):
        for index in range(len(numbers)):
            faults += not abs(numbers[index]) < np.float32(np.inf)
    ended = np.flatnonzero(ending != NOT_ENDED)
    return faults == 0, ended, observation[ended]


def _check_observation(batch: Batch, observation: Floats) -> None:
    if not (finite := np.isfinite(observation)).all():
        spec = batch.spec
        name = next(one.name for one in spec.observation if not finite[:, spec.columns(one.name)].all())
        raise NotFiniteError(f"the observation `{name}`")
