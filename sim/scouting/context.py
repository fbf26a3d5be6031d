"""What a scouting row refers to. With it, a snapshot opens in any stage, whatever its routes."""

import msgspec
import numpy as np

from acres_rl.sim.scouting.farm.courses import Course, Leg
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.state import Rules
from acres_rl.sim.snapshots import Snapshot

POINT = np.dtype("<f4")


class Context(msgspec.Struct):
    """`farm` is the farm's digest; the next five are the course."""

    farm: str
    name: str
    points: bytes
    legs: tuple[Leg, ...]
    is_segment: bool
    moving_start: bool
    rules: Rules

    @classmethod
    def of(cls, farm: Farm, course: Course, rules: Rules) -> "Context":
        points = course.points.astype(POINT).tobytes()
        return cls(
            farm.digest, course.name, points, course.legs, course.is_segment, course.moving_start, rules
        )

    @classmethod
    def unpacked(cls, snapshot: Snapshot) -> "Context":
        return msgspec.msgpack.decode(snapshot.context, type=cls)

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def course(self) -> Course:
        points = np.frombuffer(self.points, POINT).reshape(-1, 2)
        return Course(self.name, points, self.legs, self.is_segment, self.moving_start)
