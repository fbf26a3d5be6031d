"""What a task declares, and what learners, evaluation and adapters may ask of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

import numpy as np

from acres_rl.protocol.controls import Control
from acres_rl.protocol.driving import Gauge
from acres_rl.protocol.scene import Pose, Scene
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim.arrays import Flags, Floats, Integers, Rows
from acres_rl.sim.snapshots import Snapshot

# An ending's code is its index in `TaskSpec.endings`.
NOT_ENDED = -1
OWN_STAGE = -1
JUDGING_SEED = (0xACE5,)


class ObservationGroup(NamedTuple):
    """`inputs_of` says which of PPO's networks read the group: `both`, the `critic` alone, or `neither`.

    An `encoder`'s group reaches both through convolutions. PPO divides each input by its deviation, but by
    no less than `least_spread`, which is one number or one for each.
    """

    name: str
    size: int
    measured: bool = True
    inputs_of: Literal["both", "critic", "encoder", "neither"] = "both"
    least_spread: float | tuple[float, ...] = 0.0


class MapCrop(NamedTuple):
    """How to cut a square of a tiled map round the observation's `pose`: x, y, cosine and sine.

    Cell (i, j) lies `ahead_m[i]` ahead and `left_m[j]` to the left. `channels` has a row for each
    class code, and code 0 is what lies off the map.
    """

    west_m: float
    south_m: float
    cell_m: float
    tile_index: Integers
    tiles: Integers
    ahead_m: Floats
    left_m: Floats
    channels: Floats


class ActionAxis(NamedTuple):
    """One number in [-1, 1], with where a new policy should start exploring it."""

    name: str
    initial_mean: float
    initial_deviation: float


class RewardTerm(NamedTuple):
    """A learner may clip only the terms that are `clippable`: the others keep failing from paying.

    One that `shapes` is the change of the potential.
    """

    name: str
    clippable: bool = True
    shapes: bool = False


class Ending(NamedTuple):
    """A `plain` one is an end that may be good or bad."""

    name: str
    kind: Literal["success", "failure", "plain", "truncation"]


@dataclass(frozen=True)
class TaskSpec:
    name: str
    step_s: float
    observation: tuple[ObservationGroup, ...]
    resolution: Mapping[int, float]
    """For the inputs that tell situations apart, by index: the difference within which they are alike."""
    actions: tuple[ActionAxis, ...]
    controls: tuple[Control, ...]
    reward_terms: tuple[RewardTerm, ...]
    endings: tuple[Ending, ...]
    measures: tuple[str, ...]
    ranking: tuple[str, ...]
    """The scores that say which of two validations is better, the most telling first. `-` means less."""
    crop: MapCrop | None = None

    @cached_property
    def observation_size(self) -> int:
        return sum(group.size for group in self.observation)

    def columns(self, group: str) -> slice:
        """Gives a group's place in the observation, which is empty if there is no such group."""
        return self._places.get(group, slice(0, 0))

    @cached_property
    def _places(self) -> dict[str, slice]:
        ends = accumulate(one.size for one in self.observation)
        return {one.name: slice(end - one.size, end) for one, end in zip(self.observation, ends)}

    def read_by(self, networks: str) -> list[int]:
        groups = (group.name for group in self.observation if group.inputs_of == networks)
        return [column for group in groups for column in range(self.observation_size)[self.columns(group)]]

    def least_spreads(self) -> Floats:
        return np.concatenate([np.broadcast_to(one.least_spread, one.size) for one in self.observation])

    @cached_property
    def has_potential(self) -> bool:
        return "potential" in self._places

    def potential(self, observation: Floats) -> Floats:
        """Gives the potential behind the reward's shaping term, which is 0 in a task without one."""
        potential: Floats = observation[:, self.columns("potential")].sum(axis=1)
        return potential

    def returns(self, terms: Floats) -> Floats:
        """Sums episodes' terms but the shaping term, whose plain sum grows with the time that they take."""
        returns: Floats = terms[:, [not term.shapes for term in self.reward_terms]].sum(axis=1)
        return returns

    def rank(self, scores: Mapping[str, float]) -> list[float]:
        return [-scores[name[1:]] if name[0] == "-" else scores[name] for name in self.ranking]

    def ends_as(self, kind: str, codes: Integers) -> Flags:
        # The last entry answers for NOT_ENDED.
        return np.array([*(ending.kind == kind for ending in self.endings), False])[codes]


class Outcomes(NamedTuple):
    """Ended episodes: `ending` and `steps` (n,), `terms` (n, reward terms), `measures` (n, measures).

    `rehearsed` (n,) is the earlier stage that an episode came from, or `OWN_STAGE`.
    """

    ending: Integers
    steps: Integers
    terms: Floats
    measures: Floats
    rehearsed: Integers

    def of_stage(self, stage: int) -> "Outcomes":
        return Outcomes(*(column[self.rehearsed == stage] for column in self))


class Batch(Protocol):
    """Environments to step. `state` is all of them, so a row copied out and back is a snapshot."""

    spec: TaskSpec
    state: Rows
    observation: Floats
    """(environments, observation size), overwritten by each call below."""

    def reset(self, slots: Integers) -> None:
        """Starts new episodes."""

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        """Advances each episode that has not ended. Returns new arrays of reward terms and ending codes."""


class Simulator(Batch, Protocol):
    def observe(self) -> None:
        """Fills `observation` from `state`, which it leaves as it is."""

    def outcomes(self, rows: Rows) -> Outcomes:
        """Reads the results from rows of ended episodes."""

    def ended_at(self, rows: Rows) -> Floats:
        """Gives the place (n, 2) that decided how each episode ended."""

    def describe(self, row: Rows) -> str:
        """Names one row's episode."""

    def snapshot(self, row: Rows) -> Snapshot:
        """Packs one row with all that it refers to."""


class Telemetry(NamedTuple):
    """What a vehicle was last commanded, its LiDAR's ranges all round, and its longitude and latitude."""

    commands: Mapping[str, float] = MappingProxyType({})
    scan_m: Sequence[float] = ()
    fix_degrees: Sequence[float] = ()


class Seat(Protocol):
    """A simulator of one vehicle, as a person watches it."""

    @property
    def simulator(self) -> Simulator: ...

    def pose(self) -> Pose: ...

    def gauges(self) -> list[Gauge]: ...

    def scene(self) -> Scene: ...

    def telemetry(self) -> Telemetry: ...


class Driver(Protocol):
    name: str

    def act(self, observation: Floats) -> Floats:
        """Maps (n, observation size) to (n, action axes)."""


class Task(Protocol):
    spec: TaskSpec

    def describe(self) -> str:
        """Says in a line what was made of the user's data."""

    def validation(self, stage: StageSettings) -> Simulator:
        """Gives one environment for each validation episode, always seeded alike."""

    def notices(self, stage: StageSettings) -> list[str]:
        """Says where the data cannot fill a stage, and what stands in."""

    def place(self, row: Rows) -> str:
        """Names the place of one row's vehicle, by which failures are grouped."""

    def cab(self, snapshot: Snapshot) -> Seat:
        """Gives a vehicle in the very state of a snapshot."""
