"""What an import found and guessed."""

from typing import Literal

from msgspec import Struct

Split = Literal["train", "validation", "test"]
LANE_BOUND_SHARE = 0.9


class Taken(Struct):
    layer: str
    role: str
    count: int


class Skipped(Struct):
    name: str
    reason: str


class Field(Struct):
    """A reachable field."""

    name: str
    hectares: float
    split: Split
    loop_m: float
    lane_share: float

    @property
    def lane_bound(self) -> bool:
        return self.lane_share >= LANE_BOUND_SHARE


class Link(Struct):
    """A guessed way over unmapped ground, in the local frame and in longitude and latitude."""

    length_m: float
    ends_m: list[tuple[float, float]]
    ends_degrees: list[tuple[float, float]]


class Report(Struct):
    name: str
    crs: str
    home_degrees: tuple[float, float]
    named_by: str
    taken: list[Taken]
    fields: list[Field]
    skipped: list[Skipped]
    links: list[Link]

    @property
    def hectares(self) -> float:
        return sum(field.hectares for field in self.fields)

    @property
    def found(self) -> int:
        return len(self.fields) + len(self.skipped)

    @property
    def summary(self) -> str:
        return f"{self.name}: {len(self.fields)} of {self.found} fields reachable, {self.hectares:.1f} ha"
