"""What more may be asked of a task whose world reacts: to train in it, and to steer in it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from acres_rl.protocol.driving import NO_WHEEL
from acres_rl.protocol.errors import bad_input
from acres_rl.protocol.scene import Point
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.snapshots import Snapshot
from acres_rl.sim.task import Batch, Driver, Seat, Simulator, Task


class TrainingSimulator(Simulator, Protocol):
    """Its episodes are drawn at random, and can start from snapshots."""

    fingerprint: str
    """Rows fit any simulator with the same fingerprint, unless it is empty."""

    def seed(self, seed: tuple[int, ...]) -> None:
        """Gives each environment a new random stream."""

    def parts(self, shares: Sequence[slice]) -> Sequence[Batch]:
        """Gives views of the slots that threads can step at once, or none if it is not worth it."""

    def alone(self, rows: Rows) -> Rows:
        """Gives one episode's rows as they would be in the simulator that its snapshot opens in."""

    def host(self, snapshots: Sequence[Snapshot]) -> None:
        """Makes snapshots of any stage the guests. Slots that hold earlier guests must be reset."""

    def visit(self, slots: Integers, guests: Integers) -> None:
        """Starts slots from guests, with new random draws from there on."""


class Cab(Seat, Protocol):
    """A seat with controls. A command is one number for each."""

    def action_for(self, command: Sequence[float]) -> Floats: ...

    def command_for(self, action: Floats) -> list[float]: ...

    def taken(self) -> Floats:
        """Gives the last action as it was taken. From a person, that action would give the same state."""

    def arc(self, command: Sequence[float]) -> list[Point]:
        """Gives the way that the vehicle would go under a command."""


class Margins(NamedTuple):
    """Distances from the path: a person hands back when it is near, and takes over when it is astray."""

    near_m: float
    astray_m: float
    lost_m: float


class Tutor(Protocol):
    """What imitation asks about one simulator's episodes. A task has one way or more to drive them."""

    margins: Margins

    @property
    def drivers(self) -> Sequence[Driver]:
        """A reference driver for each way."""

    def deviation_m(self) -> Floats:
        """Gives how far each vehicle is to the left of each way's path: (ways, environments)."""

    def push(self, metres: Floats) -> None:
        """Moves each vehicle to its left. It has noticed by the end of the next step."""

    def step_limits(self) -> Integers: ...


class TrainingTask(Task, Protocol):
    def training(self, stage: StageSettings, count: int) -> TrainingSimulator:
        """Gives environments that draw their episodes at random."""

    def owns(self, snapshot: Snapshot) -> bool:
        """Tells whether a snapshot was taken on this task's data. A fork may have other data."""


class SteeredTask(TrainingTask, Protocol):
    def reopen(self, snapshots: Sequence[Snapshot], count: int) -> TrainingSimulator:
        """Gives `count` environments that host the snapshots, under the rules that the last was taken in."""

    def cab(self, snapshot: Snapshot) -> Cab: ...

    def tutor(self, simulator: Simulator) -> Tutor: ...

    def reference_driver(self) -> Driver: ...


def steered(task: Task) -> SteeredTask:
    """A task says that it can be steered by declaring controls."""
    if not task.spec.controls:
        raise bad_input(NO_WHEEL)
    return cast(SteeredTask, task)


def cab_of(seat: Seat) -> Cab | None:
    return cast(Cab, seat) if seat.simulator.spec.controls else None
