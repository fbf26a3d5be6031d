"""A built farm: plain arrays and a report, which need no geodata library."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from acres_rl.sim.arrays import Flags, Integers
from acres_rl.sim.scouting.farm.brinks import Brinks, brinks_of
from acres_rl.sim.scouting.farm.caching import digest_of
from acres_rl.sim.scouting.farm.ground import Ground, Walls
from acres_rl.sim.scouting.farm.network import Network
from acres_rl.sim.scouting.farm.outlines import Outlines
from acres_rl.sim.scouting.farm.report import Report


class Access(NamedTuple):
    """H as two nodes, one each way; the nodes that H reaches and that reach H; and each field's track.

    `edge_link` is the number of the guessed link that each edge depends on, or 0.
    """

    home_nodes: Integers
    usable: Flags
    field_track: Integers
    edge_link: Integers


@dataclass(frozen=True)
class Farm:
    report: Report
    ground: Ground
    walls: Walls
    network: Network
    access: Access
    outlines: Outlines

    @cached_property
    def digest(self) -> str:
        """Is the same for two farms with the same ground."""
        ground = self.ground
        corner = np.array([ground.west_m, ground.south_m])
        return hashlib.sha256(
            b"".join(map(np.ndarray.tobytes, (corner, ground.tile_index, ground.tiles)))
        ).hexdigest()[:16]

    @cached_property
    def routing_digest(self) -> str:
        """Is the same for two farms that would give the same routes."""
        return digest_of(*map(np.ndarray.tobytes, (*self.network, *self.access)))

    @cached_property
    def brinks(self) -> Brinks:
        return brinks_of(self.ground)

    def to_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"report": np.frombuffer(msgspec.json.encode(self.report), np.uint8)}
        for part in (self.ground, self.walls, self.network, self.access, self.outlines):
            arrays |= {f"{type(part).__name__}.{name}": value for name, value in part._asdict().items()}
        return arrays

    @classmethod
    def load(cls, path: Path) -> "Farm":
        with np.load(path) as arrays:
            return cls.from_arrays(arrays)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Farm":
        parts: list[Any] = [
            kind(*(arrays[f"{kind.__name__}.{name}"][()] for name in kind._fields))
            for kind in (Ground, Walls, Network, Access, Outlines)
        ]
        return cls(msgspec.json.decode(arrays["report"].tobytes(), type=Report), *parts)
