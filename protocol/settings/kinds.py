"""The ranges that settings share. Each float is bounded, which also keeps NaN out."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, le=1e12)]
NonNegative = Annotated[float, Meta(ge=0, le=1e12)]
Signed = Annotated[float, Meta(ge=-1e12, le=1e12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Whole = Annotated[int, Meta(ge=0, le=2**62)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings."""


def means(description: str) -> Meta:
    return Meta(description=description)


def means_for_good(description: str) -> Meta:
    """Describes a setting that a run cannot change once it has started."""
    return Meta(description=description, extra={"changes": "never"})


def means_for_now(description: str) -> Meta:
    """Describes a setting that can change while the run trains."""
    return Meta(description=description, extra={"changes": "live"})
