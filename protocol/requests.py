"""The closed set of requests. Each is one map, told apart by its `op`."""

from typing import Annotated, Any

from msgspec import Meta, Struct

PROTOCOL_VERSION = 1
MAX_WAIT_S = 3600.0

Cursor = Annotated[int, Meta(ge=0)]


class Operation(Struct, tag_field="op", forbid_unknown_fields=True, omit_defaults=True):
    """What all requests share on the wire."""


class Greet(Operation, tag="hello"):
    pass


class ListRuns(Operation, tag="list"):
    pass


class Shutdown(Operation, tag="shutdown"):
    pass


class Start(Operation, tag="start"):
    """Starts a run, or resumes it. Paths are absolute: the daemon does not know the caller's directory."""

    run: str
    config: str | None = None
    farm: str | None = None
    set: list[str] | dict[str, Any] = []
    init_from: str | None = None
    device: str | None = None
    max_env_steps: float | None = None
    max_minutes: float | None = None


class GetStatus(Operation, tag="status"):
    run: str


class Pause(Operation, tag="pause"):
    run: str


class Resume(Operation, tag="resume"):
    run: str


class Stop(Operation, tag="stop"):
    """With `now`, the trainer is killed without a checkpoint."""

    run: str
    now: bool = False


class Checkpoint(Operation, tag="checkpoint"):
    run: str


class GetMetrics(Operation, tag="metrics"):
    run: str
    names: list[str] | None = None
    since: Cursor = 0
    max_points: Annotated[int, Meta(ge=2, le=1_000_000)] = 1000


class GetEvents(Operation, tag="events"):
    since: Cursor = 0
    wait_s: Annotated[float, Meta(ge=0, le=MAX_WAIT_S)] = 0.0
    run: str | None = None


Control = Pause | Resume | Stop | Checkpoint
Change = Start | Control | Shutdown
Query = Greet | ListRuns | GetStatus | GetMetrics | GetEvents
Request = Change | Query
