"""A batch of Gymnasium environments. Their state is in the workers, so a row is only a tally."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from acres_rl.protocol.driving import GYM_LIMITS
from acres_rl.protocol.errors import AcresError, bad_input
from acres_rl.protocol.settings.world import EnvSettings
from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.gym_task.processes import Worker
from acres_rl.sim.gym_task.worker import WORKER_LOST
from acres_rl.sim.records import Record, empty_rows
from acres_rl.sim.snapshots import Snapshot
from acres_rl.sim.stepping import blank_step
from acres_rl.sim.task import NOT_ENDED, OWN_STAGE, Batch, Outcomes, TaskSpec
from acres_rl.sim.workers import Workers

# Workers that die this often, with no episode ending in between, would never get anywhere.
MOST_DEATHS = 5


class Tally(Record):
    ending: int
    steps: int
    earned: float


def cannot_be_copied(*_: object, **__: object) -> NoReturn:
    raise bad_input(GYM_LIMITS)


class GymSimulator:
    """A worker that dies is replaced, and its episodes are cut short."""

    snapshot = alone = visit = cannot_be_copied
    fingerprint = ""

    def __init__(self, env: EnvSettings, spec: TaskSpec, count: int, workers: Workers) -> None:
        self.spec, self._env, self._deaths = spec, env, 0
        self.state = empty_rows(Tally, count)
        self.observation: Floats = np.zeros((count, spec.observation_size), np.float32)
        self._shares = workers.slices(count)
        self._workers = [Worker(env, share.stop - share.start) for share in self._shares]
        for worker in self._workers:
            worker.ready()
        self.seed((0,))

    def seed(self, seed: tuple[int, ...]) -> None:
        self._random = np.random.default_rng(seed)

    def reset(self, slots: Integers) -> None:
        seeds, unset = self._random.integers(2**31, size=len(self.state) if len(slots) else 0), slots
        while len(unset):
            lost = [unset[:0]]
            for own, seen in self._asked("reset", unset, seeds):
                if seen is None:
                    lost.append(own)
                else:
                    self.observation[own], self.state[own] = seen, (NOT_ENDED, 0, 0.0)
            unset = np.concatenate(lost)

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        actions, terms, ending = blank_step(self, actions)
        going = np.flatnonzero(self.state["ending"] == NOT_ENDED)
        for own, stepped in self._asked("step", going, np.nan_to_num(actions)):
            if stepped is None:
                ending[own] = WORKER_LOST
            else:
                self.observation[own], terms[own, 0], ending[own] = stepped
        if ((ending != NOT_ENDED) & (ending != WORKER_LOST)).any():
            self._deaths = 0
        self.state["ending"][going] = ending[going]
        self.state["steps"][going] += 1
        self.state["earned"] += terms[:, 0]
        return terms, ending

    def parts(self, shares: Sequence[slice]) -> Sequence[Batch]:
        return ()

    def observe(self) -> None:
        """The observation is kept, since it cannot be made again."""

    def host(self, snapshots: Sequence[Snapshot]) -> None:
        if snapshots:
            cannot_be_copied()

    def outcomes(self, rows: Rows) -> Outcomes:
        earned = rows["earned"][:, None].copy()
        return Outcomes(
            rows["ending"].copy(), rows["steps"].copy(), earned, earned, np.full(len(rows), OWN_STAGE)
        )

    def ended_at(self, rows: Rows) -> Floats:
        return np.zeros((len(rows), 2))

    def describe(self, row: Rows) -> str:
        return self._env.gym_id

    def _asked(self, verb: str, slots: Integers, values: Floats | Integers) -> list[tuple[Integers, Any]]:
        """Gives each worker's slots and its answer, which is None from one that had to be replaced."""
        asked = []
        for number, share in enumerate(self._shares):
            if len(own := slots[(share.start <= slots) & (slots < share.stop)]):
                self._workers[number].ask(verb, own - share.start, values[own])
                asked.append((number, own))
        return [(own, self._answer_of(number)) for number, own in asked]

    def _answer_of(self, number: int) -> Any:
        if (answer := self._workers[number].answer()) is None:
            self._deaths += 1
            if self._deaths > MOST_DEATHS * len(self._workers):
                raise AcresError(
                    "failed", f"the processes of {self._env.gym_id} keep dying before an episode ends"
                )
            self._workers[number] = Worker(self._env, self._shares[number].stop - self._shares[number].start)
            self._workers[number].ready()
        return answer
