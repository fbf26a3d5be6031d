"""What a scouting row refers to. With it, a snapshot opens in any stage, whatever its routes."""

import msgspec
import numpy as np

from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.paths import Course
from acres_rl.sim.scouting.state import Rules
from acres_rl.sim.snapshots import Snapshot

POINT = np.dtype("<f8")


class Context(msgspec.Struct):
    """`farm` is the farm's digest; the next three are the course."""

    farm: str
    name: str
    points: bytes
    is_loop: bool
    rules: Rules

    @classmethod
    def of(cls, farm: Farm, course: Course, rules: Rules) -> "Context":
        return cls(farm.digest, course.name, course.points.astype(POINT).tobytes(), course.is_loop, rules)

    @classmethod
    def unpacked(cls, snapshot: Snapshot) -> "Context":
        return msgspec.msgpack.decode(snapshot.context, type=cls)

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def course(self) -> Course:
        return Course(self.name, np.frombuffer(self.points, POINT).reshape(-1, 2), self.is_loop)
